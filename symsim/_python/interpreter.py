"""What a CPython installation is, read from its files as ``getpath`` would at start-up."""

from __future__ import annotations

import re

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.paths import ancestors, base_name, folder_of, normalize
from symsim._packages.distributions import read_text

OLDEST = (3, 8)
C_API = re.compile(r"_?Py[A-Z_]")

_VERSION = re.compile(r"(?i)^(?:lib)?python(\d)\.?(\d{1,2})(t?)(?!\d)")
_ENTRY_POINTS = ("Py_BytesMain", "Py_Main", "Py_Initialize", "Py_RunMain")
_WINDOWS_PLATFORMS = {"x86_64": "win_amd64", "x86": "win32", "aarch64": "win_arm64"}


@attrs.frozen(kw_only=True)
class Interpreter:
    """One Python, as seen from one environment.

    ``executable`` is what the user would run, and ``program`` what the process starts from; on
    Windows a virtual environment's executable only launches it. ``stdlib`` is empty if the standard
    library cannot be read. ``tag`` is the mark of extension modules for exactly this Python.
    """

    executable: str
    program: str
    version: tuple[int, int]
    micro: int = 0
    machine: str
    bits: int
    is_windows: bool
    prefix: str
    base_prefix: str
    stdlib: tuple[str, ...] = ()
    tag: str
    sees_base_packages: bool = True
    is_stub: bool = False

    @property
    def label(self) -> str:
        return "Python {}.{}".format(*self.version) + ("t" if self.is_free_threaded else "")

    @property
    def machine_name(self) -> str:
        """What ``platform.machine()`` says."""
        windows = {"x86_64": "AMD64", "aarch64": "ARM64"}
        linux = {"x86": "i686", "ppc64": "ppc64le", "arm": "armv7l"}
        return (windows if self.is_windows else linux).get(self.machine, self.machine)

    @property
    def is_free_threaded(self) -> bool:
        return re.match(r"\D+\d+t", self.tag) is not None

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The endings of extension modules, in the order that they are tried."""
        if self.is_windows:
            return (f".{self.tag}.pyd", ".pyd")
        return (f".{self.tag}.so", ".abi3.so", ".so")

    @property
    def markers(self) -> dict[str, str]:
        """The environment markers (PEP 508) that its requirements are judged by."""
        number = "{}.{}".format(*self.version)
        return {
            "extra": "",
            "implementation_name": "cpython",
            "implementation_version": f"{number}.{self.micro}",
            "os_name": "nt" if self.is_windows else "posix",
            "platform_machine": self.machine_name,
            "platform_python_implementation": "CPython",
            "platform_system": "Windows" if self.is_windows else "Linux",
            "python_full_version": f"{number}.{self.micro}",
            "python_version": number,
            "sys_platform": "win32" if self.is_windows else "linux",
        }

    def accepts(self, path: str) -> bool:
        """Tell whether an extension module has a name that this Python looks for."""
        return "." + base_name(path).partition(".")[2] in self.suffixes


def extension_tag(version: tuple[int, int], binary: Binary, flags: str = "") -> str:
    """Return the usual tag of extension modules, for a Python that is built like this file."""
    number = f"{version[0]}{version[1]}{flags}"
    if binary.format == "pe":
        return f"cp{number}-{_WINDOWS_PLATFORMS.get(binary.machine, binary.machine)}"
    machine = {"x86": "i386", "ppc64": "powerpc64le"}.get(binary.machine, binary.machine)
    libc = "musl" if any("musl" in name for name in binary.needed) else "gnu"
    return f"cpython-{number}-{machine}-linux-{libc}" + ("eabihf" if machine == "arm" else "")


def read_venv_config(files: FileSystem, prefix: str) -> dict[str, str] | None:
    """Return the settings in a folder's pyvenv.cfg; None if it has none."""
    path = files.join(prefix, "pyvenv.cfg")
    if not files.is_file(path):
        return None
    pairs = (line.partition("=") for line in read_text(files, path).split("\n"))
    return {key.strip().lower(): value.strip() for key, equals, value in pairs if equals}


def read_interpreter(system: System, executable: str) -> Interpreter:
    """Describe the Python that a program is, or raise ``FileError``."""
    files = files_of(system)
    executable = normalize(executable)
    binary = read_binary(files, executable)
    near = list(ancestors(executable))[:2]
    prefix = next((f for f in near if read_venv_config(files, f) is not None), None)
    config = (prefix and read_venv_config(files, prefix)) or {}
    program, is_windows = executable, binary.format == "pe"
    home = config.get("home")
    if is_windows and home:
        program = _launched_program(system, executable, home, binary)
        binary = read_binary(files, program)
    version, flags = _find_version(files, program, binary, config)
    starts = [folder_of(files.real_path(program)), *([home] if home and not is_windows else [])]
    base, stdlib = _find_stdlib(system, starts, version, flags, is_windows=is_windows)
    stated = re.match(
        r"\d+\.\d+\.(\d{1,3})", config.get("version") or config.get("version_info", "")
    )
    return Interpreter(
        executable=executable,
        program=program,
        version=version,
        micro=int(stated[1]) if stated else _find_micro(files, base, version),
        machine=binary.machine,
        bits=binary.bits,
        is_windows=is_windows,
        prefix=prefix or base,
        base_prefix=base,
        stdlib=stdlib,
        tag=_built_tag(files, stdlib) or extension_tag(version, binary, flags),
        sees_base_packages=prefix is None
        or config.get("include-system-site-packages", "").lower() == "true",
    )


def _launched_program(system: System, launcher: str, home: str, binary: Binary) -> str:
    program = Disk(files_of(system)).locate(home + "\\python.exe", system.cwd)
    if files_of(system).is_file(program):
        return program
    if any(map(_VERSION.match, binary.needed)):  # a copy of the interpreter, not a launcher
        return launcher
    raise FileError(launcher, f"starts the Python in {home}, which is not there")


def _find_version(
    files: FileSystem, program: str, binary: Binary, config: dict[str, str]
) -> tuple[tuple[int, int], str]:
    linked = [name for name in binary.needed if _VERSION.match(name)]
    is_python = linked or any(
        n in binary.exports.names or n in binary.imports.names for n in _ENTRY_POINTS
    )
    if binary.kind != "program" or not is_python:
        raise FileError(program, "is not a CPython interpreter")
    real = files.real_path(program)
    lib = files.join(folder_of(folder_of(real)), "lib")
    stated = "python" + (config.get("version") or config.get("version_info", ""))
    beside = [n for n in files.list_folder(lib) if files.is_file(files.join(lib, n, "os.py"))]
    for name in (*linked, base_name(real), stated, *beside):
        if match := _VERSION.match(name):
            version = (int(match[1]), int(match[2]))
            if version < OLDEST:
                raise FileError(program, "is Python {}.{}; 3.8 is the oldest".format(*version))
            return version, match[3]
    raise FileError(program, "is a Python whose version cannot be told from its files")


def _find_stdlib(
    system: System, starts: list[str], version: tuple[int, int], flags: str, *, is_windows: bool
) -> tuple[str, tuple[str, ...]]:
    """Return the installation's prefix and its library, found by the landmark os.py."""
    files = files_of(system)
    name = "python{}.{}".format(*version) + flags
    layouts = ["Lib"] if is_windows else [f"lib/{name}", f"lib64/{name}"]
    prefixes = [folder for start in starts for folder in (start, *ancestors(start))]
    if forced := system.env.get("PYTHONHOME"):
        prefixes.insert(
            0, Disk(files).locate(forced, system.cwd) if is_windows else forced.partition(":")[0]
        )
    for prefix in prefixes:
        for library in (files.join(prefix, layout) for layout in layouts):
            if any(files.is_file(files.join(library, mark)) for mark in ("os.py", "os.pyc")):
                native = (prefix, "DLLs") if is_windows else (library, "lib-dynload")
                return prefix, (library, files.join(*native))
    return starts[0] if is_windows else folder_of(starts[0]), ()


def _find_micro(files: FileSystem, prefix: str, version: tuple[int, int]) -> int:
    headers = ("include/python{}.{}/patchlevel.h".format(*version), "include/patchlevel.h")
    text = "".join(read_text(files, files.join(prefix, header)) for header in headers)
    match = re.search(r"PY_MICRO_VERSION\s+(\d{1,3})", text)
    return int(match[1]) if match else 0


def _built_tag(files: FileSystem, stdlib: tuple[str, ...]) -> str | None:
    """Return the tag that the standard library's own extension modules carry."""
    names = files.list_folder(stdlib[-1]) if stdlib else []
    tags = [m[1] for name in names if (m := re.fullmatch(r"\w+\.(cpython-[\w-]+)\.so", name))]
    # Debian keeps a debug build's modules, and other architectures', in the same folder.
    return tags[0] if len(set(tags)) == 1 else None
