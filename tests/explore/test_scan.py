"""Questions about many processes at once, and the one way of naming things in every query."""

import platform
import zipfile

import pytest

import symsim
from tests.explore.scenes import load, names
from tests.python.venvs import Venv
from tests.support.cli import rules, symsim_cli
from tests.support.running import really

USER = "namespace geo { int area(int); } int main() { return geo::area(0); }"


@pytest.fixture
def install(shop):
    """Two programs that share a library, and a plug-in that nothing links with."""
    source = "namespace geo { int area(int x) { return x; } int unused; }"
    geo = shop.library("dist/lib/libgeo.so.1", source, cxx=True)
    shop.library("dist/lib/plugin.so", "int extra;")
    for name in ("one", "two"):
        app = shop.program(f"dist/{name}", USER, needs=[geo], runpath="$ORIGIN/lib", cxx=True)
        assert really(app).returncode == 0
    return shop / "dist"


def test_a_folder_has_its_processes_and_each_binary_once(install):
    scan = symsim.scan(install)
    own = [b.path for b in scan.binaries if b.path.startswith(str(install))]
    assert sorted(own) == sorted(str(p) for p in install.rglob("*") if p.is_file())
    assert len(scan.processes) == 3
    assert names(scan.graph()).count("libgeo.so.1") == 1
    assert scan.check().ok


@pytest.mark.parametrize("name", ["_ZN3geo4areaEi", "geo::area", "geo::area(int)", "geo::a*"])
def test_every_query_takes_a_name_in_the_same_ways(install, name):
    scan = symsim.scan(install)
    assert [b.importer.name for b in scan.bindings(name=name)] == ["one", "two"]
    assert len(list(scan.processes[0].bindings(name=name, provider="libgeo"))) == 1
    assert [(c.module.name, c.won) for c in scan.why(name).candidates] == [("libgeo.so.1", True)]
    assert len(symsim.read(install / "one").imports.find(name)) == 1
    assert len(symsim.find_symbol(name, install / "lib")) == 1


def test_a_symbol_that_nobody_uses_is_an_empty_answer_and_a_wrong_module_an_error(install):
    scan = symsim.scan(install)
    assert list(scan.bindings(name="geo::unused")) == []
    for asked in (scan, scan.processes[0]):
        with pytest.raises(symsim.SymsimError, match=r"did you mean libgeo\.so\.1"):
            asked.bindings(provider="libgeo.so.2")
        with pytest.raises(symsim.SymsimError, match=r"did you mean libgeo\.so\.1\?"):
            asked.bindings(provider="libgoe")
        assert not asked.why("libgoe")
        assert asked.why("libgoe").render().strip().endswith("did you mean libgeo.so.1?")
        assert "did you mean" not in asked.why("geo::unused").render()


def test_a_library_that_a_wheel_has_renamed_answers_to_its_old_name(shop):
    library = shop.library("libtiff-20b7e810.so.6")
    process = load(shop.program("app", needs=[library], runpath="$ORIGIN"))
    assert [r.provider.path for r in process.why("libtiff").dependencies] == [str(library)]


@pytest.mark.parametrize("query", [{"name": ["a"]}, {"provider": 3}])
def test_a_name_that_is_not_text_is_a_clear_error(install, query):
    with pytest.raises(symsim.SymsimError, match="is not a"):
        symsim.scan(install).bindings(**query)


def test_a_module_tells_its_owner_and_whether_it_is_the_system_s(crowd):
    by_name = {module.name: module for module in crowd.modules}
    assert (by_name["part0.so"].owner, by_name["part0.so"].system) == ("delta 1.0", False)
    assert by_name["libc.so.6"].system
    assert by_name["part0.so"].to_dict().items() >= {"owner": "delta 1.0", "system": False}.items()


def test_wheels_are_scanned_in_place_and_judged_as_check_would(wheelhouse):
    scan = symsim.scan(wheelhouse)
    users = {b.importer.name for b in scan.bindings(name="SSL_new")}
    assert users >= {"fast.so", "quick.so"}
    assert rules(scan.check()) == ["missing-library", "unresolved-symbol"]
    assert {"core.so", "libgone.so", "fast.so"} <= set(names(scan.graph()))


@pytest.mark.parametrize("name", ["SSL_new", "libhelper.so"])
def test_why_names_a_file_by_its_wheel_and_once(wheelhouse, name):
    answer = symsim.scan(wheelhouse).why(name)
    member = f"{next(wheelhouse.glob('lonely-*'))}/lonely/libhelper.so"
    assert str(answer).count(f"=> {member}") == 1  # two failed opens loaded it
    for shown in (str(answer), answer._repr_html_()):
        assert member in shown
        assert "/(" not in shown


def test_a_search_among_wheels_shows_no_variable_that_the_user_did_not_set(wheelhouse):
    text = str(symsim.scan(wheelhouse, system=symsim.System(env={})).why("libgone.so"))
    assert "site-packages/lonely/libgone.so [the RUNPATH of one.so]" in text
    assert "LD_LIBRARY_PATH" not in text


def test_a_stub_is_drawn_as_assumed(shop):
    module = shop.library("core.so", "void PyInit_core(void) {}")
    wheel = shop / f"old-1.0-cp399-cp399-linux_{platform.machine()}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.write(module, "old/core.so")
    graph = symsim.scan(wheel).graph()
    assert "assumed" in dict(graph.nodes(data="status")).values()
    assert "/(" not in str(graph.nodes(data=True))


def test_a_scan_has_the_modules_of_a_subpackage_that_the_import_leaves_out(shop):
    env = Venv(shop)
    env.package("pkg")
    env.package("pkg/fft", "from . import _fft")
    env.extension("pkg/fft/_fft")
    env.record("pkg", "1.0")
    [definition] = symsim.scan(env.prefix).why("PyInit__fft").candidates
    assert definition.module.owner == "pkg 1.0"


def test_why_and_graph_take_a_folder_on_the_command_line(install):
    answer = symsim_cli("why", install, "geo::area", "--format", "json").json
    assert len(answer["bindings"]) == 2
    picture = symsim_cli("graph", install, "--format", "dot").out
    assert all(name in picture for name in ("one", "two", "plugin.so"))


def test_one_program_is_one_process(app):
    [process] = symsim.scan(app, system=symsim.System()).processes
    assert [m.path for m in process.modules] == [m.path for m in load(app).modules]
