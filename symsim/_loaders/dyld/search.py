"""Finds a library's file as Loader::getLoader does. No unfit file ends the search."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._loaders.dyld.places import Place, Places
from symsim._loaders.dyld.system import is_in_shared_cache
from symsim._model.errors import FileError
from symsim._model.library_names import is_macos_system_path
from symsim._model.linkmap import Attempt, Module
from symsim._model.macho import MachOBinary, apple_name
from symsim._model.paths import base_name, folder_of, join
from symsim._model.patterns import matches_any


@attrs.frozen
class Probe:
    """What is at one place: a fit ``binary``, or a library of macOS, or else dyld's ``words``."""

    place: Place
    attempt: Attempt
    binary: MachOBinary | None = None
    words: str | None = None


@attrs.frozen
class DyldSearch:
    """The search of one process."""

    system: System
    machine: str

    @property
    def files(self) -> FileSystem:
        return files_of(self.system)

    def places(self, chain: Sequence[Module], *, is_open: bool) -> Places:
        return Places(env=self.system.env, chain=chain, is_open=is_open)

    def probes(self, name: str, places: Places) -> Iterator[Probe]:
        """Look at each place. In the end, dyld starts again with the name's real path."""
        names = [name]
        if not name.startswith("@") and ("/" in name or not places.is_open):
            names += self._real_path(name)
        for each in dict.fromkeys(names):
            for place in places.of(each):
                is_named = place.path == name and (not places.is_open or name.startswith("/System"))
                yield self._probe(place, is_named=is_named)

    def is_from_host(self, name: str) -> bool:
        return any(matches_any(each, self.system.host_dlls) for each in (name, base_name(name)))

    def _real_path(self, name: str) -> list[str]:
        """A missing file has one if its folder exists. The system's folders are not this one's."""
        files, path = self.files, join(self.system.cwd, name)
        if not files.is_folder(folder_of(path)) or is_macos_system_path(path):
            return []
        return [files.real_path(join(files.real_path(folder_of(path)), base_name(path)))]

    def _probe(self, place: Place, *, is_named: bool) -> Probe:
        path = join(self.system.cwd, place.path)
        attempt = Attempt(path=path, rule=place.rule, outcome="chosen", source=place.source)
        if self.files.exists(path):
            return self._judge(place, attempt)
        if not place.on_disk_only and is_in_shared_cache(path, is_named=is_named):
            return Probe(place, attrs.evolve(attempt, rule="shared cache", source=None))
        is_cacheable = not place.on_disk_only and is_macos_system_path(path)
        words = "no such file, not in dyld cache" if is_cacheable else "no such file"
        return Probe(place, attrs.evolve(attempt, outcome="absent"), words=words)

    def _judge(self, place: Place, attempt: Attempt) -> Probe:
        def unfit(reason: str, words: str, *, wrong_machine: bool = False) -> Probe:
            changes = attrs.evolve(attempt, reason=reason, wrong_machine=wrong_machine)
            return Probe(place, attrs.evolve(changes, outcome="skipped"), words=words)

        try:
            binary = read_binary(self.files, attempt.path, self.machine)
        except FileError as error:
            return unfit(error.cause, error.cause if error.is_damage else "not a mach-o file")
        if not isinstance(binary, MachOBinary):
            return unfit("it is no Mach-O file", "not a mach-o file")
        if binary.machine != self.machine:
            have, need = apple_name(binary.machine), apple_name(self.machine)
            words = f"is an incompatible architecture (have '{have}', need '{need}')"
            reason = f"it is for {have}, and the process is {need}"
            return unfit(reason, f"mach-o file, but {words}", wrong_machine=True)
        if binary.platform != "macOS":
            words = f"incompatible platform (have '{binary.platform}', need 'macOS')"
            return unfit(f"it is for {binary.platform}", f"mach-o file, but {words}")
        if twice := _repeated_rpath(binary):
            return unfit(f"it has the LC_RPATH {twice} twice", f"duplicate LC_RPATH '{twice}'")
        return Probe(place, attempt, binary)


def _repeated_rpath(binary: MachOBinary) -> str | None:
    """Files built with the newest SDKs may repeat none (Policy::enforceNoDuplicateRPaths)."""
    paths = binary.rpaths if binary.sdk >= (26, 0) else ()
    return next((path for place, path in enumerate(paths) if path in paths[:place]), None)


def describe_failure(probes: Sequence[Probe], places: Places) -> str:
    """Return dyld's reason for a failed search."""
    if probes:
        return "tried: " + ", ".join(f"'{each.place.path}' ({each.words})" for each in probes)
    return "no LC_RPATH's used" if places.has_rpaths else "no LC_RPATH's found"


def attempts_of(probes: Sequence[Probe]) -> list[Attempt]:
    """Return each place once, without those of Apple's updates."""
    latest = {p.attempt.path: p.attempt for p in probes if p.place.rule != "cryptex"}
    return list(latest.values())
