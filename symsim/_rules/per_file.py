"""Remembers what the rules read from a file, for as long as that file stays the same."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.debug_info import DebugInfo
from symsim._model.errors import FileError
from symsim._model.symbols import SymbolTable

_F = TypeVar("_F", bound=Callable[..., Any])

# A file is read once for as long as its stamp stays the same, so its export table stands for it.
_answers: weakref.WeakKeyDictionary[SymbolTable, dict[Hashable, Any]] = weakref.WeakKeyDictionary()


def per_file(*, otherwise: object) -> Callable[[_F], _F]:
    """Remember ``function(files, binary, ...)``. Damage that the loader missed is no error."""

    def decorate(function: _F) -> _F:
        @functools.wraps(function)
        def remembered(files: FileSystem, binary: Binary, *arguments: Hashable) -> Any:
            answers, key = _answers.setdefault(binary.exports, {}), (function, *arguments)
            if key not in answers:
                try:
                    answers[key] = function(files, binary, *arguments)
                except FileError:
                    answers[key] = otherwise
            return answers[key]

        return cast(_F, remembered)

    return decorate


def debug_info(files: FileSystem, binary: Binary) -> DebugInfo:
    """Return the definitions in a file's DWARF or PDB. A separate file may yet be put in place."""
    from symsim._formats.debug.reader import read_module_debug_info

    answers = _answers.setdefault(binary.exports, {})
    known: DebugInfo | None = answers.get(debug_info)
    if known is None or known.is_elsewhere:
        known = answers[debug_info] = read_module_debug_info(files, binary.path)
    return known
