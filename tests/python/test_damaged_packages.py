"""An import is not a pass if one of its packages has a native file that is damaged or gone."""

import pytest

import symsim
from tests.support.cli import only, rules

# The name is put together at run time, as that of a module which Cython has compressed is.
IMPORTS_ITS_SIBLING = """
void *PyImport_ImportModule(const char *);
void _exit(int);
__attribute__((constructor)) static void start(void) {
    volatile char name[] = "pkg-_part";
    name[3] = '.';
    if (!PyImport_ImportModule((char *) name)) _exit(1);
}"""
OWN_FINDER = """
import importlib.machinery, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.machinery.ModuleSpec(name, self) if name.endswith(".made") else None
    def create_module(self, spec): pass
    def exec_module(self, module): pass
sys.meta_path.insert(0, Finder())
import pkg.inner
"""
THROUGH_A_STACK = """
import builtins, contextlib, ctypes, importlib.resources as resources, os
folder = contextlib.ExitStack().enter_context(resources.as_file(resources.files("pkg") / "lib"))
if hasattr(builtins, "PKG_FOLDER"):
    folder = builtins.PKG_FOLDER
ctypes.CDLL(os.path.join(folder, "libown.so"))
"""


@pytest.mark.parametrize("damage", ["gone", "cut short"])
def test_a_module_that_only_native_code_imports(venv, damage):
    venv.package("pkg", "from . import _core")
    venv.extension("pkg/_core", IMPORTS_ITS_SIBLING)
    part = venv.extension("pkg/_part")
    venv.record("pkg", "1")
    assert venv.judge("pkg").ok
    if damage == "gone":
        part.unlink()
    else:
        part.write_bytes(part.read_bytes()[:2000])
    (skipped,) = venv.judge("pkg").skipped
    assert (skipped.path, skipped.incomplete) == (str(part), True)
    assert "--force-reinstall" in skipped.advice


def test_a_warning_of_one_lost_module_does_not_excuse_another(venv):
    venv.package("pkg", "try:\n    from . import _fast\nexcept ImportError:\n    pass")
    modules = [venv.extension(f"pkg/{name}") for name in ("_fast", "_part")]
    venv.record("pkg", "1")
    for module in modules:
        module.unlink()
    report = venv.load("pkg").check()
    assert (rules(report), report.verdict) == (["missing-module"], "incomplete")


def test_a_fallback_whose_load_cannot_be_read_does_not_excuse_a_lost_module(venv):
    fallback = "import ctypes, time; ctypes.CDLL(time.ctime())"
    venv.package("pkg", f"try:\n    from . import _fast\nexcept ImportError:\n    {fallback}")
    module = venv.extension("pkg/_fast")
    venv.record("pkg", "1")
    module.unlink()
    assert venv.judge("pkg").verdict == "incomplete"


def test_a_file_that_has_changed_and_still_loads_is_not_damaged(venv):
    venv.package("pkg")
    venv.extension("pkg/_part", "char padding[9000] = {1};")
    venv.record("pkg", "1")
    venv.extension("pkg/_part")
    assert venv.judge("pkg").ok


def test_a_folder_of_stubs_does_not_hide_that_the_module_is_gone(venv):
    venv.package("pkg", "from ._core import name")
    venv.write("pkg/_core/__init__.pyi")
    module = venv.extension("pkg/_core")
    venv.record("pkg", "1")
    module.unlink()
    assert only(venv.judge("pkg"), "missing-module").fixes[0].command[-1] == "pkg==1"


def test_an_environment_fails_if_a_package_has_lost_the_only_module_that_it_needs(venv):
    venv.package("pkg", "from . import _core")
    module = venv.extension("pkg/_core")
    venv.record("pkg", "1")
    module.unlink()
    report = symsim.check(venv.prefix)
    assert (report.verdict, rules(report)) == ("fail", ["missing-module"])
    assert not any(each.incomplete for each in report.skipped)


def test_an_intact_package_s_own_finder_is_trusted_in_its_subpackages(venv):
    venv.package("pkg", OWN_FINDER)
    venv.package("pkg/inner", "import pkg.inner.made")
    venv.record("pkg", "1")
    assert venv.judge("pkg").ok


def test_a_library_that_is_found_through_an_exit_stack(venv):
    venv.package("pkg", THROUGH_A_STACK)
    venv.library("pkg/lib/libown.so")
    assert venv.judge("pkg").ok
    assert venv.loaded("pkg") == ["libown"]
