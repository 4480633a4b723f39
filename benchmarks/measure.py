"""Times whole commands, each in a new process."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import psutil

RUNS = 3
SYMSIM = (sys.executable, "-m", "symsim")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure_once(command, statuses=(0,)):
    """Return the wall time, and the peak memory of the command's largest process."""
    started = time.perf_counter()
    process = _start(command)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise SystemExit(f"{command[:4]} ended with status {process.returncode}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def peak_of_all(command):
    """Return the most megabytes that a command and its children hold at once.

    A page that they share counts once (it is the sum of their PSS). Sampling slows the command.
    """
    process, peak = _start(command), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):  # one of them has just ended
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(0.02)
    return peak / 2**20


def _start(command):
    quiet = subprocess.DEVNULL
    return psutil.Popen(list(map(str, command)), stdout=quiet, stderr=quiet, cwd="/")


def measure(commands, runs, statuses=(0,)):
    """Run the commands in turn, so that all meet the same noise. Return each one's median.

    A first round is not timed: it fills the kernel's page cache, and samples the memory.
    """
    peaks = {name: peak_of_all(command) for name, command in commands.items()}
    rounds = [
        {name: measure_once(command, statuses) for name, command in commands.items()}
        for _ in range(runs)
    ]
    return {
        name: Cost(
            statistics.median(costs[name].seconds for costs in rounds),
            max(peaks[name], *(costs[name].megabytes for costs in rounds)),
        )
        for name in commands
    }


def show(title, costs, target=None):
    """Print one comparison. ``target`` is (symsim's row, the yardstick's row, times, megabytes)."""
    print(f"\n{title}")
    for name, cost in costs.items():
        print(f"  {name:<28} {cost.seconds:7.2f} s {cost.megabytes:7.0f} MB")
    if target:
        ours, yardstick, times, megabytes = target
        ratio = costs[ours].seconds / costs[yardstick].seconds
        holds = ratio <= times and costs[ours].megabytes <= (megabytes or float("inf"))
        limit = f"{times}x" + (f" and {megabytes} MB" if megabytes else "")
        print(f"  {ratio:.2f}x; the target of {limit} {'holds' if holds else 'is MISSED'}")
