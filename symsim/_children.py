"""The one way in which symsim starts its own child processes.

The command imports this before it has cleaned ``sys.path``, so other imports must wait.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from collections.abc import Sequence
    from typing import Any

IDLE_SECONDS = (
    60  # a notebook's next call may reuse a service; after that, its memory is given back
)
_IN_SERVICE = "_SYMSIM_SERVICE"
_owns_process = False


def claim_process() -> None:
    """Note that this process is symsim's own, and not that of a program that has imported it."""
    global _owns_process
    _owns_process = True


def owns_process() -> bool:
    """Tell whether symsim may take over the signals of this process."""
    return _owns_process


def start_helper(
    script: str, *arguments: str, site: bool = False, **options: Any
) -> subprocess.Popen[bytes]:
    """Run one of our scripts in a fresh Python, with pipes to its standard input and output.

    Ctrl-C goes to the parent, which stops its helpers. ``site`` is for one that imports symsim.
    The ``options`` are those of ``Popen``.
    """
    import subprocess

    flags = "-I" if site else "-IS"
    flags += "B" if sys.dont_write_bytecode else ""  # -I ignores the variable that says so
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    options = {**pipes, "env": child_environment(), "start_new_session": True, **options}
    return subprocess.Popen([sys.executable, flags, script, *arguments], **options)


def run_tool(
    words: Sequence[str | os.PathLike[str]], **options: Any
) -> subprocess.CompletedProcess[Any]:
    """Run a program of this machine to its end. Raise ``SubprocessError`` if it fails or hangs.

    The ``options`` are those of ``subprocess.run``.
    """
    import subprocess

    options = {"env": child_environment(), "check": True, "timeout": 60, **options}
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, **options)


def start_service(module: str, **options: Any) -> subprocess.Popen[bytes]:
    """Call ``serve`` of one of our modules in a fresh Python, which imports what this one would.

    It never imports the caller's ``__main__``, so it works from a notebook or an unguarded script.
    """
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import serve; serve()"
    env = {**child_environment(), _IN_SERVICE: "1"}
    return start_helper("-c", code, *map(os.path.abspath, sys.path), site=True, env=env, **options)


def has_spare_core() -> bool:
    """Tell whether a child would have a core to run on. A service already shares them."""
    return count_cores() > 1 and _IN_SERVICE not in os.environ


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
