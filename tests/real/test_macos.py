"""Real wheels and conda-forge environments for macOS.

No dyld is at hand, so they are taken to be sound as published. llvm-otool says what each needs.
"""

import re
import shutil
import zipfile

import pytest

import symsim
from symsim._formats.binaries import format_of, read_every_machine
from symsim._fs.files import FileSystem
from symsim._model.macho import apple_name
from tests.real import installs
from tests.support.tools import need, run

ARM, INTEL = "macosx_15_0_arm64", "macosx_15_0_x86_64"
WHEELS = [
    *((ARM, name) for name in ("numpy", "pillow", "lxml", "cryptography", "pyzmq", "torch")),
    *((ARM, name) for name in ("psycopg2-binary", "scikit-learn", "orjson", "pyobjc-core")),
    *((ARM, name) for name in ("scipy", "h5py", "pyarrow", "shapely", "av", "pygame")),
    (ARM, "PyQt6 PyQt6-Qt6"),
    *((INTEL, name) for name in ("numpy", "cffi", "scipy", "pyproj", "rasterio", "grpcio")),
    *((INTEL, name) for name in ("opencv-python-headless", "matplotlib", "netCDF4", "soundfile")),
    # Chosen after the work was done, as were the last two environments.
    *((ARM, spec) for spec in ("psycopg-binary==3.2.3", "pikepdf==9.4.2", "fiona==1.10.1")),
    *((ARM, spec) for spec in ("rdkit==2024.3.6", "faiss-cpu==1.9.0", "rawpy==0.23.2")),
    (ARM, "confluent-kafka==2.6.1"),
    *((INTEL, spec) for spec in ("tables==3.10.1", "pillow-heif==0.20.0", "cvxopt==1.3.2")),
    *((INTEL, spec) for spec in ("onnxruntime==1.20.1", "wxPython==4.2.2", "pygit2==1.16.0")),
]
ENVIRONMENTS = [
    ("osx-arm64", "python numpy"),
    ("osx-64", "python lxml"),
    ("osx-arm64", "libcurl"),
    ("osx-arm64", "python pillow"),
    ("osx-64", "python pyyaml cffi"),
]


def alarms(report):
    """A deployment target that is later than the wheel's tag is a fact, and no false alarm."""
    return [each.message for each in report.findings if each.rule != "wheel-tag"]


def macho_files(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())
    return [path for path in files if format_of(FileSystem(), str(path)) == "macho"]


def assert_needs_equal_otools(folder):
    for path in macho_files(folder):
        try:
            binaries = read_every_machine(FileSystem(), str(path))
        except symsim.FileError as error:
            assert error.kind in ("mach-o", "archive"), error  # an object or a static library
            continue
        for binary in binaries:
            thin = path  # llvm-otool 14 takes no notice of -arch
            if binaries[1:]:
                thin = folder / "thin"
                run("llvm-lipo-14", path, "-thin", apple_name(binary.machine), "-output", thin)
            printed = run(need("llvm-otool-14"), "-L", thin).stdout
            listed = re.findall(r"(?m)^\t(.*) \(compatibility", printed)
            own = [*filter(None, [binary.soname]), *(each.name for each in binary.dylibs)]
            assert sorted(own) == sorted(listed), path


def most_needed(scan):
    """Return the library that most files need, or None if none needs another."""
    requests = (d for process in scan.processes for d in process.dependencies if d.kind == "needed")
    paths = [d.provider.real_path for d in requests if d.provider and not d.provider.assumed]
    return max(sorted(set(paths)), key=paths.count, default=None)


@pytest.mark.parametrize(("platform", "specs"), WHEELS)
def test_a_wheel(tmp_path, platform, specs):
    wheels = installs.wheels(*specs.split(), platform=platform)
    report = symsim.check(*wheels)
    assert (report.verdict, alarms(report)) == ("pass", [])
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(tmp_path / "unpacked")
    assert_needs_equal_otools(tmp_path / "unpacked")
    shutil.rmtree(tmp_path / "unpacked")
    victim = most_needed(symsim.scan(*wheels))
    if victim is None:
        return
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(tmp_path / wheel.name, "w") as less:
            for name in whole.namelist():
                if not victim.endswith(f"/{name}"):
                    less.writestr(name, whole.read(name))
    (error,) = (f for f in symsim.check(tmp_path).findings if f.severity == "error")
    assert error.rule == "missing-library"
    assert victim.rpartition("/")[2] in error.render()


@pytest.mark.parametrize(("platform", "specs"), ENVIRONMENTS)
def test_an_environment(tmp_path, platform, specs):
    prefix = installs.conda(*specs.split(), platform=platform)
    report = symsim.check(prefix)
    assert (report.verdict, alarms(report)) == ("pass", [])
    assert_needs_equal_otools(prefix / "lib")
    run("cp", "-a", prefix, copy := tmp_path / "env")
    for path in (copy / "lib").glob("libcrypto.*dylib"):
        path.unlink()
    (error,) = (f for f in symsim.check(copy).findings if f.severity == "error")
    assert (error.rule, "libcrypto.3.dylib" in error.render()) == ("missing-library", True)
