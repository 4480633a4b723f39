import re
import sys
from xml.etree import ElementTree

import networkx
import pygraphviz
import pytest

from symsim import SymsimError
from tests.explore.scenes import load
from tests.support.cli import symsim_cli


def drawn(picture, tmp_path, suffix):
    picture.save(tmp_path / f"picture.{suffix}")
    return (tmp_path / f"picture.{suffix}").read_text(encoding="utf-8")


def svg_text(svg):
    return " ".join(" ".join(ElementTree.fromstring(svg).itertext()).split())


def test_the_picture_names_each_fault_in_words_and_has_a_legend(broken, tmp_path):
    text = svg_text(drawn(broken.draw(), tmp_path, "svg"))
    for words in ("not found", "this copy lost", "2 crossing references", "1 undefined symbol"):
        assert words in text
    assert all(words in text.partition("Legend")[2] for words in ("missing", "losing", "crossing"))


@pytest.mark.parametrize("format", ["text", "dot", "mermaid", "markdown", "graphml", "json", "svg"])
def test_a_picture_renders_what_it_would_save(broken, tmp_path, format):
    picture = broken.draw()
    picture.save(tmp_path / "picture", format=format)
    assert "libgone.so" in picture.render(format)
    assert picture.render(format) + "\n" == (tmp_path / "picture").read_text(encoding="utf-8")


def test_an_explorer_renders_its_page(broken, tmp_path):
    explorer = broken.explore()
    explorer.save(tmp_path / "page", format="html")
    assert explorer.render("html") + "\n" == (tmp_path / "page").read_text(encoding="utf-8")
    assert "libgone.so" in explorer.render("html")


@pytest.mark.parametrize(("format", "complaint"), [("png", "save"), ("pdf", "no pdf format")])
def test_a_picture_refuses_to_render_what_is_no_text(broken, format, complaint):
    with pytest.raises(SymsimError, match=complaint):
        broken.draw().render(format)


def test_the_kinds_of_fault_differ_without_colour(broken, tmp_path):
    graph = pygraphviz.AGraph(string=drawn(broken.draw(), tmp_path, "dot"))

    def look(items, words, *attributes):
        item = next(item for item in items if words in (item.attr["label"] or ""))
        return tuple(item.attr[name] for name in attributes)

    boxes = ("not found", "this copy lost", "undefined symbol", "duplicate definition", "libc.so.6")
    assert len({look(graph.nodes(), w, "shape", "style", "penwidth") for w in boxes}) == len(boxes)
    assert look(graph.edges(), "crossing", "arrowhead") != look(graph.edges(), "gets", "arrowhead")


def test_mermaid_tells_the_kinds_of_fault_apart_by_shape(broken, tmp_path):
    text = drawn(broken.draw(), tmp_path, "mmd")
    assert text.startswith("flowchart")
    assert re.search(r'\{\{"libgone.so<br>not found', text)
    assert re.search(r'\[\\"libcodec.so<br>[^"]*this copy lost', text)
    assert '==o|"2 crossing references"|' in text
    assert "subgraph legend" in text


def test_a_request_that_a_longer_path_implies_is_not_drawn(shop):
    low = shop.library("liblow.so")
    middle = shop.library("libmiddle.so", needs=[low], runpath="$ORIGIN")
    high = shop.library("libhigh.so", needs=[middle, low], runpath="$ORIGIN")
    program = shop.program("app", needs=[high, middle, low], runpath="$ORIGIN")
    text = drawn(load(program).draw(), shop.folder, "mmd")
    ids = {name: key for key, name in re.findall(r'(n\d+)\("lib(\w+)\.so"', text)}
    assert f"{ids['high']} --> {ids['middle']}" in text
    assert f"{ids['high']} --> {ids['low']}" not in text


def test_a_missing_library_that_harms_nothing_is_drawn_quietly(shop):
    program = shop.program(
        "app", needs=[shop.library("liba.so", "", "-Wl,-f,libextra.so")], runpath="$ORIGIN"
    )
    text = drawn(load(program).draw(), shop.folder, "mmd")
    assert re.search(r"libextra.so<br>not found.*:::absent", text)


def test_the_picture_around_a_library_counts_symbols(app, tmp_path):
    assert "2 symbols" in svg_text(drawn(load(app).draw(around="libtop.so"), tmp_path, "svg"))


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("g.svg", b"<?xml"),
        ("g.PNG", b"\x89PNG"),
        ("g.dot", b"digraph"),
        ("g.mmd", b"flowchart"),
        ("g.md", b"```mermaid"),
        ("g.graphml", b"<?xml"),
        ("g.json", b"{"),
        ("g.html", b"<!doctype html>"),
    ],
)
def test_the_command_writes_the_format_that_the_name_ends_in(app, tmp_path, name, start):
    result = symsim_cli("graph", app, "-o", tmp_path / name)
    assert (result.code, result.out, result.err) == (0, "", "")
    assert (tmp_path / name).read_bytes().startswith(start)


def test_the_command_takes_a_view(app):
    result = symsim_cli("graph", app, "--format", "graphml", "--around", "libbase.so")
    found = {name for _, name in networkx.parse_graphml(result.out).nodes(data="name")}
    assert "libtop.so" in found
    assert "app" not in found


def test_without_pygraphviz_the_command_says_what_to_install(app, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    result = symsim_cli("graph", app, "-o", tmp_path / "g.svg")
    assert result.code == 2
    assert "pip install 'pygraphviz" in result.err
    assert not (tmp_path / "g.svg").exists()
    for name in ("g.dot", "g.mmd", "g.graphml", "g.html"):
        assert symsim_cli("graph", app, "-o", tmp_path / name).code == 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-o", "g.bmp"], "g.bmp: the name must end in one of .svg"),
        (["-o", "/no/such/folder/g.dot"], "g.dot: cannot be written: no such file"),
        (["--import", "json"], "either a program or library, or --import"),
        (["--format", "html", "--view", "all"], "holds every view"),
    ],
)
def test_a_wrong_request_gets_one_line(app, words, complaint):
    result = symsim_cli("graph", app, *words)
    assert result.code == 2
    assert complaint in result.err


def test_a_binary_is_never_written_over(shop):
    program = shop.program("app")
    before = program.read_bytes()
    assert symsim_cli("graph", program, "--format", "dot", "-o", program).code == 2
    assert program.read_bytes() == before
