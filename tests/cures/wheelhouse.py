"""Builds small wheels that pip can install: frameworks, and add-ons that are linked to them."""

import base64
import hashlib
import os
import re
import sys
import zipfile

from tests.python.venvs import SUFFIX, module_source
from tests.support.fixes import install
from tests.support.tools import run

TAG = "cp{0}{1}-cp{0}{1}-linux_x86_64".format(*sys.version_info)


class Wheelhouse:
    def __init__(self, venv):
        self.venv, self.shop = venv, venv.shop
        self.folder = self.shop / "wheels"
        self.folder.mkdir()
        self._built = {}
        self.installer = "pip"

    def library(self, soname, defines=(), uses=(), needs=(), **options):
        """Build a library of variables, or else the module ``_c`` if there is no SONAME."""
        key = repr((soname, defines, uses, needs, options))
        if key not in self._built:
            source = "".join(f"int {name};" for name in defines)
            source += "".join(f"extern int {name}; int *to_{name} = &{name};" for name in uses)
            source = source if soname else module_source("_c", source)
            path = f"build/{len(self._built)}/{soname or '_c.so'}"
            self._built[key] = self.shop.library(
                path, source, soname=bool(soname), needs=needs, **options
            )
        return self._built[key]

    def framework(self, name, version, *defines, soname=None, padding=100_000, **options):
        soname = soname or f"lib{name.replace('-', '')}.so"
        folder = name.replace("-", "_")
        files = {f"{folder}/{soname}": self.library(soname, defines), f"{folder}/__init__.py": ""}
        return self.wheel(name, version, files | {f"{folder}/data": bytes(padding)}, **options)

    def add_on(self, name, version, *, files=None, requires=(), tag=TAG, **uses):
        """``uses`` names a symbol of each framework, or a SONAME and a symbol."""
        pairs = {
            f: use if isinstance(use, tuple) else (f"lib{f.replace('_', '')}.so", use)
            for f, use in uses.items()
        }
        needs = [self.library(soname) for soname, _ in pairs.values()]
        runpath = ":".join(f"$ORIGIN/../{folder}" for folder in pairs)
        module = self.library(None, (), [use for _, use in pairs.values()], needs, runpath=runpath)
        own = {f"{name}/_c{SUFFIX}": module, f"{name}/__init__.py": "from . import _c"}
        return self.wheel(name, version, own | (files or {}), requires=requires, tag=tag)

    def wheel(self, name, version, files, *, requires=(), tag=TAG, headers=()):
        stem = f"{name.replace('-', '_')}-{version}"
        fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers]
        files = files | {
            f"{stem}.dist-info/METADATA": "\n".join(
                fields + [f"Requires-Dist: {r}" for r in requires]
            ),
            f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        }
        record, rows = f"{stem}.dist-info/RECORD", []
        with zipfile.ZipFile(path := self.folder / f"{stem}-{tag}.whl", "w") as archive:
            for member, content in files.items():
                data = content.read_bytes() if isinstance(content, os.PathLike) else content
                data = data.encode() if isinstance(data, str) else data
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode()
                rows.append(f"{member},sha256={digest.rstrip('=')},{len(data)}\n")
                archive.writestr(member, data)
            archive.writestr(record, "".join(rows) + f"{record},,\n")
        return path

    def install(self, *wheels, site=None):
        site = site or self.venv.site
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(site)
            info = site / "{}-{}.dist-info".format(*wheel.name.split("-"))
            (info / "INSTALLER").write_text(f"{self.installer}\n")
            with (info / "RECORD").open("a") as record:
                record.write(f"{info.name}/INSTALLER,,\n")

    def cures(self, fix, *modules):
        """Run a fix's command on a copy of the environment, and tell whether the import works.

        The command must leave alone every package that it does not name.
        """
        copy = self.shop / f"copy{len(list(self.shop.folder.glob('copy*')))}"
        before = files_of_others(self.venv.prefix, fix)
        python = install(fix, self.venv.prefix, copy)
        assert files_of_others(copy, fix) == before
        done = run(python, "-c", f"import {', '.join(modules)}", check=False, cwd=self.venv.cwd)
        return done.returncode == 0


def lock_with_uv(house, dependencies, settings=""):
    """Make a project of uv's, and let the house use its environment. Return its folder."""
    venv, project = house.venv, house.shop / "project"
    python = "=={}.{}.*".format(*sys.version_info)
    text = f"[project]\nname = 'p'\nversion = '0'\nrequires-python = '{python}'\n"
    house.shop.write("project/pyproject.toml", f"{text}dependencies = {dependencies}\n{settings}")
    run("uv", "sync", "--python", sys.executable, cwd=project)
    venv.site = project / ".venv" / venv.site.relative_to(venv.prefix)
    venv.prefix, venv.python = project / ".venv", project / ".venv/bin/python"
    return project


def contents(folder):
    """Return the hash of each file below a folder, but for the tools' caches and locks."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in paths
        if path.suffix != ".pyc" and path.name != ".lock"
    }


def files_of_others(folder, fix):
    """Return the contents of a folder, without the files of the packages that a fix names."""
    words = (word.partition("-package=")[2] or word for word in fix.command)
    names = {re.split("[<>=]", word)[0].replace("-", "_") for word in words}
    found = contents(folder)
    for record in folder.rglob("*.dist-info/RECORD"):
        if record.parent.name.partition("-")[0] in names:
            for row in record.read_text().splitlines():
                found.pop(os.path.relpath(record.parents[1] / row.split(",")[0], folder), None)
    return found


def first_line(report):
    return str(report).partition("\n")[0].partition(": ")[2]


def first_command(report):
    return next(fix for finding in report.findings for fix in finding.fixes if fix.command)
