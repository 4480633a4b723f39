"""A machine and its what-if read a common file once, and a changed file again."""

from symsim._fs.cache import cache_by_contents
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay


def test_a_file_is_read_once_until_it_changes(shop):
    reads = []

    @cache_by_contents(4)
    def read(files, path):
        reads.append(files.read_bytes(path))
        return reads[-1]

    path = str(shop.write("file", "one"))
    assert read(FileSystem(), path) == read(Overlay(FileSystem()), path) == b"one"
    assert read(Overlay(FileSystem()).empty([path]), path) == b""
    shop.write("file", "other")
    assert read(FileSystem(), path) == b"other"
    assert reads == [b"one", b"", b"other"]
