"""What a CPython installation is, read from its files as ``getpath`` would at start-up."""

from __future__ import annotations

import re

import attrs

from symsim._formats.probe import read_outline
from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._model.binary import Binary, Format
from symsim._model.errors import FileError
from symsim._model.paths import ancestors, base_name, folder_of, join, normalize
from symsim._packages.distributions import read_text
from symsim._python.build import OLDEST as OLDEST
from symsim._python.build import Build, identify_build, linked_runtime

C_API = re.compile(r"_?Py[A-Z_]")

_PLATFORM_SYSTEMS = {"elf": "Linux", "pe": "Windows", "macho": "Darwin"}
_SYS_PLATFORMS = {"elf": "linux", "pe": "win32", "macho": "darwin"}
_WINDOWS_PLATFORMS = {"x86_64": "win_amd64", "x86": "win32", "aarch64": "win_arm64"}


@attrs.frozen(kw_only=True)
class PathFile:
    """A ``._pth`` file. Its folders replace ``sys.path``, and Python then ignores its variables."""

    path: str
    folders: tuple[str, ...]
    imports_site: bool


@attrs.frozen(kw_only=True)
class Interpreter:
    """One Python, as seen from one environment.

    ``executable`` is what the user would run, and ``program`` what the process starts from; on
    Windows a virtual environment's executable only launches it. ``stdlib`` is empty if the standard
    library cannot be read. ``tag`` is the mark of extension modules for exactly this Python.
    ``built_in`` holds the modules that are compiled in, if the runtime's symbols show them.
    """

    executable: str
    program: str
    version: tuple[int, int]
    micro: int = 0
    machine: str
    bits: int
    format: Format
    prefix: str
    base_prefix: str
    stdlib: tuple[str, ...] = ()
    tag: str
    is_debug: bool = False
    built_in: frozenset[str] | None = None
    path_file: PathFile | None = None
    sees_base_packages: bool = True
    is_stub: bool = False

    @property
    def is_windows(self) -> bool:
        return self.format == "pe"

    @property
    def label(self) -> str:
        return "Python {}.{}".format(*self.version) + ("t" if self.is_free_threaded else "")

    @property
    def machine_name(self) -> str:
        """What ``platform.machine()`` says."""
        windows = {"x86_64": "AMD64", "aarch64": "ARM64"}
        linux = {"x86": "i686", "ppc64": "ppc64le", "arm": "armv7l"}
        names = {"pe": windows, "elf": linux, "macho": {"aarch64": "arm64"}}
        return names[self.format].get(self.machine, self.machine)

    @property
    def is_free_threaded(self) -> bool:
        return re.match(r"\D+\d+t", self.tag) is not None

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The endings of extension modules, in the order of ``_PyImport_DynLoadFiletab``."""
        if self.is_windows:
            debug = "_d" * self.is_debug
            return (f"{debug}.{self.tag}.pyd", f"{debug}.pyd")
        # A debug build has the ABI of the ordinary one, and takes its modules too.
        tags = [self.tag, re.sub(r"^(cpython-\d+t?)d", r"\1", self.tag)]
        if self.version < (3, 15):
            tags.append("abi3")  # a free-threaded build looks for it too, though no wheel suits
        else:
            platform = self.tag.split("-", 2)[2:]
            for abi in self.stable_abis:
                tags += ["-".join((abi, *platform)), abi]
        return (*(f".{tag}.so" for tag in dict.fromkeys(tags)), ".so")

    @property
    def stable_abis(self) -> tuple[str, ...]:
        """The stable ABIs that it has: abi3 needs the GIL, and abi3t (PEP 803) needs 3.15."""
        abis = {"abi3": not self.is_free_threaded, "abi3t": self.version >= (3, 15)}
        return tuple(abi for abi, is_supported in abis.items() if is_supported)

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
            "platform_system": _PLATFORM_SYSTEMS[self.format],
            "python_full_version": f"{number}.{self.micro}",
            "python_version": number,
            "sys_platform": _SYS_PLATFORMS[self.format],
        }

    def accepts(self, path: str) -> bool:
        """Tell whether an extension module has a name that this Python looks for."""
        name = base_name(path)
        return any(name.endswith(s) and "." not in name.removesuffix(s) for s in self.suffixes)


def extension_tag(version: tuple[int, int], binary: Binary, flags: str = "") -> str:
    """Return the usual tag of extension modules, for a Python that is built like this file."""
    number = f"{version[0]}{version[1]}{flags}"
    if binary.format == "pe":
        platform = _WINDOWS_PLATFORMS.get(binary.machine, binary.machine)
        return f"cp{number.removesuffix('d')}-{platform}"
    if binary.format == "macho":
        return f"cpython-{number}-darwin"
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
    binary = read_outline(files, executable)
    near = list(ancestors(executable))[:2]
    prefix = next((f for f in near if read_venv_config(files, f) is not None), None)
    config = (prefix and read_venv_config(files, prefix)) or {}
    program, is_windows = executable, binary.format == "pe"
    home = config.get("home")
    if is_windows and home:
        program = _launched_program(system, executable, config, binary)
        binary = read_outline(files, program)
    real = files.real_path(program)
    stated = config.get("version") or config.get("version_info", "")
    build = identify_build(files, binary, stated)
    starts = [folder_of(real)]
    if home and not is_windows:  # a copy of the interpreter knows its installation only by this
        starts.insert(int(files.is_link(program)), home)
    path_file = _find_path_file(system, build, (executable, real), is_windows=is_windows)
    if path_file:
        base, stdlib = folder_of(path_file.path), _listed_stdlib(files, path_file)
    else:
        prefixes = [folder for start in starts for folder in (start, *ancestors(start))]
        if forced := _forced_home(system, is_windows=is_windows):
            prefixes = [forced]
        found = _find_stdlib(files, prefixes, build, is_windows=is_windows)
        base, stdlib = found or (forced or (starts[0] if is_windows else folder_of(starts[0])), ())
    micro = re.match(r"\d+\.\d+\.(\d{1,3})", stated)
    return Interpreter(
        executable=executable,
        program=program,
        version=build.version,
        micro=int(micro[1]) if micro else _find_micro(files, base, build),
        machine=binary.machine,
        bits=binary.bits,
        format=binary.format,
        prefix=prefix or base,
        base_prefix=base,
        stdlib=stdlib,
        tag=_built_tag(files, stdlib, build) or extension_tag(build.version, binary, build.flags),
        is_debug=build.is_debug,
        built_in=build.built_in,
        path_file=path_file,
        sees_base_packages=config.get("include-system-site-packages", "true").lower() == "true",
    )


def require_standard_library(system: System, python: Interpreter) -> None:
    """Refuse a Python that cannot start for lack of it."""
    if lack := describe_absent_library(system, python):
        raise FileError(python.executable, f"cannot start, as {lack}")


def describe_absent_library(system: System, python: Interpreter) -> str | None:
    """Word what a Python lacks, unless a folder or a zip file has the codecs that it needs."""
    files, archive = files_of(system), "python{}{}.zip".format(*python.version)
    folders = (python.base_prefix, files.join(python.base_prefix, "lib"))
    zips = (*(files.join(f, archive) for f in folders), *getattr(python.path_file, "folders", ()))
    listed = system.env.get("PYTHONPATH", "").split(";" if python.is_windows else ":")
    libraries = (*python.stdlib, *(join(system.cwd, folder) for folder in listed if folder))
    codecs = (files.join(folder, "encodings") for folder in libraries)
    if any(map(files.is_folder, codecs)) or any(map(files.is_file, zips)):
        return None
    if python.stdlib:
        return f"its standard library in {python.stdlib[0]} lacks the package encodings"
    is_forced = python.base_prefix == _forced_home(system, is_windows=python.is_windows)
    cause = f"its standard library is not found below {python.base_prefix}"
    return f"{cause}, which PYTHONHOME names" if is_forced else cause


def _launched_program(system: System, launcher: str, config: dict[str, str], binary: Binary) -> str:
    """Return the interpreter that a Windows environment starts. Its home may hold several."""
    files, home = files_of(system), config["home"]
    creator = config.get("base-executable") or config.get("executable", "")
    for name in filter(None, (base_name(creator), base_name(launcher), "python.exe")):
        if files.is_file(program := Disk(files).locate(f"{home}\\{name}", system.cwd)):
            return program
    if linked_runtime(binary):  # a copy of the interpreter, not a launcher
        return launcher
    raise FileError(launcher, f"starts the Python in {home}, which is not there")


def _find_path_file(
    system: System, build: Build, programs: tuple[str, str], *, is_windows: bool
) -> PathFile | None:
    """Return the ``._pth`` file beside the DLL or the program. Linux has had them since 3.11."""
    files = files_of(system)
    if is_windows:
        dll = [files.join(folder_of(programs[-1]), build.library)] if build.library else []
        stems = [path.rpartition(".")[0] for path in (*dll, *programs)]
    else:
        stems = list(programs) if build.version >= (3, 11) else []
    path = next(filter(files.is_file, (stem + "._pth" for stem in stems)), None)
    if path is None:
        return None
    lines = [line.partition("#")[0].strip() for line in read_text(files, path).split("\n")]
    folders = (
        locate_folder(system, line, folder_of(path), is_windows=is_windows)
        for line in lines
        if line and not line.startswith("import ")
    )
    return PathFile(path=path, folders=tuple(folders), imports_site="import site" in lines)


def locate_folder(system: System, path: str, start: str, *, is_windows: bool) -> str:
    """Return the simulated path of a folder that Python is given, relative to ``start``."""
    if is_windows:
        return Disk(files_of(system)).locate(path, start)
    return normalize(join(start, path))


def _listed_stdlib(files: FileSystem, path_file: PathFile) -> tuple[str, ...]:
    library = next((folder for folder in path_file.folders if _is_stdlib(files, folder)), None)
    native = (f for f in path_file.folders if base_name(f).lower() in ("dlls", "lib-dynload"))
    return (library, *native) if library else ()


def _is_stdlib(files: FileSystem, folder: str) -> bool:
    return any(files.is_file(files.join(folder, landmark)) for landmark in ("os.py", "os.pyc"))


def _forced_home(system: System, *, is_windows: bool) -> str | None:
    """Return the prefix that PYTHONHOME names. Python then looks for its library nowhere else."""
    if not (home := system.env.get("PYTHONHOME")):
        return None
    prefix = home if is_windows else home.partition(":")[0]
    return locate_folder(system, prefix, system.cwd, is_windows=is_windows)


def _find_stdlib(
    files: FileSystem, prefixes: list[str], build: Build, *, is_windows: bool
) -> tuple[str, tuple[str, ...]] | None:
    """Return the installation's prefix and its library, found by the landmark os.py."""
    name = "python{}.{}".format(*build.version) + build.flags.removesuffix("d")
    layouts = ["Lib"] if is_windows else [f"lib/{name}", f"lib64/{name}"]
    for prefix in prefixes:
        for library in (files.join(prefix, layout) for layout in layouts):
            if _is_stdlib(files, library):
                native = (prefix, "DLLs") if is_windows else (library, "lib-dynload")
                return prefix, (library, files.join(*native))
    return None


def _find_micro(files: FileSystem, prefix: str, build: Build) -> int:
    folders = ("include/python{}.{}".format(*build.version) + build.flags, "include")
    text = "".join(read_text(files, files.join(prefix, f, "patchlevel.h")) for f in folders)
    match = re.search(r"PY_MICRO_VERSION\s+(\d{1,3})", text)
    return int(match[1]) if match else 0


def _built_tag(files: FileSystem, stdlib: tuple[str, ...], build: Build) -> str | None:
    """Return the tag that the standard library's own extension modules carry."""
    # Debian keeps a debug build's modules, and other architectures', in the same folder.
    own = re.compile(r"\w+\.(cpython-{}{}{}(?:-[\w-]+)?)\.so".format(*build.version, build.flags))
    names = files.list_folder(stdlib[-1]) if stdlib else []
    tags = {match[1] for match in map(own.fullmatch, names) if match}
    return tags.pop() if len(tags) == 1 else None
