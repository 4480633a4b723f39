import pytest

from tests.python.venvs import BROKEN, Venv
from tests.support.workshop import Workshop

REPORT = (
    "print(*{l.rsplit('/')[-1].split('.')[0] for l in open('/proc/self/maps') if '/pkg/' in l})"
)


@pytest.fixture
def venv(shop):
    """An empty virtual environment of the Python that runs the tests."""
    return Venv(shop)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    venv = Venv(Workshop(tmp_path_factory.mktemp("stocked")))
    for name in ("_a", "_b", "_fast_sse2"):
        venv.extension(f"pkg/{name}")
    for name in ("_bad", "_fast_avx512"):
        venv.extension(f"pkg/{name}", BROKEN)
    venv.library("pkg/lib/libone.so", "int gone(void) { return 0; }")
    venv.library("pkg/lib/libtwo.so.2")
    venv.extension("pkg/_names", 'const char *imported = "pkg._b";')
    venv.write("pkg/slow.py")
    venv.write("other.py", "try:\n    import pkg._bad\nexcept ImportError:\n    pass")
    venv.write("report.py", REPORT)
    return venv
