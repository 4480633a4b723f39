import shutil

import pytest

from tests.python.venvs import Venv

CALLS_WORK = "int work(void); int main(void) { return work(); }"
WORK = "int work(void) { return 0; }"


@pytest.fixture
def venv(shop):
    return Venv(shop)


@pytest.fixture
def good(shop):
    """A folder with a program and its library."""
    library = shop.library("good/libwork.so.1", WORK)
    shop.program("good/app", CALLS_WORK, needs=[library], runpath="$ORIGIN")
    return shop / "good"


@pytest.fixture
def bad(shop, good):
    """The same without the library."""
    shutil.copytree(good, shop / "bad", ignore=shutil.ignore_patterns("lib*"))
    return shop / "bad"
