"""--try-releases against a folder of wheels. Each set of pins is then really installed."""

import json
import logging
import socket
import subprocess

import pytest

import symsim
from tests.cures.wheelhouse import contents, first_command
from tests.python.venvs import SUFFIX
from tests.support.cli import symsim_cli


@pytest.fixture(autouse=True)
def with_uv(house):
    """uv starts much faster than pip, and the search is the same for both."""
    house.installer = "uv"


def pins(house, *modules, report=None):
    """Return the pins that are offered, having seen that they cure the import."""
    assert house.venv.really(*modules).returncode != 0
    report = report or house.venv.load(*modules).check(try_releases=True)
    assert "fix (tried)" in str(report), str(report)
    fix = first_command(report)
    assert fix.tried, report
    assert house.cures(fix, *modules)
    return fix.command[fix.command.index("--no-deps") + 1 :]


def family(house, *, declared=True, installed=("3", "1")):
    """Releases 1 to 4 of a framework, and of an add-on for each."""
    for n in "1234":
        requires = [f"fw=={n}.*"] if declared else []
        wheels = (
            house.framework("fw", f"{n}.0", f"abi_{'abcd'[int(n) - 1]}x"),
            house.add_on("addon", f"{n}.0", fw=f"abi_{'abcd'[int(n) - 1]}x", requires=requires),
        )
        house.install(*(w for w, wanted in zip(wheels, installed, strict=True) if wanted == n))


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_add_on_changes_and_only_what_may_fit_is_simulated(house, caplog, installer):
    house.installer = installer
    family(house)
    before = contents(house.venv.prefix), sorted(house.venv.prefix.rglob("*"))
    caplog.set_level(logging.INFO, "symsim")

    report = house.venv.load("addon").check(try_releases=True)

    assert (contents(house.venv.prefix), sorted(house.venv.prefix.rglob("*"))) == before
    assert [m for m in caplog.messages if ": " in m] == ["addon 3.0: loads"]
    assert pins(house, "addon", report=report) == ["addon==3.0"]
    assert len(report.findings[0].fixes) == 1


def test_with_no_declarations_the_simulation_alone_finds_it(house):
    family(house, declared=False)

    assert pins(house, "addon") == ["addon==3.0"]


def test_the_framework_changes_if_no_add_on_fits(house):
    family(house)
    next(house.folder.glob("addon-3.0-*")).unlink()

    assert pins(house, "addon") == ["fw==1.0"]


def test_a_companion_follows_its_package(house):
    for n in "12":
        core = house.framework("tool-core", n, f"v{n}")
        tool = house.add_on("tool", n, tool_core=f"v{n}", requires=[f"tool-core=={n}"])
        house.install(core if n == "1" else tool)

    assert pins(house, "tool") == ["tool-core==2"]


def test_two_packages_that_ship_one_soname(house):
    for name, version, soname in (
        ("one", "1", "libs.so.1"),
        ("one", "2", "libs-own.so.1"),
        ("two", "1", "libs.so.1"),
    ):
        own = {f"{name}/{soname}": house.library(soname, [name])}
        wheel = house.add_on(name, version, files=own, **{name: (soname, name)})
        house.install(*[wheel] * (version == "1"))

    assert pins(house, "one", "two") == ["one==2"]


def test_one_change_uncovers_the_next(house):
    house.install(house.framework("fw", "2", "v2"), house.framework("util", "1", "alpha"))
    house.install(house.add_on("addon", "1", fw="v1"))
    house.add_on("addon", "2", fw="v2", util="beta")
    house.framework("util", "2", "beta")

    assert pins(house, "addon") == ["addon==2", "util==2"]


def test_a_new_requirement_is_pinned_too(house):
    house.install(house.framework("fw", "2", "v2"), house.add_on("addon", "1", fw="v1"))
    init = {"addon/__init__.py": "import helper\nfrom . import _c"}
    house.add_on("addon", "2", fw="v2", files=init, requires=["helper<2"])
    for version in "12":
        house.wheel("helper", version, {"helper.py": ""}, tag="py3-none-any")

    assert pins(house, "addon") == ["addon==2", "helper==1"]


def test_one_command_cures_two_errors(house):
    house.install(house.framework("fw", "2", "v2"))
    for name in ("a", "b"):
        house.install(house.add_on(name, "1", fw=f"old_{name}"))
        house.add_on(name, "2", fw="v2")

    report = house.venv.load("a", "b").check(try_releases=True)

    assert pins(house, "a", "b", report=report) == ["a==2", "b==2"]
    assert len({tuple(finding.fixes[0].command) for finding in report.findings}) == 1


def test_another_package_s_requirement_is_kept_or_else_named(house):
    family(house, declared=False)
    house.install(house.wheel("app", "7", {"app.py": ""}, requires=["addon<2"]))

    assert first_command(house.venv.load("addon").check(try_releases=True)).command[-1] == "fw==1.0"
    next(house.folder.glob("fw-1.0-*")).unlink()
    report = house.venv.load("addon").check(try_releases=True)
    assert pins(house, "addon", report=report) == ["addon==3.0"]
    assert "that loads, but app 7 requires addon<2" in str(report)


@pytest.mark.parametrize("trap", ["no module", "a hidden load", "a stale file", "another Python"])
def test_a_release_that_only_seems_to_load_is_not_offered(house, trap):
    house.install(house.framework("fw", "2", "v2"))
    house.install(house.add_on("addon", "1", fw="v1", files={"addon/extra.py": ""}))
    hidden = "import importlib, os\nimportlib.import_module(os.popen('echo addon._c').read()[:-1])"
    if trap == "no module":
        house.wheel("addon", "2", {"renamed/__init__.py": ""})
    elif trap == "a hidden load":
        house.add_on("addon", "2", fw="v1", files={"addon/__init__.py": hidden})
    elif trap == "a stale file":
        house.add_on("addon", "2", fw="v2", files={"addon/__init__.py": "import addon.extra"})
    else:
        house.add_on("addon", "2", fw="v2", tag="cp37-cp37m-linux_x86_64")
    (house.folder / "addon-3.tar.gz").write_text("a source release is never built")

    report = house.venv.load("addon").check(try_releases=True)

    assert not any(fix.tried for fix in report.findings[0].fixes)
    said = "the index has no other suitable wheel" if trap == "another Python" else "tried addon 2"
    assert f"no other release was found that loads: {said}" in str(report)


def test_the_number_of_trials_is_bounded_and_a_far_cure_is_still_found(house, caplog):
    house.install(house.framework("fw", "2", "v2"), house.add_on("addon", "1", fw="v1"))
    for version in range(2, 60):
        house.add_on("addon", str(version), fw="v1")
    caplog.set_level(logging.INFO, "symsim")

    assert "tried addon 2, 3, 4, 5, 6, 7, 8 and 59" in str(
        house.venv.load("addon").check(try_releases=True)
    )
    house.add_on("addon", "60", fw="v2")
    assert (
        first_command(house.venv.load("addon").check(try_releases=True)).command[-1] == "addon==60"
    )


def test_pip_s_nested_constraints_hold_and_no_sdist_of_theirs_is_built(house, monkeypatch):
    house.installer = "pip"
    for version in "12":
        framework = house.framework("fw", version, f"v{version}")
        house.add_on("addon", version, fw=f"v{version}")
    house.install(framework, next(house.folder.glob("addon-1-*")))
    house.shop.write("more/c.txt", "Addon<2  # held\n")
    monkeypatch.setenv("PIP_CONSTRAINT", str(house.shop.write("c.txt", "-c more/c.txt\n")))
    assert pins(house, "addon") == ["fw==1"]

    source = house.shop.write("src/setup.py", f"open({str(house.shop / 'ran')!r}, 'w')").parent
    house.shop.write("c.txt", f"addon @ {source.as_uri()}\nfw @ {source.as_uri()}\n")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # pip takes this to mean "no isolation"
    assert "fix (tried)" not in str(house.venv.load("addon").check(try_releases=True))
    assert not (house.shop / "ran").exists()


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_release_for_another_python_is_passed_over(house, installer):
    house.installer = installer
    house.install(house.framework("fw", "1", "one"), house.add_on("addon", "1", fw="two"))
    house.framework("fw", "2", "two", headers=["Requires-Python: >=3.99"])
    house.framework("fw", "3", "two")

    assert pins(house, "addon") == ["fw==3"]


@pytest.mark.parametrize("is_recorded", [True, False])
def test_pins_that_break_another_user_of_the_package_are_not_offered(house, is_recorded):
    house.install(house.framework("fw", "1", "kept"), house.add_on("addon", "1", fw="added"))
    house.install(house.add_on("other", "1", fw="kept"))
    if not is_recorded:
        (house.venv.site / "other-1.dist-info/RECORD").unlink()
    house.framework("fw", "2", "added")
    house.framework("fw", "3", "added", "kept")

    report = house.venv.load("addon").check(try_releases=True)

    assert pins(house, "addon", "other", report=report) == ["fw==3"]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_wheel_s_data_files_are_laid_below_the_prefix(house, installer):
    house.installer = installer
    house.install(house.framework("fw", "1", "one"))
    needs = [house.library("libfw.so")]
    runpath = "$ORIGIN/../fw:$ORIGIN/../../.."
    module = house.library(None, (), ["two"], needs, runpath=runpath)
    files = {f"addon/_c{SUFFIX}": module, "addon/__init__.py": "from . import _c"}
    house.install(house.wheel("addon", "1", files))
    house.wheel("fw", "2", {"fw-2.data/data/lib/libfw.so": house.library("libfw.so", ["two"])})

    assert pins(house, "addon") == ["fw==2"]


@pytest.mark.parametrize("way", ["import", "environment", "module", "log", "run"])
def test_every_command_takes_the_flag(house, monkeypatch, way):
    family(house)
    venv = house.venv
    monkeypatch.chdir(venv.cwd)
    command, *words = {
        "import": ("import", "addon", "--python", venv.python),
        "environment": ("check", venv.prefix),
        "module": ("check", venv.site / f"addon/_c{SUFFIX}"),
        "log": ("check", house.shop.write("error.log", venv.really("addon").stderr)),
        "run": ("run", "--", venv.python, "-B", "-c", "import addon"),
    }[way]

    result = symsim_cli(command, "--try-releases", "-o", "report.json", *words)

    fix = symsim.Fix(
        **json.loads((venv.cwd / "report.json").read_text())["findings"][0]["fixes"][0]
    )
    assert (result.code, fix.tried, fix.command[-1]) == (1, True, "addon==3.0")
    assert "symsim: addon 3.0: loads\n" in result.err
    assert house.cures(fix, "addon")


def test_without_the_flag_no_socket_is_opened_and_no_installer_is_run(house, monkeypatch):
    family(house)
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("a socket is opened"))
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("a program is run"))

    report = house.venv.load("addon").check()

    assert not first_command(report).tried
    assert "--try-releases fetches other releases of addon and fw" in str(report)
