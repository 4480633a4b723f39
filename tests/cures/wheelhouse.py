"""Builds small wheels that pip can install: frameworks, and add-ons that are linked to them."""

import base64
import hashlib
import os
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

    def wheel(self, name, version, files, *, requires=(), tag=TAG):
        stem = f"{name.replace('-', '_')}-{version}"
        fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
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

    def install(self, *wheels):
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(self.venv.site)

    def cures(self, fix, *modules):
        """Run a fix's command on a copy of the environment, and tell whether the import works."""
        copy = self.shop / f"copy{len(list(self.shop.folder.glob('copy*')))}"
        python = install(fix, self.venv.prefix, copy)
        done = run(python, "-c", f"import {', '.join(modules)}", check=False, cwd=self.venv.cwd)
        return done.returncode == 0


def first_line(report):
    return str(report).partition("\n")[0].partition(": ")[2]


def first_command(report):
    return next(fix for finding in report.findings for fix in finding.fixes if fix.command)
