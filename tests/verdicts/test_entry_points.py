"""Every way in gives the same answer, and one cause is one finding."""

import functools
import os
import sys
import tarfile

import pytest

import symsim
from tests.python.venvs import BROKEN
from tests.release.packing import pack
from tests.support.cli import only, rules, symsim_cli
from tests.support.images import docker_entries, tar
from tests.support.tools import run

STATUS = {"pass": 0, "fail": 1, "incomplete": 3}


def program(shop, venv, win, bad):
    return bad / "app"


def library(shop, venv, win, bad):
    return shop.library("libneedy.so", "extern int gone; int *p = &gone;")


def folder(shop, venv, win, bad):
    return bad


def healthy(shop, venv, win, bad):
    return shop / "good"


def archive(shop, venv, win, bad):
    return shop.write("a.tar.gz", pack("a.tar.gz", {"app": (bad / "app").read_bytes()}))


def debian_package(shop, venv, win, bad):
    return shop.write(
        "a.deb", pack("a.deb", {"app": (bad / "app").read_bytes()}, depends=["libz9"])
    )


def image(shop, venv, win, bad):
    return shop.write("i.tar", tar(docker_entries([tar({"app": (bad / "app").read_bytes()})])))


def extension(shop, venv, win, bad):
    venv.package("pkg", "from . import _core")
    return venv.extension("pkg/_core", BROKEN)


def environment(shop, venv, win, bad):
    extension(shop, venv, win, bad)
    return venv.prefix


def wheel(shop, venv, win, bad):
    extension(shop, venv, win, bad)
    return venv.wheel("pkg", "1")


def script(shop, venv, win, bad):
    extension(shop, venv, win, bad)
    return shop.write("job.py", f"#!{venv.python}\nimport pkg\n")


def windows_program(shop, venv, win, bad):
    return win.exe(
        "win/app.exe", "int main() {}", "/include:f", needs=[win.import_library("gone.dll", "f")]
    )


def windows_folder(shop, venv, win, bad):
    return windows_program(shop, venv, win, bad).parent


def log(shop, venv, win, bad):
    return shop.write("error.log", run(bad / "app", check=False).stderr)


KINDS = [
    *(program, library, folder, healthy, archive, debian_package, image, extension),
    *(environment, wheel, script, windows_program, windows_folder, log),
]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_check_scan_and_the_command_agree(kind, shop, venv, win, bad):
    target = kind(shop, venv, win, bad)
    report, result = symsim.check(target), symsim_cli("check", target, "--format", "json")

    assert report.ok == (kind is healthy)
    assert symsim.scan(target).check().to_dict() == report.to_dict() == result.json
    assert result.code == STATUS[report.verdict]
    if kind in (program, library, windows_program):
        assert symsim.load(target).check().to_dict() == report.to_dict()


def test_a_version_limit_holds_at_every_entry_point(shop, good):
    config, app = shop.write("old.toml", 'max-version = "GLIBC_2.2.5"'), good / "app"
    reports = (
        symsim.check(app, config=config),
        symsim.load(app).check(config=config),
        symsim.scan(app).check(config=config),
    )

    assert [rules(report) for report in reports] == [["version-limit"]] * 3


def test_a_given_version_limit_that_no_file_is_held_to_is_not_a_pass(shop, good):
    config, app = shop.write("old.toml", 'max-version = "GLIBC_2.2.5"'), good / "app"
    checks = (
        functools.partial(
            symsim.check, shop.write("main.py", "import zlib"), python=sys.executable
        ),
        symsim.load_python("zlib", python=sys.executable).check,
        symsim.scan(app).processes[0].check,
        symsim.run([app]).check,
    )

    assert [check(max_version=["GLIBC_2.2.5"]).verdict for check in checks] == ["incomplete"] * 4
    for report in (check(config=config) for check in checks):  # that is for the project's builds
        assert report.ok and "GLIBC_2.2.5" not in report.render(verbose=True)


def test_a_stored_limit_of_a_project_s_own_family_does_not_stop_an_import(shop):
    config = shop.write("own.toml", 'max-version = "OPENSSL_3.0"')
    assert symsim.load_python("zlib", python=sys.executable).check(config=config).ok


def test_a_stored_limit_that_could_not_be_judged_is_no_pass(shop, good, monkeypatch):
    def run_out(*_args, **_options):
        raise MemoryError

    monkeypatch.setattr("symsim._plan.needs.plan_version_limits", run_out)
    config = shop.write("new.toml", 'max-version = "GLIBC_2.99"')
    assert rules(symsim.check(good / "app", config=config)) == ["unreadable-file"]


def test_a_scan_is_judged_as_it_was_simulated(good):
    scan = symsim.scan(good)
    (good / "libwork.so.1").unlink()

    assert scan.processes[0].check().ok and scan.check().ok


def test_a_scan_s_choice_of_rules_can_be_undone(bad):
    scan = symsim.scan(bad, ignore=["missing-library"])

    assert (rules(scan.check()), rules(scan.check(ignore=()))) == ([], ["missing-library"])


def test_a_debug_file_that_arrives_later_is_read(shop):
    source = "struct B { char d[%d]; }; int use(B *);"
    library = shop.library("liba.so", source % 8 + "int use(B *b) { return 0; }", "-g", cxx=True)
    main = source % 64 + "int main() { B b; return use(&b); }"
    app = shop.program("app", main, "-g", needs=[library], runpath="$ORIGIN", cxx=True)
    run("objcopy", "--only-keep-debug", library, shop / "liba.debug")
    run("objcopy", "-g", f"--add-gnu-debuglink={shop / 'liba.debug'}", library)
    aside = (shop / "liba.debug").rename(shop / "aside")
    assert symsim.check(app).ok

    aside.rename(shop / "liba.debug")
    assert rules(symsim.check(app)) == ["odr-violation"]


def test_settings_are_read_or_refused_however_they_are_spelled(shop, good, monkeypatch):
    monkeypatch.chdir(shop.folder)
    shop.write("pyproject.toml", '[tool."symsim"]\nmax-version = "GLIBC_2.1"\n')
    assert symsim_cli("check", good).code == 1

    (shop / "symsim.toml").symlink_to("gone/symsim.toml")
    result = symsim_cli("check", good)
    assert result.code == 2 and "symsim.toml" in result.err


def test_the_terminal_and_the_page_count_alike(shop, good):
    shop.library("old/libwork.so.1")
    app = shop.program(
        "app",
        "int work(); void *p = work; int main() {}",
        needs=[good / "libwork.so.1"],
        runpath=str(good),
    )
    report = symsim.check(app, system=symsim.System(env={"LD_LIBRARY_PATH": str(shop / "old")}))

    assert sorted(rules(report)) == ["shadowed-library", "unresolved-symbol"]
    assert "1 error (" in str(report) and "2 errors" not in report.render("html")


def test_the_libraries_that_one_file_lacks_are_one_finding(shop):
    needs = [shop.library(f"build/{name}/lib{name}.so") for name in "xyw"]
    plug_in = shop.library("far/away/from/it/plug.so", needs=needs)

    assert "libx.so, liby.so and libw.so" in only(symsim.check(plug_in), "missing-library").message


def test_names_of_which_one_would_do_are_one_finding(venv):
    tries = "try:\n    ctypes.CDLL('libx.so.2')\nexcept OSError:\n    ctypes.CDLL('libx.so.1')"
    loop = (
        "for name in ('libx.so.2', 'libx.so.1'):\n    try:\n        ctypes.CDLL(name)\n"
        "        break\n    except OSError:\n        pass\nelse:\n    raise ImportError('no x')"
    )
    for source in (tries, loop):
        venv.package("pkg", f"import ctypes\n{source}")
        assert "libx.so.1" in only(venv.judge("pkg"), "missing-library").message


def test_a_header_s_variables_in_three_objects_are_one_finding(shop):
    for name, more in (("a", "int main() {}"), ("b", ""), ("c", "")):
        shop.write(f"{name}.c", f"int one = 1, two = 2; {more}")
    run("gcc", "-c", "a.c", "b.c", "c.c", cwd=shop.folder)
    system = symsim.System(cwd=shop.folder, env={"PATH": os.environ["PATH"]})

    [finding] = symsim.link("gcc a.o b.o c.o", system=system).check().findings

    assert set(finding.symbols) == {"one", "two"} and "c.o" in finding.message


def test_a_tar_file_with_a_negative_size_is_refused(shop):
    first, second = tarfile.TarInfo("a"), tarfile.TarInfo("b")
    second.size = -512
    path = shop.write("x.tar", first.tobuf() + second.tobuf(tarfile.GNU_FORMAT) + bytes(9216))

    with pytest.raises(symsim.FileError, match="cannot be unpacked"):
        symsim.check(path)
