"""Real broken installs. The first command offered is run on a copy, and must cure the import."""

import hashlib
import json
import os
import shutil
import sys
from fnmatch import fnmatchcase

import pytest
from remotezip import RemoteZip
from unearth import PackageFinder, TargetPython

import symsim
from symsim._packages.known_wheels import all_wheels
from symsim._python.platform_tags import manylinux_tags
from tests.cures.test_system_packages import APT, USES
from tests.cures.wheelhouse import contents, files_of_others, first_command, first_line
from tests.python.venvs import module_source
from tests.real import installs
from tests.support.fixes import install
from tests.support.tools import need, run

ARROW = ("pyarrow==18.1.0", "pymongo", "numpy==2.2.6", "packaging", "pandas==2.2.3")
NVIDIA = ["nvidia-cusparse-cu12==12.3.1.170", "nvidia-nvjitlink-cu12==12.1.105"]
NUMPY_1 = ("opencv-python-headless==4.9.0.80", "pandas==2.0.3", "numpy==2.0.2")
# For each: what is installed with and without its requirements, the import, and the first line.
CASES = {
    "tensorflow-text": (
        ["tensorflow-cpu==2.18.0"],
        ["tensorflow-text==2.15.0"],
        "tensorflow_text",
        "tensorflow-text 2.15.0 was built for an older tensorflow_cpu than 2.18.0",
    ),
    "highspy": (
        ["ortools==9.15.6755", "highspy==1.15.1"],
        [],
        "highspy, ortools.sat.python.cp_model",
        "highspy 1.15.1 and ortools 9.15.6755 both ship libhighs.so.1, and only one copy can load",
    ),
    "pymongoarrow": (
        ARROW,
        ["pymongoarrow==1.5.2"],
        "pymongoarrow.lib",
        "pymongoarrow 1.5.2 was built for an older pyarrow than 18.1.0",
    ),
    "sherpa-onnx": (
        ["sherpa-onnx-core==1.12.26"],
        ["sherpa-onnx==1.13.8"],
        "sherpa_onnx",
        "sherpa_onnx 1.13.8 was built for a newer sherpa-onnx-core than 1.12.26",
    ),
    "pandas": (NUMPY_1, [], "pandas", "pandas 2.0.3 was built for NumPy 1, and 2.0.2 is installed"),
}


# Nothing that is installed shows a whole cure for these.
NEED_THE_INDEX = ("highspy", "tensorflow-text")


def imports(*python, modules):
    return run(*python, "-c", f"import {modules}", check=False, cwd="/").returncode == 0


def cure(python, modules, copy, *, try_releases):
    assert not imports(python, modules=modules)
    process = symsim.load_python(*modules.split(", "), python=python, system=symsim.System(cwd="/"))
    report = process.check(try_releases=try_releases)
    assert len(str(report).splitlines()) <= 12
    assert first_command(report).tried == try_releases, report
    fix, prefix = first_command(report), python.parent.parent
    cured = install(fix, prefix, copy)
    before, after = files_of_others(prefix, fix), files_of_others(copy, fix)
    # Two wheels may ship one path, as benchmarks/__init__.py. It then counts as the named one's.
    shared = {name for name in before.keys() - after.keys() if (copy / name).exists()}
    assert after == {name: digest for name, digest in before.items() if name not in shared}
    run(cured, "-c", f"import {modules}", cwd="/")
    assert symsim.load_python(*modules.split(", "), python=cured).check().ok
    shutil.rmtree(copy)
    return report


@pytest.mark.parametrize(
    ("case", "try_releases"),
    [
        (case, flag)
        for case in CASES
        for flag in (True, False)
        if flag or case not in NEED_THE_INDEX
    ],
)
def test_the_first_command_cures_the_import(tmp_path, case, try_releases):
    specs, no_deps, modules, headline = CASES[case]
    python = installs.venv(*specs, no_deps=no_deps)

    assert (
        first_line(cure(python, modules, tmp_path / "copy", try_releases=try_releases)) == headline
    )


def test_a_requirement_that_the_command_leaves_out_is_named():
    specs, no_deps, module, _ = CASES["tensorflow-text"]
    [finding] = (
        symsim.load_python(module, python=installs.venv(*specs, no_deps=no_deps)).check().findings
    )
    assert finding.fixes[0].command[-1] == "tensorflow-cpu>=2.15.0,<2.16"
    assert any("tensorflow-hub>=0.13.0: not installed" in hint for hint in finding.hints)


@pytest.mark.parametrize("try_releases", [True, False])
def test_a_provider_that_is_too_old_is_upgraded(shop, try_releases):
    run("cp", "-a", installs.venv(no_deps=NVIDIA).parent.parent, shop / "env")
    (site,) = (shop / "env").glob("lib/*/site-packages")
    library = site / "nvidia/cusparse/lib/libcusparse.so.12"
    options = {"needs": [library], "runpath": "$ORIGIN/nvidia/cusparse/lib", "soname": False}
    shop.library(site / "fw.so", module_source("fw"), **options)

    report = cure(shop / "env/bin/python", "fw", shop / "copy", try_releases=try_releases)

    assert first_command(report).command[-1].startswith("nvidia-nvjitlink-cu12")
    shutil.rmtree(shop / "env")


@pytest.mark.parametrize(
    ("specs", "then", "module", "headline"),
    [
        (
            ["python=3.12.2", "libsqlite=3.46.0"],
            ["--no-deps", "sqlite=3.32.3"],
            "sqlite3",
            "sqlite 3.32.3 has overwritten the libsqlite3.so.0 of libsqlite 3.46.0",
        ),
        (
            ["python=3.10", "pillow=9.2.0", "libtiff=4.4.0"],
            ["--no-deps", "libtiff=4.5.0=h6adf6a1_2"],
            "PIL.Image",
            "pillow 9.2.0 was built for an older libtiff than 4.5.0",
        ),
        (
            ["python=3.11.9", "mkl=2024.0.0"],
            ["mkl=2024.1.0"],
            "fw",
            "fw.so does not fit mkl 2024.1.0, which conda has just changed",
        ),
    ],
    ids=["overwritten", "unmet", "history"],
)
def test_conda_s_command_cures_the_import(shop, specs, then, module, headline):
    prefix, python = shop / "env", shop / "env/bin/python"
    options = ("-y", "-q", "-p", prefix, "-c", "conda-forge")
    run(need("micromamba"), "create", *options, *specs, timeout=1800)
    if module == "fw":
        parts = [prefix / f"lib/libmkl_{n}.so.2" for n in ("intel_lp64", "sequential", "core")]
        source = module_source("fw", "int iJIT_NotifyEvent(); void *keep = iJIT_NotifyEvent;")
        path = prefix / "lib/python3.11/site-packages/fw.so"
        shop.library(path, source, needs=parts, rpath="$ORIGIN/../..", soname=False)
    run(need("micromamba"), "install", *options, *then, timeout=1800)
    assert not imports(python, modules=module)

    report = symsim.load_python(module, python=python).check()

    assert first_line(report) == headline
    run(*first_command(report).command, timeout=1800)
    assert imports(python, modules=module)
    shutil.rmtree(prefix)


def publish(shop, channel, name, version, files, depends=()):
    """Add a package to a conda channel in the shop."""
    record = {"name": name, "version": version, "build": "h0_0", "build_number": 0}
    record |= {"depends": list(depends), "subdir": "linux-64"}
    tree = shop / f"{channel}-{name}-{version}"
    for relative, path in files.items():
        shop.write(tree / relative, path.read_bytes()).chmod(0o755)
    shop.write(tree / "info/index.json", json.dumps(record))
    shop.write(tree / "info/files", "\n".join(files))
    package = shop.write(f"{channel}/linux-64/{name}-{version}-h0_0.tar.bz2", "")
    run("tar", "-C", tree, "-cjf", package, *os.listdir(tree))
    data, index = package.read_bytes(), package.with_name("repodata.json")
    record |= {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    packages = json.loads(index.read_text())["packages"] if index.exists() else {}
    for subdir, listed in (("linux-64", packages | {package.name: record}), ("noarch", {})):
        text = json.dumps({"info": {"subdir": subdir}, "packages": listed})
        shop.write(f"{channel}/{subdir}/repodata.json", text)
    return (shop / channel).as_uri()


@pytest.mark.parametrize("tool", ["micromamba", "conda"])
@pytest.mark.parametrize("action", ["install", "upgrade", "reinstall"])
def test_conda_s_command_keeps_to_the_package_and_its_channel(shop, monkeypatch, tool, action):
    program = need(tool) if tool == "micromamba" else installs.conda("conda") / "bin/conda"
    good = shop.library("good/libw.so.1", "int work;", versions="W_1 { }; W_2 { work; } W_1;")
    bad = shop.library("bad/libw.so.1", "int play;", versions="W_1 { play; };")
    app = shop.program("app", USES.format("work"), needs=[good], rpath="$ORIGIN/../lib")
    requirement = "libw" if action == "upgrade" else "libw >=2"
    own = publish(shop, "own", "app", "1", {"bin/app": app}, [requirement])

    def release(version, library):
        publish(shop, "own", "util", version, {"lib/libutil.so": library})
        publish(shop, "own", "libw", version, {"lib/libw.so.1": library}, [f"util >={version}"])

    release("1", bad)
    if action == "reinstall":
        release("2", good)
    usual = publish(shop, "usual", "libw", "3", {"lib/libw.so.1": bad})
    monkeypatch.setenv("CONDARC", str(shop.write("condarc", f"channels: [{usual}]")))
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(shop / "pkgs"))
    monkeypatch.setenv("HOME", str(shop.folder))
    monkeypatch.setenv("PATH", os.path.dirname(program), prepend=os.pathsep)
    prefix = shop / "env"
    run(program, "create", "-y", "-p", prefix, "--override-channels", "-c", own, "libw")
    explicit = shop.write("app.txt", f"@EXPLICIT\n{own}/linux-64/app-1-h0_0.tar.bz2\n")
    run(program, "install", "-y", "-p", prefix, "--file", explicit)
    if action == "reinstall":
        (prefix / "lib/libw.so.1").unlink()
    else:
        release("2", good)
    before = contents(prefix)

    fix = first_command(symsim.check(prefix / "bin/app"))
    run(*fix.command)

    assert fix.text.startswith(tool)
    assert ("libw>1" in fix.command) == (action == "upgrade")
    run(prefix / "bin/app")
    changed = {name for name, _ in before.items() ^ contents(prefix).items()}
    assert {name for name in changed if "libw" not in name} == {"conda-meta/history"}


def slim_debian():
    """Return a minimal system with Python, and with OpenCV installed over its headless build."""

    def build(folder):
        targets = run(need("apt-get"), "indextargets", "--format", "$(REPO_URI)").stdout
        mirror = next(url for url in targets.split() if "security" not in url)
        options = ("--variant=minbase", "--include=python3", "bookworm", folder, mirror)
        run(need("debootstrap"), *options, timeout=1800)
        shutil.copy("/etc/hosts", folder / "etc/hosts")
        run("chroot", folder, "apt-get", "update")
        run("chroot", folder, "python3", "-m", "venv", "--without-pip", "/opt/venv")
        pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--ignore-installed")
        for specs in ("numpy==2.0.2 opencv-python-headless==4.10.0.84", "opencv-python==4.10.0.84"):
            run(*pip, "--prefix", folder / "opt/venv", *specs.split(), timeout=1800)

    return installs.cached("slim", ["opencv"], build)


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_the_apt_get_line_cures_a_slim_system(tmp_path):
    run("cp", "-a", slim_debian(), root := tmp_path / "root")
    python = ("chroot", root, "/opt/venv/bin/python")
    assert not imports(*python, modules="cv2")

    report = symsim.load_python("cv2", python="/opt/venv", system=symsim.System(root=root)).check()

    assert "both own cv2/cv2.abi3.so, and opencv-python was written last" in str(report)
    assert first_command(report).command == [*APT.split(), "libgl1", "libglib2.0-0"]
    run("chroot", root, *first_command(report).command, timeout=1800)
    assert imports(*python, modules="cv2")
    shutil.rmtree(root)


def test_each_well_known_wheel_has_its_library():
    python = TargetPython((3, 11), ["cp311"], "cp", manylinux_tags((2, 36), "x86_64"))
    lacking = []
    for row in all_wheels():
        finder = PackageFinder(target_python=python, only_binary=[":all:"])
        link = finder.find_best_match(row.requirement).best.link
        finder.session.close()
        with RemoteZip(link.url) as archive:  # only its list of members is fetched
            folder = "*.data/data/lib" if row.folder == "../.." else row.folder
            if not any(fnmatchcase(name, f"{folder}/{row.pattern}") for name in archive.namelist()):
                lacking.append(row)

    assert lacking == []
