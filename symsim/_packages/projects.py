"""Finds the project whose settings or lock file govern an environment."""

from __future__ import annotations

import tomllib

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._model.paths import ancestors, base_name, folder_of, join, normalize
from symsim._packages.distributions import read_text

# The tools that keep a project's environment in step with a lock file.
_LOCK_FILES = {
    "uv": "uv.lock",
    "poetry": "poetry.lock",
    "pdm": "pdm.lock",
    "pipenv": "Pipfile.lock",
}


@attrs.frozen(kw_only=True)
class Project:
    """``tool`` locks the environment at ``prefix``. With none, the folder only holds settings."""

    folder: str
    prefix: str
    tool: str | None = None

    @classmethod
    def of_pixi(cls, files: FileSystem, prefix: str) -> Project | None:
        """Return the project of an environment at PROJECT/.pixi/envs/NAME."""
        hidden = folder_of(folder_of(prefix))
        folder = folder_of(hidden)
        if base_name(hidden) == ".pixi" and files.is_file(join(folder, "pixi.lock")):
            return cls(folder=folder, prefix=prefix, tool="pixi")
        return None

    def locked_indexes(self, files: FileSystem) -> dict[str, str]:
        """Return the index that uv.lock names for each package, or raise ``ValueError``."""
        try:
            packages = tomllib.loads(read_text(files, join(self.folder, "uv.lock")))["package"]
            sources = {each["name"]: each["source"].get("registry", "") for each in packages}
            return {name: url for name, url in sources.items() if "://" in url}
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError from error


def find_project(system: System, prefix: str) -> Project | None:
    """Return the project of a Python environment, if it has one."""
    files = files_of(system)
    if pixi := Project.of_pixi(files, prefix):
        return pixi
    here = [system.cwd, *ancestors(system.cwd)]
    for folder in (*ancestors(prefix), *here):
        for tool, lock_file in _LOCK_FILES.items():
            if files.is_file(join(folder, lock_file)) and _keeps(system, tool, folder, prefix):
                return Project(folder=folder, prefix=prefix, tool=tool)
    for folder in ancestors(prefix):
        if any(files.is_file(join(folder, name)) for name in ("uv.toml", "pyproject.toml")):
            # From inside the project, uv may find nearer settings.
            return Project(folder=system.cwd if folder in here else folder, prefix=prefix)
    return None


def _keeps(system: System, tool: str, folder: str, prefix: str) -> bool:
    """Tell whether a tool keeps the environment of the project in a folder at a prefix."""
    name = system.env.get("UV_PROJECT_ENVIRONMENT") if tool == "uv" else None
    files = files_of(system)
    if files.real_path(normalize(join(folder, name or ".venv"))) == files.real_path(prefix):
        return True
    # Elsewhere, poetry and pipenv start its name with the project's, which is usually the folder's.
    is_shared = base_name(folder_of(prefix)) == "virtualenvs"
    return tool != "uv" and is_shared and base_name(prefix).startswith(f"{base_name(folder)}-")
