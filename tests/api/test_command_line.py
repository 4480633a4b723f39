import os
import sys

import pytest

import symsim
from symsim._rules.explanations import all_rules
from tests.support.cli import symsim_cli
from tests.support.tools import run


@pytest.fixture
def app(shop):
    """A program whose library is found only through LD_LIBRARY_PATH."""
    library = shop.library(
        "lib/libwork.so.1", "namespace ns { int work(int x) { return x; } }", "-g", cxx=True
    )
    source = "namespace ns { int work(int); } int main() { return ns::work(0); }"
    return shop.program("bin/app", source, "-g", needs=[library], cxx=True)


@pytest.fixture
def found(shop):
    return "--env", f"LD_LIBRARY_PATH={shop / 'lib'}"


def test_a_sound_program_is_silent_and_our_variables_stay(app, found):
    before = dict(os.environ)

    result = symsim_cli("check", app, *found)

    assert (result.code, result.out) == (0, "no loader fault found (4 files checked)\n")
    assert dict(os.environ) == before


def test_a_finding_gives_status_1_and_no_colour_in_a_pipe(app):
    result = symsim_cli("check", app)

    assert result.code == 1
    assert result.out.startswith(
        "error[missing-library]: libwork.so.1, needed by app, is not found"
    )
    assert "\x1b" not in result.out


def test_json_is_the_report_s_dictionary(app):
    assert symsim_cli("check", app, "--format", "json").json == symsim.check(app).to_dict()


def test_our_environment_applies_unless_it_is_cleaned(shop, app, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(shop / "lib"))

    assert symsim_cli("check", app).code == 0
    assert symsim_cli("check", app, "--clean-env").code == 1


def test_a_relative_entry_starts_at_the_simulated_directory(shop, app):
    assert symsim_cli("check", app, "--env", "LD_LIBRARY_PATH=.", "--cwd", shop / "lib").code == 0
    assert symsim_cli("check", app, "--env", "LD_LIBRARY_PATH=.").code == 1


def test_rules_are_selected_and_ignored(app):
    assert symsim_cli("check", app, "--ignore", "missing-version,missing-library").code == 0
    assert symsim_cli("check", app, "--select", "unresolved-symbol").code == 0
    assert symsim_cli("check", app, "--select", "missing-library").code == 1
    assert symsim_cli("check", app, "--select", "no-such-rule").code == 2


def test_a_warning_fails_only_on_request(app, found):
    words = ("check", app, *found, "--env", "LD_PRELOAD=libabsent.so")

    assert symsim_cli(*words).code == 0
    assert symsim_cli(*words, "--fail-on", "warning").code == 1


def test_opens_keep_their_order_and_scope(shop):
    library = shop.library("libbase.so", "int datum;")
    plugin = shop.library("plug.so", "extern int datum; int *p = &datum;")
    app = shop.program("app")

    assert symsim_cli("check", app, "--open-global", library, "--open", plugin).code == 0
    assert symsim_cli("check", app, "--open", plugin, "--open-global", library).code == 1
    assert symsim_cli("check", plugin, "--open-global", library).code == 0
    assert symsim_cli("check", plugin, "--open", library).code == 1


def test_the_tree_names_each_rule_and_each_failure(shop, app, found):
    line = f"libwork.so.1 => {shop / 'lib/libwork.so.1'} [LD_LIBRARY_PATH]"
    assert line in symsim_cli("tree", app, *found).out
    assert "libwork.so.1 => not found" in symsim_cli("tree", app).out
    assert symsim_cli("tree", app, "--format", "json").json["modules"][0]["path"] == str(app)


@pytest.mark.parametrize("name", ["_ZN2ns4workEi", "ns::work(int)", "ns::work"])
def test_why_takes_a_symbol_in_any_spelling(shop, app, found, name):
    data = symsim_cli("why", app, name, *found, "--format", "json").json

    library = str(shop / "lib/libwork.so.1")
    assert [(b["importer"], b["provider"]) for b in data["bindings"]] == [(str(app), library)]
    assert f"won  {library}" in symsim_cli("why", app, name, *found).out


def test_why_shows_what_was_tried_for_a_library(app):
    result = symsim_cli("why", app, "libwork", "--env", "LD_LIBRARY_PATH=/no/such")

    assert "absent      /no/such/libwork.so.1 [LD_LIBRARY_PATH]" in result.out
    assert symsim_cli("why", app, "nothing_of_the_kind").code == 1


def test_why_says_why_a_definition_lost(shop):
    first, second = (shop.library(f"lib{name}.so", "int f(void) {}") for name in "ab")
    app = shop.program(
        "app", "int f(void); int main() { f(); }", needs=[first, second], runpath="$ORIGIN"
    )

    won, lost = symsim.load(app).why("f").candidates

    assert (won.module.name, won.won, lost.won) == ("liba.so", True, False)
    assert lost.reason == "liba.so comes earlier in the scope of app"


@pytest.mark.parametrize("rule", all_rules())
def test_every_rule_is_explained(rule):
    result = symsim_cli("explain", rule)

    assert result.out.startswith(f"{rule}: ")
    assert len(result.out.splitlines()) > 3
    assert rule in symsim_cli("explain").out


@pytest.mark.parametrize(
    "words",
    [
        ("check",),
        ("check", "/no/such"),
        ("check", "/bin/sh", "--env", "NOVALUE"),
        ("check", "/bin/sh", "--root", "/no/such"),
        ("check", "/bin/sh", "--cwd", "/no/such"),
        ("check", "/bin/sh", "--host", "no-such-host"),
        ("frobnicate",),
        (),
    ],
)
def test_a_request_that_cannot_run_gives_status_2(words):
    result = symsim_cli(*words)

    assert (result.code, result.out) == (2, "")
    assert result.err


def test_names_from_a_binary_cannot_drive_the_terminal(shop):
    library = shop.library("libevil.so", soname="lib\x1b[2J\udcff\n.so")
    app = shop.program("app", needs=[library])

    for command in ("check", "tree"):
        out = symsim_cli(command, app).out
        assert r"lib\x1b[2J\xff\x0a.so" in out
        assert "\x1b" not in out


@pytest.mark.parametrize(
    "code",
    [
        "import symsim",
        "from symsim._cli.main import main; main(['check', '-h'])",
        "from symsim._cli.main import main; main(['--help'])",
    ],
)
def test_starting_up_loads_neither_lief_nor_networkx(code):
    heavy = "{'lief', 'networkx'} & set(sys.modules)"
    probe = f"import atexit, sys; atexit.register(lambda: print({heavy}))"

    done = run(sys.executable, "-c", f"{probe}\n{code}")

    assert done.stdout.endswith("set()\n")


def test_a_listing_written_to_a_file_serves_as_a_baseline(shop):
    library = shop.library("libv.so", "int old;")
    done = symsim_cli("exports", library, "-o", shop / "v1.json")
    assert (done.code, done.out) == (0, "")
    shop.library("libv.so", "int new;")
    assert "old" in symsim_cli("exports", library, "--baseline", shop / "v1.json").out
    assert symsim_cli("exports", library, "-o", shop / "absent/v1.json").code == 2
