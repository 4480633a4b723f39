"""A picture gives its room to what matters, and says only what some process does."""

import re

import pytest
from playwright.sync_api import expect

import symsim
from symsim._render.diagram.values import Diagram, Mark, Node
from symsim._render.diagram.views import choose_view
from tests.explore.scenes import load, names
from tests.python.venvs import Venv


def test_a_healthy_picture_has_no_lost_copy(app):
    process = load(app)
    for view in ("overview", "all", "packages"):
        assert not re.search("lost|won", str(process.draw(view=view)))
    assert "this copy lost" in str(process.draw(around="libbase.so"))


def test_a_back_end_that_does_without_a_library_does_not_lead_to_anothers_error(shop):
    venv = Venv(shop)
    absent = venv.shop.library("far-1/libdb.so.2")
    venv.package("needy", "from . import _core")
    venv.extension("needy/_core", needs=[absent])
    venv.package("toolkit")
    venv.extension("toolkit/_core", "char large[99999] = {1};")
    venv.library("toolkit/plugins/libsql.so", needs=[absent])

    diagram = symsim.scan(venv.prefix).draw(view="all")._diagram

    edges = [e for e in diagram.edges if diagram.by_key[e.target].name == "libdb.so.2"]
    marked = {diagram.by_key[e.source].name[:5]: bool(e.findings) for e in edges}
    assert marked == {"_core": True, "libsq": False}


def test_folding_keeps_the_largest_and_the_most_used(shop):
    plain = shop.library("plain.so", soname=False).read_bytes()
    process = load(shop.program("app"))
    for number in range(60):
        process = process.open(shop.write(f"{number}/libsmall{number}.so", plain))
    process = process.open(shop.write("large/liblarge.so", plain + bytes(1 << 20)))
    wanted = range(100)
    used = shop.library("used/libused.so", "".join(f"int n{n};" for n in wanted), "-s")
    user = "".join(f"extern int n{n}; int *p{n} = &n{n};" for n in wanted)
    process = process.open(used).open(shop.library("user/libuser.so", user, needs=[used]))
    shown = names(process.graph(view="overview"))
    assert {"liblarge.so", "libused.so"} <= set(shown)
    assert len(shown) <= 40


def test_the_library_that_lacks_a_symbol_is_louder_than_its_user(visit, shop):
    new = shop.library("libcore.so", "int area(int){return 1;}", cxx=True)
    source = "int area(int); int main(){return area(1);}"
    app = shop.program("app", source, needs=[new], runpath="$ORIGIN", cxx=True)
    shop.library("libcore.so", "int area(long){return 1;}", cxx=True)
    load(app).save_report(shop / "report.html")
    page = visit(shop / "report.html")
    expect(page.locator("#graph .error .name")).to_have_text(["libcore.so"])
    expect(page.locator("#graph .involved")).to_contain_text("1 undefined symbol")


def test_a_group_counts_the_undefined_symbols_of_all_its_files():
    shares = [{"a", "b"}, {"b", "c"}, {"d"}]
    finding = symsim.Finding(
        rule="unresolved-symbol", severity="error", message="", symbols=tuple("abcde")
    )
    plain = [Node(key=f"{n}", name=f"{n}", status="loaded", owner="other") for n in range(40)]
    users = [
        Node(key=f"u{n}", path=f"u{n}", name="u", status="loaded", owner="addon", marks={0: mark})
        for n, share in enumerate([{"e"}] * 3 + shares)
        if (mark := Mark(n, "importer", is_at_fault=True, symbols=frozenset(share)))
    ]
    diagram = Diagram(title="", nodes=(*plain, *users), edges=(), findings=(finding,))
    shown = str(symsim.Picture(choose_view(diagram, "overview")))
    assert "addon [3 files]  <== 4 undefined symbols" in shown


def test_labels_stay_in_their_boxes_in_a_wider_font(chromium, broken, tmp_path):
    broken.draw().save(tmp_path / "picture.svg")
    page = chromium.new_page()
    style = "<style>text { font-family: monospace; letter-spacing: 2px }</style>"
    page.set_content(style + (tmp_path / "picture.svg").read_text())
    spare = """texts => texts.map((text) => {
        const right = (e) => e.getBoundingClientRect().right;
        return right(text.parentNode.querySelector("polygon, path")) - right(text);
    })"""
    margins = page.locator(".node text").evaluate_all(spare)
    page.close()
    assert len(margins) > 10
    assert min(margins) > 0


@pytest.fixture
def two_programs(shop):
    """libblas gets the first program's libfortran there, and its own in the second program."""
    first = shop.library("first/libfortran.so")
    own = shop.library("blas/libfortran.so")
    blas = shop.library("blas/libblas.so", needs=[own], runpath="$ORIGIN")
    one = shop.program("one", needs=[first, blas], runpath="$ORIGIN/first:$ORIGIN/blas")
    two = shop.program("two", needs=[blas], runpath="$ORIGIN/blas")
    return symsim.scan(one, two, system=symsim.System())


def test_a_route_is_that_of_one_process(visit, two_programs, shop):
    two_programs.check().save(shop / "report.html")
    page = visit(shop / "report.html")
    expect(page.locator("#graph .arrow", has_text="only in two")).to_have_count(1)
    page.fill("#search", "blas/libfortran.so")
    page.press("#search", "Enter")
    expect(page.locator("#panel")).to_contain_text("In the process of two")
    expect(page.locator("#panel")).to_contain_text("Route: two → libblas.so → libfortran.so")
