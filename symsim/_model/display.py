"""Lets a value show itself without knowing how it is drawn.

These late imports are the only ones that reach a later stage; pyproject.toml declares them.
"""

from __future__ import annotations

import os


class Displayable:
    """A value that ``print`` shows as the command line would, and a notebook as HTML."""

    __slots__ = ()

    def render(self, format: str = "text", /, *, verbose: bool = False, color: bool = False) -> str:
        """Return it as the command line prints it with that ``--format``.

        All values have ``text``, and most have ``json``. A report also has ``sarif`` and ``html``.
        ``verbose`` shortens no list, and ``color`` adds a terminal's escape codes.
        """
        from symsim._api.display import render

        return render(self, format, verbose=verbose, color=color)

    def save(
        self, path: str | os.PathLike[str], /, *, format: str | None = None, verbose: bool = False
    ) -> None:
        """Write it to a file. The format is by default what the name ends in, or else ``text``."""
        from symsim._api.display import save

        save(self, path, format, verbose=verbose)

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from symsim._api.display import as_html

        return as_html(self)
