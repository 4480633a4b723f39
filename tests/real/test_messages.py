"""What real packages print when they fail, pasted as it is; and the same failures, recorded."""

import shutil

import pytest

import symsim
from tests.real import installs
from tests.support.cli import only
from tests.support.tools import need, run

QT = ("opencv-python==4.10.0.84", "PyQt5==5.15.11", "PyQt5-Qt5==5.15.16", "numpy==2.0.2")
APPLICATION = "from PyQt5.QtWidgets import QApplication; QApplication(['app'])"


def from_output(python, code, folder, **env):
    done = run(python, "-c", code, check=False, cwd=folder, env=env)
    assert done.returncode != 0
    return symsim.diagnose(done.stderr, python=python, system=symsim.System(env=env, cwd=folder))


def from_record(python, code, folder, **env):
    return symsim.run([python, "-c", code], env=env, cwd=folder).check()


pytestmark = pytest.mark.parametrize("diagnose", [from_output, from_record])


def test_qt_platform_plug_in_lacks_a_library(diagnose, tmp_path):
    python = installs.venv(*QT)
    (qt,) = python.parent.parent.glob("lib/*/site-packages/PyQt5/Qt5")
    plug_in = shutil.copy(qt / "plugins/platforms/libqoffscreen.so", tmp_path)
    run(need("patchelf"), "--set-rpath", qt / "lib", plug_in)
    env = {"QT_QPA_PLATFORM": "offscreen", "QT_QPA_PLATFORM_PLUGIN_PATH": str(tmp_path)}
    code = APPLICATION.replace("; ", "; QApplication.setLibraryPaths(['.']); ")  # no second copy
    run(python, "-c", code, env=env)
    run("patchelf", "--add-needed", "libabsent.so.1", plug_in)
    finding = only(diagnose(python, code, tmp_path, **env), "missing-library")
    assert finding.paths == (plug_in,)
    assert "libabsent.so.1" in finding.message


def test_opencv_points_qt_at_its_own_plug_ins(diagnose, tmp_path):
    report = diagnose(installs.venv(*QT), f"import cv2; {APPLICATION}", tmp_path)
    assert only(report, "mismatched-build").paths[0].endswith("cv2/qt/plugins/platforms/libqxcb.so")


@pytest.mark.parametrize("module,package", [("cv2", "opencv"), ("pandas", "pandas")])
def test_wheel_for_numpy_1(diagnose, tmp_path, module, package):
    python = installs.venv("opencv-python-headless==4.9.0.80", "pandas==2.0.3", "numpy==2.0.2")
    report = diagnose(python, f"import {module}", tmp_path)
    assert only(report, "mismatched-build").message.startswith(package)
