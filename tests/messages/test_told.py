"""Failures whose process is not at hand, or differs from this shell's."""

import pytest

import symsim
from tests.support.cli import only
from tests.support.running import OPENER, causes, really
from tests.support.tools import need, run
from tests.support.workshop import Workshop


@pytest.mark.parametrize(
    ("text", "cause", "cure"),
    [
        (  # github.com/sodiumoxide/sodiumoxide/issues/310
            "rust-lld: error: relocation R_X86_64_PC32 cannot be used against symbol 'stderr'; "
            "recompile with -fPIC\n>>> defined in /lib/libc.so.6",
            "compiled without -fPIC",
            "CMAKE_POSITION_INDEPENDENT_CODE",
        ),
        (
            "ld: /far/libfontconfig.so.1: error adding symbols: DSO missing from command line",
            "/far/libfontconfig.so.1 defines the symbol",
            "add -lfontconfig",
        ),
        (
            "ld: b.o:(.bss+0x0): multiple definition of `count'; a.o:(.bss+0x0): first defined",
            "two objects define count:",
            "-fcommon",
        ),
        (  # github.com/dtolnay/cxx/issues/883
            "cxx.rs:2: multiple definition of `bridge'; libone.a(cxx.o):cxx.rs:2: first defined",
            "two static libraries may each carry a copy",
            "into one library only",
        ),
        (  # github.com/awolverp/cachebox/issues/41
            "ImportError: Error relocating /far/_core.so: (null): initial-exec TLS resolves to "
            "dynamic definition in /far/_core.so",
            "/far/_core.so has thread-local data of the initial-exec model",
            "-ftls-model=global-dynamic",
        ),
        (  # github.com/redbooth/jnotify/issues/6
            "java.lang.UnsatisfiedLinkError: 'int net.notify.Native.init()'",
            "its library was never loaded",
            "System.loadLibrary",
        ),
        (
            "The procedure entry point GetSystemTimePreciseAsFileTime could not be located in the "
            "dynamic link library KERNEL32.dll.",
            "which came with Windows 8",
            "a later Windows",
        ),
        (  # github.com/shonumi/gbe-plus/issues/23
            "The procedure entry point\nGetSystemTimePreciseAsFileTime could not be\r\nlocated in "
            "the dynamic link library\nKERNEL32.dll.",
            "which came with Windows 8",
            "a later Windows",
        ),
        (
            "bash: venv/bin/pip: /old/venv/bin/python: bad interpreter: No such file or directory",
            "the first line of venv/bin/pip names /old/venv/bin/python",
            "make the environment again",
        ),
        (
            "The requested API version [23] is not available, only API versions [1, 19] are "
            "supported in this build. Current ORT Version is: 1.19.2",
            "ONNX Runtime older than 1.23",
            "beside the program",
        ),
        (
            "Error: Module did not self-register: '/far/a.node'.",
            "context-aware",
            "NODE_MODULE_INIT",
        ),
        (
            "xmlsec.InternalError: (-1, 'lxml & xmlsec libxml2 library version mismatch')",
            "their own libxml2",
            "--no-binary",
        ),
        (": CommandLine Error: Option 'help' registered more than once!", "two copies", "libLLVM"),
    ],
)
def test_a_message_that_tells_its_cause(tmp_path, text, cause, cure):
    report = symsim.diagnose(text, system=symsim.System(cwd=tmp_path))
    finding = only(report, "unexplained-failure")
    assert cause in causes(finding)
    assert cure in report.render()


def test_a_process_that_did_not_get_the_variable(shop):
    """github.com/davisking/dlib/issues/171"""
    boost = shop.library("elsewhere/far/libboost.so.1", "int f(void) { return 0; }")
    app = shop.program("work/bin/app", "int f(void); int main() { return f(); }", needs=[boost])
    system = symsim.System(env={"LD_LIBRARY_PATH": str(boost.parent)})
    finding = only(symsim.diagnose(really(app).stderr, system=system), "missing-library")
    assert "sudo" in causes(finding)


def test_a_quiet_build_shows_no_link_command(shop):
    """github.com/michaelforney/dmenu/pull/4"""
    shop.compile("menu.o", "double cos(double); int main(int n) { return cos(n); }", "-c")
    text = "CC -o menu\n/usr/bin/ld: menu.o: undefined reference to symbol 'cos'\n"
    report = symsim.diagnose(text, system=symsim.System(cwd=shop / ""))
    assert "add -lm" in report.render()


def test_the_other_registrant_is_a_library_that_the_program_loads(shop):
    """github.com/llvm/llvm-project/issues/60601"""
    option = 'const char *%s(void) { return "opaque-pointers"; }'
    shared = shop.library("far/libshared.so", option % "f")
    source = option % "g" + "const char *f(void); int main() { return f() == g(); }"
    app = shop.program("work-1/app", source, needs=[shared], rpath=str(shared.parent))
    text = ": CommandLine Error: Option 'opaque-pointers' registered more than once!"
    report = symsim.diagnose(text, system=symsim.System(cwd=app.parent))
    assert sorted(only(report, "duplicate-definition").paths) == [str(shared), str(app)]


def test_a_library_that_was_left_out_of_its_own_installation(shop):
    """github.com/f-koehler/KTailctl/pull/212"""
    own = shop.library("gone/libtailctl_config.so", "int f(void) { return 0; }")
    source = "int f(void); int main() { return f(); }"
    app = shop.program("result/bin/tailctl", source, needs=[own], rpath="$ORIGIN/../lib")
    own.unlink()
    assert "left out of the installation" in causes(only(symsim.check(app), "missing-library"))


def test_a_library_elsewhere_in_the_same_gem(shop):
    """github.com/Shopify/ruby-lsp/issues/1721"""
    parser = shop.library("gems/prism-0.15.1/build/libparser.so", "void f(void) {}")
    source = "void f(void); void run(void) { f(); }"
    module = shop.library("gems/prism-0.15.1/lib/prism/ext/prism.so", source, needs=[parser])
    report = symsim.check(module, host=shop.program("bin/ruby", OPENER))
    assert str(parser) in causes(only(report, "missing-library"))


def test_another_release_of_the_hosts_interface_is_not_offered_as_a_preload(shop):
    """github.com/lunarmodules/luafilesystem/issues/113"""
    old = "".join(f"void lua_f{number}(void) {{}}" for number in range(10))
    shop.library("libnewlua.so", old + "void lua_setfuncs(void) {}")
    host = shop.program("lua", old + OPENER, "-rdynamic")
    module = shop.library("lfs.so", "void run(void) { lua_f1(); lua_setfuncs(); }")
    report = symsim.check(module, host=host)
    assert "another release of lua" in causes(only(report, "unresolved-symbol"))
    assert "LD_PRELOAD" not in report.render()


def test_a_library_below_the_working_folder(shop, venv):
    """github.com/buffer/pylibemu/issues/13"""
    emu = shop.library("work-1/opt/libemu/lib/libemu.so.2", "void f(void) {}")
    venv.extension("pylibemu", needs=[emu])
    system = symsim.System(cwd=shop / "work-1")
    report = symsim.load_python("pylibemu", python=venv.python, system=system).check()
    assert str(emu) in causes(only(report, "missing-library"))


def test_a_bundled_library_is_not_blamed_for_the_systems_old_one(shop):
    """github.com/Aharoni-Lab/Miniscope-DAQ-QT-Software/pull/124"""
    old = "void FcInit(void) {} void FcFini(void) {} void FcMatch(void) {}"
    fonts = shop.library("system/libfonts.so", old)
    uses = "void FcInit(void), FcNew(void); void draw(void) { FcInit(); %s }"
    shop.library("system/libpango.so", uses % "", needs=[fonts])
    pango = shop.library("app/lib/libpango.so", uses % "FcNew();", needs=[fonts])
    source = "void draw(void); int main() { draw(); }"
    flags = ("-Wl,--allow-shlib-undefined", "-Wl,--disable-new-dtags")
    app = shop.program("app/bin/app", source, *flags, needs=[pango], rpath="$ORIGIN/../lib")
    system = symsim.System(env={"LD_LIBRARY_PATH": str(fonts.parent)})
    finding = only(symsim.check(app, system=system), "unresolved-symbol")
    assert "libfonts.so has other names of the form Fc*" in finding.causes[0].text


def test_a_driver_that_is_older_than_the_sdk(win):
    """github.com/turanszkij/WickedEngine/issues/212"""
    vulkan = win.import_library("vulkan-1.dll", "vkNew")
    win.exe("app/Editor.exe", "IMPORT int vkNew(); int main() { return vkNew(); }", needs=[vulkan])
    text = (
        "Editor.exe - Entry Point Not Found\nThe procedure entry point vkNew could not be located "
        "in the dynamic link library D:\\Editor.exe."
    )
    (told,) = symsim.diagnose(text, system=symsim.System(cwd=win / "app")).findings
    win.dll("windows/system32/vulkan-1.dll", "EXPORT int vkOld;")
    win.dll("windows/system32/other.dll", "EXPORT int vkNew() { return 0; }")
    report = symsim.check("/app/Editor.exe", system=symsim.System(root=win.folder))
    for finding in (told, only(report, "unresolved-symbol")):
        assert "graphics driver" in causes(finding) and "other.dll" not in causes(finding)


def test_a_static_library_that_a_plug_in_was_linked_without(shop):
    """github.com/lindenbergresearch/LRTRack/issues/8"""
    host = shop.program("project/host", OPENER)
    source = "int phase(void); int run(void) { return phase(); }"
    caller = shop.compile("project/build/vco.o", source, "-c", "-fPIC")
    plug_in = shop.library("project/plugin.so", "", caller)
    assert f"{caller} uses phase" in causes(symsim.check(plug_in, host=host).findings[0])

    member = shop.compile("member.o", "int phase(void) { return 0; }", "-c", "-fPIC")
    run("ar", "rcs", shop / "project/build/libdsp.a", member)
    assert "libdsp.a defines phase" in causes(symsim.check(plug_in, host=host).findings[0])


def test_a_soname_that_tells_the_release_of_an_indirect_requirement(shop, venv):
    """github.com/stack-of-tasks/pinocchio/issues/1844"""
    venv.extension("pin/core", needs=[shop.library("far/libboost.so.1.80.0")], rpath="$ORIGIN/../b")
    venv.library("b/libboost.so.1.82.0")
    venv.package("middle")
    venv.record("pin", "2.6", requires=["middle"])
    venv.record("middle", "1.0", requires=["boost"])
    venv.record("boost", "1.82.0", "b")
    finding = only(venv.judge("pin.core"), "missing-library")
    assert finding.fixes[0].command[-1] == "boost==1.80.0.*"


@pytest.mark.parametrize(
    "text",
    [
        "ld.lld: error: lib/libangle.so: undefined reference to tan [--no-allow-shlib-undefined]",
        "ld.lld: error: undefined reference due to --no-allow-shlib-undefined: tan\n"
        ">>> referenced by lib/libangle.so  ",
        "ld.lld: error: undefined reference: tan\n"
        ">>> referenced by lib/libangle.so (disallowed by --no-allow-shlib-undefined)",
    ],
)
def test_lld_complains_of_a_shared_librarys_reference(shop, text):
    """github.com/termux/termux-packages/issues/22764"""
    shop.library("lib/libangle.so", "double tan(double); double f(double x) { return tan(x); }")
    report = symsim.diagnose(text, system=symsim.System(cwd=shop.folder))
    assert "libm.so" in causes(only(report, "unresolved-symbol"))


def test_a_package_that_ships_its_library_under_another_name(shop, venv):
    """github.com/synodriver/cycurl/issues/17"""
    library = venv.library("pkg/libfetch.so", soname="libfetch.so.4")
    venv.extension("pkg/_core", needs=[library])
    venv.record("pkg", "1.0")
    finding = only(venv.judge("pkg._core"), "missing-library")
    assert "is that library" in finding.causes[0].text and "not ship" not in causes(finding)
    assert finding.fixes[0].tried


def test_a_hosts_interface_that_the_message_shows_to_be_absent(shop):
    """github.com/apache/trafficserver/issues/5158"""
    module = shop.library("socket/core.so", "int luaopen_socket() { return lua_gettop(); }")
    text = f"error loading module: {module}: undefined symbol: lua_gettop"
    (finding,) = symsim.diagnose(text, system=symsim.System(cwd=shop.folder)).findings
    assert "opened local" in causes(finding)


def test_a_module_of_python_2_is_not_judged_by_the_python_on_path(shop):
    """github.com/pynbody/pynbody/issues/330"""
    source = "void PyUnicodeUCS4_Format(void) {} void Py_InitModule4(void) {}" + OPENER
    shop.program("old/bin/python2.7", source, "-rdynamic")
    source = "void init_util(void) { Py_InitModule4(); PyUnicodeUCS2_Format(); }"
    module = shop.library("old/lib/python2.7/site-packages/_util.so", source)
    text = f"ImportError: {module}: undefined symbol: PyUnicodeUCS2_Format"
    system = symsim.System.host(cwd=shop.folder)
    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")
    assert finding.symbols == ("PyUnicodeUCS2_Format",)


def test_an_old_virtual_environment_is_not_judged_by_the_python_on_path(shop):
    """github.com/pypa/manylinux/issues/119"""
    python = shop.program("old/bin/python", "void Py_Initialize(void) {}" + OPENER, "-rdynamic")
    shop.write("old/pyvenv.cfg", "version = 3.6.15\n")
    shop.write("old/lib/python3.6/os.py", "")
    name = "old/lib/python3.6/site-packages/_util.cpython-36m-x86_64-linux-gnu.so"
    module = shop.library(name, "void PyInit__util(void) { Py_Initialize(); gone(); }")
    text = f"Traceback (most recent call last):\nImportError: {module}: undefined symbol: gone"
    report = symsim.diagnose(text, system=symsim.System.host(cwd=shop.folder))
    assert [finding.symbols for finding in report.findings] == [("gone",)]
    assert str(python) in report.checked


def test_code_that_a_linkers_complaint_does_not_name_gets_no_made_up_file(shop):
    text = "/usr/bin/ld: /tmp/ccX.o: in function `main':\n(.text+0x5): undefined reference to `cos'"
    finding = only(
        symsim.diagnose(text, system=symsim.System(cwd=shop.folder)), "unresolved-symbol"
    )
    assert (finding.message, finding.paths) == (
        "undefined reference to cos, needed by the linked code",
        (),
    )
    assert "add -lm" in finding.fixes[0].text


def test_openssh_s_complaint_is_about_another_libcrypto(shop, system):
    text = "OpenSSL version mismatch. Built against 30000100, you have 30600050"
    source = f'#include <stdio.h>\nint main(void) {{ fputs("{text}\\n", stderr); return 255; }}'
    app = shop.program("ssh", source)
    for report in (symsim.diagnose(text, system=system), symsim.run([app]).check()):
        assert "another release of libcrypto" in report.findings[0].causes[0].text


def test_musl_s_words_are_not_judged_in_a_python_for_glibc(shop, system):
    source = (
        '__thread int n __attribute__((tls_model("initial-exec"))); int f() { return puts(&n); }'
    )
    module = Workshop(shop / "pkg", cc="musl-gcc").library("_core.cpython-312-x-musl.so", source)
    text = (
        f"ImportError: Error relocating {module}: (null): "
        f"initial-exec TLS resolves to dynamic definition in {module}"
    )
    report = symsim.diagnose(text, system=system)
    assert "initial-exec model" in causes(only(report, "unloadable-library"))


def test_windows_words_are_not_judged_in_a_python_for_linux(shop, system):
    cross = Workshop(shop.folder, cc="x86_64-w64-mingw32-gcc")
    library = cross.compile("gone.dll", "int f() {}", "-shared")
    cross.compile("ext.cp311-win_amd64.pyd", "int PyInit_ext() { f(); }", "-shared", library)
    library.unlink()
    text = "ImportError: DLL load failed while importing ext: Module not found."
    assert "gone.dll" in only(symsim.diagnose(text, system=system), "missing-library").message


def test_the_message_shows_that_another_copy_was_loaded_first(shop, system):
    """github.com/mantidproject/mantidimaging/issues/1228"""
    new = shop.library("env/lib/libt.so", "int f() {}", versions="V2 { f; };")
    old = shop.library("other/libt.so", "int f() {}", versions="V1 { f; };")
    plug_in = shop.library("env/plug.so", "int g() { f(); }", needs=[new], rpath=str(new.parent))
    text = really(shop.program("app", OPENER, needs=[old], rpath=str(old.parent)), plug_in).stderr
    finding = only(symsim.diagnose(text, system=system), "unexplained-failure")
    assert f"{new} has V2, but that process had loaded {old} first" in causes(finding)


@pytest.mark.parametrize("suffix", ["", "__J"])
def test_a_java_class_that_was_moved_to_another_package(shop, system, suffix):
    """github.com/facebook/rocksdb/issues/7222"""
    shop.library("libjni.so", f"int Java_org_db_Options_new_1one{suffix}() {{}}")
    text = "java.lang.UnsatisfiedLinkError: 'long com.shade.org.db.Options.new_one()'"
    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")
    assert "the class is now in another package" in causes(finding)


def test_a_program_for_glibc_whose_loader_is_a_link_to_musl(shop, system):
    """github.com/alpinelinux/docker-alpine/issues/322"""
    need("musl-gcc")
    (shop / "ld-linux.so.2").symlink_to("/lib/ld-musl-x86_64.so.1")
    source = "int main(int n) { return n > 1 && malloc_info(0, 0); }"
    app = shop.program("app", source, f"-Wl,--dynamic-linker={shop / 'ld-linux.so.2'}")
    finding = only(symsim.diagnose(really(app).stderr, system=system), "unresolved-symbol")
    assert "app was built for glibc, and the C library here is musl" in causes(finding)


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_broken_program_hides_a_namesake_on_path(shop, is_sound):
    """github.com/nsf/gocode/issues/292"""
    gone = shop.library("libgone.so.7")
    old = shop.program("old/tool", needs=[gone])
    new = shop.program("new/tool", needs=[] if is_sound else [gone])
    gone.unlink()
    report = symsim.run(["tool"], env={"PATH": f"{old.parent}:{new.parent}"}).check()
    assert (f"hides {new}, which starts" in causes(only(report, "missing-library"))) == is_sound


def test_an_error_of_dlsym(shop, system):
    """github.com/nguyenq/lept4j/issues/5"""
    library = shop.library("libold.so")
    source = """#include <dlfcn.h>
        #include <stdio.h>
        int main(int n, char **v) {
            dlsym(dlopen(v[1], RTLD_NOW), "added");
            fputs(dlerror(), stderr);
            return 1;
        }"""
    app = shop.program("app", source)
    text = f"Error looking up function 'added': {really(app, library).stderr}"
    for report in (symsim.run([app, library]).check(), symsim.diagnose(text, system=system)):
        assert (
            "looks up added, which libold.so does not" in only(report, "unresolved-symbol").message
        )


def test_a_windows_file_that_a_linux_host_has_opened(shop, system):
    addon = Workshop(shop.folder, cc="x86_64-w64-mingw32-gcc").compile(
        "a.node", "int x;", "-shared"
    )
    app = shop.program("app", OPENER)
    report = symsim.check(
        shop.write("error.log", really(app, addon).stderr), host=app, system=system
    )
    assert "it is a Windows file" in only(report, "unloadable-library").message


@pytest.mark.parametrize("path", ["natives", "/usr/java/packages/lib:/usr/lib"])
def test_java_s_own_search_path_is_not_the_loader_s(shop, system, path):
    shop.library("lib/libok.so")
    text = f"java.lang.UnsatisfiedLinkError: no ok in java.library.path: {path}"
    report = symsim.check(shop.write("log", text), host=shop.program("java"), system=system)
    first = only(report, "missing-library").fixes[0]
    assert ("-Djava.library.path" if path == "natives" else "LD_LIBRARY_PATH") in first.text


def test_a_lookup_fails_in_the_file_that_the_message_blames(shop, system):
    shop.library("n.so", "int luaopen_n(void *) { return 0; }", cxx=True)
    shop.program("lua")
    text = "./lua: error loading module 'n' from file './n.so': ./n.so: undefined symbol: luaopen_n"
    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")
    assert "C against C++ linkage" in causes(finding)
