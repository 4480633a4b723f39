"""Runs pip or uv to list and unpack wheels. This is the only code that leads to the network.

The tool reads its own settings, so it asks the user's index with the user's credentials. It runs
with symsim's Python, because starting the inspected one would run that one's ``.pth`` files. What
it prints may hold a password, and is never quoted.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence

import attrs
from packaging.version import VERSION_PATTERN, Version

from symsim._children import run_tool

LIST_SECONDS = 60.0
FETCH_SECONDS = 600.0
_MAX_LISTED_BY_UV = 100
# What either tool prints, and what we say in its place. The first match counts.
_FAILURES = {
    r"\b401 (Client Error|Unauthorized)|error 401": "the index answers 401",
    r"\b403 (Client Error|Forbidden)|error 403": "the index answers 403",
    r"too many 5\d\d|\b5\d\d Server Error|server error \(5": "the index answers with an error",
    r"connection error|connection refused|ssl certificate|error sending request": (
        "the index cannot be reached"
    ),
    r"do not match the hashes|hash mismatch": "the wheel lacks the hash that the index gives",
    r"Wheel .* is invalid|BadZipFile|Failed to (extract|unzip)": "the wheel is corrupt",
    r"requires a different Python|does not satisfy Python": "it needs another Python",
    r"\(constraint\)": "a constraint forbids it",
}
# pip reads pip.conf in sys.prefix. It builds an sdist by running sys.executable, which it would do
# in spite of --only-binary if a constraint gave the address of one.
_RUN_PIP = """
import os, runpy, sys
sys.prefix, sys.executable = sys.argv.pop(1), os.devnull
runpy.run_module("pip", run_name="__main__")
"""


class FetchError(Exception):
    """Something could not be had. Its message says why, and quotes no setting."""


class TooSlowError(FetchError):
    """The installer was stopped, and is not to be asked again."""


@attrs.frozen(kw_only=True)
class Pip:
    """symsim's own pip, with the settings of the environment at ``prefix`` and its Python's tags.

    Every request is an ``install``, since no other command reads that section of the settings.
    """

    version: str
    abi: str
    platforms: tuple[str, ...]
    env: Mapping[str, str] = attrs.field(hash=False, repr=False)
    cwd: str | None = None
    prefix: str | None = None

    def versions(self, name: str, folder: str) -> Iterator[Version]:
        """Ask for a version that cannot exist. pip logs each wheel that it considers."""
        done = self._install(folder, LIST_SECONDS, "--dry-run", "-vv", f"{name}<0.dev0")
        found = rf"Found link .*, version: (?P<version>(?x:{VERSION_PATTERN}))$"
        for match in re.finditer(found, done.stdout, re.MULTILINE):
            yield Version(match["version"])
        # pip goes on without an index that fails. One that merely lacks the project answers 404.
        skipped = re.findall(r"Could not fetch URL \S+ (?!404)(.*)", done.stdout)
        if skipped or "to search for versions of" not in done.stdout:
            raise _explain("pip", "\n".join(skipped))

    def requirements(self, spec: str, folder: str) -> tuple[list[str], float]:
        """Return the Requires-Dist lines, and the megabytes that pip fetched to read them.

        pip 25.3 and later fetch no wheel if the index serves its metadata (PEP 658).
        """
        report = os.path.join(folder, "report.json")
        done = self._install(folder, FETCH_SECONDS, "--dry-run", "--report", report, spec)
        _check("pip", done)
        sizes = re.findall(r"Downloading .* \(([\d.]+) MB\)", done.stdout)
        with open(report, encoding="utf-8") as stream:
            metadata = json.load(stream)["install"][0]["metadata"]
        return metadata.get("requires_dist", []), sum(map(float, sizes))

    def unpack(self, _name: str, spec: str, folder: str, target: str) -> None:
        _check("pip", self._install(folder, FETCH_SECONDS, "--root", target, spec))

    def _install(
        self, folder: str, seconds: float, *words: str
    ) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-I", "-c", _RUN_PIP, self.prefix or folder, "--python="]
        command += ["install", "--no-deps", "--only-binary=:all:", "--no-compile", "--no-input"]
        command += ["--disable-pip-version-check", "--retries=1", f"--cache-dir={folder}/cache"]
        # pip takes tags only with --target, where it would drop a wheel's data files in lib/.
        # With --root too, all the files stay below that, laid out as in a prefix.
        command += [f"--target={folder}/unused", "--no-user", "--prefix="]
        command += ["--implementation=cp", f"--python-version={self.version}", f"--abi={self.abi}"]
        command += [f"--platform={tag}" for tag in self.platforms]
        overrides = {"PIP_REQUIREMENT": os.devnull, "PIP_REQUIRE_VIRTUALENV": "0", "PIP_QUIET": "0"}
        return _run([*command, *words], {**self.env, **overrides}, self.cwd, folder, seconds)


@attrs.frozen(kw_only=True)
class Uv:
    """The user's uv, in the folder ``cwd``. A project's lock file names some packages' indexes."""

    version: str
    env: Mapping[str, str] = attrs.field(hash=False, repr=False)
    cwd: str
    locked_indexes: Mapping[str, str] = attrs.field(hash=False, repr=False)

    def versions(self, name: str, folder: str) -> Iterator[Version]:
        """uv has no command that lists them, so ask for the newest, then the one below, and on."""
        spec = name
        for _ in range(_MAX_LISTED_BY_UV):
            done = self._install(
                name, folder, LIST_SECONDS, "--dry-run", f"--prefix={folder}", spec
            )
            match = re.search(r"(?m)^ \+ \S+==(\S+)", done.stderr)
            if match is None:
                if "No solution found" in done.stderr and not _find_failure(done.stderr):
                    return
                raise _explain("uv", done.stderr)
            version = Version(match[1])
            yield version
            spec = f"{name}<{version.public}"

    def unpack(self, name: str, spec: str, folder: str, target: str) -> None:
        _check("uv", self._install(name, folder, FETCH_SECONDS, f"--prefix={target}", spec))

    def _install(
        self, name: str, folder: str, seconds: float, *words: str
    ) -> subprocess.CompletedProcess[str]:
        program = shutil.which("uv")
        if program is None:
            raise FetchError("uv is not on PATH, so its index is not known")
        command = [program, "pip", "install", "--no-deps", "--no-build", "--resolution=highest"]
        command += [f"--python={sys.executable}", f"--python-version={self.version}"]
        command += ["--color=never", f"--cache-dir={folder}/cache"]
        if name in self.locked_indexes:  # "uv pip" does not read the project's [tool.uv.sources]
            command += [f"--index={self.locked_indexes[name]}", "--index-strategy=first-index"]
        env = {**self.env, "UV_COMPILE_BYTECODE": "0"}
        return _run([*command, *words], env, self.cwd, folder, seconds)


Installer = Pip | Uv


def _run(
    command: Sequence[str], env: Mapping[str, str], cwd: str | None, folder: str, seconds: float
) -> subprocess.CompletedProcess[str]:
    try:
        return run_tool(
            command,
            env={**env, "TMPDIR": folder},  # so that a tool that is stopped leaves nothing
            cwd=cwd,
            check=False,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise TooSlowError(f"the index is too slow: no answer in {seconds:.0f} s") from None
    except (OSError, ValueError):
        raise FetchError("the installer cannot be started") from None


def _check(tool: str, done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode:
        raise _explain(tool, done.stdout + done.stderr)


def _find_failure(output: str) -> str | None:
    return next((text for sign, text in _FAILURES.items() if re.search(sign, output, re.I)), None)


def _explain(tool: str, output: str) -> FetchError:
    return FetchError(_find_failure(output) or f"{tool} fails; run it yourself to see why")
