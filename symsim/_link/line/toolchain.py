"""Reads a compiler's installation for what its driver would add to a link.

The driver is never run. Its place and its name give the folder of GCC's start files, and its
configure line and built-in specs, which are plain text in the program, give two defaults.
"""

from __future__ import annotations

import platform
import re
from collections.abc import Iterable, Iterator

import attrs

from symsim._fs.cache import cache_by_contents
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of, programs_on_path
from symsim._link.job import Linker
from symsim._link.line.shell import program_name
from symsim._model.errors import FileError
from symsim._model.paths import folder_of, has_folder, join

MAX_DRIVER_SIZE = 16 << 20
_NAME = re.compile(
    r"(?:(?P<triple>[\w.]+-[\w.-]+?)-)?"
    r"(?:gcc|g\+\+|cc|c\+\+|gfortran|clang|clang\+\+|ld|ld\.\w+)(?:-(?P<version>\d[\w.-]*|\w+))?"
)
_ARCHITECTURES = (
    (r"x86_64|amd64|x64", "x86_64"),
    (r"i[3-7]86|x86", "x86"),
    (r"aarch64.*|arm64", "aarch64"),
    (r"arm.*|thumb.*", "arm"),
    (r"powerpc64.*|ppc64.*", "ppc64"),
    (r"powerpc|ppc", "ppc"),
    (r"riscv64.*", "riscv64"),
    (r"s390x", "s390x"),
)


@attrs.frozen(kw_only=True)
class Toolchain:
    """An installed compiler. ``gcc_folder`` is None if none was found.

    ``resource_folder`` is where clang keeps its own headers and runtimes, if that is known.
    """

    triple: str = ""
    prefix: str = "/usr"
    gcc_folder: str | None = None
    sysroot: str = ""
    as_needed: bool = False
    default_pie: bool = False
    is_clang: bool = False
    resource_folder: str | None = None
    musl_folder: str | None = None
    assumption: str | None = None


def machine_of(triple: str) -> str:
    """Return the machine that a triple such as ``i686-w64-mingw32`` is for, or nothing."""
    first = triple.partition("-")[0].lower()
    return next((name for pattern, name in _ARCHITECTURES if re.fullmatch(pattern, first)), "")


def triple_in(program: str) -> str:
    """Return the triple that starts a program's name, or nothing."""
    match = _NAME.fullmatch(program_name(program))
    return (match and match["triple"]) or ""


def find_program(system: System, name: str, folders: Iterable[str] = ()) -> str | None:
    """Return the real path of a program, skipping the links that lead to ccache."""
    files = files_of(system)
    candidates = [
        join(system.cwd, folder, name) for folder in ([""] if has_folder(name) else folders)
    ]
    candidates += () if has_folder(name) else programs_on_path(system, name)
    found = map(files.real_path, filter(files.is_file, candidates))
    return next((path for path in found if not path.endswith("ccache")), None)


def linker_named(name: str) -> Linker:
    """Return the rules of a linker, by its name or the value of ``-fuse-ld``."""
    base = program_name(name)
    others: tuple[Linker, ...] = ("mold", "lld", "gold")
    return next((linker for linker in others if linker in base), "bfd")


def read_toolchain(system: System, program: str, target: str = "") -> Toolchain:
    """Read the installation of a gcc or clang driver. ``target`` is clang's ``--target``."""
    files, assumption = files_of(system), None
    driver = find_program(system, program)
    if driver is None:
        driver = find_program(system, re.sub(r"-[\d.]+$", "", program_name(program)))
        driver = driver or find_program(system, "cc")
        if driver:
            assumption = f"{program}, which is not installed here, works as {driver} does"
    is_clang = "clang" in program_name(program) or "clang" in program_name(driver or "")
    match = _NAME.fullmatch(program_name(driver or program))
    triple = target or triple_in(program) or triple_in(driver or "")
    version = "" if is_clang or match is None else match["version"] or ""
    text = b"" if is_clang or driver is None else _read_driver(files, driver)
    musl = re.search(rb'-specs[ =]"?([^\s"]*)/musl-gcc\.specs', text[:4096])
    prefixes = [folder_of(folder_of(driver or "/usr/bin/cc")), "/usr"]
    found = next(_find_gcc_folders(files, prefixes, triple, version), None)
    if found is None:
        return Toolchain(triple=triple, is_clang=is_clang)
    prefix, gcc_triple, folder = found
    sysroot = f"{prefix}/{gcc_triple}/sysroot"
    return Toolchain(
        triple=gcc_triple,
        prefix=prefix,
        gcc_folder=folder,
        sysroot=sysroot if files.is_folder(sysroot) else "",
        as_needed=bool(re.search(rb"fsanitize=\*:--as-needed|hash-style=gnu +--as-needed", text)),
        default_pie=is_clang or bool(musl) or b"--enable-default-pie" in text,
        is_clang=is_clang,
        resource_folder=None if assumption else _find_resource_folder(files, prefixes[0]),
        musl_folder=musl[1].decode("utf-8", "surrogateescape") if musl else None,
        assumption=assumption,
    )


def _find_resource_folder(files: FileSystem, prefix: str) -> str | None:
    """Return clang's folder under a prefix, unless several releases share that prefix."""
    top = f"{prefix}/lib/clang"
    folders = {files.real_path(f"{top}/{release}") for release in files.list_folder(top)}
    return folders.pop() if len(folders) == 1 else None


def _read_driver(files: FileSystem, path: str) -> bytes:
    try:
        return _read_program(files, path)
    except FileError:
        return b""


@cache_by_contents(2)
def _read_program(files: FileSystem, path: str) -> bytes:
    return files.read_head(path, MAX_DRIVER_SIZE)


def _find_gcc_folders(
    files: FileSystem, prefixes: Iterable[str], triple: str, version: str
) -> Iterator[tuple[str, str, str]]:
    """Yield the prefix, triple and folder of each GCC for the target, the best first."""
    for prefix in prefixes:
        ranked = []
        for top in (f"{prefix}/{name}" for name in ("lib/gcc", "lib64/gcc", "lib/gcc-cross")):
            for name in filter(lambda name: _suits(name, triple), files.list_folder(top)):
                for release in files.list_folder(f"{top}/{name}"):
                    folder = f"{top}/{name}/{release}"
                    if files.is_file(f"{folder}/libgcc.a"):
                        numbers = [int(digits[:9]) for digits in re.findall(r"\d+", release)]
                        is_named = bool(version) and version in re.split(r"[-.]", release)[:2]
                        ranked.append(((name == triple, is_named, numbers), name, folder))
        yield from ((prefix, name, folder) for _, name, folder in sorted(ranked, reverse=True))


def _suits(installed: str, wanted: str) -> bool:
    """Triples differ in their vendor: clang's x86_64-pc-linux-gnu is Debian's x86_64-linux-gnu."""
    wanted = wanted or f"{platform.machine()}-linux"
    same_system = ("linux" in installed, is_mingw(installed)) == (
        "linux" in wanted,
        is_mingw(wanted),
    )
    machine = machine_of(installed)
    return installed == wanted or (same_system and bool(machine) and machine == machine_of(wanted))


def is_mingw(triple: str) -> bool:
    """Tell whether a triple is for Windows with GNU tools."""
    return "mingw" in triple or triple.endswith("windows-gnu")


def multiarch_name(triple: str, machine: str) -> str:
    """Return Debian's name for the folder of a machine's libraries."""
    if machine == "x86":
        return "i386-linux-gnu"
    if machine == "x32":
        return "x86_64-linux-gnux32"
    parts = triple.split("-")
    if "linux" not in parts[:-1]:
        return f"{machine or platform.machine()}-linux-gnu"
    return f"{parts[0]}-linux-{parts[-1]}"


def linker_folders(triple: str, machine: str, prefix: str = "/usr") -> list[str]:
    """Return GNU ld's built-in folders, as genscripts.sh lays them out. ``=`` is the sysroot."""
    tool = [f"{prefix}/{triple}/lib"] if triple else []
    if is_mingw(triple):
        return tool
    tops = ("=/usr/local/lib", "=/lib", "=/usr/lib")
    tails = (f"/{multiarch_name(triple, machine)}", "32" if machine in ("x86", "arm") else "64", "")
    return [*(top + tail for tail in tails for top in tops), *tool]
