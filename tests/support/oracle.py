"""Asks the real loader what it does: through its own log, or through tests/support/probe.c."""

import os
import re
from dataclasses import dataclass, field

from tests.support.tools import run

TRACE = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1", "LD_BIND_NOW": "1", "LD_DEBUG": "bindings"}
_BINDING = re.compile(
    r"^ *(\d+):\tbinding file (.*) \[0\] to (.*) \[0\]: \w+ symbol `([^']*)'", re.MULTILINE
)
_LISTED = re.compile(r"^\t(?:.* => )?(.*) \(0x[0-9a-f]+\)$", re.MULTILINE)
_LOG_LINE = re.compile(r"^ *\d+:\t.*\n", re.MULTILINE)


def is_vdso(name):
    return name in ("", "linux-vdso.so.1", "linux-gate.so.1")


def logged_bindings(log):
    """Return (importer, symbol, provider) for each line of LD_DEBUG=bindings."""
    return [(user, name, provider) for _, user, provider, name in _BINDING.findall(log)]


@dataclass
class Trace:
    """What glibc's trace mode shows. ``bindings`` are (importer, symbol, provider)."""

    libraries: list
    bindings: set
    missing_libraries: set
    undefined: set


def trace(program, env=None):
    """Trace a trusted, dynamic program that is not set-id. None of its code runs."""
    done = run(program, env={**(env or {}), **TRACE}, check=False)
    return Trace(
        libraries=[path for path in _LISTED.findall(done.stdout) if not is_vdso(path)],
        bindings={
            (user, name, provider)
            for _, user, provider, name in _BINDING.findall(done.stderr)
            if not is_vdso(user)
        },
        missing_libraries=set(re.findall(r"\t(.*) => not found", done.stdout)),
        undefined={
            (user, name)
            for name, user in re.findall(r"undefined symbol: ([^,\t]*).*\t\((.*)\)", done.stderr)
        },
    )


def simulated_trace(process):
    """Return a process in the terms of ``trace``."""
    bindings = list(process.bindings())
    return Trace(
        libraries=[module.path for module in process.modules[1:]],
        bindings={
            (b.importer.path, b.symbol.name, b.provider.path) for b in bindings if b.provider
        },
        missing_libraries={d.name for d in process.dependencies if d.provider is None},
        undefined={
            (b.importer.path, b.symbol.name)
            for b in bindings
            if b.provider is None and b.symbol.binding != "weak"
        },
    )


@dataclass
class Step:
    """The probe's view after start-up or after one dlopen.

    ``slots`` holds ((importer, symbol, is a call), provider, offset); ``logged`` holds the
    triples that glibc logged during the step.
    """

    error: str
    objects: list = field(default_factory=list)
    slots: list = field(default_factory=list)
    logged: set = field(default_factory=set)


@dataclass
class Observation:
    """One real run of the probe. ``steps`` is empty if the program did not start."""

    steps: list
    code: int
    messages: str
    output: list


def observe(done, program, cwd):
    """Read a finished run of the probe."""

    def absolute(name):
        return os.path.join(cwd, re.sub(r"^(\./)+", "", name))

    steps, output, listed = [], [], []
    for line in done.stdout.splitlines():
        kind, *words = line.split("\t")
        if kind == "step":
            steps.append(Step(error=words[0]))
            listed = []
        elif kind == "object":
            listed.append(absolute(words[0]) if listed else program)
            if len(listed) == 1 or not is_vdso(words[0]):
                steps[-1].objects.append(listed[-1])
        elif kind == "slot":
            importer, name, is_call, provider, offset = words
            reference = (listed[int(importer)], name, is_call == "1")
            steps[-1].slots.append((reference, listed[int(provider)], int(offset)))
        else:
            output.append(line)
    *parts, _ = re.split(r"end of step\t(\d+)\n", done.stderr)
    for step, log, pid in zip(steps, parts[::2], parts[1::2], strict=True):
        step.logged = {
            (absolute(user), name, absolute(provider))
            for logger, user, provider, name in _BINDING.findall(log)
            if int(logger) == int(pid) and not is_vdso(user)
        }
    messages = re.sub(r"end of step.*\n", "", _LOG_LINE.sub("", done.stderr))
    return Observation(steps=steps, code=done.returncode, messages=messages, output=output)
