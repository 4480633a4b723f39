"""Writes the linker command that gcc or clang would: start files, folders and libraries.

It follows GCC's specs for GNU/Linux and MinGW (``gcc -dumpspecs``), which clang imitates.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

import attrs

from symsim._link.job import Command, Folder, Job, Word
from symsim._link.line.driver_options import DriverOptions
from symsim._link.line.gnu_options import read_gnu_options
from symsim._link.line.shell import program_name
from symsim._link.line.toolchain import (
    Toolchain,
    find_program,
    is_mingw,
    linker_folders,
    linker_named,
    machine_of,
    multiarch_name,
    read_toolchain,
)
from symsim._link.paths import Paths
from symsim._model.paths import folder_of, join

COMPILER_FOLDERS = "the compiler's folders"
_GCC_SANITIZERS = {"address": "asan", "thread": "tsan", "leak": "lsan", "undefined": "ubsan"}
# The runtime that clang links for a sanitizer. Any other kind is a check of "undefined".
_CLANG_SANITIZERS = {
    "address": "asan",
    "hwaddress": "hwasan",
    "thread": "tsan",
    "leak": "lsan",
    "memory": "msan",
    "fuzzer": "fuzzer",
    "dataflow": "dfsan",
    "safe-stack": "safestack",
}
_WITHOUT_RUNTIME = ("cfi", "kcfi", "kernel-", "shadow-call-stack", "memtag", "local-bounds")
_PROFILING = ("-coverage", "-fprofile-arcs", "-fprofile-generate", "-fprofile-instr-generate")
# What clang's own runtimes define, which it links from its resource folder.
_CLANG_RUNTIME = (
    *("__asan_", "__hwasan_", "__lsan_", "__msan_", "__tsan_", "__ubsan_", "__sanitizer_"),
    *("__sancov_", "__llvm_profile_", "llvm_gcda_", "llvm_gcov_", "__gcov_"),
)


def plan_driver(command: Command, options: DriverOptions) -> Job:
    """Return the job that a gcc or clang command gives its linker."""
    toolchain = read_toolchain(command.system, command.program, options.settings.get("target", ""))
    specs = options.settings.get("specs", "")
    if specs.endswith("musl-gcc.specs"):
        toolchain = attrs.evolve(toolchain, musl_folder=folder_of(specs), as_needed=False)
    driver = _Driver(command, options, toolchain)
    job = driver.start_job()
    if specs and not toolchain.musl_folder:
        job.note_unknown_option(f"-specs={specs}")
    job.folders = [*(Folder(word.text[2:], "-L") for word in options.folders), *driver.folders]
    words = [*_implicit(driver.opening()), *options.passed, *_implicit(driver.closing())]
    read_gnu_options(job, words, driver.paths)
    return job


def _implicit(texts: Iterable[str]) -> list[Word]:
    return [Word(text, implicit=True) for text in texts]


class _Driver:
    def __init__(self, command: Command, options: DriverOptions, toolchain: Toolchain) -> None:
        self.command, self.options, self.toolchain = command, options, toolchain
        self.paths = Paths(command.system, from_windows=command.from_windows)
        self.has = options.has
        name = program_name(command.program)
        self.is_cxx, self.is_fortran = "++" in name, "gfortran" in name
        self.is_mingw = is_mingw(toolchain.triple)
        self.is_static = self.has("-static", "-static-pie")
        self.is_shared = self.has("-shared", "-mdll")
        by_default = toolchain.default_pie and not self.has("-no-pie", "-nopie", "-static")
        self.is_pie = by_default or self.has("-pie", "-static-pie")
        self.machine = machine_of(toolchain.triple)
        self.multilib = ""
        if self.machine == "x86_64" and self.has("-m32", "-mx32"):
            self.machine, self.multilib = ("x86", "32") if self.has("-m32") else ("x32", "x32")
        self.sysroot = options.settings.get("sysroot", toolchain.sysroot).rstrip("/")
        self.sysroot = self.sysroot and self.paths.locate(self.sysroot)
        self.folders = self._find_folders()

    def start_job(self) -> Job:
        toolchain, settings = self.toolchain, self.options.settings
        linker = settings.get("ld-path") or settings.get("fuse-ld")
        linker = linker or find_program(self.command.system, "ld", self.options.tool_folders) or ""
        job = Job(
            linker=linker_named(linker),
            format="coff" if self.is_mingw else "elf",
            machine=self.machine,
            # The default of clang is a guess, which must not raise an alarm.
            is_pie=self.has("-pie", "-static-pie") if toolchain.is_clang else self.is_pie,
            sysroot=self.sysroot,
            sources=self.options.sources,
            assumptions=[toolchain.assumption] if toolchain.assumption else [],
            no_default_folders=toolchain.musl_folder is not None,
        )
        built_in = linker_folders(toolchain.triple, self.machine, toolchain.prefix)
        job.linker_folders = [
            Folder(path, "the linker's folders", is_system=True) for path in built_in
        ]
        for option in self.options.unknown:
            job.note_unknown_option(option)
        if toolchain.gcc_folder is None and not self.has("-nostdlib", "-r"):
            job.lacks_runtime = True
            job.assumptions.append(
                f"no installation of {self.command.program} was found, so its start files and "
                "libraries are not known"
            )
        if toolchain.is_clang and (self.options.sanitizers or self.has(*_PROFILING)):
            job.assumed_prefixes += _CLANG_RUNTIME
            job.defined += ["main"] if "fuzzer" in self.options.sanitizers else []
            if toolchain.resource_folder is None:
                job.assumptions.append("clang's sanitizer and profile runtimes are installed")
        if settings.get("rtlib", "libgcc") != "libgcc":
            job.assumptions.append(f"{settings['rtlib']} defines the same symbols as libgcc")
        return job

    def opening(self) -> list[str]:
        words = ["--as-needed"] if self.toolchain.as_needed and not self.options.sanitizers else []
        passed = {"-static": self.is_static, "-shared": self.is_shared, "-r": self.has("-r")}
        words += [flag for flag, given in {**passed, "-E": self.has("-rdynamic")}.items() if given]
        if self.toolchain.musl_folder and not self.is_static:
            words += ["-dynamic-linker", f"/lib/ld-musl-{self.machine}.so.1"]
        if self.toolchain.gcc_folder is None:
            return words
        words += self._start_files()[0]
        return words + (self._sanitizers(early=True) if self._wants_libraries() else [])

    def closing(self) -> list[str]:
        if self.toolchain.gcc_folder is None:
            return []
        libraries = [
            *self._language_libraries(),
            *self._sanitizers(early=False),
            *self._system_libraries(),
        ]
        return [*(libraries if self._wants_libraries() else ()), *self._start_files()[1]]

    def _wants_libraries(self) -> bool:
        return not self.has("-nostdlib", "-nodefaultlibs", "-r")

    def _find_folders(self) -> list[Folder]:
        """GCC tries each of its prefixes with the target's suffixes first, and then bare."""
        toolchain, root = self.toolchain, self.sysroot
        listed = self.command.system.env.get("LIBRARY_PATH")
        variable = [part or "." for part in listed.split(":")] if listed else []
        if self.is_mingw or "gcc-cross" in (toolchain.gcc_folder or ""):
            variable = variable if toolchain.is_clang else []  # a cross gcc ignores it
        own, system = self._installed_folders(), [f"{root}/lib", f"{root}/usr/lib"]
        arch = multiarch_name(toolchain.triple, self.machine)
        os_folder = self._os_folder(arch)
        tails = (f"/{arch}", f"/../{os_folder}")
        early = [] if toolchain.is_clang else [f + tail for f in variable for tail in tails]
        suffixed = [f + tail for f in system for tail in tails]
        stages = [
            ("-B", self.options.tool_folders),
            ("LIBRARY_PATH", early),
            (COMPILER_FOLDERS, own if self.is_mingw else [*own, *suffixed]),
            ("LIBRARY_PATH", [] if toolchain.is_clang else variable),
            (COMPILER_FOLDERS, [] if self.is_mingw else [f"{toolchain.prefix}/lib", *system]),
            ("LIBRARY_PATH", variable),
        ]
        if toolchain.musl_folder:
            stages = [(COMPILER_FOLDERS, [toolchain.musl_folder, *own[:1]])]
        folders: dict[str, Folder] = {}
        for rule, texts in stages:
            for path in filter(self.paths.files.is_folder, map(self.paths.locate, texts)):
                folders.setdefault(path, Folder(path, rule, is_system=rule == COMPILER_FOLDERS))
        return list(folders.values())

    def _os_folder(self, arch: str) -> str:
        """Debian keeps a machine's libraries below ``lib``; other systems use ``lib64``."""
        if self.multilib:
            return f"lib{self.multilib}"
        is_debian = self.paths.files.is_folder(f"{self.sysroot}/usr/lib/{arch}")
        is_native = "gcc-cross" not in (self.toolchain.gcc_folder or "")
        return "lib64" if self.toolchain.is_clang or (is_native and not is_debian) else "lib"

    def _installed_folders(self) -> list[str]:
        toolchain = self.toolchain
        if toolchain.gcc_folder is None:
            return []
        tool, arch = f"{toolchain.prefix}/{toolchain.triple}", toolchain.triple
        own = [f"{toolchain.gcc_folder}/{self.multilib}"]
        if self.is_mingw:
            return [*own, f"{tool}/lib", f"{tool}/sys-root/mingw/lib"]
        os_folder = self._os_folder(multiarch_name(arch, self.machine))
        own += [f"{tool}/{os_folder}", *([] if self.multilib else [f"{tool}/lib"])]
        # A native gcc reaches the machine's libraries from its own folder, even with --sysroot.
        has_sysroot = self.options.settings.get("sysroot", "/") != "/"
        if toolchain.is_clang or (has_sysroot and "gcc-cross" in toolchain.gcc_folder):
            return own
        multiarch = f"{toolchain.prefix}/lib/{multiarch_name(arch, self.machine)}"
        return [*own, multiarch, f"{toolchain.prefix}/{os_folder}"]

    def _start_files(self) -> tuple[list[str], list[str]]:
        if self.has("-nostdlib", "-nostartfiles", "-r"):
            return [], []
        if self.is_mingw:
            first = (
                "dllcrt2.o" if self.is_shared else "crt2u.o" if self.has("-municode") else "crt2.o"
            )
            return self._locate(first, "crtbegin.o"), self._locate("crtend.o")
        is_pie = self.is_pie
        start = "gcrt1.o" if self.has("-pg", "-p") else "Scrt1.o" if is_pie else "crt1.o"
        start = "rcrt1.o" if self.has("-static-pie") else start
        kind = "S" if is_pie or self.is_shared else ""
        begin = f"crtbegin{kind or ('T' if self.is_static else '')}.o"
        opening = self._locate(*([] if self.is_shared else [start]), "crti.o", begin)
        return opening, self._locate(f"crtend{kind}.o", "crtn.o")

    def _locate(self, *names: str) -> list[str]:
        """A start file that is nowhere is passed by its bare name, for the linker to miss."""
        exists = self.paths.files.is_file
        found = ([p for f in self.folders if exists(p := join(f.path, name))] for name in names)
        return [(paths or [name])[0] for paths, name in zip(found, names, strict=True)]

    def _sanitizers(self, *, early: bool) -> list[str]:
        """The runtimes that intercept the C library must come before every other library."""
        if self.toolchain.is_clang:
            return self._absent_clang_runtimes() if early else []
        names = dict.fromkeys(
            _GCC_SANITIZERS.get(kind, "ubsan") for kind in self.options.sanitizers
        )
        libraries = [f"-l{name}" for name in names if early != (name == "ubsan")]
        return ["--push-state", "--no-as-needed", *libraries, "--pop-state"]

    def _absent_clang_runtimes(self) -> list[str]:
        """Name the runtimes that are not installed, for the linker to miss. Others are not read."""
        folder = self.toolchain.resource_folder
        if folder is None or self.is_mingw:
            return []
        # A library gets the sanitizers from its program, and checks that trap need no runtime.
        kinds = [] if self.is_shared or self.has("-fsanitize-trap") else self.options.sanitizers
        kinds = [kind for kind in kinds if not kind.startswith(_WITHOUT_RUNTIME)]
        names = [_CLANG_SANITIZERS.get(kind, "ubsan_standalone") for kind in kinds]
        names += ["profile"] if self.has(*_PROFILING) else []
        listed = self.paths.files.list_folder
        installed = {
            re.split("[-.]", file.removeprefix("libclang_rt."))[0]
            for target in listed(f"{folder}/lib")
            for file in listed(f"{folder}/lib/{target}")
        }
        absent = [name for name in names if name not in installed]
        return [f"{folder}/lib/linux/libclang_rt.{name}-{self.machine}.a" for name in absent]

    def _language_libraries(self) -> list[str]:
        words = []
        if self.is_cxx and not self.has("-nostdlib++"):
            library = "c++" if self.options.settings.get("stdlib") == "libc++" else "stdc++"
            words += self._library(library, "-static-libstdc++")
        if self.is_fortran:
            words += self._library("gfortran", "-static-libgfortran")
            words += ["--push-state", "--as-needed", "-lquadmath", "--pop-state"] * (
                "x86" in self.machine
            )
        if (self.is_cxx or self.is_fortran) and not self.is_mingw:
            words.append("-lm")
        if self.has("-fopenmp", "-fopenacc"):
            default = "libomp" if self.toolchain.is_clang else "libgomp"
            words.append(re.sub("^lib", "-l", self.options.settings.get("fopenmp", default)))
        words += ["-litm"] if self.has("-fgnu-tm") else []
        if self.toolchain.is_clang:
            return words + (["-lpthread", "-lrt", "-lm", "-ldl"] if self.options.sanitizers else [])
        return words + (["-lgcov"] if self.has(*_PROFILING) else [])

    def _library(self, name: str, static_flag: str) -> list[str]:
        is_static = self.has(static_flag) and not self.is_static
        return ["-Bstatic", f"-l{name}", "-Bdynamic"] if is_static else [f"-l{name}"]

    def _system_libraries(self) -> list[str]:
        libgcc = self._libgcc()
        threads = ["-lpthread"] if self.has("-pthread", "-pthreads", "-fopenmp") else []
        if self.is_mingw:
            runtime = ["-lmingw32", *libgcc, "-lmoldname", "-lmingwex", "-lmsvcrt", "-lkernel32"]
            windows = ["-lgdi32", "-lcomdlg32"] if self.has("-mwindows") else []
            system = ["-ladvapi32", "-lshell32", "-luser32", "-lkernel32"]
            return [*runtime, *threads, *windows, *system, *runtime]
        libc = [] if self.has("-nolibc") else [*threads, "-lc"]
        if self.is_static:
            return ["--start-group", *libgcc, *libc, "--end-group"]
        return [*libgcc, *libc, *libgcc]

    def _libgcc(self) -> list[str]:
        if self.is_static or self.has("-static-libgcc") or self.toolchain.musl_folder:
            return ["-lgcc", "-lgcc_eh"]
        if self.is_cxx or self.is_fortran or self.has("-shared-libgcc"):
            is_plain_library = self.is_shared and not (self.is_mingw or self.toolchain.is_clang)
            return ["-lgcc_s"] if is_plain_library else ["-lgcc_s", "-lgcc"]
        if self.is_mingw:
            return ["-lgcc", "-lgcc_eh"]
        return ["-lgcc", "--push-state", "--as-needed", "-lgcc_s", "--pop-state"]
