"""Imports LIEF late, as that takes longer than most checks, and keeps its log off the terminal."""

from __future__ import annotations

import contextlib
import functools
import importlib
import io
import os
import threading
from collections.abc import Iterable
from typing import Any

from symsim._formats.bounded import Region
from symsim._model.errors import SymsimError

MAX_WHOLE_FILE = 4 << 20  # LIEF copies all that it is given


@functools.cache
def import_lief() -> Any:
    """Return the ``lief`` module, or raise ``SymsimError``."""
    _import_undisturbed()
    try:
        import lief
    except ImportError as error:
        advice = (
            "; start Python without LD_LIBRARY_PATH, and give it to symsim as a simulated variable"
            if os.environ.get("LD_LIBRARY_PATH")
            else ""
        )
        raise SymsimError(f"symsim cannot load its own parser, LIEF: {error}{advice}") from None
    lief.logging.disable()
    lief.disable_leak_warning()  # it would list its own types at exit, if they were not collected
    return lief


def _import_undisturbed() -> None:
    """Import LIEF in a thread, where Python runs no signal handler.

    A KeyboardInterrupt inside LIEF's initialisation becomes a C++ exception that nothing catches,
    and the process aborts. Any failure is left for the caller's own import to meet again.
    """
    done = threading.Event()

    def run() -> None:
        with contextlib.suppress(Exception):
            importlib.import_module("lief")
        done.set()

    with contextlib.suppress(RuntimeError):  # no thread can be started
        thread = threading.Thread(target=run, name="symsim-import", daemon=False)
        thread.start()
        done.wait()  # after an interrupted join, Python would not wait for the thread at exit
        thread.join()


def whole_file(region: Region, cleared: Iterable[tuple[int, int]]) -> io.BytesIO:
    """Return a file for LIEF, with the header fields at some offsets and sizes set to zero.

    They point to tables that no loader reads, and that no option of LIEF's turns off.
    """
    file = io.BytesIO(region.head(region.size))
    for offset, size in cleared:
        file.seek(offset)
        file.write(bytes(size))
    return file


def text_of(item: Any, attribute: str = "name") -> str:
    """Return a string of a LIEF object. For text not in UTF-8, LIEF gives bytes or raises."""
    try:
        value = getattr(item, attribute)
    except UnicodeDecodeError as error:
        value = error.object
    return value if isinstance(value, str) else value.decode("utf-8", "surrogateescape")
