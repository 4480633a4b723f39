"""Works out ``sys.path`` for ``python -c``, as CPython and its ``site`` module would."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

import attrs

from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._model.paths import has_folder, join, normalize
from symsim._model.phrases import listing
from symsim._packages.distributions import read_text
from symsim._python.interpreter import Interpreter

CURRENT_FOLDER = "the current folder"
PYTHONPATH = "PYTHONPATH"
STDLIB = "the standard library"
USER_SITE = "the user's site folder"
SITE = "the site folder"

# Start-up code that packaging tools install, and that is known to load nothing.
_HARMLESS = re.compile(r"distutils-precedence|_virtualenv|.*-nspkg|.*coverage|pytest-cov")
_STRING = r"""['"]([^'"\n]{1,4096})['"]"""
# Editable installs map a module to its source in a dict or a call: setuptools, scikit-build-core
# and editables all do.
_MAPPED = re.compile(rf"""['"]([A-Za-z_][\w.]{{0,200}})['"]\s*[:,]\s*{_STRING}""")


@attrs.frozen(kw_only=True)
class Entry:
    """A folder on the path. ``origin`` names what put it there: with ``from_pth``, a .pth file."""

    folder: str
    origin: str
    from_pth: bool = False


@attrs.frozen(kw_only=True)
class SearchPath:
    """Where modules are sought. ``redirects`` maps modules to the files of editable installs.

    ``start_up`` holds the other lines of code in ``.pth`` files.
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
    files = files_of(system)
    entries = []
    if from_cwd and not (system.env.get("PYTHONSAFEPATH") and python.version >= (3, 11)):
        entries.append(Entry(folder=system.cwd, origin=CURRENT_FOLDER))
    if listed := system.env.get("PYTHONPATH"):
        for folder in re.split(r";|(?<!\b[A-Za-z]):" if python.is_windows else ":", listed):
            entries.append(Entry(folder=_absolute(system, python, folder), origin=PYTHONPATH))
    entries += [Entry(folder=folder, origin=STDLIB) for folder in python.stdlib]
    if python.is_windows and not python.stdlib:  # the embeddable layout
        entries.append(Entry(folder=python.base_prefix, origin=SITE))
    redirects: dict[str, str] = {}
    unread: dict[str, str] = {}
    for site in _sites(system, python):
        entries.append(site)
        for name in files.list_folder(site.folder):
            if name.endswith(".pth") and not name.startswith("."):
                entries += _read_pth(system, python, site.folder, name, redirects, unread)
    distinct: dict[str, Entry] = {}
    for entry in entries:
        known = distinct.setdefault(files.real_path(entry.folder), entry)
        if entry.origin == SITE and known.origin != SITE:
            distinct[files.real_path(entry.folder)] = attrs.evolve(
                known, origin=SITE, from_pth=False
            )
    return SearchPath(
        entries=tuple(distinct.values()),
        redirects=tuple(redirects.items()),
        start_up=tuple(unread),
        assumptions=tuple(_assumptions(files, python, entries, list(unread.values()))),
    )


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
    if python.is_windows:
        return Disk(files_of(system)).locate(path, start or system.cwd)
    return normalize(join(start or system.cwd, path))


def _sites(system: System, python: Interpreter) -> list[Entry]:
    files = files_of(system)
    own = _site_folders(files, python, python.prefix)
    is_virtual = python.prefix != python.base_prefix or not python.sees_base_packages
    sites = [(folder, SITE) for folder in own] if is_virtual else []
    if python.sees_base_packages:
        if not system.env.get("PYTHONNOUSERSITE") and (user := user_site(system, python)):
            sites.append((user, USER_SITE))
        sites += [(folder, SITE) for folder in _site_folders(files, python, python.base_prefix)]
    return [Entry(folder=f, origin=origin) for f, origin in sites if files.is_folder(f)]


def _site_folders(files: FileSystem, python: Interpreter, prefix: str) -> list[str]:
    if python.is_windows:
        return [files.join(prefix, lib, "site-packages") for lib in ("Lib", "lib")]
    name = python.label.lower().replace(" ", "")
    layouts = [f"lib64/{name}/site-packages", f"lib/{name}/site-packages"]
    if python.stdlib and "dist-packages" in read_text(files, f"{python.stdlib[0]}/site.py"):
        debian = [f"local/lib/{name}", "lib/python3", f"lib/{name}"]
        kept = layouts if prefix != python.base_prefix else []
        layouts = [*kept, *(f"{layout}/dist-packages" for layout in debian)]
    elif prefix == "/usr":  # Fedora and its relatives
        layouts = [*(f"local/{layout}" for layout in layouts), *layouts]
    paths = (files.join(prefix, layout) for layout in layouts)
    return [path for path in paths if not files.is_link(path.partition(f"/{name}")[0])] or [
        files.join(prefix, layouts[-1])
    ]


def user_site(system: System, python: Interpreter) -> str | None:
    """Return the folder of ``pip install --user``, if the environment says where it would be."""
    env, number = system.env, python.label.removeprefix("Python ")
    if python.is_windows:
        base = env.get("PYTHONUSERBASE") or ("APPDATA" in env and env["APPDATA"] + "/Python")
        below = f"Python{number.replace('.', '')}/site-packages"
    else:
        base = env.get("PYTHONUSERBASE") or ("HOME" in env and env["HOME"] + "/.local")
        below = f"lib/python{number}/site-packages"
    return _absolute(system, python, f"{base}/{below}") if base else None


def _read_pth(
    system: System,
    python: Interpreter,
    site: str,
    name: str,
    redirects: dict[str, str],
    unread: dict[str, str],
) -> Iterator[Entry]:
    files = files_of(system)
    for line in read_text(files, files.join(site, name)).split("\n"):
        if line.startswith(("import ", "import\t")):
            mapped = {
                module: path
                for module, target in _editable_targets(files, site, line)
                if files.exists(path := _absolute(system, python, target, site))
                or files.exists(path := path + ".py")
            }
            redirects.update(mapped)
            if not mapped and not _HARMLESS.match(name):
                unread[line] = name
        elif line.strip() and not line.startswith("#"):
            folder = _absolute(system, python, line.rstrip(), site)
            if files.exists(folder):
                yield Entry(folder=folder, origin=name, from_pth=True)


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
