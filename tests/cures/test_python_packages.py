"""Causes in pip's terms. Each command is run on a copy of the environment, and must cure it.

uv runs most of them, as it is faster. test_commands.py has pip run each kind.
"""

import json
import shlex

import pytest

import symsim
from tests.cures.wheelhouse import first_command, first_line
from tests.python.venvs import SUFFIX, module_source
from tests.support.cli import only, symsim_cli
from tests.support.tools import run


def after_install(report):
    words = first_command(report).command
    assert "--no-deps" in words
    start = words.index("install") + (3 if words[0] == "uv" else 1)  # uv is told the Python next
    return [word for word in words[start:] if word != "--no-deps"]


@pytest.mark.parametrize(
    ("installed", "wanted", "which"), [("2.0", "1.0", "an older"), ("1.0", "2.0", "a newer")]
)
def test_an_unmet_requirement_leads_and_its_command_cures(house, installed, wanted, which):
    house.installer = "uv"
    wheels = {v: house.framework("fw", v, f"v{v[0]}") for v in ("1.0", "2.0")}
    spec = f"fw>={wanted},<{wanted[0]}.9"
    house.install(
        wheels[installed], house.add_on("addon", "5", fw=f"v{wanted[0]}", requires=[spec])
    )

    report = house.venv.judge("addon")

    assert first_line(report) == f"addon 5 was built for {which} fw than {installed}"
    assert after_install(report) == [spec]
    assert shlex.split(first_command(report).text) == first_command(report).command
    assert house.cures(first_command(report), "addon")
    assert len(str(report).splitlines()) <= 12
    assert "--try-releases" in str(report)
    assert str(house.venv.site) not in str(report)
    assert str(house.venv.site) in report.render(verbose=True)


def test_a_provider_with_lower_numbers_is_the_one_to_upgrade(house):
    house.installer = "uv"
    house.framework("jit", "12.4", "complete_12_1", "complete_12_4")
    house.install(house.framework("jit", "12.1", "complete_12_0", "complete_12_1"))
    house.install(house.add_on("sparse", "1", jit="complete_12_4", requires=["jit"]))

    report = house.venv.judge("sparse")

    assert first_line(report) == "jit 12.1 is too old for sparse 1"
    assert after_install(report) == ["--upgrade", "jit"]
    assert "rebuild" not in report.render(verbose=True)
    assert house.cures(first_command(report), "sparse")


def test_a_user_of_an_older_soname_is_the_one_to_upgrade_and_holders_are_named(house):
    house.install(house.framework("fw", "18", "f", soname="libfw.so.18"))
    house.install(house.add_on("addon", "1", fw=("libfw.so.17", "f"), requires=["fw"]))
    house.install(house.wheel("app", "3", {"app.py": ""}, requires=["addon==1"]))

    report = house.venv.judge("addon")

    assert first_line(report) == "addon 1 was built for an older fw than 18"
    assert after_install(report) == ["--upgrade", "addon"]
    assert "but app 3 requires addon==1" in str(report)


def test_a_namesake_in_an_unrelated_package_is_not_blamed(house):
    house.install(house.framework("other", "1", "f", soname="libfw.so.18"))
    house.install(house.add_on("addon", "1", fw=("libfw.so.17", "f")))

    assert "was built for" not in str(house.venv.judge("addon"))


def test_two_packages_own_a_file_and_the_loser_is_reinstalled(house):
    house.installer = "uv"
    same = {"fw/libfw.so": house.library("libfw.so", ["olden"])}  # as large as the other
    house.install(house.framework("fw", "2", "newer"), house.add_on("addon", "1", fw="newer"))
    house.install(house.wheel("fw-fork", "1", same))

    report = house.venv.judge("addon")

    assert first_line(report) == "fw-fork 1 has overwritten the libfw.so of fw 2"
    assert "both own fw/libfw.so, and fw-fork was written last" in str(report)
    assert house.cures(first_command(report), "addon")


@pytest.mark.parametrize("damage", ["replaced", "cut", "deleted"])
def test_a_file_that_no_longer_matches_its_record(house, damage):
    house.install(house.framework("fw", "2", "newer"), house.add_on("addon", "1", fw="newer"))
    path = house.venv.site / "fw/libfw.so"
    path.write_bytes(
        house.library("libfw.so", ["olden"]).read_bytes()[: 50 if damage == "cut" else None]
    )
    if damage == "deleted":
        path.unlink()

    report = house.venv.judge("addon")

    changed = "libfw.so has changed since fw 2 was installed"
    assert first_line(report) == ("fw 2 has lost its libfw.so" if damage == "deleted" else changed)
    assert after_install(report) == ["--force-reinstall", "fw==2"]
    assert damage != "cut" or "record of fw 2: truncated" in str(report)
    assert damage != "deleted" or house.cures(first_command(report), "addon")


def test_a_stripped_file_does_not_hide_an_unmet_requirement(house):
    house.install(house.framework("fw", "2", "v2"))
    house.install(house.add_on("addon", "1", fw="v1", requires=["fw<2"]))
    run("strip", house.venv.site / "fw/libfw.so")

    assert after_install(house.venv.judge("addon")) == ["fw<2"]


def test_an_absent_companion_is_installed(house):
    house.installer = "uv"
    house.framework("tool-core", "1", "f")
    house.install(house.add_on("tool", "1", tool_core="f", requires=["tool-core==1", "docs"]))

    report = house.venv.judge("tool")

    assert first_line(report) == "tool 1 is installed without tool-core"
    assert after_install(report) == ["tool-core==1"]
    assert house.cures(first_command(report), "tool")


@pytest.mark.parametrize("requires", ["tool-core==1", "docs"])
def test_a_stranger_s_library_in_place_of_an_absent_companion_s_is_a_warning(house, requires):
    house.install(house.add_on("tool", "1", tool_core="f", requires=[requires]))
    house.venv.env["LD_LIBRARY_PATH"] = house.library("libtoolcore.so", ["f"]).parent

    report = house.venv.judge("tool")

    expected = [("shadowed-library", "warning")] if requires != "docs" else []
    assert [(f.rule, f.severity) for f in report.findings] == expected
    assert requires == "docs" or after_install(report) == [requires]


def test_an_absent_module_gets_only_a_declared_name(house):
    house.install(house.wheel("app", "1", {"app.py": "import yaml"}, requires=["PyYAML>=5"]))
    house.install(house.wheel("lone", "1", {"lone.py": "import yaml"}))

    assert after_install(house.venv.judge("app")) == ["PyYAML>=5"]
    assert [fix.command for fix in house.venv.judge("lone").findings[0].fixes] == [None]


def test_a_link_that_passes_one_release_off_as_another(house):
    house.install(house.framework("fw", "2", "v2", soname="libncurses.so.6"))
    house.install(house.add_on("addon", "1", fw=("libncurses.so.5", "v1")))
    (house.venv.site / "fw/libncurses.so.5").symlink_to("libncurses.so.6")

    report = house.venv.judge("addon")

    assert first_line(report).startswith("a link passes libncurses.so.6 off as libncurses.so.5")
    assert report.findings[0].fixes[0].text.startswith("remove the link")


def test_a_wheel_for_a_newer_glibc_is_replaced_by_one_that_suits(house):
    libc = house.library("libc.so.6", ["f"], versions="GLIBC_2.99 { f; };")
    files = {"a/__init__.py": "from . import _c"}
    for floor, needs in (("2_17", ()), ("2_99", [libc])):
        module = house.library(None, (), ["f"] if needs else (), needs)
        tag = f"cp38-abi3-manylinux_{floor}_x86_64"
        wheel = house.wheel("a", "1", files | {"a/_c.abi3.so": module}, tag=tag)
    house.install(wheel)

    report = house.venv.judge("a")

    assert first_line(report).startswith("a 1 was built for glibc 2.99, and this machine has 2.")
    assert "tagged manylinux_2_99_x86_64" in str(report)
    assert after_install(report) == ["--force-reinstall", "a==1"]
    assert house.cures(first_command(report), "a")
    tried = first_command(house.venv.load("a").check(try_releases=True))
    assert tried.tried and house.cures(tried, "a")


def numpy_user(house, name, version, core, init="from . import _c", more=""):
    source = module_source("_c", more).replace(
        "{ return", f'{{ return !PyImport_ImportModule("numpy.{core}._multiarray_umath") ? 0 :'
    )
    module = house.shop.library(
        f"build/{name}{version}.so", "void *PyImport_ImportModule(); " + source
    )
    return house.wheel(name, version, {f"{name}/_c{SUFFIX}": module, f"{name}/__init__.py": init})


def test_an_extension_for_numpy_1_is_found_before_it_runs(house):
    house.installer = "uv"
    house.install(
        house.wheel(
            "numpy", "2.0", {"numpy/__init__.py": "", "numpy/_core/_multiarray_umath.py": ""}
        )
    )
    house.install(numpy_user(house, "old", "1", "core"), numpy_user(house, "new", "1", "_core"))
    house.install(
        numpy_user(house, "lax", "1", "core", "try:\n from . import _c\nexcept ImportError:\n pass")
    )
    numpy_user(house, "old", "2", "_core")

    report = house.venv.judge("old")

    assert first_line(report) == "old 1 was built for NumPy 1, and 2.0 is installed"
    assert house.cures(first_command(report), "old")
    assert not house.venv.judge("new").findings
    assert only(house.venv.judge("lax"), "mismatched-build").severity == "warning"
    assert after_install(house.venv.load("old").check(try_releases=True)) == ["old==2"]


@pytest.mark.parametrize(
    ("caught", "severity"), [("ImportError", "error"), ("Exception", "warning")]
)
def test_cython_s_check_of_numpy_s_types_raises_a_value_error(house, caught, severity):
    """As "numpy.dtype size changed" does in tests/real/test_messages.py."""
    house.install(house.wheel("numpy", "2.0", {"numpy/__init__.py": ""}))
    init = f"try:\n from . import _c\nexcept {caught}:\n pass"
    house.install(numpy_user(house, "cy", "1", "core", init, 'const char *type = "flatiter";'))

    assert only(house.venv.load("cy").check(), "mismatched-build").severity == severity


def test_an_extension_for_numpy_1_fails_wherever_it_is_reached(house):
    numpy = {"numpy/__init__.py": "", "numpy/_core/_multiarray_umath.py": ""}
    house.install(house.wheel("numpy", "2.0", numpy))
    house.install(numpy_user(house, "deep", "1", "core", init=""))
    whole = symsim.check(house.venv.prefix, system=house.venv.system)
    assert only(whole, "mismatched-build").severity == "error"

    init = "def explain(e):\n raise ImportError(e)\ntry:\n from . import _c\n"
    init += "except ImportError as e:\n explain(e)"
    house.install(numpy_user(house, "loud", "1", "core", init))
    assert only(house.venv.judge("loud"), "mismatched-build").severity == "error"


@pytest.mark.parametrize(
    ("runtime", "specs"),
    [
        ("libcudart.so.12", ["nvidia-cuda-runtime-cu12", "nvidia-cudnn-cu12==9.*"]),
        ("libcudart.so.11.0", ["nvidia-cuda-runtime-cu11", "nvidia-cudnn-cu11==9.*"]),
    ],
)
def test_a_library_of_a_well_known_wheel(house, runtime, specs):
    house.install(house.add_on("addon", "1", a=(runtime, "f"), b=("libcudnn.so.9", "g")))
    if house.venv.really("addon").stderr.count(runtime) == 0:
        pytest.skip("this machine has CUDA")

    report = house.venv.judge("addon")

    assert after_install(report) == specs
    assert f"{house.venv.site}/nvidia/cudnn/lib to LD_LIBRARY_PATH" in str(report)


def test_a_copy_in_the_environment_comes_before_any_download(house):
    house.install(house.framework("nvidia-cudnn-cu12", "9", "g", soname="libcudnn.so.9"))
    house.install(house.add_on("addon", "1", b=("libcudnn.so.9", "g")))

    report = house.venv.judge("addon")

    assert first_line(report).startswith("libcudnn.so.9 is installed, with nvidia-cudnn-cu12 9")
    assert {(fix.tried, fix.command) for fix in report.findings[0].fixes} == {(True, None)}


def broken_pair(house, requirement="fw<2"):
    house.install(house.framework("fw", "2", "v2"))
    house.install(house.add_on("addon", "1", fw="v1", requires=[requirement]))


def test_the_command_is_of_the_environment_s_own_installer(house):
    broken_pair(house)
    venv, python = house.venv, str(house.venv.python)

    def command():
        return first_command(venv.load("addon").check()).command

    assert command() == ["pip", "--python", python, "install", "--no-deps", "fw<2"]
    venv.record("pip", "24", "addon/__init__.py")
    assert command() == [python, "-m", "pip", "install", "--no-deps", "fw<2"]
    venv.write("fw-2.dist-info/INSTALLER", "uv\n")
    assert command() == ["uv", "pip", "install", "--python", python, "--no-deps", "fw<2"]


@pytest.mark.parametrize("way", ["a name like an option", "a checkout"])
def test_no_command_names_what_an_index_should_not_be_asked_for(house, way):
    house.install(house.framework("fw", "2", "v2"), house.add_on("addon", "1", fw="v2"))
    (house.venv.site / "fw/libfw.so").unlink()
    if way == "a checkout":
        house.venv.write("fw-2.dist-info/direct_url.json", json.dumps({"dir_info": {}}))
    else:
        house.venv.write("fw-2.dist-info/METADATA", "Name: --index-url=x\nVersion: 2\n")

    assert not any(fix.command for fix in house.venv.judge("addon").findings[0].fixes)


def test_a_run_and_a_pasted_error_get_the_same_command(house, monkeypatch):
    broken_pair(house)
    venv = house.venv
    monkeypatch.chdir(venv.cwd)

    ran = symsim_cli(
        "run", "--format", "json", "-o", "r.json", "--", venv.python, "-c", "import addon"
    )
    pasted = symsim.diagnose(venv.really("addon").stderr, system=venv.system)

    assert ran.code == 1
    assert (
        json.loads((venv.cwd / "r.json").read_text())["findings"][0]["fixes"][0]["command"][-1]
        == "fw<2"
    )
    assert after_install(pasted) == ["fw<2"]


def test_a_shadowed_library_and_its_failure_are_told_as_one(house):
    for name in ("one", "two"):
        own = {f"{name}/libs.so.1": house.library("libs.so.1", [name])}
        house.install(house.add_on(name, "1", files=own, **{name: ("libs.so.1", name)}))

    report = house.venv.judge("one", "two")

    assert {f["rule"] for f in report.to_dict()["findings"]} == {
        "unresolved-symbol",
        "shadowed-library",
    }
    assert first_line(report) == "one 1 and two 1 both ship libs.so.1, and only one copy can load"
    assert str(report).count("error[") == 1
    assert "was already loaded by import one._c" in str(report)
    assert len(str(report).splitlines()) <= 12
