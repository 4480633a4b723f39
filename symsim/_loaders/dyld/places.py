"""The paths at which dyld seeks a library, in order. No file is read here."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from symsim._model.linkmap import Module
from symsim._model.macho import MachOBinary
from symsim._model.paths import base_name, folder_of

CRYPTEX = "/System/Volumes/Preboot/Cryptexes/OS"  # where Apple's quick security updates lie
_FIRST_SDK_WITHOUT_FALLBACKS = (14, 0)  # as Malformed::sdkOnOrAfter2022 has it
_FRAMEWORK = re.compile(r"(?:\A|(?<=/))([^/]+)\.framework/(?:.*/)?\1\Z")
_FALLBACKS = {
    "LIBRARY": ("/usr/local/lib", "/usr/lib"),
    "FRAMEWORK": ("/Library/Frameworks", "/System/Library/Frameworks"),
}


class Place(NamedTuple):
    """A path, the rule that leads to it, and the file whose own path that is.

    One that is ``on_disk_only`` is not sought in the shared cache.
    """

    path: str
    rule: str
    source: str | None = None
    on_disk_only: bool = False


@attrs.frozen(kw_only=True)
class Places:
    """The places for the requests of one file. ``chain`` leads from it up to the program."""

    env: Mapping[str, str]
    chain: Sequence[Module]
    is_open: bool

    def of(self, name: str) -> Iterator[Place]:
        """Yield the overrides, the name itself, then the fallbacks (forEachPathVariant)."""
        framework = _FRAMEWORK.search(name)
        kind, tail = ("FRAMEWORK", framework[0]) if framework else ("LIBRARY", base_name(name))
        yield from self._in_variable(f"DYLD_{kind}_PATH", tail)
        if not name.startswith("@"):
            yield Place(name, "path", on_disk_only=True)
            yield Place(CRYPTEX + name, "cryptex", on_disk_only=True)
        if self.is_open and not name.startswith(("/", "@")):  # Loader::forEachPath
            yield from self._expanded(f"@rpath/{name}")
            yield Place(f"/usr/lib/{name}", "default")
        yield from self._expanded(name)
        if framework or not (self.is_open and "/" in name):
            yield from (place for place in self._fallbacks(kind, tail) if place.path != name)

    @property
    def has_rpaths(self) -> bool:
        return any(module.binary.rpath for module in self.chain)

    def _in_variable(self, variable: str, tail: str) -> Iterator[Place]:
        for folder in self.env[variable].split(":") if variable in self.env else ():
            for place in self._expanded(f"{folder}/{tail}"):
                yield place._replace(rule=variable, source=None)

    def _fallbacks(self, kind: str, tail: str) -> Iterator[Place]:
        """Only a file built with an older SDK has default ones (forEachDylibFallback)."""
        variable, binary = f"DYLD_FALLBACK_{kind}_PATH", self.chain[0].binary
        assert isinstance(binary, MachOBinary)
        if variable in self.env:
            yield from self._in_variable(variable, tail)
        elif binary.sdk < _FIRST_SDK_WITHOUT_FALLBACKS:
            yield from (Place(f"{folder}/{tail}", "default") for folder in _FALLBACKS[kind])

    def _expanded(self, name: str) -> Iterator[Place]:
        """Each file up to the program lends its LC_RPATHs (forEachResolvedAtPathVar)."""
        if not name.startswith("@rpath/"):
            if path := self._relative_to(self.chain[0], name):
                rule = name.partition("/")[0] if name.startswith("@") else "path"
                yield Place(path, rule, self.chain[0].path if rule == "@loader_path" else None)
            return
        for owner in self.chain:
            assert isinstance(owner.binary, MachOBinary)
            for rpath in owner.binary.rpaths:
                if folder := self._relative_to(owner, rpath):
                    path = folder.removesuffix("/") + name.removeprefix("@rpath")
                    yield Place(path, "LC_RPATH", owner.path)
                    if rpath.startswith("/"):
                        yield Place(CRYPTEX + path, "cryptex", owner.path)

    def _relative_to(self, owner: Module, path: str) -> str | None:
        """Expand @loader_path and @executable_path, which stand for real folders."""
        token, slash, rest = path.partition("/")
        base = {"@loader_path": owner, "@executable_path": self.chain[-1]}.get(token)
        if base is None or base.assumed:
            return None if path.startswith("@") else path
        folder = folder_of(base.real_path)
        # Only the program's path loses its leading dots (expandAndNormalizeAtExecutablePath).
        while token == "@executable_path" and rest.startswith("..") and folder.count("/") > 1:
            folder, (_, slash, rest) = folder_of(folder), rest.partition("/")
        return folder + slash + rest
