"""A miniature of each kind of real failure, judged against the real import."""

import shutil

import pytest

from tests.python.venvs import BROKEN, SUFFIX, words
from tests.support.cli import only, rules, symsim_cli

CALLS_RUN = "int run(void); int use(void) { return run(); }"


def framework(venv, source, soname="libfw.so.2", version="2.18.0", name="fw", **options):
    """Install a package whose import loads a library that add-ons then reuse by its SONAME."""
    library = venv.library(f"fw/{soname}", source, **options)
    venv.extension("fw/_core", needs=[library], runpath="$ORIGIN")
    venv.package("fw", "from . import _core")
    venv.record(name, version, "fw")
    return library


def add_on(venv, source, needs, requires=(), text="import fw\nfrom . import _ops", **options):
    venv.library(f"addon/_ops{SUFFIX}", source, needs=needs, soname=False, **options)
    venv.package("addon", text)
    venv.record("addon", "1.0", requires=requires)


def test_library_that_an_earlier_import_loaded_is_not_missing(venv):
    library = framework(venv, "int run(void) { return 1; }")
    venv.extension("addon/_ops", CALLS_RUN, needs=[library])
    venv.package("addon", "import fw\nfrom . import _ops")
    assert rules(venv.judge("addon")) == []


def test_other_inline_namespace_is_put_down_to_the_unmet_requirement(venv):
    source = "namespace absl { inline namespace lts_%d { int Hash(int)%s } }"
    library = framework(venv, source % (2, "{ return 0; }"), name="fw-cpu", cxx=True)
    user = source % (1, ";") + "int use() { return absl::Hash(1); }"
    add_on(venv, user, [library], ["fw>=2.15,<2.16", "other; sys_platform == 'darwin'"], cxx=True)
    text = words(only(venv.judge("addon"), "unresolved-symbol"))
    for part in ("lts_1", "lts_2", "addon 1.0 requires fw>=2.15,<2.16", "from fw-cpu 2.18.0"):
        assert part in text


def test_string_abi_mismatch_is_found_behind_ctypes_and_told_once(venv):
    library = framework(venv, "#include <string>\nvoid put(std::string) {}", cxx=True)
    user = "#include <string>\nvoid put(std::string); void use() { put({}); }"
    own = venv.library(
        "addon/lib/libown.so", user, "-D_GLIBCXX_USE_CXX11_ABI=0", needs=[library], cxx=True
    )
    venv.extension("addon/_bind", needs=[own])
    venv.package(
        "addon",
        "import ctypes, pathlib, fw\n"
        "def _load(name):\n"
        "    ctypes.CDLL(pathlib.Path(__file__).parent / 'lib' / f'{name}.so')\n"
        "_load('libown')\n"
        "from . import _bind\n",
    )
    (finding,) = venv.judge("addon").findings
    assert "_GLIBCXX_USE_CXX11_ABI=0" in words(finding)


def test_swallowed_cuda_build_on_a_cpu_framework_is_one_error(venv):
    cpu = framework(venv, "", soname="libfw_cpu.so")
    absent = [venv.shop.library(f"gone/{n}") for n in ("libfw_cuda.so", "libcudart.so.12")]
    text = "import fw\ntry:\n    from . import _ops\nexcept ImportError:\n    pass\n"
    add_on(venv, "", [cpu, *absent], text=text)
    (finding,) = venv.load("addon").check().findings
    assert venv.really("addon").returncode == 0
    assert "libfw_cuda.so" in venv.really("fw", "addon._ops").stderr
    assert finding.severity == "error"
    assert "libfw_cuda.so and libcudart.so.12" in finding.message
    assert "addon 1.0 is a CUDA build, and fw 2.18.0 is a CPU build" in words(finding)
    assert "swallows this failure" in words(finding)


def ship_solver(venv, name, offers, uses):
    source = "".join(f"int {each}(void) {{ return 0; }}" for each in offers)
    library = venv.library(f"{name}/libsolver.so.1", source)
    user = f"int {uses}(void); int use(void) {{ return {uses}(); }}"
    venv.extension(f"{name}/_core", user, needs=[library], runpath="$ORIGIN")
    venv.package(name, "from . import _core")
    venv.record(name, "1.0")


def test_two_copies_of_one_soname_work_in_no_order(venv):
    ship_solver(venv, "left", ["a"], "a")
    ship_solver(venv, "right", ["b"], "b")
    assert venv.really("right", "left").returncode != 0
    report = venv.judge("left", "right")
    assert "no import order works" in words(only(report, "unresolved-symbol"))
    assert "left/libsolver.so.1" in str(only(report, "shadowed-library"))


def test_order_that_cures_a_shared_soname_is_named(venv):
    ship_solver(venv, "old", ["a"], "a")
    ship_solver(venv, "new", ["a", "b"], "b")
    finding = only(venv.judge("old", "new"), "unresolved-symbol")
    assert "fix (tried): import new first" in words(finding)
    assert venv.judge("new", "old").ok


def test_global_import_that_takes_anothers_symbols_is_cured_by_order(venv):
    source = "int table[%d] = {%d}; int size(void) { return table[0]; }"
    venv.extension("wide/_core", source % (2, 2))
    venv.package(
        "wide",
        "import os, sys\n"
        "try:\n    from . import use_global\nexcept ImportError:\n    use_global = None\n"
        "old = sys.getdlopenflags()\n"
        "if use_global:\n    sys.setdlopenflags(old | os.RTLD_GLOBAL)\n"
        "from . import _core\n"
        "sys.setdlopenflags(old)\n",
    )
    check = "__attribute__((constructor)) void c(void) { if (size() != 64) __builtin_trap(); }"
    venv.extension("victim", source % (64, 64) + check)
    assert rules(venv.judge("wide", "victim")) == []
    venv.write("wide/use_global.py")
    report = venv.load("wide", "victim").check()
    assert venv.really("wide", "victim").returncode < 0
    assert "import victim first" in words(only(report, "duplicate-definition"))
    assert rules(venv.judge("victim", "wide")) == []


def test_other_release_of_a_library_names_both_packages(venv):
    framework(venv, "", soname="libarrow.so.1801", version="18.1.0")
    add_on(venv, "", [venv.shop.library("old/libarrow.so.1700")], ["fw (>=17.0,<17.1)"])
    text = words(only(venv.judge("addon"), "missing-library"))
    assert "libarrow.so.1801 from fw 18.1.0" in text
    assert "requires fw>=17.0,<17.1" in text


def test_owner_comes_from_record_whatever_the_folder(venv):
    source = "int run(void) { return 0; }"
    new = venv.shop.library("new/librt1.so", source, versions="V2 { run; };")
    venv.extension("app/_core", CALLS_RUN, needs=[new], runpath="$ORIGIN")
    venv.package("app", "from ._core import *")
    venv.record("app", "2.0", requires=["app-core==2.0"])
    venv.library("app/librt1.so", source, versions="V1 { run; };")
    venv.record("app-core", "1.0", "app/librt1.so")
    assert "librt1.so from app-core 1.0" in words(only(venv.judge("app"), "missing-version"))


def test_package_that_should_be_imported_first_is_named(venv):
    library = framework(venv, "int run(void) { return 1; }")
    venv.extension("lone", CALLS_RUN, needs=[library])
    assert "import fw first" in words(only(venv.judge("lone"), "missing-library"))
    assert venv.judge("fw", "lone").ok


def test_many_failing_files_of_one_package_are_one_finding(venv):
    for name in "abc":
        venv.extension(f"pkg/_{name}", BROKEN.replace("gone", f"gone_{name}"))
    venv.package("pkg", "from . import _a\nfrom . import _b\nfrom . import _c")
    (finding,) = venv.judge("pkg").findings
    assert finding.symbols == ("gone_a", "gone_b", "gone_c")


def test_module_tagged_for_another_python_is_recognised(venv):
    venv.extension("pkg/_core", suffix=".cpython-37m-x86_64-linux-gnu.so")
    venv.package("pkg", "from ._core import *")
    assert "built for Python 3.7" in only(venv.judge("pkg"), "wrong-python").message


def test_c_api_symbols_bind_against_the_real_interpreter(venv):
    venv.extension("old", BROKEN.replace("gone", "PyString_FromString"), suffix=".so")
    finding = only(venv.judge("old"), "unresolved-symbol")
    assert finding.symbols == ("PyString_FromString",)
    assert "built for another Python" in words(finding)


@pytest.mark.parametrize("through", ["PYTHONPATH", "the current folder"])
def test_stale_build_hides_the_installed_package(venv, through):
    root = venv.cwd if through != "PYTHONPATH" else venv.shop / "checkout"
    venv.env = {"PYTHONPATH": root} if through == "PYTHONPATH" else {}
    for place, source in ((None, ""), (root, BROKEN)):
        venv.extension("pkg/_core", source, root=place)
        venv.write("pkg/__init__.py", "from . import _core", root=place)
    venv.record("pkg", "3.1")
    finding = only(venv.judge("pkg"), "shadowed-library")
    assert finding.paths == (str(root / "pkg/__init__.py"), str(venv.site / "pkg/__init__.py"))
    assert f"from {through} hides the installed pkg 3.1" in finding.message
    assert "would load" in words(finding)


@pytest.mark.parametrize("source,verdict", [("", "would load"), (BROKEN, "would not load either")])
def test_unbuilt_checkout_says_whether_the_loser_would_load(venv, source, verdict):
    venv.extension("pkg/_core", source)
    for place in (None, venv.cwd):
        venv.write("pkg/__init__.py", "from . import _core", root=place)
    (finding,) = venv.judge("pkg").findings
    assert finding.rule == "shadowed-library"
    assert verdict in words(finding)


def test_checkout_that_works_is_only_an_assumption(venv):
    for place in (None, venv.cwd):
        venv.write("pkg/__init__.py", root=place)
    report = venv.judge("pkg")
    assert rules(report) == []
    assert any("hides" in line for line in report.assumptions)


def test_dependency_that_is_not_installed_is_a_missing_module(venv):
    venv.package("pkg", "import absent_dependency")
    assert "absent_dependency" in only(venv.judge("pkg"), "missing-module").message


def test_command_exits_by_what_it_finds(venv):
    venv.extension("bad", BROKEN)
    venv.extension("good")
    results = [symsim_cli("import", n, "--python", venv.prefix) for n in ("good", "bad", "absent")]
    assert [result.code for result in results] == [0, 1, 2]
    assert "no module named 'absent'" in results[2].err


@pytest.mark.parametrize("content", [None, "not a library"])
def test_a_failing_ctypes_call_is_put_down_to_its_module_and_line(venv, content):
    name = "libnope.so.7" if content is None else venv.write("pkg/libbad.so", content)
    source = venv.package("pkg", f"import ctypes\n\nlib = ctypes.CDLL('{name}')\n")
    (finding,) = venv.judge("pkg").findings
    assert str(source) in finding.paths
    assert f"{source}:3" in finding.render(verbose=True)
    assert "pkg/__init__.py:3" in str(finding)
    assert "_ctypes." not in str((finding.message, finding.paths))


def test_the_graph_marks_each_importer_with_its_own_count_and_the_provider(venv):
    source = "namespace absl { inline namespace lts_%d { %s } }"
    offered = "".join(f"int f{n}() {{ return 0; }}" for n in range(9))
    library = framework(venv, source % (2, offered), cxx=True)
    for number, wanted in enumerate([(0, 1), (2, 3, 4), (5, 6, 7, 8)]):
        declared = source % (1, "".join(f"int f{n}();" for n in wanted))
        calls = " + ".join(f"absl::f{n}()" for n in wanted)
        text = f"{declared} int use() {{ return {calls}; }}"
        venv.library(f"addon/_op{number}{SUFFIX}", text, needs=[library], soname=False, cxx=True)
    venv.package("addon", "import fw\nfrom . import _op0\nfrom . import _op1\nfrom . import _op2")
    process = venv.load("addon")
    assert len(only(process.check(), "unresolved-symbol").symbols) == 9

    lines = str(process.draw(view="findings")).splitlines()
    for name, words_on_it in [("_op0", "2 undefined"), ("_op2", "4 undefined")]:
        assert any(name in line and words_on_it in line for line in lines), lines
    assert [line for line in lines if "lacks what is needed" in line and "libfw.so.2" in line]
    assert sum("lacks what is needed" in line for line in lines) == 1


@pytest.mark.parametrize(("size", "errors"), [(20, []), (2000, ["unloadable-library"])])
def test_a_library_that_crashes_the_loader_cannot_be_caught(venv, size, errors):
    library = framework(venv, "int run(void) { return 1; }")
    library.write_bytes(library.read_bytes()[:size])
    venv.package("user", "try:\n    import fw\nexcept ImportError:\n    pass\n")
    assert [f.rule for f in venv.judge("user").findings if f.severity == "error"] == errors


MAKES_MODULES = """
import sys, types
for name in sorted({"made"}, key=lambda text: hash(text)):
    vars(sys)["modules"][__name__ + "." + name] = globals()[name] = types.ModuleType(name)
"""


@pytest.mark.parametrize("name", ["pkg.made", "pkg.mdae", "os.path", "os.paht", "lone.part"])
def test_a_submodule_with_no_file_passes_only_if_its_package_can_make_it(venv, name):
    venv.package("pkg", MAKES_MODULES)
    venv.write("lone.py")
    result = symsim_cli("import", name, "--python", venv.prefix)
    assert result.code == (2 if venv.really(name).returncode else 0), result.out


def test_a_subpackage_that_is_gone_is_not_taken_to_be_made(venv):
    venv.package("pkg", "def __getattr__(name):\n    return globals()[name]\n__all__ = ['fft']")
    gone = venv.package("pkg/fft")
    venv.record("pkg", "1.0")
    shutil.rmtree(gone.parent)
    assert venv.really("pkg.fft").returncode == 1
    assert symsim_cli("import", "pkg.fft", "--python", venv.prefix).code != 0


def test_a_lost_library_is_one_finding_for_its_package_and_an_add_on(venv):
    library = framework(venv, "int run(void) { return 1; }")
    venv.extension("addon/_ops", CALLS_RUN, needs=[library], runpath="$ORIGIN/../fw")
    venv.package("addon", "from . import _ops")
    venv.record("addon", "1.0")
    library.unlink()
    assert rules(venv.judge("fw", "addon")) == ["missing-library"]


def test_a_folder_of_stubs_does_not_hide_a_build_for_another_python(venv):
    venv.extension("pkg/_core", suffix=".cpython-37m-x86_64-linux-gnu.so")
    venv.write("pkg/_core/__init__.pyi")
    venv.package("pkg", "from ._core import Thing")
    message = only(venv.judge("pkg"), "wrong-python").message
    assert message.startswith("pkg._core is built for Python 3.7")


def test_a_foreign_build_that_is_named_as_its_package(venv):
    venv.extension("pkg/pkg", suffix=".cpython-37m-x86_64-linux-gnu.so")
    venv.package("pkg", "from .pkg import *")
    assert only(venv.judge("pkg"), "wrong-python").message.startswith("pkg.pkg is built for")
