"""Lists that a real dyld printed, from public reports. The inputs are inferred from each report."""

import re

import pytest

import symsim
from symsim._loaders.dyld.places import CRYPTEX

SSL = "/opt/homebrew/opt/openssl@1.1/lib/libssl.1.1.dylib"
SDL = "/opt/homebrew/opt/sdl2/lib/libSDL2-2.0.0.dylib"
FFI = "/Library/Ruby/Gems/2.6.0/gems/ffi-1.15.5/lib/ffi_c.bundle"
NIX = (
    "/nix/store/ylxc5aq56jqd19vmbqgpgbyjnjmw9qyd-apple-framework-CoreFoundation-11.0.0"
    "/Library/Frameworks"
)
SDL_FRAMEWORK = "SDL2.framework/Versions/A/SDL2"
BUILT = "/Users/runner/work/LlamaLib/LlamaLib/build/libs"
VNLOG = "/Users/me/.../vnlog/test"  # shortened in the report

# The address: the name, the inputs, and the list, in which {} stands for the name.
LINKED = {
    "https://github.com/dkogan/vnlog/pull/11": (
        "libvnlog.dylib.0",
        {"cwd": VNLOG},
        ["{}", CRYPTEX + "{}", "{}", VNLOG + "/{}", CRYPTEX + VNLOG + "/{}", VNLOG + "/{}"],
    ),
    "https://github.com/keirf/disk-utilities/pull/198": (
        "libdisk.0.dylib",
        {"cwd": "/Users/me"},
        ["{}", CRYPTEX + "{}", "{}", "/Users/me/{}", CRYPTEX + "/Users/me/{}", "/Users/me/{}"],
    ),
    "https://github.com/vitobotta/hetzner-k3s/issues/274": (
        SSL,
        {"sdk": "12.0"},
        [SSL, CRYPTEX + SSL, SSL, "/usr/local/lib/libssl.1.1.dylib", "/usr/lib/libssl.1.1.dylib"],
    ),
    "https://github.com/undreamai/LlamaLib/issues/6": (
        "@rpath/libundreamai.dylib",
        {"rpaths": [BUILT]},
        [BUILT + "/libundreamai.dylib", CRYPTEX + BUILT + "/libundreamai.dylib"] * 2,
    ),
    "https://github.com/perfect-dark-pc-port/perfect_dark/issues/537": (
        f"@rpath/{SDL_FRAMEWORK}",
        {"rpaths": ["/Library/Frameworks"]},
        [f"{root}/Library/Frameworks/{SDL_FRAMEWORK}" for root in ("", CRYPTEX)] * 2,
    ),
    "https://github.com/Megus/chipnomad-tracker/pull/15": (SDL, {}, [SDL, CRYPTEX + SDL, SDL]),
}
OPENED = {
    "https://github.com/Kozea/CairoSVG/issues/392": (
        "libcairo.2.dylib",
        {"sdk": "12.0"},
        ["{}", CRYPTEX + "{}", "/usr/lib/{}", "{}", "/usr/local/lib/{}", "/usr/lib/{}"],
    ),
    "https://github.com/cachix/devenv/pull/607": (
        "libcairo.so.2",
        {"sdk": "11.0", "rpaths": [NIX]},
        [
            *("{}", CRYPTEX + "{}", NIX + "/{}", CRYPTEX + NIX + "/{}", "/usr/lib/{}", "{}"),
            *("/usr/local/lib/{}", "/usr/lib/{}"),
        ],
    ),
    "https://github.com/vulkano-rs/vulkano/issues/2662": (
        "libMoltenVK.dylib",
        {},
        ["{}", CRYPTEX + "{}", "/usr/lib/{}", "{}"],
    ),
}


def start(mac, *, cwd="/", **options):
    (mac / cwd[1:]).mkdir(parents=True, exist_ok=True)
    mac.program("bin/app", **options)
    return symsim.load("/bin/app", system=symsim.System(root=mac.folder, cwd=cwd))


def tried(process, name):
    request = next(each for each in process.dependencies if each.name == name)
    return re.findall(r"'([^']*)' \(", request.error)


@pytest.mark.parametrize(("name", "inputs", "paths"), LINKED.values(), ids=LINKED)
def test_a_library_of_the_program(mac, name, inputs, paths):
    process = start(mac, needs=[mac.stub(name)], **inputs)
    assert tried(process, name) == [path.format(name) for path in paths]


@pytest.mark.parametrize(("name", "inputs", "paths"), OPENED.values(), ids=OPENED)
def test_a_bare_name_given_to_dlopen(mac, name, inputs, paths):
    assert tried(start(mac, **inputs).open(name), name) == [path.format(name) for path in paths]


def test_a_wrong_architecture(mac):
    """https://github.com/CocoaPods/CocoaPods/issues/11914"""
    mac.bundle(FFI[1:], archs=["x86_64"])
    assert tried(start(mac).open(FFI), FFI) == [FFI, CRYPTEX + FFI, FFI]


def test_a_relative_rpath_of_the_program(mac):
    """https://github.com/travisvroman/kohi/issues/235"""
    name, plug_in = "@rpath/libvulkan.1.dylib", "libkohi.plugin.renderer.vulkan.dylib"
    mac.dylib(f"Users/me/Developer/kohi/bin/{plug_in}", needs=[mac.stub(name)])
    process = start(mac, cwd="/Users/me/Developer/kohi/bin", rpaths=["."]).open(plug_in)
    assert tried(process, name) == ["./libvulkan.1.dylib"]


def test_a_formula_that_was_upgraded(mac):
    """https://github.com/shivammathur/homebrew-php/issues/2422"""
    name, real = (
        f"/usr/local/{f}/lib/libicuio.73.dylib" for f in ("opt/icu4c", "Cellar/icu4c/74.2")
    )
    mac.dylib(real[1:].replace("73", "74"))
    (mac / "usr/local/opt").mkdir()
    (mac / "usr/local/opt/icu4c").symlink_to("../Cellar/icu4c/74.2")
    process = start(mac, needs=[mac.stub(name)])
    assert tried(process, name) == [name, CRYPTEX + name, name, real, CRYPTEX + real, real]
    assert "another release is installed" in process.check().render()
