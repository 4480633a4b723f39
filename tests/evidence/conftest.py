import pytest

from tests.evidence.programs import SCRIPTED


@pytest.fixture
def app(shop):
    return shop.program("app", SCRIPTED)


@pytest.fixture
def broken(shop):
    """A plug-in whose library, lib/libdep.so, is on no search path."""
    return shop.library("plugin.so", needs=[shop.library("lib/libdep.so")])
