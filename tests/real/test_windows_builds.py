"""Real Windows builds: as they ship, with a DLL removed, and with a DLL of another release."""

import tarfile
import zipfile

import symsim
from tests.real import installs
from tests.support.tools import need, run

CLEAN = symsim.System(cwd="/")


def wheel(platform, *specs):
    def build(folder):
        for spec in specs:
            (path,) = installs.wheels(spec, platform=platform, python="3.12")
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder)

    return installs.cached(f"unpacked-{platform}", specs, build)


def tarball(spec):
    def build(folder):
        folder.mkdir()
        run(need("npm"), "pack", "--silent", spec, cwd=folder, timeout=600)

    return next(installs.cached("npm-pack", [spec], build).glob("*.tgz"))


def npm(_platform, spec):
    def build(folder):
        with tarfile.open(tarball(spec)) as archive:
            archive.extractall(folder, filter="data")

    return installs.cached("unpacked-npm", [spec], build)


def conda(platform, *specs):
    return installs.conda(*specs, platform=platform)
