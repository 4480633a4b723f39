import pytest

from tests.explore import scenes
from tests.explore.browser import chromium, visit  # noqa: F401
from tests.support.workshop import Workshop


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    return scenes.healthy(Workshop(tmp_path_factory.mktemp("healthy")))


@pytest.fixture(scope="session")
def broken(tmp_path_factory):
    return scenes.broken(Workshop(tmp_path_factory.mktemp("broken")))


@pytest.fixture(scope="session")
def crowd(tmp_path_factory):
    return scenes.crowd(Workshop(tmp_path_factory.mktemp("crowd")))


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """The command-line words for a process full of hostile names."""
    program, library, lonely = scenes.hostile(Workshop(tmp_path_factory.mktemp("hostile")))
    return [program, "--open", library, "--open", lonely]


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    return scenes.wheelhouse(Workshop(tmp_path_factory.mktemp("wheels")))
