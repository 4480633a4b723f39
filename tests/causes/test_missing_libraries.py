from pathlib import Path

import pytest

import symsim
from symsim import System
from tests.support.cli import only
from tests.support.running import OPENER, causes, fixes, hints, really
from tests.support.tools import need
from tests.support.workshop import MAIN, Workshop


def missing(app, **env):
    assert "cannot open shared object file" in really(app, **env).stderr
    return only(symsim.check(app, system=System(env=env)), "missing-library")


def test_a_copy_off_the_path_is_found_and_its_folder_tried(shop):
    library = shop.library("vendor/lib/liboffpath.so.1")
    app = shop.program("bin/app", needs=[library], runpath="$ORIGIN/nowhere")

    finding = missing(app)

    assert f"searched the RUNPATH of app: {app.parent}/nowhere" in finding.evidence
    assert f"{library} is in a folder that is not searched" in causes(finding)
    assert fixes(finding) == [f"set LD_LIBRARY_PATH={library.parent}"]
    assert really(app, LD_LIBRARY_PATH=library.parent).returncode == 0


def test_a_runpath_that_is_not_inherited_is_named(shop):
    inner = shop.library("lib/libinner.so")
    outer = shop.library("lib/libouter.so", needs=[inner])
    app = shop.program("bin/app", needs=[outer], runpath="$ORIGIN/../lib")

    assert "the RUNPATH of app, which does not serve the needs of libouter.so" in causes(
        missing(app)
    )


def test_a_neighbour_with_another_number_is_named_and_no_link_is_advised(shop):
    wanted = shop.library("lib/libnumbered.so.1700")
    app = shop.program("bin/app", needs=[wanted], runpath="$ORIGIN/../lib")
    wanted.unlink()
    shop.library("lib/libnumbered.so.1801")

    finding = missing(app)

    assert "another release is installed: libnumbered.so.1801" in causes(finding)
    assert not fixes(finding)


def test_a_missing_soname_link_is_named(shop):
    library = shop.library("lib/libunlinked.so.1.2.3", soname="libunlinked.so.1")
    app = shop.program("bin/app", needs=[library], runpath="$ORIGIN/../lib")

    assert "ln -s libunlinked.so.1.2.3" in hints(missing(app), "try")[0]


def test_a_dangling_link_is_named(shop):
    library = shop.library("lib/libdangling.so")
    app = shop.program("bin/app", needs=[library], runpath="$ORIGIN/../lib")
    library.unlink()
    library.symlink_to("gone")

    assert "a symbolic link that leads nowhere" in causes(missing(app))


def test_a_bad_file_before_a_good_copy_is_got_round(shop):
    good = shop.library("lib/libgood.so")
    app = shop.program("bin/app", needs=[good], runpath="$ORIGIN/../lib")
    bad = shop.write("junk/libgood.so", "version https://git-lfs.github.com/spec/v1\n" + "x" * 80)
    assert "invalid ELF header" in really(app, LD_LIBRARY_PATH=bad.parent).stderr

    report = symsim.check(app, system=System(env={"LD_LIBRARY_PATH": bad.parent}))

    finding = only(report, "unloadable-library")
    assert "Git LFS pointer" in finding.message
    assert fixes(finding)[0] == f"remove {bad.parent} from LD_LIBRARY_PATH"
    assert really(app).returncode == 0


def test_jemalloc_needs_static_tls_and_both_fixes_work(shop):
    jemalloc = need("/usr/lib/x86_64-linux-gnu/libjemalloc.so.2")
    host = shop.program("host", OPENER)
    assert "static TLS" in really(host, jemalloc).stderr

    finding = only(
        symsim.check(host, opens=["libjemalloc.so.2"], system=System()), "unloadable-library"
    )

    assert "bytes of static TLS" in finding.message
    assert len(fixes(finding)) == 2
    for fix in fixes(finding):
        name, value = fix.split()[-1].split("=", 1)
        assert really(host, jemalloc, **{name: value}).returncode == 0


def test_a_copy_that_has_come_or_gone_since_the_last_check_is_noticed(shop):
    built = shop.library("other-1/libwork.so")
    app, copy = shop.program("app-1/app", needs=[built]), shop / "app-1/deep/er/libwork.so"
    copy.parent.mkdir(parents=True)
    assert not causes(missing(app))
    built.rename(copy)
    assert str(copy) in causes(missing(app))
    copy.unlink()
    assert not causes(missing(app))


def test_another_numbered_tree_is_not_searched_for_copies(shop):
    app = shop.program("app-1.2/app", needs=[shop.library("app-1.1/libelsewhere.so")])

    assert not causes(missing(app))


def test_a_wheel_s_private_copy_is_not_another_release(shop):
    app = shop.program("bin/app", needs=[shop.library("libkeys.so.1")])
    (shop / "libkeys.so.1").unlink()
    shop.library("bin/libkeys-21015570.so.1.0.0")
    assert "another release" not in str(symsim.check(app))


def test_a_tree_that_was_moved_after_the_link(shop):
    """github.com/DataDog/dd-trace-rb/issues/2067"""
    library = shop.library("build/gems/dep-1/a/b/c/d/e/lib/libmoved.so")
    shop.program("build/gems/own-1/bin/app", needs=[library], runpath=str(library.parent))
    (shop / "build").rename(shop / "slug")
    app = shop / "slug/gems/own-1/bin/app"

    finding = missing(app)

    now = shop / "slug/gems/dep-1/a/b/c/d/e/lib"
    assert f"moved after the link, and the library is now {now}/libmoved.so" in causes(finding)
    assert fixes(finding) == [f"set LD_LIBRARY_PATH={now}"]
    assert "-rpath,'$ORIGIN/../../dep-1/a/b/c/d/e/lib'" in hints(finding, "try")[0]


@pytest.mark.parametrize("has_folder", [False, True])
def test_a_program_that_was_copied_out_of_its_installation(shop, has_folder):
    library = shop.library("gone/liblone.so")
    app = shop.program("home/bin/app", needs=[library], runpath="$ORIGIN/../lib")
    library.unlink()
    if has_folder:
        (shop / "home/lib").mkdir()

    assert ("copied out of its installation" in str(missing(app))) != has_folder


def test_a_lone_copy_that_gets_an_older_library(shop):
    new = shop.library("gone/libt.so", "int f() {}", versions="V2 { f; };")
    old = shop.library("system/libt.so", "int f() {}", versions="V1 { f; };")
    app = shop.program("a/b/bin/app", "int main() { f(); }", needs=[new], rpath="$ORIGIN/../lib")
    new.unlink()

    report = symsim.check(app, system=System(env={"LD_LIBRARY_PATH": old.parent}))

    assert "copied out of its installation" in str(only(report, "missing-version"))


@pytest.mark.parametrize("script", ["GROUP ( /far/libreal.so.6 libmore.a )", "INPUT(libreal.so.6)"])
def test_a_linker_script_is_not_to_be_removed(shop, script):
    path = shop.write("lib/libreal.so", script + " " * 80)
    app = shop.program("app", OPENER)
    assert "invalid ELF header" in really(app, path).stderr

    finding = only(symsim.load(app).open(path).check(), "unloadable-library")

    assert "the library that it stands for is libreal.so.6" in causes(finding)
    assert hints(finding, "try") == [
        "open libreal.so.6 in place of libreal.so, and leave the script alone"
    ]


def test_a_plug_in_for_musl_meets_glibc_s_linker_script(shop):
    plug_in = Workshop(shop / "musl", cc="musl-gcc").library("plug.so", "int f() { puts(0); }")
    app = shop.program("app", OPENER)
    assert "libc.so: invalid ELF header" in really(app, plug_in).stderr

    finding = only(symsim.load(app).open(plug_in).check(), "unloadable-library")

    assert "plug.so was built for musl, and the C library here is glibc" in causes(finding)
    assert "remove" not in str(finding)


def test_a_loader_that_has_lost_its_execute_bit(shop):
    loader = shop.write("ld.so", Path(symsim.read("/bin/sh").interpreter).read_bytes())
    app = shop.program("app", MAIN, f"-Wl,--dynamic-linker={loader}")
    with pytest.raises(PermissionError):
        really(app)
    finding = only(symsim.check(app), "unloadable-library")
    assert hints(finding, "try") == [f"make {loader} executable"]

    loader.chmod(0o755)
    assert really(app).returncode == 0
    assert symsim.check(app).ok


def test_a_lone_copy_that_gets_a_library_without_a_symbol(shop):
    new, old = shop.library("gone/libt.so", "int f() {}"), shop.library("system/libt.so")
    app = shop.program("a/b/bin/app", "int main() { f(); }", needs=[new], rpath="$ORIGIN/../lib")
    new.unlink()

    report = symsim.check(app, system=System(env={"LD_LIBRARY_PATH": old.parent}))

    assert "copied out of its installation" in str(only(report, "unresolved-symbol"))
