"""The environment of symsim's own child processes: the scan's workers and the demangler."""

from __future__ import annotations

import os


def child_environment() -> dict[str, str]:
    """Return our variables, with those of the loader as they were when this process started.

    Those are known to suit this Python. A later value is there to be simulated, and may be broken.
    """
    try:
        with open("/proc/self/environ", "rb") as stream:
            entries = os.fsdecode(stream.read()).split("\0")
    except OSError:
        return dict(os.environ)
    first = (entry.partition("=") for entry in entries if entry.startswith("LD_"))
    others = {name: text for name, text in os.environ.items() if not name.startswith("LD_")}
    return others | {name: text for name, _, text in first}
