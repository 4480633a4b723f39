"""Builds the audit module of rtld_audit.c on first use, with the machine's own C compiler.

The module is kept for good. A process that outlives symsim still names it in LD_AUDIT, and the
loader prints a warning in each child that cannot open it.
"""

from __future__ import annotations

import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from symsim._children import run_tool

_SOURCE = Path(__file__).with_name("rtld_audit.c")
_FLAGS = ("-shared", "-fPIC", "-O1", "-nostdlib", "-ffreestanding", "-fno-stack-protector")
_OLDEST_GLIBC = (2, 35)
# For each machine: compiler options, and the values of $PLATFORM in the programs that they suit.
_BUILDS: dict[str, dict[str, tuple[str, ...]]] = {
    "x86_64": {
        "-m64 -l:ld-linux-x86-64.so.2": ("x86_64", "haswell", "xeon_phi"),
        "-m32": ("i386", "i586", "i686"),
    },
    "aarch64": {"-l:ld-linux-aarch64.so.1": ("aarch64",)},
}


def home_folder() -> Path:
    """Return the folder for the module and the sockets.

    Only root's children can change their user and keep LD_AUDIT, so root's folder is public.
    """
    if os.geteuid() == 0:
        return Path("/var/cache/symsim")
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "symsim")


def find_module() -> str | None:
    """Return the value for LD_AUDIT; None if the module cannot be used here."""
    library, _, version = (_libc_version() or "").partition(" ")
    if library != "glibc" or platform.machine() not in _BUILDS:
        return None
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_GLIBC:
        return None
    digest = hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:12]
    folder = home_folder() / f"audit-{platform.machine()}-{digest}"
    module = f"{folder}/$PLATFORM/audit.so"
    try:
        if not folder.is_dir():
            _build(folder)
        # A home folder may be mounted noexec, which the loader would complain of in each process.
        trial = run_tool(["/bin/sh", "-c", ":"], env={"LD_AUDIT": module})
    except (OSError, subprocess.SubprocessError):
        return None
    return None if trial.stderr else module


def _libc_version() -> str | None:
    if "CS_GNU_LIBC_VERSION" not in getattr(os, "confstr_names", ()):
        return None
    try:
        return os.confstr("CS_GNU_LIBC_VERSION")
    except OSError:  # musl has the name, and no value
        return None


def _build(folder: Path) -> None:
    """Compile beside the folder and then rename, as several commands may be doing the same."""
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), "cc")
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.parent.chmod(0o711)  # the name of a socket in it is a secret
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        built = Path(work, "built")
        for options, (first, *others) in _BUILDS[platform.machine()].items():
            (built / first).mkdir(parents=True)
            run_tool(
                [compiler, *_FLAGS, _SOURCE, *options.split(), "-o", built / first / "audit.so"]
            )
            for name in others:
                (built / name).symlink_to(first)
        for path in (built, *built.rglob("*")):
            path.chmod(0o755)
        try:
            built.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
