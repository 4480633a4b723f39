"""What real programs and runtimes print when a load fails."""

import pytest

import symsim
from tests.support.cli import only, rules
from tests.support.tools import need, run

JAVA = """public class App {
    static native int use();
    public static void main(String[] words) { %s; use(); }
}"""
JNI = "int gone(void); int Java_App_use(void) { return gone(); }"
OPENER = """#include <dlfcn.h>
#include <locale.h>
#include <stdio.h>
int main(void) { setlocale(LC_ALL, ""); return !dlopen("%s", RTLD_NOW) && puts(dlerror()); }"""


@pytest.fixture
def absent(shop):
    return shop.library("off/libabsent.so.1", "int gone(void) { return 0; }")


def java(shop, statement):
    run(need("javac"), shop.write("App.java", JAVA % statement))
    return need("java"), "-cp", ".", "App"


def lacks(report, name, importer):
    finding = only(report, "missing-library")
    assert rules(report) == ["missing-library"]
    assert name in finding.message
    assert finding.paths[0] == str(importer)
    assert not any("python" in path.rpartition("/")[2] for path in report.checked)
    return finding


def test_java_library_lacks_a_library(shop, system, fails, absent):
    library = shop.library("native/libapp.so", JNI, needs=[absent])
    text = fails(*java(shop, f'System.load("{library}")'))
    assert lacks(symsim.diagnose(text, system=system), "libabsent.so.1", library).fixes[0].tried


def test_java_library_dies_at_its_first_call(shop, system, fails):
    library = shop.library("native/libapp.so", JNI)
    text = fails(*java(shop, f'System.load("{library}")'))
    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")
    assert (finding.symbols, finding.paths) == (("gone",), (str(library),))


def test_java_method_is_mangled(shop, system, fails):
    library = shop.library("libapp.so", "int Java_App_use() { return 0; }", cxx=True)
    text = fails(*java(shop, f'System.load("{library}")'))
    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")
    assert finding.symbols == ("Java_App_use",)
    assert "C++" in finding.hints[0]


def test_a_sound_build_nearby_does_not_hide_the_one_that_was_loaded(shop, system):
    """github.com/scream3r/java-simple-serial-connector/issues/80"""
    shop.library("libapp.so", "int Java_App_use(void) { return 0; }")
    library = shop.library("new/libapp.so", "int Java_App_use() { return 0; }", cxx=True)
    failed = run(
        *(command := java(shop, f'System.load("{library}")')), check=False, cwd=shop.folder
    )
    recorded = symsim.run(command, cwd=shop.folder).check()
    for report in (recorded, symsim.diagnose(failed.stderr, system=system)):
        finding = only(report, "unresolved-symbol")
        assert finding.paths == (str(library),) and "C++" in finding.hints[0]


def test_a_library_that_was_never_loaded_is_not_blamed_for_a_lookup(shop):
    shop.library("libapp.so", "int Java_App_other(void) { return 0; }")
    assert rules(symsim.run(java(shop, ""), cwd=shop.folder).check()) == ["unexplained-failure"]


def test_an_allocator_that_dlopen_refused_is_not_taken_to_be_preloaded(shop, system, fails):
    """github.com/jemalloc/jemalloc/issues/1237"""
    source = "__thread char room[9000]; void *valloc(unsigned long size) { return room; }"
    library = shop.library("liballoc.so", source, "-ftls-model=initial-exec")
    text = fails(shop.program("app", OPENER % library))
    finding = only(symsim.diagnose(text, system=system), "unloadable-library")
    assert "initial-exec" in finding.causes[0].text and "LD_PRELOAD" in finding.fixes[0].text


def test_java_library_is_off_the_path(shop, system, fails):
    library = shop.library("native/libapp.so", "int Java_App_use(void) { return 0; }")
    command = java(shop, 'System.loadLibrary("app")')
    finding = only(symsim.diagnose(fails(*command), system=system), "missing-library")
    assert finding.fixes[0].text == f"set LD_LIBRARY_PATH={library.parent}"
    run(*command, cwd=shop.folder, env={"LD_LIBRARY_PATH": str(library.parent)})


def test_node_add_on_is_found_by_what_it_needs(shop, system, fails, absent):
    add_on = shop.library("node_modules/fast/build/Release/fast.node", needs=[absent])
    shop.write("node_modules/fast/index.js", "require('./build/Release/fast.node')")
    text = fails(need("node"), shop.write("app.js", "require('fast')"))
    lacks(symsim.diagnose(text, system=system), "libabsent.so.1", add_on)


def test_node_add_on_lacks_a_symbol_besides_those_of_its_host(shop, system, fails):
    source = (
        "extern int gone; int napi_create_object(); int f() { return napi_create_object(gone); }"
    )
    shop.library("fast.node", source)
    text = fails(need("node"), "-e", "require('./fast.node')")
    assert only(symsim.diagnose(text, system=system), "unresolved-symbol").symbols == ("gone",)


def test_perl_module_lacks_a_library(shop, system, fails, absent):
    module = shop.library("lib/auto/Fast/Fast.so", needs=[absent])
    shop.write("lib/Fast.pm", "package Fast; require XSLoader; XSLoader::load(); 1;")
    text = fails(need("perl"), "-Ilib", "-MFast", "-e1")
    lacks(symsim.diagnose(text, system=system), "libabsent.so.1", module)


@pytest.mark.parametrize("runtime", ["java", "node", "perl"])
@pytest.mark.parametrize("rule", ["missing-library", "unresolved-symbol"])
def test_a_recorded_run_finds_the_same_fault_as_its_message(
    shop, system, fails, absent, runtime, rule
):
    source = "" if rule == "missing-library" else "extern int gone; int *p = &gone;"
    name = "fast.node" if runtime == "node" else "lib/auto/Fast/Fast.so"
    library = shop.library(name, source, needs=[] if source else [absent])
    shop.write("lib/Fast.pm", "package Fast; require XSLoader; XSLoader::load(); 1;")
    words = {"node": ("-e", "require('./fast.node')"), "perl": ("-Ilib", "-MFast", "-e1")}
    if runtime == "java":
        command = java(shop, f'System.load("{library}")')
    else:
        command = (need(runtime), *words[runtime])

    pasted = symsim.diagnose(fails(*command), system=system)
    recorded = symsim.run(command, cwd=shop.folder).check()

    assert rules(recorded) == rules(pasted) == [rule] and not recorded.ok
    assert recorded.findings[0].paths == pasted.findings[0].paths == (str(library),)


REASON = "libabsent.so.1: cannot open shared object file: No such file or directory"
OTHERS = {
    "Ruby": "<internal:kernel_require.rb>:85:in `require': " + REASON + " - {0} (LoadError)",
    "R": "Error in dyn.load(file) :\n  unable to load shared object '{0}':\n  " + REASON,
    ".NET": "Unhandled exception. System.DllNotFoundException: Unable to load shared library "
    "'fast' or one of its dependencies. In order to help diagnose loading problems:\n"
    "/app/fast.so: cannot open shared object file: No such file or directory\n" + REASON + "\n"
    "/app/fast: cannot open shared object file: No such file or directory\n",
    "no runtime": "plug-in is off: " + REASON,
}


@pytest.mark.parametrize("text", OTHERS.values(), ids=OTHERS)
def test_message_of_another_runtime(shop, system, absent, text):
    library = shop.library("my ext/libfast.so", needs=[absent])
    lacks(symsim.diagnose(text.format(library), system=system), "libabsent.so.1", library)


def test_program_lacks_a_library(shop, system, fails, absent):
    program = shop.program("app", needs=[absent])
    lacks(symsim.diagnose(fails("./app"), system=system), "libabsent.so.1", program)


def test_program_lacks_its_loader(shop, system, fails):
    program = shop.program("app", "int main() {}", "-Wl,--dynamic-linker=/lib/ld-absent.so.1")
    for shell in ("sh", "bash"):
        lacks(symsim.diagnose(fails(shell, "-c", "./app"), system=system), "ld-absent", program)


@pytest.mark.parametrize("language", ["en", "de", "fr", "ru", "ja", "zh_CN", "fi", "vi"])
def test_program_opens_a_library_by_a_string(shop, system, fails, absent, language):
    program = shop.program("app", OPENER % absent.name)
    text = fails("./app", LC_ALL="C.UTF-8", LANGUAGE=language)
    assert lacks(symsim.diagnose(text, system=system), absent.name, program).fixes[0].tried


def test_musl_program_lacks_a_library(shop, system, fails):
    shop.cc = "musl-gcc"
    program = shop.program("app", needs=[shop.library("off/libabsent.so.1")])
    lacks(symsim.diagnose(fails("./app"), system=system), "libabsent.so.1", program)


def test_variable_of_the_failing_process_is_inferred_from_the_library_that_it_got(
    shop, system, fails
):
    source = "int f(void) { return 0; }"
    new = shop.library("new/libv.so.1", source, versions="V2 { f; };")
    old = shop.library("old/libv.so.1", source, versions="V1 { f; };")
    shop.program("app", "int f(); int main() { f(); }", needs=[new], runpath=new.parent)
    report = symsim.diagnose(fails("./app", LD_LIBRARY_PATH=str(old.parent)), system=system)
    assert only(report, "missing-version").fixes[0].text.startswith(f"remove {old.parent}")


def test_variable_is_inferred_from_a_library_that_must_have_been_found(shop, system, fails):
    new = shop.library("new/libv.so.1", "int f(void) { return 0; }")
    old = shop.library("old/libv.so.1")
    shop.program("app", "int f(); int main() { f(); }", needs=[new])
    report = symsim.diagnose(fails("./app", LD_LIBRARY_PATH="old"), system=system)
    assert only(report, "unresolved-symbol").symbols == ("f",)
    assert str(old.parent) in report.assumptions[0]


def test_a_linker_s_error_with_nothing_to_simulate_asks_for_a_record(system):
    text = "collect2: error: ld returned 1 exit status"
    assert (
        "symsim run" in only(symsim.diagnose(text, system=system), "unexplained-failure").hints[0]
    )


def test_file_that_is_no_library_is_named(shop, system, fails):
    shop.write("libcut.so", "version https://git-lfs.github.com/spec/v1\n" * 3)
    shop.program("app", OPENER % (shop / "libcut.so"))
    report = symsim.diagnose(fails("./app"), system=system)
    assert only(report, "unloadable-library").paths[0] == str(shop / "libcut.so")


@pytest.mark.parametrize(
    "text",
    [
        "The code execution cannot proceed because ABSENT.dll was not found.",
        "Die Ausführung kann nicht fortgesetzt werden, da absent.dll nicht gefunden wurde.",
        "由于找不到absent.dll，无法继续执行代码。",  # noqa: RUF001
        "Koodin suoritusta ei voi jatkaa, koska kohdetta absent.dll ei löytynyt.",
    ],
)
def test_windows_dialog_in_any_language(win, system, text):
    program = win.exe(
        "app.exe", "int f(void); int main() { f(); }", win.import_library("absent.dll", "f")
    )
    lacks(symsim.diagnose(text, system=system), "absent.dll", program)


def test_qt_plug_in_is_found_by_its_short_name(shop, system, absent):
    plug_in = shop.library("plugins/platforms/libqfancy.so", needs=[absent])
    text = 'Could not load the Qt platform plugin "fancy" in "" even though it was found.'
    lacks(symsim.diagnose(text, system=system), "libabsent.so.1", plug_in)


def test_failure_that_has_been_cured_is_unexplained(shop, system, fails, absent):
    shop.program("app", needs=[absent], runpath="$ORIGIN")
    text = fails("./app")
    absent.rename(shop / absent.name)
    report = symsim.diagnose(text, system=system)
    assert (rules(report), report.ok) == (["unexplained-failure"], False)
    assert "symsim run" in report.findings[0].fixes[0].text


def test_another_fault_does_not_count_as_the_failure(shop, system, absent):
    shop.program("app", needs=[absent])
    text = (
        "./app: error while loading shared libraries: libother.so: cannot open shared object file"
    )
    assert rules(symsim.diagnose(text, system=system)) == ["unexplained-failure", "missing-library"]


def test_each_failure_of_a_log_is_accounted_for(shop, system, fails, absent):
    shop.program("app", needs=[absent])
    text = fails("./app") + "\n/far/libx.so: undefined symbol: f\n"
    report = symsim.diagnose(text, system=system)
    assert sorted(rules(report)) == ["missing-library", "unexplained-failure"]
    assert "there is no /far/libx.so here" in only(report, "unexplained-failure").hints[0]
