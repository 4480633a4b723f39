"""Finds the interpreter that the user means, or the one that a file is installed for."""

from __future__ import annotations

import itertools
import os
import re
import sys
from collections.abc import Iterator

from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath, System, files_of, programs_on_path, subject_path
from symsim._model.errors import FileError, SymsimError
from symsim._model.paths import ancestors, base_name, folder_of, has_folder, normalize, with_slashes
from symsim._packages.distributions import read_text
from symsim._python.interpreter import Interpreter, read_interpreter, read_venv_config

_MAX_WRAPPERS = 8
_MAX_LISTED = 1_000
_PROGRAMS = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
_OTHER_PROGRAMS = re.compile(r"python3\.\d+t?d?|python(?:3\.\d+t)?(?:_d)?\.exe")
_SITE = re.compile(
    r"(?i)(.*?)(?:/DLLs|(?:/local)?/lib(?:64)?(?:/(python3[\d.]*t?))?"
    r"/(?:site-packages|dist-packages|lib-dynload))"
)


def find_python(system: System, python: StrPath | None) -> Interpreter:
    """Return the interpreter for a path, an environment's folder or a name on PATH.

    With none, it is that of the active environment.
    """
    if python is not None:
        return read_interpreter(system, _unwrap(system, _locate(system, os.fspath(python))))
    found = next(active_pythons(system), None)
    if found is None:
        raise SymsimError(f"no Python is found in {system.root}; name one with --python")
    return found


def active_pythons(system: System) -> Iterator[Interpreter]:
    """Yield the interpreters that "python" could mean, the likeliest first."""
    yield from pythons_at_hand(system)
    candidates = [*programs_on_path(system, "python"), *programs_on_path(system, "python3")]
    candidates += [sys.executable] if system.root is None else []
    yield from _readable(system, candidates)


def pythons_at_hand(system: System) -> Iterator[Interpreter]:
    """Yield the interpreters of the activated environments, and then that of ``./.venv``.

    uv, Poetry and PDM run a project in its ``.venv`` with no activation.
    """
    files = files_of(system)
    activated = filter(None, map(system.env.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    for prefix in (*activated, files.join(system.cwd, ".venv")):
        yield from _readable(system, _programs_in(files, prefix))


def pythons_in(system: System, folder: str, *, any_name: bool = False) -> Iterator[Interpreter]:
    """Yield the interpreters of the environments in a project's folder, by a usual name first."""
    files = files_of(system)
    names = files.list_folder(folder)[:_MAX_LISTED] if any_name else ()
    others = (name for name in names if files.is_file(files.join(folder, name, "pyvenv.cfg")))
    for name in dict.fromkeys((".venv", "venv", "env", ".env", *others)):
        yield from itertools.islice(
            _readable(system, _programs_in(files, files.join(folder, name))), 1
        )


def pythons_of_version(system: System, version: tuple[int, int]) -> Iterator[Interpreter]:
    """Yield the active or installed interpreters of one version."""
    names = ["python{}.{}".format(*version) + flags for flags in ("", "t")]
    named = _readable(system, [path for name in names for path in programs_on_path(system, name)])
    for group in (active_pythons(system), named):
        yield from (python for python in group if python.version == version)


def python_of_prefix(system: System, folder: str) -> Interpreter | None:
    """Return the interpreter of a virtual environment, a conda environment or an installation."""
    return next(_readable(system, _programs_in(files_of(system), folder)), None)


def python_of_program(system: System, program: str) -> Interpreter | None:
    """Return the interpreter that a file is, if that can be simulated."""
    return next(_readable(system, [program]), None)


def python_of_site(system: System, path: str) -> Interpreter | None:
    """Return the interpreter whose site folder is, or holds, a path."""
    files = files_of(system)
    for folder in (path, *ancestors(path)):
        if match := _SITE.fullmatch(with_slashes(normalize(folder))):
            name = match[2] or "python"
            prefix = normalize(match[1] + "/")
            programs = [files.join(prefix, part, name) for part in ("local/bin", "bin")]
            for python in _readable(system, [*programs, *_programs_in(files, prefix)]):
                if "." not in name or name.rstrip("t") == "python{}.{}".format(*python.version):
                    return python
    return None


def python_of_path(system: System, path: str) -> Interpreter | None:
    """Return the interpreter of the site folder or the environment that holds a path."""
    files = files_of(system)
    if python := python_of_site(system, path):
        return python
    for folder in ancestors(normalize(path)):
        if any(files.exists(files.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta")):
            return python_of_prefix(system, folder)
    return None


def _readable(system: System, programs: list[str]) -> Iterator[Interpreter]:
    for program in programs:
        try:
            yield read_interpreter(system, _unwrap(system, program))
        except FileError:
            continue


def _programs_in(files: FileSystem, prefix: str) -> list[str]:
    paths = [files.join(prefix, name) for name in _PROGRAMS]
    for folder in (files.join(prefix, "bin"), files.join(prefix, "Scripts"), prefix):
        names = filter(_OTHER_PROGRAMS.fullmatch, files.list_folder(folder))
        paths += [files.join(folder, name) for name in names]
    return list(filter(files.is_file, dict.fromkeys(paths)))


def _locate(system: System, name: str) -> str:
    files = files_of(system)
    is_environment = bool(name and _programs_in(files, files.join(system.cwd, name)))
    if name and not has_folder(name) and not is_environment:  # ./env is not /usr/bin/env
        if found := next(programs_on_path(system, name), None):
            return found
        if not files.exists(files.join(system.cwd, name)):
            raise FileError(name, "no such program on PATH, and no such file or folder")
    given = files.join(system.cwd, name)
    if files.is_link(given) and not files.exists(given):
        raise FileError(name, f"is a link to {files.real_path(given)}, which is not there")
    path = subject_path(system, name)
    if not files.is_folder(path):
        return path
    if programs := _programs_in(files, path):
        return programs[0]
    if config := read_venv_config(files, path):
        raise FileError(name, f"its Python, in {config.get('home')}, is not there")
    raise FileError(name, "the folder holds no Python interpreter")


def _unwrap(system: System, program: str) -> str:
    """Return the interpreter behind a version manager's shim or a wrapper script."""
    files = files_of(system)
    for _ in range(_MAX_WRAPPERS):
        folder, name = folder_of(program), base_name(program)
        if base_name(folder) == "shims":
            program = _behind_shim(system, folder_of(folder), name)
        elif files.read_head(program, 2) == b"#!":
            target = re.search(r"""\bexec +["']?(/[^\s"'$]+)""", read_text(files, program))
            if target is None:
                raise FileError(program, "is a script; name the interpreter that it starts")
            program = target[1]
        else:
            return program
    raise FileError(program, "is a script that leads to no interpreter")


def _behind_shim(system: System, manager: str, name: str) -> str:
    """Choose a version as pyenv, asdf and mise do."""
    files = files_of(system)
    for version in _chosen_versions(system, manager):
        places = [f"{manager}/{kept}/{version}" for kept in ("versions", "installs/python")]
        programs = [f"{place}/bin/{name}" for place in places]
        for place in places:  # "3.12" means the newest 3.12.x
            parent, stem = folder_of(place), base_name(place)
            newer = [n for n in files.list_folder(parent) if n.startswith(stem + ".")]
            programs += [f"{parent}/{n}/bin/{name}" for n in sorted(newer, key=len)[::-1]]
        if version == "system":
            programs = [
                path
                for path in programs_on_path(system, name)
                if "/shims/" not in with_slashes(path)
            ]
        if found := next(filter(files.is_file, programs), None):
            return found
    raise FileError(f"{manager}/shims/{name}", "is a shim, and no chosen version has this program")


def _chosen_versions(system: System, manager: str) -> list[str]:
    files, env = files_of(system), system.env
    if forced := env.get("PYENV_VERSION") or env.get("ASDF_PYTHON_VERSION"):
        return forced.split(":")
    for folder in (system.cwd, *ancestors(system.cwd), env.get("HOME", "/")):
        tools = re.search(r"(?m)^python +([^#\n]+)", read_text(files, f"{folder}/.tool-versions"))
        local = re.sub(r"#.*", "", read_text(files, f"{folder}/.python-version"))
        if chosen := local.split() or (tools[1].split() if tools else []):
            return chosen
    return read_text(files, f"{manager}/version").split() or ["system"]
