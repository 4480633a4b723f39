"""The modules that an extension module imports as it starts."""

import shutil

import pytest

import symsim
from tests.python.venvs import BROKEN, SUFFIX
from tests.support.cli import only

IMPORTS = """
extern void *PyImport_ImportModule(const char *), *PyModuleDef_Init(void *);
static void *definition[16] = {(void *)1, 0, 0, 0, 0, "_core"};
void *PyInit__core(void) { return PyImport_ImportModule("%s") ? PyModuleDef_Init(definition) : 0; }
"""


def package_that_imports(venv, module, requires=()):
    venv.library(f"pkg/_core{SUFFIX}", IMPORTS % module, soname=False)
    venv.package("pkg", "from . import _core")
    venv.record("pkg", "1", requires=requires)


def test_a_required_c_interface_must_be_installed_and_sound(venv):
    package_that_imports(venv, "numpy", requires=["numpy"])
    assert "numpy" in only(venv.judge("pkg"), "missing-module").message

    venv.package("numpy", "from . import _umath")
    venv.extension("numpy/_umath", BROKEN, "-Wl,-z,now")
    assert "gone" in only(venv.judge("pkg"), "unresolved-symbol").message

    venv.extension("numpy/_umath")
    assert venv.judge("pkg").ok


@pytest.mark.parametrize("requires", [[], ["numpy; extra == 'fast'"]])
def test_the_name_of_a_c_interface_that_is_not_required_is_only_a_word(venv, requires):
    venv.extension("pkg/_core", 'const char *word(void) { return "numpy"; }')
    venv.package("pkg", "from . import _core")
    venv.record("pkg", "1", requires=requires)

    assert venv.judge("pkg").ok


def test_a_lost_sibling_that_an_extension_imports(venv):
    sibling = venv.extension("pkg/_tree")
    package_that_imports(venv, "pkg._tree")
    assert venv.judge("pkg").ok

    sibling.unlink()
    assert "pkg._tree, imported by pkg._core" in only(venv.judge("pkg"), "missing-module").message


def test_an_environment_fails_if_a_native_package_lacks_a_requirement(venv):
    venv.package("numpy")
    info = venv.record("numpy", "2")
    package_that_imports(venv, "numpy", requires=["numpy"])
    assert symsim.check(venv.prefix, system=venv.system).ok

    shutil.rmtree(info)
    shutil.rmtree(venv.site / "numpy")
    assert "numpy" in only(symsim.check(venv.prefix, system=venv.system), "missing-module").message
