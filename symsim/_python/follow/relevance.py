"""Tells from its text whether a statement could lead to native code. Most cannot."""

from __future__ import annotations

import re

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
_LOAD = re.compile(
    r"(?:CDLL|PyDLL|WinDLL|OleDLL|dlopen|dlopenflags|LoadLibrary\w*|DllDirector\w+"
    r"|add_dll_directory|load_\w{0,12}library|load_dynamic|exec_module|load_module)\(|dll\.\w"
    r"|DLL[,)]|module_from_spec\("
)
_IMPORT = re.compile(r"(?m)(?:^|[:;])[ \t]*+(?:import [\w.]+|from [\w. ]+ import\b)")
_STATE_WORDS = (
    "import_module(",
    "__import__(",
    "exec(",
    "sys.path",
    "sys.modules[",
    "modules.pop(",
    "__path__",
)
_SETS_VARIABLE = re.compile(r"environ(?:\[[^\]\n]*\] *\+?=[^=]|\.(?:setdefault|update|pop)\()")
_CALLED = re.compile(r"(?<![\w.])([A-Za-z_][\w.]*+)\(")
_LOADER_NAME = re.compile(r"(?i)(?:\b|_|pre)load(?!s\b|er)|import|dll")


def weigh_text(text: str) -> int:
    """Return what a text does by itself: LOADS, IMPORTS (or steers them) or NOTHING."""
    for word in _LOAD_WORDS:
        if word in text:
            if _LOAD.search(text):
                return LOADS
            break
    if "import" in text and _IMPORT.search(text):
        return IMPORTS
    for word in _STATE_WORDS:
        if word in text:
            return IMPORTS
    return IMPORTS if "environ" in text and _SETS_VARIABLE.search(text) else NOTHING


def matters(text: str, frame: Frame) -> bool:
    """Tell whether a top-level statement has to be followed at once."""
    if weigh_text(text):
        return True
    if ".argtypes" in text or ".restype" in text:  # the first use of a library may load it
        return True
    if "(" not in text:
        return False
    for name in set(_CALLED.findall(text, 0, _SCANNED)):
        callee = _peek(name, frame)
        if isinstance(callee, Function | Class):
            if weigh(callee):
                return True
        elif _LOADER_NAME.search(name.rpartition(".")[2]) or _is_alias_of_loader(callee):
            return True
    return False


def weigh(callee: Function | Class, depth: int = 0) -> int:
    """Return what a call could do, with the functions that it calls by name."""
    if callee.weight is None:
        text = callee.snippet.text
        weight = weigh_text(text)
        if isinstance(callee, Class):
            callee.weight = weight if weight == LOADS or _imports_when_made(text) else NOTHING
            return callee.weight
        if not callee.scope.module.is_standard and (" global " in text or "\tglobal " in text):
            weight = max(weight, IMPORTS)
        if depth >= _MAX_DEPTH:
            return weight
        callee.weight = weight  # also ends recursion
        for name in set(_CALLED.findall(text, 0, _SCANNED)) if weight < LOADS else ():
            inner = _peek(name, callee.scope)
            if isinstance(inner, Function | Class):
                found = weigh(inner, depth + 1)
                if found == LOADS or inner.scope.module is callee.scope.module:
                    callee.weight = max(callee.weight, found)
            elif _is_alias_of_loader(inner):
                callee.weight = LOADS
    return callee.weight


def note_waste(function: Function, steps: int) -> None:
    """Note a call that imported and loaded nothing. After enough of them, the next are put off."""
    function.wasted += steps + _STEPS_OF_A_CALL
    if function.wasted > _MAX_WASTED_STEPS and weigh_text(function.snippet.text) != LOADS:
        function.weight = NOTHING


def _imports_when_made(class_text: str) -> bool:
    constructor = class_text.partition("def __init__(")[2].partition(" def ")[0]
    return bool(weigh_text(constructor))


def _is_alias_of_loader(value: Value) -> bool:
    return bool(_LOAD.search(getattr(value, "name", "") + "("))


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
