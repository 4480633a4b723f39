"""symsim itself under Windows CPython in Wine, where the target is the Windows that it runs on."""

import json
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import symsim
from tests.real import installs
from tests.real.test_windows_wheels import run_python
from tests.release.packing import pack
from tests.support.images import Link, docker_entries, tar
from tests.support.tools import run
from tests.support.windows import windows_path

SOURCE = "namespace geo {{ EXPORT int area({0}) {{ return 1; }} }}"


def dependencies_on_windows():
    """Return them without their markers, which pip would judge for this machine."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    windows = {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"}
    windows |= {"python_version": "3.11", "platform_machine": "AMD64"}
    return tuple(
        f"{need.name}{need.specifier}"
        for need in map(Requirement, project["dependencies"])
        if need.marker is None or need.marker.evaluate(windows)
    )


def symsim_for_windows():
    """Return the folders from which Windows CPython can import symsim and its dependencies."""
    packages = dependencies_on_windows()

    def build(folder):
        target = ("--platform", "win_amd64", "--python-version", "3.11", "--only-binary=:all:")
        run(sys.executable, "-m", "pip", "install", "-q", *target, "--target", folder, *packages)

    return [installs.cached("site-win_amd64", packages, build), Path(symsim.__file__).parent.parent]


@pytest.fixture
def on_windows(wine, win):
    """Return a function that runs the command line on Windows."""
    site = symsim_for_windows()

    def on_windows(*words, **options):
        options.setdefault("cwd", win.folder)
        quiet = {"WINEDEBUG": "-all"}
        return run_python(wine, site, "-m", "symsim", *words, env=quiet, **options)

    return on_windows


@pytest.fixture
def app(win):
    dll = win.dll("dist/geo.dll", SOURCE.format("int"), cxx=True)
    source = "namespace geo { IMPORT int area(int); } int main() { return geo::area(1); }"
    heap = win.import_library("api-ms-win-crt-heap-l1-1-0.dll", "malloc")
    return win.exe("dist/app.exe", source, "/include:malloc", needs=[dll, heap], cxx=True)


def test_check_passes_a_good_build_and_explains_a_broken_one(win, app, on_windows):
    done = on_windows("check", "DIST\\App.exe")
    assert (done.code, done.out.splitlines()[-1].partition(" (")[0]) == (
        0,
        "no loader fault found",
    ), done.log
    win.dll("dist/geo.dll", SOURCE.format("long"), cxx=True)
    done = on_windows("check", "dist", "--format", "json")
    (finding,) = json.loads(done.out)["findings"]
    assert done.code == 1 and finding["paths"][0] == windows_path(app)
    assert "geo::area(int)" in finding["message"] and "geo::area(long)" in finding["hints"][0]


def test_check_takes_several_folders(win, app, on_windows):
    for number in range(12):
        win.copy(app, f"copy{number}/app.exe")
    folders = [f"copy{number}" for number in range(12)]
    done = on_windows("check", "dist", *folders, "--format", "json")
    assert [f["rule"] for f in json.loads(done.out)["findings"]] == ["missing-library"] * 12, (
        done.log
    )


def test_tree_uses_this_windows_and_its_path(win, app, on_windows):
    (win / "lib").mkdir()
    (win / "dist/geo.dll").rename(win / "lib/geo.dll")
    done = on_windows("tree", "dist/app.exe", "--format", "json", path=[win / "lib"])
    found = {d["name"]: (d["provider"], d["rule"]) for d in json.loads(done.out)["dependencies"]}
    assert found["geo.dll"] == (windows_path(win / "lib/geo.dll"), "PATH")
    path, rule = found["api-ms-win-crt-heap-l1-1-0.dll"]
    assert (path.lower(), rule) == ("c:\\windows\\system32\\ucrtbase.dll", "api-set")


def test_a_root_with_no_windows_gives_the_clean_machine(app, on_windows):
    done = on_windows("check", "-v", "--root", "dist", "dist")
    assert done.code == 0 and "clean Windows 10" in done.out, done.out + done.log


def test_exports_demangles_both_schemes_and_checks_a_list(win, shop, app, on_windows):
    assert "int __cdecl geo::area(int)" in on_windows("exports", "dist\\geo.dll").out
    many = ", ".join(
        ["Shape *"] * 20
    )  # so many back-references go to the demangler's child process
    shop.library("libgeo.so", f"struct Shape; void draw({many}) {{}}", cxx=True)
    assert "draw(Shape*, Shape*, " in on_windows("exports", "libgeo.so").out
    win.write("geo.def", "EXPORTS\r\narea\r\n".encode("utf-16"))
    done = on_windows("exports", "dist/geo.dll", "--expect", "geo.def", "--used-by", "dist")
    assert done.code == 1 and "does not export area" in done.out


def test_archives_and_images_are_read_on_windows(on_windows, win, shop, app):
    files = {f"bin/{path.name}": path.read_bytes() for path in (win / "dist").iterdir()}
    win.write("good.tar.gz", pack("a.tar.gz", files))
    win.write("bad.zip", pack("a.zip", {k: v for k, v in files.items() if "geo.dll" not in k}))
    assert [on_windows("check", name).code for name in ("good.tar.gz", "bad.zip")] == [0, 1]

    layer = {
        "usr/lib/libdep.so.1.0": shop.library("libdep.so.1", "", "-nostdlib").read_bytes(),
        "usr/lib/libdep.so.1": Link("libdep.so.1.0"),
        "lib": Link("usr/lib"),
        "var/lib/dpkg/info/libc6:amd64.list": b"",
    }
    win.write("image.tar", tar(docker_entries([tar(layer)])))
    done = on_windows("needs", "/lib/libdep.so.1", "--root", "image.tar", "--format", "json")
    assert json.loads(done.out)["checked"] == ["/lib/libdep.so.1"], done.log
