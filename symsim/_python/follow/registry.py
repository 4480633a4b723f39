"""The table of what is modelled in the standard library, by dotted name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from symsim._python.follow.values import Value

# A function gets the state and then the program's arguments; a constant gets the state alone.
FUNCTIONS: dict[str, Callable[..., Value]] = {}
CONSTANTS: dict[str, Callable[..., Value]] = {}
# These open the library that is asked of them as an item or an attribute.
LIBRARY_LOADERS = ("ctypes.cdll", "ctypes.pydll", "ctypes.windll", "ctypes.oledll")

_Model = TypeVar("_Model", bound=Callable[..., Value])


def models(*names: str) -> Callable[[_Model], _Model]:
    """Register a function as the model of the library functions with these names."""

    def register(function: _Model) -> _Model:
        FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register
