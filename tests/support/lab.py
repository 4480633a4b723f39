"""Builds a scenario, runs it under a real loader, and holds symsim to what happened."""

import os
import re
import shutil
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import symsim
from tests.support.agreement import assert_agreement
from tests.support.oracle import Observation, observe
from tests.support.targets import as_superuser
from tests.support.tools import need, run
from tests.support.workshop import Workshop

MISSING, UNLOADABLE = "missing-library", "unloadable-library"
NO_VERSION, UNRESOLVED = "missing-version", "unresolved-symbol"
RESIZED = "resized-symbol"
LOAD_RULES = (MISSING, UNLOADABLE, NO_VERSION, UNRESOLVED, RESIZED)
PT_DYNAMIC, PT_TLS, PT_GNU_STACK = 2, 7, 0x6474E551
F = "int f(void) { return 0; }"
USE_F = "int f(void); int use_f(void) { return f(); }"
V = "int v = 1;"
USE_V = "extern int v; int use_v(void) { return v; }"


@dataclass
class Dlopen:
    """A call of dlopen. ``caller`` is the library that defines open_from()."""

    name: str
    scope: str = "local"
    lazy: bool = False
    deepbind: bool = False
    noload: bool = False
    caller: str | None = None

    def words(self):
        flags = {"G": self.scope == "global", "L": self.lazy, "D": self.deepbind, "N": self.noload}
        return "".join(k for k, on in flags.items() if on), self.name, self.caller or ""

    def apply(self, process):
        options = dict(vars(self))
        return process.open(options.pop("name"), **options)


@dataclass
class Result:
    """A scenario on which symsim and the loader agree. Paths count from its folder."""

    process: symsim.Process
    real: Observation
    report: symsim.Report
    prefix: str

    @property
    def loaded(self):
        """The scenario's own libraries, in load order."""
        paths = [m.path for m in self.process.modules[1:] if m.loaded]
        own = [path for path in paths if not re.search(r"/(lib(c|dl)\.so|ld-)[^/]*$", path)]
        return [path.removeprefix(self.prefix) for path in own]

    @property
    def error(self):
        """All that the real loader complained of."""
        return self.real.messages + "\n".join(step.error for step in self.real.steps if step.error)

    def providers(self, name, importer="app"):
        found = self.process.bindings(name=name, importer=importer)
        return {b.provider and b.provider.name for b in found if b.importer.loaded}

    def provider(self, name, importer="app"):
        (only,) = self.providers(name, importer)
        return only


class Lab(Workshop):
    """A workshop whose programs are the probe, and whose libraries need no C library."""

    def __init__(self, folder, target):
        super().__init__(Path(folder).resolve(), cc=target.cc)
        self.target = target
        self.is_musl = target.libc == "musl"

    def library(self, name, source="", *flags, **options):
        fast = ("-nostdlib", "-fno-use-linker-plugin", "-pipe")
        return super().library(name, source, *fast, *flags, **options)

    def program(self, name="app", source="", *flags, **options):
        libdl = () if self.is_musl or self.target.version >= (2, 34) else ("-ldl",)
        own = (self.target.probe, *self.target.flags, "-fno-use-linker-plugin", *libdl)
        return super().program(name, source, *own, *flags, **options)

    def local_program(self, source="", *flags, **options):
        """Build ``app``, which finds all libraries beside itself."""
        return self.program("app", source, *flags, rpath="$ORIGIN", **options)

    def place(self, *folders, name="liba.so"):
        """Put the same library into several folders, and return the first."""
        first = f"{folders[0]}/{name}"
        self.library(first)
        self.copy(first, *(f"{folder}/{name}" for folder in folders[1:]))
        return first

    def copy(self, name, *copies):
        for copy in copies:
            self.write(copy, (self / name).read_bytes()).chmod(0o755)

    def link(self, name, target):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).symlink_to(target)

    def patch(self, name, offset, data):
        with open(self / name, "r+b") as stream:
            stream.seek(offset)
            stream.write(data)

    def patchelf(self, name, *words):
        run(need("patchelf"), *words, self / name)

    def segments(self, name, kind):
        """Return (place of the header, offset, size) for the program headers of one type."""
        data = (self / name).read_bytes()
        start, count = struct.unpack_from("<Q16xH", data, 32)
        places = [start + 56 * index for index in range(count)]
        rows = [(place, *struct.unpack_from("<I4xQ16xQ", data, place)) for place in places]
        return [(place, offset, size) for place, found, offset, size in rows if found == kind]

    def retag(self, name, old, new):
        """Turn the first dynamic entry with one tag into another tag, and return its value."""
        ((_, offset, size),) = self.segments(name, PT_DYNAMIC)
        entries = list(struct.iter_unpack("<QQ", (self / name).read_bytes()[offset:][:size]))
        index = [tag for tag, _ in entries].index(old)
        self.patch(name, offset + 16 * index, struct.pack("<Q", new))
        return entries[index][1]

    def demand_unknown_cpu(self, name):
        """Raise the note of a library built with -z x86-64-v2 above every CPU's level."""
        note = struct.pack("<III", 0xC0008002, 4, 2)
        self.patch(name, (self / name).read_bytes().index(note) + 8, b"\x10")

    def judge(self, *opens, program="app", env=None, cwd=".", fails=None, warns=None):
        """Compare a start and some opens with the real loader, and check() with the outcome.

        ``fails`` and ``warns`` name the rule that check() must report; else it must be silent.
        """
        result = self.compare(*opens, program=program, env=env, cwd=cwd)
        expected = {(fails, "error"), (warns, "warning")} - {(None, "error"), (None, "warning")}
        found = {
            (finding.rule, finding.severity)
            for finding in result.report.findings
            if finding.severity != "note"
        }
        assert found == expected, f"{result.report}\n{result.error}"
        return result

    def compare(self, *opens, program="app", env=None, cwd="."):
        calls = [call if isinstance(call, Dlopen) else Dlopen(str(call)) for call in opens]
        env = self.environment({name: str(value) for name, value in (env or {}).items()})
        path, cwd = self.inside(program), self.inside(cwd)
        command = [path, *(word for call in calls for word in call.words())]
        real = observe(self.execute(command, {**env, "LD_DEBUG": "bindings"}, cwd), path, cwd)
        processes = [symsim.load(path, system=self.system(env=env, cwd=cwd))]
        for call in calls[: len(real.steps)]:  # up to the one that killed the process, if any
            processes.append(call.apply(processes[-1]))
        report = processes[-1].check(select=LOAD_RULES)
        result = Result(processes[-1], real, report, self.inside(".").rstrip("/") + "/")
        assert_agreement(processes, result)
        return result

    def simulate(self, **options):
        """Start ``app`` in symsim alone."""
        system = self.system(env=self.environment({}), **options)
        return symsim.load(self.inside("app"), system=system)

    def inside(self, name):
        return str(self.folder / name)

    def environment(self, env):
        return self.target.environment(env)

    def execute(self, command, env, cwd):
        return self.target.execute(command, env, cwd)

    def system(self, **options):
        return self.target.system(self.folder, **options)


class RootLab(Lab):
    """A lab whose folder is a whole machine: chroot runs it, and symsim gets it as a root."""

    def __init__(self, folder, target):
        super().__init__(folder, target)
        self._superuser = as_superuser()
        self.user = 0
        self.write("etc/ld.so.conf", "")
        self._install(target.loader, target.loader)
        if not self.is_musl:
            listing = run(target.loader, "--help", check=False).stdout
            folders = re.findall(r"  (/\S+) \(system search path\)", listing)
            self.defaults = [folder[1:] for folder in folders] or ["lib64", "usr/lib64"]
            source = target.libraries or Path(target.loader).resolve().parent
            for name in ("libc.so.6", "libdl.so.2"):
                self._install(f"{source}/{name}", f"{self.defaults[0]}/{name}")

    def _install(self, source, name):
        path = self / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, path)

    def ldconfig(self, *folders, flags=()):
        self.write("etc/ld.so.conf", "".join(f"/{folder}\n" for folder in folders))
        run(*self._superuser, self.target.ldconfig, "-X", *flags, "-r", self.folder)

    def inside(self, name):
        return os.path.normpath(f"/{name}")

    def environment(self, env):
        return env

    def execute(self, command, env, cwd):
        """The variables are set last, as they would steer chroot's own loader too."""
        enter = "import os, sys; os.chroot(sys.argv[1]); os.chdir(sys.argv[2]); "
        start = f"os.setuid({self.user}); os.execve(sys.argv[3], sys.argv[3:], {env!r})"
        python = (sys.executable, "-SI", "-c", enter + start)
        return run(*self._superuser, *python, self.folder, cwd, *command, check=False)

    def system(self, **options):
        return symsim.System(root=self.folder, **options)


def lab_fixture(kind, *names):
    """Return a fixture that makes a lab for each of these targets."""

    @pytest.fixture(params=names)
    def fixture(request, tmp_path, find_target):
        return kind(tmp_path, find_target(request.param))

    return fixture
