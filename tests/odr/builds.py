"""Builds a case in each of the ways that are compared, runs it, and asks symsim."""

import symsim
from tests.link.bench import Bench
from tests.support.tools import run
from tests.support.windows import _MSVC_RUNTIME, WindowsWorkshop

RULE = "odr-violation"
BUILDS = ("gcc", "clang-so", "msvc", "gcc-so", "clang", "msvc-dll")
_COMPILERS = {"gcc": ("g++", "g++"), "clang": ("clang++", "clang++"), "mixed": ("g++", "clang++")}
_MSVC = "--target=x86_64-pc-windows-msvc -fno-exceptions -fno-rtti -fno-threadsafe-statics"
_START = """
extern "C" { int _fltused; int main(); void exit(int); void start() { exit(main()); }
int atexit(void (*)()) { return 0; }
void *memset(void *p, int c, size_t n) { while (n) ((char *)p)[--n] = c; return p; } }
"""


class Built:
    """``build`` names the compiler. With -so or -dll, the library is a module of its own."""

    def __init__(self, folder, case, build, *flags):
        self.bench, self.case, self.build = Bench(folder), case, build
        self.is_shared, self.is_msvc = "-" in build, build.startswith("msvc")
        self.objects = [self._compile(side, flags) for side in (1, 0)]
        self.program = self._link_msvc() if self.is_msvc else self._link_elf()

    def _compile(self, side, flags):
        case, name = self.case, "ab"[side]
        is_copied = not isinstance(case.header, str)
        header = f"{name}/x.h" if is_copied else "x.h"
        if not (self.bench / header).exists():
            self.bench.write(header, (case.header[side] if is_copied else case.header) + "\n")
        self.bench.write(f"{name}.cpp", f'#include "{header}"\n{(case.a, case.b)[side]}\n')
        if self.is_msvc:
            api = f"__declspec(dll{('export', 'import')[side]})" if self.is_shared else ""
            command = ["clang++", *_MSVC.split()]
        else:
            api = '__attribute__((visibility("default")))'
            command = [_COMPILERS[self.build.partition("-")[0]][side], "-fPIE" if side else "-fPIC"]
        macros = [f"-DAPI={api}", "-DQUOTE(x)=#x", *([] if side else ["-DA"])]
        own = case.flags[side].split()
        output = f"{name}.{'obj' if self.is_msvc else 'o'}"
        self.bench.run(
            *command, "-g", "-w", *macros, *own, *flags, "-c", f"{name}.cpp", "-o", output
        )
        return output

    def _link_elf(self):
        b, a = self.objects
        if self.is_shared:
            self.bench.run("g++", "-shared", a, "-o", a := "liba.so")
        self.line = f"g++ {b} {a} -Wl,-rpath,$ORIGIN -o app"
        self.bench.run(*self.line.split())
        return self.bench / "app"

    def _link_msvc(self):
        b, a = self.objects
        runtime = WindowsWorkshop(self.bench.folder).import_library("msvcrt.dll", "exit")
        start = self.bench.coff("start.obj", _MSVC_RUNTIME + _START, cxx=True)
        link = "lld-link /debug /nodefaultlib"
        if self.is_shared:
            self.bench.run(
                *link.split(), "/dll", "/noentry", a, start, runtime, "/alternatename:main=start"
            )
            a = "a.lib"
        self.line = (
            f"{link} /entry:start /subsystem:console /out:app.exe {b} {a} start.obj {runtime}"
        )
        self.bench.run(*self.line.split())
        return self.bench / "app.exe"

    def behaves(self, request):
        if self.is_msvc:
            return request.getfixturevalue("wine").run(self.program).code == 0
        return run(self.program, check=False).returncode == 0

    def report(self, **options):
        """Judge the process if there are two modules, and else the link."""
        if self.is_shared:
            return symsim.check(self.program, **options)
        return self.bench.check(self.line, **options)


def builds_of(case):
    return case.only or BUILDS


def alarms(report):
    return [f for f in report.findings if f.rule == RULE and f.severity != "note"]


def assert_found(folder, case, build, request):
    built = Built(folder, case, build)
    assert not built.behaves(request)
    report = built.report()
    assert len(alarms(report)) == 1, str(report)
    assert case.says in str(alarms(report)[0])
    return built


def assert_silent(folder, case, build, request):
    built = Built(folder, case, build)
    assert built.behaves(request)
    for report in (built.report(), symsim.check(built.program)):
        assert not alarms(report), str(report)
        gaps = [line for line in report.assumptions if "debug information" in line]
        assert not [line for line in gaps if "start.obj" not in line and "--select" not in line]
