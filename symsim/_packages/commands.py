"""Writes the commands that change a package, for the tool and the environment that hold it.

Names and versions come from files that anyone may have written, so one that could pass for an
option or an address gets no command.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import attrs

from symsim._fs.files import FileSystem
from symsim._model.paths import enclosing_sites, with_slashes
from symsim._packages.conda import find_conda
from symsim._packages.distributions import Distribution
from symsim._packages.owners import Owner

Command = tuple[str, ...]  # empty if there is none
_SPEC = re.compile(r"\w[\w .*+,|<>=!~-]*", re.ASCII)


@attrs.frozen(kw_only=True)
class Commands:
    """The commands of one machine. ``python`` is the interpreter that sees ``installed``."""

    files: FileSystem
    python: str | None
    installed: Sequence[Distribution]

    def install(self, like: Owner, *specs: str, exactly: bool = False) -> Command:
        """Install packages beside another. ``exactly`` leaves their requirements alone."""
        if like.kind == "python":
            return self.pip(like, specs, *["--no-deps"] * exactly)
        return self._conda(like, specs) if like.record else apt_get(specs)

    def upgrade(self, owner: Owner) -> Command:
        if owner.kind == "python":
            return self.pip(owner, [owner.name], "--upgrade")
        if owner.record:  # "update" would stay within a pin that the history holds
            return self._conda(owner, [f"{owner.name}>{owner.version}"])
        return apt_get([owner.name], "--only-upgrade")

    def reinstall(self, owner: Owner) -> Command:
        if owner.kind == "python":
            pin = f"{owner.name}=={owner.version}"
            return self.pip(owner, [pin], "--force-reinstall", "--no-deps")
        if owner.record:
            pin = f"{owner.name}={owner.version}={owner.record.build}"
            return self._conda(owner, [pin], "--force-reinstall")
        return apt_get([owner.name], "--reinstall")

    def pip(self, like: Owner, specs: Sequence[str], *options: str) -> Command:
        """Run pip, or uv if the environment is uv's, on the folder that holds a package."""
        if like.distribution and like.distribution.is_from_a_url and _names(specs, like):
            return ()
        site = like.distribution.site if like.distribution else ""
        is_of_uv = bool(like.distribution and like.distribution.installer == "uv")
        has_pip = any(each.key == "pip" for each in self.installed)
        if self.python is None:
            words = ["uv"] * is_of_uv + ["pip", "install"]
        elif is_of_uv and "--platform" not in options:
            words = ["uv", "pip", "install", "--python", self.python]
        elif has_pip:
            words = [self.python, "-m", "pip", "install"]
        else:
            words = ["pip", "--python", self.python, "install"]
        # pip takes --platform only with --target, and leaves a target's files alone unless told.
        if site and (enclosing_sites(site)[-1:] != [site] or "--platform" in options):
            options = ("--target", site, *{"--upgrade"}.difference(options), *options)
        elif "/.local/lib/" in with_slashes(site) and not is_of_uv:
            options = ("--user", *options)
        return _command([*words, *options], specs)

    def _conda(self, like: Owner, specs: Sequence[str], *options: str) -> Command:
        assert like.record is not None
        prefix, channel = like.record.prefix, like.record.channel
        conda = find_conda(self.files, self.files.join(prefix, "lib"))
        tool = conda.tool if conda else "conda"
        if tool == "pixi":
            return (
                _command([tool, "reinstall"], [like.name])
                if options
                else _command([tool, "add"], specs)
            )
        source = ["-c", channel] if channel not in ("", "defaults") else []
        return _command([tool, "install", "-y", "-p", prefix, *source, *options], specs)


def apt_get(packages: Sequence[str], *options: str) -> Command:
    """Install Debian packages."""
    return _command(["apt-get", "install", "-y", *options], packages)


def _names(specs: Sequence[str], owner: Owner) -> bool:
    return any(re.split(r"[<>=!~]", spec)[0] == owner.name for spec in specs)


def _command(words: Sequence[str], specs: Sequence[str]) -> Command:
    return (*words, *specs) if specs and all(map(_SPEC.fullmatch, specs)) else ()
