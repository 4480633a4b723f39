import pytest

from tests.support.workshop import Workshop


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A program and its library as they are installed, and some libraries with other needs."""
    shop = Workshop(tmp_path_factory.mktemp("built"))
    library = shop.library(
        "lib/libwork.so.1.0", "int work(void) { return 0; }", soname="libwork.so.1"
    )
    source = "int work(void); int main(void) { return work(); }"
    shop.program("bin/app", source, needs=[library], runpath="$ORIGIN/../lib")
    shop.program("bin/plain", source, needs=[library])
    (shop / "lib/libwork.so.1").symlink_to(library.name)
    shop.library("other/libwork.so.1.0", "int renamed;", soname="libwork.so.1")
    newer = "unsigned arc4random(void); unsigned roll(void) { return arc4random(); }"
    shop.library("libnew.so", newer)
    shop.library("libidle.so", "int idle;", needs=["-lm", library], runpath="$ORIGIN/lib")
    shop.library("libstack.so", "int stack;", "-Wl,-z,execstack")
    return shop
