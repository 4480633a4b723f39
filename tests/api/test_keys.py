"""``Finding.key`` and ``Finding.fixes``."""

import json
import pickle
import shutil

import symsim
from tests.support.cli import only, symsim_cli
from tests.support.tools import run

RELEASED_KEY = "missing-library:9517dd05ff7aaf06"  # app lacks liba.so


def check(*paths, **env):
    return symsim.check(*paths, system=symsim.System(env=env))


def broken_app(shop):
    needs = [shop.library(f"one/off/lib{name}.so") for name in ("a", "b")]
    return shop.program("one/app", needs=needs)


def test_a_key_survives_a_move_and_tells_faults_apart(shop):
    app = broken_app(shop)
    other = shop.program("one/other", needs=[shop.library("one/off/libc2.so")])
    moved = shutil.copytree(shop / "one", shop / "else/where")
    keys = [finding.key for finding in check(app, other).findings]

    assert keys == [finding.key for finding in check(moved / "app", moved / "other").findings]
    assert len(set(keys)) == 2


def test_a_key_stays_as_it_was_released(shop):
    """People store keys, so this value must never change."""
    app = shop.program("one/app", needs=[shop.library("one/off/liba.so")])

    assert check(app).findings[0].key == RELEASED_KEY


def test_a_key_accepts_its_part_of_a_joined_finding(shop):
    app = broken_app(shop)
    settings = shop.write("symsim.toml", f'[[accept]]\nkey = "{RELEASED_KEY}"\nreason = "known"\n')

    joined = only(check(app), "missing-library")
    left = only(symsim.check(app, system=symsim.System(), config=settings), "missing-library")

    assert "liba.so and libb.so" in joined.message
    assert "libb.so" in left.message and "liba.so" not in left.message


def test_fixes_are_the_tried_ones_or_else_guesses(shop):
    tried = check(broken_app(shop)).findings[0].fixes
    shutil.rmtree(shop / "one/off")
    guessed = check(shop / "one/app").findings[0].fixes

    assert [(fix.text, fix.tried) for fix in tried] == [
        (f"set LD_LIBRARY_PATH={shop / 'one/off'}", True)
    ]
    assert [(fix.tried, fix.command) for fix in guessed] == [(False, None)]


def test_a_command_is_a_list_of_words_that_cures_the_fault(shop):
    library = shop.library("my lib/libx.so.1.2", soname="libx.so.1")
    app = shop.program("app", needs=[library], runpath=str(library.parent))
    (fix,) = only(check(app), "missing-library").fixes
    run(*fix.command)

    assert run(app).returncode == 0


def test_json_sarif_and_pickles_carry_the_key(shop):
    app = broken_app(shop)
    report = check(app)
    keys = [finding.key for finding in report.findings]
    results = symsim_cli("check", app, "--format", "sarif").json["runs"][0]["results"]

    assert [f["key"] for f in json.loads(report.render("json"))["findings"]] == keys
    assert [r["partialFingerprints"]["symsimFinding/v1"] for r in results] == keys
    assert pickle.loads(pickle.dumps(report)) == report
