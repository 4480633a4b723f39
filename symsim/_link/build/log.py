"""Finds the link commands in a build log, and the folder that each ran in."""

from __future__ import annotations

import re
import shlex
import textwrap
from collections.abc import Iterator
from typing import IO, Any

from symsim._formats.text import read_blocks
from symsim._link.build.folder import Step
from symsim._link.line.shell import continues_command, is_link_line, names_tool
from symsim._link.paths import Paths

# Colours; a quotation mark; a time, as CI services and syslog write it; the number of a job.
_NOISE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|^\ufeff|^> |^\[?\d{4}-\d\d-\d\dT[\d:.]+Z\]? (?:\d\d[OE][+ ])?"
    r"|^\w{3} [ \d]\d [\d:]{8} \S+ \S+: |^\[?[\d:]{8}\]? +|^ *\d+>|^(?:#\d+ )?\d+\.\d+ ",
    re.M,
)
_DIRECTORY = re.compile(
    r"(?:\S{0,200}make\S{0,20}|ninja): (Entering|Leaving) directory [`'\u2018\"](.*)['\u2019\"]"
)
_LINK_SCRIPT = re.compile(r'(?:cd (?:/d )?"?(.+?)"? && )?.* cmake_link_script "?(.+?\.dir)\W')
_FAILED = re.compile(
    r"\bld returned \d+ exit status|linker command failed with exit code \d+"
    r"|fatal error LNK\d{4}.{0,200}|lld-link: error: .{0,200}"
)
_COMPILE_LINE = re.compile(r"(?m)^(?=[^\n]* -c )[^&;\n]*+(?<![\\^])\n")
_PROGRESS = re.compile(r"(?m)^(?:\[[\d /]+%?\] |FAILED: |g?make(?:\[\d+\])?: |ninja: )")


def read_log(stream: IO[Any], name: str) -> str:
    """Return a log of any length. Of a long one, leave out the lines that only compile."""
    blocks = read_blocks(stream, name)
    return next(blocks, "") + "".join(_COMPILE_LINE.sub("", block) for block in blocks)


def find_failures(text: str) -> tuple[str, ...]:
    """Return the lines with which a compiler or a linker ends a failed link."""
    return tuple(match[0].strip() for match in _FAILED.finditer(_NOISE.sub("", text)))


def search_for_missing(text: str) -> str | None:
    """Return a command that only seeks the libraries which a log says were not found.

    Some builds, such as cargo's, show no whole command. It has the -L folders that they do show.
    """
    names = dict.fromkeys(
        re.findall(r"(?:cannot find|unable to find library) (-l[\w:+./-]*\w)", text)
    )
    folders = dict.fromkeys(re.findall(r"""(?<![^\s"'])-L(?:" ")?(/[^\s"']+)""", text))
    options = (f"-L{folder}" for folder in folders)
    return shlex.join(["cc", "-shared", *options, *names]) if names else None


def is_log(text: str) -> bool:
    """Tell a log from one command, which may be spread over several lines."""
    lines = [line for line in _lines(text) if line.strip()]
    has_progress = bool(lines[1:] and _PROGRESS.search("\n".join(lines)))
    return has_progress or sum(map(names_tool, lines)) > 1


def find_steps(text: str, paths: Paths) -> list[Step]:
    """Return each link once. A folder that this machine lacks is taken for the current one."""
    folders, steps = [paths.cwd], dict[Step, None]()
    scripts: dict[str, str] = {}  # CMake's Makefiles say "cd" on one line, and link on a later one

    def enter(name: str) -> str:
        path = paths.locate(name, folders[-1])
        return path if paths.files.is_folder(path) else folders[-1]

    for line in _lines(text):
        if match := _DIRECTORY.match(line):
            folders = (
                [*folders, enter(match[2])] if match[1] == "Entering" else folders[:-1] or folders
            )
        elif " cmake_link_script " in line and (match := _LINK_SCRIPT.match(line)):
            scripts[match[2]] = enter(match[1] or ".")
        elif is_link_line(line):
            own = (folder for target, folder in scripts.items() if f"{target}/" in line)
            command = _PROGRESS.sub("", line).strip()
            steps[Step(command, next(own, folders[-1]))] = None
    return list(steps)


def _lines(text: str) -> Iterator[str]:
    """Join a command's lines: after a backslash, or indented as MSBuild lists its objects."""
    text = re.sub(
        r"(?<=\s)[\\^]\n", " ", textwrap.dedent(_NOISE.sub("", text.replace("\r\n", "\n")))
    )
    held: list[str] = []
    for line in text.split("\n"):
        words = line.split()
        if not (held and line[:1].isspace() and words and all(map(continues_command, words))):
            yield " ".join(held)
            held = []
        held.append(line)
    yield " ".join(held)
