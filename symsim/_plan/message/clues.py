"""Finds on the machine the files and folders that a failure names."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._evidence.logs import Failure
from symsim._evidence.messages import Message
from symsim._formats.binaries import format_of
from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of, programs_on_path
from symsim._loaders.simulation import Simulation
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name
from symsim._model.paths import (
    base_name,
    below,
    enclosing_sites,
    folder_of,
    has_folder,
    is_absolute,
)
from symsim._plan.request import Request
from symsim._python.discovery import find_python
from symsim._python.search_path import find_search_path


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Clues:
    """One reading of a failure, on the machine of a request.

    ``ran`` has the programs that a recorded command is known to have started, the latest first.
    """

    failure: Failure
    message: Message
    request: Request
    ran: Sequence[str] = ()

    @property
    def system(self) -> System:
        return self.request.system

    @property
    def files(self) -> FileSystem:
        return files_of(self.system)

    def locate(self, path: str) -> str | None:
        """Return the simulated path of a file or folder in the text, if it is here."""
        system, files, given = self.system, self.files, path
        if path.startswith("~/"):
            path = system.env.get("HOME", "") + path[1:]
        path = path.lstrip("\\").removeprefix("?\\") if "\\?\\" in path[:6] else path
        if "\\" in path or path[1:2] == ":":
            path = Disk(files).locate(path, system.cwd)
        whole = files.join(system.cwd, path)
        return files.tidy(whole) if files.exists(whole) else self._installed_here(given)

    @functools.cached_property
    def program(self) -> str | None:
        """The program that the loader names, if it is here and is no script."""
        name = self.message.program
        if name is None:
            return None
        on_path = () if has_folder(name) else programs_on_path(self.system, name)
        found = (*on_path, *self._spelled_out(name), self.locate(name))
        return next(filter(self._is_binary, filter(None, found)), None)

    @functools.cached_property
    def blamed(self) -> str | None:
        """The file that the loader's reason is about, if the message gives its path."""
        return next(
            (path for name in self.message.blamed for path in self._spelled_out(name)), None
        )

    @functools.cached_property
    def binaries(self) -> list[str]:
        """The programs and libraries that the message names by path, those that ask first.

        With a version, the blamed file is only the provider.
        """
        message = self.message
        importer = self._spelled_out(message.importer) if message.importer else ()
        found = dict.fromkeys([*importer, *self._existing(message.paths)])
        provider = self.blamed if message.importer and not message.symbol else None
        return [
            path
            for path in sorted(found, key=lambda path: path == self.blamed and not message.symbol)
            if path not in (provider, self.program) and self.files.is_file(path)
            if is_library_name(path) or self._is_binary(path)
        ]

    @functools.cached_property
    def own_python(self) -> str | None:
        """The interpreter in PREFIX/bin, if a named file is in PREFIX/lib/NAME/site-packages."""
        files = self.files
        for home in (folder_of(site) for path in self.binaries for site in enclosing_sites(path)):
            prefix = folder_of(folder_of(home))
            is_virtual = files.is_file(files.join(prefix, "pyvenv.cfg"))
            program = files.join(prefix, "bin", "python" if is_virtual else base_name(home))
            if files.is_file(program):
                return program
        return None

    @functools.cached_property
    def folders(self) -> list[str]:
        """The folders that the message itself names."""
        return list(filter(self.files.is_folder, self._existing(self.message.paths)))

    @functools.cached_property
    def nearby(self) -> list[str]:
        """All that the text names around the message and that is here, the nearest first."""
        frames = (frame.path for frame in reversed(self.failure.frames))
        paths = [*self.message.paths, *frames, *self.failure.paths]
        return list(dict.fromkeys(self._existing(paths)))

    @functools.cached_property
    def absent(self) -> list[str]:
        """The libraries and the program that the message names by a path that is not here."""
        named = filter(None, (*self.message.libraries, self.message.importer, self.message.program))
        paths = (path for path in dict.fromkeys(named) if has_folder(path) and path[0] != "@")
        return [path for path in paths if not any(self._spelled_out(path))]

    def could_be_said_by(self, process: Simulation) -> bool:
        """Rule out a process with another loader than the one that words it so."""
        message = self.message
        if message.is_of_macos:
            return process.is_macos
        if message.is_of_windows:
            return process.is_windows
        return not message.is_of_musl or process.loader.c_library == "musl"

    def is_traced(self, path: str) -> bool:
        """Tell whether a file is in an installed package that the traceback goes through."""
        frames = filter(None, (self.locate(frame.path) for frame in self.failure.frames))
        return _package_of(path) in {*map(_package_of, frames)} - {None}

    def _installed_here(self, path: str) -> str | None:
        """Find a package's file in the Python that the user named, though that has moved."""
        *outer, inner = re.split(r"(?i)/(?:site|dist)-packages/", path.replace("\\", "/"))
        paths = (self.files.join(site, inner) for site in (self._named_sites if outer else ()))
        return next(filter(self.files.exists, paths), None)

    @functools.cached_property
    def _named_sites(self) -> Sequence[str]:
        if self.request.python is None:
            return ()
        python = find_python(self.system, self.request.python)
        return find_search_path(self.system, python, from_cwd=False).sites

    def _spelled_out(self, name: str) -> Iterator[str]:
        """Yield the file for a path, which may be only the end of one that has spaces."""
        longer = [p for p in self.message.paths if p.endswith(f" {name}") and not is_absolute(name)]
        paths = self._existing([*longer, name] if has_folder(name) else [*longer])
        return (path for path in paths if self.files.is_file(path))

    def _existing(self, paths: Iterable[str]) -> Iterator[str]:
        return filter(None, map(self.locate, dict.fromkeys(paths)))

    def _is_binary(self, path: str) -> bool:
        try:
            return format_of(self.files, path) is not None
        except FileError:
            return False


def _package_of(path: str) -> str | None:
    inner = (below(path, site) or "" for site in enclosing_sites(path)[-1:])
    return next((rest.partition("/")[0] for rest in inner), None)
