"""``needs`` on real wheels, against auditwheel."""

import json
import sys

import pytest

import symsim
from symsim._model.library_names import version_key
from tests.real import installs
from tests.support.tools import need, run

WHEELS = """
numpy==2.2.6 scipy==1.14.1 pillow==11.0.0 lxml==5.3.0 cryptography==42.0.8 cffi==1.17.1
psycopg2-binary==2.9.10 pyzmq==26.2.0 h5py==3.12.1 shapely==2.0.6 grpcio==1.68.0 orjson==3.10.12
pyyaml==6.0.2 numba==0.60.0 ctranslate2==4.4.0 pygame==2.6.1 ruff==0.8.0 scikit-learn==1.5.2
opencv-python-headless==4.10.0.84 duckdb==1.1.3
"""
NEWER_WHEELS = ["onnxruntime==1.20.1", "lightgbm==4.5.0"]
# Each loads here, and fails on some system that its tag includes.
BREAKS_ITS_TAG = {"ctranslate2==4.4.0": "executable stack", "lightgbm==4.5.0": "libgomp.so.1"}
# auditwheel also counts the outside libraries that it would copy in from this machine.
BORROWS_LIBGOMP = ("numba==0.60.0", "lightgbm==4.5.0")


def glibc_by_auditwheel(wheel):
    shown = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel).stdout)
    versions = (name for names in shown["versioned_symbols"].values() for name in names)
    return max((name for name in versions if name.startswith("GLIBC_2")), key=version_key)


@pytest.mark.parametrize("spec", [*WHEELS.split(), *NEWER_WHEELS])
def test_the_glibc_floor_is_auditwheels_and_the_tag_is_judged(spec):
    platform = "manylinux_2_28_x86_64" if spec in NEWER_WHEELS else "manylinux2014_x86_64"
    (wheel,) = installs.wheels(spec, platform=platform)
    floor = symsim.needs(wheel).versions[0].name
    if spec in BORROWS_LIBGOMP:
        with_ours = symsim.needs(wheel, need("/usr/lib/x86_64-linux-gnu/libgomp.so.1"))
        floor = with_ours.versions[0].name
    assert floor == glibc_by_auditwheel(wheel)
    findings = symsim.check(wheel, system=symsim.System()).findings
    found = [(f.rule, BREAKS_ITS_TAG.get(spec, "") in f.message) for f in findings]
    assert found == [("wheel-tag", True)] * (spec in BREAKS_ITS_TAG)
