"""Two copies of protobuf, in miniature: unset string fields come to share one string."""

import pytest

import symsim
from tests.duplicates.expectations import install, is_silent, said, the_finding
from tests.support.tools import run
from tests.support.windows import win, wine  # noqa: F401

HEADER = """
    namespace google { namespace protobuf {
    namespace internal { struct String { int value; }; }
    namespace internal { extern API String fixed_address_empty_string; }
    struct API MessageLite { virtual const char *Where(); };
    } }
    namespace tf {
    using namespace google::protobuf::internal;
    struct Msg : google::protobuf::MessageLite {
        String *a = &fixed_address_empty_string, *b = &fixed_address_empty_string, own;
        void set_a(int value) { if (a == &fixed_address_empty_string) a = &own; a->value = value; }
    };
    }
"""
RUNTIME = r"""
    namespace google { namespace protobuf {
    internal::String internal::fixed_address_empty_string;
    const char *MessageLite::Where() { return "google" SLASH "protobuf" SLASH "message_lite.cc"; }
    } }
"""
MAKE = "namespace tf { OUT Msg *Make() { static char room[64]; return new (room) Msg; } }"
PLACEMENT = "inline void *operator new(decltype(sizeof 0), char *room) { return room; }\n"
# It prints 7 if setting a changed b too.
USE = """
    namespace tf { IN Msg *Make(); }
    int main() { tf::Msg mine, *m = tf::Make(); m->set_a(7); printf("%d", m->b->value); return 0; }
"""
COUNT = "LINKAGE OUT int count() { tf::Msg m; m.set_a(7); return m.b->value; }"
USE_COUNT = """
    LINKAGE IN int count();
    int main() { tf::Msg m; m.set_a(7); printf("%d", m.b->value + count()); return 0; }
"""


def for_windows(api, *parts, linkage=""):
    macros = f'#define API {api}\n#define SLASH "\\\\"\n#define OUT EXPORT\n#define IN IMPORT\n'
    return f"{macros}#define LINKAGE {linkage}\n{PLACEMENT}{HEADER}{''.join(parts)}"


def for_linux(*parts, linkage=""):
    macros = '#include <stdio.h>\n#define API\n#define SLASH "/"\n#define OUT\n#define IN\n'
    return f"{macros}#define LINKAGE {linkage}\n{PLACEMENT}{HEADER}{''.join(parts)}"


@pytest.mark.parametrize("api", ["", "EXPORT"], ids=["hidden", "exported"])
def test_a_message_from_a_dll_with_its_own_copy_is_an_error(win, wine, api):  # noqa: F811
    core = win.dll("core.dll", for_windows(api, RUNTIME, MAKE), cxx=True)
    app = win.exe("app.exe", for_windows("", RUNTIME, USE), needs=[core], cxx=True)
    assert wine.run(app).out == "7"
    finding = the_finding(app)
    assert finding.severity == "error"
    assert finding.paths == (str(app), str(core))
    assert "?Make@tf@@YAPEAUMsg@1@XZ" in finding.symbols
    for words in ("protobuf", "tf::Make", "fixed_address_empty_string", "one shared protobuf"):
        assert words in said(finding)


def test_one_protobuf_dll_is_the_cure(win, wine):  # noqa: F811
    runtime = win.dll("pb.dll", for_windows("EXPORT", RUNTIME), cxx=True)
    core = win.dll("core.dll", for_windows("IMPORT", MAKE), needs=[runtime], cxx=True)
    app = win.exe("app.exe", for_windows("IMPORT", USE), needs=[core, runtime], cxx=True)
    assert wine.run(app).out == "0"
    assert is_silent(app)


def test_a_static_copy_beside_a_protobuf_dll_is_an_error(win, wine):  # noqa: F811
    runtime = win.dll("pb.dll", for_windows("EXPORT", RUNTIME), cxx=True)
    core = win.dll("core.dll", for_windows("IMPORT", MAKE), needs=[runtime], cxx=True)
    app = win.exe("app.exe", for_windows("", RUNTIME, USE), needs=[core], cxx=True)
    assert wine.run(app).out == "7"
    assert the_finding(app).paths == (str(app), str(core), str(runtime))


@pytest.mark.parametrize("linkage", ["", 'extern "C"'])
def test_two_copies_that_exchange_no_message_are_a_note(win, wine, linkage):  # noqa: F811
    core = win.dll("core.dll", for_windows("", RUNTIME, COUNT, linkage=linkage), cxx=True)
    source = for_windows("", RUNTIME, USE_COUNT, linkage=linkage)
    app = win.exe("app.exe", source, needs=[core], cxx=True)
    assert wine.run(app).out == "0"
    assert the_finding(app, notes=True).severity == "note"


@pytest.mark.parametrize(
    ("member", "has_types", "severity"),
    [("tf::Msg *m;", False, "warning"), ("tf::Msg *m;", True, "warning"), ("", True, "note")],
    ids=["no types", "a PDB shows a message", "a PDB shows none"],
)
def test_a_class_in_an_msvc_name_may_hold_a_message(
    win,  # noqa: F811
    monkeypatch,
    member,
    has_types,
    severity,
):
    request = f"struct Request {{ int n; {member} }};"
    fill = "EXPORT void Fill(Request &r) { tf::Msg mine; r.n = 1; }"
    use = "IMPORT void Fill(Request &); int main() { tf::Msg m; Request r; Fill(r); return 0; }"
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "+-g" if has_types else "")
    core = win.dll("core.dll", for_windows("", RUNTIME, request, fill), "/debug", cxx=True)
    app = win.exe("app.exe", for_windows("", RUNTIME, request, use), needs=[core], cxx=True)
    assert the_finding(app, notes=True).severity == severity


def test_a_stripped_mingw_build_shows_its_message_classes(win):  # noqa: F811
    options = {"abi": "mingw", "cxx": True}
    fill = "EXPORT void Fill(tf::Msg *m) { tf::Msg mine; m->set_a(7); }"
    use = "IMPORT void Fill(tf::Msg *); int main() { tf::Msg m; Fill(&m); return m.b->value; }"
    core = win.dll("core.dll", for_windows("", RUNTIME, fill), "-s", **options)
    app = win.exe("app.exe", for_windows("", RUNTIME, use), "-s", needs=[core], **options)
    assert the_finding(app).severity == "error"


def build_for_linux(shop, in_library, in_program, *flags, versions=None, linkage=""):
    source = for_linux(RUNTIME, in_library, linkage=linkage)
    library = shop.library("libtf.so", source, "-O1", *flags, versions=versions, cxx=True)
    source = for_linux(RUNTIME, in_program, linkage=linkage)
    strip = [flag for flag in flags if flag == "-s"]
    return shop.program("app", source, "-O1", *strip, needs=[library], runpath="$ORIGIN", cxx=True)


ONLY_TF = "{ global: _ZN2tf4*; count; local: *; };"


@pytest.mark.parametrize(
    ("flags", "versions"),
    [((), ONLY_TF), (("-s",), ONLY_TF), (("-s", "-Wl,-Bsymbolic"), None)],
    ids=["hidden", "stripped", "symbolic"],
)
def test_a_returned_message_on_linux_is_a_warning(shop, flags, versions):
    app = build_for_linux(shop, MAKE, USE, *flags, versions=versions)
    assert run(app).stdout == "7"
    finding = the_finding(app)
    assert finding.severity == "warning"
    assert "_ZN2tf4MakeEv" in finding.symbols


def test_a_message_parameter_on_linux_is_an_error(shop):
    fill = "namespace tf { void Fill(Msg *m) { m->set_a(7); } Msg kept; }"
    use = """
        namespace tf { void Fill(Msg *); }
        int main() { tf::Msg m; Fill(&m); printf("%d", m.b->value); }
    """
    app = build_for_linux(shop, fill, use, "-s", versions=ONLY_TF)
    assert run(app).stdout == "7"
    assert the_finding(app).severity == "error"


@pytest.mark.parametrize(
    ("pin", "is_vouched_for"),
    [(">=1.0,<1.1", True), ("==1.0", True), (">=1", False), ("==2", False)],
)
def test_an_add_on_that_pins_its_base_was_tried_with_it(shop, pin, is_vouched_for):
    fill = "namespace tf { void Fill(Msg *m) { m->set_a(7); } Msg kept; }"
    use = "namespace tf { void Fill(Msg *); } int main() { tf::Msg m; Fill(&m); }"
    app = build_for_linux(shop, fill, use, "-s", versions=ONLY_TF)
    install(shop, "base", "libtf.so")
    install(shop, "extra", "app")
    shop.write("extra-1.0.dist-info/METADATA", f"Name: extra\nRequires-Dist: base{pin}\n")
    assert symsim.check(app).ok == is_vouched_for


def test_two_visible_copies_on_linux_merge(shop):
    app = build_for_linux(shop, MAKE, USE)
    assert run(app).stdout == "0"
    assert is_silent(app)


def test_private_copies_behind_a_c_interface_are_silent(shop):
    app = build_for_linux(shop, COUNT, USE_COUNT, versions=ONLY_TF, linkage='extern "C"')
    assert run(app).stdout == "0"
    assert is_silent(app)
