import os

import pytest
import uv

from tests.cures.wheelhouse import Wheelhouse
from tests.python.venvs import Venv


@pytest.fixture
def venv(shop):
    return Venv(shop)


@pytest.fixture
def house(venv, monkeypatch):
    """A folder of wheels, which is all that pip and uv may fetch from."""
    house = Wheelhouse(venv)
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(house.folder))
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    settings = f'no-index = true\nfind-links = ["{house.folder}"]\n'
    monkeypatch.setenv(
        "XDG_CONFIG_HOME", str(venv.shop.write("xdg/uv/uv.toml", settings).parents[1])
    )
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(venv.shop / "none"))
    monkeypatch.setenv("UV_CACHE_DIR", str(venv.shop / "uv-cache"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PATH", os.path.dirname(uv.find_uv_bin()), prepend=os.pathsep)
    return house
