"""Builds the inputs of a link, and lets the real linker judge the simulation."""

import os
import re
import shlex
from dataclasses import dataclass
from unittest import mock

import symsim
from tests.support.tools import need, run
from tests.support.workshop import Workshop

CALLS_F = "int f(void); int main(void) { return f(); }"
DEFINES_F = "int f(void) { return 0; }"
MSVC = ("-O1", "-fno-exceptions", "-fno-builtin", "-fno-rtti", "-fno-threadsafe-statics")
LLD_LINK = "lld-link /entry:start /subsystem:console /out:app.exe"
FIX = "fix (tried): "


@dataclass
class Outcome:
    """``members`` are pairs of an archive's file name and a member's. None means unknown."""

    ok: bool
    members: list | None
    needed: tuple | None
    log: str = ""


class Bench(Workshop):
    def __init__(self, folder):
        super().__init__(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = {"PATH": os.environ["PATH"]}

    @property
    def system(self):
        return symsim.System(cwd=self.folder, env=self.env)

    def object(self, name, source, *flags, cxx=False):
        return self.compile(name, source, "-c", "-fPIC", *flags, cxx=cxx)

    def assemble(self, name, text):
        self.run("as", "-o", name, input=text + '\n.section .note.GNU-stack,"",@progbits\n')
        return self / name

    def coff(self, name, source, *flags, cxx=False, machine="x86_64"):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        target, language = f"--target={machine}-pc-windows-msvc", "c++" if cxx else "c"
        self.run(
            "clang",
            target,
            *MSVC,
            *flags,
            "-w",
            "-c",
            "-x",
            language,
            "-",
            "-o",
            name,
            input=source,
        )
        return self / name

    def archive(self, name, *members, mode="rcs", **sources):
        """Members are existing objects, or ``stem="C source"``."""
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        built = [self.object(f".obj/{name}/{stem}.o", text) for stem, text in sources.items()]
        self.run("ar", mode, name, *members, *built)
        return self / name

    def lib(self, name, *members, cxx=False, **sources):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        built = [self.coff(f".obj/{stem}.obj", text, cxx=cxx) for stem, text in sources.items()]
        names = [os.path.relpath(self / member, self.folder) for member in (*members, *built)]
        self.run(need("llvm-lib", "llvm-lib-14"), f"/out:{name}", *names)
        return self / name

    def run(self, program, *words, **options):
        for linker in re.findall(r"-fuse-ld=(\w+)", " ".join(map(str, words))):
            need(f"ld.{linker}")
        return run(need(program), *words, cwd=self.folder, env=self.env, **options)

    def link(self, line):
        return symsim.link(line, system=self.system)

    def check(self, line, **options):
        return self.link(line).check(**options)

    def real(self, line):
        """Run a command, and read what the linker says that it took."""
        words = shlex.split(line)
        if words[0] == "lld-link":
            done = self.run(*words, "/verbose", check=False)
            pattern = r"Reading (\S+\.lib)\((\S+?)\)"
            members = _pairs(re.findall(pattern, done.stdout + done.stderr))
            return Outcome(done.returncode == 0, members, None, done.stdout + done.stderr)
        is_mold = "mold" in line
        options = ["--Map=real.map"] if is_mold else ["-t", "-t"]
        options = options if "ld" in words[0] else [f"-Wl,{option}" for option in options]
        done = self.run(*words, *options, "-o", "real.out", check=False)
        if done.returncode:
            return Outcome(False, None, None, done.stderr)
        trace = (self / "real.map").read_text() if is_mold else done.stdout
        members = re.findall(r"(?m)^\((.+)\)(.+)$", trace) + re.findall(
            r"(\S+\.a)\((\S+?)\)", trace
        )
        members = _pairs(dict.fromkeys(members) if is_mold else members)
        is_elf = "mingw" not in line and "-r" not in words
        needed = symsim.read(self / "real.out").needed if is_elf else None
        return Outcome(True, members, needed, done.stderr)

    def judge(self, link):
        """Return a report without the search for fixes, which takes most of the time."""
        with mock.patch("symsim._judge.judge.MAX_ADVISED_IN_A_LINK", 0):
            return link.check()

    def agree(self, line, *, ok=None):
        """Hold the simulation to the real link, and return its report."""
        real, link = self.real(line), self.link(line)
        report = self.judge(link)
        assert report.ok == real.ok, f"{line}\n{report}\n{real.log}"
        assert ok in (None, real.ok), real.log
        if real.ok:
            ours = [pair for pair in _pairs(link.members) if not pair[1].endswith(".dll")]
            theirs = [pair for pair in real.members if not pair[1].endswith(".dll")]
            assert ours == theirs, f"{line}: {sorted(set(ours) ^ set(theirs))}"
            assert real.needed in (None, link.needed), f"{line}: {real.needed} {link.needed}"
        return report


def _pairs(members):
    return sorted((os.path.basename(archive), os.path.basename(name)) for archive, name in members)


def fix_of(finding):
    """Return the first fix that was tried, without its label."""
    fixes = [hint.removeprefix(FIX) for hint in finding.hints if hint.startswith(FIX)]
    assert fixes, str(finding)
    return fixes[0]


def said(finding):
    return "\n".join((finding.message, *finding.hints))
