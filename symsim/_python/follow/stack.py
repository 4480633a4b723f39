"""Makes room on Python's own stack for nested imports, each of which takes a dozen frames."""

from __future__ import annotations

import sys
from collections.abc import Callable


def with_stack_room(action: Callable[[], None], *, is_first: bool) -> None:
    """Do something, on a new thread if a third of this one's recursion limit is used.

    Real packages would pass the limit. Raising it would affect all of the caller's threads, while
    a new thread starts again from a depth of zero. ``is_first`` marks the outermost call.
    """
    try:
        sys._getframe(sys.getrecursionlimit() // 3)
    except ValueError:  # the stack is not that deep
        pass
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(_in_large_chunk, action).result()
    return _in_large_chunk(action) if is_first else action()


def _in_large_chunk(action: Callable[[], None]) -> None:
    action()


# CPython keeps frames in chunks of 16 KB, and maps and unmaps one whenever a call crosses the end
# of the last (push_chunk in pystate.c). Deep recursion does that all the time. A frame of just over
# 256 KB gets a chunk of 512 KB, whose rest then holds all that it calls.
_in_large_chunk.__code__ = _in_large_chunk.__code__.replace(co_stacksize=33_000)
