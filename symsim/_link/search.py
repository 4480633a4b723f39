"""Finds the inputs of a GNU-style link, and puts each linker script's inputs in its place.

``-lx`` tries the folders in order, wherever their ``-L`` stands, and in each ``libx.so`` before
``libx.a``. GNU ld then tries folders of its own; lld and mold have none.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Sequence

import attrs

from symsim._formats.binaries import wrong_format_error
from symsim._formats.linker_script import LinkerScript, ScriptInput, parse_linker_script
from symsim._link.job import Folder, Input, Root
from symsim._link.session import Lookup, Session, Source
from symsim._model.errors import FileError
from symsim._model.paths import base_name, below, folder_of, is_absolute

MAX_SCRIPT_DEPTH = 16
MAX_SCRIPTS = 10_000
MAX_SCRIPT_SIZE = 8 << 20

# A group is searched again and again; it can hold the groups of scripts.
Node = Source | list["Node"]

_MINGW_NAMES = ("lib{}.dll.a", "{}.dll.a", "lib{}.a", "{}.lib", "lib{}.lib", "lib{}.dll", "{}.dll")
_SCRIPT_MACHINES = {"elf64-x86-64": "x86_64", "elf32-i386": "x86", "elf32-x86-64": "x32"}


def find_inputs(session: Session) -> list[Node]:
    """Return the files of a link, in order."""
    finder = _Finder(session)
    first = [node for script in session.job.scripts for node in finder.expand(script, ())]
    return [*first, *finder.expand_all(session.job.inputs, ())]


def flatten(nodes: Iterable[Node]) -> Iterable[Source]:
    """Return the files without their groups."""
    for node in nodes:
        yield from flatten(node) if isinstance(node, list) else [node]


def under_sysroot(session: Session, text: str) -> str:
    """Return the path of a folder or file that may start with ``=``, the sysroot."""
    for mark in ("=", "$SYSROOT"):
        if text.startswith(mark):
            text = session.job.sysroot + text.removeprefix(mark)
    return session.paths.locate(text)


def file_names(session: Session, item: Input) -> tuple[str, ...]:
    """Return the file names that ``-l`` tries in each folder."""
    if item.name.startswith(":"):
        return (item.name[1:],)
    if session.job.is_mingw:
        forms: Sequence[str] = ("lib{}.a", "{}.lib") if item.static else _MINGW_NAMES
    else:
        is_static = item.static or session.job.kind == "object"
        forms = ("lib{}.a",) if is_static else ("lib{}.so", "lib{}.a")
    return tuple(form.format(item.name) for form in forms)


def _grouping(item: Input) -> tuple[int | None, bool]:
    """The objects after ``--start-lib`` are searched together, as an archive's members are."""
    return item.group, item.lazy and item.group is None


class _Finder:
    def __init__(self, session: Session) -> None:
        self._session, self._job, self._files = session, session.job, session.cache.files
        self._scripts = 0
        self._folders: dict[str, Folder] = {}
        has_own = self._job.linker == "bfd" and not self._job.no_default_folders
        self._add_folders([*self._job.folders, *(self._job.linker_folders if has_own else ())])

    def _add_folders(self, folders: Iterable[Folder]) -> None:
        for folder in folders:
            path = under_sysroot(self._session, folder.path)
            self._folders.setdefault(path, attrs.evolve(folder, path=path))

    def expand_all(self, inputs: Iterable[Input], chain: tuple[str, ...]) -> list[Node]:
        nodes: list[Node] = []
        for (group, lazy), items in itertools.groupby(inputs, _grouping):
            found = [node for item in items for node in self.expand(item, chain)]
            nodes += [found] if group is not None or lazy else found
        return nodes

    def expand(self, item: Input, chain: tuple[str, ...]) -> list[Node]:
        session = self._session
        lookup = self._look_up(item)
        session.lookups.append(lookup)
        if lookup.path is not None:
            with session.reading(lookup.path):
                kind = session.cache.kind(lookup.path)
                if kind == "other":
                    return self._expand_script(item, lookup.path, chain)
                if kind != "archive" and not session.machine:
                    session.machine = session.cache.machine(lookup.path)
                return [] if kind == "resource" else [Source(item, lookup.path, kind)]
        return []

    def _look_up(self, item: Input) -> Lookup:
        if item.is_library:
            return self._search(item, file_names(self._session, item), [*self._folders.values()])
        is_script = item.named_by is not None or item in self._job.scripts
        if is_script and not is_absolute(item.name) and not item.name.startswith(("=", "$SYSROOT")):
            beside = folder_of(item.named_by or "") or self._session.paths.cwd
            near = [
                Folder(path, "its script's folders") for path in (beside, self._session.paths.cwd)
            ]
            return self._search(item, (item.name,), [*near, *self._folders.values()])
        root = self._job.sysroot
        is_inside = root and item.name[0] == "/" and below(item.named_by or "", root)
        path = under_sysroot(self._session, root + item.name if is_inside else item.name)
        return Lookup(input=item, path=path if self._files.exists(path) else None, names=(path,))

    def _search(self, item: Input, names: tuple[str, ...], folders: list[Folder]) -> Lookup:
        skipped, found = [], None
        for folder, name in itertools.product(folders, names):
            path = self._session.paths.locate(name, folder.path)
            if not self._files.is_file(path):
                continue
            if cause := self._why_unfit(path):
                skipped.append(FileError(path, cause))
                continue
            found = path
            break
        return Lookup(
            input=item, path=found, names=names, folders=tuple(folders), skipped=tuple(skipped)
        )

    def _why_unfit(self, path: str) -> str | None:
        """GNU ld and mold pass over a file for another machine. lld takes it, and then stops."""
        wanted, cache = self._session.machine, self._session.cache
        if self._job.linker == "lld" or not wanted:
            return None
        with contextlib.suppress(FileError):  # it is refused when it is read
            machine = cache.machine(path)
            if cache.kind(path) == "other":
                machine = _SCRIPT_MACHINES.get(self._read_script(path).output_format or "", "")
            if machine and machine != wanted:
                return f"it is for {machine}, and the link is for {wanted}"
        return None

    def _read_script(self, path: str) -> LinkerScript:
        head = self._files.read_head(path, 256)
        error = wrong_format_error(path, head, "an object, an archive or a library")
        if b"\0" in head or error.kind not in ("linker-script", "unknown-format", "empty"):
            raise error
        return parse_linker_script(self._files.read_bytes(path, MAX_SCRIPT_SIZE), path)

    def _expand_script(self, item: Input, path: str, chain: tuple[str, ...]) -> list[Node]:
        real_path = self._files.real_path(path)
        self._scripts += 1
        if real_path in chain:
            raise FileError(path, "the linker script names itself as an input")
        if len(chain) >= MAX_SCRIPT_DEPTH or self._scripts > MAX_SCRIPTS:
            raise FileError(path, "the linker scripts are too many, or nested too deep")
        script = self._read_script(path)
        self._add_folders(Folder(folder, "SEARCH_DIR") for folder in script.folders)
        self._session.table.provided.update(script.defined)
        for name in script.wanted:
            self._session.want(Root(name, f"the linker script {base_name(path)}"))
        named = [*(ScriptInput(name=name) for name in script.includes), *script.inputs]
        inputs = [
            attrs.evolve(
                item,
                name=entry.name.removeprefix("-l"),
                is_library=entry.name.startswith("-l"),
                as_needed=item.as_needed or entry.as_needed,
                group=entry.group,
                named_by=path,
            )
            for entry in named
            if entry.name
        ]
        return self.expand_all(inputs, (*chain, real_path))
