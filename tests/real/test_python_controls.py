"""Real working installs: no alarm, and the simulated files are those of the real memory map.

Run with ``-s`` to see the figures of docs/accuracy.md.
"""

import pytest

import symsim
from tests.real import installs
from tests.real.test_python_failures import ARROW
from tests.support.cli import rules
from tests.support.tools import run

SCIENCE = ("numpy", "scipy", "pyarrow", "pillow", "scikit-learn", "grpcio")
CONTROLS = {
    "numpy scipy pyarrow PIL.Image sklearn grpc": (SCIENCE, ()),
    "torch": (("torch==2.13.0", "numpy"), ["torchtext==0.18.0"]),
    "tensorflow": (("tensorflow-cpu==2.18.0",), ["tensorflow-text==2.15.0"]),
    "triton tensorflow": (("tensorflow-cpu==2.21.0",), ["triton==3.7.0"]),
    "pymongoarrow.lib": (("pyarrow==17.0.0", *ARROW), ["pymongoarrow==1.5.2"]),
}
POPULAR = {
    "pandas": "pandas",
    "matplotlib": "matplotlib.pyplot",
    "lxml": "lxml.etree",
    "cryptography": "cryptography.x509",
    "psycopg2-binary": "psycopg2",
    "pyzmq": "zmq",
    "h5py": "h5py",
    "opencv-python-headless": "cv2",
    "onnxruntime": "onnxruntime",
    "numba": "numba",
    "polars": "polars",
    "duckdb": "duckdb",
    "shapely": "shapely",
    "faiss-cpu": "faiss",
    "lightgbm": "lightgbm",
    "soundfile": "soundfile",
    "PySide6-Essentials": "PySide6.QtCore",
    "pydantic": "pydantic.main",
    "sqlalchemy": "sqlalchemy",
    "aiohttp": "aiohttp",
    "tokenizers": "tokenizers",
    "scikit-image": "skimage.filters",
    "gevent": "gevent",
    "jax": "jax",
}


def compare(python, modules):
    """Return the share of the real process's code files that the simulation has."""
    code = f"import {', '.join(modules)}; print(open('/proc/self/maps').read())"
    rows = [line.split() for line in run(python, "-c", code, cwd="/", env={}).stdout.split("\n")]
    real = {row[5] for row in rows if len(row) == 6 and "x" in row[1] and row[5][0] == "/"}
    process = symsim.load_python(*modules, python=python, system=symsim.System(cwd="/"))
    ours = {module.real_path for module in process.modules if module.loaded}
    print(f"\nMAP {modules}: {len(real & ours)} of {len(real)} found, {len(ours - real)} extra")
    assert rules(report := process.check()) == [], str(report)
    return len(real & ours) / len(real)


@pytest.mark.parametrize("modules", CONTROLS)
def test_control_is_silent_and_has_the_real_files(modules):
    specs, no_deps = CONTROLS[modules]
    assert compare(installs.venv(*specs, no_deps=no_deps), modules.split()) >= 0.95


@pytest.mark.parametrize("module", POPULAR.values())
def test_popular_package_is_silent(module):
    assert compare(installs.venv(*POPULAR), [module]) >= 0.5


@pytest.mark.parametrize("specs", [SCIENCE, POPULAR], ids=["science", "popular"])
def test_working_environment_is_silent(specs):
    assert rules(report := symsim.check(installs.venv(*specs).parent.parent)) == [], str(report)


@pytest.mark.parametrize("name", ["numpy", "ortools"])
def test_windows_wheel_lacks_at_most_the_visual_cpp_runtime(name):
    found = set(rules(symsim.check(*installs.wheels(name)))) - {"unshipped-library"}
    assert found == ({"export-limit"} if name == "ortools" else set())  # it has 61,725 exports


@pytest.mark.parametrize(
    "platform,python,specs",
    [
        ("manylinux2014_x86_64", "3.11", ("numpy==2.2.6", "pillow==11.0.0")),
        ("manylinux2014_aarch64", "3.13", ("numpy==2.2.6", "pyarrow==18.1.0", "pillow==11.0.0")),
        ("musllinux_1_2_x86_64", "3.12", ("numpy==2.2.6", "scipy==1.15.3")),
        ("musllinux_1_2_aarch64", "3.12", ("numpy==2.2.6",)),
    ],
)
def test_linux_wheels_are_silent(platform, python, specs):
    report = symsim.check(*installs.wheels(*specs, platform=platform, python=python))
    assert rules(report) == [], str(report)


@pytest.mark.parametrize(
    "platform,specs", [(None, ("python=3.9", "libstdcxx-ng=11")), ("win-64", ("python=3.11",))]
)
def test_conda_python_finds_its_own_libraries(platform, specs):
    prefix = installs.conda(*specs, platform=platform)
    process = symsim.load_python("ssl", "ctypes", python=prefix, system=symsim.System(cwd="/"))
    assert rules(report := process.check()) == [], str(report)
    assert any("libssl" in m.name and m.path.startswith(str(prefix)) for m in process.modules)
