"""Names the command that installs a missing library, in the machine's own package manager."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from symsim._fs.files import FileSystem
from symsim._model.library_names import release_numbers
from symsim._packages.distributions import read_text

# A name that came out of a binary must not be taken for an option or a pattern.
_SONAME = re.compile(r"lib[\w+.-]+\.so(?:\.[\w.]+)?", re.ASCII)
_RPM_TOOLS = {"fedora": "dnf", "rhel": "dnf", "suse": "zypper"}


def install_command(files: FileSystem, sonames: Sequence[str], bits: int) -> dict[str, list[str]]:
    """Return the words that install each library, for those that a package can supply.

    All have the same first two words. dnf, zypper and apk take the SONAME itself, and apt does not.
    """
    family = _family(files)
    names = [name for name in sonames if _SONAME.fullmatch(name)]
    if "debian" in family:
        known = _debian_packages() if bits == 64 else {}
        return {name: ["apt-get", "install", known[name]] for name in names if name in known}
    names = [name for name in names if release_numbers(name)]  # the others are probably private
    if "alpine" in family:
        return {name: ["apk", "add", f"so:{name}"] for name in names}
    tool = next((tool for name, tool in _RPM_TOOLS.items() if name in family), None)
    mark = "()(64bit)" if bits == 64 else ""
    return {name: [tool, "install", name + mark] for name in names} if tool else {}


def _family(files: FileSystem) -> list[str]:
    """Return the distribution, and those that it says it is like (os-release(5))."""
    text = read_text(files, "/etc/os-release") or read_text(files, "/usr/lib/os-release")
    return re.findall(r"\w+", " ".join(re.findall(r"(?m)^ID(?:_LIKE)?=(.*)", text)))


@functools.cache
def _debian_packages() -> Mapping[str, str]:
    lines = Path(__file__).with_name("debian_sonames.txt").read_text("ascii").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return {soname: package for package, *sonames in rows for soname in sonames}
