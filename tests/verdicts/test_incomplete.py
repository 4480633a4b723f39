"""What was asked for and not judged is never a pass."""

import json
import zipfile
from pathlib import Path

import pytest

import symsim
from tests.python.venvs import BROKEN
from tests.release.packing import pack
from tests.support.cli import only, rules, symsim_cli
from tests.support.images import docker_entries, tar
from tests.support.tools import need, run
from tests.verdicts.conftest import CALLS_WORK, WORK

CLEAN = symsim.System(cwd="/")


def check(*paths, **options):
    return symsim.check(*paths, system=CLEAN, **options)


def unchecked(report):
    assert report.verdict == "incomplete" and not report.ok, str(report)
    left = [each for each in report.skipped if each.incomplete]
    assert all(each.advice and each.advice in str(report) for each in left)
    return [Path(each.path).name for each in left]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def wheel(shop, folder, platform):
    name = f"pkg-1-py3-none-{platform}.whl"
    return shop.write(f"dist/{name}", pack("x.zip", contents(folder)))


def test_a_healthy_check_prints_one_line(good, venv):
    venv.extension("pkg/_core")
    venv.package("pkg", "from . import _core")

    for words in (["check", good], ["import", "pkg", "--python", venv.python]):
        result = symsim_cli(*words)
        assert (result.code, len(result.out.splitlines())) == (0, 1)
    assert "assumed:" in symsim_cli("import", "pkg", "--python", venv.python, "-v").out


def test_a_wheel_for_another_platform_is_named_and_has_its_own_verdict(shop, good):
    ours, other = wheel(shop, good, "linux_x86_64"), wheel(shop, good, "ios_13_0_arm64_iphoneos")

    result = symsim_cli("check", ours, other)

    assert unchecked(check(ours.parent)) == [other.name]
    assert result.code == 3
    assert f"pass: {ours}\nincomplete: {other}\n" in result.out
    assert symsim_cli("check", ours, other, "--format", "json").json["verdict"] == "incomplete"


def test_what_is_unchecked_can_be_accepted(shop, good):
    wheel(shop, good, "linux_x86_64"), wheel(shop, good, "ios_13_0_arm64_iphoneos")
    by_pattern = shop.write("a.toml", '[[accept]]\nrule = "not-checked"\nlibrary = "*-ios_*"\n')
    by_key = shop / "symsim.toml"

    assert check(shop / "dist").accept_all(by_key) == 1
    assert [check(shop / "dist", config=each).verdict for each in (by_pattern, by_key)] == [
        "pass"
    ] * 2


def test_a_failure_outranks_what_is_unchecked(shop, good, bad):
    assert check(bad, wheel(shop, good, "ios_13_0_arm64_iphoneos")).verdict == "fail"


def test_each_archive_beside_a_wheel_is_judged(shop, good, bad):
    whole = wheel(shop, good, "linux_x86_64")
    broken = [
        shop.write(f"dist/{name}", pack("x.zip", contents(bad))) for name in ("a.zip", "b.aar")
    ]

    verdicts = {row["path"]: row["verdict"] for row in check(whole.parent).to_dict()["verdicts"]}

    assert verdicts == {str(whole): "pass", **dict.fromkeys(map(str, broken), "fail")}


def test_a_member_that_cannot_be_unpacked_is_named(shop, good):
    with zipfile.ZipFile(shop / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {**contents(good), "other": (good / "app").read_bytes()}.items():
            archive.writestr(name, data)
        start = archive.getinfo("other").header_offset + 40
    data = bytearray((shop / "a.zip").read_bytes())
    data[start : start + 20] = b"\xff" * 20

    assert unchecked(check(shop.write("damaged.zip", bytes(data)))) == ["other"]
    assert check(shop / "a.zip").ok


def test_an_image_is_judged_by_its_own_libraries(shop):
    files = {
        "lib64/ld-linux-x86-64.so.2": Path(need("/lib64/ld-linux-x86-64.so.2")).read_bytes(),
        "lib/libc.so.6": Path(need("/usr/lib/x86_64-linux-gnu/libc.so.6")).read_bytes(),
        "bin/app": shop.program("app", "int main() {}", "-Wl,--no-as-needed", "-lm").read_bytes(),
    }
    image = shop.write("image.tar", tar(docker_entries([tar(files)])))

    assert "libm.so.6, needed by app" in only(check(image), "missing-library").message


def test_a_python_without_its_standard_library_is_refused(shop):
    python = Path(need("/usr/bin/python3")).resolve()
    copy = shop.write(f"root{python}", python.read_bytes())

    result = symsim_cli("import", "ssl", "--python", python, "--root", shop / "root")

    assert result.code == 2
    assert f"{copy.name}: cannot start, as its standard library is not found" in result.err


def test_a_python_that_is_sent_to_another_home_does_not_pass(venv, shop):
    venv.package("pkg", "from . import _core")
    venv.extension("pkg/_core")
    wrong = {"PYTHONHOME": str(shop / "nowhere")}
    assert run(venv.python, "-c", "import pkg", env=wrong, check=False).returncode

    for words in (("import", "pkg", "--python", venv.python), ("check", venv.prefix)):
        result = symsim_cli(*words, "--env", f"PYTHONHOME={shop / 'nowhere'}")
        assert result.code == {"import": 2, "check": 1}[words[0]]
        assert "which PYTHONHOME names" in result.out + result.err


def test_nor_does_it_pass_as_a_plain_program(venv, shop):
    assert symsim.check(venv.python, system=symsim.System()).ok
    sent = symsim.System(env={"PYTHONHOME": str(shop / "nowhere")})
    finding = only(symsim.check(venv.python, system=sent), "missing-runtime-file")
    assert "which PYTHONHOME names" in finding.causes[0].text


def test_a_standard_library_without_its_codecs_does_not_pass(venv, shop):
    shop.write(shop / "home/lib" / venv.site.parent.name / "os.py", "")
    venv.env["PYTHONHOME"] = str(shop / "home")
    assert "encodings" in venv.really("os").stderr
    with pytest.raises(symsim.FileError, match="lacks the package encodings"):
        venv.load("os")
    assert only(symsim.check(venv.python, system=venv.system), "missing-runtime-file")


def test_users_of_another_soname_check_nothing(shop, good):
    newer = shop.library("new/libwork.so.2", "int other;")

    assert unchecked(symsim.check_exports(newer, used_by=good)) == ["good"]


@pytest.mark.parametrize("link", ["@echo LD bad; gcc -o bad main.o", "gcc -o bad main.c"])
def test_a_log_that_shows_a_failed_link_is_no_pass(shop, link):
    shop.write("main.c", CALLS_WORK), shop.write("work.c", WORK)
    shop.write("Makefile", f"all:\n\tgcc -o app main.o work.o\n\t{link}\n")
    run("gcc", "-c", "main.c", "work.c", cwd=shop.folder)
    made = run("sh", "-c", f"{need('make')} 2>&1", check=False, cwd=shop.folder)
    system = symsim.System(cwd=shop.folder, env={"PATH": "/usr/bin"})

    assert "the log" in unchecked(
        symsim.link(shop.write("log", made.stdout), system=system).check()
    )


def test_a_build_folder_whose_link_failed_is_no_pass(shop):
    shop.write("main.c", CALLS_WORK), shop.write("work.c", WORK)
    targets = "add_library(work SHARED work.c)\nadd_executable(app main.c)\n"
    shop.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.16)\nproject(p C)\n{targets}")
    run(need("cmake"), "-S", shop.folder, "-B", shop / "out", "-G", "Ninja")
    assert run(need("ninja"), "-C", shop / "out", "-k", "0", check=False).returncode

    assert unchecked(check(shop / "out")) == ["app"]


HOOK = """
import os, sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

class Finder:
    def find_spec(self, name, path, target=None):
        if name == "pkg.fast":
            path = os.path.join(os.path.dirname(__file__), "impl", "fast.so")
            return ModuleSpec(name, ExtensionFileLoader(name, path), origin=path)

sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize("source", ["", BROKEN], ids=["sound", "broken"])
def test_what_a_package_s_import_hook_may_load_must_be_sound(venv, source):
    venv.extension("pkg/impl/fast", source, suffix=".so")
    venv.package("pkg", HOOK + "import pkg.fast")

    report = venv.judge("pkg")

    assert report.ok or unchecked(report) == ["fast.so"]


def test_a_named_module_that_only_a_hook_could_make_is_not_checked(venv):
    venv.package("pkg", HOOK)

    assert unchecked(venv.judge("pkg.fast")) == ["pkg.fast"]


def test_a_module_that_is_not_found_beside_a_hook_is_not_checked(venv):
    venv.package("pkg", HOOK + "import absent_one")

    assert unchecked(venv.judge("pkg")) == ["absent_one"]


def test_an_android_library_is_not_simulated_with_musl(shop):
    needs = [shop.library(f"stub/{name}", "", "-nostdlib") for name in ("liblog.so", "libc.so")]
    library = shop.library("jni/libn.so", "", "-nostdlib", needs=needs)

    for target in (library, library.parent):
        report = check(target)
        assert unchecked(report) == ["libn.so"] and rules(report) == []


def test_fail_on_is_part_of_the_verdict(win):
    needs = [win.import_library("vcruntime140.dll", "f")]
    folder = win.exe("dist/app.exe", "int main() {}", "/include:f", needs=needs).parent
    strict = check(folder, fail_on="warning")

    assert [finding.severity for finding in strict.findings] == ["warning"]
    assert (check(folder).verdict, strict.verdict, strict.ok) == ("pass", "fail", False)
    assert json.loads(strict.render("json"))["ok"] is False


def test_a_library_for_a_32_bit_macos_is_not_checked(shop, good):
    library = shop.write("libx.dylib", b"\xce\xfa\xed\xfe" + bytes(60))

    assert unchecked(check(library)) == unchecked(check(good, library)) == ["libx.dylib"]


def test_an_empty_folder_is_refused_wherever_it_stands(shop, good):
    (shop / "empty").mkdir()

    for targets in ((shop / "empty", good / "app"), (good / "app", shop / "empty")):
        with pytest.raises(symsim.FileError, match="holds no program"):
            check(*targets)


def test_the_libraries_inside_an_app_image_are_not_checked(good):
    with (good / "app").open("r+b") as stream:
        stream.seek(8)
        stream.write(b"AI\x02")

    assert check(good / "app").verdict == symsim.load(good / "app").check().verdict == "incomplete"


def test_the_libraries_inside_a_program_of_nuitka_are_not_checked(shop):
    app = shop.program("app", 'int main() { puts("Error, couldn\'t find attached data header."); }')
    assert check(app).verdict == "incomplete"


@pytest.mark.parametrize("maker", ["Nullsoft.NSIS.exehead", "JR.Inno.Setup"])
def test_what_a_setup_program_installs_is_not_checked(win, maker):
    manifest = (
        '<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0">'
        f'<assemblyIdentity type="win32" name="{maker}" version="1.0.0.0"/></assembly>'
    )
    setup = win.exe("dist/setup.exe", "int main(void) { return 0; }", manifest=manifest)
    assert check(setup).verdict == check(setup.parent).verdict == "incomplete"

    assert symsim_cli("needs", setup).code == 3

    setup.rename(setup.with_name("Uninstall.exe"))
    assert check(setup.parent).ok


def test_a_library_that_is_left_open_counts_against_its_own_package(shop, good, bad):
    app = {"bin/app": (bad / "app").read_bytes()}
    package = shop.write("a.deb", pack("a.deb", app, name="acme", depends=["libother2"]))

    verdicts = check(package, good).to_dict()["verdicts"]

    assert [row["verdict"] for row in verdicts] == ["incomplete", "pass"]


@pytest.mark.parametrize("harm", ["none", "removed", "overwritten", "lacks a library"])
def test_a_load_that_cannot_be_read_is_no_pass_if_the_package_is_broken(venv, harm):
    needs = [venv.shop.library("build/libgone.so")] if harm == "lacks a library" else []
    library = venv.library("pkg/libcore.so", needs=needs)
    path = f"re.sub('@', 'core', '{library.parent}/lib@.so')"
    venv.package("pkg", f"import ctypes, re\nctypes.CDLL({path})")
    venv.record("pkg", "1")
    if harm == "removed":
        library.unlink()
    elif harm == "overwritten":
        library.write_text("no library")

    report = venv.judge("pkg")

    assert report.ok or unchecked(report) == ["libcore.so"]


def test_an_environment_that_has_lost_an_extension_module_is_no_pass(venv):
    venv.package("pkg")
    lost, _ = venv.extension("pkg/_core"), venv.extension("pkg/_other")
    of_tests = venv.extension("pkg/tests/_probe")
    venv.record("pkg", "1")
    of_tests.unlink()
    assert check(venv.prefix).ok

    lost.unlink()
    assert unchecked(check(venv.prefix)) == [lost.name]


def test_a_package_that_has_lost_its_only_library_is_no_pass(venv):
    venv.package("pkg", "def later():\n    pass")
    lost = venv.library("pkg/lib/libonly.so")
    whole = venv.wheel("pkg", "1", tags="py3-none-linux_x86_64")
    assert check(venv.prefix).ok

    lost.unlink()
    assert unchecked(check(venv.prefix)) == [lost.name]

    (venv.shop / "house").mkdir()
    with (
        zipfile.ZipFile(whole) as old,
        zipfile.ZipFile(venv.shop / "house" / whole.name, "w") as new,
    ):
        for name in (name for name in old.namelist() if not name.endswith(".so")):
            new.writestr(name, old.read(name))
    venv.extension("other/_core")
    venv.wheel("other", "1").rename(venv.shop / "house/other-1-cp38-abi3-linux_x86_64.whl")
    verdicts = check(venv.shop / "house").to_dict()["verdicts"]
    assert {Path(each["path"]).name[:3]: each["verdict"] for each in verdicts} == {
        "oth": "pass",
        "pkg": "incomplete",
    }


def test_a_conda_environment_that_has_lost_a_library_is_no_pass(shop):
    shop.program("env/bin/app")
    lost = shop.library("env/lib/plugins/codec.so")
    replaced_by_pip = "lib/python3.12/site-packages/old/_core.so"
    shop.write("env/lib/python3.12/site-packages/old/__init__.py", "")
    listed = {"files": ["bin/app", "lib/plugins/codec.so", replaced_by_pip]}
    shop.write("env/conda-meta/app-1-0.json", json.dumps(listed))
    assert check(shop / "env").ok

    lost.unlink()
    assert unchecked(check(shop / "env")) == [lost.name]


def test_a_conda_environment_that_has_lost_a_whole_python_package_is_no_pass(shop):
    shop.program("env/bin/app")
    site = "lib/python3.12/site-packages"
    shop.write(f"env/{site}/other.py", "")
    shop.write("env/conda-meta/app-1-0.json", json.dumps({"files": [f"{site}/old/_core.so"]}))

    assert unchecked(check(shop / "env")) == ["_core.so"]
    assert "reinstall or rebuild app" in str(check(shop / "env"))


def test_of_packages_that_go_together_only_the_importer_is_incomplete(shop, bad):
    app = {"usr/bin/app": (bad / "app").read_bytes()}
    tool = {"usr/bin/tool": shop.program("tool").read_bytes()}
    first = shop.write("a.deb", pack("a.deb", app, name="acme", depends=["libother2"]))
    second = shop.write("b.deb", pack("b.deb", tool, name="tool"))

    report = check(first, second)

    assert [row["verdict"] for row in report.to_dict()["verdicts"]] == ["incomplete", "pass"]
    assert "it is needed by app, and" in str(report)


def test_of_wheels_that_go_together_only_the_importer_is_incomplete(venv):
    needs = [venv.shop.library("build/libgone.so.1", "int gone(void) { return 1; }")]
    venv.extension("addon/_ops", BROKEN, needs=needs)
    venv.extension("sound/_ops")
    for name in ("addon", "sound"):
        venv.package(name, "from . import _ops")

    report = check(venv.wheel("addon", "1", requires=["unheard-of"]), venv.wheel("sound", "1"))

    assert [row["verdict"] for row in report.to_dict()["verdicts"]] == ["incomplete", "pass"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("x.tar.gz", "web page"),
        ("x.zip", "web page"),
        ("x.conda", "truncated"),
        ("x-1-py3-none-any.whl", "truncated"),
    ],
)
def test_a_failed_download_is_named_and_the_other_targets_are_judged(shop, good, name, cause):
    page, cut = b"<!DOCTYPE html><p>404", pack("x.zip", contents(good))[:200]
    path = shop.write(name, page if cause == "web page" else cut)

    report = check(path, good)

    assert cause in only(report, "unreadable-file").message
    assert [row["verdict"] for row in report.to_dict()["verdicts"]] == ["fail", "pass"]


def test_load_sends_a_folder_or_an_archive_to_check(shop, good):
    for path in (good, wheel(shop, good, "linux_x86_64")):
        with pytest.raises(symsim.FileError, match="give it to check or to scan"):
            symsim.load(path)


def test_the_body_of_a_decorator_that_was_made_a_factory_does_not_run_at_import(venv):
    """The decorator package builds such factories from text, and SciPy 1.11 uses it."""
    factory = "def decorator(caller):\n    return eval('lambda f: f', {'caller': caller})"
    venv.write("maker.py", factory.replace("'lambda f: f'", "input.__name__[:0] + 'lambda f: f'"))
    source = """
from maker import decorator
@decorator
def held(function, *given):
    import absent_plotting
    from . import _core
@held
def plot(): pass
"""
    venv.package("pkg", source)
    venv.extension("pkg/_core")

    assert venv.judge("pkg").verdict == "pass"


def test_a_load_in_a_decorator_that_is_itself_decorated_is_no_pass(venv):
    source = """
def marked(function):
    return function
@marked
def native(function):
    from . import _core
    return function
@native
def work(): pass
"""
    venv.package("pkg", source)
    venv.extension("pkg/_core", BROKEN, "-Wl,-z,now")

    assert venv.judge("pkg").verdict == "fail"
