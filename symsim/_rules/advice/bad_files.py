"""Advice on a file that the loader refuses, by what it is instead of a library.

Most such files are sound, and only the wrong ones to ask for. So none is ever to be removed.
"""

from __future__ import annotations

import contextlib
import os
import shlex

from symsim._formats.binaries import read_binary
from symsim._formats.linker_script import parse_linker_script
from symsim._fs.files import FileSystem
from symsim._model.advice import Advice, guessing
from symsim._model.errors import FileError
from symsim._model.hints import REBUILD, Hint
from symsim._model.library_names import is_library_name, is_shared_object, is_system_path
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name, folder_of

_MAX_TEXT = 1 << 14
_MAX_LINK = 255
_NO_LIBRARY = "ask for a shared library in its place; a compiler makes one with -shared -fPIC"
_OTHER_PLATFORM = Hint.guess("install or build it for this platform", topic=REBUILD)


def advise_on_bad_file(files: FileSystem, request: Dependency, path: str) -> Advice:
    """Return the advice on the file that a request ended at."""
    if request.kind == "interpreter" and not files.is_executable(path):
        return Advice(hints=(Hint.guess(f"make {path} executable"),))
    try:
        binary = read_binary(files, path)
    except FileError as error:
        return _advise_on_contents(files, request, path, error)
    return (
        guessing(_NO_LIBRARY) if binary.kind == "program" else Advice(otherwise=(_OTHER_PLATFORM,))
    )


def _advise_on_contents(
    files: FileSystem, request: Dependency, path: str, error: FileError
) -> Advice:
    if error.kind == "lfs-pointer":
        return guessing("fetch the file itself: git lfs pull, in its checkout")
    if error.kind == "linker-script" and (library := _library_behind(files, path)):
        cause = f"{path} is only for the linker; the library that it stands for is {library}"
        user, asked = request.requester.name, base_name(request.name)
        verb = "open" if request.kind in ("open", "preload") else f"link {user} with"
        guess = f"{verb} {library} in place of {asked}, and leave the script alone"
        return Advice(hints=(Hint.cause(cause), Hint.guess(guess)))
    if error.kind == "unknown-format" and (target := _link_as_text(files, path)):
        cause = f"{path} was a symbolic link to {target}, and a copy has turned it into text"
        link = ["ln", "-sf", "--", target, files.tidy(path)]
        cure = Hint.guess(f"make it a link again: {shlex.join(link)}", link)
        if not files.machine.is_file(path):  # it is in an archive
            cure = Hint.guess("pack it again, with a tool that keeps symbolic links")
        return Advice(hints=(Hint.cause(cause), cure))
    is_other_kind = error.kind in ("archive", "script", "wrong-elf-type")
    if is_other_kind or not (error.is_damage or is_library_name(path)):
        return guessing(_NO_LIBRARY)
    if is_system_path(path):
        return guessing("reinstall the package that it belongs to; other programs may need it")
    return guessing("replace that file with a sound copy")


def _library_behind(files: FileSystem, path: str) -> str | None:
    """Return the first shared library that a linker script names."""
    with contextlib.suppress(FileError):
        inputs = parse_linker_script(files.read_head(path, _MAX_TEXT), path).inputs
        return next((base_name(each.name) for each in inputs if is_shared_object(each.name)), None)
    return None


def _link_as_text(files: FileSystem, path: str) -> str | None:
    """Git on Windows and some zip tools store a link as a file that holds its target."""
    text = os.fsdecode(files.read_head(path, _MAX_LINK)).strip()
    is_name = text.isprintable() and is_library_name(text) and text != base_name(path)
    return text if is_name and files.is_file(files.join(folder_of(path), text)) else None
