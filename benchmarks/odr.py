"""The rule odr-violation: its speed beside llvm-dwarfdump, and its cases beside gold and -Wodr.

``python -m benchmarks.odr [speed] [peers]``
"""

import re
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure_once
from tests.odr.builds import Built, alarms, builds_of
from tests.odr.cases import SOUND, UNDECIDED, VIOLATIONS
from tests.real.installs import cached
from tests.real.sources import debian_source
from tests.support.tools import run

MEGABYTES = 100
SYMSIM = (sys.executable, "-m", "symsim")
GOLD = ("-fuse-ld=gold", "-Wl,--detect-odr-violations")
SOURCES = (
    "googletest/src/gtest-all.cc",
    "googlemock/src/gmock-all.cc",
    "googlemock/test/gmock_link_test.cc",
)


def dwarf_size(path):
    sizes = re.findall(r"(?m)^\.debug_\w+ +(\d+)", run("size", "-A", path).stdout)
    return sum(map(int, sizes)) / 2**20


def renamed(data, number):
    for word in (b"testing", b"Mock", b"LinkTest"):
        data = data.replace(word, word[: -len(number)] + number)
    return data


def large_library(compiler):
    """Link copies of GoogleTest's objects, each renamed so that no definition repeats."""

    def build(folder):
        folder.mkdir()
        source = debian_source("googletest")
        parts = [
            source / part / sub for part in ("googletest", "googlemock") for sub in ("", "include")
        ]
        for name in SOURCES:
            run(
                compiler, "-g", "-fPIC", "-c", *(f"-I{p}" for p in parts), source / name, cwd=folder
            )
        originals, copies = [path.read_bytes() for path in folder.glob("*.o")], []
        while not copies or dwarf_size(folder / "big.so") < MEGABYTES:
            for data in originals * 2:
                number = b"%03d" % (len(copies) // len(originals))
                copies.append(folder / f"copy{len(copies)}")
                copies[-1].write_bytes(renamed(data, number))
            run(
                "g++", "-fuse-ld=lld", "-shared", "-Wl,-z,muldefs", *copies, "-o", folder / "big.so"
            )
        run("strip", "-g", folder / "big.so", "-o", folder / "plain.so")
        for path in copies:
            path.unlink()

    return cached("odr-benchmark", [compiler, str(MEGABYTES)], build)


def show_cost(name, *command):
    """Print the least processor time of three runs, which other work disturbs least."""
    costs = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        megabytes = measure_once(command, statuses=(0, 1)).megabytes
        costs.append((sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, megabytes))
    print(f"  {name:<44} {min(costs)[0]:7.2f} s {min(costs)[1]:7.0f} MB")


def speed():
    for compiler in ("g++", "clang++"):
        folder = large_library(compiler)
        big, plain = folder / "big.so", folder / "plain.so"
        print(f"\n{dwarf_size(big):.0f} MB of DWARF from {compiler}")
        show_cost("symsim check", *SYMSIM, "check", big)
        show_cost("llvm-dwarfdump", "llvm-dwarfdump", big)
        show_cost("symsim check, without debug information", *SYMSIM, "check", plain)
        show_cost("the same, ignoring the rule", *SYMSIM, "check", plain, "--ignore=odr-violation")


def says(built, words, *options):
    return words in built.bench.run(*built.line.split(), *options).stderr


def peers():
    """Print the table of docs/accuracy.md. Each tool gets GCC's objects, if a case has those."""
    print("\n| Case | Misbehaves | symsim | gold | `-Wodr` |\n|---|---|---|---|---|")
    for case in (*VIOLATIONS, *UNDECIDED, *SOUND):
        build = next(b for b in ("gcc", "gcc-so", "mixed") if b in builds_of(case))
        with tempfile.TemporaryDirectory() as scratch:
            plain = Built(Path(scratch, "plain"), case, build, "-gdwarf-4")  # gold needs it
            found = [alarms(plain.report()), says(plain, "ODR violation", *GOLD)]
            if build != "mixed":  # Clang's objects cannot take part in GCC's LTO
                found.append(
                    says(
                        Built(Path(scratch, "lto"), case, build, "-flto"),
                        "[-Wodr]",
                        "-flto",
                        "-Wodr",
                    )
                )
        words = ("alarm", "silent") if case in SOUND else ("found", "missed")
        cells = [*(words[not each] for each in found), "cannot be used"][:3]
        print(f"| {case.name} | {'no' if case in SOUND else 'yes'} | {' | '.join(cells)} |")


if __name__ == "__main__":
    for section in sys.argv[1:] or ("speed", "peers"):
        {"speed": speed, "peers": peers}[section]()
