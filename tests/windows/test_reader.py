"""Reading PE files. LIEF's reading of the whole file is the judge, where LIEF loses nothing."""

import pytest

import symsim
from symsim._formats.lief_adapter import MAX_WHOLE_FILE, import_lief
from symsim._formats.pe.image import Image
from symsim._formats.pe.symtab import read_static_symbols, writable_names
from symsim._fs.files import FileSystem
from tests.windows.test_assemblies import depending_on, identity
from tests.windows.test_fuzz_pe import rich_dll

MAIN = "int main() { return 0; }"


def read_by_lief(path):
    binary = import_lief().PE.parse(str(path))
    table = binary.get_export()
    exports = {
        # LIEF gives a nameless forwarder the name of its target.
        entry.ordinal: entry.name if entry.name and "." not in entry.name else f"#{entry.ordinal}"
        for entry in (table.entries if table else ())
        if entry.function_rva or entry.is_forwarded
    }
    imports = {
        (dll.name.lower(), f"#{entry.ordinal}" if entry.is_ordinal else entry.name, delayed)
        for dlls, delayed in ((binary.imports, False), (binary.delay_imports, True))
        for dll in dlls
        for entry in dll.entries
    }
    return exports, imports


@pytest.mark.parametrize("name", ["kernel32", "user32", "shlwapi", "msvcp140", "comctl32"])
def test_wines_dlls_read_as_lief_reads_them(wine, name):
    path = wine.prefix / f"drive_c/windows/system32/{name}.dll"
    binary = symsim.read(path)
    exports = {symbol.ordinal: symbol.name for symbol in binary.exports}
    imports = {(s.library.lower(), s.name, s.delayed) for s in binary.imports}
    assert (exports, imports) == read_by_lief(path)


@pytest.mark.parametrize(
    ("machine", "expected"),
    [("x86_64", ("x86_64", 64)), ("i686", ("x86", 32)), ("aarch64", ("aarch64", 64))],
)
def test_every_kind_of_export_and_import_is_read(win, machine, expected):
    source = """
        IMPORT void named(void), numbered(void);
        EXPORT void code(void) { named(); numbered(); }
        EXPORT int variable = 1;
        EXPORT const int constant = 2;
        void secret(void) {}"""
    other = win.import_library("other.dll", "named", "numbered @9 NONAME", machine=machine)
    flags = ("/export:secret,@20,NONAME", "/export:moved=b.v2.dll.there")
    binary = symsim.read(win.dll("a.dll", source, *flags, needs=[other], machine=machine))
    assert (binary.format, binary.kind, binary.soname) == ("pe", "library", "a.dll")
    assert (binary.machine, binary.bits) == expected and binary.needed == ("other.dll",)
    assert {s.name.lstrip("_"): s.forwarder or s.kind for s in binary.exports} == {
        "code": "function",
        "variable": "data",
        "constant": "data",
        "#20": "function",
        "moved": "b.v2.dll.there",
    }
    assert binary.is_writable("variable") and not binary.is_writable("constant")
    assert {(s.name, s.ordinal) for s in binary.imports} == {("named", None), ("#9", 9)}


@pytest.mark.parametrize("name", ["x" * 5000, "größe"], ids=["long", "non-ascii"])
def test_names_that_lief_loses_are_kept(win, name):
    dll = win.dll("größe.dll", f"EXPORT int {name}(void) {{ return 0; }}")
    app = win.exe(
        "app.exe", f"IMPORT int {name}(void); int main() {{ return {name}(); }}", needs=[dll]
    )
    assert name in symsim.read(dll).exports and name in symsim.read(app).imports
    assert symsim.check(app).ok
    win.dll("größe.dll", "EXPORT void other(void) {}")
    assert symsim.check(app).findings[0].symbols == (name,)


def test_the_version_and_manifest_are_read_among_other_resources(win):
    manifest = win.write("m.xml", '\ufeff<a><file name="x.dll"/></a>\0\0PADDINGXX')
    script = f'1 RCDATA {{ "text" }}\n1 VERSIONINFO\nFILEVERSION 1,2,3,4\n{{}}\n2 24 "{manifest}"'
    binary = symsim.read(win.dll("a.dll", "", win.resources(script)))
    assert binary.file_version == (1, 2, 3, 4)
    assert (binary.manifests[2].files, binary.manifests[2].fault) == (("x.dll",), None)


@pytest.mark.parametrize("machine", ["x86_64", "i686"])
def test_coff_symbols_show_what_is_not_exported(win, machine):
    source = (
        "int counter; static int helper() { return counter; } EXPORT int f() { return helper(); }"
    )
    dll = str(win.dll("a.dll", source, abi="mingw", machine=machine))
    (helper,) = read_static_symbols(FileSystem(), dll).find("helper")
    assert (helper.kind, helper.binding) == ("function", "local")
    assert {"counter", "helper"} & writable_names(FileSystem(), dll) == {"counter"}


def test_a_dll_cut_anywhere_is_refused(win, parts):
    data = parts.top.read_bytes()
    for size in range(2, len(data), 37):
        with pytest.raises(symsim.SymsimError, match=r"cut\d+.dll: truncated"):
            symsim.read(win.write(f"cut{size}.dll", data[:size]))


def test_the_manifest_of_a_program_laid_out_like_java_exe_is_read(win):
    """With nine icons, the manifest's leaf lies 512 bytes after the version's folder.

    LIEF takes that for a loop if the resources are at offset 512 of what it is given.
    """
    icons = "".join(f'{number} 3 {{ "icon" }}\n' for number in range(1, 10)) + '1 14 { "group" }'
    manifest = win.write("m.xml", depending_on(identity("Absent")))
    script = f'{icons}\n1 VERSIONINFO\nFILEVERSION 1,2,3,4\n{{}}\n1 24 "{manifest}"'
    app = win.exe("app.exe", MAIN, win.resources(script))
    assert symsim.read(app).manifests[1].fault is None
    assert [finding.rule for finding in symsim.check(app).findings] == ["unloadable-library"]


def facts(path):
    binary = symsim.read(path)
    hints = [(request.library, dict(request.hints)) for request in binary.requests]
    return list(binary.exports), binary.directory.name_table, hints, binary.manifests


def test_lief_names_everything_in_an_ordinary_file(win, monkeypatch):
    dll, read, read_name = rich_dll(win), [], Image.read_name
    monkeypatch.setattr(Image, "read_name", lambda *a: read.append(read_name(*a)) or read[-1])
    binary = symsim.read(dll)
    assert {"f", "datum"} <= binary.exports.names and "leaf" in binary.imports
    assert {"f", "datum", "leaf", "LoadLibraryA"}.isdisjoint(read)


def test_a_file_too_large_for_lief_reads_the_same(win):
    dll = rich_dll(win)
    assert facts(win.write("big.dll", dll.read_bytes() + bytes(MAX_WHOLE_FILE))) == facts(dll)


def test_two_names_for_one_ordinal_are_both_kept(win):
    dll = win.dll("a.dll", "EXPORT void one(void) {} EXPORT int two(void) { return 2; }")
    data = dll.read_bytes()
    at = data.index(b"one\0two\0")  # the ordinal table comes just before the names
    dll = win.write("b.dll", data[: at - 2] + data[at - 4 : at - 2] + data[at:])
    exports = symsim.read(dll).exports
    assert exports.find("one")[0].ordinal == exports.find("two")[0].ordinal


def test_a_forwarder_is_never_named_after_its_target(win):
    dll = win.dll("a.dll", "", "/export:moved=b.there")
    dll = win.write("b.dll", dll.read_bytes().replace(b"moved\0", b"m\xffved\0"))
    assert symsim.read(dll).exports.names == {"m\udcffved"}
