"""What symsim's own child processes have in common: workers, the demangler and the follower.

The command imports this before it has cleaned ``sys.path``, so other imports must wait.
"""

import os
import sys

_owns_process = False


def allow_forks() -> None:
    """Note that this process is symsim's own. A library must not fork its caller."""
    global _owns_process
    _owns_process = True


def may_fork() -> bool:
    """Tell whether a fork is safe now, and would have a core to run on."""
    import threading

    is_safe = _owns_process and sys.platform == "linux" and threading.active_count() == 1
    return is_safe and count_cores() > 1


def count_cores() -> int:
    """Return the number of cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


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
