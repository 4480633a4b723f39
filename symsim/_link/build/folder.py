"""Reads the links and the targets of a CMake or Meson build folder. No build tool is run."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

import attrs

from symsim._formats.probe import is_build_folder
from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem
from symsim._link.line.shell import is_link_line
from symsim._model.errors import FileError
from symsim._model.paths import ancestors, base_name, folder_of, join, normalize

if TYPE_CHECKING:
    from symsim._formats.ninja import Edge

_TARGET_FOLDER = re.compile(r"(.*?)/?CMakeFiles/([^/]+)\.dir")
_DEPEND_INFO = re.compile(r'"([^"\n]+\.dir)/DependInfo\.cmake"')
_ARCHIVER = re.compile(r'\S*ar(?:-[\d.]+)?(?:\.exe)?"? (?:-?[a-zA-Z]+ )+(?:"([^"]+)"|(\S+))')
_OUTPUT = re.compile(r' -o (?:"([^"]+)"|(\S+))')


class Step(NamedTuple):
    """A link command, and the folder that it runs in."""

    line: str
    folder: str


@attrs.frozen(kw_only=True)
class Build:
    """A build's links. ``targets`` has each target's name by the real path of its output.

    ``failures`` are the lines of its log that tell of a failed link.
    """

    steps: tuple[Step, ...] = ()
    system: Literal["cmake", "meson"] | None = None
    targets: Mapping[str, str] = attrs.field(factory=dict)
    failures: tuple[str, ...] = ()


def read_build_folder(files: FileSystem, folder: str, ninja_file: str = "build.ninja") -> Build:
    """Return the build that a folder was configured for, or raise ``FileError``."""
    if files.is_file(path := join(folder, ninja_file)):
        return _read_ninja_build(files, path)
    if files.is_file(join(folder, "CMakeFiles", "Makefile.cmake")):
        return _read_make_build(files, folder)
    cause = "it has neither build.ninja nor CMake's Makefiles; give the build's log in its place"
    if top := _top_above(files, folder):
        cause = f"it is only a part of the build in {top}"
    elif any(files.is_file(join(folder, name)) for name in ("CMakeLists.txt", "meson.build")):
        cause = "it holds the sources; give the folder that was configured for them"
    raise FileError(folder, f"not a build folder: {cause}")


def build_around(files: FileSystem, folder: str) -> Build:
    """Return the build that a folder is a part of, or else the newest in it. It may be empty."""
    with contextlib.suppress(FileError):
        inner = (join(folder, name) for name in files.list_folder(folder))
        builds = (path for path in inner if files.is_folder(path) and is_build_folder(files, path))
        top = _top_above(files, join(folder, "_"))
        if top := top or max(builds, key=lambda path: files.stat(path).st_mtime, default=None):
            return read_build_folder(files, top)
    return Build()


def _top_above(files: FileSystem, path: str) -> str | None:
    return next((folder for folder in ancestors(path) if is_build_folder(files, folder)), None)


def _read_text(files: FileSystem, path: str) -> str:
    return decode_text(files.read_bytes(path), path)


def _read_make_build(files: FileSystem, top: str) -> Build:
    """Makefile.cmake lists the present targets. The folders of removed ones stay on the disk."""
    steps, targets = [], {}
    for listed in _DEPEND_INFO.findall(
        _read_text(files, join(top, "CMakeFiles", "Makefile.cmake"))
    ):
        match, script = _TARGET_FOLDER.fullmatch(listed), join(top, listed, "link.txt")
        if match is None or not files.is_file(script):  # a custom target links nothing
            continue
        folder = normalize(join(top, match[1]))
        for line in _read_text(files, script).splitlines():
            archive, output = _ARCHIVER.match(line), _OUTPUT.search(line)
            if named := output or archive:
                targets[files.real_path(join(folder, named[1] or named[2]))] = match[2]
            if output or is_link_line(line):
                steps.append(Step(line, folder))
    return Build(steps=tuple(steps), system="cmake", targets=targets)


def _read_ninja_build(files: FileSystem, path: str) -> Build:
    from symsim._formats.ninja import read_ninja

    top = folder_of(path)
    edges = [edge for edge in read_ninja(files, path) if edge.outputs]
    steps = tuple(Step(line, top) for line in filter(None, map(_link_line, edges)))
    if files.is_file(listing := join(top, "meson-info", "intro-targets.json")):
        named = dict(_meson_targets(files, listing))
        made = (output for edge in edges if "LINKER" in edge.rule for output in edge.outputs)
        # By file name, as the listing's paths are absolute and the folder may have been moved.
        targets = {
            files.real_path(join(top, o)): named[base_name(o)]
            for o in made
            if base_name(o) in named
        }
        return Build(steps=steps, system="meson", targets=targets)
    targets = {
        files.real_path(join(top, output)): match[2]
        for edge in edges
        if "LINKER" in edge.rule
        if (match := _TARGET_FOLDER.match(edge.get("OBJECT_DIR").replace("\\", "/").strip('"')))
        for output in edge.outputs  # a DLL's import library is one too
    }
    return Build(steps=steps, system="cmake" if targets else None, targets=targets)


def _link_line(edge: Edge) -> str | None:
    """CMake and Meson name their rules for the job. Another generator's are told by the command."""
    if re.search("COMPILER|CUSTOM_COMMAND|STATIC_(?:LIBRARY_)?LINKER|^phony$", edge.rule):
        return None
    line = edge.get("command")
    if response_file := edge.get("rspfile"):  # Ninja deletes it after a link that succeeds
        content = edge.get("rspfile_content")
        line = re.sub(rf'@"?{re.escape(response_file.strip(chr(34)))}"?', lambda _: content, line)
    return line if "LINKER" in edge.rule or is_link_line(line) else None


def _meson_targets(files: FileSystem, path: str) -> Iterator[tuple[str, str]]:
    try:
        for target in json.loads(_read_text(files, path)):
            yield from ((base_name(file), str(target["name"])) for file in target["filename"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FileError(path, "it is not Meson's list of targets", "syntax") from None
