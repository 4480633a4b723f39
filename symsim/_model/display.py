"""Lets a value show itself without knowing how it is drawn.

The package sets ``find_services`` as it is imported, so nothing here refers to a later stage.
"""

import os

TYPE_CHECKING = False  # the command imports this before it has cleaned sys.path
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Returns the module ``_api.display``, importing it when it is first needed.
find_services: "Callable[[], Any]" = NotImplemented


class Displayable:
    """A value that ``print`` shows as the command line would, and a notebook as HTML."""

    __slots__ = ()

    def render(self, format: str = "text", /, *, verbose: bool = False, color: bool = False) -> str:
        """Return it as the command line prints it with that ``--format``.

        All values have ``text``, and most have ``json``. A report also has ``sarif`` and ``html``.
        ``verbose`` shortens no list, and ``color`` adds a terminal's escape codes.
        """
        return str(find_services().render(self, format, verbose=verbose, color=color))

    def save(
        self, path: "str | os.PathLike[str]", /, *, format: str | None = None, verbose: bool = False
    ) -> None:
        """Write it to a file. The format is by default what the name ends in, or else ``text``."""
        find_services().save(self, path, format, verbose=verbose)

    def to_dict(self) -> "dict[str, Any]":
        """Return it as plain data, as its ``json`` format has it."""
        return dict(find_services().as_data(self))

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return str(find_services().as_html(self))

    def _repr_mimebundle_(self, **_options: object) -> dict[str, str]:
        """What IPython shows in a terminal. It would prefer ``__repr__`` to ``_repr_pretty_``."""
        return {"text/plain": self.render()}

    def _repr_pretty_(self, printer: "Any", _is_cycle: bool) -> None:
        """The same for a result that is a list or a tuple, of which IPython ignores the above."""
        printer.text(self.render())
