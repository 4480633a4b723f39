"""Real upgrades: the what-if's verdict against that of installing in a copy, and importing."""

import os
import shutil
import sys

import pytest

import symsim
from tests.real.installs import conda, conda_package, venv, wheels
from tests.support.tools import need, run

MONGO = ("pymongoarrow==1.5.2", "pyarrow==17.0.0", "pymongo")
BROKEN_MONGO = ("pymongoarrow==1.5.2", "pyarrow==18.0.0")


def wheel(spec):
    version = "{}.{}".format(*sys.version_info)
    platform = "manylinux_2_28_x86_64" if "pymongoarrow" in spec else "manylinux2014_x86_64"
    return wheels(spec, platform=platform, python=version)[0]


def imports(prefix, module):
    return run(prefix / "bin/python", "-B", "-c", f"import {module}", check=False).returncode == 0


def assert_foreseen(prefix, package, module, install, copy, outcomes):
    shutil.copytree(prefix, copy, symlinks=True)
    systems = symsim.System(), symsim.System(overlay=[package])
    processes = [symsim.load_python(module, python=copy, system=system) for system in systems]
    foreseen, rows = [each.check().ok for each in processes], processes[1].table("modules")
    before = imports(copy, module)
    install()
    assert foreseen == [before, imports(copy, module)] == outcomes
    assert symsim.load_python(module, python=copy, system=systems[0]).table("modules") == rows


@pytest.mark.parametrize(
    ("specs", "upgrade", "module", "outcomes"),
    [
        (MONGO, "pyarrow==18.1.0", "pymongoarrow.lib", [True, False]),
        (MONGO, "numpy==2.2.6", "pymongoarrow.lib", [True, True]),
        (("pillow==10.4.0",), "pillow==11.0.0", "PIL.Image", [True, True]),
        (BROKEN_MONGO, "pymongoarrow==1.6.0", "pymongoarrow.lib", [False, True]),
    ],
)
def test_a_wheel(tmp_path, specs, upgrade, module, outcomes):
    is_unfit = specs is BROKEN_MONGO
    python = venv(*MONGO[2:], "pandas", no_deps=specs) if is_unfit else venv(*specs)
    package, copy = wheel(upgrade), tmp_path / "copy"

    def install():
        pip = (sys.executable, "-m", "pip", "--python", copy / "bin/python")
        run(*pip, "install", "--no-index", "--no-deps", "--no-compile", package)

    assert_foreseen(python.parents[1], package, module, install, copy, outcomes)


@pytest.mark.parametrize(
    ("upgrade", "module", "outcomes"),
    [("openssl=4.0.1", "ssl", [True, False]), ("libsqlite=3.54.1", "sqlite3", [True, True])],
)
def test_a_conda_package(tmp_path, upgrade, module, outcomes):
    prefix = conda("python=3.11", "openssl=3", "libsqlite=3.50.4")
    package, copy = conda_package(upgrade), tmp_path / "copy"

    def install():
        env = os.environ | {"CONDA_PKGS_DIRS": str(tmp_path / "packages")}
        mamba, name = need("micromamba"), upgrade.partition("=")[0]
        run(mamba, "remove", "-y", "-q", "-p", copy, "--force", name, env=env)
        run(mamba, "install", "-y", "-q", "-p", copy, package, env=env)

    assert_foreseen(prefix, package, module, install, copy, outcomes)


def test_the_distributions_own_zlib_moves_no_binding(tmp_path):
    run(need("apt-get"), "download", "zlib1g", cwd=tmp_path)
    [package] = tmp_path.glob("*.deb")
    version = run("dpkg-deb", "--field", package, "Version").stdout.strip()
    process = symsim.load(need("curl"), system=symsim.System(overlay=[package]))
    assert process.check().ok
    assert [m.owner for m in process.modules if m.name == "libz.so.1"] == [f"zlib1g {version}"]
    assert not symsim.diff(symsim.load(need("curl"), system=symsim.System()), process).bindings
