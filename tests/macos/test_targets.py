"""Wheels, applications, environments, pasted errors, and the other commands."""

import json
import random
import struct
import zipfile

import pytest

import symsim
from tests.release.packing import zipped
from tests.support.cli import only, symsim_cli
from tests.support.macos import LOOK_UP, MacWorkshop
from tests.support.tools import run

DEFINES = "int f(void) { return 0; }"
CALLS = "int f(void); int main() { return f(); }"
BOTH = ["arm64", "x86_64"]


def package(mac, **options):
    name = "@loader_path/.dylibs/libf.dylib"
    library = mac.dylib("site/pkg/.dylibs/libf.dylib", DEFINES, install_name=name, **options)
    mac.extension("site/pkg/_core", "f()", needs=[library], **options)
    mac.write("site/pkg/__init__.py", "import sys\nif sys.platform == 'darwin': import pkg._core")
    return library


def test_a_wheel_passes_whole_and_fails_without_a_library(either):
    library = package(either)
    assert symsim.check(either.wheel("pkg", "macosx_11_0_arm64", "site")).verdict == "pass"
    library.unlink()
    finding = only(
        symsim.check(either.wheel("pkg", "macosx_11_0_arm64", "site")), "missing-library"
    )
    assert "libf.dylib" in finding.message


def test_an_extension_that_leaves_a_name_to_chance(mac):
    mac.extension("site/_core", "forgotten()")
    report = symsim.check(mac.wheel("pkg", "macosx_11_0_arm64", "site"))
    assert only(report, "unresolved-symbol").symbols == ("forgotten",)


@pytest.mark.parametrize(
    ("tag", "options", "words"),
    [
        ("macosx_10_9_universal2", {}, "promises x86_64"),
        ("macosx_11_0_arm64", {"oldest": "14.0"}, "promises macOS 11.0"),
        ("macosx_10_9_x86_64", {"archs": ["x86_64"], "oldest": "10.15"}, "promises macOS 10.9"),
    ],
)
def test_a_wheel_is_held_to_its_tag(mac, tag, options, words):
    package(mac, **options)
    assert words in only(symsim.check(mac.wheel("pkg", tag, "site")), "wheel-tag").message


def test_a_universal_wheel_may_need_a_later_macos_on_arm(mac):
    package(mac, archs=BOTH, oldest="10.9")
    assert not symsim.check(mac.wheel("pkg", "macosx_10_9_universal2", "site")).findings


def test_a_wheel_that_works_only_where_it_was_built(mac):
    library = mac.dylib("brew/libf.dylib", DEFINES, install_name=str(mac / "brew/libf.dylib"))
    mac.extension("site/_core", "f()", needs=[library])
    report = symsim.check(mac.wheel("pkg", "macosx_11_0_arm64", "site"))
    assert (only(report, "unshipped-library").severity, report.verdict) == ("error", "fail")


def test_a_wheelhouse_for_three_systems(mac, shop, win):
    package(mac).unlink()
    mac.wheel("pkg", "macosx_11_0_arm64", "site")
    shop.library("linux/pkg/libf.so", DEFINES)
    win.dll("windows/pkg/f.dll", "__declspec(dllexport) " + DEFINES)
    mac.wheel("pkg", "linux_x86_64", shop / "linux")
    mac.wheel("pkg", "win_amd64", win / "windows")
    verdicts = symsim.check(mac / "dist").to_dict()["verdicts"]
    assert {each["path"].rpartition("-")[2]: each["verdict"] for each in verdicts} == {
        "macosx_11_0_arm64.whl": "fail",
        "linux_x86_64.whl": "pass",
        "win_amd64.whl": "pass",
    }


def test_an_application_with_a_framework_and_a_plug_in(mac):
    inside, name = "My.app/Contents", "F.framework/Versions/A/F"
    framework = mac.dylib(f"{inside}/Frameworks/{name}", DEFINES, install_name=f"@rpath/{name}")
    mac.program(f"{inside}/MacOS/My", rpaths=["@executable_path/../Frameworks"])
    mac.bundle(f"{inside}/PlugIns/extra.dylib", CALLS, needs=[framework])
    report = symsim.check(mac / "My.app")
    assert (report.verdict, len(report.checked)) == ("pass", 3)
    framework.unlink()
    assert name in only(symsim.check(mac / "My.app"), "missing-library").message


def test_an_environment_is_imported_by_its_own_python(mac):
    mac.program(
        "env/bin/python3.11", "void Py_Initialize(){} void PyModule_Create2(){} int main(){}"
    )
    mac.write("env/lib/python3.11/os.py", "")
    mac.write("env/lib/python3.11/encodings/__init__.py", "")
    mac.write("env/conda-meta/history", "")
    mac.extension("env/lib/python3.11/site-packages/good")
    mac.extension("env/lib/python3.11/site-packages/bad", "PyNew_Function()")
    assert symsim.load_python("good", python=mac / "env").check().ok
    assert "bad" in only(symsim.check(mac / "env"), "unresolved-symbol").paths[0]


def test_a_conda_package_owns_its_dylib(mac):
    library = mac.dylib(
        "env/lib/libf.1.dylib", DEFINES, install_name=f"{mac.folder}/env/lib/libf.1.dylib"
    )
    app = mac.program("env/bin/app", CALLS, needs=[library])
    mac.write("env/conda-meta/libf-1.2-0.json", json.dumps({"files": ["lib/libf.1.dylib"]}))
    owners = {module.name: module.owner for module in symsim.load(app).modules}
    assert owners["libf.1.dylib"] == "libf 1.2"


def test_an_extension_that_is_linked_with_another_python(mac):
    other = mac.dylib("site/pkg/libpython3.9.dylib", install_name="@loader_path/libpython3.9.dylib")
    mac.extension("site/pkg/_core", needs=[other])
    mac.write("site/pkg/__init__.py", "from . import _core")
    report = symsim.check(mac.wheel("pkg", "macosx_11_0_arm64", "site"))
    assert "is built for Python 3.9" in only(report, "wrong-python").message


def test_a_packages_prebuild_for_macos_is_left_alone(mac, shop):
    shop.library("node_modules/x/linux/x.node", DEFINES)
    mac.bundle("node_modules/x/darwin/x.node", needs=[mac.stub("/gone/libf.dylib")])
    assert symsim.check(mac / "node_modules").verdict == "pass"


def test_needs_and_the_deployment_target(mac):
    app = mac.program("app", needs=[mac.stub("/usr/lib/libz.1.dylib")], archs=BOTH, oldest="12.0")
    needs = symsim.needs(app)
    assert {(n.name, n.platform) for n in needs.versions} == {
        ("MACOS_12.0", "macOS aarch64"),
        ("MACOS_12.0", "macOS x86_64"),
    }
    assert {need.name for need in needs.unused} == {"/usr/lib/libz.1.dylib"}
    assert symsim.check(app, max_version=["MACOS_12.0"]).ok
    assert only(symsim.check(app, max_version=["MACOS_11.0"]), "version-limit")


def test_exports_against_a_saved_listing_and_users(mac):
    library = mac.dylib("libf.dylib", DEFINES)
    app = mac.program("app", CALLS, needs=[library])
    symsim.list_exports(library).save(mac / "old.json")
    assert symsim.check_exports(library, baseline=mac / "old.json", used_by=app).ok
    mac.dylib("libf.dylib", "int g;")
    for options in ({"baseline": mac / "old.json"}, {"used_by": app}):
        assert only(symsim.check_exports(library, **options), "missing-export").symbols == ("f",)


def test_why_and_the_pictures(mac):
    library = mac.dylib("libf.dylib", DEFINES)
    process = symsim.load(mac.program("app", CALLS, needs=[library], rpaths=["@loader_path"]))
    assert "LC_RPATH" in process.why("libf.dylib").render()
    assert "libf.dylib" in process.why("f").render()
    assert "libf.dylib" in process.check().render("html")
    assert json.loads(process.render("json"))


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (
            "dyld[41]: Library not loaded: @rpath/libgone.dylib\n"
            "  Referenced from: <0A1B-2C> {top}/app\n"
            "  Reason: tried: '/usr/local/lib/libgone.dylib' (no such file), "
            "'/usr/lib/libgone.dylib' (no such file, not in dyld cache)\nzsh: abort      ./app",
            "missing-library",
        ),
        (
            "Error: dlopen({top}/plugin.so, 0x0006): symbol not found in flat namespace '_lost'",
            "unresolved-symbol",
        ),
        (
            "dlopen({top}/user.so, 0x0002): Symbol not found: _f\n"
            "  Referenced from: <0A> {top}/user.so\n  Expected in:     <1B> {top}/libf.dylib",
            "unresolved-symbol",
        ),
    ],
)
def test_a_pasted_error(mac, text, rule):
    mac.program("app", needs=[mac.stub("@rpath/libgone.dylib")])
    mac.bundle("plugin.so", "void run() { lost(); }", "-undefined", "dynamic_lookup")
    mac.bundle("user.so", CALLS, needs=[mac.dylib("libf.dylib", DEFINES)], rpaths=["@loader_path"])
    mac.dylib("libf.dylib", "int other;")
    report = symsim.diagnose(text.format(top=mac.folder), system=symsim.System(cwd=mac.folder))
    assert [finding.rule for finding in report.findings] == [rule]


WRONG = "'/a/x.so' (mach-o file, but is an incompatible architecture (have '%s', need '%s'))"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dlopen(/a/x.so, 0x0002): tried: " + WRONG % ("x86_64", "arm64"), "the process is arm64"),
        ("dlopen(/a/x.so, 0x0002): tried: " + WRONG % ("x86_64", "arm64e"), "the process is arm64"),
        (
            "inserted dylib '/a/x.so' could not be loaded: tried: " + WRONG % ("arm64", "arm64e"),
            "Apple's",
        ),
        ("dlopen(libcairo.2.dylib, 0x0002): tried: 'libcairo.2.dylib' (no such file)", "bare name"),
        (
            "dyld[1]: Library not loaded: @rpath/liba.dylib\n  Referenced from: /Users/me/app\n"
            "  Reason: tried: '/Users/runner/build/liba.dylib' (no such file)",
            "/Users/runner/build, a folder of the machine that built it",
        ),
    ],
)
def test_a_pasted_error_from_another_machine(tmp_path, text, cause):
    (finding,) = symsim.diagnose(text, system=symsim.System(cwd=tmp_path)).findings
    (only_cause,) = finding.causes
    assert cause in only_cause.text
    assert "symsim run" not in finding.render()


def test_a_java_class_is_no_universal_file(tmp_path):
    (tmp_path / "Main").write_bytes(b"\xca\xfe\xba\xbe\0\0\0\x34" + bytes(200))
    with pytest.raises(symsim.FileError, match="not an ELF, PE or Mach-O file"):
        symsim.read(tmp_path / "Main")


@pytest.mark.parametrize("chained", [False, True])
def test_fuzz(tmp_path, chained):
    mac = MacWorkshop(tmp_path, chained=chained)
    source = "int d = 1; __attribute__((weak)) int w; int f(void) { return puts(0) + w + g(); }"
    sample = mac.dylib("libf.dylib", source, "-undefined", "dynamic_lookup", archs=BOTH)
    data, chance, outcomes = sample.read_bytes(), random.Random(1), set()
    busy = [at for at in range(len(data) - 4) if any(data[at : at + 4])]
    for number in range(400):
        mutant = bytearray(data[: chance.randrange(len(data))] if number % 20 == 0 else data)
        for at in (at for at in chance.sample(busy, chance.randint(1, 6)) if at < len(mutant)):
            mutant[at] = chance.choice((0, 0x7F, 0x80, 0xFF, chance.randrange(256)))
        (path := tmp_path / f"{number}.dylib").write_bytes(mutant)
        try:
            outcomes.add(bool(symsim.load(path).modules))
        except symsim.FileError as error:
            outcomes.add(error.kind)
        path.unlink()
    assert outcomes >= {True, "corrupt", "truncated"}


def test_a_damaged_count_of_imports_is_no_pass(tmp_path):
    path = MacWorkshop(tmp_path, chained=True).dylib("libf.dylib", "void f() { puts(0); }")
    data = bytearray(path.read_bytes())
    command = data.index((0x8000_0034).to_bytes(4, "little"))
    table = int.from_bytes(data[command + 8 : command + 12], "little")
    data[table + 16 : table + 20] = b"\xff\xff\xff\x7f"
    path.write_bytes(data)
    with pytest.raises(symsim.FileError, match="more imports than"):
        symsim.check(path)


def as_classic(path):
    """Take away the command for dyld's own tables, as in a file for Mac OS X 10.5."""
    data, command = path.read_bytes(), struct.pack("<II", 0x8000_0022, 48)
    assert data.count(command) == 1
    path.write_bytes(data.replace(command, struct.pack("<II", 0x7F, 48)))


def test_a_library_for_an_old_mac_is_bound_by_its_symbol_table(mac):
    options = {"archs": ["x86_64"], "rpaths": ["@loader_path"]}
    deep = mac.dylib("libdeep.dylib", "int g(void) { return 0; }", **options)
    old = mac.dylib("libold.dylib", "int g(void); int f() { return g(); }", needs=[deep], **options)
    app = mac.program("app", CALLS, needs=[old], **options)
    as_classic(old)
    assert symsim.check(app).ok
    assert [symbol.kind for symbol in symsim.read(old).exports.find("f")] == ["function"]
    mac.dylib("libdeep.dylib", **options)
    assert only(symsim.check(app), "unresolved-symbol").symbols == ("g",)


def test_a_flat_name_may_come_from_a_framework_of_the_program(mac):
    framework = mac.stub("/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation")
    source = "int CFRelease(); int f() { return CFRelease(); }"
    plug_in = mac.bundle("plug.so", source, *LOOK_UP)
    assert symsim.check(plug_in, host=mac.program("with", needs=[framework])).ok
    assert not symsim.check(plug_in, host=mac.program("without")).ok


def test_find_and_a_list_of_exports_take_apples_spelling(mac):
    library = mac.dylib("lib/libf.dylib", DEFINES)
    for name in ("f", "_f"):
        result = symsim_cli("find", name, mac / "lib")
        assert (result.code, str(library) in result.out) == (0, True)
    assert symsim.check_exports(library, expected=["_f"]).ok
    assert not symsim.check_exports(library, expected=["_g"]).ok


def test_an_application_that_falls_back_on_a_namesake_in_macos(mac):
    options = {"rpaths": ["@loader_path/../Frameworks"], "sdk": "11.0"}
    library = mac.dylib("My.app/Contents/Frameworks/liblzma.5.dylib", DEFINES)
    mac.program("My.app/Contents/MacOS/My", CALLS, needs=[library], **options)
    assert not symsim.check(mac / "My.app").findings
    library.unlink()
    assert only(symsim.check(mac / "My.app"), "unshipped-library").severity == "warning"


def test_a_library_for_the_other_processor_is_one_finding(mac):
    folder, options = "My.app/Contents/Frameworks", {"rpaths": ["@loader_path/../Frameworks"]}
    deep = mac.dylib(f"{folder}/libdeep.dylib", archs=BOTH)
    library = mac.dylib(f"{folder}/libf.dylib", DEFINES, needs=[deep], **options)
    mac.program("My.app/Contents/MacOS/My", CALLS, needs=[library], **options)
    mac.dylib(f"{folder}/libf.dylib", DEFINES, needs=[deep], archs=["x86_64"], **options)
    mac.dylib(f"{folder}/libdeep.dylib")
    (finding,) = symsim.check(mac / "My.app").findings
    assert finding.message.startswith("libf.dylib cannot be loaded")


def test_a_wheel_that_lacks_a_file_of_its_record_fails_though_its_code_goes_on(mac):
    library = package(mac)
    mac.write("site/pkg/__init__.py", "try:\n import pkg._core\nexcept ImportError:\n pass")
    wheel = mac.wheel("pkg", "macosx_11_0_arm64", "site")
    with zipfile.ZipFile(wheel) as whole:
        kept = {name: whole.read(name) for name in whole.namelist() if library.name not in name}
    wheel.write_bytes(zipped(kept))
    assert only(symsim.check(wheel), "missing-library").severity == "error"


@pytest.mark.parametrize("tag", ["manylinux2014_x86_64", "win_amd64"])
def test_a_wheel_with_the_tag_of_another_system(mac, tag):
    package(mac)
    assert "is for macOS" in only(symsim.check(mac.wheel("pkg", tag, "site")), "wheel-tag").message


def test_a_wheel_for_macos_with_only_dlls(mac, win):
    win.dll("site/pkg/_core.pyd", "EXPORT int PyInit__core;")
    wheel = mac.wheel("pkg", "macosx_11_0_arm64", "site")
    assert "is for Windows" in only(symsim.check(wheel), "wheel-tag").message


def test_a_universal_file_may_have_a_limit_below_the_first_macos_for_arm(mac):
    parts = [
        mac.program(arch, archs=[arch], oldest=oldest)
        for arch, oldest in (("arm64", "11.0"), ("x86_64", "10.13"))
    ]
    run("llvm-lipo-14", "-create", *parts, "-output", app := mac / "app")
    assert symsim.check(app, max_version="MACOS_10.13").ok
    assert not symsim.check(app, max_version="MACOS_10.12").ok
    assert not symsim.check(parts[0], max_version="MACOS_10.13").ok
    assert symsim.read(app, system=symsim.System(platform="x86_64")).machine == "x86_64"


@pytest.mark.parametrize("is_shared", [True, False])
def test_two_packages_libraries_conflict_only_under_one_install_name(mac, is_shared):
    wheels = []
    for name in ("one", "two"):
        install_name = "@rpath/libf.dylib" if is_shared else f"/DLC/{name}/libf.dylib"
        mac.dylib(f"{name}/{name}/libf.dylib", f"int {name};", install_name=install_name)
        mac.extension(f"{name}/{name}/_core")
        mac.write(f"{name}/{name}/__init__.py", "from . import _core")
        wheels.append(mac.wheel(name, "macosx_11_0_arm64", name))
    assert ("libf.dylib" in str(symsim.check(*wheels))) == is_shared


@pytest.mark.parametrize("is_installed", [True, False])
def test_an_application_of_a_package_may_load_the_package_s_libraries(mac, is_installed):
    library = mac.dylib("site/kit/libf.dylib", DEFINES, install_name="@rpath/libf.dylib")
    inside = "kit/Tool.app/Contents"
    mac.program(
        f"site/{inside}/MacOS/Tool", CALLS, needs=[library], rpaths=["@loader_path/../../.."]
    )
    mac.write(f"site/{inside}/Info.plist", "")
    if is_installed:
        mac.write("site/kit-1.dist-info/RECORD", f"{inside}/Info.plist,,\n")
    assert symsim.check(mac / "site/kit/Tool.app").ok == is_installed
