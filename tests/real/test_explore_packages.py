"""Pictures and HTML reports of real imports."""

import re

from playwright.sync_api import expect

import symsim
from tests.explore.browser import chromium, visit  # noqa: F401
from tests.real.installs import conda, venv, wheels

GEO = ("python=3.12", "gdal", "ffmpeg", "numpy", "scipy", "pandas", "h5py")
STACK = ("numpy", "scipy", "pyarrow", "pillow", "scikit-learn", "grpcio")
STACK_IMPORTS = ("numpy", "scipy.stats", "pyarrow", "PIL.Image", "sklearn.ensemble", "grpc")


def test_the_report_on_torch_is_small_and_searches_every_symbol(visit, tmp_path):  # noqa: F811
    python = venv("torch==2.13.0", "numpy", no_deps=["torchtext==0.18.0"])
    symsim.load_python("torch", python=python).save_report(tmp_path / "torch.html")
    assert (tmp_path / "torch.html").stat().st_size < 5_000_000
    page = visit(tmp_path / "torch.html")
    page.fill("#search", "at::native::addcmul_stub")
    page.locator("#panel").get_by_role("button", name="addcmul_stub").first.click()
    expect(page.locator("#panel")).to_contain_text("libtorch_cpu.so")
    page.fill("#search", "a")
    expect(page.locator("#panel")).to_contain_text(re.compile(r"and [\d,]{6} more"))
    expect(page.locator("#panel")).not_to_contain_text("did not fit")


def test_the_scientific_stack_folds_to_one_calm_screen():
    process = symsim.load_python(*STACK_IMPORTS, python=venv(*STACK))
    graph = process.graph(view="overview")
    assert len(process.modules) > 150
    assert len(graph) <= 20
    assert {severity for _, severity in graph.nodes(data="severity")} == {""}


def test_two_copies_of_one_library_stand_out(visit, tmp_path):  # noqa: F811
    python = venv("ortools==9.15.6755", "highspy==1.15.1")
    solver = "ortools.sat.python.cp_model"
    together = symsim.load_python("highspy", solver, python=python)
    together.save_report(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    for look, owner in (("error", "highspy"), ("lost", "ortools")):
        box = page.locator(f"#graph .box.{look}", has_text="libhighs.so.1")
        expect(box).to_contain_text(owner)
        expect(box).to_be_in_viewport()
    [first, *_] = symsim.diff(symsim.load_python(solver, python=python), together).libraries
    assert (first.name, first.change) == ("libhighs.so.1", "replaced")


def test_the_graph_of_an_unfit_add_on_marks_the_framework_that_lacks_its_symbols():
    python = venv("tensorflow-cpu==2.18.0", no_deps=["tensorflow-text==2.15.0"])
    lines = str(symsim.load_python("tensorflow_text", python=python).draw()).splitlines()
    assert any("tflite_registrar.so" in line and "15 undefined symbols" in line for line in lines)
    assert any("27 other files" in line and "57 undefined symbols" in line for line in lines)
    lacking = [line for line in lines if "lacks what is needed" in line]
    assert any("libtensorflow_framework.so.2" in line for line in lacking), lines
    assert all("libtensorflow" in line for line in lacking), lines


def test_a_healthy_conda_program_has_no_lost_copy_and_keeps_its_great_libraries():
    ffmpeg = symsim.load(conda(*GEO) / "bin/ffmpeg", system=symsim.System())
    assert "lost" not in str(ffmpeg.draw(view="packages"))
    assert len(ffmpeg.graph(view="packages")) < len(ffmpeg.modules)
    gdal = symsim.load_python("osgeo.gdal", python=conda(*GEO), system=symsim.System())
    shown = {name.partition(".")[0] for _, name in gdal.graph(view="overview").nodes(data="name")}
    assert {"libgdal", "libproj", "libsqlite3"} <= shown
    assert "libkeyutils" not in shown


def test_polars_takes_each_table():
    import polars  # late, as docs.refresh uses this module without the real extra

    gdal = symsim.load_python("osgeo.gdal", python=conda(*GEO))
    for kind in ("modules", "dependencies", "bindings", "exports"):
        rows = gdal.table(kind)
        assert polars.DataFrame(rows).shape == (len(rows), len(rows[0]))


def test_a_wrong_qt_library_is_louder_than_its_victims(visit, tmp_path):  # noqa: F811
    symsim.check(*wheels("PyQt6==6.6.0", "PyQt6-Qt6==6.7.3")).save(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    expect(page.locator("#graph .error .name")).to_have_text(["Qt6Core.dll", "Qt6Gui.dll"])
    page.fill("#search", "ImportError: DLL load failed while importing QtCore: not found.")
    page.press("#search", "Enter")
    expect(page.locator("#panel h2")).to_have_text("QtCore.pyd")
