"""Keeps the environment under diagnosis from acting on symsim's own process.

People run symsim in the shell where their program fails. Its PYTHONPATH or working directory may
hide a module that symsim imports, and its LD_LIBRARY_PATH a library that symsim loads. Both are put
out of reach here, while ``os.environ`` ends up as the user set it, for the simulation to read.

This runs before the path is safe, so at first it imports only what Python has at start-up.
"""

import os
import sys

REQUIREMENTS = (
    "attrs",
    "auditwheel",
    "cattrs",
    "cxxfilt",
    "lazy_loader",
    "lief",
    "lz4",
    "networkx",
    "olefile",
    "packaging",
    "pip",
    "pycxxfilt",
    "pymsi",
    "zstandard",
)
_LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT")
_SAVED = "SYMSIM_SAVED_"
# Loads the outside libraries that symsim needs. A Python may be built without some of the modules.
_PROBE = """
for name in ("zlib", "_bz2", "_lzma", "_ctypes"):
    try:
        module = __import__(name)
    except ModuleNotFoundError:
        continue
    if name == "_ctypes":
        module.dlopen("libstdc++.so.6")
"""


def clean_module_path() -> None:
    """Take the working directory and PYTHONPATH off ``sys.path``, unless symsim is installed there.

    If a requirement is then missing, as under Spack or Nix, PYTHONPATH comes back in last place.
    """
    listed = os.environ.get("PYTHONPATH", "") if not sys.flags.ignore_environment else ""
    named = {_key(folder) for folder in listed.split(os.pathsep)} if listed else set()
    own = _own_folders()
    named -= own
    foreign = (named | {_key("")}) - own
    removed = [entry for entry in sys.path if _key(entry) in named]
    sys.path[:] = [entry for entry in sys.path if _key(entry) not in foreign]
    if removed:
        from importlib.machinery import PathFinder

        if not all(map(PathFinder.find_spec, REQUIREMENTS)):
            sys.path += removed


def _own_folders() -> set[str]:
    """Return the folders of symsim and of its Python, which PYTHONPATH may name too."""
    import site

    stdlib = os.path.dirname(os.__file__)
    holder = os.path.join(os.path.dirname(__file__), os.pardir, os.pardir)
    native = (os.path.join(stdlib, "lib-dynload"), os.path.join(sys.base_prefix, "DLLs"))
    return set(map(_key, (holder, stdlib, *native, *site.getsitepackages())))


def _key(folder: str) -> str:
    try:
        return os.path.normcase(os.path.abspath(folder))
    except OSError:  # the working directory has been deleted
        return folder


def undo_locale_coercion() -> None:
    """Put back the LC_CTYPE that we were given. In the C locale, Python sets its own (PEP 538)."""
    try:
        with open("/proc/self/environ", "rb") as stream:
            entries = stream.read().split(b"\0")
    except OSError:
        return
    given = [entry.partition(b"=")[2] for entry in entries if entry.startswith(b"LC_CTYPE=")]
    if given:
        os.environb[b"LC_CTYPE"] = given[0]
    else:
        os.environ.pop("LC_CTYPE", None)


def restart_without_loader_variables() -> None:
    """Replace this process with one whose loader has not seen LD_LIBRARY_PATH and its like.

    The loader reads them once, at start-up, so unsetting them would do nothing. The new process
    comes through here too, and puts them back. A Python that needs them, as on many clusters, keeps
    them.
    """
    saved = [name for name in _LOADER_VARIABLES if _SAVED + name in os.environ]
    for name in saved:
        os.environ[name] = os.environ.pop(_SAVED + name)
    present = [name for name in _LOADER_VARIABLES if os.environ.get(name)]
    if saved or not present or sys.platform != "linux" or not sys.executable:
        return
    env = {_SAVED + name if name in present else name: text for name, text in os.environ.items()}
    try:
        if _can_run_with(env):
            os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], env)
    except OSError:
        return


def _can_run_with(env: dict[str, str]) -> bool:
    # Not with subprocess, which takes longer to import than the probe takes to run.
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
    command = [sys.executable, "-I", "-S", "-c", _PROBE]
    probe = os.posix_spawn(sys.executable, command, env, file_actions=silence)
    return os.waitpid(probe, 0)[1] == 0
