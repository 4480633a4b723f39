"""The report of a broken wheelhouse, as the person who is sent it would use it."""

import re

import pytest
from playwright.sync_api import expect

from tests.explore.firefox import ENTER, firefox
from tests.explore.scenes import load
from tests.python.venvs import Venv
from tests.support.cli import symsim_cli

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def report(wheelhouse, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    wheels = sorted(wheelhouse.iterdir())
    assert symsim_cli("check", *wheels, "--format", "html", "-o", path).code == 1
    return path


@pytest.fixture
def page(visit, report):
    return visit(report)


@pytest.fixture
def large(visit, crowd, tmp_path):
    crowd.save_report(tmp_path / "large.html")
    return visit(tmp_path / "large.html", "#view=Everything")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_it_names_the_targets_and_lists_what_was_checked(page, wheelhouse):
    for wheel in wheelhouse.iterdir():
        expect(page.locator("#extent li:visible", has_text=wheel.name)).to_have_count(1)
    page.locator("#extent summary", has_text="checked").click()
    expect(page.locator("#extent li:visible", has_text="sound/quick.so")).to_have_count(1)


def test_each_finding_is_shown_in_its_own_process(page):
    for words, own, other in (("libgone", "one.so", "core.so"), ("absent", "core.so", "one.so")):
        card = page.locator(".symsim-finding", has_text=words)
        card.get_by_role("button", name="show in the graph").click()
        expect(page.locator("#graph")).to_contain_text(own)
        expect(page.locator("#graph")).not_to_contain_text(other)
        expect(page.locator("#panel")).to_contain_text(words)


def test_the_search_covers_every_process_and_lists_a_file_once(page):
    for name in ("quick.so", "core.so", "libgone.so", "lonely/libhelper.so"):
        page.fill("#search", "nothing-at-all")
        expect(page.locator("#panel")).to_contain_text("No library")
        page.fill("#search", name)
        expect(page.locator("#panel h3")).to_have_text(["1 file"])


@pytest.mark.parametrize(
    ("pasted", "found"),
    [
        ("SSL_new()", "SSL_new"),
        ("SSL_*w", "SSL_new"),
        ("'SSL_new'", "SSL_new"),
        ("SSL *SSL_new(SSL_CTX *ctx);", "SSL_new"),
        ("ImportError: DLL load failed while importing quick: The module is absent.", "quick.so"),
        ("skewed.core", "core.so"),
        ("/home/me/venv/lib/python3.11/site-packages/skewed/core.so", "core.so"),
        ("ImportError: /opt/skewed/core.so: undefined symbol: absent77", "absent77"),
        ("libgone.so: cannot open shared object file: No such file or directory", "libgone.so"),
    ],
)
def test_the_search_takes_what_people_paste(page, pasted, found):
    page.fill("#search", pasted)
    page.press("#search", "Enter")
    expect(page.locator("#panel h2")).to_have_text(found)


def test_a_cxx_name_is_not_taken_for_a_c_name_of_the_same_words(visit, shop):
    source = 'extern "C" int Solver_run(){return 0;} namespace Solver { int run(){return 0;} }'
    library = shop.library("libsolver.so", source, cxx=True)
    load(shop.program("app")).open(library).save_report(shop / "report.html")
    page = visit(shop / "report.html")
    page.fill("#search", "Solver::run()")
    page.press("#search", "Enter")
    expect(page.locator("#panel h2")).to_have_text("Solver::run()")


def test_a_clash_between_packages_shows_both_copies(visit, shop):
    env = Venv(shop)
    for name in ("left", "right"):
        library = env.library(f"{name}/libboth.so.1", f"int {name}(void){{return 1;}}")
        source = f"int {name}(void); int use(void){{return {name}();}}"
        env.extension(f"{name}/_core", source, needs=[library], runpath="$ORIGIN")
        env.package(name, "from . import _core")
        env.record(name, "1.0")
    symsim_cli("check", env.prefix, "-o", shop / "report.html")
    page = visit(shop / "report.html")
    page.get_by_role("button", name="show in the graph").click()
    expect(page.locator("#caption")).to_contain_text("across several processes")
    expect(page.locator("#graph .box", has_text="libboth.so.1")).to_have_count(2)


def test_the_search_works_in_firefox(report, tmp_path):
    with firefox(tmp_path) as browser:
        browser.call("Navigate", url=report.as_uri())
        browser.type("#search", "absent14")
        assert browser.shows("#panel", "absent149")
        browser.type("#search", f"SSL_new(){ENTER}")
        assert browser.shows("#panel", "quick.so \u2192 libhelper.so")


def test_long_lists_expand(page):
    card = page.locator(".symsim-finding", has_text="absent")
    card.locator("summary", has_text=re.compile("^150 symbols$")).click()
    card.locator("summary", has_text="and 50 more").click()
    expect(card.locator("li:visible").filter(has_text=re.compile(r"^absent\d+$"))).to_have_count(
        150
    )
    page.fill("#search", "absent")
    page.locator("#panel").get_by_role("button", name="and 138 more").click()
    expect(page.locator("#panel li")).to_have_count(150)


def test_a_fix_has_a_copy_button(page):
    row = page.locator("[data-copy]").first
    row.get_by_role("button", name="Copy").click()
    expect(row.get_by_role("button")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied
    assert copied in row.inner_text()


def test_no_finding_is_cut_off_on_screen_or_on_paper(page):
    clipped = "e => e.scrollHeight - e.clientHeight"
    assert page.locator("#findings").evaluate(clipped) == 0
    page.locator(".symsim-finding > summary").first.click()
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".symsim-finding:not([open])")).to_have_count(0)
    expect(page.locator("#extent li:visible", has_text="dlopen")).to_have_count(1)
    assert page.locator("#findings").evaluate(clipped) == 0


def test_paper_has_the_findings_first_and_the_whole_graph_without_slack(large):
    large.emulate_media(media="print")
    findings, frame, drawing, extent = (
        large.locator(each).bounding_box()
        for each in ("#findings", "#graph", "#graph > svg", "#extent")
    )
    assert findings["y"] < frame["y"] < extent["y"]
    assert drawing == pytest.approx(frame, abs=8)


def test_a_drag_pans_and_selects_nothing(large):
    box = large.locator("#graph .error")
    box.scroll_into_view_if_needed()
    x, y = middle(box)
    large.mouse.move(x, y)
    large.mouse.down()
    large.mouse.move(x - 90, y + 60, steps=4)
    large.mouse.up()
    assert middle(box) == pytest.approx((x - 90, y + 60), abs=2)
    assert large.url.endswith("#view=Everything")


def test_zoom_keeps_the_selection_or_the_pointer_in_view(large):
    large.locator("#graph .box", has_text="part14.so").last.click()
    box = large.locator("#graph .selected")
    for button in ["#zoom-in"] * 6 + ["#zoom-out"] * 6:
        large.click(button)
        expect(box).to_be_in_viewport()
    width, (x, y) = box.bounding_box()["width"], middle(box)
    large.mouse.move(x, y)
    large.keyboard.down("Control")
    large.mouse.wheel(0, -100)
    large.wait_for_function(
        "least => document.querySelector('#graph .selected').getBoundingClientRect().width > least",
        arg=width * 1.1,
    )
    assert middle(box) == pytest.approx((x, y), abs=3)


def test_back_works_and_a_selection_has_a_link(page, visit, report):
    page.locator("#graph .missing").click()
    expect(page.locator("#panel h2")).to_have_text("libgone.so")
    link = "#" + page.url.partition("#")[2]
    page.locator("#panel").get_by_role("button", name="two.so", exact=True).first.click()
    expect(page.locator("#graph .selected")).to_contain_text("two.so")
    page.go_back()
    for each in (page, visit(report, link)):
        expect(each.locator("#panel h2")).to_have_text("libgone.so")
        expect(each.locator("#graph .selected")).to_contain_text("libgone.so")


def test_on_a_phone_what_was_asked_for_scrolls_into_view(page):
    page.set_viewport_size({"width": 400, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    page.get_by_role("button", name="show in the graph").first.click()
    expect(page.locator("#graph .selected")).to_be_in_viewport()
    page.locator("#graph .selected").click()
    expect(page.locator("#panel h2")).to_be_in_viewport()


def test_it_works_by_keyboard(page):
    page.keyboard.press("/")
    page.keyboard.type("libhelper")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#panel button").first).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#panel button").nth(1)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#panel h2")).to_have_text("libhelper.so")
    page.locator("#graph .missing").press(" ")
    expect(page.locator("#panel h2")).to_have_text("libgone.so")


def test_a_file_that_failed_did_not_win_and_the_terms_are_explained(page):
    page.fill("#search", "core.so")
    page.press("#search", "Enter")
    expect(page.locator("#panel")).to_contain_text("its open failed")
    expect(page.locator("#panel")).not_to_contain_text("Why it won")
    page.get_by_text("What the words mean").click()
    expect(page.locator("dt", has_text="SONAME")).to_be_visible()


# Each piece of text, with its colour and that of what lies behind it. A canvas blends the layers.
_COLOURS = """() => {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const paint = (colour, opacity = 1) => {
    Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data];
  };
  const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const shown = [...document.querySelectorAll("body *")].filter((e) => e.checkVisibility());
  return shown.filter(hasText).map((e) => {
    const styles = [];
    for (let at = e; at; at = at.parentElement) styles.unshift(getComputedStyle(at));
    const box = e.closest(".box")?.querySelector("path");
    const layers = styles.map((style) => style.backgroundColor);
    if (box) layers.push(getComputedStyle(box).fill);
    const behind = layers.map((colour) => paint(colour)).at(-1);
    const ink = styles.at(-1)[e instanceof SVGElement ? "fill" : "color"];
    return [e.textContent, behind, paint(ink, styles.reduce((all, s) => all * s.opacity, 1))];
  });
}"""


def luminance(colour):
    """WCAG 2's relative luminance."""
    channels = [part / 255 for part in colour[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_meets_aa_contrast(page, visit, broken, tmp_path, scheme):
    broken.save_report(tmp_path / "other.html")
    for each in (page, visit(tmp_path / "other.html", "#view=Everything")):
        each.emulate_media(color_scheme=scheme)
        expect(each.locator("#panel h2")).to_be_visible()
        texts = each.evaluate(_COLOURS)
        assert len(texts) > 50
        for text, *colours in texts:
            darker, lighter = sorted(map(luminance, colours))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (text, colours)


def test_back_returns_from_a_finding_to_the_graph(page):
    page.locator("#graph .missing").click()
    address = page.url
    page.locator("#panel").get_by_role("button", name="error").first.click()
    expect(page.locator(".symsim-finding > summary", has_text="libgone")).to_be_focused()
    page.go_back()
    assert page.url == address
    expect(page.locator("#graph .selected")).to_be_in_viewport()


def test_the_wheel_scrolls_the_page_and_a_pinch_zooms_by_its_size(large):
    large.set_viewport_size({"width": 1400, "height": 500})
    frame, drawing = large.locator("#graph"), large.locator("#graph > svg")
    frame.hover()
    large.evaluate("scrollTo(0, 0)")
    top, width = frame.evaluate("e => e.scrollTop"), drawing.bounding_box()["width"]
    large.mouse.move(300, 480)
    large.mouse.wheel(0, 60)
    large.wait_for_function("() => scrollY > 0")
    assert frame.evaluate("e => e.scrollTop") == top
    frame.dispatch_event("wheel", {"ctrlKey": True, "deltaY": -4})
    assert 1 < drawing.bounding_box()["width"] / width < 1.02


def test_on_a_phone_results_and_answers_are_on_the_screen(page):
    page.set_viewport_size({"width": 400, "height": 700})
    page.locator("#search").evaluate("e => e.scrollIntoView({ block: 'end' })")
    page.keyboard.press("/")
    page.keyboard.type("SSL_new")
    expect(page.locator("#panel button").first).to_have_text("SSL_new")
    expect(page.locator("#panel button").first).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("#panel h3", has_text="Wanted by")).to_be_in_viewport()


def test_the_panel_leads_from_an_undefined_symbol_to_the_copy_that_has_it(visit, broken, tmp_path):
    broken.save_report(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    page.locator("#graph .box", has_text="libseeker.so").click()
    expect(page.locator("#panel")).to_contain_text("1 undefined symbol")
    page.locator("#panel").get_by_role("button", name="seek", exact=True).click()
    expect(page.locator("#panel li").first).to_contain_text(re.compile("lost.*new/libcodec.so"))


def test_the_panel_names_each_users_package_and_the_search_finds_a_package(visit, shop):
    env = Venv(shop)
    library = env.library("my_tool/libwork.so", "int work;")
    uses = "extern int work; int *use = &work;"
    env.extension("my_tool/_core", uses, needs=[library], runpath="$ORIGIN")
    env.record("my-tool", "1.0", "my_tool")
    env.load("my_tool._core").save_report(shop / "report.html")
    page = visit(shop / "report.html", "#symbol=work")
    expect(page.locator("#panel li").last).to_contain_text("(for my-tool 1.0)")
    page.locator("#graph .box", has_text="libwork.so").click()
    expect(page.locator("#panel li").last).to_contain_text("(my-tool 1.0)")
    page.fill("#search", "my_tool")
    expect(page.locator("#panel h3")).to_have_text(["2 files"])


def test_two_explorers_in_one_page_unfold_and_keep_apart(visit, crowd, broken, tmp_path):
    cells = crowd.explore()._repr_html_() + broken.explore()._repr_html_()
    (tmp_path / "cells.html").write_text(cells)
    page = visit(tmp_path / "cells.html")
    first, second = (page.locator("iframe").nth(n).content_frame for n in range(2))
    expect(page.locator(".symsim-still:visible")).to_have_count(0)
    first.locator("#graph .group", has_text="gamma").click()
    first.get_by_role("button", name="Unfold in the graph").click()
    expect(first.locator("#graph .box", has_text="gamma 1.0")).to_have_count(15)
    first.get_by_role("button", name="Back").click()
    expect(first.locator("#graph .box", has_text="gamma 1.0")).to_have_count(1)
    expect(second.locator("#graph")).to_contain_text("libseeker.so")
    page.locator("iframe").evaluate_all("frames => frames.forEach((frame) => frame.remove())")
    expect(page.locator(".symsim-still img:visible")).to_have_count(2)
