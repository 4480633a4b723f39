"""Where dyld seeks a library. Each test names the function of dyld that has the rule."""

import re

import pytest

import symsim
from symsim._loaders.dyld.places import CRYPTEX
from tests.support.cli import only
from tests.support.running import causes

DEFINES = "int f(void) { return 0; }"
CALLS = "int f(void); int main() { return f(); }"
RELAYS = "int g(void); int f(void) { return g(); }"


def request_for(process, leaf):
    return next(each for each in reversed(process.dependencies) if each.name.endswith(leaf))


def tried(process, leaf):
    return re.findall(r"'([^']*)' \(", request_for(process, leaf).error)


def with_env(**env):
    return symsim.System(env={name: str(value) for name, value in env.items()})


def test_each_file_up_to_the_program_lends_its_rpaths(mac):
    """forEachResolvedAtPathVar"""
    leaf = mac.dylib("far/libleaf.dylib", "int g(void) { return 0; }")
    mid = mac.dylib("lib/libmid.dylib", RELAYS, needs=[leaf], rpaths=["@loader_path/own"])
    rpaths = ["@executable_path/../lib", str(leaf.parent)]
    app = mac.program("bin/app", CALLS, needs=[mid], rpaths=rpaths)
    assert request_for(symsim.load(app), "libleaf.dylib").provider.path == str(leaf)
    leaf.unlink()
    assert tried(symsim.load(app), "libleaf.dylib")[:4] == [
        f"{mac / 'lib'}/own/libleaf.dylib",
        f"{mac / 'lib'}/libleaf.dylib",
        str(leaf),
        f"{CRYPTEX}{leaf}",
    ]


def test_loader_path_is_the_real_folder(mac):
    """expandAtLoaderPath"""
    library = mac.dylib("real/libf.dylib", DEFINES, install_name="@loader_path/libf.dylib")
    (mac / "link").symlink_to(mac.program("real/app", CALLS, needs=[library]))
    assert symsim.check(mac / "link").ok


def test_a_library_with_that_install_name_is_not_sought_again(mac):
    """Loader::getLoader"""
    first, second = (mac.dylib(f"{folder}/libf.dylib", DEFINES) for folder in "ab")
    plug_in = mac.bundle("b/plugin.so", CALLS, needs=[second], rpaths=["@loader_path"])
    app = mac.program("a/app", CALLS, needs=[first], rpaths=["@loader_path"])
    process = symsim.load(app).open(plug_in)
    assert request_for(process, "libf.dylib").provider.path == str(first)


def test_the_library_path_overrides_even_an_absolute_name(mac):
    """forEachPathVariant"""
    own = mac.dylib("own/libf.dylib", DEFINES, install_name=str(mac / "own/libf.dylib"))
    old = mac.dylib("old/libf.dylib", "int other;")
    app = mac.program("app", CALLS, needs=[own])
    report = symsim.check(app, system=with_env(DYLD_LIBRARY_PATH=old.parent))
    finding = only(report, "unresolved-symbol")
    assert finding.fixes[0].text == f"remove {old.parent} from DYLD_LIBRARY_PATH"


def test_a_framework_has_variables_of_its_own(mac):
    """getFrameworkPartialPath"""
    name = "/gone/F.framework/Versions/A/F"
    framework = mac.dylib("here/F.framework/Versions/A/F", DEFINES, install_name=name)
    app = mac.program("app", CALLS, needs=[framework], sdk="12.0")
    assert symsim.check(app, system=with_env(DYLD_FRAMEWORK_PATH=mac / "here")).ok
    assert tried(symsim.load(app, system=with_env(DYLD_LIBRARY_PATH=framework.parent)), "/F") == [
        *(name, CRYPTEX + name, name),
        "/Library/Frameworks/F.framework/Versions/A/F",
        "/System/Library/Frameworks/F.framework/Versions/A/F",
    ]


@pytest.mark.parametrize(
    ("sdk", "fallbacks"), [("13.3", ["/usr/local/lib", "/usr/lib"]), ("14.0", [])]
)
def test_only_older_sdks_have_default_fallbacks(mac, sdk, fallbacks):
    """forEachDylibFallback"""
    library = mac.dylib("lib/libf.dylib", DEFINES, install_name="/gone/libf.dylib")
    app = mac.program("app", CALLS, needs=[library], sdk=sdk)
    assert tried(symsim.load(app), "libf.dylib")[3:] == [f"{f}/libf.dylib" for f in fallbacks]
    assert symsim.check(app, system=with_env(DYLD_FALLBACK_LIBRARY_PATH=library.parent)).ok


def test_dlopen_takes_a_bare_name_for_an_rpath_one(mac):
    """Loader::forEachPath"""
    library = mac.dylib("lib/libf.dylib", DEFINES)
    process = symsim.load(mac.program("app", rpaths=["@loader_path/lib"]))
    assert process.open("libf.dylib").modules[-1].path == str(library)
    assert process.open("libz.dylib").modules[-1].assumed
    assert not process.open("libnowhere.dylib").check().ok


def test_an_unfit_file_does_not_end_the_search(mac):
    """Loader::getLoader"""
    intel = mac.dylib("intel/libf.dylib", DEFINES, archs=["x86_64"])
    arm = mac.dylib("arm/libf.dylib", DEFINES)
    app = mac.program("app", CALLS, needs=[arm], rpaths=[str(intel.parent), str(arm.parent)])
    assert symsim.check(app).ok
    arm.unlink()
    finding = only(symsim.check(app), "unloadable-library")
    assert "it is for x86_64, and the process is arm64" in finding.message


def test_each_architecture_of_a_universal_file_is_checked(mac):
    """Universal::bestSlice"""
    both = {"archs": ["arm64", "x86_64"]}
    library = mac.dylib("libf.dylib", DEFINES, **both)
    app = mac.program("app", CALLS, needs=[library], rpaths=["@loader_path"], **both)
    assert symsim.check(app).ok
    mac.dylib("libf.dylib", {"arm64": DEFINES, "x86_64": "int other;"}, **both)
    assert "in the x86_64 part of app" in symsim.check(app).render()
    assert symsim.check(app, system=symsim.System(platform="arm64")).ok


def test_a_weak_library_may_be_absent(either):
    """JustInTimeLoader::loadDependents"""
    library = either.dylib("gone/libf.dylib", DEFINES)
    assert symsim.check(either.program("app", CALLS, "-weak_library", library)).ok


def test_an_inserted_library_must_be_there(mac):
    """prepare, in dyldMain.cpp"""
    system = with_env(DYLD_INSERT_LIBRARIES="/gone/libhook.dylib")
    assert (
        only(symsim.check(mac.program("app"), system=system), "missing-library").severity == "error"
    )


@pytest.mark.parametrize(("sdk", "is_ok"), [("15.0", True), ("26.0", False)])
def test_a_repeated_rpath(mac, sdk, is_ok):
    """Policy::enforceNoDuplicateRPaths"""
    library = mac.dylib("libf.dylib", DEFINES, rpaths=["/one", "/two"], sdk=sdk)
    library.write_bytes(library.read_bytes().replace(b"/two\0", b"/one\0"))
    app = mac.program("app", CALLS, needs=[library], rpaths=["@loader_path"])
    assert symsim.check(app).ok == is_ok


def test_a_copy_nearby_gives_a_fix_and_a_lasting_cure(mac):
    library = mac.dylib("lib/libf.dylib", DEFINES)
    finding = only(symsim.check(mac.program("bin/app", CALLS, needs=[library])), "missing-library")
    assert finding.fixes[0].text == f"set DYLD_LIBRARY_PATH={library.parent}"
    assert "install_name_tool -add_rpath @loader_path/../lib" in "".join(finding.hints)


def test_a_file_with_no_rpath(mac):
    app = mac.program("app", needs=[mac.stub("@rpath/libgone.dylib")])
    assert "@rpath means nothing" in causes(only(symsim.check(app), "missing-library"))


def test_a_path_of_homebrews(mac):
    app = mac.program("app", needs=[mac.stub("/opt/homebrew/opt/libomp/lib/libomp.dylib")])
    assert "brew install libomp" in symsim.check(app).render()
