"""Results as data: tables, dictionaries, a terminal's IPython, and bad arguments."""

import json
import os

import pandas
import pytest
from IPython.core.formatters import DisplayFormatter

import symsim
from tests.explore.scenes import HOSTILE, SHOWN_HOSTILE, load


def test_the_tables_join_on_normalised_paths(shop):
    library = shop.library("site/geo/libgeo.so", "int area(int){return 1;}", cxx=True)
    shop.write("site/geo-1.0.dist-info/RECORD", "geo/libgeo.so,,\n")
    source = "int area(int); int main(){return area(1);}"
    app = shop.program("bin/app", source, needs=[library], runpath="$ORIGIN/../site/geo", cxx=True)
    for subject in (load(app), symsim.scan(app, library)):
        modules, requests, bindings, exports = (
            pandas.DataFrame(subject.table(kind))
            for kind in ("modules", "dependencies", "bindings", "exports")
        )
        [row] = modules.query("name == 'libgeo.so'").itertuples()
        assert (row.path, row.owner, row.size) == (str(library), "geo 1.0", library.stat().st_size)
        [row] = bindings.query("demangled == 'area(int)'").itertuples()
        assert (row.importer, row.symbol) == (str(app), "_Z4areai")
        assert (row.provider, row.provider_owner) == (str(library), "geo 1.0")
        assert list(requests.query("name == 'libgeo.so'").provider) == [str(library)]
        assert list(exports.query("symbol == '_Z4areai'").path) == [str(library)]
        assert set(bindings.provider.dropna()) <= set(modules.path)
        assert all(os.path.normpath(path) == path for path in modules.path)


def test_the_first_rows_show_the_type_of_every_column(shop):
    many = shop.library("libmany.so", "".join(f"int name{n};" for n in range(150)))
    rows = load(shop.program("app", needs=[many], runpath="$ORIGIN")).table("exports")
    assert any(row["version"] for row in rows[:100])
    assert sum(row["path"] == str(many) for row in rows) == 150


def test_a_table_holds_only_valid_text(hostile):
    rows = load(hostile[0]).open(hostile[2]).table("bindings")
    symbols = [row["symbol"] for row in rows if row["provider"] is None]
    assert SHOWN_HOSTILE in symbols
    assert HOSTILE not in symbols


def test_the_parts_of_a_result_are_plain_data_too(app, broken):
    process, finding = load(app), broken.check().findings[0]
    request = next(each for each in process.dependencies if each.attempts)
    parts = [request, request.attempts[0], process.why("one").candidates[0], symsim.rules()[0]]
    parts += [*finding.fixes, *finding.causes, symsim.needs(app).libraries[0]]
    parts += symsim.diff(process, broken).libraries
    for part in parts:
        assert json.loads(json.dumps(part.to_dict())) == part.to_dict() != {}
    assert request.to_dict()["provider"] == request.provider.path


def test_only_a_string_is_demangled():
    with pytest.raises(symsim.SymsimError, match="not None"):
        symsim.demangle(None)


def test_every_result_is_plain_data_and_shows_its_text_in_ipython(app, broken):
    process, scan = load(app), symsim.scan(app)
    results = [process, scan, broken.check(), broken.check().findings[0], process.draw()]
    results += [process.why("one"), symsim.read(app), symsim.diff(scan, process), symsim.rules()]
    results += [symsim.needs(app), symsim.list_exports(app), symsim.find_symbol("main", app)]
    terminal = DisplayFormatter(active_types=["text/plain"])
    for result in results:
        assert json.loads(result.render("json")) == json.loads(json.dumps(result.to_dict()))
        assert terminal.format(result)[0]["text/plain"] == str(result)
    assert terminal.format([process])[0]["text/plain"] == f"[{process!r}]"
    assert "app: 1 process" in scan._repr_html_()
    assert "no loader fault found" in str(scan)


@pytest.mark.parametrize(
    ("typed", "offered"), [("mallco", "malloc"), ("geo::aera", "geo::area"), ("Area(int)", "area")]
)
def test_why_offers_the_symbols_that_come_near(app, typed, offered):
    assert offered in str(load(app).why(typed)).partition("did you mean")[2]


def test_a_bad_argument_is_a_symsim_error(app):
    process = load(app)
    for call in (
        lambda: process.table("symbols"),
        lambda: process.table(None),
        lambda: process.draw(around=3),
        lambda: process.open(None),
        lambda: process.save(3),
        lambda: process.check(config=3),
        lambda: symsim.load(None),
        lambda: symsim.load(app, system="here"),
        lambda: symsim.load(app, opens=3),
        lambda: symsim.read(3),
        lambda: symsim.check([app]),
        lambda: symsim.scan(app, python=3),
        lambda: symsim.diff(process, None),
        lambda: symsim.diff(symsim.scan(app), "works.json"),
        lambda: symsim.System(overlay=3),
        lambda: symsim.check(app, max_version=2.17),
        lambda: symsim.check(app, executor=4),
        lambda: symsim.check(app, progress=True),
        lambda: symsim.load(app, host=5),
        lambda: process.draw().save(None),
        lambda: symsim.rules(3),
        lambda: symsim.link(None),
        lambda: symsim.find_symbol(None, app),
        lambda: symsim.list_exports(app, filter=3),
        lambda: symsim.check_exports(app, expected=3),
        lambda: symsim.check_exports(app, baseline=process),
        lambda: symsim.check_exports(app, public=[3]),
        lambda: symsim.System.host(env=["A=1"]),
    ):
        with pytest.raises(symsim.SymsimError):
            call()


def test_a_library_that_fails_to_open_twice_has_its_bindings_once(shop):
    plug_in = shop.library("plug.so", "int gone(void); int f(void) { return gone(); }")
    process = symsim.load(shop.program("app")).open(plug_in).open(plug_in)
    assert [row["symbol"] for row in process.table("bindings")].count("gone") == 1


def test_why_takes_a_module_and_the_explorer_saves_its_page(app, tmp_path):
    process = load(app)
    assert process.why(process.modules[1]).dependencies[0].provider == process.modules[1]
    process.explore().save(tmp_path / "page.html")
    assert 'id="graph"' in (tmp_path / "page.html").read_text()
