"""``needs``, ``--max-version``, and wheels against their tags."""

import re
import sys

import pytest

import symsim
from tests.python.venvs import module_source
from tests.release.packing import pack
from tests.support.cli import only, rules, symsim_cli
from tests.support.tools import need, run
from tests.support.workshop import Workshop

CLEAN = symsim.System(cwd="/")


def by_name(needs):
    return {each.name: each for each in needs}


def test_the_floor_is_the_newest_version_with_its_symbols_and_files(built):
    library = built / "libnew.so"
    floor = symsim.needs(built / "bin/app", library).versions[0]
    listed = re.findall(r"GLIBC_2\.(\d+)", run(need("readelf"), "-V", library).stdout)
    assert floor.name == f"GLIBC_2.{max(map(int, listed))}" == "GLIBC_2.36"
    assert (floor.paths, floor.symbols) == ((str(library),), ("arc4random",))


def test_a_library_that_a_program_brings_along_is_not_needed_of_the_machine(built):
    assert "libwork.so.1" not in by_name(symsim.needs(built / "bin/app").libraries)
    outside = by_name(symsim.needs(built / "bin/plain").libraries)
    assert outside["libwork.so.1"].paths == (str(built / "bin/plain"),)


def test_unused_libraries_are_those_that_the_loader_names(built):
    said = run(need("ldd"), "-u", built / "libidle.so", check=False).stdout
    unused = by_name(symsim.needs(built / "libidle.so").unused)
    assert set(unused) == set(re.findall(r"lib(?:m|work)\.so\.\d", said)) and len(unused) == 2
    assert symsim.needs(built / "bin/app").unused == ()


def test_packed_relocations_raise_the_floor(shop):
    source = "int puts(); static int x; int *p[] = {&x, &x}; int f() { return puts(0); }"
    library = shop.library("librelr.so", source, "-Wl,-z,pack-relative-relocs")
    assert symsim.needs(library).versions[0].name == "GLIBC_2.36"
    assert not symsim.check(library, max_version=["GLIBC_2.35"]).ok


def test_the_command_prints_and_saves(shop, built):
    assert "arc4random" in symsim_cli("needs", built / "libnew.so").out
    assert symsim_cli("needs", built / "libnew.so", "-o", shop / "n.json").out == ""
    assert '"name": "GLIBC_2.36"' in (shop / "n.json").read_text()
    assert symsim_cli("needs", shop.write("empty/README", "").parent).code == 2


@pytest.mark.parametrize(
    ("limit", "code"),
    [("GLIBC_2.28", 1), ("GLIBC_2.4", 1), ("GLIBC_2.36", 0), ("GLIB_2.28", 2), ("2.28", 2)],
)
@pytest.mark.parametrize("more", [(), ("--select", "version-limit")])
def test_the_limit_gates(built, limit, code, more):
    assert symsim_cli("check", built / "libnew.so", "--max-version", limit, *more).code == code


def test_the_limit_covers_what_a_program_brings_along(shop, built):
    library = shop.write("lib/libnew.so", (built / "libnew.so").read_bytes())
    app = shop.program("app", needs=[library], runpath="$ORIGIN/lib")
    finding = only(symsim.check(app, max_version="GLIBC_2.34"), "version-limit")
    assert (finding.paths, finding.symbols) == ((str(library),), ("arc4random",))


@pytest.fixture(scope="module")
def modules(tmp_path_factory, built):
    shop = Workshop(tmp_path_factory.mktemp("modules"))
    system = shop.library("system/libsqlite3.so.0", "int sqlite3_open;")
    newer = "unsigned arc4random(void); unsigned roll(void) { return arc4random(); }"
    shop.library("new.so", module_source("_m") + newer)
    shop.library("borrows.so", module_source("_m"), needs=[system])
    shop.library("stack.so", module_source("_m"), "-Wl,-z,execstack")
    return shop


def check_wheel(shop, modules, module, platform, requires=""):
    python = "cp{}{}".format(*sys.version_info)
    entries = {
        "pkg/__init__.py": b"from . import _m",
        "pkg/_m.so": (modules / module).read_bytes(),
        "pkg-1.dist-info/METADATA": f"Name: pkg\nVersion: 1\n{requires}".encode(),
        "pkg-1.dist-info/RECORD": b"pkg/__init__.py,,\npkg/_m.so,,\n",
    }
    wheel = shop.write(f"pkg-1-{python}-{python}-{platform}.whl", pack("a.whl", entries))
    system = symsim.System(cwd="/", env={"LD_LIBRARY_PATH": modules / "system"})
    return symsim.check(wheel, system=system)


@pytest.mark.parametrize(
    ("module", "platform", "severity"),
    [
        ("new.so", "manylinux_2_17_x86_64", "error"),
        ("new.so", "manylinux_2_36_x86_64.manylinux2014_x86_64", "error"),
        ("new.so", "manylinux_2_36_x86_64", None),
        ("new.so", "manylinux_2_99_x86_64", None),
        ("new.so", "linux_x86_64", None),
        ("borrows.so", "manylinux_2_28_x86_64", "error"),
        ("borrows.so", "linux_x86_64", None),
        ("stack.so", "manylinux_2_28_x86_64", "warning"),
    ],
)
def test_a_wheel_that_loads_here_is_held_to_its_tag(shop, modules, module, platform, severity):
    report = check_wheel(shop, modules, module, platform)
    found = [(f.rule, f.severity, f.paths[0].partition(".whl")[2]) for f in report.findings]
    assert found == ([("wheel-tag", severity, "/pkg/_m.so")] if severity else [])


def test_a_requirement_does_not_excuse_a_library_of_the_system(shop, modules):
    report = check_wheel(shop, modules, "borrows.so", "manylinux_2_28_x86_64", "Requires-Dist: x")
    assert rules(report) == ["wheel-tag"] and report.ok


def test_a_library_that_the_record_lists_is_not_left_to_a_requirement(shop, built):
    module = shop.library("_m.so", module_source("_m"), needs=[built / "lib/libwork.so.1"])
    entries = {
        "pkg/__init__.py": b"from . import _m",
        "pkg/_m.so": module.read_bytes(),
        "pkg-1.dist-info/METADATA": b"Name: pkg\nVersion: 1\nRequires-Dist: x",
        "pkg-1.dist-info/RECORD": b"pkg/_m.so,,\npkg/libwork.so.1,,\n",
    }
    wheel = shop.write("pkg-1-py3-none-linux_x86_64.whl", pack("a.whl", entries))
    assert rules(symsim.check(wheel, system=CLEAN)) == ["missing-library"]
