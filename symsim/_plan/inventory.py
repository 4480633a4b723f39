"""Lists the code below a folder, by what each file is and not by its name."""

from __future__ import annotations

import errno
import itertools
import re
from collections.abc import Sequence
from typing import Literal

import attrs

from symsim._formats.archive_kinds import is_archive, is_archive_name
from symsim._formats.binaries import format_of, read_binary, sniff_format, wrong_format_error
from symsim._formats.probe import kind_of
from symsim._fs.display_names import PACKAGES
from symsim._fs.files import FileSystem
from symsim._model.binary import Format
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.library_names import is_wheel
from symsim._model.paths import ancestors, base_name, below, enclosing_sites, folder_of, join
from symsim._plan.hosts.conventions import why_set_aside

MAX_NESTING = 2  # of archives, as when a build service zips the tar file that it was given
ROOT_MARKS = ("etc/os-release", "usr/lib/os-release")
# Sources and data, which are most of an environment. Opening each would take longer than the check.
_NEVER_CODE = re.compile(
    r"\.(?:py[ci]?|h|hpp|c|cc|cpp|txt|md|rst|json|js|ts|map|html|css|xml|pm|pod|rb|png|svg|mo|a|o|class)$"
    r"|(?<!\.tar)\.gz$"
)
_RELEASE_NAME = re.compile(r"(?i)\.(?:aar|apk|appx|msix|vsix|rpm|dmg|pkg|7z|snap|flatpak)$")
_LOADABLE_NAME = re.compile(r"(?i)\.(?:so(?:\.\d+)*|dylib|dll|pyd|exe|ocx|drv|cpl|node)$")

# The manual page ld.so.8, and endings that Windows shares with others, such as CUPS's .drv.
_ALSO_NAMES_TEXT = re.compile(r"(?i)(?:(?:^|/)(?!lib)[^/]*\.so\.\d+|\.(?:ocx|drv|cpl))$")


@attrs.define(kw_only=True)
class Inventory:
    """The programs and libraries, each file once, the wheels and other archives.

    ``unix`` has the kinds of the ELF and Mach-O files, and ``macho`` tells which are the latter.
    ``real_paths`` has every path that leads to code. ``errors`` are files that are named as
    libraries or start like one, and that nothing could load.
    """

    unix: dict[str, Literal["program", "library"]] = attrs.Factory(dict)
    macho: set[str] = attrs.Factory(set)
    pe: list[str] = attrs.Factory(list)
    wheels: list[str] = attrs.Factory(list)
    archives: list[str] = attrs.Factory(list)
    real_paths: dict[str, str] = attrs.Factory(dict)
    errors: list[FileError] = attrs.Factory(list)
    skipped: list[Skipped] = attrs.Factory(list)

    @property
    def is_empty(self) -> bool:
        return not (self.real_paths or self.wheels or self.archives or self.errors or self.skipped)

    @property
    def sites(self) -> tuple[str, ...]:
        """The folders of Python packages that hold code."""
        return tuple(
            dict.fromkeys(site for p in self.real_paths for site in enclosing_sites(p)[:1])
        )

    @property
    def main_format(self) -> Format:
        """The format of most of the files."""
        counts: dict[Format, int] = {"elf": len(self.unix) - len(self.macho), "pe": len(self.pe)}
        counts["macho"] = len(self.macho)
        return max(counts, key=counts.__getitem__)

    def sort_archives(self, files: FileSystem, top: str) -> tuple[list[str], list[Skipped]]:
        """Return the archives to open, and the rest as skipped.

        A folder of archives is one of releases. Deeper among binaries, one is mostly data.
        """
        opened, skipped = [], []
        for path in self.archives:
            if (self.real_paths or self.errors) and folder_of(path) != top:
                skipped.append(Skipped(path, "it is an archive; name it to check it"))
            elif is_archive(files, path):
                opened.append(path)
            else:
                reason = "symsim cannot read this kind of package"
                advice = "unpack it, and check the folder"
                skipped.append(Skipped(path, reason, incomplete=True, advice=advice))
        return opened, skipped


def is_image_folder(files: FileSystem, path: str) -> bool:
    """Tell an OCI layout, or the unpacked root of another machine than the simulated one."""
    if files.is_file(files.join(path, "oci-layout")):
        return True
    is_plain = type(files) is FileSystem and files.real_path(path) != "/"
    return is_plain and any(files.is_file(files.join(path, mark)) for mark in ROOT_MARKS)


def take_inventory(files: FileSystem, top: str) -> Inventory:
    """Search a folder to any depth. Links to folders are not entered."""
    found, seen = Inventory(), set()
    for folder, names, inner in files.descend(top):
        if not files.is_readable(folder):
            found.skipped.append(_unreadable(folder, "the folder cannot be read"))
        for name in itertools.filterfalse(_NEVER_CODE.search, names):
            path = files.join(folder, name)
            if files.is_folder(path):
                inner += [] if files.is_link(path) else _enter(path, names, found)
            elif not files.is_file(path):
                _sort_irregular(files, top, path, found)
            elif is_wheel(path) and _is_installed_placeholder(files, path, names):
                found.skipped.append(Skipped(path, "it is an empty file that a package installed"))
            elif is_wheel(path):
                found.wheels.append(path)
            elif is_archive_name(path) or _RELEASE_NAME.search(name):
                found.archives.append(path)
            elif (kind := _sort_file(files, path, found)) is not None:
                real_path = found.real_paths[path] = files.real_path(path)
                if real_path not in seen and kind == "pe":
                    found.pe.append(path)
                elif real_path not in seen and kind != "pe":
                    found.unix[path] = kind
                seen.add(real_path)
    return found


def _unreadable(path: str, cause: str) -> Skipped:
    return Skipped(path, cause, incomplete=True, advice="check a copy that can be read")


def _is_installed_placeholder(files: FileSystem, path: str, siblings: Sequence[str]) -> bool:
    """Some wheels hold themselves, as the empty file that they were when the packing began."""
    return any(name.endswith(".dist-info") for name in siblings) and not files.stamp(path)[2]


def _enter(folder: str, siblings: Sequence[str], found: Inventory) -> list[str]:
    reason = why_set_aside(folder)
    if "conda-meta" in siblings and base_name(folder) in ("pkgs", "envs"):
        reason = "it holds conda's cache, or other environments"
    found.skipped += [Skipped(folder, reason)] if reason else []
    return [] if reason else [folder]


def _sort_file(
    files: FileSystem, path: str, found: Inventory
) -> Literal["program", "library", "pe"] | None:
    """Return the kind of an ELF or Mach-O file, or ``pe``. Note what is wrong with any other."""
    is_promised = _LOADABLE_NAME.search(path[-255:]) is not None
    try:
        head = files.read_head(path, 256)
        file_format = sniff_format(head)
        if file_format is None:
            raise wrong_format_error(path, head)
        if kind := kind_of(files, path):
            found.macho.update([path] if file_format == "macho" else ())
            return "pe" if file_format == "pe" else kind
        if is_promised or file_format == "elf":
            read_binary(files, path)  # it says what the file is instead
    except FileError as error:
        is_code = error.is_damage and format_of(files, path) in ("elf", "macho")
        if error.kind in ("linker-script", "script", "mach-o", "no-dynamic-section"):
            if is_promised or error.kind in ("no-dynamic-section", "mach-o"):
                is_foreign = error.kind == "mach-o"
                found.skipped.append(Skipped(path, error.cause, other_platform=is_foreign))
        elif is_code or (is_promised and _must_be_code(path, error)):
            found.errors.append(error)
        elif error.kind == "unreadable":
            found.skipped.append(_unreadable(path, error.cause))
        elif is_promised:
            found.skipped.append(Skipped(path, error.cause))
    return None


def _must_be_code(path: str, error: FileError) -> bool:
    return error.kind != "unknown-format" or not _ALSO_NAMES_TEXT.search(path[-255:])


def _sort_irregular(files: FileSystem, top: str, path: str, found: Inventory) -> None:
    if not _LOADABLE_NAME.search(path[-255:]):
        return
    try:
        files.stat(path)
    except OSError as error:
        target = files.real_path(path)
        # In a tree that is staged for installation, an absolute link will lead into that tree.
        roots = [f for f in ancestors(path) if f == top or below(f, top)]
        if any(files.exists(join(root, target.lstrip("/"))) for root in roots):
            found.skipped.append(Skipped(path, "it is a link that holds once it is installed"))
        elif error.errno == errno.ENOENT:
            shown = target.removeprefix(PACKAGES)
            found.errors.append(
                FileError(path, f"it is a link to {shown}, which does not exist", "missing")
            )
        else:
            found.skipped.append(Skipped(path, FileError.from_os_error(path, error).cause))
    else:
        found.skipped.append(Skipped(path, "it is a pipe, socket or device"))
