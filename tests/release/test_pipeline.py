"""Adopting the check in a pipeline: stored options, accepted findings, SARIF and CTest."""

import json
import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import symsim
from tests.support.cli import only, rules, symsim_cli
from tests.support.tools import need, run

PAGE = (Path(__file__).parents[2] / "docs/before-you-ship.md").read_text()


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)[1]


@pytest.fixture
def dist(shop, built, monkeypatch):
    """A folder whose program lacks libwork.so.1."""
    monkeypatch.chdir(shop.folder)
    return shop.write("dist/app", (built / "bin/plain").read_bytes()).parent


@pytest.mark.parametrize("text", [None, "[tool.symsim]\r\n# ours\r\nignore = []"])
def test_after_accepting_only_new_findings_fail(shop, dist, text):
    config = shop.write("pyproject.toml", text) if text else shop / "symsim.toml"
    assert symsim_cli("check", dist).code == 1
    assert symsim_cli("check", dist, "--accept-all").code == 0
    written = config.read_bytes()
    assert written.startswith((text or "[[accept]]").encode())

    moved = dist.rename(shop / "moved")
    assert symsim_cli("check", moved, "--format", "json").json["findings"] == []
    assert symsim_cli("check", moved, "--accept-all").code == 0 and config.read_bytes() == written

    shop.library("moved/plug.so", needs=[shop.library("libgone.so")])
    result = symsim_cli("check", moved, "--format", "json")
    assert result.code == 1 and ["libgone" in f["message"] for f in result.json["findings"]] == [
        True
    ]


def test_a_finding_of_several_files_is_accepted_by_its_final_key(shop, dist):
    shutil.copy(dist / "app", dist / "second")
    symsim.check(dist).accept_all(shop / "known.toml")
    assert len(tomllib.loads((shop / "known.toml").read_text())["accept"]) == 1
    assert rules(symsim.check(dist, config=shop / "known.toml")) == []


def test_an_entry_can_name_the_missing_library_and_hides_no_other(shop, dist):
    config = shop.write("symsim.toml", '[[accept]]\nlibrary = "libwork.so.*"')
    assert rules(symsim.check(dist, config=config)) == []
    shop.library("dist/plug.so", needs=[shop.library("libgone.so")])
    assert "libgone.so" in only(symsim.check(dist, config=config), "missing-library").message


def test_an_unused_entry_is_reported_and_fails_nothing(shop, built, dist):
    entries = ['library = "libwork.so.1"', 'library = "libnever.so"', 'rule = "missing-export"']
    shop.write("symsim.toml", "".join(f"[[accept]]\n{entry}\n" for entry in entries))
    result = symsim_cli("check", dist, "--fail-on", "warning", "--format", "json")
    (finding,) = result.json["findings"]
    assert (result.code, finding["rule"], finding["evidence"]) == (
        0,
        "unused-acceptance",
        entries[1:2],
    )


def test_an_accepted_finding_opens_no_alert(shop, dist):
    shop.library("dist/plug.so", needs=[shop.library("libgone.so")])
    shop.write("symsim.toml", '[[accept]]\nlibrary = "libwork.so.1"\nreason = "ours"')
    (log,) = symsim_cli("check", dist, "--format", "sarif").json["runs"]
    (result,) = log["results"]
    assert "libgone.so" in result["message"]["text"]
    notes = [
        each["message"]["text"] for each in log["invocations"][0]["toolExecutionNotifications"]
    ]
    assert any("libwork.so.1" in note and note.endswith("ours") for note in notes)


def test_a_finding_with_no_file_still_has_a_location(shop, dist):
    log = shop.write("log.txt", "ImportError: libnowhere.so.3: cannot open shared object file")
    symsim_cli("run", "-o", "run.sarif", "--", "sh", "-c", "exit 3")
    symsim_cli("check", log, "-o", "log.sarif")
    for name in ("run.sarif", "log.sarif"):
        (result,) = json.loads((shop / name).read_text())["runs"][0]["results"]
        (location,) = result["locations"]
        assert location["physicalLocation"]["artifactLocation"]["uri"]


@pytest.mark.parametrize("name", ["out.sarif", "out.json", "out.txt"])
def test_the_log_has_the_findings_and_the_verdict_when_the_report_goes_to_a_file(dist, name):
    result = symsim_cli("check", dist, "-o", name)
    assert (result.code, result.out) == (1, "")
    assert "error[missing-library]" in result.err
    assert result.err.endswith(f"symsim: fail; the report is in {name}\n")


@pytest.mark.parametrize(("level", "status"), [("error", 1), ("warning", 0), ("note", 0)])
def test_the_settings_give_a_rule_its_level(shop, dist, level, status):
    shop.write("symsim.toml", f'[severity]\nmissing-library = "{level}"')
    result = symsim_cli("check", dist, "--format", "json", "--notes")
    assert (result.code, [f["severity"] for f in result.json["findings"]]) == (status, [level])
    assert len(symsim.check(dist, config="symsim.toml").findings) == (level != "note")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[severity]\nmissing-library = "fatal"', 'must be "error", "warning" or "note"'),
        ('[severity]\nmissing-libary = "note"', "did you mean missing-library"),
        ('severity = "note"', "must be a table"),
        ('unused = "yes"', "must be true or false"),
        ("public = [1]", "must be a string or a list of strings"),
    ],
)
def test_a_bad_setting_is_refused(shop, dist, text, cause):
    shop.write("symsim.toml", text)
    result = symsim_cli("check", dist)
    assert result.code == 2 and "symsim.toml" in result.err and cause in result.err


def test_the_stored_limit_applies_and_the_option_overrides_it(shop, built, monkeypatch):
    monkeypatch.chdir(shop.write("symsim.toml", 'max-version = "GLIBC_2.28"').parent)
    assert symsim_cli("check", built / "libnew.so").code == 1
    assert symsim_cli("check", built / "libnew.so", "--max-version", "GLIBC_2.36").code == 0


def test_the_stored_threshold_and_dlls_apply(win, monkeypatch):
    needs = [win.import_library("vcruntime140.dll", "f")]
    app = win.exe("app.exe", "int main() { return 0; }", "/include:f", needs=needs)
    monkeypatch.chdir(win.write("symsim.toml", 'fail-on = "warning"').parent)
    assert symsim_cli("check", app).code == 1
    assert symsim_cli("check", app, "--fail-on", "error").code == 0
    win.write("symsim.toml", 'fail-on = "warning"\nhost-dll = ["vcruntime*"]')
    assert symsim_cli("check", app).code == 0


def test_the_stored_host_is_relative_to_its_file(shop):
    plug_in = shop.library("far/away/plug.so", "int hook(void); int f(void) { return hook(); }")
    shop.program("project/bin/host", "int hook(void) {} int main(void) {}", "-rdynamic")
    assert not symsim.check(plug_in).ok
    assert symsim.check(plug_in, config=shop.write("project/symsim.toml", 'host = "bin/host"')).ok


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('fail-on = "note"', '"error" or "warning"'),
        ('fail_on = "error"', "no key 'fail_on'"),
        ("max-version = 2.28", "a string or a list"),
        ('[[accept]]\nkey = "abc"', "not the key of a finding"),
        ('fail-on = "error"\n[tool.symsim]', "must stand in [tool.symsim]"),
        ('accept = [{rule = "old-runtime"}]', "cannot be added to"),
    ],
)
def test_a_mistake_names_the_file_and_leaves_it_alone(shop, dist, text, cause):
    config = shop.write("symsim.toml", text)
    result = symsim_cli("check", dist, "--accept-all")
    assert result.code == 2 and cause in result.err and "symsim.toml" in result.err
    assert config.read_text() == text


@pytest.mark.parametrize("command", ["tree", "why", "find", "diff", "explain", "needs"])
def test_every_command_writes_to_a_file(shop, built, command):
    app = built / "bin/app"
    words = {
        "why": [app, "work"],
        "find": ["work", built / "lib"],
        "diff": [app, app],
        "explain": [],
    }
    words = [command, *words.get(command, [app])]
    assert symsim_cli(*words, "-o", shop / "out.json").out == ""
    assert (shop / "out.json").read_text() == symsim_cli(*words, "--format", "json").out
    copy = shutil.copy(app, shop / "app")
    assert symsim_cli(*words, "-o", copy).code == 2 and copy.read_bytes() == app.read_bytes()


def test_the_settings_of_the_manual_are_valid(shop, built):
    config = shop.write("symsim.toml", block("toml"))
    assert "version-limit" in rules(symsim.check(built / "libnew.so", config=config))


def test_the_github_example_of_the_manual_writes_its_sarif(shop, dist):
    (words,) = re.findall(r"run: symsim (.*)", block("yaml"))
    assert symsim_cli(*words.split()).code == 1
    assert json.loads((shop / "symsim.sarif").read_text())["runs"][0]["results"]


def test_the_ctest_example_of_the_manual_passes_and_fails_with_the_loader(shop):
    shop.write("CMakeLists.txt", block("cmake"))
    shop.write("core.c", "int work(void) { return 0; }")
    shop.write("app.c", "int work(void); int main(void) { return work(); }")
    shop.write("symsim.toml", 'fail-on = "warning"')
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for options, loads in (((), True), (("-DCMAKE_SKIP_INSTALL_RPATH=ON",), False)):
        shutil.rmtree(shop / "build/stage", ignore_errors=True)
        run(need("cmake"), "-S", shop.folder, "-B", shop / "build", *options, env=env)
        run("cmake", "--build", shop / "build", env=env)
        tested = run(
            "ctest", "--test-dir", shop / "build", "--output-on-failure", env=env, check=False
        )
        starts = run(shop / "build/stage/bin/app", check=False).returncode == 0
        assert (tested.returncode == 0) == starts == loads, tested.stdout
    assert "missing-library" in tested.stdout
