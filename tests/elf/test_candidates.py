"""A bad file in the first folder and a good one in the second: is it skipped, or fatal?"""

import struct

import pytest

from tests.support.lab import MISSING, PT_GNU_STACK, UNLOADABLE
from tests.support.tools import need, run

BAD = "a/liba.so"


def two_copies(lab):
    lab.program(needs=[lab.place("a", "b")], rpath="$ORIGIN/a:$ORIGIN/b")
    return (lab / BAD).read_bytes()


def changed(data, offset, replacement):
    return data[:offset] + replacement + data[offset + len(replacement) :]


def test_another_class_or_machine_is_skipped(glibc):
    good = two_copies(glibc)
    for offset, value in ((4, b"\1"), (18, b"\x15\0")):
        glibc.write(BAD, changed(good, offset, value))
        assert glibc.judge().loaded == ["b/liba.so"]


def test_a_class_mismatch_is_named_if_nothing_else_is_found(glibc):
    two_copies(glibc)
    glibc.patch(BAD, 4, b"\1")
    (glibc / "b/liba.so").unlink()
    assert "wrong ELF class: ELFCLASS32" in glibc.judge(fails=MISSING).error


def test_other_defects_of_the_header_are_fatal(glibc):
    good = two_copies(glibc)
    for words, content in {
        "file too short": good[:40],
        "invalid ELF header": b"GROUP ( liba.so.1 )" + b" " * 64,
        "not little-endian": changed(good, 5, b"\2"),
        "version ident": changed(good, 6, b"\2"),
        "OS ABI invalid": changed(good, 7, b"\x09"),
        "ABI version invalid": changed(good, 7, b"\0\1"),
        "ELF file ABI version invalid": changed(good, 7, b"\3\4"),
        "nonzero padding": changed(good, 12, b"\1"),
        "only ET_DYN and ET_EXEC": changed(good, 16, b"\1"),
        "file version does not match": changed(good, 20, b"\2"),
        "phentsize": changed(good, 54, b"\x20"),
        "no loadable segments": changed(good, 56, b"\0"),
        "cannot read file data": good[:100],
    }.items():
        glibc.write(BAD, content)
        assert words in glibc.judge(fails=UNLOADABLE).error


def test_the_gnu_abi_has_later_versions(glibc):
    two_copies(glibc)
    glibc.patch(BAD, 7, b"\3\1")
    assert glibc.judge().loaded == [BAD]


def test_a_folder_is_fatal(lab):
    two_copies(lab)
    (lab / BAD).unlink()
    (lab / BAD).mkdir()
    lab.judge(fails=UNLOADABLE)


def test_a_foreign_byte_order_is_skipped_only_by_some_loaders(native):
    two_copies(native)
    native.patch(BAD, 5, b"\2")
    native.patch(BAD, 16, struct.pack(">HHI", 3, 21, 1))
    result = native.compare()
    assert result.loaded == (["b/liba.so"] if result.real.steps else [])


@pytest.mark.parametrize("flags", [("-no-pie",), ("-pie", "-fPIE")])
def test_a_program_is_no_library(native, flags):
    two_copies(native)
    native.compile(
        BAD,
        "void _start(void) {}",
        "-nostdlib",
        *flags,
        needs=["b/liba.so"],
        runpath="$ORIGIN/../b",
    )
    loads = "-pie" in flags and native.target.version < (2, 28)
    native.judge(fails=None if loads else UNLOADABLE)


def test_musl_loads_a_program_as_a_library(musl):
    two_copies(musl)
    musl.compile(BAD, "int main(void) { return 0; }", "-pie", "-fPIE")
    assert musl.judge().loaded == [BAD]


def test_a_file_of_debug_information_is_fatal(native):
    two_copies(native)
    run(need("objcopy"), "--only-keep-debug", native / "b/liba.so", native / BAD)
    native.judge(fails=UNLOADABLE)


def test_a_truncated_library_is_fatal(lab):
    lab.write(BAD, two_copies(lab)[:1000])
    lab.judge(fails=UNLOADABLE)


def test_a_truncated_preload_crashes_a_loader_that_does_not_check_its_size(unemulated):
    library = unemulated.library("libcut.so")
    library.write_bytes(library.read_bytes()[:1000])
    unemulated.local_program()
    result = unemulated.compare(env={"LD_PRELOAD": library})
    severity = "error" if result.real.code else "warning"
    assert [(f.rule, f.severity) for f in result.report.findings] == [(UNLOADABLE, severity)]


def test_a_segment_that_is_not_aligned_like_its_address_is_fatal(glibc):
    two_copies(glibc)
    ((header, _, _),) = glibc.segments(BAD, PT_GNU_STACK)
    glibc.patch(BAD, header, struct.pack("<IIQQQQQQ", 1, 4, 8, 1 << 20, 1 << 20, 1, 1, 4096))
    assert "ELF load command" in glibc.judge(fails=UNLOADABLE).error


def test_an_empty_segment_beyond_the_file_stops_only_a_loader_that_checks_its_size(glibc):
    two_copies(glibc)
    ((header, _, _),) = glibc.segments(BAD, PT_GNU_STACK)
    far = 1 << 23
    glibc.patch(BAD, header, struct.pack("<IIQQQQQQ", 1, 6, far, far, far, 0, 8, 4096))
    result = glibc.compare()
    assert result.report.ok == (result.real.code == 0)


def test_neither_section_headers_nor_the_execute_bit_are_needed(lab):
    two_copies(lab)
    lab.patch(BAD, 40, bytes(8))
    lab.patch(BAD, 60, bytes(4))
    (lab / BAD).chmod(0o644)
    assert lab.judge().loaded == [BAD]


def test_musl_stops_at_the_first_file_that_opens(musl):
    good = two_copies(musl)
    for content in (b"INPUT ( liba.so.1 )" * 5, b"", changed(good, 16, b"\1")):
        musl.write(BAD, content)
        assert "Exec format error" in musl.judge(fails=UNLOADABLE).error


def test_musl_does_not_check_the_os_abi(musl):
    two_copies(musl)
    musl.patch(BAD, 7, b"\x09")
    assert musl.judge().loaded == [BAD]
