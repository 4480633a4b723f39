import json
import shutil

import pytest

import symsim
from symsim._api.diff import pair_libraries
from symsim._model.snapshot import Library
from tests.explore.scenes import load
from tests.support.cli import symsim_cli
from tests.support.tools import run


def changes(difference):
    return {change.name: change.change for change in difference.libraries}


def moves(difference):
    def name(path):
        return path and path.rpartition("/")[2]

    return {
        m.symbols: (name(m.importer), name(m.first), name(m.second)) for m in difference.bindings
    }


@pytest.fixture
def copy(app, tmp_path):
    """The healthy program and its libraries, in a folder that a test may change."""
    return shutil.copytree(app.parent, tmp_path, dirs_exist_ok=True) / "app"


def test_a_process_does_not_differ_from_its_own_snapshot(broken, tmp_path):
    broken.save_snapshot(tmp_path / "s.json")
    assert symsim.diff(tmp_path / "s.json", broken) == symsim.Difference()


def test_the_same_files_in_another_folder_are_no_difference(app, copy):
    difference = symsim.diff(load(app), load(copy))
    assert not difference
    assert set(changes(difference).values()) == {"relocated"}


def test_another_copy_shows_with_its_variable_and_the_bindings_that_go_to_it(app):
    spare = app.parent / "spare"
    difference = symsim.diff(load(app), load(app, LD_LIBRARY_PATH=spare))
    [change] = difference.libraries
    assert (change.change, change.second.found_by) == ("replaced", "LD_LIBRARY_PATH")
    assert moves(difference) == {("one", "two"): ("libtop.so", "libbase.so", "libbase.so")}
    assert [(v.first, v.second) for v in difference.variables] == [(None, str(spare))]
    assert run(app).returncode != run(app, env={"LD_LIBRARY_PATH": spare}, check=False).returncode


def test_a_preload_moves_only_the_binding_that_it_takes(app, shop):
    spy = shop.library("libspy.so", "int two(void){return 9;}")
    difference = symsim.diff(load(app), load(app, LD_PRELOAD=spy))
    assert changes(difference) == {"libspy.so": "added"}
    assert moves(difference) == {("two",): ("libtop.so", "libbase.so", "libspy.so")}


def test_a_library_rebuilt_in_place_shows_the_symbol_that_it_dropped(copy, shop):
    load(copy).save_snapshot(shop / "before.json")
    shop.library("lib/libbase.so", "int one(void){return 1;}")
    difference = symsim.diff(shop / "before.json", load(copy))
    assert changes(difference) == {"libbase.so": "changed"}
    assert moves(difference) == {("two",): ("libtop.so", "libbase.so", None)}
    assert "unresolved-symbol" in [finding.rule for finding in difference.new_findings]


def test_a_file_whose_open_fails_twice_is_one_library(app, shop):
    plugin = shop.library("plugin.so", "extern int x; int *p = &x;")
    difference = symsim.diff(load(app), load(app).open(plugin).open(plugin))
    assert [(c.name, c.change) for c in difference.libraries] == [("plugin.so", "added")]


def test_a_missing_library_comes_first_and_reads_both_ways(app, copy):
    (copy.parent / "lib/libtop.so").unlink()
    forward, back = symsim.diff(load(app), load(copy)), symsim.diff(load(copy), load(app))
    assert (forward.libraries[0].name, forward.libraries[0].change) == ("libtop.so", "missing")
    assert changes(back)["libtop.so"] == "found"
    assert [finding.rule for finding in back.gone_findings] == ["missing-library"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["/a/x/m.so", "/a/y/m.so"], ["/b/y/m.so", "/b/x/m.so"]),
        (["/a/libssl.so.1.1", "/a/libz.so.1"], ["/a/libz.so.1", "/a/libssl.so.3"]),
        (["/a/libblas-0a1b2c3d.so.5", "/a/libm.so"], ["/a/libm.so", "/a/libblas-99ffee00.so.5"]),
        (
            ["/x/m.cpython-311.so", "/y/m.cpython-311.so"],
            ["/y/m.cpython-312.so", "/x/m.cpython-312.so"],
        ),
        (["C:\\a\\ZLIB.DLL", "C:\\a\\b.dll"], ["/opt/b.dll", "/opt/zlib.dll"]),
    ],
)
def test_libraries_are_paired_across_folders_versions_and_case(first, second):
    sides = (
        [Library(path=p, status="loaded") for p in ("app", *paths)] for paths in (first, second)
    )
    assert pair_libraries(*sides) == {0: 0, 1: 2, 2: 1}


def test_the_command_compares_a_snapshot_with_files_that_outlive_the_original(app, copy, shop):
    assert symsim_cli("diff", copy, "--save", shop / "works").code == 0
    shutil.rmtree(shop / "lib")
    assert symsim_cli("diff", shop / "works", app).code == 0
    result = symsim_cli("diff", shop / "works", copy)
    assert result.code == 1
    assert "libtop.so: missing in the second" in result.out
    assert "geo::area(int)" in result.out
    data = symsim_cli("diff", shop / "works", copy, "--format", "json").json
    assert data == symsim.diff(shop / "works", symsim.load(copy)).to_dict()


def test_a_snapshot_holds_no_variable_but_the_loaders(app, tmp_path):
    load(app, LD_LIBRARY_PATH="/opt", TOKEN="secret").save_snapshot(tmp_path / "s.json")
    assert json.loads((tmp_path / "s.json").read_text())["variables"] == {"LD_LIBRARY_PATH": "/opt"}


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "give two"),
        (["absent.json"], "absent.json: no such file"),
        (["b", "--save", "s"], "one"),
    ],
)
def test_a_wrong_request_gets_one_line(app, words, complaint):
    result = symsim_cli("diff", app, *words)
    assert result.code == 2
    assert complaint in result.err


def edited(process, path, edit):
    """Save a snapshot with each finding changed."""
    process.save_snapshot(path)
    data = json.loads(path.read_text())
    assert data["findings"]
    for finding in data["findings"]:
        edit(finding)
    path.write_text(json.dumps(data))
    return path


def reword(finding):
    finding.update(message="something else", evidence=[], hints=["try: another thing"])


def drop_keys(finding):
    """Leave what the first release saved."""
    del finding["key"], finding["fixes"]


@pytest.mark.parametrize("edits", [[reword], [drop_keys], [reword, drop_keys]])
def test_wording_is_no_difference_with_or_without_keys(broken, tmp_path, edits):
    path = edited(broken, tmp_path / "s.json", lambda finding: [edit(finding) for edit in edits])
    assert not symsim.diff(path, broken)
    assert not symsim.diff(broken, path)


@pytest.mark.parametrize("edit", [dict, drop_keys])
def test_another_missing_library_of_one_importer_is_another_finding(shop, edit):
    def lacking(name):
        return load(shop.program(f"{name}/app", needs=[shop.library(f"gone/lib{name}.so")]))

    difference = symsim.diff(edited(lacking("one"), shop / "s.json", edit), lacking("two"))
    ((gone,), (new,)) = difference.gone_findings, difference.new_findings
    assert "libone.so" in gone.message and "libtwo.so" in new.message


def test_label_of_the_assumed_host_is_no_difference(shop):
    process = symsim.load(shop.library("libalone.so"))
    process.save_snapshot(shop / "new.json")
    text = (shop / "new.json").read_text()
    assert process.modules[0].path in text
    older = shop.write("old.json", text.replace(process.modules[0].path, "(bare program)"))
    difference = symsim.diff(older, process)
    assert (changes(difference), moves(difference)) == ({}, {})


def test_a_fault_that_the_second_process_does_not_reach_is_not_mended(shop):
    inner = shop.library("libinner.so", "extern int gone; int *p = &gone;")
    outer = shop.library("libouter.so", "int outer;", needs=[inner], rpath="$ORIGIN")
    app = shop.program("app")
    load(app).open(outer).save_snapshot(shop / "before.json")
    outer.write_bytes(b"")
    difference = symsim.diff(shop / "before.json", load(app).open(outer))
    assert difference.new_findings
    assert not difference.gone_findings
