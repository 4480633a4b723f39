"""Works out ``sys.path`` for ``python -c``, as CPython and its ``site`` module would."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._model.paths import base_name, has_folder
from symsim._model.phrases import listing
from symsim._packages.distributions import read_text
from symsim._python.interpreter import Interpreter, PathFile, locate_folder

CURRENT_FOLDER = "the current folder"
PYTHONPATH = "PYTHONPATH"
STDLIB = "the standard library"
PREFIX = "the folder of the installation"
USER_SITE = "the user's site folder"
SITE = "the site folder"

# Start-up code that packaging tools install, and that is known to load nothing.
_HARMLESS = re.compile(r"distutils-precedence|_virtualenv|.*-nspkg|.*coverage|pytest-cov")
_STRING = r"""['"]([^'"\n]{1,4096})['"]"""
# Editable installs map a module to its source in a dict or a call: setuptools, scikit-build-core
# and editables all do.
_MAPPED = re.compile(rf"""['"]([A-Za-z_][\w.]{{0,200}})['"]\s*[:,]\s*{_STRING}""")
_ADD_SITE = re.compile(rf"\s*site\.addsitedir\((r?{_STRING})\)\s*")
_ENTRY_POINT = re.compile(r"(\w+(?:\.\w+)*):(\w+)((?:\.\w+)*)")
_MAX_SITE_DEPTH = 16


@attrs.frozen(kw_only=True)
class Entry:
    """A folder on the path. ``origin`` names what put it there: with ``from_pth``, a .pth file."""

    folder: str
    origin: str
    from_pth: bool = False


@attrs.frozen(kw_only=True)
class SearchPath:
    """Where modules are sought. ``redirects`` maps modules to the files of editable installs.

    ``start_up`` holds the other lines of code in ``.pth`` files, and then a line that calls each
    entry point of the ``.start`` files (PEP 829).
    """

    entries: tuple[Entry, ...]
    redirects: tuple[tuple[str, str], ...] = ()
    start_up: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()

    @property
    def sites(self) -> list[str]:
        return [entry.folder for entry in self.entries if entry.origin in (SITE, USER_SITE)]

    def led_by(self, folder: str, origin: str) -> SearchPath:
        """Return the path with a folder before all others."""
        return attrs.evolve(self, entries=(Entry(folder=folder, origin=origin), *self.entries))

    def without(self, folder: str) -> SearchPath:
        return attrs.evolve(self, entries=tuple(e for e in self.entries if e.folder != folder))


def find_search_path(system: System, python: Interpreter, *, from_cwd: bool = True) -> SearchPath:
    """Return the path. Without ``from_cwd`` it is as for a script that lives elsewhere."""
    reader = _SiteReader(system, python)
    if python.path_file:
        reader.entries += _listed_entries(python, python.path_file)
    else:
        reader.entries += _initial_entries(system, python, from_cwd=from_cwd)
    if python.path_file is None or python.path_file.imports_site:
        for site in _sites(system, python):
            reader.add_site(site)
    found = reader.finish()
    assumptions = _assumptions(files_of(system), python, reader.entries, reader.files_with_code())
    return attrs.evolve(found, assumptions=tuple(assumptions))


def read_site(system: System, python: Interpreter, folder: str) -> SearchPath:
    """Return what ``site.addsitedir`` adds: the folder, and what its start-up files say."""
    reader = _SiteReader(system, python)
    reader.add_site(Entry(folder=folder, origin=SITE))
    return reader.finish()


def _initial_entries(system: System, python: Interpreter, *, from_cwd: bool) -> Iterator[Entry]:
    """Yield the path as it is before ``site`` runs."""
    if from_cwd and not (system.env.get("PYTHONSAFEPATH") and python.version >= (3, 11)):
        yield Entry(folder=system.cwd, origin=CURRENT_FOLDER)
    if listed := system.env.get("PYTHONPATH"):
        for folder in re.split(r";|(?<!\b[A-Za-z]):" if python.is_windows else ":", listed):
            yield Entry(folder=_absolute(system, python, folder), origin=PYTHONPATH)
    for folder in reversed(python.stdlib) if python.is_windows else python.stdlib:
        yield Entry(folder=folder, origin=STDLIB)
    if python.is_windows:
        yield Entry(folder=python.base_prefix, origin=_origin_of_prefix(python))


def _listed_entries(python: Interpreter, path_file: PathFile) -> Iterator[Entry]:
    for folder in path_file.folders:
        if folder in python.stdlib:
            yield Entry(folder=folder, origin=STDLIB)
        elif folder == python.base_prefix:
            yield Entry(folder=folder, origin=_origin_of_prefix(python))
        elif base_name(folder) == "site-packages":
            yield Entry(folder=folder, origin=SITE)
        else:
            yield Entry(folder=folder, origin=base_name(path_file.path), from_pth=True)


def _origin_of_prefix(python: Interpreter) -> str:
    """The embeddable layout has its standard library in a zip file, and its packages beside it."""
    return PREFIX if python.stdlib else SITE


def _assumptions(
    files: FileSystem, python: Interpreter, entries: list[Entry], unread: list[str]
) -> Iterator[str]:
    if unread:
        yield (
            f"the start-up code in {listing(dict.fromkeys(unread))} loads no library beyond those "
            "seen in its source; name any other with --open or --open-global"
        )
    if archives := [entry.folder for entry in entries if files.is_file(entry.folder)]:
        yield f"no module comes from the archive {listing(archives)}"
    if not python.stdlib:
        yield f"the standard library of {python.executable} cannot be read, and loads nothing"


def _absolute(system: System, python: Interpreter, path: str, start: str | None = None) -> str:
    return locate_folder(system, path, start or system.cwd, is_windows=python.is_windows)


def _sites(system: System, python: Interpreter) -> list[Entry]:
    files = files_of(system)
    is_virtual = python.prefix != python.base_prefix or not python.sees_base_packages
    site_code = read_text(files, files.join(python.stdlib[0], "site.py")) if python.stdlib else ""
    sites = list(_site_folders(files, python, python.prefix, site_code)) if is_virtual else []
    if python.sees_base_packages:
        # A ._pth file has Python ignore the variable, and since 3.15 the user's folder too.
        is_off = (
            python.version >= (3, 15) if python.path_file else system.env.get("PYTHONNOUSERSITE")
        )
        if not is_off and (user := user_site(system, python)):
            sites.append(Entry(folder=user, origin=USER_SITE))
        if 'PREFIXES.insert(0, "/usr/local")' in site_code:  # the patch of Fedora and its relatives
            sites += _site_folders(files, python, "/usr/local", site_code)
        sites += _site_folders(files, python, python.base_prefix, site_code)
    return [site for site in sites if files.is_folder(site.folder)]


def _site_folders(
    files: FileSystem, python: Interpreter, prefix: str, site_code: str
) -> Iterator[Entry]:
    """Yield what ``getsitepackages`` gives for a prefix. Distributions patch that function."""
    name = python.label.lower().replace(" ", "")
    if python.is_windows:
        yield Entry(folder=prefix, origin=PREFIX)
        layouts = ["Lib/site-packages", "lib/site-packages"]
    elif "dist-packages" in site_code:  # Debian
        layouts = [f"lib/{name}/site-packages"] if python.prefix != python.base_prefix else []
        layouts += [f"{lib}/dist-packages" for lib in (f"local/lib/{name}", "lib/python3")]
        layouts.append(f"lib/{name}/dist-packages")
    else:
        layouts = [f"lib/{name}/site-packages"]
        is_lib64 = not python.stdlib or python.stdlib[0].endswith(f"/lib64/{name}")
        if is_lib64 and not files.is_link(files.join(prefix, "lib64")):
            layouts.insert(0, f"lib64/{name}/site-packages")
    yield from (Entry(folder=files.join(prefix, layout), origin=SITE) for layout in layouts)


def user_site(system: System, python: Interpreter) -> str | None:
    """Return the folder of ``pip install --user``, if the environment says where it would be."""
    env, number = system.env, python.label.removeprefix("Python ")
    if python.is_windows:
        if python.version >= (3, 10):  # it is named after sys.winver
            number += {"x86": "-32", "aarch64": "-arm64"}.get(python.machine, "")
        base = env.get("PYTHONUSERBASE") or ("APPDATA" in env and env["APPDATA"] + "/Python")
        below = f"Python{number.replace('.', '')}/site-packages"
    else:
        base = env.get("PYTHONUSERBASE") or ("HOME" in env and env["HOME"] + "/.local")
        below = f"lib/python{number}/site-packages"
    return _absolute(system, python, f"{base}/{below}") if base else None


class _SiteReader:
    """Collects what site folders, and the ``.pth`` and ``.start`` files in them, add."""

    def __init__(self, system: System, python: Interpreter) -> None:
        self.entries: list[Entry] = []
        self._system, self._python, self._files = system, python, files_of(system)
        self._redirects: dict[str, str] = {}
        self._code: dict[str, str] = {}  # each line, with the name of its file
        self._entry_points: dict[str, str] = {}
        self._read: set[str] = set()
        self._deferred: list[tuple[Entry, int]] = []

    def add_site(self, site: Entry, depth: int = 0) -> None:
        """Do as ``site.addsitedir`` does."""
        self.entries.append(site)
        real_path = self._files.real_path(site.folder)
        if real_path in self._read or depth > _MAX_SITE_DEPTH:
            return
        self._read.add(real_path)
        names = [name for name in self._files.list_folder(site.folder) if name[0] != "."]
        starts = [n for n in names if n.endswith(".start") and self._python.version >= (3, 15)]
        for name in names:
            if name.endswith(".pth"):
                runs_code = name.removesuffix(".pth") + ".start" not in starts
                self._read_pth(site.folder, name, depth, runs_code=runs_code)
        for name in starts:
            self._read_start(site.folder, name)

    def files_with_code(self) -> list[str]:
        return [*self._code.values(), *self._entry_points.values()]

    def finish(self) -> SearchPath:
        while self._deferred:
            self.add_site(*self._deferred.pop(0))
        distinct: dict[str, Entry] = {}
        for entry in self.entries:
            known = distinct.setdefault(real_path := self._files.real_path(entry.folder), entry)
            if entry.origin == SITE and known.origin != SITE:
                distinct[real_path] = attrs.evolve(known, origin=SITE, from_pth=False)
        return SearchPath(
            entries=tuple(distinct.values()),
            redirects=tuple(self._redirects.items()),
            start_up=(*self._code, *self._entry_points),
        )

    def _read_pth(self, site: str, name: str, depth: int, *, runs_code: bool) -> None:
        for line in self._lines(site, name):
            if not line.startswith(("import ", "import\t")):
                if self._files.exists(folder := _absolute(self._system, self._python, line, site)):
                    self.entries.append(Entry(folder=folder, origin=name, from_pth=True))
            elif not runs_code:
                continue
            elif added := _added_sites(line):
                for each in added:
                    folder = _absolute(self._system, self._python, each)
                    entry = Entry(folder=folder, origin=name, from_pth=True)
                    if self._python.version >= (3, 15):  # code runs once every site is read
                        self._deferred.append((entry, depth + 1))
                    else:
                        self.add_site(entry, depth + 1)
            elif not self._is_understood(site, name, line):
                self._code[line] = name

    def _read_start(self, site: str, name: str) -> None:
        for line in self._lines(site, name):
            if entry_point := _ENTRY_POINT.fullmatch(line.strip()):
                module, first, rest = entry_point.groups()
                if not self._is_understood(site, name, f"import {module}"):
                    self._entry_points[f"from {module} import {first}; {first}{rest}()"] = name

    def _lines(self, site: str, name: str) -> Iterator[str]:
        lines = read_text(self._files, self._files.join(site, name)).split("\n")
        return (line.rstrip() for line in lines if line.strip() and not line.startswith("#"))

    def _is_understood(self, site: str, name: str, line: str) -> bool:
        """Take in the hook of an editable install. Tell whether the code needs no following."""
        mapped = {
            module: path
            for module, target in _editable_targets(self._files, site, line)
            if self._files.exists(path := _absolute(self._system, self._python, target, site))
            or self._files.exists(path := path + ".py")
        }
        self._redirects.update(mapped)
        return bool(mapped or _HARMLESS.match(name))


def _added_sites(line: str) -> list[str]:
    """Return the folders of a line that only calls ``site.addsitedir``, as uv writes."""
    first, *statements = line.rstrip(";").split(";")
    calls = [call for call in map(_ADD_SITE.fullmatch, statements) if call]
    if first.split() != ["import", "site"] or len(calls) < len(statements):
        return []
    return [c[2] if c[1].startswith("r") else c[2].replace("\\\\", "\\") for c in calls]


def _editable_targets(files: FileSystem, site: str, line: str) -> Iterator[tuple[str, str]]:
    """Yield the modules and files that the import hook of an editable install names."""
    hook = re.match(r"import\s+(\w*editable\w*|_\w+)", line)
    text = read_text(files, files.join(site, hook[1] + ".py")) if hook else ""
    for module, target in _MAPPED.findall(text):
        if has_folder(target):
            yield module, target.replace("\\\\", "\\")
    if "intro-install_plan.json" in text:
        for build in re.findall(_STRING, text.rpartition("\ninstall(")[2]):
            yield from _meson_targets(files, build.replace("\\\\", "/"))


def _meson_targets(files: FileSystem, build: str) -> Iterator[tuple[str, str]]:
    """Read where meson-python would install each file of its build folder."""
    try:
        plan = json.loads(read_text(files, f"{build}/meson-info/intro-install_plan.json"))
        places = [(s, str(t["destination"])) for part in plan.values() for s, t in part.items()]
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        return
    for source, destination in places:
        if match := re.fullmatch(
            r"\{py_(?:plat|pure)lib\}/([\w/]+)(?:\.py|.*\.so|.*\.pyd|)", destination
        ):
            yield match[1].replace("/", ".").removesuffix(".__init__"), source
