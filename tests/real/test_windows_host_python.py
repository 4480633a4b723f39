"""Python's targets for Windows get the same answers under Windows CPython as from Linux."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.python.test_failures import CALLS_RUN
from tests.python.test_wheels import ADDS_FOLDER
from tests.python.venvs import module_source
from tests.real import installs
from tests.real.test_windows_host import symsim_for_windows
from tests.real.test_windows_wheels import BROKEN_QT, run_python
from tests.support.tools import run
from tests.support.windows import WindowsWorkshop, windows_path

ANSWERS = Path(__file__).with_name("answers.py")
PRELOADS = """
import ctypes, glob, os
from pathlib import Path
folder = Path(__file__).resolve().parent.parent / (__name__ + ".libs")
for dll in glob.glob(os.path.join(str(folder), "*.dll")):
    ctypes.WinDLL(dll)
"""
SPLITS = """
import os
os.add_dll_directory(os.sep.join([*__file__.split(os.sep)[:-2], __name__.upper() + ".LIBS"]))
"""
# A package's name, its first lines, the function in its DLL (None: it has no DLL), and the fault.
PACKAGES = {
    "good": (ADDS_FOLDER, "run", None),
    "preloads": (PRELOADS, "run", None),
    "splits": (SPLITS, "run", None),
    "lacks": ("", None, "missing-library"),
    "unlisted": ("", "run", "missing-library"),
    "stale": (ADDS_FOLDER, "renamed", "unresolved-symbol"),
}
FAULTS = sorted(fault for *_, fault in PACKAGES.values() if fault)
TRACEBACK = """Traceback (most recent call last):
  File "<string>", line 1, in <module>
  File "{}", line 9, in <module>
ImportError: DLL load failed while importing _core: The specified module could not be found.
"""

# Each command, and the rules that it must report. NAME is each package in turn.
FOR_EACH_PACKAGE = [
    "check wheels/NAME-1-cp311-cp311-win_amd64.whl",
    "check venv/Lib/site-packages/NAME/_core.cp311-win_amd64.pyd",
    "import NAME --python venv",
]
COMMANDS = {
    **{
        command.replace("NAME", name): [fault] if fault else []
        for name, (*_, fault) in PACKAGES.items()
        for command in FOR_EACH_PACKAGE
    },
    **{f"check {t}": FAULTS for t in ("wheels", "site", "venv", "venv/Lib/site-packages")},
    "check wheels/stale-1-cp311-cp311-win_amd64.whl --python empty-venv": ["unresolved-symbol"],
    "check empty-venv": [],
    "check conda": [],
    "check broken-conda": ["unresolved-symbol"],
    "import lacks --python conda": [],
    "import lacks --python broken-conda": ["unresolved-symbol"],
    "import ssl --python venv": [],
    "import ssl sqlite3 ctypes --python real-conda": [],
    "import stale --python venv/Scripts/python.exe": ["unresolved-symbol"],
    "check venv/Lib/site-packages/good": [],
    "import stale --python empty-venv --env PYTHONPATH=site": ["unresolved-symbol"],
    "import stale --python editable-venv": ["unresolved-symbol"],
    "check numpy": [],
    "check qt": ["unresolved-symbol"],
    "check --root . venv/Lib/site-packages/stale --python broken-conda": ["unresolved-symbol"],
}
PASTED = {
    "lacks": ["missing-library"],
    "stale": ["unresolved-symbol"],
    "good": ["unexplained-failure"],
}


def build_package(win, name):
    text, offered, _ = PACKAGES[name]
    linked = win.dll(f"old/{name}.dll", "EXPORT int run(void) { return 0; }")
    if offered:
        win.dll(f"site/{name}.libs/{name}.dll", f"EXPORT int {offered}(void) {{ return 0; }}")
    source = module_source("_core", CALLS_RUN).replace("void *PyInit", "EXPORT void *PyInit")
    python = win.import_library("python311.dll", "PyModuleDef_Init")
    win.dll(f"site/{name}/_core.cp311-win_amd64.pyd", source, needs=[linked, python])
    win.write(f"site/{name}/__init__.py", text.replace("pkg.", f"{name}.") + "from . import _core")
    info = f"{name}-1.dist-info"
    win.write(f"site/{info}/METADATA", f"Name: {name}\nVersion: 1\n")
    members = [str(p.relative_to(win / "site")) for p in (win / "site").glob(f"{name}*/*")]
    win.write(f"site/{info}/RECORD", "".join(f"{member},,\n" for member in members))
    with zipfile.ZipFile(win.write(f"wheels/{name}-1-cp311-cp311-win_amd64.whl", ""), "w") as wheel:
        for member in (*members, f"{info}/RECORD"):
            wheel.write(win / "site" / member, member)


def build_conda(win, real, prefix, offered):
    """The package that ships no DLL gets one from a conda package, in Library/bin."""
    for file in ("python.exe", "python311.dll", "vcruntime140.dll", "zlib.dll", "Lib/os.py"):
        if (real / file).exists():
            win.copy(real / file, f"{prefix}/{file}")
    win.write(f"{prefix}/Lib/encodings/__init__.py", "")
    shutil.copytree(win / "site/lacks", win / prefix / "Lib/site-packages/lacks")
    win.dll(f"{prefix}/Library/bin/lacks.dll", f"EXPORT int {offered}(void) {{ return 0; }}")
    record = json.dumps({"files": ["Library/bin/lacks.dll"]})
    win.write(f"{prefix}/conda-meta/liblacks-2.0-0.json", record)


def build_targets(win, wine):
    real = installs.conda("python=3.11", platform="win-64")
    (win / "real-conda").symlink_to(real)
    venvs = ("venv", "empty-venv", "editable-venv")
    done = run_python(wine, [], "-m", "venv", "--without-pip", *venvs, cwd=win.folder)
    assert done.code == 0, done.log[-2000:]
    for name in PACKAGES:
        build_package(win, name)
    shutil.copytree(win / "site", win / "venv/Lib/site-packages", dirs_exist_ok=True)
    win.write("editable-venv/Lib/site-packages/mine.pth", windows_path(win / "site") + "\n")
    build_conda(win, real, "conda", "run")
    build_conda(win, real, "broken-conda", "renamed")
    for folder, specs in (("numpy", ["numpy"]), ("qt", BROKEN_QT)):
        for wheel in installs.wheels(*specs):
            win.copy(wheel, f"{folder}/{wheel.name}")


@pytest.fixture(scope="module")
def answers(wine, tmp_path_factory):
    """Return the answers to all the commands: those from Linux, and those from Windows."""
    win = WindowsWorkshop(tmp_path_factory.mktemp("targets"))
    build_targets(win, wine)
    cases = {command: [command.split()] for command in COMMANDS}
    for name in PASTED:
        module = windows_path(win / f"venv/Lib/site-packages/{name}/__init__.py")
        cases[name] = [["check", "-"], TRACEBACK.format(module)]
    win.write("cases.json", json.dumps(cases))
    run(sys.executable, ANSWERS, "cases.json", "linux.json", cwd=win.folder, timeout=900)
    words = (windows_path(ANSWERS), "cases.json", "windows.json")
    options = {"cwd": win.folder, "env": {"WINEDEBUG": "-all"}, "timeout": 900}
    done = run_python(wine, symsim_for_windows(), *words, **options)
    assert done.code == 0, done.log[-2000:]
    return [json.loads((win / f"{host}.json").read_text()) for host in ("linux", "windows")]


def essence(answer):
    """Leave out what Wine ships or lacks: Linux takes a clean Windows for the target."""
    findings = [
        (
            f["rule"],
            f["key"],
            f["severity"],
            f["symbols"],
            [re.split(r"[/\\]", p)[-1] for p in f["paths"]],
        )
        for f in answer["report"].get("findings", ())
        if f["rule"] != "unshipped-library" and not any("system32" in p for p in f["paths"])
    ]
    return answer["code"], sorted(findings)


@pytest.mark.parametrize("case", [*COMMANDS, *PASTED])
def test_windows_agrees_with_linux(answers, case):
    linux, windows = (answer[case] for answer in answers)
    expected = (COMMANDS | PASTED)[case]
    code, findings = essence(linux)
    assert (code, {rule for rule, *_ in findings}) == (int(bool(expected)), set(expected)), linux
    assert essence(windows) == (code, findings), windows


def test_paths_in_results_are_native(answers):
    reports = (answer["report"] for case, answer in answers[1].items() if "--root" not in case)
    paths = {path for report in reports for f in report["findings"] for path in f["paths"]}
    assert paths and [path for path in paths if not re.fullmatch(r"[CZ]:\\[^/]+", path)] == []


def test_no_staged_path_is_shown(answers):
    assert not re.search(r"\((wheels|stubs)\)", json.dumps(answers[1]))


@pytest.mark.parametrize(
    "case,owner",
    [("import stale --python venv", "stale 1"), ("import lacks --python broken-conda", "liblacks")],
)
def test_owners_are_named(answers, case, owner):
    for answer in answers:
        assert owner in json.dumps(answer[case]["report"]["findings"])


def test_standard_library_is_found(answers):
    for answer in answers:
        assumptions = answer["import ssl --python venv"]["report"]["assumptions"]
        assert not any("standard library" in line for line in assumptions)


@pytest.mark.parametrize("name", ["good", "preloads", "lacks", "stale"])
def test_run_records_python_by_its_audit_events(win, wine, name):
    build_package(win, name)
    python = windows_path(installs.conda("python=3.11", platform="win-64") / "python.exe")
    script = f"import sys; sys.path.append('site'); import {name}"
    words = ("-m", "symsim", "run", "-o", "report.json", "--", python, "-c", script)
    options = {"cwd": win.folder, "env": {"WINEDEBUG": "-all"}}

    done = run_python(wine, symsim_for_windows(), *words, **options)

    assert (win / "report.json").exists(), done.log
    code, findings = essence(
        {"code": done.code, "report": json.loads((win / "report.json").read_text())}
    )
    fault = PACKAGES[name][2]
    # Wine lets an import succeed without a function, so there that is only a warning.
    assert (code, [rule for rule, *_ in findings]) == (name == "lacks", [fault] * bool(fault))


def test_attach_knows_what_this_windows_process_has_loaded(win, wine):
    library = win.dll("private/leaf.dll", "EXPORT void leaf() {}")
    user = windows_path(win.dll("plugins/user.dll", "", "/include:leaf", needs=[library]))
    script = f"""
import ctypes, symsim
before = symsim.attach()
ctypes.WinDLL({windows_path(library)!r})
after = symsim.attach()
print(before.open({user!r}).loads, after.open({user!r}).loads, after.check().ok)
ctypes.WinDLL({user!r})
"""
    done = run_python(wine, symsim_for_windows(), "-c", script, env={"WINEDEBUG": "-all"})
    assert (done.code, done.out.split()) == (0, ["False", "True", "True"]), done.log
