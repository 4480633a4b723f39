"""Failures in Python: which environment, which file asks, and scripts."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import symsim
from tests.python.venvs import BROKEN, module_source, words
from tests.support.cli import only, rules, symsim_cli
from tests.support.tools import run

OPENS = """#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void start(void) {
    if (!dlopen("%s", RTLD_NOW)) { printf("Could not load library: %%s\\n", dlerror()); exit(1); }
}"""


@pytest.fixture
def module(venv):
    venv.package("pkg", "from . import _core")
    return venv.extension("pkg/_core", needs=[venv.shop.library("off/libabsent.so.1")])


def test_a_module_for_another_python_is_not_loaded_into_a_guessed_one(venv, system):
    shop = venv.shop
    library = shop.library("work/lib/libuser.so.3", BROKEN)
    shop.library("work/lib/_m.cpython-34-x86_64-linux-gnu.so", module_source("_m"), needs=[library])
    text = f"ImportError: {library}: undefined symbol: absent_elsewhere"
    here = symsim.System(cwd=shop / "work", env={"VIRTUAL_ENV": str(venv.prefix)})
    assert "cpython-34" not in symsim.diagnose(text, system=here).render(verbose=True)


@pytest.mark.parametrize("name", [".venv", "venv", "env", "py311"])
def test_environment_in_the_working_folder_is_searched(venv, system, module, name):
    line = venv.really("pkg").stderr.splitlines()[-1]
    venv.prefix.rename(venv.shop / name)
    finding = only(symsim.diagnose(line, system=system), "missing-library")
    assert finding.paths == (str(venv.shop / name / module.relative_to(venv.prefix)),)


def test_python_option_prefers_an_environment_here_to_a_program_on_path(venv, system, module):
    report = symsim.load_python("pkg", python="env", system=system).check()
    assert only(report, "missing-library").paths == (str(module),)


def test_failure_that_the_source_tolerates_is_an_error_once_it_is_shown(venv, fails, module):
    script = venv.shop.write(
        "app.py", "try: import pkg\nexcept ImportError as e: exit(f'off: {e}')"
    )
    venv.package("other", "try: import pkg\nexcept ImportError: pass")
    report = symsim.diagnose(fails(venv.python, script), python=venv.python, system=venv.system)
    assert only(report, "missing-library").severity == "error"


def test_later_error_of_a_package_that_swallowed_the_failure(venv, system, module):
    venv.package("pkg", "try: from . import _core\nexcept ImportError: pass\n_core.register()")
    report = symsim.diagnose(venv.really("pkg").stderr, system=system)
    assert only(report, "missing-library").paths == (str(module),)


def test_ordinary_error_of_an_import_is_not_blamed_on_an_optional_load(venv, system, module):
    venv.package("other", "try: import pkg\nexcept ImportError: pass\n1 / 0")
    with pytest.raises(symsim.SymsimError, match="shows no failure"):
        symsim.diagnose(venv.really("other").stderr, system=system)


NOT_BUILT = "raise ImportError('\\n    It has not been compiled.')"


@pytest.mark.parametrize(
    ("twin", "renamed", "rule"),
    [(True, None, "missing-module"), (False, None, "missing-module"), (False, 34, "wrong-python")],
)
def test_package_that_words_the_absence_of_its_extension_itself(venv, system, twin, renamed, rule):
    built = venv.extension("pkg/_core")
    venv.package("pkg", f"try: from . import _core\nexcept ImportError: {NOT_BUILT} from None")
    if twin:
        venv.write("pkg/_core.py", f"try: import a_compiler\nexcept ImportError: {NOT_BUILT}")
        venv.package("pkg", "from . import _core")
    if renamed:
        built.rename(built.with_name(f"_core.cpython-{renamed}-x86_64-linux-gnu.so"))
    venv.record("pkg", "1.0")
    built.unlink(missing_ok=True)
    assert rules(symsim.diagnose(venv.really("pkg").stderr, system=system)) == [rule]
    assert rules(symsim.run([venv.python, "-c", "import pkg"]).check()) == [rule]


def test_ordinary_error_of_an_import_is_not_blamed_on_a_later_absence(venv, system):
    venv.package("first", "1 / 0")
    venv.package("pkg", "import first\nimport absent")
    with pytest.raises(symsim.SymsimError, match="shows no failure"):
        symsim.diagnose(venv.really("pkg").stderr, system=system)


def test_module_that_is_not_installed(venv, system):
    assert rules(symsim.diagnose(venv.really("absent").stderr, system=system)) == ["missing-module"]


def test_renamed_extension_module(venv, system):
    module = venv.extension("_old")
    module.rename(module.with_name("_new.so"))
    report = symsim.diagnose(venv.really("_new").stderr, system=system)
    assert only(report, "unresolved-symbol").symbols == ("PyInit__new",)


def test_error_of_another_runtime_is_not_blamed_on_python(venv, system, module):
    text = "Error: libabsent.so.1: cannot open shared object file\n    at node:internal/modules:1:2"
    assert str(module) not in str(symsim.diagnose(text, system=system))


def test_library_that_opens_another_by_name_is_found_with_the_copy(venv, system, fails):
    front = venv.library("pkg.libs/libnet-0123abcd.so.9", OPENS % "libnet_ops.so.9")
    venv.extension("_user", needs=[front], runpath=front.parent)
    copy = venv.library("vendor/net/lib/libnet_ops.so.9")
    command = venv.python, "-c", "import _user"
    finding = only(symsim.diagnose(fails(*command), system=system), "missing-library")
    assert finding.paths == (str(front),)
    assert [fix.text for fix in finding.fixes] == [f"set LD_LIBRARY_PATH={copy.parent}"]
    run(*command, env={"LD_LIBRARY_PATH": str(copy.parent)})


def test_other_release_of_the_library_that_opens_is_named(venv, system, fails):
    front = venv.library("pkg.libs/libnet-0123abcd.so.8", OPENS % "libnet_ops_infer.so.8")
    venv.extension("_user", needs=[front], runpath=front.parent)
    newer = venv.library("vendor/net/lib/libnet.so.9")
    report = symsim.diagnose(fails(venv.python, "-c", "import _user"), system=system)
    assert f"release 9 is installed: {newer}" in words(only(report, "missing-library"))


def test_name_that_ctypes_looks_up_is_compared_with_the_exports(venv, system, fails):
    library = venv.shop.library("libsum.so", "int sum(int a) { return a; }", cxx=True)
    text = fails(venv.python, "-c", f"import ctypes; ctypes.CDLL('{library}').sum")
    assert 'extern "C"' in words(only(symsim.diagnose(text, system=system), "unresolved-symbol"))


def test_library_that_a_script_opens(venv, system, fails):
    script = venv.shop.write("app.py", "import ctypes\nctypes.CDLL('libabsent.so.1')")
    report = symsim.diagnose(fails(venv.python, script), system=system)
    assert only(report, "missing-library").paths == (str(script),)


def test_unexplained_failure_of_a_script_has_its_command(venv, system, fails, module):
    script = venv.shop.write("app.py", "import pkg")
    text = fails(venv.python, script)
    venv.extension("pkg/_core")
    (fix,) = only(symsim.diagnose(text, system=system), "unexplained-failure").fixes
    *start, python, argument = fix.command
    assert (start, argument) == (["symsim", "run", "--"], str(script))
    assert python.startswith(str(venv.python))


@pytest.mark.parametrize(
    "numpy,text,rule",
    [
        ("2.0.2", "numpy.core._multiarray_umath", "mismatched-build"),
        ("1.26.4", "numpy.core._multiarray_umath", "unexplained-failure"),
        (
            "2.0.2",
            "numpy.core._multiarray_umath numpy._core._multiarray_umath",
            "unexplained-failure",
        ),
    ],
)
def test_module_for_numpy_1(venv, system, numpy, text, rule):
    venv.package("numpy")
    venv.record("numpy", numpy)
    venv.extension("_fast", f'const char *imported = "{text}";')
    error = "ImportError: numpy.core.multiarray failed to import"
    assert rules(symsim.diagnose(error, system=system)) == [rule]


def test_qt_plug_in_of_another_package(venv, system):
    core = venv.library("cv/lib/libQt5Core-0123abcd.so.5", "int bundled;")
    plug_in = venv.library("cv/plugins/platforms/libqxcb.so", needs=[core], runpath=core.parent)
    venv.record("cv", "4")
    text = f'Could not load the Qt platform plugin "xcb" in "{plug_in.parent.parent}"'
    assert rules(symsim.diagnose(text, system=system)) == ["unexplained-failure"]
    venv.library("gui/lib/libQt5Core.so.5")
    venv.record("gui", "5")
    assert only(symsim.diagnose(text, system=system), "mismatched-build").paths[0] == str(plug_in)


@pytest.mark.parametrize("name", ["app.py", "my-app.py", "__main__.py"])
@pytest.mark.parametrize(
    "source,is_sound",
    [
        ("import os, bad", False),
        ("if __name__ == '__main__':\n    import bad", False),
        ("def main():\n    import bad\nif __name__ == '__main__':\n    main()", False),
        ("import ctypes\nctypes.CDLL('libabsent.so.1')", False),
        ("try: import bad\nexcept ImportError: pass", True),
        ("if __name__ == '__main__':\n    try: import bad\n    except ImportError: pass", True),
        ("import json", True),
    ],
)
def test_script_is_followed(venv, system, name, source, is_sound):
    venv.extension("bad", BROKEN)
    script = venv.shop.write(name, source)
    assert (run(venv.python, script, check=False).returncode == 0) == is_sound
    assert symsim.check(script, system=system).ok == is_sound


def test_script_that_is_not_python_is_refused(shop):
    result = symsim_cli("check", shop.write("app.py", "def ("))
    assert result.code == 2
    assert "app.py" in result.err


@pytest.fixture
def earlier(venv):
    """Lines that load a library, which then shadows the one that the module ``late`` needs."""
    old = venv.library("old/libsolve.so.1")
    new = venv.library("new/libsolve.so.1", "int gone(void) { return 0; }")
    venv.extension("late", BROKEN, needs=[new], runpath=new.parent)
    return f"import ctypes, sys; sys.path.append({str(venv.site)!r}); ctypes.CDLL({str(old)!r})"


def test_exception_is_judged_with_what_the_process_has_loaded(earlier):
    code = f"""{earlier}
import symsim
try: import late
except ImportError as error: print(symsim.diagnose(error).render("json"))"""
    findings = json.loads(run(sys.executable, "-c", code).stdout)["findings"]
    assert {finding["rule"] for finding in findings} == {"unresolved-symbol", "shadowed-library"}


def test_exception_about_a_command_is_judged_by_its_output(shop):
    program = shop.program("app", needs=[shop.library("off/libabsent.so.1")])
    with pytest.raises(subprocess.CalledProcessError) as caught:
        subprocess.run([program], capture_output=True, check=True)
    assert only(symsim.diagnose(caught.value), "missing-library").paths == (str(program),)


def test_notebook_shows_a_diagnosis_beneath_loader_errors_only(shop, earlier):
    import nbclient
    import nbformat

    sabotage = "import symsim._api.diagnose as d; d.diagnose_here = None"
    cells = ["%load_ext symsim", "%reload_ext symsim", earlier, "import late", "1 / 0"]
    cells += ["import not_installed", f"{sabotage}; import late"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, allow_errors=True).execute(cwd=shop.folder)
    outputs = [cell.outputs for cell in notebook.cells[3:]]
    kinds = [[output.output_type for output in each] for each in outputs]
    assert kinds == [["error", "display_data"], ["error"], ["error"], ["error"]]
    assert "shadowed-library" in outputs[0][1].data["text/html"]


def test_a_first_attempt_that_a_retry_overcomes_is_no_second_error(venv, system):
    venv.shop.library(venv.site / "pkg/libfirst.so")
    venv.shop.library(venv.site / "pkg/libmain.so", needs=[venv.shop.library("off/libabsent.so.1")])
    source = """
import ctypes, os
def load(folder):
    ctypes.CDLL(os.path.join(folder, "libfirst.so"))
    ctypes.CDLL(os.path.join(folder, "libmain.so"))
try:
    load("")
except OSError:
    load(os.path.dirname(__file__))
"""
    venv.package("pkg", source)
    text = venv.really("pkg").stderr
    assert "libfirst.so: cannot open" in text
    assert "libabsent.so.1" in only(symsim.diagnose(text, system=system), "missing-library").message


def test_a_traceback_from_another_place_is_tried_in_the_python_that_is_named(venv, system):
    venv.package("pkg", "from . import _core")
    module = venv.extension("pkg/_core", BROKEN)
    text = venv.really("pkg").stderr.replace(str(venv.prefix), "/srv/elsewhere")
    report = symsim.diagnose(text, python=venv.python, system=system)
    assert only(report, "unresolved-symbol").paths[0] == str(module)


def test_python_that_is_sent_to_another_home(venv, system, fails):
    text = fails(venv.python, "-c", "pass", PYTHONHOME="/nonexistent")
    assert "PYTHONHOME" in symsim.diagnose(text, system=system).findings[0].causes[0].text


def test_a_run_is_judged_in_the_python_that_ran(venv):
    """The module lies in an environment, and another Python is given it by PYTHONPATH."""
    venv.extension("pkg/_core", suffix=".cpython-37m-x86_64-linux-gnu.so")
    venv.package("pkg", "from ._core import *")
    other = shutil.copy(os.path.realpath(sys.executable), venv.site / "python3")
    env = {"PYTHONPATH": str(venv.site), "PYTHONHOME": sys.base_prefix}
    report = symsim.run([other, "-c", "import pkg"], env=env).check()
    assert f"to {other} there is no such module" in only(report, "wrong-python").evidence


def test_a_run_in_a_virtual_environment_is_not_judged_in_its_base(venv):
    report = symsim.run([venv.python, "-c", "import absent_module"]).check()
    (fix,) = only(report, "missing-module").fixes
    assert fix.text == f"install it for the Python in {venv.python.parent}"


def test_a_script_is_judged_in_the_python_of_its_first_line(venv):
    tool = venv.shop.write("tools/tool", f"#!{venv.python}\nexec('import absent_module')")
    tool.chmod(0o755)
    (fix,) = only(symsim.run([tool]).check(), "missing-module").fixes
    assert fix.text == f"install it for the Python in {venv.python.parent}"


def test_a_message_outranks_a_package_that_can_do_without_the_module(venv):
    venv.extension("pkg/_fast", suffix=".cpython-37m-x86_64-linux-gnu.so")
    venv.package("pkg", "try:\n from . import _fast\nexcept ImportError:\n pass")
    text = venv.really("pkg._fast").stderr
    report = symsim.diagnose(text, python=venv.python, system=venv.system)
    assert only(report, "wrong-python").severity == "error"


@pytest.mark.parametrize("is_python_known", [True, False])
def test_no_command_changes_a_folder_of_another_python(venv, is_python_known):
    site = venv.shop / "elsewhere/lib/python3/site-packages"
    library = venv.library("pkg/libown.so", root=site)
    module = venv.library("pkg/plug.so", root=site, needs=[library], rpath="$ORIGIN")
    venv.write("pkg/__init__.py", f"import ctypes; ctypes.CDLL({str(module)!r})", root=site)
    venv.write("pkg-1.dist-info/METADATA", "Name: pkg\nVersion: 1", root=site)
    venv.write("pkg-1.dist-info/RECORD", "pkg/libown.so,,\npkg/plug.so,,\n", root=site)
    library.unlink()
    venv.env["PYTHONPATH"] = str(site)
    report = venv.judge("pkg") if is_python_known else symsim.check(module)
    fixes = only(report, "missing-library").fixes
    assert fixes[0].text == f"reinstall pkg==1 with the Python that {site} belongs to"
    assert not any(fix.command for fix in fixes), fixes
