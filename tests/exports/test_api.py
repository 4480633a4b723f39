"""Exports as an API: what is public, what has leaked, what is unused, and .def files."""

import json

import pytest

import symsim
from tests.support.cli import only, rules, symsim_cli
from tests.support.windows import WindowsWorkshop

KEPT = """
namespace lib { EXPORT int f(int) { return 0; } }
namespace lib::detail { EXPORT int kept() { return 0; } }
"""
CLASS = "struct EXPORT R { R(int); int get(); }; R::R(int) {} int R::get() { return 0; }"
OLD = KEPT + f"namespace lib::detail {{ {CLASS} }} namespace lib {{ EXPORT int f(char) {{}} }}"
NEW = KEPT + f"namespace lib {{ {CLASS} }} C_LINKAGE EXPORT int leak() {{ return 0; }}"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    win = WindowsWorkshop(tmp_path_factory.mktemp("pair"))
    return win.dll("new/core.dll", NEW, cxx=True), win.dll("old/core.dll", OLD, cxx=True)


def test_a_comparison_opens_with_a_summary_and_names_each_class_once(pair):
    new, old = pair
    text = symsim_cli("exports", new, "--baseline", old).out
    assert text.startswith("core.dll: 5 added, 5 removed, 0 changed\n")
    assert "| lib::detail::R (4): R, operator= and get\n" in text and "| lib::f(char)\n" in text
    (summary,) = symsim.check_exports(new, baseline=old).to_dict()["comparisons"]
    ours, theirs = (symsim.read(dll).exports.names for dll in pair)
    assert (summary["added"], summary["removed"]) == (sorted(ours - theirs), sorted(theirs - ours))


def test_a_moved_class_and_a_removed_overload_are_called_that(pair):
    new, old = pair
    (cause,) = only(symsim.check_exports(new, baseline=old), "missing-export").causes
    assert "wants lib::detail, and core.dll has the name outside it (4 of 5" in cause.text


@pytest.mark.parametrize("option", ["baseline", "expected"])
@pytest.mark.parametrize(
    ("patterns", "missing"),
    [
        ({"private": ["lib::detail::*"]}, ["?f@lib@@YAHD@Z"]),
        ({"public": "lib::f"}, ["?f@lib@@YAHD@Z"]),
        ({"public": ["lib::*"], "private": ["*::detail::*", "lib::f(char)"]}, []),
        ({"public": ["?get@*", "lib::f(int)"]}, ["?get@R@detail@lib@@QEAAHXZ"]),
    ],
)
def test_only_public_names_are_compared(shop, pair, option, patterns, missing):
    new, old = pair
    symsim.list_exports(old).save(shop / "old.json")
    report = symsim.check_exports(new, **{option: shop / "old.json"}, **patterns)
    assert [name for finding in report.findings for name in finding.symbols] == missing
    assert report.ok == (not missing) and report.to_dict()["comparisons"][0]["removed"] == missing


def test_a_pattern_that_leaves_nothing_public_is_no_pass(pair):
    new, old = pair
    assert symsim_cli("exports", new, "--baseline", old, "--public", "lbi::*").code == 3
    assert symsim_cli("exports", new.parent, "--baseline", old.parent, "--private", "*").code == 3


def test_a_leak_fails_if_the_settings_say_so(shop, pair):
    new, old = pair
    text = 'private = ["lib::detail::*", "lib::R::*", "lib::f(char)"]\n'
    words = ("exports", new, "--baseline", old, "--config", shop.write("symsim.toml", text))
    assert symsim_cli(*words).code == 0
    shop.write("symsim.toml", text + '[severity]\nextra-export = "error"')
    result = symsim_cli(*words, "--format", "json")
    assert result.code == 1 and [f["symbols"] for f in result.json["findings"]] == [["leak"]]
    assert symsim_cli(*words, "--private", "leak").code == 0


def test_a_new_name_outside_the_public_patterns_is_a_leak(shop, pair):
    new, old = pair
    text = 'public = ["lib::*"]\nprivate = ["lib::detail::*", "lib::R::*", "lib::f(char)"]\n'
    plain = symsim.check_exports(new, baseline=old, config=shop.write("a.toml", text), notes=True)
    assert plain.ok and "extra-export" not in [finding.rule for finding in plain.findings]

    config = shop.write("b.toml", text + '[severity]\nextra-export = "error"')
    finding = only(symsim.check_exports(new, baseline=old, config=config), "extra-export")
    assert (finding.severity, finding.symbols) == ("error", ("leak",))


def test_a_private_name_that_a_user_imports_still_fails(win, pair):
    new, old = pair
    source = "namespace lib { IMPORT int f(char); } int main() { return lib::f('a'); }"
    app = win.exe(
        "app.exe", source, needs=[win.import_library("core.dll", "?f@lib@@YAHD@Z")], cxx=True
    )
    finding = only(symsim.check_exports(new, used_by=app, private="lib::*"), "missing-export")
    assert finding.severity == "error" and symsim.check_exports(old, used_by=app).ok


def test_unused_lists_what_no_user_takes_by_name_or_by_ordinal(win):
    definition = win.write("a.def", "EXPORTS\n named @1\n numbered @2\n idle @3\n inner @4")
    source = "int named() {} int numbered() {} int idle() {} int inner() {}"
    dll = win.dll("a.dll", source, f"/def:{definition}")
    imports = win.import_library("a.dll", "named", "numbered @2 NONAME")
    app = win.exe("app.exe", "int main() { return named() + numbered(); }", needs=[imports])
    report = symsim.check_exports(dll, used_by=app, unused=True, private="inner")
    assert report.ok and only(report, "unused-export").symbols == ("idle",)
    assert rules(symsim.check_exports(dll, used_by=app)) == []
    config = win.write("symsim.toml", "unused = true")
    assert "| inner" in symsim_cli("exports", dll, "--used-by", app, "--config", config).out
    assert symsim_cli("exports", dll, "--unused").code == 2


def test_a_weak_reference_and_a_copied_variable_are_uses(shop):
    library = shop.library(
        "liba.so", "int copied; int weak() {} int idle() {}", versions="V1 {*;};"
    )
    source = (
        "extern int copied; int weak() __attribute__((weak)); main() { return copied + weak(); }"
    )
    app = shop.program("app", source, needs=[library], runpath="$ORIGIN")
    report = symsim.check_exports(library, used_by=app, unused=True)
    assert only(report, "unused-export").symbols == ("idle",)


# lld-link 14 gives a forwarder the next free ordinal, whichever is asked for.
ODD_EXPORTS = """LIBRARY "my-core.dll"
EXPORTS
    plain @7
    "DATA" @2
    "data" @3 DATA
    sleep = kernel32.Sleep @10
    ordinal_9 @9 NONAME
    {cxx} @5
"""
ODD_SOURCE = """
extern "C" { int plain() {} int DATA() {} int data = 1; int ordinal_9() {} }
namespace n { int f(int) {} }
"""


@pytest.mark.parametrize(("abi", "cxx"), [("msvc", "?f@n@@YAHH@Z"), ("mingw", "_ZN1n1fEi")])
def test_a_written_def_file_relinks_the_same_exports_and_is_a_baseline(win, abi, cxx):
    def link(folder, definition):
        flag = f"/def:{definition}" if abi == "msvc" else definition
        return win.dll(f"{folder}/my-core.dll", ODD_SOURCE, flag, abi=abi, cxx=True)

    first = link("first", win.write("first.def", ODD_EXPORTS.format(cxx=cxx)))
    assert symsim_cli("exports", first, "-o", win / "api.def").code == 0
    second = link("second", win / "api.def")

    symbols = symsim.list_exports(second).symbols
    assert symbols == symsim.list_exports(first).symbols
    assert [symbol.ordinal for symbol in symbols] == [2, 3, 5, 7, 9, 10]
    for option in ("baseline", "expected"):
        assert rules(symsim.check_exports(second, notes=True, **{option: win / "api.def"})) == []
    win.write("api.def", (win / "api.def").read_text().replace("@7", "@8") + "gone @20\n")
    text = symsim_cli("exports", second, "--baseline", win / "api.def").out
    assert text.startswith("my-core.dll: 0 added, 1 removed, 1 changed\n")


def test_what_has_no_def_file_is_refused(shop, pair):
    new, old = pair
    data = new.read_bytes().replace(b"leak\0", b"a\nb \0")
    for words in ([shop.library("liba.so")], [shop.write("a.dll", data)], [new, "--baseline", old]):
        result = symsim_cli("exports", *words, "-o", shop / "a.def")
        assert result.code == 2 and ".def file" in result.err and not (shop / "a.def").exists()


def test_a_json_listing_has_one_line_for_each_export(pair):
    listing = symsim.list_exports(pair[0])
    text = listing.render("json")
    assert json.loads(text) == listing.to_dict()
    assert len(text.splitlines()) == len(listing.symbols) + 9


def test_one_misspelled_pattern_among_good_ones_is_no_pass(win):
    dll = win.dll("core.dll", "EXPORT int core_a, net_b;")
    assert symsim.check_exports(dll, baseline=dll, public=["core_*", "net_*"]).ok
    report = symsim.check_exports(dll, baseline=dll, public=["core_*", "nte_*"])
    assert (report.verdict, report.skipped[0].path) == ("incomplete", "nte_*")
    listed = symsim_cli("exports", dll, "--public", "CORE*")
    assert (listed.code, "has no export like CORE*" in listed.err) == (3, True)
