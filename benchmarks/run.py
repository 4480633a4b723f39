"""Measures symsim against its speed targets, beside its peers: ``make benchmark``.

Name some of the SECTIONS below to run only those. symsim keeps no cache on disk, so every run is a
first run.
"""

import compileall
import json
import statistics
import sys
import sysconfig
import tempfile
from pathlib import Path
from timeit import timeit

from benchmarks import calls, growth, odr, ratios
from benchmarks.measure import RUNS, SYMSIM, Cost, measure, measure_once, show
from tests.real.installs import venv, wheels
from tests.support.tools import run


def library():
    python = venv("torch==2.13.0", "numpy")
    subject = next(python.parent.parent.glob("lib/*/site-packages/torch/lib/libtorch_python.so"))
    lddtree = "import sys, pathlib, auditwheel.lddtree as t; t.ldd(pathlib.Path(sys.argv[1]))"
    commands = {
        "symsim check": (*SYMSIM, "check", subject, "--host", python),
        "import lief": (sys.executable, "-c", "import lief"),
        "ldd -r (runs the loader)": ("ldd", "-r", subject),
        "auditwheel (no symbols)": (venv("auditwheel"), "-c", lddtree, subject),
    }
    show("libtorch_python.so", measure(commands, RUNS), ("symsim check", "import lief", 3, 300))


def imports():
    for module, specs in (
        ("torch", ("torch==2.13.0", "numpy")),
        ("tensorflow", ("tensorflow-cpu==2.18.0",)),
    ):
        python = venv(*specs)
        commands = {
            "symsim import": (*SYMSIM, "import", module, "--python", python),
            "the real import": (python, "-c", f"import {module}"),
        }
        show(f"import {module}", measure(commands, RUNS), (*commands, 1, 800))


def record():
    """The record alone, without symsim's own start and its diagnosis."""
    from symsim import System
    from symsim._evidence.run.command import record_command

    command = [str(venv("torch==2.13.0", "numpy")), "-c", "import torch"]
    system, seconds = System.host(), {"symsim run": [], "the real import": []}
    for _ in range(3 * RUNS):
        seconds["symsim run"].append(timeit(lambda: record_command(command, system), number=1))
        seconds["the real import"].append(timeit(lambda: run(*command), number=1))
    costs = {name: Cost(statistics.median(each), 0) for name, each in seconds.items()}
    show("recording import torch", costs, (*costs, 1.1, None))


def scan():
    programs = [p for p in sorted(Path("/usr/bin").iterdir()) if p.is_file() and is_elf(p)]
    programs = list({program.resolve(): program for program in programs}.values())
    loop = 'for program; do ldd -r "$program"; done; true'
    commands = {
        "symsim check": (*SYMSIM, "check", *programs),
        "a loop of ldd -r": ("sh", "-c", loop, "sh", *programs),
    }
    costs = measure(commands, RUNS, statuses=(0, 1))
    show(f"{len(programs)} programs in /usr/bin", costs, (*commands, 1, None))


def folder():
    top = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
    found = [p for p in sorted(top.rglob("*.so*")) if not p.is_symlink() and p.is_file()]
    libraries = list(filter(is_elf, found))
    loop = 'for library; do ldd -r "$library"; done; true'
    commands = {
        "symsim check": (*SYMSIM, "check", top),
        "a loop of ldd -r": ("sh", "-c", loop, "sh", *libraries),
    }
    costs = measure(commands, RUNS, statuses=(0, 1))
    show(f"{len(libraries)} libraries in {top}", costs, (*commands, 0.4, 800))


HIGHS = ("ortools==9.15.6755", "highspy==1.15.1")
SOLVER = "ortools.sat.python.cp_model"


def diagnosis():
    python = ("--python", venv(*HIGHS))
    commands = {
        "with highspy": (*SYMSIM, "import", "highspy", SOLVER, *python),
        "ortools alone": (*SYMSIM, "import", SOLVER, *python),
    }
    show("a failing import", measure(commands, RUNS, statuses=(0, 1)), (*commands, 2, 800))


def releases():
    """The other side knows the answer. It imports, installs that aside, and imports again."""
    python = venv(*HIGHS)
    tried = (*SYMSIM, "import", "highspy", SOLVER, "--python", python, "--try-releases")
    [finding, *_] = json.loads(run(*tried, "--format", "json", check=False).stdout)["findings"]
    pins = [word for word in finding["fixes"][0]["command"] if "==" in word]
    script = (
        'export PYTHONPATH=$(mktemp -d); trap "rm -r $PYTHONPATH" EXIT; code=$1; shift; '
        '! "$0" -c "$code" && "$0" -m pip install --no-cache-dir --no-deps -t $PYTHONPATH "$@" '
        '&& "$0" -c "$code"'
    )
    commands = {
        "symsim --try-releases": tried,
        "pip install, and import": ("sh", "-c", script, python, f"import highspy, {SOLVER}", *pins),
    }
    show(f"finding {' '.join(pins)}", measure(commands, RUNS, statuses=(0, 1)), (*commands, 1, 800))


def what_if():
    """The other side copies the environment, installs the wheel there, and imports."""
    python = venv("pymongoarrow==1.5.2", "pyarrow==17.0.0", "pymongo")
    version = sysconfig.get_python_version()
    [wheel] = wheels("pyarrow==18.1.0", platform="manylinux2014_x86_64", python=version)
    prefix, asked = python.parents[1], (*SYMSIM, "import", "pymongoarrow.lib", "--python", python)
    script = (
        'copy=$(mktemp -d); trap "rm -r $copy" EXIT; cp -a "$0/." $copy; cd $copy; '
        'bin/python -m pip install --no-index --no-deps "$1"; '
        'bin/python -c "import pymongoarrow.lib"'
    )
    commands = {
        "symsim import": asked,
        "symsim import --with": (*asked, "--with", wheel),
        "copy, install and import": ("sh", "-c", script, prefix, wheel),
        "symsim diff ENV --with": (*SYMSIM, "diff", prefix, "--with", wheel),
    }
    show("upgrading pyarrow", measure(commands, RUNS, statuses=(0, 1)))


def notebook():
    subjects = {
        "ls": "symsim.load('/bin/ls')",
        "torch": f"symsim.load_python('torch', python={str(venv('torch==2.13.0', 'numpy'))!r})",
    }
    questions = ("modules", "table('bindings')", "table('exports')", "explore()._repr_html_()")
    for name, load in subjects.items():
        commands = {
            call: (sys.executable, "-c", f"import symsim; {load}.{call}") for call in questions
        }
        show(f"loading {name}, and then", measure(commands, RUNS))


def is_elf(path):
    with path.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def start():
    commands = {
        "python": (sys.executable, "-c", "pass"),
        "import symsim": (sys.executable, "-c", "import symsim"),
        "symsim --help": (*SYMSIM, "--help"),
    }
    show("start-up", measure(commands, RUNS))


def grow():
    """Start-up would flatter the ratios, so it is left out of both time and memory."""
    print("\nten times the input (the target is 12x at most)")
    for build, size in growth.DIMENSIONS.items():
        with tempfile.TemporaryDirectory() as scratch:
            calls = []
            for count in (2, size, 10 * size):
                Path(scratch, str(count)).mkdir()
                calls.append(build(Path(scratch, str(count)), count))
            small, large = (net_cost(calls[0], call) for call in calls[1:])
        print(
            f"  {build.__name__:<10}{size:>7,}: {small[0]:5.2f} s {small[1]:5.1f} MB"
            f"{10 * size:>9,}: {large[0]:5.2f} s {large[1]:6.1f} MB"
            f"   {large[0] / small[0]:4.1f}x time {large[1] / small[1]:4.1f}x memory"
        )


def net_cost(warm_up, call):
    """Return the median seconds of a call in a new process, and the peak that it allocates."""
    prelude = f"import time, tracemalloc, symsim; {warm_up}"
    timed = f"t = time.perf_counter(); assert {call}.ok; print(time.perf_counter() - t)"
    traced = f"tracemalloc.start(); {call}; print(tracemalloc.get_traced_memory()[1] / 2**20)"

    def figure(code):
        return float(run(sys.executable, "-c", f"{prelude}; {code}").stdout)

    return statistics.median(figure(timed) for _ in range(RUNS)), figure(traced)


LOG_LINES = {
    "plain": "2025-01-02T03:04:05Z INFO request {0} was served in 12 ms\n",
    "a library in each line": "gcc -Werror -shared o{0}.o -o build/lib{0}.so.1 -L/opt/lib\n",
    "a failure in each line": "Error: lib{0}.so: cannot open shared object file: No such file\n",
    "one line": "f(x{0}) lib.so ",
}


def logs():
    print("\na log of 100 MB, with a failure in the middle")
    for name, line in LOG_LINES.items():
        with tempfile.NamedTemporaryFile("w", suffix=".log") as log:
            half = (50 << 20) // len(line.format(500_000))
            log.writelines(map(line.format, range(half)))
            log.write("\n/bin/sh: symbol lookup error: /bin/sh: undefined symbol: gone\n")
            log.writelines(map(line.format, range(half, 2 * half)))
            log.flush()
            cost = measure_once((*SYMSIM, "check", log.name), statuses=(1,))
        print(f"  {name:<28} {cost.seconds:7.2f} s {cost.megabytes:7.0f} MB")


# A child's peak memory is never below ours, so the sections that make this process grow come last.
SECTIONS = {
    "library": library,
    "imports": imports,
    "scan": scan,
    "start": start,
    "diagnosis": diagnosis,
    "releases": releases,
    "what-if": what_if,
    "notebook": notebook,
    "folder": folder,
    "scripts": ratios.scripts,
    "broken": ratios.broken,
    "different-faults": ratios.different_faults,
    "lost-library": ratios.lost_library,
    "many-names": ratios.many_names,
    "graph": ratios.graph,
    "tiny": ratios.tiny,
    "explain": ratios.explain,
    "build-logs": ratios.build_logs,
    "calls": calls.everything,
    "odr": odr.speed,
    "logs": logs,
    "growth": grow,
    "record": record,
}

if __name__ == "__main__":
    compileall.compile_dir(Path(__file__).parent.parent / "symsim", quiet=1)  # as an install does
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
