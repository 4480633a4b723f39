"""Times the paths that people call against their nearest yardstick, each in a fresh process."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import RUNS, SYMSIM, measure, show
from tests.real.installs import venv
from tests.support.tools import run
from tests.support.workshop import Workshop

SCIENCE = ("numpy", "scipy", "scikit-learn", "pandas", "matplotlib", "pyarrow")
IMPORTS = {
    "torch": ("torch==2.13.0", "numpy"),
    "tensorflow": ("tensorflow-cpu==2.18.0",),
    "scipy.stats, sklearn": SCIENCE,
    "pandas": SCIENCE,
    "matplotlib.pyplot": SCIENCE,
    "pyarrow.dataset": SCIENCE,
}
CALLS = "int f(void); int main(void) { return f(); }"


def scripts():
    """The yardstick is the real import, with its bytecode, and then ``import lief``."""
    for modules, specs in IMPORTS.items():
        python, names = venv(*specs), modules.split(", ")
        code = f"import symsim; symsim.load_python(*{names!r}, python={str(python)!r}).check()"
        both = f'"$0" -c "import {modules}" && "$1" -c "import lief"'
        commands = {
            "load_python().check()": (sys.executable, "-c", code),
            "the real import, and lief": ("sh", "-c", both, python, sys.executable),
        }
        show(f"import {modules} in a script", measure(commands, RUNS), (*commands, 1, 800))


def broken():
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(scratch)
        library = shop.library("one-1/sound/libfoo.so.1", "int f(void) { return 0; }")
        app = shop.program("app", CALLS, needs=[library], rpath="$ORIGIN")
        folders = [shop / "two-1/broken", library.parent]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
            for number in range(100):
                shutil.copy(app, folder / f"app{number}")
        commands = {f"100 {each.name} programs": (*SYMSIM, "check", each) for each in folders}
        show(
            "one library is missing", measure(commands, RUNS, statuses=(0, 1)), (*commands, 2, 800)
        )


def different_faults():
    """No two programs share a cause, so each gets a search of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(scratch)
        for number in range(40):
            name, call = f"libwork{number}.so", f"int work{number}(void)"
            library = shop.library(f"one-1/sound/{name}", f"{call} {{ return 0; }}")
            main = f"{call}; int main(void) {{ return work{number}(); }}"
            app = shop.program(f"one-1/sound/app{number}", main, needs=[library], rpath="$ORIGIN")
            shutil.copy(app, shop.library(f"two-1/broken/{name}").parent)
        folders = (shop / "two-1/broken", shop / "one-1/sound")
        commands = {f"40 {each.name} programs": (*SYMSIM, "check", each) for each in folders}
        times = measure(commands, RUNS, statuses=(0, 1))
        show("each lacks another symbol", times, (*commands, 2, 800))


def lost_library():
    """VTK has over 300 libraries and extension modules, and nearly all need this one."""
    whole = next(venv("vtk==9.5.2").parent.parent.glob("lib/*/site-packages"))
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"without it": Path(scratch, "one-1/site"), "whole": Path(scratch, "two-1/site")}
        for folder in folders.values():
            shutil.copytree(whole, folder)
        for path in folders["without it"].glob("vtkmodules/libvtkCommonCore*"):
            path.unlink()
        commands = {name: (*SYMSIM, "check", folder) for name, folder in folders.items()}
        costs = measure(commands, RUNS, statuses=(0, 1))
        show("packages that have lost a core library", costs, (*commands, 2, 800))


def many_names():
    """A linker prints demangled names, which cost more to find than raw ones."""
    archive = run("g++", "-print-file-name=libstdc++.a").stdout.strip()
    with tempfile.TemporaryDirectory() as scratch:
        commands = {}
        for name, options in (("demangled", ["-C"]), ("raw", [])):
            listed = run("nm", "-gj", "--defined-only", *options, archive).stdout.splitlines()
            Path(scratch, name).write_text("\n".join(filter(None, listed[::40][:200])))
            commands[name] = (*SYMSIM, "find", f"@{scratch}/{name}", archive)
        show("200 names in libstdc++.a", measure(commands, RUNS, (0, 1)), (*commands, 3, 800))


def graph():
    environment = venv(*SCIENCE).parent.parent
    with tempfile.TemporaryDirectory() as scratch:
        commands = {
            "symsim graph": (*SYMSIM, "graph", environment, "-o", f"{scratch}/graph.dot"),
            "symsim check": (*SYMSIM, "check", environment),
        }
        show("an environment", measure(commands, RUNS), (*commands, 1.5, 800))


def tiny():
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(scratch)
        programs = [shop.program(f"app{number}") for number in range(3)]
        run(sys.executable, "-m", "venv", "--without-pip", shop / "env")
        site = next((shop / "env").glob("lib/*/site-packages"))
        shop.library(site / "tiny.so", "void *PyInit_tiny(void) { return 0; }")
        commands = {
            "three targets": (*SYMSIM, "check", *programs),
            "an environment": (*SYMSIM, "check", shop / "env"),
            "one target": (*SYMSIM, "check", programs[0]),
        }
        costs = measure(commands, 2 * RUNS + 1)
        for name in ("three targets", "an environment"):
            pair = {key: costs[key] for key in (name, "one target")}
            show("tiny targets", pair, (*pair, 1.2, None))


def explain():
    commands = {
        "symsim explain": (*SYMSIM, "explain", "shadowed-library"),
        "import lief": (sys.executable, "-c", "import lief"),
    }
    show("explain", measure(commands, 2 * RUNS + 1), (*commands, 0.4, None))


def build_logs():
    shapes = {"in its lines": ("gcc -c m.c\n", 200_000), "in one line": ("/src/cmake/x.o,", 30_000)}
    with tempfile.TemporaryDirectory() as scratch:
        Workshop(scratch).compile("m.o", CALLS, "-c")
        for shape, (piece, count) in shapes.items():
            commands = {}
            for name, times in (("ten times as long", 10), ("the short log", 1)):
                log = Path(scratch, f"{times}.log")
                log.write_text(f"{piece * count * times}\ngcc m.o -o app\n")
                commands[name] = (*SYMSIM, "link", log, "--cwd", scratch)
            show(f"a build log, {shape}", measure(commands, RUNS, (1,)), (*commands, 12, 800))
