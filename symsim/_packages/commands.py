"""Writes the commands that change a package, for the tool and the environment that hold it.

A command changes only the packages that it names, and takes them from where they came. Where the
tool has no such command, the remedy is a sentence instead.

Names and versions come from files that anyone may have written, so one that could pass for an
option or an address gets no command.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import Literal

import attrs

from symsim._fs.display_names import is_staged
from symsim._fs.files import FileSystem
from symsim._model.paths import base_name, below, enclosing_sites, is_windows_path
from symsim._model.phrases import listing
from symsim._model.shell import quote_command
from symsim._packages import apt_lists
from symsim._packages.conda import CONDA_SUCCESSORS, CondaRecord, find_conda
from symsim._packages.distributions import Distribution
from symsim._packages.owners import Owner
from symsim._packages.projects import Project
from symsim._packages.requirements import provider_of

Command = tuple[str, ...]  # empty if there is none
Remedy = Command | str
Action = Literal["install", "upgrade", "reinstall"]

_SPEC = re.compile(r"\w[\w .*+,|<>=!~-]*", re.ASCII)
_DEBIAN_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]*(:[a-z0-9]+)?")
_APT_UPDATE = ("apt-get", "update")
_SHELL = ("sh", "-c")
_NEED_ROOT = ("apt-get", "dnf", "yum", "zypper", "apk")


@attrs.frozen(kw_only=True)
class Commands:
    """The commands of one machine. ``python`` is the interpreter that sees ``installed``.

    ``prefixes`` hold its own site folders. It ``is_managed`` if its distributor forbids pip to
    change it (PEP 668).
    """

    files: FileSystem
    python: str | None
    prefixes: Sequence[str] = ()
    installed: Sequence[Distribution]
    project: Project | None
    user_site: str | None
    is_managed: bool

    def install(self, like: Owner, *specs: str) -> Remedy:
        """Install packages beside another."""
        return self._change(like, "install", specs)

    def upgrade(self, owner: Owner) -> Remedy:
        if owner.kind == "dpkg":  # a Debian release has one version, so nothing would change
            return ()
        if owner.record:  # "conda update" would stay within a pin that the history holds
            names = (owner.name, *CONDA_SUCCESSORS.get(owner.name, ()))
            return self._change(owner, "upgrade", [f"{name}>{owner.version}" for name in names])
        return self._change(owner, "upgrade", [owner.name])

    def reinstall(self, owner: Owner) -> Remedy:
        spec = owner.name
        if owner.record:
            spec += f"={owner.version}={owner.record.build}"
        elif owner.kind == "python":
            spec += f"=={owner.version}"
        return self._change(owner, "reinstall", [spec])

    def rebuild(self, owner: Owner) -> Remedy:
        """Reinstall a package that was compiled here, without the wheel cached from that."""
        remedy = self.reinstall(owner)
        is_pip_like = isinstance(remedy, tuple) and not {"pip", "uv"}.isdisjoint(remedy)
        return (*remedy, "--no-cache-dir") if is_pip_like else remedy

    def _change(self, like: Owner, action: Action, specs: Sequence[str]) -> Remedy:
        if like.kind == "dpkg":
            options = ["--reinstall"] if action == "reinstall" else []
            return apt_get(self.files, specs, *options)
        if not specs or not all(map(_SPEC.fullmatch, specs)):
            return ()
        if like.record:
            return self._conda(like.record, action, specs)
        for each in self._named(specs):
            if each.origin and each.installer != "conda":  # conda's names the machine that built it
                # An index may have a stranger's package of the same name.
                return f"{action} {listing(specs, 8)} from where you got {each}: {each.origin}"
        if like.distribution is None:
            return f"{action} {listing(specs, 8)} with the Python that it belongs to"
        return self.from_index(like.distribution, action, specs)

    def from_index(self, like: Distribution, action: Action, specs: Sequence[str]) -> Remedy:
        """Change Python packages by name. Those that are not installed yet go beside ``like``."""
        if not all(map(_SPEC.fullmatch, specs)):
            return ()
        named, what = self._named(specs) or [like], f"{action} {listing(specs, 8)}"
        site, installer = named[0].site, named[0].installer
        is_plain_folder = enclosing_sites(site)[-1:] != [site]
        is_shipped = installer in ("conda", "debian", "rpm")
        if self.project and self.project.tool and not is_plain_folder and not is_shipped:
            return _change_project(self.project, action, specs, "--pypi")
        for each in named:
            if each.installer not in ("", "pip", "uv"):
                return f"{what} with the tool that installed {each.name} ({each.installer})"
            if each.site != site:
                return f"{what}, each in the folder where it is now"
        if not (is_plain_folder or self._is_own(site)):
            # pip would take the package out of that folder, and put it into its own.
            return f"{what} with the Python that {site} belongs to"
        if self.is_managed and site != self.user_site and not is_plain_folder:
            return f"{what} in a virtual environment, as the system manages this Python's packages"
        if installer == "uv":
            return self._uv(action, specs, site if is_plain_folder else None)
        if is_plain_folder:
            # "pip install --target --upgrade" replaces whole folders, which packages may share.
            return f"install the packages of {site} into a new folder, with {listing(specs, 8)}"
        return self._pip(action, specs, is_for_user=site == self.user_site)

    def _is_own(self, site: str) -> bool:
        """Tell a folder that the interpreter installs into, or that only stands for one."""
        real_path = self.files.real_path
        is_inside = any(below(real_path(site), real_path(top)) for top in self.prefixes)
        return is_inside or site == self.user_site or is_staged(site)

    def _named(self, specs: Sequence[str]) -> list[Distribution]:
        found = (provider_of(name, self.installed) for name in _names(specs))
        return [each for each in found if each]

    def _pip(self, action: Action, specs: Sequence[str], *, is_for_user: bool) -> Command:
        if self.python is None:
            words = ["pip", "install"]
        elif any(each.key == "pip" for each in self.installed):
            words = [self.python, "-m", "pip", "install"]
        else:
            words = ["pip", "--python", self.python, "install"]
        if is_for_user:
            words.append("--user")
            if self.is_managed:  # with --user, pip still leaves the system's folders alone
                words.append("--break-system-packages")
        options = {"install": [], "upgrade": ["--upgrade"], "reinstall": ["--force-reinstall"]}
        return (*words, *options[action], "--no-deps", *specs)

    def _uv(self, action: Action, specs: Sequence[str], target: str | None) -> Command:
        words = ["uv", "pip", "install"]
        if self.project:  # uv looks for its settings from the working directory
            words += ["--directory", self.project.folder]
        if self.python:
            words += ["--python", self.python]
        if target:
            words += ["--target", target]
        options = {"install": [], "upgrade": ["--upgrade"], "reinstall": ["--reinstall"]}
        return (*words, *options[action], "--no-deps", *specs)

    def _conda(self, like: CondaRecord, action: Action, specs: Sequence[str]) -> Remedy:
        conda = find_conda(self.files, self.files.join(like.prefix, "lib"))
        assert conda is not None
        if conda.tool == "pixi":
            if project := Project.of_pixi(self.files, like.prefix):
                return _change_project(project, action, specs)
            return f"{action} {listing(specs, 8)} with pixi"
        records = [conda.records.get(name, like) for name in _names(specs)]
        words = [conda.tool, "install", "-y", "-p", like.prefix, "--override-channels"]
        for channel in dict.fromkeys(record.channel for record in records):
            if channel is None:
                return f"{action} {listing(specs, 8)} from its own source, which conda-meta records"
            words += ["-c", channel]
        if action != "reinstall":
            return (*words, "--no-deps", *specs)
        if conda.tool == "conda" or like.has_named_channel:
            return (*words, "--force-reinstall", "--no-deps", *specs)
        # micromamba 2.9 fails to find such a package if it is given --force-reinstall.
        if is_windows_path(like.prefix):
            return f"remove {like.name} with --force, and install it again from {like.channel}"
        removal = (conda.tool, "remove", "-y", "-p", like.prefix, "--force", like.name)
        return _in_turn(removal, (*words, "--no-deps", *specs))


def _change_project(project: Project, action: Action, specs: Sequence[str], *add: str) -> Remedy:
    """Go through the lock file, or the tool would undo the change. ``add`` are pixi's options."""
    names, folder = _names(specs), project.folder
    match project.tool, action:
        case "uv", "install":
            return ("uv", "add", "--directory", folder, *specs)
        case "uv", _:
            chosen = (f"--{action}-package={name}" for name in names)
            return ("uv", "sync", "--directory", folder, "--inexact", *chosen)
        case "poetry", "install":
            return ("poetry", "--directory", folder, "add", *specs)
        case "poetry", "upgrade":
            return ("poetry", "--directory", folder, "update", *names)
        case "pixi", "install" if base_name(project.prefix) == "default":
            return ("pixi", "add", "--manifest-path", folder, *add, *specs)
        case "pixi", "upgrade" | "reinstall":
            verb = "update" if action == "upgrade" else action
            environment = base_name(project.prefix)
            return ("pixi", verb, "--manifest-path", folder, "-e", environment, *names)
    return f"{action} {listing(specs, 8)} with {project.tool}, in the project {folder}"


def _names(specs: Sequence[str]) -> list[str]:
    """Return the package of each spec, whether that is in pip's form or in conda's."""
    return [re.split(r"[ <>=!~]", spec)[0] for spec in specs]


def apt_get(files: FileSystem, packages: Sequence[str], *options: str) -> Command:
    """Install Debian packages. apt stops if it would have to remove another."""
    if not packages or not all(map(_DEBIAN_NAME.fullmatch, packages)):
        return ()
    words = ("apt-get", "install", "-y", "--no-remove", "--no-install-recommends", *options)
    if apt_lists.has_packages(files):
        return (*words, *packages)
    return _in_turn(_APT_UPDATE, (*words, *packages))  # container images come without the lists


def _in_turn(first: Command, second: Command) -> Command:
    return (*_SHELL, f"{shlex.join(first)} && {shlex.join(second)}")


def merge_installs(commands: Sequence[Command]) -> Command:
    """Return one command for several of a system's package manager, which begin alike."""
    if commands[0][:2] == _SHELL:
        installs = [tuple(each[-1].partition(" && ")[2].split()) for each in commands]
        return _in_turn(_APT_UPDATE, merge_installs(installs))
    return tuple(dict.fromkeys(word for command in commands for word in command))


def describe_command(command: Command, *, is_windows: bool = False) -> str:
    """Return a command as the user would type it."""
    text = command[2] if command[:2] == _SHELL else quote_command(command, is_windows=is_windows)
    return f"as root: {text}" if text.partition(" ")[0] in _NEED_ROOT else text
