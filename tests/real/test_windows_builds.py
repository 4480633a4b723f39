"""Real Windows builds: as they ship, with a DLL removed, and with a DLL of another release."""

import re
import shutil
import tarfile
import zipfile

import lief
import pytest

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


# How to get it, its platform, its release, another release, and the DLL to remove and to swap.
BUILDS = [
    (wheel, "win_amd64", "numpy==2.2.6", "numpy==2.0.2", "libscipy_openblas64_"),
    (wheel, "win_amd64", "shapely==2.1.1", "shapely==2.0.2", "geos"),
    (wheel, "win_amd64", "pyproj==3.7.1", "pyproj==3.6.1", "msvcp140"),
    (wheel, "win_amd64", "h5py==3.13.0", "h5py==3.10.0", "hdf5"),
    (wheel, "win_amd64", "pyarrow==18.1.0", "pyarrow==17.0.0", "arrow"),
    (wheel, "win_amd64", "pygame==2.6.1", "pygame==2.5.2", "sdl2"),
    (wheel, "win_amd64", "PyQt6-Qt6==6.8.2 PyQt6==6.8.1", "PyQt6-Qt6==6.7.3", "qt6core"),
    (wheel, "win32", "shapely==2.1.1", "shapely==2.0.2", "geos"),
    (wheel, "win32", "pygame==2.6.1", "pygame==2.5.2", "sdl2"),
    (wheel, "win32", "pyproj==3.7.1", "pyproj==3.6.1", "msvcp140"),
    (wheel, "win_arm64", "numpy==2.3.2", "numpy==2.3.0", "scipy_openblas"),
    (wheel, "win_arm64", "h5py==3.15.1", "h5py==3.15.0", "hdf5"),
    (wheel, "win_arm64", "PyQt6-Qt6==6.9.1 PyQt6==6.9.1", "PyQt6-Qt6==6.8.2", "qt6gui"),
    (conda, "win-64", "libtiff=4.7.2", "libtiff=4.7.1", "tiff"),
    (conda, "win-64", "openssl=3.6.4", "openssl=3.0.7", "libcrypto-3-x64"),
    (conda, "win-64", "openssl=3.2.6", "openssl=3.6.4", "libssl-3-x64"),
    (conda, "win-64", "icu=78.3", "icu=78.2", "icuuc78"),
    (npm, "x64", "@img/sharp-win32-x64@0.34.3", "@img/sharp-win32-x64@0.33.0", "libvips-42"),
    (npm, "x86", "@img/sharp-win32-ia32@0.33.5", "@img/sharp-win32-ia32@0.33.0", "libvips-42"),
    (npm, "arm64", "@img/sharp-win32-arm64@0.34.3", "@img/sharp-win32-arm64@0.34.2", "libvips-42"),
    (npm, "x64", "sherpa-onnx-win-x64@1.13.8", "sherpa-onnx-win-x64@1.12.37", "sherpa-onnx-c-api"),
]


def find_dll(folder, stem):
    pattern = rf"(?i){re.escape(stem)}(-[0-9a-f]{{32}})?\.dll"
    (path,) = (path for path in folder.rglob("*") if re.fullmatch(pattern, path.name))
    return path


def alarms(folder):
    """Return the findings but for one that is true as it ships: PyQt6 for ARM64 has no runtime."""
    findings = symsim.check(folder, system=CLEAN).findings
    is_shipped = any(folder.rglob("msvcp140*.dll"))
    return [f for f in findings if is_shipped or f.rule != "unshipped-library"]


def lost_imports(folder, dll):
    """Return the imports from a DLL, and those of the DLL, that the build lacks: by LIEF alone."""
    paths = (path for path in folder.rglob("*") if path.suffix in (".dll", ".pyd", ".exe", ".node"))
    parsed = {path.name.lower(): lief.PE.parse(str(path)) for path in paths}
    lost = set()
    for name, user in parsed.items():
        for imports in user.imports:
            source = imports.name.lower()
            if source in parsed and dll.name.lower() in (name, source):
                offered = {entry.name for entry in parsed[source].get_export().entries}
                lost |= {entry.name for entry in imports.entries if entry.name} - offered
    return lost


@pytest.mark.parametrize(
    ("get", "platform", "release", "other", "stem"), BUILDS, ids=[f"{b[2]}-{b[1]}" for b in BUILDS]
)
def test_a_build_is_silent_until_a_dll_is_removed_or_swapped(
    tmp_path, get, platform, release, other, stem
):
    folder = shutil.copytree(get(platform, *release.split()), tmp_path / "build", symlinks=True)
    assert alarms(folder) == []

    dll = find_dll(folder, stem)
    dll.unlink()
    (finding,) = (f for f in symsim.check(folder, system=CLEAN).findings if f.severity == "error")
    assert finding.rule == "missing-library" and dll.name.lower() in finding.message.lower()

    shutil.copy(find_dll(get(platform, *other.split()), stem), dll)
    lost, found = lost_imports(folder, dll), alarms(folder)
    # A DLL that delvewheel has patched also asks for its old neighbours, by their hashed names.
    told = [f for f in found if not (f.rule == "missing-library" and f.paths[0] == str(dll))]
    print("swapped:", [f"{f.severity}[{f.rule}]" for f in found])
    if lost:
        (finding,) = told
        assert finding.rule == "unresolved-symbol" and set(finding.symbols) <= lost
    else:
        assert [f.rule for f in told] in ([], ["mixed-versions"], ["old-runtime"])
    assert all(str(dll) in finding.paths for finding in found)


USES_ONNXRUNTIME = """
struct Base { void **(*api)(unsigned); };
struct Base *OrtGetApiBase(void);
int main(void) {
    void *environment;
    int (*create)(int, const char *, void **) = OrtGetApiBase()->api(17)[3];
    return create(3, "x", &environment) != 0;
}"""


def test_wine_crashes_with_just_the_runtime_that_gets_the_warning(win, wine):
    engine = win.copy(
        find_dll(wheel("win_amd64", "onnxruntime==1.22.0"), "onnxruntime"), "d/onnxruntime.dll"
    )
    app = win.exe("d/app.exe", USES_ONNXRUNTIME, engine, abi="mingw")
    win.dll("d/dxcore.dll", "EXPORT long DXCoreCreateAdapterFactory() { return 0x80004005; }")
    names = ("msvcp140", "msvcp140_1", "vcruntime140", "vcruntime140_1")
    overrides = ",".join(names) + "=n;explorer.exe=d"  # a desktop would hold the pipes open
    old, new = (conda("win-64", f"vc14_runtime={v}") for v in ("14.29.30139", "14.44.35208"))
    # The last is the tried fix, which replaces only that one DLL.
    for runtime, replaced, works in (
        (new, names, True),
        (old, names, False),
        (new, names[:1], True),
    ):
        for name in replaced:
            win.copy(runtime / f"{name}.dll", f"d/{name}.dll")
        assert (wine.run(app, overrides=overrides, timeout=60).code == 0) == works
        found = [f.rule for f in symsim.check(app.parent, system=CLEAN).findings]
        assert found == ([] if works else ["old-runtime"])


def test_the_x64_view_of_microsofts_arm64x_runtime_is_liefs(win):
    dll = next(wheel("win_arm64", "msvc-runtime==14.51.36231").rglob("msvcp140.dll"))
    config = lief.PE.ParserConfig()
    config.parse_arm64x_binary = True
    parsed = lief.PE.parse(str(dll), config)
    expected = {entry.name for entry in parsed.nested_pe_binary.get_export().entries}
    module = (
        symsim.load(dll, host=win.exe("x64.exe"), system=CLEAN).open(dll).dependencies[-1].provider
    )
    assert set(module.binary.exports.names) == expected != set(symsim.read(dll).exports.names)
