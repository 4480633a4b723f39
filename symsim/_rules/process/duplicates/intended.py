"""The names that are meant to be defined many times, with any one definition serving for all."""

from __future__ import annotations

import re

from symsim._demangle.predicates import is_standard
from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import Module
from symsim._model.symbols import Symbol

_INTERCHANGEABLE = {
    "the marks that the linker and the start-up files add": (
        r"_init|_fini|_end|_?_?e(data|text)|__bss_\w+|_+end__|_bss_end__|_*data_start|main"
        r"|__(start|stop)_\w+|_IO_stdin_used|_f(data|text|bss)|_gp\w*|__dso_handle"
    ),
    "allocators": (
        r"x?(m|c|re|v|pv)alloc|x?free|cfree|x?reallocarray|(posix_)?memalign|aligned_alloc"
        r"|malloc_\w+|mall(opt|info2?|ctl\w*)|xmalloc_\w+|xalloc_die|x(strn?|mem)dup"
        r"|__(libc_\w+|\w+_hook)"
    ),
    "the compiler's runtimes and instruments": (
        r"_Unwind_\w+|__(cxa|gxx|gcc|gnu|emutls|atomic|sync|aeabi|stack_chk|cyg_profile)_\w+"
        r"|__(de)?register_frame\w*|__dynamic_cast|__cpu_\w+|__[a-z]+[sdtxh][ifc][234]?"
        r"|__(gcov|llvm|[almt]san|ubsan|hwasan|sanitizer|sancov|odr_asan|jit_debug)\w*.*"
        r"|_gfortran\w+|__once_\w+|__rust_\w+|rust_eh_personality|_ZT[IS].*"
    ),
    "the stand-ins that portable code carries for functions which a C library may lack": (
        r"strl(cpy|cat)|strtonum|(str|strn|stp|stpn|mem|memr)(dup|len|cpy|chr|sep|mem|casestr)"
        r"|(explicit_bzero|recallocarray|freezero|arc4random\w*|[gs]etprogname|setproctitle)"
        r"|v?asprintf|getopt(_long(_only)?)?|opt(arg|ind|err|opt)|_?obstack_\w+|argp_\w+"
        r"|(strn?)?(un)?visx?|locale_charset|program_name|(rpl|libintl)_\w+|cplus_demangle\w*"
    ),
    "BLAS and LAPACK": r"(cblas|LAPACKE)_\w+|(i?[sdcz]|ila)[a-z0-9]{2,6}_(64_)?|(xerbla|lsame)\w*",
    "OpenMP and OpenACC": r"(GOMP|GOACC|omp|ompt|acc)_\w+",
    "OpenGL": r"e?gl[A-Z]\w+",
    "the shell class that each X toolkit replaces": r"vendorShell(ClassRec|WidgetClass)",
}
_IS_INTERCHANGEABLE = re.compile("|".join(_INTERCHANGEABLE.values())).fullmatch

# Reserved names, and the others that start-up code and the static parts of runtimes bring.
_FROM_TOOLCHAIN = re.compile(
    r"(_|mingw_|g?omp_|goacc_)\w*|pc(pp)?init|signgam|atexit|pthread_atfork"
).fullmatch
_PYTHON_API = ("Py", "_Py")

# Everyday words that the C library has taken. Its other names are not chosen by accident: a library
# that defines one carries a stand-in, or wraps it.
_EVERYDAY_WORDS = frozenset(
    "accept access advance alarm bind clock clone close connect daemon err error index link "  # noqa: SIM905
    "listen login mount nice open pause pipe poll raise random read recv remove rename select "
    "send shutdown signal sleep socket step sync system time times timezone wait warn write".split()
)


def is_interchangeable(name: str) -> bool:
    """Tell whether all definitions of a name follow one contract, or are there to be replaced."""
    return is_standard(name) or _IS_INTERCHANGEABLE(name) is not None


def is_from_toolchain(name: str) -> bool:
    """Tell whether an unmangled name is one that the compiler's libraries put in every file."""
    return _FROM_TOOLCHAIN(name) is not None


def is_c_library(module: Module) -> bool:
    """Tell whether a module is the C library, or one of the parts that glibc splits off."""
    binary = module.binary
    versions = getattr(binary, "version_definitions", ())
    return any(version.startswith("GLIBC_") for version in versions) or (
        binary.kind == "library" and {"__libc_start_main", "stdin"} <= binary.exports.names
    )


def overrides_on_purpose(simulation: Simulation, winner: Module) -> bool:
    """Tell whether a module was put in front of the others in order to take their references."""
    arrival = simulation.arrival(winner)
    kinds = ("inserted",) if simulation.is_macos else ("preload", "filter", "auxiliary")
    return arrival is not None and arrival.kind in kinds


def _is_python(module: Module) -> bool:
    return "Py_Initialize" in module.binary.exports.names


def is_accident(interposed: Module, own: Symbol, winner: Module, theirs: Symbol) -> bool:
    """Tell whether two modules can have come to share a name without either one meaning it."""
    if f"__interceptor_{own.name}" in winner.binary.exports.names:  # a sanitizer's wrapper
        return False
    if own.name.startswith(_PYTHON_API) and _is_python(winner) and not _is_python(interposed):
        return False  # a stand-in for interpreters that lack the function
    if not is_c_library(winner):
        return True
    wraps = not interposed.binary.imports.names.isdisjoint(("dlsym", "dlvsym"))
    unlike = {own.kind, theirs.kind} == {"function", "data"}
    return unlike or (own.name in _EVERYDAY_WORDS and not wraps)
