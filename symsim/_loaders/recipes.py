"""Turns the files that a user names into the recipe of a process."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.system import StrPath, System, as_path, files_of, programs_on_path, subject_path
from symsim._loaders.simulation import Recipe
from symsim._model.binary import SYSTEMS, Binary
from symsim._model.errors import FileError
from symsim._model.paths import has_folder
from symsim._model.steps import Open


def make_recipe(
    system: System, path: str, host: str | None = None, opens: Sequence[Open] = ()
) -> Recipe:
    """Plan the process for one file. ``opens`` follow a program, and go before a library."""
    binary = read_binary(files_of(system), path)
    steps = tuple(locate_open(system, step, binary) for step in opens)
    if binary.kind == "program" and host is None:
        return Recipe(system=system, program=path, steps=steps)
    if host is not None:
        opener = read_binary(files_of(system), host)
        if opener.kind != "program":
            raise FileError(host, "is a library, and a host must be a program")
        if opener.format != binary.format:
            formats = f"for {SYSTEMS[opener.format]}, and {path} is for {SYSTEMS[binary.format]}"
            raise FileError(host, f"cannot be the host: it is {formats}")
        if binary.kind == "program":
            return Recipe(system=system, program=path, steps=steps)
    subject = _by_full_path(Open(name=path), binary)
    return Recipe(system=system, program=host or path, steps=(*steps, subject))


def locate_open(system: System, step: Open, like: Binary) -> Open:
    """Make the path of an ``--open`` absolute. A bare name is left for the loader to search."""
    if not has_folder(step.name):
        return step
    try:
        path = subject_path(system, step.name)
    except FileError:
        return step  # the loader reports it
    return _by_full_path(attrs.evolve(step, name=path), like)


def locate_opens(system: System, program: str, opens: Sequence[Open]) -> tuple[Open, ...]:
    """Return the user's opens in a program, with their paths as the simulated machine has them."""
    if not opens:
        return ()
    binary = read_binary(files_of(system), program)
    return tuple(locate_open(system, step, binary) for step in opens)


def _by_full_path(step: Open, like: Binary) -> Open:
    if like.format != "pe":
        return step
    from symsim._loaders.windows.unknown_flags import RESTRICTED, PlugInOpen

    if step.name.lower().endswith(".pyd"):  # only Python opens one, and its flags are known
        return attrs.evolve(step, flags=RESTRICTED)
    return PlugInOpen(**attrs.asdict(step, recurse=False))


def find_host(system: System, host: StrPath | None) -> str | None:
    """Return the simulated path of a host program, which a bare name finds on PATH."""
    if host is None:
        return None
    name, files = as_path(host), files_of(system)
    if not has_folder(name) and not files.is_file(files.join(system.cwd, name)):
        for candidate in programs_on_path(system, name):
            if files.read_head(candidate, 2) != b"#!":  # a version manager's shim is a script
                return candidate
    return subject_path(system, name)
