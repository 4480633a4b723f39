"""What a manylinux or musllinux tag lets a wheel expect of the system (PEPs 600 and 656).

The lists are auditwheel's. Only its data files are read: importing it would bring in pyelftools.
"""

from __future__ import annotations

import functools
import importlib.util
import json
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import attrs

from symsim._model.errors import SymsimError
from symsim._model.library_names import version_key
from symsim._python.wheels import supply
from symsim._python.wheels.tags import Tags


@attrs.frozen(kw_only=True)
class Policy:
    """The ``libraries`` that a tag allows, and for some families of symbol versions their members.

    ``glibc`` is the newest version of that family, such as ``GLIBC_2.17``; None for musl.
    """

    name: str
    glibc: str | None
    libraries: Set[str]
    versions: Mapping[str, Set[str]]

    def allows_library(self, name: str) -> bool:
        is_runtime = supply.is_c_library(name) or supply.is_python_runtime(name)
        return name in self.libraries or is_runtime or supply.is_driver(name)

    def allows_version(self, version: str) -> bool:
        family, _, rest = version.partition("_")
        if self.glibc and family == "GLIBC" and rest[:1].isdigit():
            return version_key(version)[1][:2] <= version_key(self.glibc)[1]
        return family not in self.versions or rest in self.versions[family]


def find_policy(wheel: Tags) -> Policy | None:
    """Return the policy of a wheel's tag; None if it promises nothing, as linux_x86_64 does.

    A release of glibc that auditwheel has no entry for gets the next one's lists.
    """
    libc, _, machine = (wheel.platform or "").partition(" ")
    if libc == "musl":
        libraries = frozenset(_read_policies("musllinux")[-1]["lib_whitelist"])
        return Policy(name="musllinux", glibc=None, libraries=libraries, versions={})
    if wheel.glibc is None:
        return None
    known = _read_policies("manylinux")
    later = (entry for entry in known if version_key(entry["name"])[1] >= wheel.glibc)
    entry = next((entry for entry in later if machine in entry["symbol_versions"]), None)
    versions = entry["symbol_versions"][machine] if entry else {}
    return Policy(
        name="manylinux_{}_{}".format(*wheel.glibc),
        glibc="GLIBC_{}.{}".format(*wheel.glibc),
        libraries=frozenset((entry or known[-1])["lib_whitelist"]),
        versions={family: frozenset(members) for family, members in versions.items()},
    )


@functools.cache
def _read_policies(kind: str) -> list[dict[str, Any]]:
    """Return the entries from the oldest to the newest."""
    spec = importlib.util.find_spec("auditwheel")
    try:
        path = Path((spec and spec.origin) or "").parent / "policy" / f"{kind}-policy.json"
        entries = json.loads(path.read_bytes())
    except (OSError, ValueError):
        raise SymsimError(f"auditwheel's {kind} policy cannot be read; reinstall symsim") from None
    named = (entry for entry in entries if entry["name"].startswith(kind))
    return sorted(named, key=lambda entry: version_key(entry["name"])[1])
