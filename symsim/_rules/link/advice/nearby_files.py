"""The files near a link that are not on its command line, the nearest first."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Iterable, Iterator

from symsim._fs.system import programs_on_path, split_variable
from symsim._link.search import under_sysroot
from symsim._link.session import Session
from symsim._model.library_names import is_shared_object
from symsim._model.paths import base_name, below, folder_of, join
from symsim._packages.owners import site_folders
from symsim._rules.advice.neighbourhood import homes, likeliest_first, walk_libraries
from symsim._rules.link.fault import is_system_folder

MAX_TREES = 24
_DEPTH = 5
_SITE_DEPTH = 3
_SITE = re.compile(r"/[^\s,:=]*?/(?:site|dist)-packages")


class NearbyFiles:
    """Lists each kind of place once, and only when it is asked for.

    ``targets`` are the outputs of the build that the link is a part of, if that is known.
    """

    def __init__(self, session: Session, targets: Iterable[str] = ()) -> None:
        self.session, self._files, self._targets = session, session.cache.files, targets
        job = session.job
        listed = (under_sysroot(session, f.path) for f in (*job.folders, *job.linker_folders))
        self._folders = list(dict.fromkeys(listed))

    @functools.cached_property
    def in_build(self) -> list[str]:
        """The targets, and what lies in and below the working directory and the inputs' folders."""
        trees = (top for top in self._trees if top in self._own_folders)
        places = [(folder, 0) for folder in self._own_folders.values()]
        found = self._walk([*places, *((top, _DEPTH) for top in _outermost(trees))])
        built = (p for p in self._targets if _is_linkable(base_name(p)) and self._files.is_file(p))
        return list(dict.fromkeys((*built, *found)))

    @functools.cached_property
    def further_off(self) -> list[str]:
        """What else lies below the parents of those folders."""
        parents = (top for top in self._trees if top not in self._own_folders)
        found, near = self._walk([(top, _DEPTH) for top in _outermost(parents)]), set(self.in_build)
        return [path for path in found if path not in near]

    @functools.cached_property
    def _own_folders(self) -> dict[str, str]:
        """The folders that the command names or lies in, by their real paths."""
        session = self.session
        inputs = (lookup.path for lookup in session.lookups if not lookup.input.word.implicit)
        near = [session.paths.cwd, *self._folders, *map(folder_of, filter(None, inputs))]
        own = (f for f in dict.fromkeys(near) if not is_system_folder(session, f))
        return {self._files.real_path(folder): folder for folder in own}

    @functools.cached_property
    def _trees(self) -> list[str]:
        return [top for folder in self._own_folders for top in homes(self._files, folder)]

    @functools.cached_property
    def in_system(self) -> list[str]:
        """What lies in the folders that the compiler and the linker search by themselves."""
        own = (f for f in self._folders if is_system_folder(self.session, f))
        distinct = {self._files.real_path(folder): folder for folder in reversed(list(own))}
        found = self._walk([(folder, 0) for folder in reversed(distinct.values())])
        return likeliest_first(found)

    @functools.cached_property
    def in_environments(self) -> list[str]:
        """What lies in the Python and conda environments at hand, and in the usual prefixes."""
        system, files = self.session.command.system, self._files
        prefixes = list(dict.fromkeys(self._prefixes()))
        texts = [word.text for word in self.session.command.words]
        sites = [match[0] for text in texts for match in _SITE.finditer(text)]
        sites += filter(None, split_variable(system, "PYTHONPATH"))
        sites += (site for prefix in prefixes for site in site_folders(files, prefix))
        places = [(self.session.paths.locate(site), _SITE_DEPTH) for site in sites]
        prefixes += (f"/opt/{name}" for name in files.list_folder("/opt")[:20])
        places += ((join(prefix, lib), 1) for prefix in prefixes for lib in ("lib", "lib64"))
        return self._walk(places)

    def _prefixes(self) -> Iterator[str]:
        system, files, cwd = self.session.command.system, self._files, self.session.paths.cwd
        yield from filter(None, map(system.env.get, ("VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME")))
        for folder in (cwd, *(join(cwd, name) for name in files.list_folder(cwd)[:500])):
            if files.is_file(f"{folder}/pyvenv.cfg") or files.is_folder(f"{folder}/conda-meta"):
                yield folder
        if system.env.get("PATH"):
            for name in ("python", "python3"):
                yield from (folder_of(folder_of(path)) for path in programs_on_path(system, name))
        if home := system.env.get("HOME"):
            yield join(home, ".local")
        if system.root is None and system.env.get("PATH"):
            yield sys.prefix
        yield from ("/usr/local", "/usr/local/cuda")

    def _walk(self, places: list[tuple[str, int]]) -> list[str]:
        walks = (
            walk_libraries(self._files, *place, _is_linkable) for place in dict.fromkeys(places)
        )
        return list(dict.fromkeys(path for walk in walks for path in walk))


def _is_linkable(name: str) -> bool:
    return is_shared_object(name) or name.lower().endswith(
        (".a", ".lib", ".lo", ".dll", ".o", ".obj")
    )


def _outermost(folders: Iterable[str]) -> list[str]:
    """Return the first few folders that do not lie in an earlier one."""
    tops: list[str] = []
    for folder in folders:
        if len(tops) < MAX_TREES and not any(top == folder or below(folder, top) for top in tops):
            tops.append(folder)
    return tops
