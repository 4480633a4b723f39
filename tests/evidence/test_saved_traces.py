"""``check`` on what a program printed under LD_DEBUG."""

import pytest

import symsim
from symsim import SymsimError
from tests.support.cli import only, rules
from tests.support.tools import run

CATEGORIES = ["files,libs,scopes,reloc", "files", "all"]


def trace_of(shop, categories, *words, **env):
    done = run(*words, env={"LD_DEBUG": categories, **env}, check=False)
    return shop.write("trace.log", done.stderr)


@pytest.mark.parametrize("categories", CATEGORIES)
def test_a_broken_plug_in_at_the_end_is_an_error(shop, app, broken, categories):
    report = symsim.check(trace_of(shop, categories, app, "try=libabsent.so", f"need={broken}"))
    assert only(report, "missing-library").paths == (str(broken),) and not report.ok


@pytest.mark.parametrize("categories", [*CATEGORIES, "libs"])
def test_a_program_that_did_not_start_is_an_error(shop, broken, categories):
    app = shop.program("app", needs=[shop / "lib/libdep.so"])
    assert rules(symsim.check(trace_of(shop, categories, app))) == ["missing-library"]


@pytest.mark.parametrize("categories", [*CATEGORIES, "libs"])
def test_a_run_that_worked_is_silent_without_its_variables(shop, app, broken, categories):
    steps = ("try=libabsent.so", f"need={broken}")
    report = symsim.check(
        trace_of(shop, categories, app, *steps, LD_LIBRARY_PATH=str(shop / "lib"))
    )
    assert rules(report) == [] and str(broken) in report.checked


def test_a_trace_of_a_program_that_is_not_here_is_no_pass(shop, app):
    log = trace_of(shop, "files", app)
    app.unlink()
    with pytest.raises(SymsimError, match="its file cannot be found"):
        symsim.check(log)


@pytest.mark.parametrize("ending", ["\r\n", "  \n"])
def test_a_trace_that_was_copied_is_read_alike(shop, app, broken, ending):
    log = trace_of(shop, CATEGORIES[0], app, f"need={broken}")
    shop.write(log, log.read_text().replace("\n", ending))
    assert rules(symsim.check(log)) == ["missing-library"]


def test_a_search_that_failed_shows_in_a_log_of_searches_alone(shop, app, broken):
    log = trace_of(shop, "libs", app, f"need={broken}")
    shop.write(log, log.read_text() + "libdep.so: cannot open shared object file: No such file\n")
    report = symsim.check(log)
    assert "libdep.so" in only(report, "missing-library").message and str(app) in report.checked
