"""Finds the programs that a container of an image starts with."""

from __future__ import annotations

from symsim._formats.binaries import sniff_format
from symsim._fs.images.root import ImageRoot
from symsim._fs.system import System, files_of, programs_on_path
from symsim._model.errors import FileError
from symsim._model.paths import join, normalize

_MAX_SHEBANG = 256


def find_entry_point(system: System) -> tuple[list[str], list[str]]:
    """Return the programs that an image's command names, and its other files, such as scripts.

    Any word may name one, as in ``tini -- app`` or ``sh -c "exec app"``. So may a script's first
    line. What a script goes on to run is not followed.
    """
    files = files_of(system).machine
    if not isinstance(files, ImageRoot):
        return [], []
    words = list(files.manifest.command[:1])
    words += (word for text in files.manifest.command[1:] for word in text.split())
    heads: dict[str, bytes] = {}
    for word in words:
        direct = normalize(join(system.cwd, word))
        choices = [direct] if "/" in word else [*programs_on_path(system, word), direct]
        path = next(filter(files.is_file, choices), None)
        if path is None and not heads:
            raise FileError(files.image, f"its entry point {word} is not in it")
        if path and path not in heads:
            heads[path] = head = files.read_head(path, _MAX_SHEBANG)
            if head.startswith(b"#!"):
                first, *rest = head[2:].partition(b"\n")[0].decode(errors="replace").split() or [""]
                if not files.is_file(join(system.cwd, first)):
                    raise FileError(files.image, f"{path} is run by {first!r}, which is not in it")
                words += [first, *rest]
    programs = [path for path, head in heads.items() if sniff_format(head)]
    return programs, [path for path in heads if path not in programs]
