"""A release for Linux must not pass by what only this machine has, and is blamed for its faults."""

import json
import shutil
import zipfile

import pytest

import symsim
from tests.python.venvs import Venv
from tests.release.packing import pack
from tests.release.test_archives import check, packed
from tests.support.cli import only, rules
from tests.support.tools import run
from tests.support.workshop import Workshop

WORK = "int work(void) { return 0; }"
USES = "int work(void); int main(void) { return work(); }"


def told(finding):
    return "\n".join([finding.message, *finding.hints])


def install(shop, top, runpath="$ORIGIN/../lib", name="libwork.so.1"):
    library = shop.library(f"{top}/lib/{name}.0", WORK, soname=name)
    library.with_name(name).symlink_to(library.name)
    return shop.program(f"{top}/bin/app", USES, needs=[library], runpath=runpath), library


@pytest.mark.parametrize("ending", ["tar.gz", "conda", "deb"])
def test_a_search_path_into_the_build_tree_is_told(shop, ending):
    for runpath, expected in ((shop / "a/lib", ["unshipped-library"]), ("$ORIGIN/../lib", [])):
        app, library = install(shop, "a" if expected else "b", runpath)
        entries = {"opt/bin/app": app.read_bytes(), "opt/lib/libwork.so.1": library.read_bytes()}
        assert rules(check(packed(shop, f"{app.parent.parent.name}.{ending}", entries))) == expected
        assert rules(check(app)) == []  # a program that stays here may rely on this machine


def test_a_wheel_that_finds_its_own_library_only_in_the_build_tree_fails(shop):
    venv = Venv(shop)
    library = venv.library("pkg/libwork-0123abcd.so.1", WORK)
    venv.extension("pkg/_core", USES, needs=[library], runpath=library.parent)
    venv.package("pkg", "from . import _core")
    wheel = venv.wheel("pkg", "1")
    assert only(check(wheel), "unshipped-library").severity == "error"

    shutil.rmtree(library.parent)
    assert "missing-library" in rules(check(wheel))


def test_a_library_for_another_machine_is_told_though_the_system_s_copy_serves(shop):
    shop.program("dist/bin/app", needs=["-lm"], runpath="$ORIGIN/../lib")
    assert rules(check(shop / "dist")) == []
    Workshop(shop.folder, cc="aarch64-linux-gnu-gcc").library("dist/lib/libm.so.6")
    assert "aarch64" in told(only(check(shop / "dist"), "unshipped-library"))


@pytest.mark.parametrize("damage", ["link", "machine"])
def test_the_release_beside_it_is_no_cure_for_a_release_s_own_fault(shop, damage):
    install(shop, "releases/old", name="libmosquitto.so.1")
    app, library = install(shop, "releases/new", name="libmosquitto.so.1")
    if damage == "link":
        library.with_name("libmosquitto.so.1").unlink()
    else:
        Workshop(shop.folder, cc="aarch64-linux-gnu-gcc").library(library, WORK)
    system = symsim.System(cwd=shop / "releases")
    text = told(only(symsim.check(app, system=system), "missing-library"))
    assert ("ln -s" if damage == "link" else "aarch64") in text
    assert not any(wrong in text for wrong in ("releases/old", "apt-get", "leads nowhere"))


def test_a_lost_search_path_is_not_put_down_to_another_release(shop):
    library = shop.library("dist/lib/libm.so.6.0", WORK, soname="libm.so.6")
    for name in ("libm.so", "libm.so.6"):
        library.with_name(name).symlink_to(library.name)
    app = shop.program("dist/bin/app", USES, needs=[library])
    finding = only(check(app), "unresolved-symbol")
    assert finding.causes[0].text.startswith(f"{library.parent}/libm.so.6 defines work")


def test_a_root_is_judged_by_its_own_libraries_as_a_folder_and_without_os_release(shop):
    app = shop.program("root/usr/bin/app", needs=["-lm"])
    listed = run("ldd", app).stdout.split()
    for path in (word for word in listed if word.startswith("/") and "libm." not in word):
        shutil.copy(path, shop.write(f"root{path}", ""))
    run("tar", "-cf", shop / "root.tar", "-C", shop / "root", ".")
    shop.write("root/etc/os-release", "ID=demo\n")
    for target in (shop / "root", shop / "root.tar"):
        assert "libm.so.6" in only(check(target), "missing-library").message


def add_c_library(shop):
    for path in (w for w in run("ldd", shop.program("plain")).stdout.split() if w.startswith("/")):
        shutil.copy(path, shop.write(f"root{path}", ""))


@pytest.fixture
def root(shop):
    """A root whose program needs a library that lies off its search path."""
    shop.program("root/usr/bin/app", needs=[shop.library("root/opt/libwork.so.1")])
    add_c_library(shop)
    shop.write("root/etc/os-release", "ID=demo\n")
    run("tar", "-cf", shop / "root.tar", "-C", shop / "root", ".")
    return shop / "root"


@pytest.mark.parametrize("ending", ["", ".tar"])
def test_a_root_gets_the_variables_that_are_given_and_not_the_shell_s(root, ending, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/opt")
    assert "libwork.so.1" in only(symsim.check(f"{root}{ending}"), "missing-library").message
    system = symsim.System.host(env={"LD_LIBRARY_PATH": "/opt"})
    assert symsim.check(f"{root}{ending}", system=system).ok


@pytest.mark.parametrize("ending", ["", ".tar"])
def test_a_what_if_is_not_left_out_of_a_root_in_silence(shop, root, ending):
    newer = shop.library("newer/libwork.so.1", needs=["-lm"])
    system = symsim.System(env={"LD_LIBRARY_PATH": "/opt"}, overlay=[newer])
    with pytest.raises(symsim.FileError, match="give it as the root"):
        symsim.check(f"{root}{ending}", system=system)


def test_a_root_with_a_host_is_not_given_this_machine_s_libraries(shop):
    host = shop.program("root/usr/bin/host", "int of_host; int main() {}", "-rdynamic")
    shop.library("root/opt/fits.so", "extern int of_host; int *p = &of_host;")
    shop.library("root/opt/lacks.so", needs=["-lm"])
    add_c_library(shop)
    shop.write("root/etc/os-release", "ID=demo\n")
    for each in (host, shop.program("elsewhere")):
        report = symsim.check(shop / "root", host=each)
        assert "libm.so.6" in only(report, "missing-library").message
        assert any(part.incomplete for part in report.skipped) == (each != host)
    assert len(symsim.check(shop / "root", host=host).findings) == 1


def test_a_root_does_not_pass_without_the_host_that_was_named(shop, root):
    system = symsim.System(env={"LD_LIBRARY_PATH": "/opt"})
    assert symsim.check(root, system=system, host=root / "usr/bin/app").ok
    assert symsim.check(root, system=system, host=shop.program("other")).verdict == "incomplete"


def test_a_command_for_a_root_says_that_it_is_not_for_this_machine(shop):
    _, library = install(shop, "root/usr")
    library.with_name("libwork.so.1").unlink()
    add_c_library(shop)
    shop.write("root/etc/os-release", "ID=demo\n")
    fixes = only(check(shop / "root"), "missing-library").fixes
    [fix] = [each for each in fixes if each.command]
    assert fix.text.startswith(f"inside {shop / 'root'}, ") and "ln -s" in fix.text


def test_one_command_for_several_packages_of_a_root_says_so_too(shop):
    for name in ("libz.so.1", "libxml2.so.2"):
        shop.program(f"root/usr/bin/uses-{name[3]}", needs=[shop.library(f".built/{name}")])
    add_c_library(shop)
    shop.write("root/etc/os-release", "ID=debian\n")
    texts = [
        fix.text for each in check(shop / "root").findings for fix in each.fixes if fix.command
    ]
    assert texts and all(text.startswith("inside ") for text in texts)
    assert all("zlib1g" in text and "libxml2" in text for text in texts)


def test_all_that_one_build_folder_supplies_is_one_finding(shop):
    libraries = [shop.library(f"build/lib{name}.so") for name in ("a", "b")]
    app = shop.program("app", needs=libraries, runpath=shop / "build")
    finding = only(check(packed(shop, "a.tar", {"app": app.read_bytes()})), "unshipped-library")
    assert set(map(str, libraries)) <= set(finding.paths)


def npm(shop, name, members, requires=(), **more):
    fields = {"name": name, **more, "optionalDependencies": dict.fromkeys(requires, "1")}
    members = {**members, "package.json": json.dumps(fields).encode()}
    entries = {f"package/{member}": data for member, data in members.items()}
    return shop.write(f"{name.rpartition('/')[2]}.tgz", pack("a.tar.gz", entries))


@pytest.mark.parametrize(("source", "expected"), [(WORK, []), ("int x;", ["unresolved-symbol"])])
def test_an_npm_package_is_checked_against_the_one_that_it_requires(shop, source, expected):
    linked = shop.library("old/libwork.so.1", WORK)
    runpath = "$ORIGIN/../work-libs"
    addon = shop.library("addon.node", USES, needs=[linked], runpath=runpath).read_bytes()
    shutil.rmtree(linked.parent)
    library = shop.library("libwork.so.1", source).read_bytes()
    report = check(
        npm(shop, "@acme/work", {"addon.node": addon}, ["@acme/work-libs"]),
        npm(shop, "@acme/work-libs", {"libwork.so.1": library}),
    )
    assert rules(report) == expected and not report.skipped
    assert not any("not given" in line for line in report.assumptions)


def test_an_addon_for_the_bare_runtime_gets_its_names_from_that(shop):
    source = "int js_get_null(void); int bare_register_module_v0(void) { return js_get_null(); }"
    shop.library("good/addon.bare", source)
    shop.library("bad/addon.so", source.replace("bare_register_module_v0", "start"))
    assert check(shop / "good").ok and not check(shop / "bad").ok


def test_an_accepted_missing_library_says_what_it_leaves_unchecked(shop):
    app, library = install(shop, "dist")
    shutil.rmtree(library.parent)
    config = shop.write("symsim.toml", '[[accept]]\nrule = "missing-library"\nreason = "vendor"')
    report = symsim.check(app, config=config)
    assert report.ok and any("libwork.so.1 could supply" in line for line in report.assumptions)


def test_a_package_that_drops_a_library_is_not_blamed_on_the_installed_one(shop):
    app = shop.program("app", needs=["-l:libz.so.1"])
    user = packed(shop, "user.deb", {"usr/bin/app": app.read_bytes()}, name="user")
    empty = packed(shop, "zlib1g.deb", {"usr/share/doc/README": b"text"}, name="zlib1g")
    assert "reinstall" not in told(only(check(user, empty), "missing-library"))


def test_a_damaged_wheel_is_not_to_be_reinstalled(shop):
    venv = Venv(shop)
    library = venv.library("pkg/libwork.so.1", WORK)
    venv.extension("pkg/_core", USES, needs=[library], runpath="$ORIGIN")
    venv.package("pkg", "from . import _core")
    wheel = venv.wheel("pkg", "1")
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["pkg/libwork.so.1"] = library.read_bytes()[:2000]
    text = told(only(check(packed(shop, wheel.name, members)), "unloadable-library"))
    assert "build the wheel again" in text and "reinstall" not in text


@pytest.mark.parametrize(
    ("platform", "is_sound"),
    [
        ({"os": ["linux"], "cpu": ["x64"], "libc": ["glibc"]}, True),
        ({"os": ["linux", "darwin"], "cpu": ["arm64"]}, True),
        ({"os": ["linux"], "cpu": ["!arm"]}, True),
        ({"os": ["linux"], "cpu": ["arm64"]}, False),
        ({"os": ["linux"], "cpu": ["x64"], "libc": ["musl"]}, False),
        ({"os": ["win32"], "cpu": ["x64"]}, False),
    ],
)
def test_an_npm_package_is_held_to_the_platform_that_it_names(shop, platform, is_sound):
    addon = shop.library("addon.node", 'int f(void) { return puts(""); }').read_bytes()
    report = check(npm(shop, "work", {"addon.node": addon}, **platform))
    assert report.verdict == ("pass" if is_sound else "fail")
    assert is_sound or "it is for linux-x64-glibc, and package.json promises" in str(report)


@pytest.mark.parametrize("spelling", ["", "/../dist", "//.", "/../deep/link/../dist"])
def test_a_package_of_which_nothing_is_judged_does_not_pass_among_others(shop, spelling):
    arm = Workshop(shop / "arm", cc="aarch64-linux-gnu-gcc")
    addons = {
        "arm": arm.library("a.node", needs=["-lm"]),
        "broken": shop.library("broken.node", "extern int gone; int *p = &gone;"),
        "sound": shop.library("sound.node"),
    }
    dist = Workshop(shop / "dist")
    for name, addon in addons.items():
        npm(dist, name, {"addon.node": addon.read_bytes()})
    (shop / "deep").mkdir()
    (shop / "deep/link").symlink_to(dist.folder)
    lines = str(check(f"{dist.folder}{spelling}")).splitlines()
    for verdict, name in (("incomplete", "arm"), ("fail", "broken"), ("pass", "sound")):
        assert f"{verdict}: {dist / name}.tgz" in lines
