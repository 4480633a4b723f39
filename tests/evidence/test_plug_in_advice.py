"""Advice on a plug-in must not harm its host, and a run knows which host that was."""

import os

import pytest

import symsim
from tests.evidence.programs import SCRIPTED, uses
from tests.python.venvs import Venv, words
from tests.support.cli import only
from tests.support.tools import run
from tests.support.workshop import MAIN

REPORTS = """#include <dlfcn.h>
#include <stdio.h>
int of_the_host;
int main(int count, char **words) {
    if (dlopen(words[1], RTLD_NOW)) return 0;
    return fprintf(stderr, "server: cannot load a module: %s\\n", dlerror()), 1;
}"""


@pytest.fixture
def foreign(shop):
    """A host with its own engine, and a plug-in that was built with a newer one elsewhere."""
    old = shop.library("env/lib/libengine.so.1", "int old_name;")
    host = shop.program("env/bin/host", SCRIPTED, needs=[old], rpath=old.parent)
    new = shop.library("other/lib/libengine.so.1", "int old_name, new_name;")
    plug_in = shop.library("other/mods/mod.so", uses("new_name"), needs=[new], rpath=new.parent)
    return host, plug_in


def test_the_variable_that_brought_a_plug_in_of_another_installation_is_the_cause(foreign):
    host, plug_in = foreign
    report = symsim.run([host, f"need={plug_in}"], env={"ENGINE_PATH": plug_in.parent}).check()
    finding = only(report, "unresolved-symbol")
    assert "ENGINE_PATH leads host" in finding.causes[0].text
    assert ["off ENGINE_PATH" in fix.text for fix in finding.fixes] == [True]


def test_a_variable_that_holds_the_host_too_is_not(shop, foreign):
    host, plug_in = foreign
    report = symsim.run([host, f"need={plug_in}"], env={"PROJECT_DIR": shop.folder}).check()
    assert "PROJECT_DIR" not in words(report.findings[0])


def test_a_library_is_never_replaced_by_one_with_another_soname(shop):
    own = shop.library("libengine.so", "int old_name;")
    shop.library("libengine.so.5", "int new_name;")
    host = shop.program("host", SCRIPTED, needs=[own], rpath="$ORIGIN")
    finding = only(
        symsim.check(shop.library("mod.so", uses("new_name")), host=host), "unresolved-symbol"
    )
    assert "libengine.so.5" in finding.causes[0].text
    assert "replace" not in words(finding)


@pytest.fixture
def out_of_order(shop):
    """A server, and a module that needs another which has not been loaded."""
    shop.library("srv/lib/base.so", uses("of_the_host") + "int of_base;")
    module = shop.library("srv/lib/mod.so", uses("of_base", "of_the_host"))
    return shop.program("srv/bin/server", REPORTS, "-rdynamic"), module


def test_a_sibling_plug_in_is_loaded_by_the_host_and_never_preloaded(out_of_order):
    server, module = out_of_order
    assert run("true", env={"LD_PRELOAD": module.with_name("base.so")}, check=False).returncode
    finding = only(symsim.run([server, module]).check(), "unresolved-symbol")
    assert [fix.text.split(" /")[0] for fix in finding.fixes if fix.tried] == [
        "have server load its plug-in"
    ]


def test_a_message_with_no_sign_of_python_is_not_tried_in_an_environment_nearby(shop, out_of_order):
    Venv(shop)
    text = run(*out_of_order, check=False).stderr
    system = symsim.System(env={"PATH": os.environ["PATH"]}, cwd=shop.folder)
    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")
    assert finding.symbols == ("of_base",)


def test_the_runtime_that_ran_is_the_host_and_not_its_namesake_on_the_path(shop):
    engine = shop.library("env/lib/libnode.so.1", "int engine_start, engine_stop, engine_wait;")
    says = REPORTS.replace("RTLD_NOW)) return 0;", "RTLD_LAZY)) ;").replace("dlerror()", "words[1]")
    node = shop.program("env/bin/node", says, needs=[engine], rpath=engine.parent)
    shop.program("usr/node", "int engine_new(void) { return 0; }" + MAIN, "-rdynamic")
    addon = shop.library("addon.node", "int engine_new(void); int f(void) { return engine_new(); }")
    report = symsim.run([node, addon], env={"PATH": shop / "usr"}).check()
    assert only(report, "unresolved-symbol").severity == "error"


def test_a_preload_that_wins_is_taken_out(shop):
    old = shop.library("old/libw.so.1", "int old_name;")
    new = shop.library("lib/libw.so.1", "int new_name;")
    app = shop.program("app", uses("new_name") + MAIN, needs=[new], rpath=new.parent)
    report = symsim.check(app, system=symsim.System(env={"LD_PRELOAD": str(old)}))
    finding = only(report, "unresolved-symbol")
    assert (finding.fixes[0].text, finding.fixes[0].tried) == (
        f"remove {old} from LD_PRELOAD",
        True,
    )


@pytest.mark.parametrize(("status", "verdict"), [(0, "pass"), (3, "incomplete")])
def test_a_command_that_fails_for_no_known_reason_is_not_a_pass(app, status, verdict):
    assert symsim.run([app, f"exit={status}"]).check().verdict == verdict


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Module compiled with module API=20220829", "PHP (20220829)"),
        ("NODE_MODULE_VERSION 115. This version of Node.js requires", "the number 115"),
    ],
)
def test_a_host_s_own_check_of_a_plug_in_s_release(shop, text, cause):
    (finding,) = symsim.diagnose(text, system=symsim.System(cwd=shop.folder)).findings
    assert cause in finding.causes[0].text
