"""``diagnose``: from an exception or its text to the cause."""

from __future__ import annotations

import io
import traceback

from symsim._api.check import check
from symsim._fs.system import StrPath, System
from symsim._model.errors import SymsimError
from symsim._model.findings import Report


class _Text(io.StringIO):
    name = "the error"


def diagnose(
    error: BaseException | str, /, *, system: System | None = None, python: StrPath | None = None
) -> Report:
    """Report the cause of a failure to load a library or to find a symbol.

    A failure that cannot be reproduced is a finding too. Text that shows none raises an error.

    Args:
        error: An exception, or what any program printed.
        system: The machine; by default ``System.host()``.
        python: The interpreter; by default the one that the paths in the text lead to.
    """
    if isinstance(error, BaseException):
        error = "".join(traceback.format_exception(error))
    if not isinstance(error, str):
        raise SymsimError(f"an error is an exception or a str, not a {type(error).__name__}")
    return check(_Text(error), system=system, python=python)
