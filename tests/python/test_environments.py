"""Finding the interpreter, its path and the owner of a file."""

import json
import shutil
import sys

import pytest

import symsim
from symsim._fs.files import FileSystem
from symsim._fs.sysroot import Sysroot
from symsim._packages.owners import find_owner
from symsim._python.discovery import find_python
from symsim._python.search_path import find_search_path
from tests.python.venvs import BROKEN
from tests.support.cli import only, rules
from tests.support.tools import need, run


def assert_same_path(python, system):
    real = run(python, "-c", "import sys; print(*sys.path, sep='\\n')", env=dict(system.env))
    found = find_search_path(system, find_python(system, python), from_cwd=False)
    is_folder = FileSystem().is_folder
    assert [e.folder for e in found.entries] == list(filter(is_folder, real.stdout.split("\n")))


def test_path_is_that_of_the_real_interpreter(venv):
    for name in ("first", "second"):
        (venv.shop / name).mkdir()
    venv.write("extra.pth", f"# note\r\n{venv.shop / 'second'}\r\n/absent\r\n")
    venv.env = {"PYTHONPATH": venv.shop / "first"}
    assert_same_path(venv.python, venv.system)


def test_path_of_debians_python_has_its_dist_packages():
    assert_same_path(need("/usr/bin/python3"), symsim.System())


@pytest.mark.parametrize("way", ["folder", "name", "VIRTUAL_ENV", "PATH", "wrapper", "shim"])
def test_interpreter_is_found(venv, way):
    manager = venv.shop / "manager"
    venv.shop.write("manager/shims/python", "#!/bin/sh\n")
    venv.shop.write("work/.python-version", "mine\n")
    (manager / "versions").mkdir()
    (manager / "versions/mine").symlink_to(venv.prefix)
    python, venv.env = {
        "folder": (venv.prefix, {}),
        "name": ("python3", {"PATH": venv.prefix / "bin"}),
        "VIRTUAL_ENV": (None, {"VIRTUAL_ENV": venv.prefix}),
        "PATH": (None, {"PATH": venv.prefix / "bin"}),
        "wrapper": (venv.shop.write("run", f'#!/bin/sh\nexec {venv.python} "$@"\n'), {}),
        "shim": (manager / "shims/python", {}),
    }[way]
    assert venv.prefix.samefile(find_python(venv.system, python).prefix)


def test_program_that_is_no_python_is_refused(shop):
    with pytest.raises(symsim.SymsimError, match="not a CPython interpreter"):
        symsim.load_python("os", python=shop.program("app"))


def test_editable_install_is_followed_through_its_hook(venv):
    source = venv.shop / "project"
    venv.extension("impl/_core", BROKEN, root=source)
    venv.write("impl/__init__.py", "from . import _core", root=source)
    venv.write("__editable__.pkg.pth", "import __editable___pkg_finder")
    venv.write("__editable___pkg_finder.py", f"MAPPING = {{'pkg': {str(source / 'impl')!r}}}")
    assert rules(venv.load("pkg").check()) == ["unresolved-symbol"]


def test_start_up_code_is_an_assumption(venv):
    venv.write("hook.pth", "import sys; sys.flags")
    venv.package("pkg", "import supplied_by_the_hook")
    report = venv.load("pkg").check()
    assert rules(report) == []
    assert "hook.pth" in report.assumptions[0]


def test_module_that_only_record_knows_is_used_with_an_assumption(venv):
    venv.extension("sdk/inner/_core", BROKEN)
    venv.package("sdk/inner", "from . import _core")
    venv.record("sdk", "1.0")
    report = venv.load("inner").check()
    assert rules(report) == ["unresolved-symbol"]
    assert any("sdk 1.0 lists it" in line for line in report.assumptions)


def test_import_is_simulated_under_a_root(venv):
    root = venv.shop / "root"
    for module in symsim.load(sys.executable).modules[1:]:
        (root / "lib").mkdir(parents=True, exist_ok=True)
        shutil.copy(module.path, root / "lib" / module.name)
    (root / "lib64").symlink_to("lib")
    (root / "usr/bin").mkdir(parents=True)
    name = "python{}.{}".format(*sys.version_info)
    shutil.copy(sys.executable, root / "usr/bin" / name)
    (root / "usr/bin/python3").symlink_to(f"/usr/bin/{name}")
    venv.write(f"usr/lib/{name}/os.py", root=root)
    venv.write(f"usr/lib/{name}/encodings/__init__.py", root=root)
    venv.extension(f"usr/lib/{name}/site-packages/bad", BROKEN, root=root, suffix=".so")
    report = symsim.load_python("bad", system=symsim.System(root=root)).check()
    assert only(report, "unresolved-symbol").paths == (f"/usr/lib/{name}/site-packages/bad.so",)


def test_owner_is_read_from_conda_meta(shop):
    library = shop.write("lib/libz.so.1", "")
    shop.write("conda-meta/lib-z-1.3.1-h0_2.json", json.dumps({"files": ["lib/libz.so.1"]}))
    assert str(find_owner(FileSystem(), str(library))) == "lib-z 1.3.1"


def test_owner_is_read_from_dpkg_on_either_side_of_the_usr_merge(shop):
    shop.write("var/lib/dpkg/status", "Package: zlib1g\nStatus: ok\nVersion: 1:1.2\n\n")
    shop.write("var/lib/dpkg/info/zlib1g:amd64.list", "/.\n/lib/libz.so.1\n")
    assert str(find_owner(Sysroot(str(shop.folder)), "/usr/lib/libz.so.1")) == "zlib1g 1:1.2"


def test_owner_of_an_overwritten_file_is_the_one_whose_size_fits(venv):
    venv.write("cv/lib.so", "old")
    venv.record("a-first", "1", "cv")
    path = venv.write("cv/lib.so", "newer")
    venv.record("b-second", "2", "cv")
    assert find_owner(FileSystem(), str(path)).name == "b-second"


def test_addsitedir_in_a_module_reads_that_folder_s_pth_files(venv):
    extra = venv.shop / "extra"
    venv.write("deep.pth", "inner\n", root=extra)
    venv.extension("inner/ext", "int gone(); int use() { return gone(); }", root=extra)
    venv.package("pkg", f"import site\nsite.addsitedir({str(extra)!r})\nimport ext")
    assert [each.rule for each in venv.judge("pkg").findings] == ["unresolved-symbol"]
