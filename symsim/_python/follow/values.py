"""The values of a followed program. Strings, numbers, paths and containers stand for themselves."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, NoReturn

import attrs

from symsim._model.steps import SourceLine
from symsim._python.follow.source import Snippet

MAX_VALUE_SIZE = 100_000  # in characters and items, with all that a value holds

Value = Any


class Opaque:
    """A value that Python's own operators refuse, so that they never give a made-up answer."""

    __slots__ = ()

    def _refuse(self, *_others: object) -> NoReturn:
        raise TypeError("the value is not known")

    __eq__ = __ne__ = __bool__ = __repr__ = __format__ = _refuse
    __hash__ = object.__hash__


UNKNOWN = Opaque()
ABSENT = Opaque()  # what a look-up gives for a name that is known not to be there


@attrs.define(eq=False, repr=False)
class External(Opaque):
    """Something in the standard library or an extension module, known only by its dotted name."""

    name: str


@attrs.define(eq=False, repr=False)
class Record(Opaque):
    """An object of the standard library, with the attributes and methods that we model."""

    kind: str
    fields: dict[str, Value] = attrs.Factory(dict)


@attrs.define(eq=False, repr=False)
class Native(Opaque):
    """A function that we model. It may call or change what it ``holds``."""

    run: Callable[..., Value]
    holds: Value = None
    loads: bool = False


@attrs.define(eq=False, repr=False)
class PyModule:
    """A module. ``stars`` are the modules that it imported ``*`` from.

    ``lazy`` are the packages that it has names for, and that import submodules on first use.
    Unless it is of the standard library, it keeps its ``source``, the ``statement`` that is being
    followed, and by their text those that are left ``unexamined``.
    """

    name: str
    kind: Literal["source", "extension", "namespace", "opaque"]
    file: str | None = None
    is_standard: bool = False
    doubt: int = 0  # State.doubt when its import began
    is_dynamic: bool = False  # it may have names that no statement of its own shows
    is_running: bool = False
    names_a_loader: bool = False
    has_lazy_imports: bool = False
    source: Snippet | None = None
    statement: Statement | None = None
    unexamined: dict[str, Statement] = attrs.Factory(dict)
    names: dict[str, Value] = attrs.Factory(dict)
    stars: list[PyModule] = attrs.Factory(list)
    lazy: dict[str, PyModule] = attrs.Factory(dict)
    top: str = attrs.Factory(lambda self: self.name.partition(".")[0], takes_self=True)


@attrs.define(eq=False, repr=False)
class Frame:
    """A scope: that of a module, a class body, a call or a comprehension."""

    module: PyModule
    names: dict[str, Value]
    snippet: Snippet
    parent: Frame | None = None
    caller: Frame | None = None
    line: int = 1
    doubt: int = 0  # State.doubt when it was entered
    tries: int = 0  # the try statements that are open in it
    outer_names: frozenset[str] = frozenset()  # declared global or nonlocal
    results: list[Value] = attrs.Factory(list)  # what it may have returned
    on_yield: Callable[[Value], None] | None = None
    owner: Value = None  # for super(): the class and the instance

    def place(self) -> SourceLine:
        return SourceLine(self.snippet.path, self.snippet.line(self.line))

    def holder_of(self, name: str) -> Frame:
        """Return the nearest scope that has a name, or else that of the module."""
        scope = self
        while scope.parent is not None and name not in scope.names:
            scope = scope.parent
        return scope


class Statement(NamedTuple):
    """A top-level statement with any decorators, and the state in which its module came to it."""

    snippet: Snippet
    decorators: str
    frame: Frame
    clock: int
    doubt: int
    guards: Sequence[Sequence[str]]


@attrs.define(eq=False, repr=False)
class Function:
    """A function, parsed at its first call. ``weight`` and ``wasted`` are for ``relevance``."""

    snippet: Snippet
    scope: Frame
    decorators: str = ""
    node: ast.FunctionDef | ast.Lambda | None = None
    weight: int | None = None
    wasted: int = 0

    @property
    def text(self) -> str:
        return ast.unparse(self.node) if isinstance(self.node, ast.Lambda) else self.snippet.text


@attrs.define(eq=False, repr=False)
class Class:
    """A class, whose body is read when one of its attributes is first wanted.

    ``clock`` is when it was defined, and ``assigned`` holds the attributes that were set since.
    """

    snippet: Snippet
    scope: Frame
    clock: int = 0
    assigned: dict[str, Value] = attrs.Factory(dict)
    names: dict[str, Value] | None = None
    methods: frozenset[str] | None = None  # the names after each "def", once they are wanted
    has_hook: bool = False  # defining it calls a metaclass or an __init_subclass__
    bases: list[Value] = attrs.Factory(list)
    weight: int | None = None


@attrs.define(eq=False, repr=False)
class Instance(Opaque):
    """An object of one of the program's classes, with the ``clock`` and ``doubt`` of its making."""

    of: Class
    clock: int = 0
    doubt: int = 0
    names: dict[str, Value] = attrs.Factory(dict)


@attrs.define(eq=False, repr=False)
class Method:
    """A function with its first argument."""

    function: Function
    receiver: Value
    found_in: Class


@attrs.define(eq=False, repr=False)
class Generator(Opaque):
    """A call of a generator function, which runs when it is iterated or entered."""

    function: Function
    body: list[ast.stmt]
    frame: Frame


@attrs.define(eq=False, repr=False)
class Deferred:
    """A statement that cannot load anything. It is followed if a name that it binds is wanted.

    ``earlier`` holds what those names meant before it. It reads other names as they were at
    ``clock``.
    """

    snippet: Snippet
    scope: Frame
    earlier: dict[str, Value]
    clock: int
    results: dict[str, Value] | None = None


@attrs.define(eq=False, repr=False)
class Pending:
    """One name that a deferred statement binds."""

    statement: Deferred
    name: str


@attrs.define(eq=False, repr=False)
class LazyImport:
    """What ``lazy import`` binds. The import happens when the name is first used (PEP 810).

    It stands for ``name`` in the module; or with no name for the module, or its top-level package.
    """

    module: str
    name: str
    scope: Frame
    is_top: bool = False
    result: Value = ABSENT


@attrs.frozen(kw_only=True)
class Absence:
    """A module that is not found. ``folders`` were searched for it, on behalf of ``importer``."""

    name: str
    folders: tuple[str, ...]
    importer: str
    importer_file: str | None
    is_plain: bool  # asked for at a module's top level, where little can be misread


class RaisedError(Exception):
    """An exception in the followed program.

    ``kinds`` names its class and those above it. ``steps`` are the failed loads behind it, and
    ``absent`` the module whose absence is behind it. ``doubt`` is ``State.doubt`` where it began.
    """

    def __init__(self, kinds: Iterable[str], text: Value = UNKNOWN, *, steps: Iterable[int] = ()):
        self.kinds = (*kinds, "Exception", "BaseException")
        self.steps = tuple(steps)
        self.absent: Absence | None = None
        self.doubt = 0
        self.place: SourceLine | None = None  # of its raise statement, in ``package``
        self.package = ""
        self.value = Record("exception", {"args": (text,), "msg": text, "error": self})

    @property
    def is_about_loading(self) -> bool:
        """Whether it is a failure to import or load. Any other may be due to skipped code."""
        return bool(self.steps or self.absent or {"ImportError", "OSError"} & set(self.kinds))


class OutOfStepsError(Exception):
    """An allowance of steps is spent: that of ``call``, or else that of the whole statement."""

    def __init__(self, call: object = None) -> None:
        self.call = call


def is_unknown(value: Value) -> bool:
    """Tell whether a value could be anything, even None."""
    return value is UNKNOWN or isinstance(value, External)


def is_small(value: Value) -> bool:
    """Tell whether Python may compare, hash or print a value without running away."""
    if isinstance(value, str):
        return len(value) <= MAX_VALUE_SIZE
    if value is None or isinstance(value, bool) or (type(value) is int and abs(value) < 1 << 64):
        return True
    pending, size, seen = [value], 0, set()
    while pending and size <= MAX_VALUE_SIZE:
        item = pending.pop()
        size += 25
        if type(item) is str:
            size += len(item)
            continue
        if isinstance(item, list | tuple | dict) and item:
            if id(item) in seen:  # shared parts let a short program build an exponential value
                return False
            seen.add(id(item))
        if isinstance(item, bytes):
            size += len(item)
        elif isinstance(item, list | tuple | set | frozenset):
            pending += item
        elif isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, int):
            size += item.bit_length() * 10
        elif isinstance(item, PurePath):
            size += len(str(item))
    return size <= MAX_VALUE_SIZE


def compute(operation: Callable[..., Value], *operands: Value, **options: Value) -> Value:
    """Apply one of our own pure functions to the program's values; unknown if it cannot be."""
    if not all(map(is_small, operands)) or (options and not is_small(options)):
        return UNKNOWN
    try:
        result = operation(*operands, **options)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        return UNKNOWN
    return result if is_small(result) else UNKNOWN


def merge(one: Value, other: Value) -> Value:
    """Return what a name holds after one of two branches, without knowing which."""
    if one is other or other is ABSENT:
        return one
    if one is ABSENT:
        return other
    if isinstance(one, PyModule | Class) and type(other) is type(one):
        return one  # two implementations of one thing
    simple = isinstance(one, str | int | PurePath) and type(other) is type(one)
    return one if simple and one == other else UNKNOWN
