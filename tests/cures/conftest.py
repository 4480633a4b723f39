import os

import pytest

from tests.cures.wheelhouse import Wheelhouse
from tests.python.venvs import Venv


@pytest.fixture
def venv(shop):
    return Venv(shop)


@pytest.fixture
def house(venv, monkeypatch):
    """A folder of wheels, which is all that pip and symsim may fetch from."""
    house = Wheelhouse(venv)
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(house.folder))
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    return house
