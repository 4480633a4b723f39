"""Real interpreters judge what symsim reads from their files."""

import json
import os
import shutil
import sys

import pytest

import symsim
from symsim._python.discovery import find_python
from symsim._python.search_path import find_search_path
from symsim._python.standard import is_built_in
from tests.python.venvs import BROKEN, module_source
from tests.real import installs
from tests.real.test_elf_loaders import debian_packages
from tests.support.tools import run
from tests.support.windows import windows_path

ASK = """
import importlib.machinery, importlib.util, json, sys
print(json.dumps({
    "path": sys.path,
    "suffixes": importlib.machinery.EXTENSION_SUFFIXES,
    "built_in": sys.builtin_module_names,
    "absent": [name for name in %r if not importlib.util.find_spec(name)],
    "version": sys.version_info[:2],
}))
"""
BY_VERSION = ["_zstd", "_sha2", "_sha256", "_typing", "audioop", "parser", "_interpreters", "nt"]
CONDA = {
    **{f"3.{minor}": (f"python=3.{minor}",) for minor in range(8, 14)},
    "3.14": ("python=3.14.*=*_cp314",),
    "3.13t": ("python=3.13.*=*_cp313t",),
    "3.14t": ("python=3.14.*=*_cp314t",),
    "3.15": ("python=3.15.*=*_cp315",),
}


def debian(suite, version, flags, *more):
    parts = (f"libpython{version}-minimal", f"libpython{version}-stdlib")
    return debian_packages(suite, *parts, *more) / f"usr/bin/python{version}{flags}"


def interpreter(name):
    if name == "debian-3.11d":
        return debian("bookworm", "3.11", "d", "python3.11-dbg", "libpython3.11-dbg")
    return installs.conda(*CONDA[name]) / "bin/python"


def compare(python, env, *launcher):
    """Check the facts of an interpreter, and return them."""
    real = json.loads(run(*launcher, python, "-B", "-c", ASK % BY_VERSION, env=env).stdout)
    system = symsim.System(env=env)
    found = find_python(system, python)
    path = [entry.folder for entry in find_search_path(system, found, from_cwd=False).entries]

    assert list(found.version) == real["version"]
    assert list(found.suffixes) == real["suffixes"]
    assert list(filter(os.path.isdir, path)) == list(filter(os.path.isdir, real["path"]))
    assert [name for name in real["built_in"] if not is_built_in(name, found, found=False)] == []
    assert [name for name in real["absent"] if is_built_in(name, found, found=False)] == []
    return real


def compare_imports(shop, python, suffixes):
    """Import a sound and a broken module under each suffix, and some that no Python here takes."""
    env = {"PYTHONPATH": str(shop.folder)}
    others = [".cpython-37m-x86_64-linux-gnu.so", ".abi3.so", ".abi3t.so"]
    for number, suffix in enumerate(dict.fromkeys([*suffixes, *others])):
        for name, source in ((f"sound{number}", ""), (f"broken{number}", BROKEN)):
            shop.library(name + suffix, module_source(name, source))
            # Loading is what is judged. The made-up module object suits only some builds.
            load = f"import ctypes, importlib.util as u; ctypes.CDLL(u.find_spec({name!r}).origin)"
            real = run(python, "-B", "-c", load, env=env, check=False)
            report = symsim.load_python(name, python=python, system=symsim.System(env=env)).check()
            assert report.ok == (real.returncode == 0), f"{suffix}\n{report}\n{real.stderr}"


@pytest.mark.parametrize("name", [*CONDA, "debian-3.11d"])
def test_an_installation(shop, name):
    python = interpreter(name)

    compare_imports(shop, python, compare(python, {})["suffixes"])

    modules = ["ssl", "sqlite3", "decimal", "json", "lzma"]
    code = f"import {', '.join(modules)}; print(open('/proc/self/maps').read())"
    mapped = {
        line.split()[-1] for line in run(python, "-B", "-c", code, env={}).stdout.split("\n")[:-2]
    }
    process = symsim.load_python(*modules, python=python, system=symsim.System())
    simulated = {os.path.realpath(module.path) for module in process.modules if module.loaded}
    assert not process.check().findings
    wanted = ("/_ssl.", "/_sqlite3.", "/_decimal.", "/_lzma.", "/libssl", "/libsqlite3")
    assert {path for path in mapped if any(part in path for part in wanted)} <= simulated


@pytest.mark.parametrize("name", ["3.8", "3.12", "3.14t", "3.15", "debian-3.11d"])
@pytest.mark.parametrize("tool", ["venv", "venv --copies", "venv --system-site-packages", "uv"])
def test_an_environment(shop, name, tool):
    base, env = interpreter(name), {"HOME": str(shop.folder)}
    if tool == "uv":
        uv = installs.venv("uv").with_name("uv")
        run(uv, "venv", "--offline", "--python", base, shop / "env", env=env)
    else:
        run(base, "-B", "-m", *tool.split(), "--without-pip", shop / "env")
    (site,) = (shop / "env").glob("lib/python3*/site-packages")
    shop.write(f".local/lib/{site.parent.name}/site-packages/README.txt", "")
    shop.write("below/more.pth", "../more")
    shop.write("more/README.txt", "")
    shop.write(site / "overlay.pth", f"import site; site.addsitedir({str(shop / 'below')!r})")

    compare(shop / "env/bin/python", env)


@pytest.mark.parametrize("name", ["3.10", "3.11", "3.14t", "3.15"])
@pytest.mark.parametrize("last_line", ["", "import site"])
def test_a_path_file(shop, name, last_line):
    base = interpreter(name)
    run(base, "-B", "-m", "venv", "--without-pip", "--system-site-packages", shop / "env")
    stdlib = find_python(symsim.System(), base).stdlib
    shop.write(f".local/lib/{os.path.basename(stdlib[0])}/site-packages/README.txt", "")
    shop.write("env/bin/python._pth", "\n".join([*stdlib, "../include", last_line]))

    compare(shop / "env/bin/python", {"PYTHONPATH": sys.prefix, "HOME": str(shop.folder)})


def test_debians_newest_python(shop):
    """It needs a newer C library, so that release's own loader starts it."""
    libraries = ("libc6", "zlib1g", "libexpat1", "libzstd1", "libssl3t64", "libgcc-s1")
    python = debian("sid", "3.15", "", "python3.15-minimal", *libraries)
    folder = python.parents[1] / "lib/x86_64-linux-gnu"

    compare(python, {}, folder / "ld-linux-x86-64.so.2", "--library-path", folder)


@pytest.mark.parametrize("name", ["3.14", "3.15"])
def test_start_files(shop, name):
    run(interpreter(name), "-B", "-m", "venv", "--without-pip", shop / "env")
    python = shop / "env/bin/python"
    (site,) = (shop / "env").glob("lib/python3*/site-packages")
    for each in ("replaced", "kept", "started"):
        load = f"ctypes.CDLL({str(shop.library(f'lib{each}.so'))!r})"
        shop.write(site / f"{each}.py", f"import ctypes\ndef run():\n    {load}\n")
    shop.write(site / "a.pth", "import replaced; replaced.run()")
    shop.write(site / "a.start", "started:run")
    shop.write(site / "b.pth", "import kept; kept.run()")

    maps = run(python, "-B", "-c", "print(open('/proc/self/maps').read())", env={}).stdout
    process = symsim.load_python("os", python=python, system=symsim.System())

    simulated = {module.path for module in process.modules}
    for library in map(str, shop.folder.glob("lib*.so")):
        assert (library in simulated) == (library in maps), library


@pytest.fixture
def on_windows(win):
    """A conda environment for Windows that a test may change."""
    prefix = installs.conda("python=3.11", platform="win-64")
    shutil.copytree(prefix, win / "py", ignore=shutil.ignore_patterns("*.pdb", "__pycache__"))
    return win / "py/python.exe"


@pytest.mark.parametrize("path_file", [None, "DLLs\nLib\n..\\app", "Lib\nDLLs\nimport site"])
def test_the_path_on_windows(win, wine, on_windows, path_file):
    for folder in ("app", "extra", "user/Python311/site-packages"):
        win.write(f"{folder}/README.txt", "")
    if path_file:
        win.write("py/python311._pth", path_file)
    env = {"PYTHONPATH": windows_path(win / "extra"), "PYTHONUSERBASE": windows_path(win / "user")}

    done = wine.run(on_windows, "-B", "-c", ASK % ["posix"], env=env, overrides="ucrtbase=n,b")

    real, system = json.loads(done.out), symsim.System(env=env)
    found = find_python(system, on_windows)
    entries = find_search_path(system, found, from_cwd=False).entries
    path = [folder.lower() for folder in real["path"] if folder and not folder.endswith(".zip")]
    assert list(dict.fromkeys(windows_path(e.folder).lower() for e in entries)) == path
    assert list(found.suffixes) == real["suffixes"]
    assert [name for name in real["built_in"] if not is_built_in(name, found, found=False)] == []


def test_the_folders_that_conda_adds_on_windows(win, wine, on_windows):
    folders = ["Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin", "etc"]
    for number, folder in enumerate(folders):
        dll = win.dll(f"py/{folder}/work{number}.dll", "EXPORT int work(void) { return 0; }")
        source = f"IMPORT int work(void); EXPORT int PyInit_ext{number}(void) {{ return work(); }}"
        win.dll(f"py/Lib/site-packages/ext{number}.pyd", source, needs=[dll])

        done = wine.run(on_windows, "-B", "-c", f"import ext{number}", overrides="ucrtbase=n,b")

        report = symsim.load_python(f"ext{number}", python=on_windows).check()
        assert report.ok == ("DLL load failed" not in done.log) == (folder != "etc"), done.log
