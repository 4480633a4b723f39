"""Turns a DLL's name into a file, with the checks in the order that Windows makes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import attrs

from symsim._formats.binaries import read_binary
from symsim._formats.pe.arm64x import read_x64_view
from symsim._fs.disk import Disk
from symsim._loaders.simulation import BARE_PROGRAM
from symsim._loaders.windows.assemblies import Redirection
from symsim._loaders.windows.names import is_of_windows, origin_of, with_extension
from symsim._loaders.windows.order import Place
from symsim._loaders.windows.target import ASSUMED_SYSTEM_FOLDER, Target
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.linkmap import Attempt, Module, Outcome
from symsim._model.paths import base_name, below, has_folder, is_absolute
from symsim._model.pe import PeBinary

ERROR_MOD_NOT_FOUND, ERROR_BAD_EXE_FORMAT = 126, 193
_INTERPRETER_MAINS = frozenset(("Py_Main", "Py_BytesMain"))


@attrs.frozen(kw_only=True)
class Query:
    """One request, with all that decides its answer but the modules that are loaded."""

    name: str
    importer: str
    places: tuple[Place, ...]
    redirections: Mapping[str, Redirection] = attrs.field(factory=dict, eq=False)


@attrs.frozen(kw_only=True)
class Found:
    """The end of a search: a file, a loaded module, the name of a DLL with no file, or a fault."""

    attempts: tuple[Attempt, ...] = ()
    binary: PeBinary | None = None
    loaded: Module | None = None
    assumed: str | None = None
    error_code: int | None = None


@attrs.frozen(kw_only=True)
class DllSearch:
    """The searches of one step. ``local`` is the folder that a ``.local`` file sends them to."""

    target: Target
    disk: Disk
    program: PeBinary
    local: str | None

    def find(self, query: Query, loaded: Mapping[str, Module]) -> Found:
        """Answer a request. ``loaded`` holds the modules by lower-case file name."""
        name = with_extension(query.name)
        attempts: list[Attempt] = []
        found = self._first(self._local(name), attempts)
        if found is None and not has_folder(name):
            found = self._api_set(name, query, loaded, attempts)
            if found is None and (redirected := list(self._redirected(name, query))):
                return self._first(redirected, attempts) or _failure(attempts)
            if found is None and name.lower() in loaded:
                return Found(loaded=loaded[name.lower()])
        found = found or self._first(self._candidates(name, query), attempts)
        return found or self._from_elsewhere(name, attempts) or _failure(attempts)

    def survey(self, query: Query) -> list[Attempt]:
        """Return every file that a request could reach, as if none ended the search."""
        name = with_extension(query.name)
        places = (*self._local(name), *self._redirected(name, query), *self._folders(name, query))
        attempts = (self._try(place)[0] for place in places)
        return [
            attrs.evolve(a, outcome="passed-over") if a.outcome == "chosen" else a for a in attempts
        ]

    def _local(self, name: str) -> Iterator[Attempt]:
        if self.local and not self.target.is_known(base_name(name)):
            yield _candidate(self.disk.join(self.local, base_name(name)), ".local")

    def _redirected(self, name: str, query: Query) -> Iterator[Attempt]:
        if place := query.redirections.get(name.lower()):
            yield attrs.evolve(_candidate(place.path, "manifest"), source=place.source)

    def _api_set(
        self, name: str, query: Query, loaded: Mapping[str, Module], attempts: list[Attempt]
    ) -> Found | None:
        schema = self.target.api_sets
        if schema is None:
            is_api_set = origin_of(name) == "api-set"
            return _assume(name, "api-set", attempts) if is_api_set else None
        host = schema.host_of(name, base_name(query.importer))
        if host is None:
            return None
        if not host:
            reason = "this edition of Windows has no DLL behind that API set"
            return _failure([*attempts, _candidate(name, "api-set", reason)], ERROR_MOD_NOT_FOUND)
        if host in loaded and self.target.owns(loaded[host].path):
            chosen = Attempt(path=loaded[host].path, rule="api-set", outcome="chosen")
            return Found(attempts=(*attempts, chosen), loaded=loaded[host])
        return self._first([self._in_system(host, "api-set")], attempts) or _failure(attempts)

    def _candidates(self, name: str, query: Query) -> Iterator[Attempt]:
        is_of_known = self.target.owns(query.importer) and self.target.is_known(
            base_name(query.importer)
        )
        if not has_folder(name) and (self.target.is_known(name) or is_of_known):
            yield self._in_system(name, "KnownDLLs")
        yield from self._folders(name, query)

    def _folders(self, name: str, query: Query) -> Iterator[Attempt]:
        if is_absolute(name):
            yield _candidate(self.target.locate(self.disk, name), "path")
            return
        for place in query.places:
            if place.folder is None:
                yield self._in_system(name, place.rule)
            else:
                yield _candidate(self.disk.join(place.folder, name), place.rule)

    def _in_system(self, name: str, rule: str) -> Attempt:
        folder = self.target.system_folder
        path = self.disk.join(folder, name) if folder else f"{ASSUMED_SYSTEM_FOLDER}\\{name}"
        return _candidate(path, rule)

    def _first(self, candidates: Iterable[Attempt], attempts: list[Attempt]) -> Found | None:
        """Try candidates until one ends the search, adding each to ``attempts``."""
        for candidate in candidates:
            name = base_name(candidate.path)
            if self.target.is_clean and _is_assumed(candidate):
                if candidate.rule == "KnownDLLs" or is_of_windows(name, self.program.bits):
                    return _assume(name, candidate.rule, attempts)
                attempts.append(candidate)
                continue
            attempt, binary = self._try(candidate)
            attempts.append(attempt)
            if binary is not None:
                return Found(attempts=tuple(attempts), binary=binary)
            if attempt.outcome == "refused":
                return _failure(attempts, ERROR_BAD_EXE_FORMAT)
        return None

    def _try(self, candidate: Attempt) -> tuple[Attempt, PeBinary | None]:
        if not self.disk.files.is_file(candidate.path):
            return candidate, None
        try:
            binary = self._as_mapped(read_binary(self.disk.files, candidate.path))
        except FileError as error:
            return attrs.evolve(candidate, outcome="refused", reason=error.cause), None
        if not isinstance(binary, PeBinary):
            reason = "it is an ELF file, for Linux" if binary.format == "elf" else "it is for macOS"
            return attrs.evolve(candidate, outcome="refused", reason=reason), None
        if self._suits(binary):
            return attrs.evolve(candidate, outcome="chosen"), binary
        reason = f"it is for {_machine(binary)}, and the process is {_machine(self.program)}"
        # Wine goes on past a DLL of the other word size only. Microsoft documents neither case.
        outcome: Outcome = "refused" if binary.bits == self.program.bits else "skipped"
        return attrs.evolve(candidate, outcome=outcome, reason=reason, wrong_machine=True), None

    def _as_mapped(self, binary: Binary) -> Binary:
        """An ARM64X file is an x64 one to an x64 or ARM64EC process."""
        machines = (binary.machine, self.program.machine)
        if isinstance(binary, PeBinary) and binary.is_hybrid and machines == ("aarch64", "x86_64"):
            return attrs.evolve(read_x64_view(self.disk.files, binary), machine="x86_64")
        return binary

    def _suits(self, binary: PeBinary) -> bool:
        if binary.machine == self.program.machine or binary.is_any_cpu:
            return True
        # The system DLLs of Windows on ARM64 serve x64 processes as well (ARM64X).
        machines = (binary.machine, self.program.machine)
        return machines == ("aarch64", "x86_64") and self.target.owns(binary.path)

    def _from_elsewhere(self, name: str, attempts: list[Attempt]) -> Found | None:
        """Assume a DLL that a host program, a driver or a redistributable may supply."""
        if has_folder(name):
            return None
        if self.target.is_from_host(name):
            return _assume(name, "host", attempts)
        if any(attempt.outcome == "skipped" for attempt in attempts):
            return None
        origin = origin_of(name)
        is_bare = self.program.path == BARE_PROGRAM
        if is_bare and (origin == "python" or name.lower().endswith(".exe")):
            return _assume(name, "host", attempts)
        if origin == "python" and not _INTERPRETER_MAINS.isdisjoint(self.program.imports.names):
            return None  # python.exe itself has nobody to bring it its DLL
        if self.target.is_clean and origin in ("python", "host"):
            return _assume(name, "host", attempts)
        # A bundled copy that was renamed is in no redistributable.
        if self.target.is_clean and origin == "redistributable" and "-" not in name:
            return _assume(name, "redistributable", attempts)
        return None


def _candidate(path: str, rule: str, reason: str | None = None) -> Attempt:
    return Attempt(path=path, rule=rule, outcome="skipped" if reason else "absent", reason=reason)


def _is_assumed(candidate: Attempt) -> bool:
    return below(candidate.path, ASSUMED_SYSTEM_FOLDER) == base_name(candidate.path)


def _assume(name: str, rule: str, attempts: Iterable[Attempt]) -> Found:
    chosen = Attempt(path=name, rule=rule, outcome="chosen")
    return Found(attempts=(*attempts, chosen), assumed=name)


def _failure(attempts: list[Attempt], code: int | None = None) -> Found:
    """Return a failed search. If it skipped a DLL for another machine, the error is 193."""
    unfit = next((attempt for attempt in attempts if attempt.outcome == "skipped"), None)
    if code is None and unfit is not None:
        others = [attempt for attempt in attempts if attempt is not unfit]
        return _failure([*others, attrs.evolve(unfit, outcome="refused")], ERROR_BAD_EXE_FORMAT)
    return Found(attempts=tuple(attempts), error_code=code or ERROR_MOD_NOT_FOUND)


def _machine(binary: PeBinary) -> str:
    return f"{binary.machine} ({binary.bits}-bit)"
