"""``check`` on environments, extension modules and pasted tracebacks."""

import io
import json
import shutil

import pytest

import symsim
from tests.python.test_failures import CALLS_RUN, framework, ship_solver
from tests.python.venvs import BROKEN, words
from tests.support.cli import only, rules, symsim_cli


@pytest.fixture
def with_add_on(venv):
    """A package whose extension loads only after its wrapper has imported the framework."""
    library = framework(venv, "int run(void) { return 1; }")
    venv.package("addon")
    venv.write("addon/ops.py", "import fw\nfrom . import _ops")
    return venv.extension("addon/_ops", CALLS_RUN, needs=[library])


def test_each_extension_is_judged_as_its_package_loads_it(venv, with_add_on):
    assert venv.really("addon.ops").returncode == 0
    for target in (venv.prefix, venv.site, venv.site / "addon", with_add_on):
        assert rules(symsim.check(target)) == [], target


def test_extension_that_the_import_leaves_out_is_still_judged(venv, with_add_on):
    bad = venv.extension("addon/_extra", BROKEN)
    for target in (venv.prefix, bad):
        assert only(symsim.check(target), "unresolved-symbol").paths == (str(bad),)


def test_add_on_for_an_outside_library_is_an_assumption_unless_named(venv):
    venv.extension("pkg/_core")
    add_on = venv.extension("pkg/_tbb", needs=[venv.shop.library("gone/libabsent.so.12")])
    venv.package("pkg", "from . import _core\ndef later():\n    from . import _tbb")
    report = symsim.check(venv.prefix)
    assert rules(report) == []
    assert any("libabsent.so.12" in line for line in report.assumptions)
    assert rules(symsim.check(add_on)) == ["missing-library"]


def test_soname_that_two_distributions_ship_is_a_warning_only_if_they_differ(venv):
    ship_solver(venv, "left", ["a"], "a")
    ship_solver(venv, "right", ["a"], "a")
    assert rules(symsim.check(venv.prefix)) == []
    ship_solver(venv, "right", ["b"], "b")
    (finding,) = symsim.check(venv.prefix).findings
    assert finding.severity == "warning"
    assert "left 1.0 and right 1.0 both ship libsolver.so.1" in finding.message


def test_packages_that_a_change_of_python_left_behind_are_named(venv):
    old = venv.prefix / "lib/python3.4/site-packages"
    for name in ("kept", "lost"):
        venv.package(name)
        venv.extension(f"{name}/_core")
        shutil.copytree(venv.site / name, old / name)
    shutil.rmtree(venv.site / "lost")
    assert venv.really("lost").returncode != 0
    finding = only(symsim.check(venv.prefix), "wrong-python")
    assert finding.severity == "warning"
    assert finding.message.startswith("lost is installed for Python 3.4, and this is")
    listed = [str(path.relative_to(venv.prefix)) for path in old.glob("lost/*")]
    (venv.prefix / "conda-meta").mkdir()
    (venv.prefix / "conda-meta/lost-1.0-0.json").write_text(json.dumps({"files": listed}))
    assert only(symsim.check(venv.prefix), "wrong-python").severity == "error"


def test_build_for_another_python_is_reported_unless_ours_is_there_too(venv):
    venv.package("pkg")
    venv.extension("pkg/_core", suffix=".cpython-38-aarch64-linux-gnu.so")
    assert rules(symsim.check(venv.prefix)) == ["wrong-python"]
    venv.extension("pkg/_core")
    assert rules(symsim.check(venv.prefix)) == []


def test_extension_outside_any_environment_gets_an_interpreter(venv):
    root = venv.shop / "build"
    assert rules(symsim.check(venv.extension("good", root=root))) == []
    finding = only(symsim.check(venv.extension("bad", BROKEN, root=root)), "unresolved-symbol")
    assert finding.symbols == ("gone",)


def test_application_that_holds_packages_still_has_its_program_judged(shop):
    shop.write("dist/pkg-1.dist-info/RECORD", "")
    shop.program("dist/app", needs=[shop.library("gone/libabsent.so.1")])
    assert rules(symsim.check(shop / "dist")) == ["missing-library"]


@pytest.fixture
def paste(monkeypatch, venv):
    def check(text):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return symsim_cli("check", "-", "--format", "json", "--cwd", venv.cwd)

    return check


@pytest.mark.parametrize("lines", [slice(None), slice(-1, None)], ids=["whole", "last line"])
def test_traceback_of_an_undefined_symbol_is_diagnosed(venv, with_add_on, paste, lines):
    framework(venv, "int renamed(void) { return 1; }")
    text = "\n".join(venv.really("addon.ops").stderr.splitlines()[lines])
    (finding,) = paste(text).json["findings"]
    assert (finding["symbols"], finding["paths"]) == (["run"], [str(with_add_on)])


def test_traceback_of_a_missing_library_finds_who_needs_it(venv, paste):
    module = venv.extension("pkg/_core", needs=[venv.shop.library("gone/libabsent.so.1")])
    venv.package("pkg", "def f():\n    from . import _core\nexec('f()')")
    (finding,) = paste(venv.really("pkg").stderr).json["findings"]
    assert (finding["rule"], finding["paths"]) == ("missing-library", [str(module)])


def test_earlier_import_that_the_traceback_does_not_show_is_found(venv, paste):
    ship_solver(venv, "left", ["a"], "a")
    ship_solver(venv, "right", ["b"], "b")
    report = paste(venv.really("left", "right").stderr).json
    assert "shadowed-library" in [finding["rule"] for finding in report["findings"]]
    assert "left was imported earlier" in report["assumptions"][0]


def test_traceback_copied_from_a_web_page_is_read(venv, paste):
    venv.extension("bad", BROKEN)
    assert paste(venv.really("bad").stderr.replace(" ", "\xa0")).code == 1


def test_message_of_a_program_is_diagnosed(shop, paste):
    program = shop.program("app", needs=[shop.library("gone/libabsent.so.1")])
    text = f"{program}: error while loading shared libraries: libabsent.so.1: cannot open shared "
    assert paste(text + "object file").json["findings"][0]["rule"] == "missing-library"


def test_text_with_no_failure_is_refused(paste):
    result = paste("hello")
    assert result.code == 2
    assert "standard input: shows no failure" in result.err


def test_owner_is_named_for_a_lone_extension(venv):
    bad = venv.extension("pkg/_core", BROKEN)
    venv.record("pkg", "4.2")
    assert "from pkg 4.2" in words(only(symsim.check(bad), "unresolved-symbol"))
