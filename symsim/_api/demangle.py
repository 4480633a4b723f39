"""``demangle``: a symbol's name as its source code spells it."""

from symsim import _demangle
from symsim._model.errors import SymsimError


def demangle(name: str, /) -> str:
    """Return the source spelling of an Itanium, MSVC or Rust name, or else the name itself."""
    if not isinstance(name, str):
        raise SymsimError(f"a symbol's name is a string, not {name!r}")
    return _demangle.demangle(name)
