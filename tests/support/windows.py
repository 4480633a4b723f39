"""Compiles Windows scenarios from a few lines of source, and runs them under Wine.

Files are built with no C runtime unless a test asks for one, so that they import only what their
source names. Every source can use EXPORT, IMPORT, printf and exit, and a program starts at main.
"""

import getpass
import hashlib
import os
import re
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.building import build
from tests.support.tools import need, run
from tests.support.workshop import MAIN, Workshop

_PRELUDE = """
#define EXPORT __declspec(dllexport)
#define IMPORT __declspec(dllimport)
#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif
C_LINKAGE int printf(const char *, ...);
C_LINKAGE void exit(int);
"""
_START = """
C_LINKAGE void __main(void) {}
C_LINKAGE void start(void) { exit(main()); }
"""
# What a C++ class needs from a runtime library: type_info's table, and operator delete.
_MSVC_RUNTIME = """
#ifdef __cplusplus
extern "C" __declspec(selectany) void *type_info_table = 0;
#pragma comment(linker, "/alternatename:??_7type_info@@6B@=type_info_table")
extern "C" inline __attribute__((used)) void no_delete(void *) {}
#pragma comment(linker, "/alternatename:??3@YAXPEAX@Z=no_delete")
#endif
"""
_DLLTOOL_MACHINES = {"x86_64": "i386:x86-64", "i686": "i386", "aarch64": "arm64"}


class WindowsWorkshop(Workshop):
    """``abi`` is "msvc" (clang and lld-link, with no SDK) or "mingw" (gcc, with its runtime).

    ``machine`` is x86_64, i686 or, with the MSVC ABI, aarch64. Only x86_64 runs under Wine.
    """

    def dll(self, name, source="", *flags, **options):
        """Build a DLL, and an import library that ``needs=[the DLL]`` finds."""
        return self._build(name, source, flags, is_dll=True, **options)

    def exe(self, name, source=MAIN, *flags, **options):
        return self._build(name, source, flags, is_dll=False, **options)

    def import_library(self, dll_name, *exports, machine="x86_64"):
        """Build an import library for a DLL that need not exist, from lines of a .def file."""
        lines = [f'LIBRARY "{dll_name}"', "EXPORTS", *exports]
        definition = self._scratch("def", "\n".join(lines) + "\n")
        library = definition.with_suffix(".lib")
        tool = need("llvm-dlltool", "llvm-dlltool-14")
        words = ("-m", _DLLTOOL_MACHINES[machine], "-d", definition, "-l", library)
        build(self.folder, library, tool, *words)
        return library

    def import_library_of(self, module):
        """Return the import library that was made along with a DLL or a program."""
        digest = hashlib.sha256(os.fsencode(module)).hexdigest()[:8]
        return self.folder / ".src" / f"{digest}.lib"

    def copy(self, path, name):
        return self.write(name, Path(path).read_bytes())

    def _scratch(self, extension, content):
        return self.write(f".src/{next(self._numbers)}.{extension}", content)

    def _build(
        self, name, source, flags, *, is_dll, abi="msvc", machine="x86_64", cxx=False, **options
    ):
        """``needs`` holds DLLs built here or import libraries; ``flags`` go to the linker."""
        output = self.folder / name
        output.parent.mkdir(parents=True, exist_ok=True)
        inputs = [
            path if Path(path).suffix in (".lib", ".a", ".o") else self.import_library_of(path)
            for path in options.pop("needs", ())
        ]
        if abi == "msvc":
            runtime = _MSVC_RUNTIME if machine == "x86_64" else ""
            source = runtime + source + ("" if is_dll else _START)
        file = self._scratch("cc" if cxx else "c", _PRELUDE + source)
        link = self._link_msvc if abi == "msvc" else self._link_mingw
        link(output, file, [*inputs, *flags], is_dll=is_dll, machine=machine, **options)
        return output

    def _link_mingw(self, output, file, words, *, is_dll, machine):
        compiler = need(f"{machine}-w64-mingw32-{'g++' if file.suffix == '.cc' else 'gcc'}")
        kind = ["-shared", f"-Wl,--out-implib,{self.import_library_of(output)}"] if is_dll else []
        run(compiler, "-w", "-static", *kind, "-o", output, file, *words, cwd=self.folder)

    def _link_msvc(self, output, file, words, *, is_dll, machine, manifest=None):
        compiled = file.with_suffix(".o")
        plain = ("-fno-exceptions", "-fno-builtin", "-fno-threadsafe-statics", "-fno-ident")
        target = (f"--target={machine}-pc-windows-msvc", "-mno-stack-arg-probe")
        build(
            self.folder, compiled, need("clang"), *target, *plain, "-w", "-c", file, "-o", compiled
        )
        if manifest is not None:
            words = [*words, self.resources(f'{1 + is_dll} 24 "{self._scratch("xml", manifest)}"')]
        runtime = self.folder / ".src" / f"msvcrt-{machine}.lib"
        if not runtime.exists():
            self.import_library("msvcrt.dll", "printf", "exit", machine=machine).rename(runtime)
        kind = ("/dll", "/noentry") if is_dll else ("/entry:start", "/subsystem:console")
        outputs = (f"/out:{output}", f"/implib:{self.import_library_of(output)}")
        common = ("/nodefaultlib", "/safeseh:no") if machine == "i686" else ("/nodefaultlib",)
        run(need("lld-link"), *common, *kind, *outputs, compiled, runtime, *words, cwd=self.folder)

    def resources(self, script):
        """Compile a resource script for the linker."""
        source = self._scratch("rc", script + "\n")
        run(need("llvm-rc", "llvm-rc-14"), "-no-preprocess", "--", source)
        return source.with_suffix(".res")


@dataclass
class WineRun:
    """Wine starts a program whose imports are missing, so ``missing_imports`` must be read too."""

    code: int
    out: str
    log: str

    @property
    def missing_imports(self):
        """Return (DLL, name or #ordinal, importer's file name) for each, as Wine logs them."""
        pattern = r'No implementation for (\S+?\.(?i:dll|exe))\.(\S+) imported from L"(.*?)"'
        return {
            (dll.lower(), f"#{name}" if name.isdigit() else name, importer.rpartition("\\")[2])
            for dll, name, importer in re.findall(pattern, self.log)
        }

    @property
    def missing_dlls(self):
        return {name.lower() for name in re.findall(r"Library (\S+) \(which is needed", self.log)}

    @property
    def loaded(self):
        """Return the files that Wine loaded from outside its prefix, as paths of this machine."""
        paths = re.findall(r'Loaded L"Z:(.*?)" at', self.log)
        return [Path(path.replace("\\\\", "/")) for path in paths]


_RETRIES = 8


class Wine:
    """A Wine prefix that all test processes share, and that later runs reuse."""

    def __init__(self):
        self._wine = need("wine", "wine64")
        version = re.sub(r"\W+", "-", run(self._wine, "--version").stdout.split()[0])
        home = Path(tempfile.gettempdir()) / f"symsim-{version}-{getpass.getuser()}"
        home.mkdir(mode=0o700, exist_ok=True)
        self.prefix = home / "prefix"
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.prefix),
            "WINEARCH": "win64",
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=;winemenubuilder.exe=d;winedbg.exe=d",
        }
        with FileLock(home / "lock"):
            if not (home / "ready").exists():
                shutil.rmtree(self.prefix, ignore_errors=True)
                self._detached(self._wine, "wineboot", "-i")
                self._detached(need("wineserver"), "-w")  # it writes the registry as it ends
                (home / "ready").touch()

    def run(self, program, *arguments, cwd=None, path=(), env=None, overrides="", timeout=120):
        """Run a program. ``path`` holds folders for PATH; ``overrides`` adds WINEDLLOVERRIDES."""
        self._wake()
        variables = {
            **self._env,
            "WINEDEBUG": "-all,err+module,warn+module,+loaddll",
            "WINEPATH": ";".join(map(windows_path, path)),
            **(env or {}),
        }
        variables["WINEDLLOVERRIDES"] += f";{overrides}" if overrides else ""
        options = {"cwd": cwd or self.prefix, "env": variables, "timeout": timeout}
        done = run(self._wine, program, *arguments, check=False, **options)
        # A server that is ending drops a program silently, and then refuses others for a while.
        for attempt in range(_RETRIES):
            is_dropped = done.returncode and not done.stdout + done.stderr and attempt == 0
            if not (is_dropped or "cannot connect to it" in done.stderr):
                break
            time.sleep(attempt)
            self._wake()
            done = run(self._wine, program, *arguments, check=False, **options)
        return WineRun(done.returncode, done.stdout, done.stderr)

    def _wake(self):
        """Start a server that ends by itself a while after its last program.

        Wine's services start now too, or they would inherit a test's pipes and hold them open.
        """
        with FileLock(self.prefix.parent / "lock"):
            if self._detached(need("wineserver"), "-p20", check=False) == 0:
                self._detached(self._wine, "cmd", "/c", "exit")

    def _detached(self, *command, check=True):
        silent = ("sh", "-c", '"$@" >/dev/null 2>&1', "sh")
        return run(*silent, *command, env=self._env, check=check).returncode


def windows_path(path):
    """Return a path of this machine as a program under Wine must spell it."""
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture
def win(tmp_path):
    """An empty folder in which to compile a Windows scenario."""
    return WindowsWorkshop(tmp_path)


@pytest.fixture(scope="session")
def wine():
    return Wine()
