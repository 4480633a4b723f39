"""Markup, quotes, terminal escapes and stray bytes in names stay text in every format."""

import json
import re
import sys
from xml.etree import ElementTree

import networkx
import pytest

import symsim
from tests.explore.scenes import HOSTILE, SHOWN_HOSTILE, load
from tests.support.cli import symsim_cli


def graph_text(hostile, format):
    result = symsim_cli("graph", *hostile, "--format", format)
    assert (result.code, result.err) == (0, "")
    assert "\x1b" not in result.out
    return result.out


def test_svg(hostile):
    root = ElementTree.fromstring(graph_text(hostile, "svg"))
    assert f"{SHOWN_HOSTILE}, needed by" in "".join(root.itertext()).replace("\xa0", " ")
    assert not [node for node in root.iter() if node.tag.endswith(("img", "image", "script"))]


def test_mermaid(hostile):
    text = graph_text(hostile, "mermaid")
    assert "<img" not in text
    assert "`" not in text
    assert SHOWN_HOSTILE[-20:] in re.sub(r"#(\d+);", lambda match: chr(int(match[1])), text)


def test_graphml(hostile):
    graph = networkx.parse_graphml(graph_text(hostile, "graphml"))
    assert graph.nodes[SHOWN_HOSTILE]["status"] == "missing"


def test_node_link_json(hostile):
    assert SHOWN_HOSTILE in [n["name"] for n in json.loads(graph_text(hostile, "json"))["nodes"]]


def test_sarif(hostile):
    results = symsim_cli("check", *hostile, "--format", "sarif").json["runs"][0]["results"]
    text = json.dumps(results, ensure_ascii=False).encode()
    assert b"\\u001b" not in text
    assert results[0]["properties"]["symbols"] == [SHOWN_HOSTILE]
    uri = results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert re.fullmatch(r"[\w:/%.~-]+%FF\.so", uri)


def test_snapshots_keep_the_bytes_and_diff_shows_them_as_escapes(hostile, tmp_path):
    assert symsim_cli("diff", *hostile, "--save", tmp_path / "s.json").code == 0
    difference = symsim.diff(load(hostile[0]), tmp_path / "s.json")
    assert (HOSTILE,) in [finding.symbols for finding in difference.new_findings]
    assert SHOWN_HOSTILE in str(difference)
    assert "\x1b" not in str(difference)


@pytest.mark.parametrize("has_layout", [True, False])
def test_notebooks(hostile, has_layout, monkeypatch):
    if not has_layout:
        monkeypatch.setitem(sys.modules, "pygraphviz", None)
    program, _, library, _, lonely = hostile
    process = load(program).open(library).open(lonely)
    values = [process, process.check(), process.check().findings[0], symsim.read(library)]
    values += [process.why(HOSTILE), process.why("liblonely.so"), process.draw(), process.explore()]
    for value in (*values, symsim.diff(load(program), process)):
        for shown in (value._repr_html_(), repr(value), str(value)):
            assert b"\x1b" not in shown.encode()
        assert "<img src=x" not in value._repr_html_()
