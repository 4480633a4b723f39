import os

import pytest

import symsim
from tests.python.conftest import venv  # noqa: F401
from tests.support.tools import run


@pytest.fixture
def system(shop):
    """This machine, as a shell in the scenario's folder has it."""
    return symsim.System(env={"PATH": os.environ["PATH"]}, cwd=shop.folder)


@pytest.fixture
def fails(system):
    """Run a command that must fail, and return what it printed."""

    def output(*command, **env):
        done = run(*command, check=False, cwd=system.cwd, env={**system.env, **env})
        assert done.returncode != 0
        return done.stdout + done.stderr

    return output
