"""What each import binds to. The rules are those of dyld's Loader::resolveSymbol."""

import symsim
from tests.support.cli import only
from tests.support.macos import LOOK_UP
from tests.support.running import causes

DEFINES = "int f(void) { return 0; }"
CALLS = "int f(void); int main() { return f(); }"
BESIDE = {"rpaths": ["@loader_path"]}


def provider(process, importer, name):
    (binding,) = (
        b for b in process.bindings() if (b.importer.name, b.symbol.name) == (importer, name)
    )
    return binding.provider and binding.provider.name


def test_an_import_is_sought_only_in_its_own_library(either):
    first, second = either.dylib("liba.dylib", "int a;"), either.dylib("libb.dylib", DEFINES)
    app = either.program("app", CALLS, needs=[first, second], **BESIDE)
    either.dylib("liba.dylib", DEFINES)
    assert provider(symsim.load(app), "app", "f") == "libb.dylib"
    assert not symsim.check(app).findings
    either.dylib("libb.dylib", "int b;")
    finding = only(symsim.check(app), "unresolved-symbol")
    assert "libb.dylib does not export" in finding.message
    assert "liba.dylib exports it" in causes(finding)
    assert ("first call" in finding.message) != either.chained


def test_a_near_miss(either):
    library = either.dylib("libf.dylib", "int area(int) { return 0; }", cxx=True)
    source = "int area(int); int main() { return area(1); }"
    app = either.program("app", source, needs=[library], cxx=True, **BESIDE)
    either.dylib("libf.dylib", "int area(long) { return 0; }", cxx=True)
    assert "other parameters" in causes(only(symsim.check(app), "unresolved-symbol"))


def test_a_weak_import_may_be_absent(either):
    library = either.dylib("libf.dylib", DEFINES)
    source = "int f(void) __attribute__((weak_import)); int main() { return f ? f() : 0; }"
    app = either.program("app", source, needs=[library], **BESIDE)
    either.dylib("libf.dylib", "int other;")
    assert symsim.check(app).ok


def test_a_reexported_library_answers_for_its_umbrella(either):
    """Loader::hasExportedSymbol"""
    umbrella = either.dylib("libumbrella.dylib", DEFINES)
    app = either.program("app", CALLS, needs=[umbrella], **BESIDE)
    inner = either.dylib("libinner.dylib", DEFINES)
    either.dylib("libumbrella.dylib", "", "-reexport_library", inner)
    assert provider(symsim.load(app), "app", "f") == "libinner.dylib"
    either.dylib("libumbrella.dylib", "", needs=[inner])
    assert not symsim.check(app).ok


def test_rtld_local_hides_a_file_but_not_what_it_needs(either):
    """APIs::dlopen_from"""
    library = either.dylib("libf.dylib", DEFINES)
    carrier = either.bundle("carrier.so", "", needs=[library], **BESIDE)
    plug_in, host = either.bundle("plugin.so", CALLS, *LOOK_UP), symsim.load(either.program("app"))
    assert host.open(library, scope="global").open(plug_in).check().ok
    assert host.open(carrier).open(plug_in).check().ok
    finding = only(host.open(library).open(plug_in).check(), "unresolved-symbol")
    assert "RTLD_GLOBAL" in finding.fixes[0].text


def test_a_failed_open_takes_back_what_it_loaded(either):
    """APIs::dlopen_from"""
    library = either.dylib("libf.dylib", DEFINES)
    source = "extern int lost; int g(void) { return lost; }"
    broken = either.bundle("broken.so", source, *LOOK_UP, needs=[library], **BESIDE)
    plug_in = either.bundle("plugin.so", CALLS, *LOOK_UP)
    process = symsim.load(either.program("app")).open(broken).open(plug_in)
    assert provider(process, "plugin.so", "f") is None


def test_a_lazy_flat_call_is_bound_by_a_later_open(mac):
    """RuntimeState::rebindMissingFlatLazySymbols"""
    process = symsim.load(mac.program("app", CALLS, *LOOK_UP))
    assert not process.check().ok
    assert process.open(mac.dylib("libf.dylib", DEFINES), scope="global").check().ok


def test_the_program_supplies_its_bundle(either):
    app = either.program("app", DEFINES + "int main() {}")
    plug_in = either.bundle("plugin.so", CALLS, "-bundle_loader", app)
    assert symsim.check(plug_in, host=app).ok
    assert not symsim.check(plug_in, host=either.program("other")).ok


def test_weak_definitions_are_coalesced(either):
    source = "__attribute__((weak)) int shared = 1; int get(void) { return shared; }"
    first, other = (either.dylib(name, source) for name in ("liba.dylib", "libb.dylib"))
    process = symsim.load(either.program("app", needs=[first, other], **BESIDE))
    assert provider(process, "libb.dylib", "shared") == "liba.dylib"
    assert not process.check().findings


def test_a_flat_library_is_interposed(mac):
    mac.dylib("libf.dylib", DEFINES)
    flags = ("-flat_namespace", *LOOK_UP, mac.stub("@rpath/libf.dylib"))
    flat = mac.dylib("libflat.dylib", "int g() { return f(); }", *flags)
    app = mac.program("app", "int f() { return 7; } int main() {}", needs=[flat], **BESIDE)
    assert only(symsim.check(app), "duplicate-definition").symbols == ("f",)


def test_two_openmp_runtimes(mac):
    for name in ("one", "two"):
        own = "@loader_path/libomp.dylib"
        omp = mac.dylib(f"{name}/libomp.dylib", "void __kmpc_fork_call() {}", install_name=own)
        mac.bundle(f"{name}/{name}.so", "void run() { __kmpc_fork_call(); }", needs=[omp])
    process = symsim.load(mac.program("app")).open(mac / "one/one.so").open(mac / "two/two.so")
    assert "2 copies of OpenMP" in only(process.check(), "duplicate-definition").message


def test_exports_have_their_kinds(either):
    source = "int data = 1; const int fixed = 1; __thread int own; int code(void) { return own; }"
    library = symsim.read(either.dylib("libf.dylib", source))
    kinds = {symbol.name: symbol.kind for symbol in library.exports}
    assert kinds == {"data": "data", "fixed": "data", "own": "tls", "code": "function"}
    assert library.writable >= {"data"}
    assert "fixed" not in library.writable


def test_a_missing_library_is_one_finding(mac):
    inner = mac.dylib("lib/libinner.dylib", DEFINES, install_name="@loader_path/libinner.dylib")
    umbrella = mac.dylib("lib/libumbrella.dylib", DEFINES)
    needs = [umbrella, mac.stub("@rpath/libinner.dylib")]
    app = mac.program("app", CALLS, needs=needs, rpaths=["@loader_path/lib"])
    mac.dylib("lib/libumbrella.dylib", "", "-reexport_library", inner)
    inner.unlink()
    assert [finding.rule for finding in symsim.check(app).findings] == ["missing-library"]
