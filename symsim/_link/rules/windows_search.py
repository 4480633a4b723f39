"""Finds the inputs of link.exe and lld-link: the working directory, then /LIBPATH, then LIB."""

from __future__ import annotations

import re

import attrs

from symsim._link.job import Folder, Input
from symsim._link.line.msvc_options import library_key
from symsim._link.session import Lookup, Session, Source
from symsim._model.paths import has_folder, is_absolute

# The libraries of Visual C++ and the Windows SDK that links most often name. A command from a
# Windows log is judged without them where they are not at hand.
_TOOLSET_LIBRARY = re.compile(
    r"(?:libcmt|libcpmt|msvcrt|msvcprt|(?:lib)?ucrt|(?:lib)?vcruntime|(?:lib)?concrt|vcomp|comsuppw?)d?"
    r"|oldnames|legacy_stdio_\w+|delayimp|clang_rt\..*|[a-z]+32|ws2_32|uuid|winspool|shlwapi|winmm"
    r"|bcrypt|ncrypt|dbghelp|imagehlp|iphlpapi|psapi|userenv|version|ntdll|rpcrt4|mswsock|setupapi"
    r"|normaliz|winhttp|wininet|powrprof|pdh|synchronization|dwmapi|uxtheme|dxgi|dxguid|d3d\w+"
    r"|onecore\w*|mincore|windowsapp|runtimeobject|propsys|pathcch|dnsapi|wbemuuid|gdiplus|mpr"
)


def is_toolset_library(name: str) -> bool:
    """Tell whether a library comes with Visual C++ or the Windows SDK."""
    return bool(_TOOLSET_LIBRARY.fullmatch(library_key(name)))


class WindowsFinder:
    """Both linkers take a file only once, however often it is named."""

    def __init__(self, session: Session) -> None:
        self._session, self._paths = session, session.paths
        listed = [attrs.evolve(f, path=self._paths.locate(f.path)) for f in session.job.folders]
        self._folders = (Folder(self._paths.cwd, "the working directory"), *listed)
        self._has_toolset = any(f.is_system and self._paths.files.is_folder(f.path) for f in listed)
        self._first: dict[str, Source] = {}
        self._names: set[str] = set()
        self.barred: set[str] = set()

    def find_default(self, item: Input) -> Source | None:
        key = library_key(item.name)
        if self._session.job.no_default_libraries or key in self.barred or key in self._names:
            return None
        return self.find(item)

    def find(self, item: Input) -> Source | None:
        session, lookup = self._session, self._look_up(item)
        if item.name.lower().endswith(".lib"):
            self._names.add(library_key(item.name))
        if lookup.path is None and self._is_of_absent_toolset(item):
            session.absent_runtime.append(item.name)
            return None
        session.lookups.append(lookup)
        if lookup.path is not None:
            with session.reading(lookup.path):
                return self._admit(Source(item, lookup.path, session.cache.kind(lookup.path)))
        return None

    def _is_of_absent_toolset(self, item: Input) -> bool:
        is_bare = not has_folder(item.name) and item.name.lower().endswith(".lib")
        lacks_toolset = self._session.command.from_windows and not self._has_toolset
        return lacks_toolset and is_bare and is_toolset_library(item.name)

    def _admit(self, source: Source) -> Source | None:
        session = self._session
        first = self._first.setdefault(session.cache.files.real_path(source.path), source)
        if first is not source:
            if source.kind == "object":
                session.repeats.append((first, source))
            return None
        if source.kind == "other":
            session.refuse(source.path, "it is not an object file or a library", "foreign")
        return None if source.kind in ("other", "resource") else source

    def _look_up(self, item: Input) -> Lookup:
        is_path, is_lld = has_folder(item.name), self._session.job.linker == "lld-link"
        is_searched = not is_absolute(item.name) and not (is_path and is_lld)
        folders = self._folders if is_searched else self._folders[:1]
        names = (item.name,) if "." in item.name else (item.name, f"{item.name}.obj")
        paths = (self._paths.locate(name, folder.path) for folder in folders for name in names)
        path = next(filter(self._paths.files.is_file, paths), None)
        if is_path:
            return Lookup(input=item, path=path, names=(self._paths.locate(item.name),))
        return Lookup(input=item, path=path, names=names, folders=folders)
