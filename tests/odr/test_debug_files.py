"""The forms and places of debug information, and what is said when it cannot be used."""

import shutil
import struct

import pytest

import symsim
from tests.link.bench import Bench
from tests.odr.builds import RULE, Built, alarms
from tests.odr.cases import BY_NAME, MEMBER, RICH
from tests.support.cli import only
from tests.support.tools import need


def gap_of(report):
    assert not report.findings, str(report)
    return "\n".join(line for line in report.assumptions if f"not checked for {RULE}" in line)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return {b: Built(tmp_path_factory.mktemp(b), MEMBER, b) for b in ("gcc-so", "msvc-dll")}


@pytest.fixture
def elf(original, tmp_path):
    return Bench(shutil.copytree(original["gcc-so"].bench.folder, tmp_path / "elf"))


@pytest.fixture
def pe(original, tmp_path):
    return Bench(shutil.copytree(original["msvc-dll"].bench.folder, tmp_path / "pe"))


@pytest.mark.parametrize(
    ("build", "flags"),
    [
        ("gcc", "-gdwarf-2"),
        ("clang", "-gdwarf-4"),
        ("gcc-so", "-gdwarf-4"),
        ("gcc", "-gdwarf64"),
        ("gcc", "-gz"),
        ("gcc-so", "-flto -O2"),
    ],
)
def test_each_form_of_dwarf_is_read(tmp_path, build, flags):
    finding = only(Built(tmp_path, MEMBER, build, *flags.split()).report(), RULE)
    assert f"defined at {tmp_path}/x.h:1" in finding.evidence[0]


@pytest.mark.parametrize("target", ["i686-linux-gnu", "aarch64-linux-gnu", "powerpc-linux-gnu"])
def test_objects_for_other_machines_are_read(tmp_path, target):
    bench, flags = Bench(tmp_path), ("-g", f"--target={target}", "-DAPI=", "-c")
    bench.write("a.cpp", MEMBER.header + MEMBER.a)
    bench.write("b.cpp", MEMBER.header + MEMBER.b)
    bench.run("clang++", *flags, "-DA", "a.cpp")
    bench.run("clang++", *flags, "b.cpp")
    assert (
        "8 bytes in b.o, and 4 bytes in a.o" in only(bench.check("ld.lld -r b.o a.o"), RULE).message
    )


def test_mingw_s_dwarf_is_read(win, wine):
    options = {"abi": "mingw", "cxx": True}
    dll = win.dll("a.dll", MEMBER.header + MEMBER.a, "-g", "-DA", "-DAPI=EXPORT", **options)
    app = win.exe("app.exe", MEMBER.header + MEMBER.b, "-g", "-DAPI=IMPORT", needs=[dll], **options)
    assert wine.run(app).code == 1
    assert only(symsim.check(app), RULE).severity == "error"


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections_are_read(elf, method):
    elf.run("objcopy", f"--compress-debug-sections={method}", "liba.so")
    assert alarms(symsim.check(elf / "app"))


def test_what_dwz_shares_within_a_file_is_read(tmp_path):
    case = BY_NAME["nested class, behind a pointer"]
    bench = Built(tmp_path, case, "gcc-so").bench
    source = f'#include "{tmp_path}/x.h"\nnamespace rich {{ {RICH} }} rich::S r%d; S s%d;'
    more = [bench.object(f"{n}.o", source % (n, n), "-g", "-DA", cxx=True) for n in (1, 2)]
    bench.run("g++", "-shared", "a.o", *more, "-o", "liba.so")
    bench.run(need("dwz"), "liba.so")
    assert "partial_unit" in bench.run("readelf", "-wi", "liba.so").stdout
    assert alarms(symsim.check(bench / "app"))


def separate(bench, name):
    (bench / name).parent.mkdir(parents=True, exist_ok=True)
    bench.run("objcopy", "--only-keep-debug", "liba.so", name)
    bench.run("strip", "liba.so")


@pytest.mark.parametrize("name", ["liba.debug", ".debug/liba.debug"])
def test_a_debug_link_is_followed(elf, name):
    separate(elf, name)
    elf.run("objcopy", f"--add-gnu-debuglink={name}", "liba.so")
    assert alarms(symsim.check(elf / "app"))


def test_a_build_id_is_followed(elf):
    build_id = elf.run("readelf", "-n", "liba.so").stdout.partition("Build ID: ")[2].split()[0]
    separate(elf, f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    assert alarms(symsim.check("/app", system=symsim.System(root=elf.folder)))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_separate_file_of_another_build_is_not_used(elf, build_id):
    elf.run("g++", "-shared", "a.o", f"-Wl,--build-id={build_id}", "-o", "liba.so")
    separate(elf, "liba.debug")
    elf.run("objcopy", "--add-gnu-debuglink=liba.debug", "liba.so")
    assert alarms(symsim.check(elf / "app"))
    shutil.copy(elf / "app", elf / "liba.debug")
    (elf / "liba.so").touch()
    assert "liba.debug, which is from another build" in gap_of(symsim.check(elf / "app"))


def test_a_separate_file_that_is_gone_is_named(elf):
    separate(elf, "liba.debug")
    elf.run("objcopy", "--add-gnu-debuglink=liba.debug", "liba.so")
    (elf / "liba.debug").unlink()
    assert "liba.debug, which is not found" in gap_of(symsim.check(elf / "app"))


@pytest.mark.parametrize(
    ("build", "flag", "reason"),
    [
        ("gcc-so", "-g0", "each of app and liba.so has no debug information"),
        ("msvc", "-g0", "b.obj and a.obj has no debug information"),
        ("gcc", "-gsplit-dwarf", ".dwo files"),
        ("clang-so", "-gsplit-dwarf -gdwarf-4", ".dwo files"),
        ("gcc", "-fdebug-types-section", "type units"),
        ("clang", "-gline-tables-only", "without types"),
    ],
)
def test_what_cannot_be_compared_is_an_assumption(tmp_path, build, flag, reason):
    assert reason in gap_of(Built(tmp_path, MEMBER, build, *flag.split()).report())


def test_c_needs_no_debug_information_unless_the_rule_is_asked_for(shop):
    app = shop.program("app")
    assert not symsim.check(app).assumptions
    assert "app" in gap_of(symsim.check(app, select=[RULE]))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [(lambda data: data[:-9], "a unit runs"), (lambda d: d[:46] + bytes(16) + d[62:], "a unit's")],
    ids=["cut", "zeroed"],
)
def test_damaged_dwarf_is_an_assumption(elf, damage, reason):
    elf.run("objcopy", "--dump-section", ".debug_info=info", "liba.so")
    elf.write("info", damage((elf / "info").read_bytes()))
    elf.run("objcopy", "--update-section", ".debug_info=info", "liba.so")
    assert f"liba.so has debug information that cannot be read (corrupt: {reason}" in gap_of(
        symsim.check(elf / "app")
    )


@pytest.mark.parametrize("field", [4, 20], ids=["GUID", "age"])
def test_a_pdb_must_match_its_dll(pe, field):
    assert alarms(symsim.check(pe / "app.exe"))
    image = bytearray((pe / "a.dll").read_bytes())
    struct.pack_into("<I", image, image.index(b"RSDS") + field, 77)
    pe.write("a.dll", bytes(image))
    assert "a.pdb, which is from another build" in gap_of(symsim.check(pe / "app.exe"))


def test_a_pdb_is_found_where_the_linker_wrote_it(pe):
    (pe / "a.pdb").unlink()
    assert alarms(symsim.check(pe / "app.exe"))


def test_a_truncated_pdb_is_an_assumption(tmp_path):
    built = Built(tmp_path, MEMBER, "msvc-dll")
    built.bench.write("a.pdb", (tmp_path / "a.pdb").read_bytes()[:5000])
    assert "a.dll has debug information that cannot be read (a.pdb: " in gap_of(built.report())
