"""Reads the build statements of a Ninja file, by "Ninja file reference" in its manual."""

from __future__ import annotations

import functools
import re
import shlex
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping

import attrs

from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.paths import folder_of, is_absolute

MAX_FILE_SIZE = 1 << 29
MAX_FILES = 10_000
_MAX_DEPTH = 32  # of files that include others, and of variables that use others
_MAX_VALUE = 64 << 20
_LINE = re.compile(r"[ \t]*#.*|((?:[^$\n]++|\$[\s\S]?)++)")
_CONTINUATION = re.compile(r"(\$\$)|\$\n[ \t]*")
_ESCAPE = re.compile(r"\$(?:([ :$])|\{([\w.-]+)\}|([\w-]+))")
_PATH = re.compile(r"(?:[^$ :|]++|\$.)++|\|[|@]?|:")
_BINDING = re.compile(r"\s*([\w.-]+)\s*=\s*(.*)")


@attrs.frozen(kw_only=True, eq=False)
class Edge:
    """A build statement, with its explicit outputs and inputs."""

    rule: str
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]
    _path: str
    _scope: ChainMap[str, str]
    _templates: Mapping[str, str]  # the rule's variables, which are expanded for each edge
    _expanded: dict[str, str] = attrs.field(init=False, factory=dict)

    def get(self, name: str, depth: int = 0) -> str:
        """Return a variable, such as ``command``, or raise ``FileError``."""
        if name in ("in", "in_newline", "out"):
            return " ".join(map(_quote, self.outputs if name == "out" else self.inputs))
        if name in self._scope.maps[0] or name not in self._templates:
            return self._scope.get(name, "")
        if depth > _MAX_DEPTH:
            raise FileError(self._path, f"the variable {name} is defined by itself", "syntax")
        if name not in self._expanded:
            look_up = functools.partial(self.get, depth=depth + 1)
            self._expanded[name] = _expand(self._templates[name], look_up, self._path)
        return self._expanded[name]


def read_ninja(files: FileSystem, path: str) -> list[Edge]:
    """Return the edges of a file and of those that it includes, or raise ``FileError``."""
    reader = _Reader(files, folder_of(path))
    reader.read(path, ChainMap(), 0)
    return reader.edges


class _Reader:
    def __init__(self, files: FileSystem, folder: str) -> None:
        self._files, self._folder, self._count, self._growth = files, folder, 0, 0
        self._rules: dict[str, Mapping[str, str]] = {"phony": {}}
        self.edges: list[Edge] = []

    def read(self, path: str, scope: ChainMap[str, str], depth: int) -> None:
        self._count += 1
        if depth > _MAX_DEPTH or self._count > MAX_FILES:
            raise FileError(path, "it includes itself, or too many files", "syntax")

        def expand(text: str, among: Mapping[str, str] = scope) -> str:
            value = _expand(text, lambda name: among.get(name, ""), path)
            self._growth += len(value) - len(text)
            if self._growth > MAX_FILE_SIZE:
                raise FileError(path, "its variables expand without bound", "over-limit")
            return value

        text = decode_text(self._files.read_bytes(path, MAX_FILE_SIZE), path)
        for head, bindings in _statements(text, path):
            keyword, _, rest = head.partition(" ")
            if keyword == "rule":
                self._rules[rest.strip()] = bindings
            elif keyword == "build":
                own = scope.new_child({name: expand(value) for name, value in bindings.items()})
                self._add_edge(path, _PATH.findall(rest), own, expand)
            elif keyword in ("include", "subninja"):
                name = expand(rest.strip())
                inner = name if is_absolute(name) else self._files.join(self._folder, name)
                self.read(inner, scope if keyword == "include" else scope.new_child(), depth + 1)
            elif binding := _BINDING.fullmatch(head):
                scope[binding[1]] = expand(binding[2])
            elif keyword not in ("default", "pool"):
                raise FileError(path, f"this is no Ninja statement: {head[:60]}", "syntax")

    def _add_edge(
        self, path: str, words: list[str], scope: ChainMap[str, str], expand: Callable[..., str]
    ) -> None:
        def explicit(among: list[str]) -> tuple[str, ...]:
            end = next((at for at, word in enumerate(among) if word[0] == "|"), len(among))
            return tuple(expand(word, scope) for word in among[:end])

        colon = words.index(":") if ":" in words[1:-1] else 0
        if not colon or (rule := words[colon + 1]) not in self._rules:
            what = " ".join(words)[:60]
            raise FileError(path, f"a build statement has no known rule: {what}", "syntax")
        outputs, inputs = explicit(words[:colon]), explicit(words[colon + 2 :])
        self.edges.append(
            Edge(
                rule=rule,
                outputs=outputs,
                inputs=inputs,
                path=path,
                scope=scope,
                templates=self._rules[rule],
            )
        )


def _statements(text: str, path: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each line that is not indented, with the variables that are indented below it."""
    head, bindings = "", dict[str, str]()
    for match in _LINE.finditer(text):
        line = _CONTINUATION.sub(r"\1", match[1]) if "$\n" in (match[1] or "") else match[1]
        if not line or line.isspace():
            continue
        if not line[0].isspace():
            yield from [(head, bindings)] if head else ()
            head, bindings = line, {}
        elif head and (binding := _BINDING.fullmatch(line)):
            bindings[binding[1]] = binding[2]
        else:
            raise FileError(path, f"this is no Ninja variable: {line.strip()[:60]}", "syntax")
    yield from [(head, bindings)] if head else ()


def _expand(text: str, look_up: Callable[[str], str], path: str) -> str:
    budget = _MAX_VALUE

    def replace(match: re.Match[str]) -> str:
        nonlocal budget
        value = match[1] or look_up(match[2] or match[3])
        if (budget := budget - len(value)) < 0:
            raise FileError(path, f"a variable is over {_MAX_VALUE:,} bytes long", "over-limit")
        return value

    return _ESCAPE.sub(replace, text) if "$" in text else text


def _quote(path: str) -> str:
    """Double quotes serve the shells of both systems, unless a POSIX one would expand the text."""
    if re.search(r'["$`]', path):
        return shlex.quote(path)
    return f'"{path}"' if re.search(r"[\s'&;|<>()]", path) else path
