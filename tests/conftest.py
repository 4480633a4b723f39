import os

import pytest

from tests.support.fixes import real_fixes  # noqa: F401
from tests.support.windows import win, wine  # noqa: F401
from tests.support.workshop import Workshop

# A bug must fail a test, not pass for the clear error that the test expects.
os.environ["SYMSIM_TRACEBACK"] = "1"


def pytest_addoption(parser):
    parser.addoption("--real", action="store_true", help="also collect the tests in tests/real")


def pytest_ignore_collect(collection_path, config):
    if collection_path == config.rootpath / "tests" / "real" and not config.getoption("--real"):
        return True
    return None


@pytest.fixture
def shop(tmp_path):
    """An empty folder in which to compile a scenario."""
    return Workshop(tmp_path)
