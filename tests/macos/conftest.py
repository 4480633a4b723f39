import pytest

from tests.support.macos import MacWorkshop


@pytest.fixture
def mac(tmp_path):
    return MacWorkshop(tmp_path)


@pytest.fixture(params=["opcodes", "chained"])
def either(request, tmp_path):
    """A workshop for each of the two forms of a file's imports."""
    return MacWorkshop(tmp_path, chained=request.param == "chained")
