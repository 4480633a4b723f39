"""The machine that a process is simulated on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, TypeVar

import attrs

from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._fs.sysroot import Sysroot, outside_path
from symsim._model.errors import FileError, SymsimError
from symsim._model.paths import has_folder, is_windows_path, join

StrPath = str | os.PathLike[str]
_T = TypeVar("_T")


def as_path(path: object) -> str:
    """Return an argument as a path, or raise ``SymsimError``."""
    if not isinstance(path, str | os.PathLike):
        raise SymsimError(f"{path!r:.80} is not a path")
    return os.fsdecode(path)


def as_iterable(value: _T, expected: str) -> _T:
    """Return an argument that is a string or a collection, or raise ``SymsimError``."""
    if not isinstance(value, Iterable | os.PathLike):
        raise SymsimError(f"{value!r:.80} is not {expected}")
    return value


def _optional_path(path: StrPath | None) -> str | None:
    return None if path is None else as_path(path)


def _root(path: StrPath | None) -> str | None:
    return None if path is None else os.path.abspath(as_path(path))


def _overlay(paths: Iterable[StrPath] | StrPath | None) -> tuple[str, ...]:
    given: Iterable[object] = [] if paths is None else [paths]
    if isinstance(paths, Iterable) and not isinstance(paths, str):
        given = paths
    found = tuple(dict.fromkeys(os.path.abspath(as_path(path)) for path in given))
    for path in found:
        FileSystem().open(path).close()
    return found


def _variables(env: Mapping[str, StrPath] | None) -> tuple[tuple[str, str], ...]:
    if not isinstance(env, Mapping | None):
        raise SymsimError(f"env must map the names of variables to their values, not {env!r:.80}")
    return tuple(sorted((name, as_path(value)) for name, value in (env or {}).items()))


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _optional_names(names: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if names is None else _names(names)


@attrs.frozen(kw_only=True, repr=False)
class System:
    """A machine's files, environment and working directory. It inherits no variable from ours.

    Attributes:
        root: What stands for ``/``: an unpacked root file system, a container image, a Windows tree
            or a Wine prefix. None means this machine's own files.
        env: The environment variables; None means none. They are laid over an image's own.
        cwd: The working directory; None means ours, or ``/`` under a root.
        hwcaps: The ``glibc-hwcaps`` levels that the CPU supports, best first, such as
            ``["x86-64-v3", "x86-64-v2"]``. None means this machine's CPU.
        platform: The value of ``$PLATFORM``; None means this machine's, or the usual one. For a
            universal macOS file, ``arm64`` or ``x86_64``; None means arm64, or in a check both.
        glibc_version: Follow the rules of this glibc, such as ``"2.41"``, whatever the loader says.
        secure: Whether programs start in the loader's secure mode. None means that a set-id
            program does, as it would for an ordinary user.
        safe_dll_search: Windows's SafeDllSearchMode. None means the target's setting.
        known_dlls: Windows's KnownDLLs. None means the target's list.
        host_dlls: Patterns for the DLLs that a host program or a driver will supply.
        overlay: Wheels, conda or Debian packages, or libraries, to take as installed. They are
            files of our own machine. A package goes into the environment that is asked about, in
            place of its old release; a library replaces the loaded copy of its name.
    """

    root: str | None = attrs.field(default=None, converter=_root)
    _env: tuple[tuple[str, str], ...] = attrs.field(default=None, converter=_variables)
    cwd: str = attrs.field(default=None, converter=_optional_path)
    hwcaps: tuple[str, ...] | None = attrs.field(default=None, converter=_optional_names)
    platform: str | None = None
    glibc_version: str | None = None
    secure: bool | None = None
    safe_dll_search: bool | None = None
    known_dlls: tuple[str, ...] | None = attrs.field(default=None, converter=_optional_names)
    host_dlls: tuple[str, ...] = attrs.field(default=(), converter=_names)
    overlay: tuple[str, ...] = attrs.field(default=(), converter=_overlay)
    _files: FileSystem = attrs.field(init=False, eq=False)
    _inherited: frozenset[str] = attrs.field(default=frozenset(), init=False, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.glibc_version and not re.fullmatch(r"\d{1,3}\.\d{1,3}", self.glibc_version):
            raise SymsimError(f"glibc_version must look like 2.36, not {self.glibc_version!r}")
        files, cwd = FileSystem(), self.cwd
        if self.root is not None and _is_image(self.root):
            from symsim._fs.images.root import open_image

            files = image = open_image(self.root)
            object.__setattr__(self, "_env", _variables({**dict(image.manifest.env), **self.env}))
            if cwd is None and image.manifest.cwd and image.is_folder(image.manifest.cwd):
                cwd = image.manifest.cwd
        elif self.root is not None:
            files = Sysroot(self.root)
        object.__setattr__(self, "_files", files)
        object.__setattr__(self, "cwd", _working_directory(files, cwd))

    @property
    def env(self) -> Mapping[str, str]:
        """The environment variables, read-only."""
        return MappingProxyType(dict(self._env))

    @classmethod
    def host(cls, *, env: Mapping[str, StrPath] | None = None, **options: Any) -> System:
        """Return this machine with this environment, and ``env`` laid over it.

        The other options are those of ``System``.
        """
        given = dict(_variables(env))
        system = cls(env={**os.environ, **given}, **options)
        object.__setattr__(system, "_inherited", frozenset(os.environ.keys() - given.keys()))
        return system

    def __repr__(self) -> str:
        return f"<System root={self.root!r} cwd={self.cwd!r}, {len(self._env)} variables>"


def chosen_system(system: System | None) -> System:
    """Return what the option ``system`` means."""
    if not isinstance(system, System | None):
        raise SymsimError(f"system must be a symsim.System, not {system!r}")
    return system or System.host()


def files_of(system: System) -> FileSystem:
    """Return a system's files. They are no attribute, to keep them out of the public API."""
    return system._files


def vary(
    system: System,
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    files: FileSystem | None = None,
    platform: str | None = None,
) -> System:
    """Return a system that differs in some fields. ``env`` is the whole environment."""
    varied = object.__new__(System)
    for field in attrs.fields(System):
        object.__setattr__(varied, field.name, getattr(system, field.name))
    changes = {"_env": None if env is None else _variables(env), "cwd": cwd, "_files": files}
    for name, value in (*changes.items(), ("platform", platform)):
        if value is not None:
            object.__setattr__(varied, name, value)
    return varied


def with_host_dlls(system: System, patterns: Iterable[str]) -> System:
    """Return a system on which a host supplies some more DLLs."""
    varied = vary(system)
    object.__setattr__(varied, "host_dlls", (*system.host_dlls, *patterns))
    return varied


def with_root(system: System, path: str) -> System:
    """Return the machine that one of a system's folders or images is.

    It has the options and variables that the user gave, but none of the shell's or another root's.
    """
    env = {name: value for name, value in system.env.items() if name not in system._inherited}
    root = files_of(system).locate(path)
    return attrs.evolve(system, root=root, env=None if system.root else env, cwd=None)


def subject_path(system: System, path: StrPath) -> str:
    """Return the simulated, absolute path of a file or folder that the user named.

    It is sought on the simulated machine, then as a path of this machine. Under a root, that
    lets people name a file by its path inside, by its path outside, or from a build folder.
    A bare name is at last sought on the root's PATH.
    """
    files, given = files_of(system), as_path(path)
    if not given:
        raise SymsimError("an empty path names no file")
    relative = re.sub(r"^(\./+)+(?=.)", "", given.replace(os.sep, "/"))
    ours = os.path.abspath(given)
    if isinstance(files.machine, Sysroot):
        inner = files.machine.inner_path(ours)
        choices = [join(system.cwd, relative), inner or outside_path(ours)]
        if inner and (os.path.isabs(given) or os.path.lexists(ours)):
            choices.reverse()
        if re.match(r"[cC]:[/\\]", given):
            choices.insert(0, Disk(files).locate(given, system.cwd))
        if not has_folder(given):
            choices += programs_on_path(system, given)
    elif is_windows_path(system.cwd):
        choices = [Disk(files).locate(given.replace("/", "\\"), system.cwd), ours]
    else:
        choices = [join(system.cwd, relative), ours]
    for choice in choices:
        if files.exists(choice):
            return choice.removesuffix("/.") or "/"
    try:
        files.stat(choices[0])
    except OSError as error:
        cause = FileError.from_os_error(given, error).cause
        raise FileError(given, cause + (f" in {system.root}" if system.root else "")) from None
    return choices[0]


def split_variable(system: System, name: str, default: str = "") -> list[str]:
    """Return the entries of a variable that lists folders, as the machine's shell would."""
    return system.env.get(name, default).split(";" if is_windows_path(system.cwd) else ":")


def programs_on_path(system: System, name: str) -> Iterator[str]:
    """Yield the files that a bare program name could mean, in the order of PATH."""
    for folder in split_variable(system, "PATH", "/usr/local/bin:/usr/bin:/bin"):
        for spelling in (name, name + ".exe"):
            if files_of(system).is_file(path := join(system.cwd, folder, spelling)):
                yield path


def _is_image(root: str) -> bool:
    if not os.path.exists(root):
        raise FileError(root, "no such folder or image")
    if not os.path.isdir(root):
        return True
    names = set(FileSystem().list_folder(root))
    return "oci-layout" in names or ("manifest.json" in names and not names & {"etc", "usr", "lib"})


def _working_directory(files: FileSystem, cwd: str | None) -> str:
    try:
        if not isinstance(files, Sysroot):
            folder = os.path.abspath(cwd or os.getcwd())
        else:
            folder = (cwd and files.inner_path(cwd)) or files.join("/", cwd or "/")
    except OSError as error:
        raise FileError.from_os_error("the working directory", error) from None
    if not files.is_folder(folder):
        raise FileError(folder, "the working directory is not a folder")
    return folder
