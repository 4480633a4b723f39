"""Makes stubs of the ELF files that this machine lacks: Python, libc, a dependency's library.

Each defines just what is asked of it. So whatever depends on one is assumed, while everything
between the real files is still checked.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping, Sequence

from symsim._demangle.predicates import may_be_from_runtime
from symsim._formats.elf.header import parse_header
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, files_of
from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.paths import base_name
from symsim._model.steps import Open
from symsim._python.interpreter import C_API
from symsim._python.wheels import supply
from symsim._python.wheels.stub import write_stub

_LIBRARIES_OF_PYTHON = ("libm.so.6", "libpthread.so.0", "libdl.so.2", "libutil.so.1")


def is_musl(binaries: Sequence[ElfBinary]) -> bool:
    """Tell whether some files are linked against musl."""
    return any("musl" in name or name == "libc.so" for b in binaries for name in b.needed)


def start_platform(
    system: System, binaries: Sequence[ElfBinary], glibc: tuple[int, int] | None
) -> Simulation | None:
    """Return a bare process of this machine that suits some files; None if there can be none."""
    musl = is_musl(binaries)
    sample = next((b for b in binaries if is_musl([b]) == musl and b.needed), binaries[0])
    # A program would start with its own libraries, which may be the very ones that are absent.
    library = sample.path if sample.kind == "library" else sample.interpreter
    if library is None or not files_of(system).is_file(library):
        return None
    bare = simulate(Recipe(system=system, program=library))
    loader = bare.program.binary.interpreter if isinstance(bare.program.binary, ElfBinary) else None
    if loader is None or bare.link_map.failed_steps or ("musl" in loader) != musl:
        return None
    if musl and any(binary.has_relr for binary in binaries):  # the tag does not tell 1.2.4 apart
        return None
    libraries = (m.binary for m in bare.link_map.modules if isinstance(m.binary, ElfBinary))
    nodes = (
        re.fullmatch(r"GLIBC_2\.(\d{1,3})", v) for b in libraries for v in b.version_definitions
    )
    newest = max((int(node[1]) for node in nodes if node), default=0)
    return None if glibc and glibc > (2, newest) else bare


def can_find(platform: Simulation | None, name: str) -> bool:
    """Tell whether the machine itself has a library."""
    if platform is not None:
        with contextlib.suppress(FileError):
            return not platform.apply(Open(name=name, lazy=True)).link_map.failed_steps
    return False


class StubLibraries:
    """The stubs of one set of packages, all in one folder."""

    def __init__(self, files: Overlay, folder: str, binaries: Sequence[ElfBinary]) -> None:
        self._files = files
        self._folder = folder
        self._binaries = binaries
        self._header = parse_header(files.read_head(binaries[0].path, 64), binaries[0].path)
        self._by_name = {name: b for b in binaries for name in supply.names_of(b)}

    def add_libraries(self, names: Sequence[str]) -> None:
        """Make the libraries of these names."""
        exports = self._assign_symbols(names)
        for name in names:
            needs = (need for binary in self._binaries for need in binary.version_needs)
            versions = sorted({need.name for need in needs if need.library == name})
            stub = write_stub(self._header, name, exports=sorted(exports[name]), versions=versions)
            self._files.add_file(f"{self._folder}/{name}", stub)

    def add_python(self, platform: Simulation | None, libraries: Sequence[str]) -> str:
        """Make the interpreter, and return its path. ``libraries`` are the other stubs."""
        program = platform.program.binary if platform else None
        if isinstance(program, ElfBinary):
            usual = () if is_musl(self._binaries) else _LIBRARIES_OF_PYTHON
            needed = [*(name for name in usual if can_find(platform, name)), *program.needed]
            loader = program.interpreter
        elif is_musl(self._binaries):  # there the loader is the C library
            needed, loader = [], f"{self._folder}/ld-musl.so.1"
            exports = self._assign_symbols(libraries)
            own = sorted(s for name in libraries if name.startswith("libc.") for s in exports[name])
            self._files.add_file(loader, write_stub(self._header, "libc.so", exports=own))
        else:
            needed = [name for name in libraries if name in (*_LIBRARIES_OF_PYTHON, "libc.so.6")]
            loader = f"{self._folder}/ld.so"
            self._files.add_file(loader, write_stub(self._header, base_name(loader)))
        wanted = {name for b in self._binaries for name in b.imports.names if C_API.match(name)}
        exports_of_python = sorted(name for name in wanted if not self._is_defined(name))
        path = f"{self._folder}/python"
        stub = write_stub(
            self._header, "python", exports=exports_of_python, needed=needed, interpreter=loader
        )
        self._files.add_file(path, stub)
        return path

    def _is_defined(self, symbol: str) -> bool:
        return any(symbol in binary.exports.names for binary in self._binaries)

    def _assign_symbols(self, names: Sequence[str]) -> Mapping[str, set[str]]:
        """Give each wanted symbol to the stub that could be its source."""
        exports: dict[str, set[str]] = {name: set() for name in names}
        libc = next((name for name in names if name.startswith("libc.")), None)
        if names:
            for binary in self._binaries:
                reached = self._reached_by(binary)
                held = [self._by_name[n.lower()] for n in reached if n.lower() in self._by_name]
                stubbed = [name for name in reached if name in exports]
                foreign = next((n for n in stubbed if not supply.is_platform_library(n)), None)
                for symbol in binary.imports:
                    name = symbol.name
                    if symbol.library is not None:
                        source = symbol.library
                    elif C_API.match(name) or any(name in each.exports.names for each in held):
                        continue
                    elif foreign or not may_be_from_runtime(name):
                        source = foreign or ""
                    else:
                        source = libc or next(iter(stubbed), "")
                    if source in exports and symbol.binding != "weak":
                        exports[source].add(name)
        return exports

    def _reached_by(self, binary: ElfBinary) -> list[str]:
        reached = dict.fromkeys(binary.needed)
        pending = list(reached)
        for name in pending:
            held = self._by_name.get(name.lower())
            fresh = [inner for inner in (held.needed if held else ()) if inner not in reached]
            reached.update(dict.fromkeys(fresh))
            pending += fresh
        return list(reached)
