"""What ``sys``, ``os``, ``platform``, ``importlib`` and their like would say in the target."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from symsim._model.paths import folder_of, is_windows_path
from symsim._packages.distributions import canonical_name
from symsim._python.follow import loads
from symsim._python.follow.builtin_models import extend_path
from symsim._python.follow.path_models import as_pathlib
from symsim._python.follow.registry import CONSTANTS, FUNCTIONS, models
from symsim._python.follow.values import (
    ABSENT,
    UNKNOWN,
    External,
    Frame,
    Native,
    PyModule,
    RaisedError,
    Record,
    Value,
)
from symsim._python.search_path import read_site, user_site

if TYPE_CHECKING:
    from symsim._python.finder import Spec
    from symsim._python.follow.state import State

# Modules that only supply what a newer standard library has, and are treated as part of it.
BACKPORTS = {"typing_extensions": "typing"}
_ALIASES = {
    **BACKPORTS,
    "posixpath": "os.path",
    "ntpath": "os.path",
    "os.sys": "sys",
    "os.path.os": "os",
    "imp.importlib": "importlib",
}
_WINDOWS_ONLY = [
    "os.add_dll_directory",
    "ctypes.WinDLL",
    "ctypes.OleDLL",
    "ctypes.windll",
    "ctypes.oledll",
    "sys.getwindowsversion",
    "sys.winver",
]
_POSIX_ONLY = ["sys.getdlopenflags", "sys.setdlopenflags", "sys.abiflags", "os.uname", "os.fork"]
_NOWHERE = [
    "sys.frozen",
    "sys._MEIPASS",
    "sys.pypy_version_info",
    "sys.gettotalrefcount",
    "sys.real_prefix",
    "sys.getandroidapilevel",
    "sys.ps1",
]
# These do not call the functions that they are given, or not before the import is over.
_NEVER_CALL = (
    *("atexit.", "copyreg.", "inspect.", "logging.", "signal.", "typing.", "warnings.", "weakref."),
    *("builtins.callable", "builtins.hasattr", "builtins.id", "builtins.is", "builtins.len"),
    *("builtins.getattr", "builtins.repr", "builtins.type", "builtins.dir", "builtins.eval"),
    *("builtins.property", "os.register_at_fork", "functools.update_wrapper"),
)
_CHANGE_THEIR_ARGUMENT = (
    *("bisect.insort", "builtins.dict.", "builtins.list.", "builtins.set.", "heapq."),
    *("operator.delitem", "operator.i", "operator.setitem", "random.shuffle"),
)
_PLAIN_DECORATORS = ("abc.", "builtins.", "contextlib.", "dataclasses.", "enum.", "functools.")


class _Version(NamedTuple):
    major: int
    minor: int
    micro: int
    releaselevel: str = "final"
    serial: int = 0


class _ModuleInfo(NamedTuple):
    module_finder: Value
    name: str
    ispkg: bool


def knows(name: str) -> bool:
    """Tell whether a dotted name is modelled."""
    return name in FUNCTIONS or name in CONSTANTS


def constant(state: State, name: str) -> Value:
    """Return what a dotted name of the standard library stands for."""
    holder, _, last = name.rpartition(".")
    name = _ALIASES.get(name) or f"{_ALIASES.get(holder, holder)}.{last}"
    lacking = _POSIX_ONLY if state.python.is_windows else _WINDOWS_ONLY
    if name in lacking or name in _NOWHERE or (state.python.is_windows and "os.RTLD_" in name):
        return ABSENT
    return CONSTANTS[name](state) if name in CONSTANTS else External(name)


def call(state: State, name: str, args: Sequence[Value], options: Mapping[str, Value]) -> Value:
    """Return what a function of the standard library gives."""
    result = run_model(FUNCTIONS[name], (state, *args), options) if name in FUNCTIONS else UNKNOWN
    if result is UNKNOWN and not name.startswith(_NEVER_CALL):
        if changes_its_argument(name) and args:
            state.forget_items(args[0])
        state.lose(*args, *options.values())
    return result


def changes_its_argument(name: str) -> bool:
    """Tell whether a function of the standard library changes the container that it is given."""
    return name.startswith(_CHANGE_THEIR_ARGUMENT)


def is_plain_decorator(name: str) -> bool:
    """Tell whether a decorator of the standard library leaves a definition much as it is."""
    return name.startswith(_PLAIN_DECORATORS)


def run_model(
    model: Callable[..., Value], args: Sequence[Value], options: Mapping[str, Value]
) -> Value:
    """Call a model. Arguments that it is not made for give an unknown result."""
    try:
        return model(*args, **options)
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        return UNKNOWN


def _fixed(value: Value) -> Callable[..., Value]:
    return lambda *_args, **_options: value


def _by_platform(posix: Value, windows: Value) -> Callable[..., Value]:
    return lambda state, *_args: windows if state.python.is_windows else posix


def _version(state: State) -> _Version:
    return _Version(*state.python.version, state.python.micro)


def _uname(state: State) -> Value:
    system = state.python.markers["platform_system"]
    return Record(
        "uname", {"system": system, "sysname": system, "machine": state.python.machine_name}
    )


def _separator(state: State) -> str:
    """Return ``os.sep`` as the path of the running module has it."""
    return "\\" if is_windows_path(state.frame.snippet.path) else "/"


def _add_site(state: State, folder: Value) -> None:
    """``site.addsitedir`` also reads the folder's .pth files. Their code is not followed here."""
    folders = [folder]
    if isinstance(folder, str | PurePath):
        system = state.finder.system
        added = read_site(system, state.python, state.finder.files.join(system.cwd, str(folder)))
        state.has_unseen_finder |= bool(added.start_up or added.redirects)
        folders = [entry.folder for entry in added.entries] or folders
    extend_path(state, len(state.path), folders)


def _site(state: State) -> Value:
    return next(iter(state.finder.search_path.sites), UNKNOWN)


for _flag in ("LAZY", "NOW", "NOLOAD", "DEEPBIND", "GLOBAL"):
    CONSTANTS[f"os.RTLD_{_flag}"] = _fixed(getattr(loads, f"RTLD_{_flag}"))
CONSTANTS.update(
    {
        "ctypes.RTLD_GLOBAL": _by_platform(loads.RTLD_GLOBAL, 0),
        "ctypes.RTLD_LOCAL": _fixed(0),
        "ctypes.DEFAULT_MODE": _fixed(0),
        "os.RTLD_LOCAL": _fixed(0),
        "os.RTLD_NODELETE": _fixed(0x1000),
        "os.environ": lambda state: state.environ,
        "os.name": _by_platform("posix", "nt"),
        **dict.fromkeys(("os.sep", "os.path.sep"), _separator),
        **dict.fromkeys(("os.pardir", "os.path.pardir"), _fixed("..")),
        **dict.fromkeys(("os.curdir", "os.path.curdir", "os.extsep"), _fixed(".")),
        **dict.fromkeys(("os.pathsep", "os.path.pathsep"), _by_platform(":", ";")),
        **dict.fromkeys(("sys.prefix", "sys.exec_prefix"), lambda state: state.python.prefix),
        **dict.fromkeys(
            ("sys.base_prefix", "sys.base_exec_prefix"), lambda state: state.python.base_prefix
        ),
        "sys.argv": lambda _state: ["-c"],
        "sys.executable": lambda state: state.python.executable,
        "sys.hexversion": lambda state: int("{:02x}{:02x}{:02x}f0".format(*_version(state)), 16),
        "sys.implementation": lambda state: Record(
            "implementation", {"name": "cpython", "version": _version(state)}
        ),
        "sys.maxsize": lambda state: 2 ** (state.python.bits - 1) - 1,
        "sys.modules": lambda state: state.modules,
        "sys.path": lambda state: state.path,
        "sys.platform": lambda state: state.python.markers["sys_platform"],
        "sys.version": lambda state: "{}.{}.{} (main)".format(*_version(state)),
        "sys.version_info": _version,
        "site.ENABLE_USER_SITE": lambda state: state.python.sees_base_packages,
        "site.USER_SITE": lambda state: user_site(state.finder.system, state.python),
        "importlib.machinery.EXTENSION_SUFFIXES": lambda state: list(state.python.suffixes),
        "typing.TYPE_CHECKING": _fixed(False),
        "builtins.__debug__": _fixed(True),
    }
)
FUNCTIONS.update(
    {
        "os.getenv": lambda state, key, default=None: state.environ.get(key + "", default),
        "os.uname": _uname,
        "platform.uname": _uname,
        "platform.system": lambda state: state.python.markers["platform_system"],
        "platform.machine": lambda state: state.python.machine_name,
        "platform.architecture": lambda state: (f"{state.python.bits}bit", UNKNOWN),
        "platform.python_implementation": _fixed("CPython"),
        "platform.python_version": lambda state: "{}.{}.{}".format(*_version(state)),
        "platform.python_version_tuple": lambda state: tuple(map(str, _version(state)[:3])),
        "site.getsitepackages": lambda state: state.finder.search_path.sites,
        "site.getusersitepackages": CONSTANTS["site.USER_SITE"],
        "site.addsitedir": _add_site,
        "sysconfig.get_paths": lambda state: dict.fromkeys(("purelib", "platlib"), _site(state)),
        "distutils.sysconfig.get_python_lib": lambda state, *_args, **_options: _site(state),
        "sysconfig.get_scheme_names": _fixed(("default",)),
        "struct.calcsize": lambda state, form: {"P": state.python.bits // 8}[form + ""],
        "contextlib.suppress": lambda _state, *classes: Record("suppress", {"classes": classes}),
        "contextlib.ExitStack": lambda state: Record(
            "stack", {"enter_context": Native(functools.partial(_enter_context, state))}
        ),
        "importlib.resources.as_file": lambda _state, path: path,
        "typing.cast": lambda _state, _type, value: value,
    }
)


@models("sysconfig.get_path")
def _install_path(state: State, name: Value, *_scheme: Value) -> Value:
    return {"purelib": _site(state), "platlib": _site(state), "data": state.python.prefix}[
        name + ""
    ]


@models("sysconfig.get_config_var")
def _build_setting(state: State, name: Value) -> Value:
    python = state.python
    return {
        "EXT_SUFFIX": python.suffixes[0],
        "SOABI": python.tag,
        "Py_GIL_DISABLED": int(python.is_free_threaded),
        "userbase": folder_of(user_site(state.finder.system, python) or "/(none)/"),
    }[name + ""]


@models("functools.partial")
def _partial(state: State, function: Value, /, *first: Value, **fixed: Value) -> Value:
    held = (function, first, fixed)
    return Native(
        lambda *args, **options: state.call(function, first + args, fixed | options), held
    )


def _same(_state: State, value: Value = ABSENT, *_more: Value, **_options: Value) -> Value:
    """Model a wrapper that changes nothing that we see. Given no function, it is a decorator."""
    return (
        Native(lambda function: function)
        if isinstance(value, int | None) or value is ABSENT
        else value
    )


FUNCTIONS["functools.wraps"] = lambda state, *_wrapped, **_options: _same(state)
for _name in ("functools.cache", "functools.lru_cache", "contextlib.contextmanager"):
    FUNCTIONS[_name] = _same


def _frame_record(frame: Frame | None) -> Value:
    if frame is None:
        return UNKNOWN
    code = Record("code", {"co_filename": frame.snippet.path})
    names = {name: frame.module.names.get(name) for name in ("__name__", "__file__", "__package__")}
    return Record(
        "frame", {"f_code": code, "f_globals": names, "f_back": _frame_record(frame.caller)}
    )


@models("sys._getframe", "inspect.currentframe")
def _get_frame(state: State, depth: Value = 0) -> Value:
    frame: Frame | None = state.frame
    for _ in range(min(depth, 100)):
        frame = frame and frame.caller
    return _frame_record(frame)


@models("inspect.getfile", "inspect.getsourcefile", "inspect.getabsfile")
def _get_file(_state: State, holder: Value) -> Value:
    return (
        holder.file
        if isinstance(holder, PyModule)
        else holder.fields["f_code"].fields["co_filename"]
    )


def absolute_name(name: str, package: Value) -> str | None:
    """Resolve a module's name that may start with dots; None if it leads nowhere."""
    rest = name.lstrip(".")
    if rest == name:
        return name or None
    if not isinstance(package, str) or not package:
        return None
    parts = package.rsplit(".", len(name) - len(rest) - 1)
    return f"{parts[0]}.{rest}" if rest else parts[0]


@models("importlib.import_module")
def _import_module(state: State, name: Value, package: Value = None) -> Value:
    whole = absolute_name(name, package) if isinstance(name, str) else None
    return state.import_module(whole) if whole else state.run_unseen(UNKNOWN)


@models("builtins.__import__")
def _import(
    state: State,
    name: Value,
    *scopes: Value,
    fromlist: Value = (),
    level: Value = 0,
    **_rest: Value,
) -> Value:
    if not isinstance(name, str):
        return state.run_unseen(UNKNOWN)
    fromlist, level = [*scopes[2:], *[fromlist, level][len(scopes[2:]) :]][:2]
    whole = absolute_name("." * min(level, 9) + name, state.frame.module.names.get("__package__"))
    if whole is None:
        return UNKNOWN
    module = state.import_module(whole)
    if isinstance(module, PyModule):
        for each in state.items_of(fromlist) or ():
            if "__path__" in module.names and isinstance(each, str) and each not in module.names:
                inner = f"{whole}.{each}"
                if state.find_spec(inner):
                    state.import_module(inner)
    return module if state.truth(fromlist) else state.modules.get(whole.partition(".")[0], UNKNOWN)


def spec_record(
    state: State, name: Value, file: Value, folders: Sequence[str] | None = None
) -> Value:
    """Return a ``ModuleSpec``, whose loader can import the file."""

    def load(*_module: Value) -> Value:
        path = state.as_path(file)
        if path is None or not isinstance(name, str):
            state.loads.cannot_read(state.frame.place())
            return UNKNOWN
        return state.import_file(name, path)

    loader = Record(
        "loader", dict.fromkeys(("exec_module", "load_module"), Native(load, loads=True))
    )
    locations = None if folders is None else list(folders)
    fields = {
        "name": name,
        "origin": file,
        "loader": loader,
        "submodule_search_locations": locations,
    }
    return Record("spec", fields)


def _found(state: State, name: str, spec: Spec | None) -> Value:
    return spec and spec_record(state, name, spec.file, spec.folders)


@models("importlib.util.find_spec", "pkgutil.find_loader")
def _find_spec(state: State, name: Value, package: Value = None) -> Value:
    whole = absolute_name(name, package)
    return _found(state, whole, state.find_spec(whole)) if whole else UNKNOWN


@models("importlib.util.spec_from_file_location")
def _spec_of_file(state: State, name: Value, location: Value, **_options: Value) -> Value:
    return spec_record(state, name, location)


@models("importlib.machinery.ExtensionFileLoader", "importlib.machinery.SourceFileLoader")
def _loader_of_file(state: State, name: Value, path: Value) -> Value:
    return spec_record(state, name, path).fields["loader"]


@models("importlib.util.module_from_spec")
def _create_module(_state: State, spec: Value) -> Value:
    is_source = spec.fields["origin"].endswith(".py")  # an extension is opened here already
    return UNKNOWN if is_source else spec.fields["loader"].fields["load_module"].run()


@models("pkgutil.iter_modules")
def _list_modules(state: State, path: Value, prefix: Value = "") -> Value:
    found: dict[str, _ModuleInfo] = {}
    for folder in filter(None, map(state.as_path, path)):
        for name in sorted({entry.partition(".")[0] for entry in state.finder.listing(folder)}):
            spec = state.finder.find_in(folder, name) if name.isidentifier() else None
            if spec and spec.file and name != "__init__":
                found.setdefault(name, _ModuleInfo(UNKNOWN, prefix + name, bool(spec.folders)))
    return list(found.values())


@models("json.load", "json.loads")
def _read_json(_state: State, source: Value) -> Value:
    return json.loads(source if isinstance(source, str) else source.fields["read"].run())


@models("imp.load_dynamic")
def _load_dynamic(state: State, name: Value, path: Value) -> Value:
    return _loader_of_file(state, name, path).fields["load_module"].run()


@models("importlib.machinery.FileFinder")
def _file_finder(state: State, folder: Value, *_details: Value) -> Value:
    path = state.as_path(folder)
    if path is None:
        return UNKNOWN
    find = Native(lambda name: _found(state, name, state.finder.find(name, [path])))
    return Record("finder", {"find_spec": find})


def _enter_context(state: State, manager: Value) -> Value:
    return state.call(state.attribute(manager, "__enter__"), (), {})


@models("importlib.resources.files", "importlib.resources.path")
def _package_files(state: State, package: Value, *names: Value) -> Value:
    module = state.import_module(package) if isinstance(package, str) else package
    folders = module.names.get("__path__") or [folder_of(module.file)]
    return as_pathlib(state, folders[0], *names)


def _installed(state: State, name: Value, field: str | None = None) -> Value:
    wanted = canonical_name(name)
    for found in state.finder.distributions():
        if found.key == wanted:
            locate = Native(functools.partial(as_pathlib, state, found.site))
            fields = {"version": found.version, "locate_file": locate}
            return fields[field] if field else Record("distribution", fields)
    raise RaisedError(["PackageNotFoundError", "ModuleNotFoundError", "ImportError"])


FUNCTIONS["importlib.metadata.distribution"] = _installed
FUNCTIONS["importlib.metadata.version"] = functools.partial(_installed, field="version")
