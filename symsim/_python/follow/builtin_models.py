"""Python's built-in functions, and the methods of its strings and containers."""

from __future__ import annotations

import builtins
import functools
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import TYPE_CHECKING

from symsim._model.library_names import is_library_name
from symsim._python.follow.registry import FUNCTIONS, LIBRARY_LOADERS, models
from symsim._python.follow.values import (
    ABSENT,
    MAX_VALUE_SIZE,
    UNKNOWN,
    Class,
    External,
    Function,
    Instance,
    Method,
    Native,
    Opaque,
    PyModule,
    RaisedError,
    Record,
    Value,
    compute,
    is_unknown,
)

if TYPE_CHECKING:
    from symsim._python.follow.state import State

NAMES = frozenset(dir(builtins)) | {"WindowsError"}

_TEXT_METHODS = frozenset(
    [
        "casefold",
        "count",
        "decode",
        "encode",
        "endswith",
        "find",
        "index",
        "isalnum",
        "isalpha",
        "isdecimal",
        "isdigit",
        "isidentifier",
        "lower",
        "lstrip",
        "partition",
        "removeprefix",
        "removesuffix",
        "rfind",
        "rindex",
        "rpartition",
        "rsplit",
        "rstrip",
        "split",
        "splitlines",
        "startswith",
        "strip",
        "title",
        "upper",
    ]
)
_CHANGES = frozenset(
    [
        "add",
        "append",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "remove",
        "reverse",
        "sort",
        "update",
    ]
)
_REMOVALS = frozenset(["clear", "discard", "pop", "remove"])
_QUERIES = frozenset(["copy", "count", "difference", "index", "intersection", "union"])
_TYPES = {t.__name__: t for t in (str, bytes, int, bool, float, list, tuple, dict, set)}
# Widths, and fields that reach into an object, are what could make formatting unsafe.
_UNSAFE_FORMAT = re.compile(r"\d{4}|%[^a-z]{0,9}\*|\{[^}]{0,99}[.{\[]")
_MAX_FIELDS = 50
_MAX_RANGE = 1_000


def percent(left: Value, right: Value) -> Value:
    """Apply the ``%`` operator."""
    if isinstance(left, int):
        return left % right
    is_safe = isinstance(left, str) and left.count("%") < _MAX_FIELDS
    return left % right if is_safe and not _UNSAFE_FORMAT.search(left) else UNKNOWN


def text_of(value: Value) -> Value:
    """Return ``str(value)``."""
    if isinstance(value, Record) and value.kind == "exception":
        return value.fields["msg"]
    return str(value) if isinstance(value, str | int | PurePath | None) else UNKNOWN


def exception_kinds(state: State, value: Value, depth: int = 0) -> tuple[str, ...]:
    """Return the name of an exception class, then those above it."""
    if isinstance(value, Class) and depth < 10:
        state.members(value)
        above = exception_kinds(state, value.bases[0], depth + 1) if value.bases else ()
        return (value.snippet.text.partition(":")[0], *above)
    if not isinstance(value, External):
        return ()
    name = value.name.rpartition(".")[2].replace("WindowsError", "OSError")
    known = getattr(builtins, name, None)
    if isinstance(known, type) and issubclass(known, BaseException):
        return tuple(each.__name__ for each in known.__mro__[:-1])
    return (name,)


def attribute(state: State, value: Value, name: str) -> Value:
    """Return a method of a string or container, or a field of a named tuple."""
    if isinstance(value, str | bytes):
        if name in _TEXT_METHODS:
            return Native(functools.partial(compute, getattr(value, name)))
        if isinstance(value, str) and name in ("format", "join", "replace"):
            return Native(functools.partial(_build_text, state, value, name))
    elif isinstance(value, dict):
        return Native(functools.partial(_use_dict, state, value, name), value)
    elif isinstance(value, list | set) and name in _CHANGES and hasattr(value, name):
        return Native(functools.partial(_change, state, value, name), value)
    elif name in getattr(value, "_fields", ()):
        return getattr(value, name)
    elif name in _QUERIES and hasattr(value, name):
        query = _pure(getattr(type(value), name))
        return Native(functools.partial(query, state, value), value)
    elif isinstance(value, list | set) and name.endswith(("update", "item__")):
        state.forget_items(value)
    return UNKNOWN


def _build_text(state: State, text: str, method: str, /, *args: Value, **options: Value) -> Value:
    if method == "join":
        items = state.items_of(args[0])
        repeats, args = len(items or ()) * len(text), (items,)
    elif method == "replace":
        repeats = (text.count(args[0]) + 1) * len(args[1])
    else:
        repeats = MAX_VALUE_SIZE * bool(
            text.count("{") > _MAX_FIELDS or _UNSAFE_FORMAT.search(text)
        )
    return compute(getattr(text, method), *args, **options) if repeats < MAX_VALUE_SIZE else UNKNOWN


def _use_dict(
    state: State, held: dict[Value, Value], method: str, /, *args: Value, **more: Value
) -> Value:
    if method in ("keys", "values", "items", "copy"):
        state.spend(len(held) // 20)
        result = held.copy() if method == "copy" else list(getattr(held, method)())
        if state.is_incomplete(held):
            state.forget_items(result)
        elif state.is_doubtful(held):
            state.mark_doubtful(result)
        return result
    if method in ("get", "setdefault", "pop") and isinstance(key := args[0], str | int):
        default = args[1] if args[1:] else more.get("default")
        is_known = not (state.is_incomplete if key in held else state.is_doubtful)(held, key)
        found = held.get(key, default if args[1:] or method != "pop" else UNKNOWN)
        if method == "setdefault" and key not in held:
            set_item(state, held, key, default)
        elif method == "pop" and key in held:
            set_item(state, held, key, ABSENT)
        return found if is_known else state.lose(found)
    if method == "update" and all(isinstance(a, dict) and not state.is_doubtful(a) for a in args):
        for key, value in dict(*args, **more).items():
            set_item(state, held, key, value)
        return None
    if method in (*_CHANGES, "popitem", "setdefault", "__setitem__", "__delitem__"):
        state.forget_items(held)
    return UNKNOWN


def set_item(state: State, held: dict[Value, Value], key: Value, value: Value) -> None:
    """Set an item of a dictionary, or with ``ABSENT`` remove it."""
    if held is not state.modules:
        if state.as_of is not None and held is state.environ:
            return
        state.note_change(held, key)
        if state.doubt > state.importing.doubt:  # it may as well keep what it had
            if key in held and value is not ABSENT:
                value = state.either(held[key], value)
            else:
                state.forget_items(held)
                value = UNKNOWN if value is ABSENT or held is state.environ else value
    if value is ABSENT:
        held.pop(key, None)
    else:
        held[key] = value


def extend_path(state: State, index: int, folders: list[Value]) -> None:
    """Insert folders in ``sys.path``. A folder that is there twice is searched once."""
    known = [each for each in folders if isinstance(each, str | PurePath)]
    state.has_unseen_finder |= len(known) < len(folders)
    whole = [*state.path[:index], *known, *state.path[index:]]
    state.spend(len(whole) // 20)
    state.path[:] = dict.fromkeys(whole)


def _change(state: State, held: Value, method: str, /, *args: Value, **options: Value) -> Value:
    unsure, is_open = state.doubt > state.importing.doubt, False
    if method in ("extend", "update"):
        items = state.items_of(args[0])
        unsure |= state.is_doubtful(args[0])
        is_open, args = items is None, (items or [],)
    if held is state.path and method in ("append", "extend", "insert"):
        added = args[0] if method == "extend" else [args[-1]]
        extend_path(state, args[0] if method == "insert" else len(held), added)
        return None
    state.note_change(held)
    if held is not state.path and (unsure or state.is_doubtful(held)) and method in _REMOVALS:
        state.mark_doubtful(held)
        return UNKNOWN
    if len(held) > MAX_VALUE_SIZE:
        result = UNKNOWN
    elif method in ("append", "extend", "insert"):
        result = getattr(held, method)(*args)
    else:
        result = compute(lambda own, *rest: getattr(own, method)(*rest), held, *args)
    if is_open or (result is UNKNOWN and method not in ("sort", "pop")):
        state.forget_items(held)
    elif (unsure or options or result is UNKNOWN) and held is not state.path:
        state.mark_doubtful(held)
    return result


def _pure(operation: Callable[..., Value]) -> Callable[..., Value]:
    def run(state: State, /, *args: Value) -> Value:
        return UNKNOWN if any(map(state.is_doubtful, args)) else compute(operation, *args)

    return run


def _over_items(operation: Callable[..., Value], *, inspects: bool) -> Callable[..., Value]:
    """Model a function of one iterable. One that only moves the items can take unknown ones."""

    def run(state: State, source: Value = (), /, **options: Value) -> Value:
        items = state.items_of(source)
        if items is None:
            return UNKNOWN
        keyed = options.get("key") is not None  # the order is then lost, but not the items
        state.lose(options.pop("key", None))
        result = compute(operation, items, **options) if inspects else operation(items)
        if state.is_doubtful(source) or keyed:
            if not isinstance(result, list | set | tuple):
                return UNKNOWN
            result = list(result)
            state.mark_doubtful(result)
            if state.is_incomplete(source):
                state.forget_items(result)
        return result

    return run


FUNCTIONS.update({f"builtins.{f.__name__}": _pure(f) for f in (int, len, abs, divmod)})
FUNCTIONS.update(
    {f"builtins.{f.__name__}": _over_items(f, inspects=True) for f in (set, frozenset, sorted)}
)
FUNCTIONS.update(
    {
        "builtins.list": _over_items(list, inspects=False),
        "builtins.iter": _over_items(list, inspects=False),
        "builtins.tuple": _over_items(tuple, inspects=False),
        "builtins.reversed": _over_items(lambda items: items[::-1], inspects=False),
        "builtins.enumerate": _over_items(lambda items: list(enumerate(items)), inspects=False),
        "builtins.zip": _pure(lambda *lists: list(zip(*lists, strict=False))),
        "builtins.min": _pure(min),
        "builtins.max": _pure(max),
        "builtins.str": lambda _state, value="": text_of(value),
        "builtins.dict": lambda state, source=(), /, **more: (
            UNKNOWN if state.is_doubtful(source) else compute(dict, source, **more)
        ),
        "builtins.print": lambda *_args, **_options: None,
    }
)


@models("builtins.range")
def _range(state: State, *ends: Value) -> Value:
    whole = range(*ends)
    items = list(whole[:_MAX_RANGE])
    if whole[_MAX_RANGE:]:
        state.forget_items(items)
    return items


@models("builtins.bool")
def _bool(state: State, value: Value = False) -> Value:
    known = state.truth(value)
    return UNKNOWN if known is None else known


def _any_or_all(state: State, source: Value, *, decisive: bool) -> Value:
    items = state.items_of(source)
    if items is None or state.is_doubtful(source):
        return UNKNOWN
    answers = set(map(state.truth, items))
    return decisive if decisive in answers else UNKNOWN if None in answers else not decisive


FUNCTIONS["builtins.any"] = functools.partial(_any_or_all, decisive=True)
FUNCTIONS["builtins.all"] = functools.partial(_any_or_all, decisive=False)


@models("builtins.next")
def _next(state: State, source: Value, default: Value = UNKNOWN) -> Value:
    items = state.items_of(source)
    if isinstance(source, list) and source and not state.is_doubtful(source):
        state.note_change(source)
        return source.pop(0)  # the list stands for an iterator
    if items is None or state.is_incomplete(source):
        return UNKNOWN
    return items[0] if items else default


@models("builtins.map")
def _map(state: State, function: Value, source: Value) -> Value:
    items = state.items_of(source)
    state.spend(len(items or ()))
    if items is None or state.is_doubtful(source):
        return UNKNOWN
    return [state.call(function, [item], {}) for item in items]


@models("builtins.filter")
def _filter(state: State, test: Value, source: Value) -> Value:
    items = state.items_of(source)
    if items is None:
        return UNKNOWN
    answers = list(map(state.truth, items if test is None else _map(state, test, items)))
    kept = [item for item, answer in zip(items, answers, strict=True) if answer is not False]
    if None in answers or state.is_doubtful(source):
        state.mark_doubtful(kept)
    return kept


@models("builtins.getattr")
def _getattr(state: State, holder: Value, name: Value, default: Value = ABSENT) -> Value:
    if not isinstance(name, str):
        return state.lose(holder, methods=["*"])
    if isinstance(holder, External) and holder.name in LIBRARY_LOADERS and is_library_name(name):
        return state.call(state.attribute(holder, "LoadLibrary"), [name], {})
    value = state.attribute(holder, name)
    if value is UNKNOWN and default is not ABSENT:
        state.lose(default)
    if value is ABSENT and default is ABSENT:
        raise RaisedError(["AttributeError"])
    return default if value is ABSENT else value


@models("builtins.hasattr")
def _hasattr(state: State, holder: Value, name: Value) -> Value:
    is_flag = isinstance(name, str) and (name[:1] == "_" or name.isupper()) and name not in NAMES
    is_builtins = isinstance(holder, PyModule) and holder.name == "builtins"
    if is_flag and is_builtins and name not in holder.names:
        return False  # a flag that only a build script or an embedding program sets
    value = state.attribute(holder, name) if isinstance(name, str) else UNKNOWN
    if isinstance(value, External) and value.name in FUNCTIONS:
        return True
    return UNKNOWN if is_unknown(value) else value is not ABSENT


@models("builtins.setattr")
def _setattr(state: State, holder: Value, name: Value, value: Value) -> None:
    if isinstance(name, str):
        state.set_attribute(holder, name, value)
    else:
        state.lose(value)


FUNCTIONS["builtins.delattr"] = lambda state, holder, name: _setattr(state, holder, name, UNKNOWN)
FUNCTIONS["builtins.eval"] = lambda state, text, *_scopes: state.run_unseen(text)


@models("builtins.globals")
def _globals(state: State) -> Value:
    """Return a mapping whose items are the module's variables."""
    module = state.frame.module
    get = Native(functools.partial(_getattr, state, module), module)
    assign = Native(functools.partial(_setattr, state, module), module)

    def update(*sources: Value, **more: Value) -> None:
        for name, value in dict(*sources, **more).items():
            assign.run(name, value)

    fields = {"__getitem__": get, "get": get, "__setitem__": assign, "update": Native(update)}
    return Record("variables", fields)


@models("builtins.isinstance")
def _isinstance(_state: State, value: Value, classes: Value) -> Value:
    if isinstance(value, Opaque | Instance | PyModule | Function | Method | Class):
        return UNKNOWN
    types: list[type | None] = []
    for each in classes if isinstance(classes, tuple) else (classes,):
        name = each.name.rpartition(".")[2] if isinstance(each, External) else ""
        types.append(PurePath if "Path" in name else _TYPES.get(name))
    return isinstance(value, tuple(filter(None, types))) or (UNKNOWN if None in types else False)


@models("builtins.exec")
def _exec(state: State, text: Value, *scopes: Value) -> None:
    if isinstance(text, str) and all(scope is state.frame.names for scope in scopes):
        state.run_text(text)
    else:
        state.run_unseen(text)


@models("builtins.compile")
def _compile(_state: State, text: Value, *_details: Value, **_options: Value) -> Value:
    """Source text stands for its code."""
    return text


@models("builtins.dir")
def _dir(_state: State, holder: Value) -> Value:
    """Of the standard library's names only some are known, so the list only answers ``in``."""
    is_standard = isinstance(holder, PyModule) and holder.is_standard
    return Record("dir", {"of": holder}) if is_standard else UNKNOWN
