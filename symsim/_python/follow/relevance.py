"""Tells at a glance whether a statement leads to native code. Most do not.

What is picked here is always followed. What is not gets the closer look of ``reach``.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from symsim._python.follow.source import KEPT_FILES
from symsim._python.follow.values import Class, Frame, Function, PyModule, Value

NOTHING, IMPORTS, LOADS = range(3)
_MAX_DEPTH = 3
_MAX_WASTED_STEPS, _STEPS_OF_A_CALL = 800, 40
_SCANNED = 4_000  # characters searched for calls; longer statements are mostly data

_LOAD_WORDS = (
    "DLL",
    "dll",
    "Dll",
    "dlopen",
    "LoadLibrary",
    "_librar",
    "load_",
    "_module(",
    "_from_spec(",
)
LOAD_CALL = re.compile(
    r"(?:CDLL|PyDLL|WinDLL|OleDLL|dlopen|dlopenflags|LoadLibrary\w*|DllDirector\w+"
    r"|add_dll_directory|load_\w{0,12}library|load_dynamic|exec_module|load_module)\(|dll\.\w|dll\["
    r"|DLL[,)]|\.cdll,|module_from_spec\("
)
_IMPORT = re.compile(
    r"(?m)(?:^|[:;])[ \t]*+(?:lazy )?(?:import[ \t\\]|from\b[\w. \t]+?(?:\\\n\s*)?\bimport\b)"
)
_STATE_WORDS = (
    "import_module(",
    "__import__(",
    "exec(",
    "sys.path",
    "addsitedir(",
    "sys.modules[",
    "modules.pop(",
    "__path__",
    "chdir(",
    "getcwd(",
    "symlink",
    "shutil.copy",
)
_SETS_VARIABLE = re.compile(r"environ(?:\[[^\]\n]*\] *\+?=[^=]|\.(?:setdefault|update|pop)\()")
_CALLED_BACKWARDS = re.compile(r"\(([\w.]++)")
_LOADER_NAME = re.compile(r"(?i)(?:\b|_|pre)load(?!s\b|er)|import|dll")


@functools.lru_cache(maxsize=8 * KEPT_FILES)
def weigh_text(text: str) -> int:
    """Return what a text does by itself: LOADS, IMPORTS (or steers them) or NOTHING."""
    for word in _LOAD_WORDS:
        if word in text:
            if LOAD_CALL.search(text):
                return LOADS
            break
    if "import" in text and any(map(_IMPORT.search, _import_lines(text))):
        return IMPORTS
    for word in _STATE_WORDS:
        if word in text:
            return IMPORTS
    return IMPORTS if "environ" in text and _SETS_VARIABLE.search(text) else NOTHING


def _import_lines(text: str) -> Iterator[str]:
    """Yield each line with the word "import", and the one before it if that is continued."""
    at = text.find("import")
    while at >= 0:
        start = text.rfind("\n", 0, at) + 1
        if text[start - 2 : start] == "\\\n":
            start = text.rfind("\n", 0, start - 1) + 1
        yield text[max(start, at - 500) : at + 7]
        at = text.find("import", at + 6)


@functools.lru_cache(maxsize=KEPT_FILES)
def names_a_loader(source: str) -> bool:
    """Tell whether a file has to do with loading libraries."""
    if "ctypes" in source:
        return "DLL" in source or "dll" in source or "find_library" in source or "dlopen" in source
    return "dlopen" in source


def called_names(text: str) -> list[str]:
    """Return the dotted names that a text calls, near its start."""
    # A pattern that starts with a literal is found many times faster, so the text is reversed.
    backwards = dict.fromkeys(_CALLED_BACKWARDS.findall(text[:_SCANNED][::-1]))
    return [name[::-1] for name in backwards if name[-1] != "."]


def matters(text: str, frame: Frame) -> bool:
    """Tell whether a top-level statement has to be followed at once."""
    if weigh_text(text):
        return True
    if ".argtypes" in text or ".restype" in text:  # the first use of a library may load it
        return True
    if "(" not in text:
        return False
    for name in called_names(text):
        callee = _peek(name, frame)
        if isinstance(callee, Function | Class):
            if weigh(callee):
                return True
        elif _LOADER_NAME.search(name.rpartition(".")[2]) or _weigh_standard(callee):
            return True
    return False


def weigh(callee: Function | Class, depth: int = 0) -> int:
    """Return what a call could do, with the functions that it calls by name."""
    if callee.weight is None:
        text = callee.snippet.text if isinstance(callee, Class) else callee.text
        weight = weigh_text(text)
        if isinstance(callee, Class):
            callee.weight = weight if weight == LOADS or _imports_when_made(text) else NOTHING
            return callee.weight
        if not callee.scope.module.is_standard and (" global " in text or "\tglobal " in text):
            weight = max(weight, IMPORTS)
        if depth >= _MAX_DEPTH:
            return weight
        callee.weight = weight  # also ends recursion
        if weight < LOADS:
            for name in called_names(text):
                inner = _peek(name, callee.scope)
                if isinstance(inner, Function | Class):
                    found = weigh(inner, depth + 1)
                    if found == LOADS or inner.scope.module is callee.scope.module:
                        callee.weight = max(callee.weight, found)
                else:
                    callee.weight = max(callee.weight, _weigh_standard(inner))
    return callee.weight


def note_waste(function: Function, steps: int) -> None:
    """Note a call that imported and loaded nothing. After enough of them, the next are put off."""
    function.wasted += steps + _STEPS_OF_A_CALL
    if function.wasted > _MAX_WASTED_STEPS and weigh_text(function.snippet.text) != LOADS:
        function.weight = NOTHING


def _imports_when_made(class_text: str) -> bool:
    constructor = class_text.partition("def __init__(")[2].partition(" def ")[0]
    return bool(weigh_text(constructor))


def is_loader(value: Value) -> bool:
    """Tell whether a value is one of the standard library's loaders, under whatever name."""
    return _weigh_standard(value) == LOADS


def _weigh_standard(value: Value) -> int:
    """Weigh a function of the standard library by its own name, which an alias hides."""
    return weigh_text(getattr(value, "name", "") + "(")


def _peek(dotted: str, frame: Frame) -> Value:
    """Return what a dotted name means, if that takes no work."""
    first, *rest = dotted.split(".")
    value = frame.names.get(first)
    if value is None:
        value = _member(frame.module, first)
    for name in rest:
        if isinstance(value, Class):
            return value if weigh(value) == LOADS else None
        if not isinstance(value, PyModule) or value.is_standard:
            return None
        value = _member(value, name)
    return value


def _member(module: PyModule, name: str) -> Value:
    for holder in (module, *module.stars):
        if name in holder.names:
            return holder.names[name]
    return None
