"""Small processes that the tests of graphs, pictures and reports share."""

import os
import platform
import zipfile

import symsim

# Markup, quotes, Graphviz and Mermaid syntax, a terminal escape, and a byte that is not UTF-8.
HOSTILE = "<img src=x onerror=alert(1)>\"'&lt;\\N]]>{a|b}`$x`\x1b[31m\udcff"
SHOWN_HOSTILE = "<img src=x onerror=alert(1)>\"'&lt;\\N]]>{a|b}`$x`\\x1b[31m\\xff"


def load(path, **env):
    return symsim.load(path, system=symsim.System(env=env))


def healthy(shop):
    """app -> libtop.so -> libbase.so, with a second libbase.so further down the search path."""
    base = shop.library("lib/libbase.so", "int one(void){return 1;} int two(void){return 2;}")
    shop.library("spare/libbase.so", "int one(void){return 3;} int two(void){return 4;}")
    top = shop.library(
        "lib/libtop.so",
        'extern "C" int one(), two(); namespace geo { int area(int){return one() + two();} }',
        needs=[base],
        runpath="$ORIGIN:$ORIGIN/../spare",
        cxx=True,
    )
    source = "namespace geo { int area(int); } int main(){return geo::area(1) - 3;}"
    return shop.program("app", source, needs=[top], runpath="$ORIGIN/lib", cxx=True)


def broken(shop):
    """A process with crossing references, a wrong copy that wins, and a missing library."""
    state = "int registry[4]; int enrol(void){return ++registry[0];}"
    audio = shop.library("libaudio.so", state + "int play(void){return enrol();}")
    video = shop.library(
        "libvideo.so", state.replace("[4]", "[64]") + "int show(void){return enrol();}"
    )
    old = shop.library("old/libcodec.so", "int decode(void){return 1;}")
    new = shop.library("new/libcodec.so", "int decode(void){return 1;} int seek(void){return 2;}")
    gone = shop.library("libgone.so")
    app = shop.program("player", needs=[audio, video, old], runpath="$ORIGIN:$ORIGIN/old")
    seeks = "int seek(void); int skip(void){return seek();}"
    seeker = shop.library("libseeker.so", seeks, needs=[new], runpath="$ORIGIN/new")
    lonely = shop.library("liblonely.so", needs=[gone], runpath="$ORIGIN")
    gone.unlink()
    return load(app).open(seeker).open(lonely)


def hostile(shop):
    """A program and two plug-ins, with hostile names for a file, a symbol and a missing library."""
    raw = os.fsencode(HOSTILE)
    symbol, absent = "s" * len(raw), "m" * len(raw)
    gone = shop.library("libgone.so", soname=absent)
    library = shop.library("libodd.so", f"extern int {symbol}; int *use = &{symbol};")
    library = library.rename(shop / f"lib{HOSTILE}.so")
    lonely = shop.library("liblonely.so", needs=[gone])
    for path, placeholder in ((library, symbol), (lonely, absent)):
        path.write_bytes(path.read_bytes().replace(placeholder.encode(), raw))
    return shop.program("app"), library, lonely


def crowd(shop):
    """Four installed packages of 15 plug-ins each, and one more plug-in that lacks a symbol."""
    sound = shop.library("sound.so", soname=False).read_bytes()
    process = load(shop.program("app"))
    for package in ("alpha", "beta", "gamma", "delta"):
        names = [f"{package}/part{number}.so" for number in range(15)]
        for name in names:
            process = process.open(shop.write(f"site-packages/{name}", sound))
        info = f"site-packages/{package}-1.0.dist-info"
        shop.write(f"{info}/METADATA", f"Name: {package}\nVersion: 1.0\n")
        shop.write(f"{info}/RECORD", "".join(f"{name},,\n" for name in (*names, "beta/bad.so")))
    bad = shop.library("site-packages/beta/bad.so", "extern int absent; int *use = &absent;")
    return process.open(bad)


def wheelhouse(shop):
    """A sound wheel, one whose two modules lack a library, and one that lacks 150 symbols."""
    gone = shop.library("libgone.so")
    helper = shop.library("libhelper.so", "int SSL_new(void){return 1;}")
    user = "int SSL_new(void); int use(void){return SSL_new();}"
    absent = "".join(f"extern int absent{n}; int *use{n} = &absent{n};" for n in range(150))
    contents = {
        "sound": {"fast": (user, [helper]), "quick": (user, [helper])},
        "lonely": {"one": (user, [helper, gone]), "two": (user, [helper, gone])},
        "skewed": {"core": (absent, [])},
    }
    (shop / "wheelhouse").mkdir()
    for name, modules in contents.items():
        wheel = shop / f"wheelhouse/{name}-1.0-py3-none-linux_{platform.machine()}.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(f"{name}-1.0.dist-info/METADATA", f"Name: {name}\nVersion: 1.0\n")
            archive.writestr(f"{name}/__init__.py", f"from . import {', '.join(modules)}")
            if name != "skewed":
                archive.write(helper, f"{name}/libhelper.so")
            for module, (source, needs) in modules.items():
                source += f"void PyInit_{module}(void) {{}}"
                built = shop.library(f"{module}.so", source, needs=needs, runpath="$ORIGIN")
                archive.write(built, f"{name}/{module}.so")
    return shop / "wheelhouse"


def named(graph, name, status=None):
    """Return the key of the one node with this name."""
    [key] = (
        key
        for key, facts in graph.nodes(data=True)
        if facts["name"] == name and status in (None, facts["status"])
    )
    return key


def names(graph):
    return sorted(name for _, name in graph.nodes(data="name"))
