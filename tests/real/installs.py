"""Installs real packages on demand, in a cache outside the repository (SYMSIM_REAL_CACHE)."""

import hashlib
import os
import re
import shutil
import sys
from pathlib import Path

from filelock import FileLock

from tests.support.tools import need, run

CACHE = Path(os.environ.get("SYMSIM_REAL_CACHE") or Path.home() / ".cache" / "symsim-real")
_INSTALL_SECONDS = 1800


def cached(kind, specs, build):
    """Return the folder that ``build(folder)`` fills, building it once for these specs."""
    words = " ".join(specs)
    label = re.sub(r"[^A-Za-z0-9.]+", "-", words)[:40]
    folder = CACHE / f"{kind}-{label}-{hashlib.sha256(words.encode()).hexdigest()[:8]}"
    done = Path(f"{folder}.done")
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            done.touch()
    return folder


def venv(*specs, no_deps=()):
    """Return the interpreter of a virtual environment with these packages."""

    def build(folder):
        run(sys.executable, "-m", "venv", folder)
        pip = (folder / "bin" / "python", "-m", "pip", "install", "--quiet")
        if specs:
            run(*pip, *specs, timeout=_INSTALL_SECONDS)
        if no_deps:
            run(*pip, "--no-deps", *no_deps, timeout=_INSTALL_SECONDS)

    return cached("venv", [*no_deps, *specs], build) / "bin" / "python"


def conda(*specs, platform=None):
    """Return the prefix of a conda-forge environment."""

    def build(folder):
        options = ["--platform", platform] if platform else []
        create = (need("micromamba"), "create", "-y", "-p", folder, "-c", "conda-forge")
        env = {**os.environ, "CONDA_OVERRIDE_OSX": "15.0"}  # for a macOS that is not at hand
        run(*create, *options, *specs, env=env, timeout=_INSTALL_SECONDS)

    return cached(f"conda-{platform or 'native'}", specs, build)


def conda_package(spec):
    """Return the file of one conda-forge package."""

    def build(folder):
        create = (need("micromamba"), "create", "-y", "-q", "-p", folder / "unused")
        options = ("-c", "conda-forge", "--no-deps", "--download-only")
        env = os.environ | {"CONDA_PKGS_DIRS": str(folder)}
        run(*create, *options, spec, env=env, timeout=_INSTALL_SECONDS)

    folder = cached("conda-package", [spec], build)
    [package] = (*folder.rglob("*.conda"), *folder.rglob("*.tar.bz2"))
    return package


def wheels(*specs, platform="win_amd64", python="3.11"):
    """Return the wheel files of exactly these packages."""

    def build(folder):
        download = (sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "-d", folder)
        target = ("--platform", platform, "--python-version", python, "--only-binary=:all:")
        run(*download, *target, *specs, timeout=_INSTALL_SECONDS)

    return sorted(cached(f"wheels-{platform}-{python}", specs, build).glob("*.whl"))


def debian(*packages):
    """Return a tree with these packages, and with what they need that is not installed."""

    def build(folder):
        folder.mkdir()
        apt = need("apt-get")
        plan = run(apt, "install", "--simulate", "--no-install-recommends", *packages).stdout
        names = {*packages, *re.findall(r"(?m)^Inst (\S+)", plan)}
        run(apt, "download", *names, cwd=folder, timeout=_INSTALL_SECONDS)
        for package in folder.glob("*.deb"):
            run("dpkg-deb", "-x", package, folder / "root")
            package.unlink()

    return cached("debian", packages, build) / "root"


def npm(*specs):
    """Return the node_modules folder with these packages. None of their scripts is run."""

    def build(folder):
        folder.mkdir()
        install = (need("npm"), "install", "--ignore-scripts", "--no-audit", "--prefix", folder)
        run(*install, *specs, timeout=_INSTALL_SECONDS)

    return cached("npm", specs, build) / "node_modules"
