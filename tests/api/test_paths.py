"""Simulated paths: their syntax, and how Windows finds the files that they name."""

import pytest

from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._fs.sysroot import Sysroot, outside_path
from symsim._model import paths


@pytest.mark.parametrize(
    "path,folder,name",
    [
        ("/usr/lib/libz.so", "/usr/lib", "libz.so"),
        ("/libz.so", "/", "libz.so"),
        ("/odd\\name", "/", "odd\\name"),
        ("C:\\app/bin\\z.dll", "C:\\app/bin", "z.dll"),
        ("C:\\z.dll", "C:\\", "z.dll"),
        ("\\\\server\\share\\z.dll", "\\\\server\\share\\", "z.dll"),
        ("bin\\z.dll", "bin", "z.dll"),
        ("z.dll", "", "z.dll"),
    ],
)
def test_path_splits_into_folder_and_name(path, folder, name):
    assert (paths.folder_of(path), paths.base_name(path)) == (folder, name)


def test_ancestors_end_at_the_root():
    assert list(paths.ancestors("/a/b/c")) == ["/a/b", "/a", "/"]
    assert list(paths.ancestors("C:\\a\\b")) == ["C:\\a", "C:\\"]
    assert list(paths.ancestors("\\\\server\\share\\a")) == ["\\\\server\\share\\"]


@pytest.mark.parametrize(
    "parts,joined",
    [
        (("/a", "b/c", "../d"), "/a/b/c/../d"),
        (("/a", "b\\c"), "/a/b\\c"),
        (("C:\\a", "b/c"), "C:\\a\\b\\c"),
        (("C:\\a", "D:/b"), "D:\\b"),
        (("C:\\a", "/(wheels)", "b"), "/(wheels)/b"),
    ],
)
def test_join_keeps_the_syntax_of_the_folder(parts, joined):
    assert paths.join(*parts) == joined


def test_normal_form_keeps_the_syntax():
    assert paths.normalize("/a//b/./../c") == "/a/c"
    assert paths.normalize("C:/a\\b/../c") == "C:\\a\\c"


@pytest.mark.parametrize(
    "path,folder,inside,way",
    [
        ("/a/b/c", "/a", "b/c", "b/c"),
        ("/a", "/", "a", "a"),
        ("/a", "/a", None, "."),
        ("/ab/c", "/a", None, "../ab/c"),
        ("/A/b", "/a", None, "../A/b"),
        ("c:\\ENV\\Lib\\x.py", "C:\\env", "Lib/x.py", "Lib/x.py"),
        ("C:\\env\\bin\\z.dll", "C:\\env\\Lib\\site", None, "../../bin/z.dll"),
        ("D:\\a", "C:\\a", None, "D:\\a"),
    ],
)
def test_path_from_a_folder(path, folder, inside, way):
    assert (paths.below(path, folder), paths.relative_path(path, folder)) == (inside, way)


@pytest.mark.parametrize("top", ["", "/drive_c"], ids=["tree", "wine-prefix"])
@pytest.mark.parametrize("path", ["C:\\APP\\bin\\Z.DLL", "\\\\?\\c:\\app/./x/../BIN/z.dll"])
def test_drive_c_is_searched_in_any_case(shop, top, path):
    shop.write(f"root{top}/App/bin/z.dll", "")
    assert Disk(Sysroot(str(shop / "root"))).locate(path, "/") == f"{top}/App/bin/z.dll"


def test_exact_spelling_wins_and_a_missing_part_is_kept(shop):
    shop.write("LIB/a", ""), shop.write("lib/a", "")
    disk = Disk(FileSystem())
    assert disk.locate("lib\\A", str(shop.folder)) == str(shop / "lib/a")
    assert disk.locate("lib\\None\\b", str(shop.folder)) == str(shop / "lib/None/b")


def test_unknown_drive_is_left_alone_unless_it_is_given_a_place():
    disk = Disk(FileSystem())
    assert disk.locate("Z:\\USR", "/") == "/usr"
    assert disk.locate("Q:\\usr", "/") == "Q:\\usr"
    assert disk.locate("Q:\\usr", "/", other_drives="/") == "/usr"


def test_file_outside_a_root_has_a_posix_path_on_any_host():
    assert outside_path("/build/app") == "/(outside)/build/app"
    assert outside_path("D:\\build\\app") == "/(outside)/D:/build/app"
