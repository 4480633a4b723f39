"""Names the command that installs missing libraries, in the machine's own package manager."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.library_names import release_numbers
from symsim._packages import apt_lists
from symsim._packages.commands import Command, apt_get
from symsim._packages.distributions import read_text

# A name that came out of a binary must not be taken for an option or a pattern.
_SONAME = re.compile(r"lib[\w+.-]+\.so(?:\.[\w.]+)?", re.ASCII)
_RPM_TOOLS = {"fedora": "dnf", "rhel": "dnf", "suse": "zypper"}


def install_libraries(
    files: FileSystem, sonames: Sequence[str], user: Binary
) -> tuple[list[str], Command]:
    """Return those of some libraries that a package can supply, and one command for them all.

    dnf, zypper and apk take the SONAME itself, and apt does not.
    """
    family = _family(files)
    names = [name for name in dict.fromkeys(sonames) if _SONAME.fullmatch(name)]
    if "debian" in family:
        packages = _name_packages(files, names, user)
        return list(packages), apt_get(files, list(dict.fromkeys(packages.values())))
    names = [name for name in names if release_numbers(name)]  # the others are probably private
    tool = next((tool for name, tool in _RPM_TOOLS.items() if name in family), None)
    if names and "alpine" in family:
        return names, ("apk", "add", *(f"so:{name}" for name in names))
    if names and tool:
        mark = "()(64bit)" if user.bits == 64 else ""
        is_old = tool == "dnf" and files.exists("/usr/bin/yum") and not files.exists("/usr/bin/dnf")
        return names, ("yum" if is_old else tool, "install", "-y", *(name + mark for name in names))
    return [], ()


def any_release(name: str) -> str:
    """Return a SONAME that would satisfy ``find_library`` in its search for ``libNAME.so``."""
    sonames = (each for each in debian_packages() if each.startswith(f"{name}."))
    return max(sonames, key=lambda each: release_numbers(each)[:1], default=name)


def _family(files: FileSystem) -> list[str]:
    """Return the distribution, and those that it says it is like (os-release(5))."""
    text = read_text(files, "/etc/os-release") or read_text(files, "/usr/lib/os-release")
    return re.findall(r"\w+", " ".join(re.findall(r"(?m)^ID(?:_LIKE)?=(.*)", text)))


def _name_packages(files: FileSystem, names: Sequence[str], user: Binary) -> dict[str, str]:
    """Ask the machine's index of files. Else guess, and keep the packages that apt knows of."""
    found = apt_lists.find_libraries(files, names, user.machine)
    guesses = {name: _guesses(name) for name in names if name not in found}
    known = apt_lists.find_packages(files, [p for each in guesses.values() for p in each])
    for name, packages in guesses.items():
        fitting = (
            [debian_packages().get(name)] if known is None else [p for p in packages if p in known]
        )
        found.update((name, package) for package in fitting[:1] if package)
    is_foreign = user.machine == "x86" and files.is_folder("/usr/lib/x86_64-linux-gnu")
    architecture = ":i386" if is_foreign else ""
    return {name: found[name] + architecture for name in names if name in found}


def _guesses(soname: str) -> list[str]:
    """Return the table's package, and the name that Debian Policy 8.1 gives such a library."""
    stem, _, number = soname.lower().replace("_", "-").partition(".so")
    by_policy = stem + "-" * stem[-1].isdigit() + number[1:] if number else None
    # Many were renamed when time_t grew to 64 bits, in Debian 13 and Ubuntu 24.04.
    return [p + end for p in (debian_packages().get(soname), by_policy) if p for end in ("", "t64")]


@functools.cache
def debian_packages() -> Mapping[str, str]:
    """Return the package of Debian 12 that has each library."""
    lines = Path(__file__).with_name("debian_sonames.txt").read_text("ascii").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return {soname: package for package, *sonames in rows for soname in sonames}
