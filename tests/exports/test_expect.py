"""``expected``: .def files, version scripts and plain lists."""

import pytest

import symsim
from symsim._demangle.lookup import raw_names
from tests.support.cli import only, rules, symsim_cli
from tests.windows.scenario import text_of

C = "EXPORT int alpha(void) { return 1; } EXPORT int beta(void) { return 2; } EXPORT int count = 3;"
CXX = """
namespace geo { EXPORT int area(int x) { return x; } EXPORT int area(const char *) { return 0; } }
extern "C" EXPORT int geo_init(void) { return 0; }
"""
ON_ELF = "#define EXPORT\n"


@pytest.fixture(params=["pe", "elf"])
def build(request, win, shop):
    """Return a function that builds one source as a DLL, or as an ELF library."""
    if request.param == "pe":
        return lambda source, **options: win.dll("core.dll", source, **options)
    return lambda source, **options: shop.library("libcore.so", ON_ELF + source, **options)


def test_names_may_be_given_directly(build):
    library = build(C)
    assert not symsim.check_exports(library, expected=["alpha", "count"]).findings
    report = symsim.check_exports(library, expected=(name for name in ("alpha", "gamma", "delta")))
    assert only(report, "missing-export").symbols == ("gamma", "delta") and not report.ok


@pytest.mark.parametrize(
    "text",
    [
        "alpha\ngamma\n",
        "LIBRARY core\nEXPORTS\n  alpha\n  count DATA\n  gamma\n",
        "{ global: alpha; gamma; local: *; };",
    ],
)
def test_each_kind_of_list_serves_each_kind_of_library(win, build, text):
    result = symsim_cli(
        "exports", build(C), "--expect", win.write("list", text), "--format", "json"
    )
    assert result.code == 1
    assert [(f["rule"], f["symbols"]) for f in result.json["findings"]] == [
        ("missing-export", ["gamma"])
    ]


def test_cxx_entries_match_demangled_names(win, build):
    entries = 'geo_*; extern "C++" { geo::*; "geo::area(int)"; "geo::area(char const*)"; };'
    library = build(CXX, cxx=True)
    assert not symsim.check_exports(
        library, expected=win.write("a.map", f"{{ {entries} }};")
    ).findings
    assert symsim.check_exports(library, expected=["geo::area", "geo::area(char const *)"]).ok


def test_a_cxx_entry_with_other_parameters_is_shown_the_real_ones(build):
    report = symsim.check_exports(build(CXX, cxx=True), expected=["geo::area(double)"])
    assert "geo::area(int)" in text_of(only(report, "missing-export"))


def test_a_wildcard_that_matches_nothing_is_a_warning(win, build):
    script = win.write("a.map", "{ global: al*; gone_*; local: nothing_*; };")
    finding = only(symsim.check_exports(build(C), expected=script), "missing-export")
    assert (finding.severity, finding.symbols) == ("warning", ("gone_*",))


def test_a_missing_extern_c_is_the_cause(build):
    report = symsim.check_exports(build(C, cxx=True), expected=["alpha"])
    assert 'extern "C"' in text_of(only(report, "missing-export"))


@pytest.mark.parametrize(("abi", "spelling"), [("msvc", "_add@8"), ("mingw", "add@8")])
def test_stdcall_decoration_is_a_hint_and_no_match(win, abi, spelling):
    source = "EXPORT int __stdcall add(int a, int b) { return a + b; }"
    dll = win.dll("a.dll", source, abi=abi, machine="i686")
    text = text_of(only(symsim.check_exports(dll, expected=["add"]), "missing-export"))
    assert "stdcall" in text and spelling in text


def test_mingw_mangling_is_told_from_msvcs(win):
    dll = win.dll("a.dll", CXX, cxx=True, abi="mingw")
    report = symsim.check_exports(dll, expected=["?area@geo@@YAHH@Z"])
    assert "MinGW" in text_of(only(report, "missing-export"))


def test_a_hidden_definition_is_the_cause(shop):
    library = shop.library("liba.so", "int alpha(void) { return 1; }", "-fvisibility=hidden")
    assert "hidden" in text_of(
        only(symsim.check_exports(library, expected=["alpha"]), "missing-export")
    )


def test_the_def_file_that_built_a_dll_is_satisfied_by_it(win):
    text = (
        "LIBRARY a\nEXPORTS\nalpha @4\nbeta @9 NONAME\ncount DATA\nalias=alpha PRIVATE\nfar=b.f\n"
    )
    definition = win.write("a.def", text)
    for abi, flag in (("msvc", f"/def:{definition}"), ("mingw", definition)):
        dll = win.dll("a.dll", C.replace("EXPORT", ""), flag, abi=abi)
        assert symsim_cli("exports", dll, "--expect", definition, "--notes").out.startswith(
            "a.dll: 0 added, 0 removed, 0 changed\n\nno export"
        )


def test_a_def_files_ordinals_and_data_marks_are_checked(win):
    dll = win.dll("a.dll", C.replace("EXPORT", ""), "/export:alpha,@1", "/export:beta,@2")
    text = "EXPORTS\nalpha @2\nbeta DATA\ngone @7 NONAME\n"
    report = symsim.check_exports(dll, expected=win.write("a.def", text))
    assert [(f.rule, *f.symbols) for f in report.findings] == [
        ("missing-export", "gone"),
        ("changed-export", "alpha"),
        ("changed-export", "beta"),
    ]


def test_a_name_must_be_at_its_version_node(shop):
    script = "V1 { global: alpha; local: *; }; V2 { global: beta; } V1;"
    library = shop.library("liba.so", ON_ELF + C, versions=script)
    assert symsim.check_exports(library, expected=shop.write("same.map", script)).ok
    assert symsim.check_exports(library, expected=["alpha@@V1", "beta"]).ok
    report = symsim.check_exports(library, expected=shop.write("b.map", "V1 { alpha; beta; };"))
    assert "beta at version V1" in only(report, "missing-export").message


def test_version_nodes_are_set_aside_for_a_library_that_has_none(shop):
    library = shop.library("liba.so", ON_ELF + C)
    report = symsim.check_exports(library, expected=shop.write("a.map", "V1 { alpha; };"))
    assert report.ok and "no symbol versions" in report.assumptions[0]


def test_unlisted_exports_are_a_note(win, build):
    words = ("exports", build(C), "--expect", win.write("list", "alpha\nbeta"), "--format", "json")
    assert not symsim_cli(*words).json["findings"]
    (note,) = symsim_cli(*words, "--notes").json["findings"]
    assert (note["rule"], note["symbols"]) == ("extra-export", ["count"])


@pytest.mark.parametrize(("number", "expected"), [(58_000, []), (65_535, ["export-limit"])])
def test_nearly_all_possible_exports_is_a_warning(win, number, expected):
    definition = win.write("a.def", "EXPORTS\n" + "".join(f"f{n}=f\n" for n in range(number)))
    dll = win.dll("a.dll", "void f(void) {}", f"/def:{definition}")
    assert rules(symsim.check_exports(dll)) == expected


def test_a_forwarder_to_a_neighbour_that_lacks_the_name_is_a_warning(win):
    win.dll("b.dll", C)
    dll = win.dll("a.dll", "", "/export:good=b.alpha", "/export:bad=b.gamma", "/export:far=c.f")
    assert only(symsim.check_exports(dll), "broken-forwarder").symbols == ("bad",)


def test_a_cxx_name_may_be_spelled_as_in_a_header(build):
    source = """namespace geo { struct P {}; template <class T> struct Box {};
    EXPORT const char *name(const P &, unsigned, long long, const Box<const P *> &) { return 0; }
    EXPORT int area(short, const char *) { return 0; } }"""
    library = build(source, cxx=True)
    spellings = [
        "geo::area(short, const char*)",
        "int geo::area(short side, const char *unit);",
        "int geo::area",
        "const char *geo::name(const geo::P &p, unsigned, long long int n, "
        "const geo::Box<const geo::P *> &)",
    ]
    assert not symsim.check_exports(library, expected=spellings).findings
    raw = [symsim.read(library).exports.names]
    assert all(len(raw_names(spelling, raw)) == 1 for spelling in spellings)
    finding = only(
        symsim.check_exports(library, expected=["int geo::area(short, char*)"]), "missing-export"
    )
    assert "cause: int geo::area(short, char*) is exported as" in text_of(finding)


def test_a_return_type_counts_where_the_name_holds_it(win):
    library = win.dll("core.dll", CXX, cxx=True)
    assert not symsim.check_exports(library, expected=["long geo::area(int)"]).ok


@pytest.mark.parametrize("entry", ["geo::area(char const*)", "geo::area(const char*)", "geo::area"])
def test_a_version_script_matches_just_what_ld_matches(win, shop, entry):
    script = f'{{ global: geo_init; extern "C++" {{ "{entry}"; }}; local: *; }};'
    linked = shop.library("libld.so", ON_ELF + CXX, cxx=True, versions=script)
    whole = shop.library("libwhole.so", ON_ELF + CXX, cxx=True)
    report = symsim.check_exports(whole, expected=win.write("a.map", script))
    assert report.ok == ("_ZN3geo4areaEPKc" in symsim.read(linked).exports.names)


def test_an_empty_list_of_names_is_refused(shop):
    with pytest.raises(symsim.SymsimError, match="nothing to check"):
        symsim.check_exports(shop.library("libcore.so", ON_ELF + C), expected=[])


def test_a_hidden_symbol_is_not_also_called_unexplained(shop):
    library = shop.library("libcore.so", ON_ELF + C, versions="{ global: alpha; local: *; };")
    report = symsim.check_exports(library, expected=["beta", "ALPHA"])
    text = text_of(only(report, "missing-export"))
    assert "defines beta, but it is hidden" in text and "does not explain" not in text


def test_a_script_can_choose_the_machine_and_the_rules(shop):
    shop.library("root/opt/liba.so", "int alpha, beta;")
    options = {"expected": ["alpha", "gone"], "system": symsim.System(root=shop / "root")}

    def found(**more):
        return [f.rule for f in symsim.check_exports("/opt/liba.so", **options, **more).findings]

    assert found() == ["missing-export"]
    assert found(notes=True) == ["missing-export", "extra-export"]
    assert found(select=["extra-export"]) == ["extra-export"]
    assert found(ignore=["missing-export"]) == []
    assert found(config=shop.write("p.toml", '[tool.symsim]\nignore = ["missing-export"]')) == []
    assert "beta" in symsim.read("/opt/liba.so", system=options["system"]).exports
