"""Builds, in one folder, all the files that the examples of the manual name."""

import shutil
import sys
from pathlib import Path

from tests.python.venvs import Venv
from tests.support.images import docker_entries, tar
from tests.support.macos import MacWorkshop
from tests.support.tools import need, run
from tests.support.windows import WindowsWorkshop

ROOT = Path(__file__).parents[2]
CALLS = "int work(void); int main(void) { return work(); }"
DEFINES = "int work(void) { return 0; }"


def build_inputs(shop):
    need("/usr/bin/curl")
    run("sh", ROOT / "examples/build-broken.sh", shop / "build/demo")
    shutil.copytree(shop / "build/demo/app", shop / "app")
    for build in (_failing_script, _environment, _releases, _image, _objects, _duplicates):
        build(shop)


def _failing_script(shop):
    shop.library("plugin.so", needs=[shop.library("vendor/libcodec.so.2")])
    shop.write("app.py", 'import ctypes\nctypes.CDLL("./plugin.so")\n')
    shop.write("error.log", run(sys.executable, "app.py", cwd=shop.folder, check=False).stderr)


def _environment(shop):
    """Two packages ship libmath.so.1, and planner 2.0 needs a function that neither copy has."""
    venv, old = Venv(shop), "int solve(void) { return 0; }"

    def install(name, library, needed):
        copy = venv.library(f"{name}/libmath.so.1", library)
        source = f"int {needed}(void); int use(void) {{ return {needed}(); }}"
        venv.extension(f"{name}/_core", source, needs=[copy], runpath="$ORIGIN")
        venv.package(name, "from . import _core")

    install("planner", old, "solve_all")
    venv.wheel("planner", "2.0")
    shutil.rmtree(venv.site / "planner-2.0.dist-info")
    install("planner", old + "int solve_fast(void) { return 0; }", "solve_fast")
    venv.record("planner", "1.0")
    install("solver", old, "solve")
    venv.wheel("solver", "1.0")
    venv.prefix.rename(shop / ".venv")


def _releases(shop):
    win, mac = WindowsWorkshop(shop.folder), MacWorkshop(shop.folder)
    kept = "namespace geo { EXPORT int area(int) { return 0; } }"
    core = win.dll("dist/core.dll", kept + 'extern "C" EXPORT int core_init() {}', cxx=True)
    win.dll("next/core.dll", kept + 'extern "C" EXPORT int core_open() {}', cxx=True)
    source = "IMPORT int core_init(); int main() { return core_init(); }"
    win.exe("dist/app.exe", source, needs=[core])
    shutil.make_archive(shop / "last-release", "zip", shop / "dist")
    library = mac.dylib("My.app/Contents/Frameworks/libwork.dylib", DEFINES)
    rpaths = ["@executable_path/../Frameworks"]
    mac.program("My.app/Contents/MacOS/My", CALLS, needs=[library], rpaths=rpaths)


def _image(shop):
    entries = {
        "lib64/ld-linux-x86-64.so.2": Path(need("/lib64/ld-linux-x86-64.so.2")).read_bytes(),
        "lib/libc.so.6": Path(need("/usr/lib/x86_64-linux-gnu/libc.so.6")).read_bytes(),
        "bin/server": shop.program(".src/server").read_bytes(),
    }
    config = {"Env": ["PATH=/bin"], "Entrypoint": ["server"]}
    shop.write("image.tar", tar(docker_entries([tar(entries)], **config)))


def _objects(shop):
    shop.compile("main.o", CALLS, "-c")
    run("ar", "rcs", shop / "libwork.a", shop.compile(".src/work.o", DEFINES, "-c"))
    shop.compile("build/port.o", "namespace port { void InitMain() {} }", "-c", cxx=True)


def _duplicates(shop):
    listing = (ROOT / "docs/duplicates.md").read_text().partition("```c\n")[2].splitlines()
    needs = [shop.library(f"twice/{line.split()[1]}", line) for line in listing[:2]]
    shop.program("twice/app", "int b(); int main() { return b(); }", needs=needs, runpath="$ORIGIN")
    layout = "struct Buf { char d[%d]; %s int size() const { return sizeof d; } };"
    source = layout % (8, "") + "int a() { return Buf().size(); }"
    library = shop.library("odr/liba.so", source, "-g", cxx=True)
    source = layout % (64, "int n;") + "int a(); int main() { return Buf().size() + a(); }"
    shop.program("odr/app", source, "-g", needs=[library], runpath="$ORIGIN", cxx=True)
