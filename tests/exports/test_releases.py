"""Import libraries as lists and subjects, and whole releases against each other."""

import os
import random

import pytest

import symsim
from tests.release.packing import pack
from tests.support.cli import only, rules, symsim_cli
from tests.support.mutation import mutate
from tests.support.tools import run
from tests.support.windows import WindowsWorkshop
from tests.support.workshop import Workshop

BOTH = "EXPORT int one(void) { return 1; } EXPORT int two = 2;"


@pytest.mark.parametrize(
    ("abi", "machine"),
    [("msvc", "x86_64"), ("msvc", "i686"), ("mingw", "x86_64"), ("mingw", "i686")],
)
def test_an_import_library_has_the_exports_of_its_dll(win, abi, machine):
    source = BOTH + "EXPORT int __stdcall three(int x) { return x; }"
    dll = win.dll("core.dll", source, abi=abi, machine=machine)
    library = win.import_library_of(dll)
    listed = [{(s.name, s.kind) for s in symsim.list_exports(p).symbols} for p in (dll, library)]
    assert listed[0] == listed[1] and len(listed[0]) == 3
    assert rules(symsim.check_exports(dll, expected=library, notes=True)) == []
    assert rules(symsim.check_exports(library, baseline=dll)) == []


def test_what_an_import_library_promises_must_be_exported(win, wine):
    library = win.import_library("core.dll", "one", "gone", "hidden @9 NONAME")
    dll = win.dll("core.dll", BOTH)
    app = win.exe(
        "app.exe",
        "int main() { return 0; }",
        "/include:gone",
        "/include:hidden",
        "/include:one",
        needs=[library],
    )
    logged = {name for _, name, _ in wine.run(app).missing_imports}
    finding = only(symsim.check_exports(dll, expected=library), "missing-export")
    assert set(finding.symbols) == logged == {"gone", "#9"}
    assert only(symsim.check_exports(library, baseline=dll), "missing-export").symbols == ("two",)
    renamed = symsim.check_exports(dll, expected=win.import_library("other.dll", "one"))
    assert only(renamed, "changed-export").severity == "warning"


def test_a_static_library_or_a_header_is_refused(shop):
    run("ar", "rcs", shop / "libs.a", shop.compile("s.o", "int s;", "-c"))
    assert "no import library" in symsim_cli("exports", shop / "libs.a").err
    header = shop.write("s.h", "#pragma once\nint s;")
    assert "a header" in symsim_cli("exports", shop.library("libs.so"), "--expect", header).err


def test_fuzz_of_an_import_library_gives_a_listing_or_a_clear_error(win):
    data, dice, read = (
        win.import_library("a.dll", "f", "g @2 NONAME").read_bytes(),
        random.Random(1),
        0,
    )
    for _ in range(int(os.environ.get("SYMSIM_FUZZ_INPUTS", 200))):
        try:
            read += bool(symsim.list_exports(win.write("a.lib", mutate(data, dice))).symbols)
        except symsim.SymsimError as error:
            assert "a.lib" in str(error)
    assert read


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    win, shop = WindowsWorkshop(folder / "pe"), Workshop(folder / "elf")
    made = {
        "both": win.dll("both/core.dll", BOTH),
        "one": win.dll("one/core.dll", "EXPORT int one(void) { return 1; }"),
        "x86": win.dll("x86/core.dll", "EXPORT int narrow;", machine="i686"),
        "so-both": shop.library("both.so", "int one, two;", soname="libcore.so.1"),
        "so-one": shop.library("one.so", "int one;", soname="libcore.so.1"),
    }
    return {name: path.read_bytes() for name, path in made.items()}


def compare(shop, builds, old, new, ending="zip"):
    paths = []
    for name, files in (("old", old), ("new", new)):
        entries = {path: builds[build] for path, build in files.items()}
        if ending:
            paths.append(shop.write(f"{name}.{ending}", pack(f"a.{ending}", entries)))
        else:
            paths.append(shop / name)
            for path, data in entries.items():
                shop.write(f"{name}/{path}", data)
    return symsim.check_exports(paths[1], baseline=paths[0])


@pytest.mark.parametrize("ending", ["", "zip", "tar.gz", "whl"])
def test_libraries_are_paired_across_versioned_names_and_machines(shop, builds, ending):
    old = {"v1/a/core.dll": "x86", "v1/b/core.dll": "both", "v1/libcore.so.1.0": "so-both"}
    new = {"v2/b/CORE.dll": "x86", "v2/a/core.dll": "one", "v2/libcore.so.1.1": "so-one"}
    report = compare(shop, builds, old, new, ending)
    found = {(f.rule, f.paths[0].partition("/v2/")[2], f.symbols) for f in report.findings}
    assert found == {
        ("missing-export", name, ("two",)) for name in ("a/core.dll", "libcore.so.1.1")
    }


def test_a_library_that_is_gone_is_an_error_and_a_new_one_is_not(shop, builds):
    fewer, more = {"core.dll": "both"}, {"core.dll": "both", "extra.dll": "one"}
    assert only(compare(shop, builds, more, fewer), "missing-export").paths[0].endswith("extra.dll")
    report = compare(shop, builds, fewer, more)
    assert report.ok and [each.path[-9:] for each in report.skipped] == ["extra.dll"]


def test_a_library_that_has_become_a_private_copy_is_not_gone(shop, builds):
    old = {"p/core.dll": "both", "p.libs/z.dll": "both"}
    new = {"p/core.dll": "both", "p.libs/z-4567abcd.dll": "both"}
    assert rules(compare(shop, builds, old, new, "whl")) == []


def test_members_of_wheels_are_listed_and_compared_by_name(win):
    wheels = {}
    for name, source in (("old", BOTH), ("new", "EXPORT int one(void) { return 1; }")):
        entries = {"p.libs/z-0123abcd.dll": win.dll("z.dll", source).read_bytes()}
        entries["p/core.dll"] = win.dll("core.dll", "EXPORT int other;").read_bytes()
        wheels[name] = win.write(f"{name}.whl", pack(f"{name}.whl", entries))
    old, new = (wheels[name] / "p.libs/z-0123abcd.dll" for name in ("old", "new"))

    assert [symbol.name for symbol in symsim.list_exports(new).symbols] == ["one"]
    assert only(symsim.check_exports(new, baseline=old), "missing-export").symbols == ("two",)
    with pytest.raises(symsim.FileError, match="no such file"):
        symsim.list_exports(wheels["new"] / "absent.dll")
    # The whole wheels leave that library out, so a pattern for it compares nothing.
    whole = symsim.check_exports(wheels["new"], baseline=wheels["old"], public=["two"])
    assert whole.verdict == "incomplete"


def test_the_private_copies_of_a_wheel_are_no_interface(shop, builds):
    old = {"p/core.dll": "both", "p.libs/z-0123abcd.dll": "both"}
    new = {"p/core.dll": "both", "p.libs/z-4567abcd.dll": "one"}
    assert rules(compare(shop, builds, old, new, "whl")) == []
