"""Compiles ELF scenarios from a few lines of source."""

import itertools
from pathlib import Path

from tests.support.building import build
from tests.support.tools import need

MAIN = "int main(void) { return 0; }"


class Workshop:
    def __init__(self, folder, cc="gcc", cxx="g++"):
        self.folder = Path(folder)
        self.cc = cc
        self.cxx = cxx
        self._numbers = itertools.count()

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def library(self, name, source="", *flags, soname=True, versions=None, **options):
        """Build a shared library. Its SONAME is its file name, unless given or False."""
        flags = ["-shared", "-fPIC", *flags]
        if soname:
            flags.append(f"-Wl,-soname,{Path(name).name if soname is True else soname}")
        if versions:
            script = self.write(f".src/{next(self._numbers)}.map", versions)
            flags.append(f"-Wl,--version-script={script}")
        return self.compile(name, source, *flags, **options)

    def program(self, name, source=MAIN, *flags, **options):
        return self.compile(name, source, "-Wl,--allow-shlib-undefined", *flags, **options)

    def compile(self, name, source, *flags, needs=(), rpath=None, runpath=None, cxx=False):
        """Build any output. Each of ``needs`` becomes a DT_NEEDED entry, used or not."""
        output = self.folder / name
        output.parent.mkdir(parents=True, exist_ok=True)
        source_file = self.write(f".src/{next(self._numbers)}.{'cc' if cxx else 'c'}", source)
        flags = list(flags)
        if rpath is not None:
            flags += ["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", rpath]
        if runpath is not None:
            flags += ["-Wl,--enable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", runpath]
        if needs:
            flags += ["-Wl,--push-state,--no-as-needed", *needs, "-Wl,--pop-state"]
        compiler = need(self.cxx if cxx else self.cc)
        build(self.folder, output, compiler, "-w", "-o", output, source_file, *flags)
        return output
