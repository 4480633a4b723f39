"""Windows installers and PyInstaller's programs, whole, incomplete and hostile."""

import io
import os
import random
import struct
import zlib
from collections import Counter

import pytest

import symsim
from symsim._formats.archives import open_package
from symsim._formats.bounded import Region
from symsim._formats.cabinet import read_cabinet
from symsim._fs import archive as limits
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from tests.release.packing import cabinet, msi, one_file, pack
from tests.support.cli import only, rules, symsim_cli
from tests.support.images import Link
from tests.support.mutation import mutate
from tests.support.windows import WindowsWorkshop
from tests.support.workshop import Workshop

CLEAN = symsim.System(cwd="/")
INPUTS = int(os.environ.get("SYMSIM_FUZZ_INPUTS", "150"))
HOME = "ProgramFiles64Folder/My App"


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    win = WindowsWorkshop(tmp_path_factory.mktemp("parts"))
    dll = win.dll("core library.dll", "EXPORT int work(void) { return 0; }")
    win.exe("app.exe", "IMPORT int work(void); int main(void) { return work(); }", needs=[dll])
    return win


def installer(win, parts, dll_folder, **options):
    win.copy(parts / "app.exe", "files/bin/app.exe")
    win.write("files/data.bin", random.Random(1).randbytes(40_001) * 2)  # it takes three blocks
    if dll_folder:
        win.copy(parts / "core library.dll", f"files/{dll_folder}/core library.dll")
    return msi(win / "app.msi", win / "files", **options)


def members(path):
    with Overlay(FileSystem()) as files:
        archive, found = open_package(files, str(path)).archive, {}
        for name in archive.members:
            with archive.open(name) as stream:
                found[name] = stream.read()
        return found


def test_an_installer_is_read_under_the_paths_that_it_installs_to(win, parts):
    path = installer(win, parts, "bin")
    names = ("bin/app.exe", "bin/core library.dll", "data.bin")
    assert members(path) == {f"{HOME}/{n}": (win / "files" / n).read_bytes() for n in names}
    report = symsim.check(path, system=CLEAN)
    assert report.ok and not report.findings and f"{path}/{HOME}/bin/app.exe" in report.checked


@pytest.mark.parametrize(
    ("dll_folder", "found"),
    [(None, ["missing-library"]), ("lib", ["missing-library"]), ("System64Folder", [])],
)
def test_a_dll_counts_only_where_the_loader_will_look(win, parts, dll_folder, found):
    assert rules(symsim.check(installer(win, parts, dll_folder), system=CLEAN)) == found


def test_a_cabinet_beside_the_installer_is_read_and_missed(win, parts):
    path = installer(win, parts, "bin", embed=False)
    inside = members(installer(WindowsWorkshop(win / "other"), parts, "bin"))
    with pytest.raises(symsim.FileError, match=r"its cabinet 'app\.cab' is not beside it"):
        (win / "app.cab").unlink(missing_ok=True)
        symsim.check(path)
    files = sorted(each for each in (win / "files").rglob("*") if each.is_file())
    data = b"".join(each.read_bytes() for each in files)
    listed = [
        (b"k%d" % zlib.crc32(bytes(each)), data.index(each.read_bytes()), each.stat().st_size)
        for each in files
    ]
    blocks = (data[at : at + 32768] for at in range(0, len(data), 32768))
    win.write("app.cab", cabinet(listed, [(block, len(block)) for block in blocks]))
    assert members(path) == inside


def unpacked(shop, data):
    archive = limits.Archive(FileSystem(), str(shop.write("a.cab", data)))
    return {e.name: e.data for e in read_cabinet(Region(io.BytesIO(data), "a.cab"), archive)}


def test_lzx_and_files_that_share_their_bytes_are_unpacked(shop):
    bits = (0b0011 << 28) | (6 << 4)  # no translation, an uncompressed block, and its size
    block = struct.pack("<HHIII", bits >> 16, bits & 0xFFFF, 1, 1, 1) + b"abcdef"
    files = [(b"a", 0, 4), (b"twin", 0, 4), (b"b", 4, 2)]
    found = unpacked(shop, cabinet(files, [(block, 6)], method=3 | 15 << 8))
    assert found == {"a": b"abcd", "twin": b"abcd", "b": b"ef"}


@pytest.mark.parametrize(
    ("files", "blocks", "cause"),
    [
        ([(b"a", 0, 1 << 31)], [], "over the limit"),
        ([(b"a", 1 << 31, 1)], [], "over the limit"),
        ([(b"a", 0, 9)], [(b"CK" + zlib.compress(bytes(1 << 24), wbits=-15), 9)], "wrong size"),
        ([(b"a", 0, 9)], [], "past the end"),
    ],
)
def test_a_hostile_cabinet_is_refused(shop, files, blocks, cause):
    with pytest.raises(symsim.FileError, match=cause):
        unpacked(shop, cabinet(files, blocks, method=1))


def test_a_damaged_or_hostile_installer_is_refused(win, parts, monkeypatch):
    whole = installer(win, parts, "bin").read_bytes()
    noise = whole.index((win / "files/data.bin").read_bytes()[100:120])
    directory = whole.index("Root Entry".encode("utf-16-le"))
    cases = {
        "not a Windows Installer": b"text",
        "block of its cabinet is damaged": whole[:noise] + b"other" + whole[noise + 5 :],
        "outside the archive": whole.replace(b"My App", b"../../"),
        "tables of sectors": whole[:44] + b"\xff\xff\xff\x7f" + whole[48:],
        "for its streams": whole[: directory + 120] + b"\0\0\0\x7f" + whole[directory + 124 :],
    }
    for cause, data in cases.items():
        result = symsim_cli("check", win.write("bad.msi", data))
        assert result.code == 2 and "bad.msi" in result.err and cause in result.err, cause
    for size in range(1, len(whole), 1500):
        with pytest.raises(symsim.FileError):
            members(win.write("cut.msi", whole[:size]))
    monkeypatch.setattr(limits, "MAX_UNPACKED_SIZE", 1000)
    with pytest.raises(symsim.FileError, match="over the limit"):
        symsim.check(win / "app.msi")


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    """A bootloader, and libraries that find each other only by the variable that it sets."""
    shop = Workshop(tmp_path_factory.mktemp("bundled"))
    text = "Could not load PyInstaller's embedded PKG archive"
    bootloader = shop.program("run", f'int main(int n) {{ return n > 9 && puts("{text}"); }}')
    helper = shop.library("libhelper.so.1")
    module = "extern int Py_Ours; int PyInit_m(void) { return Py_Ours; }"  # no other Python has it
    return bootloader.read_bytes(), {
        "base_library.zip": b"PK\x05\x06" + bytes(18),
        "libpython3.11.so.1.0": shop.library("libpython3.11.so.1.0", "int Py_Ours;").read_bytes(),
        "m.cpython-311-x86_64-linux-gnu.so": shop.library("m.so", module).read_bytes(),
        "pkg/libplug.so": shop.library("libplug.so", needs=[helper]).read_bytes(),
        "pkg.libs/libhelper.so.1": helper.read_bytes(),
        "libhelper.so.1": Link("pkg.libs/libhelper.so.1"),
    }


@pytest.mark.parametrize(
    ("removed", "rule"),
    [
        ((), None),
        (("libhelper.so.1", "pkg.libs/libhelper.so.1"), "missing-library"),
        (("libpython3.11.so.1.0",), "missing-runtime-file"),
        (("base_library.zip",), "missing-runtime-file"),
    ],
)
def test_a_one_file_program_is_judged_by_what_it_unpacks(shop, bundled, removed, rule):
    bootloader, entries = bundled
    kept = {name: value for name, value in entries.items() if name not in removed}
    app = shop.write("dist/app", one_file(bootloader, kept))
    for report in (symsim.scan(app.parent).check(), symsim.load(app).check()):
        assert rules(report) == ([rule] if rule else []) and report.ok == (not rule)
        assert f"{app}/_MEI/pkg/libplug.so" in report.checked
    outside = [need.name for need in symsim.needs(app).libraries]
    assert ("libhelper.so.1" in outside) == (rule == "missing-library")


def test_a_one_file_program_in_a_wheel_is_no_pass_and_a_stock_bootloader_is(shop, bundled):
    bootloader, entries = bundled
    name = "p-1-py3-none-linux_x86_64.whl"
    wheel = shop.write(name, pack(name, {"p/tool": one_file(bootloader, entries)}))
    assert symsim.check(wheel).verdict == "incomplete"
    assert symsim.check(shop.write("PyInstaller/bootloader/Linux-64bit/run", bootloader)).ok


def test_a_one_folder_build_has_its_folder_searched(shop, bundled):
    bootloader, entries = bundled
    shop.write("dist/app", one_file(bootloader, {}, folder="_internal"))
    for name, value in entries.items():
        if not isinstance(value, Link):
            shop.write(f"dist/_internal/{name.removeprefix('pkg.libs/')}", value)
    report = symsim.scan(shop / "dist").check()
    assert report.ok and any("PyInstaller's bootloader puts" in a for a in report.assumptions)

    (shop / "dist/_internal/base_library.zip").unlink()
    finding = only(symsim.check(shop / "dist/app"), "missing-runtime-file")
    assert "base_library.zip" in finding.message


def test_a_damaged_or_hostile_one_file_program_is_no_pass(shop, bundled):
    bootloader, entries = bundled
    whole = one_file(bootloader, entries)
    bomb = one_file(bootloader, {**entries, "a": bytes(77777)})
    bomb = bomb.replace(struct.pack("!I", 77777), b"\x7f" * 4)
    cases = {
        "lacks the archive": whole[:-200],
        "is damaged": whole[: len(bootloader)] + b"xx" + whole[len(bootloader) + 2 :],
        "over the limit": bomb,
        "outside the archive": one_file(bootloader, {**entries, "../libx.so": b""}),
        "leads outside": one_file(bootloader, {**entries, "up": Link("../../..")}),
    }
    for cause, data in cases.items():
        report = symsim.scan(shop.write("app", data)).check()
        assert cause in only(report, "unreadable-file").message and report.verdict == "fail"


def test_mutated_installers_are_read_or_refused(win, parts, bundled):
    win.copy(parts / "app.exe", "files/app.exe")
    text = bytes(range(256)) * 4
    deflated = (b"CK" + zlib.compress(text, wbits=-15), len(text))
    samples = {
        "a.msi": msi(win / "app.msi", win / "files").read_bytes(),
        "a": one_file(b"\x7fELF", {"a/b": text, "c": Link("a/b")}),
        "app.cab": cabinet(
            [(b"k%d" % zlib.crc32(bytes(win / "files/app.exe")), 9, 99)], [deflated], 1
        ),
    }
    outer = msi(win / "outer.msi", win / "files", embed=False)
    dice, outcomes = random.Random(24), Counter()
    for name, sample in samples.items():
        for _ in range(INPUTS):
            path = win.write(name, mutate(sample, dice))
            try:
                members(outer if name == "app.cab" else path)
                outcomes[name, "read"] += 1
            except symsim.FileError:
                outcomes[name, "refused"] += 1
    assert len(outcomes) == 2 * len(samples), outcomes


@pytest.fixture
def frozen(win, parts):
    """Builds a one-file program for Windows, with some of its DLLs left out."""
    runtime = win.dll("vcruntime140.dll", "EXPORT int copy;")
    python = win.dll("python311.dll", "EXPORT int Py_Get;", "/include:__imp_copy", needs=[runtime])
    core = win.copy(parts / "core library.dll", "core library.dll")
    needs = [python, parts.import_library_of(parts / core.name)]
    keep = ("/include:__imp_Py_Get", "/include:work")
    module = win.dll("_m.pyd", "EXPORT int PyInit__m;", *keep, needs=needs)
    bootloader = win.exe("run.exe").read_bytes()

    def build(folder, *left_out):
        kept = (each for each in (runtime, python, core, module) if each.name not in left_out)
        entries = {each.name: each.read_bytes() for each in kept} | {"base_library.zip": b"PK"}
        return win.write(f"{folder}/app.exe", one_file(bootloader, entries, python=python.name))

    return build


def test_a_bundled_python_does_not_bring_the_runtime_by_itself(frozen):
    assert rules(symsim.check(frozen("whole"), system=CLEAN)) == []
    report = symsim.check(frozen("less", "vcruntime140.dll"), system=CLEAN)
    assert rules(report) == ["unshipped-library"]


def test_nothing_is_to_be_copied_into_a_one_file_program(win, frozen):
    app = frozen("less", "core library.dll")
    finding = only(symsim.check(app, system=symsim.System(cwd=win.folder)), "missing-library")
    assert not any(fix.tried for fix in finding.fixes)
    assert "build app.exe again" in finding.render(verbose=True)


def test_exports_are_compared_inside_one_file_programs(frozen):
    report = symsim.check_exports(frozen("new", "core library.dll"), baseline=frozen("old"))
    assert only(report, "missing-export").paths[0].endswith("old/app.exe/_MEI/core library.dll")


def test_the_users_of_a_dll_may_lie_in_an_installer(win, parts):
    installer(win, parts, None)
    users = win.copy(win / "app.msi", "users/app.msi").parent
    empty = win.dll("new/core library.dll", "EXPORT int other;")
    for place in (users, users / "app.msi"):
        report = symsim.check_exports(empty, used_by=place)
        assert only(report, "missing-export").symbols == ("work",)


def test_needs_is_incomplete_beside_a_truncated_installer(win, parts):
    win.copy(parts / "app.exe", "release/app.exe")
    assert symsim_cli("needs", win / "release").code == 0
    win.write("release/cut.msi", installer(win, parts, "bin").read_bytes()[:9000])
    assert symsim_cli("needs", win / "release").code == 3
