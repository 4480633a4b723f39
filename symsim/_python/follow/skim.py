"""Goes through the top level of a module, and puts off all that cannot lead to native code."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from symsim._python.finder import Finder
from symsim._python.follow.exceptions import Exceptions
from symsim._python.follow.loads import Loads
from symsim._python.follow.reach import Reach
from symsim._python.follow.relevance import LOADS, called_names, matters, weigh, weigh_text
from symsim._python.follow.source import (
    KEPT_FILES,
    MAX_VALUE_TEXT,
    Snippet,
    bound_names,
    parse,
    split_exactly,
    split_statements,
)
from symsim._python.follow.state import STEPS_OF_A_STATEMENT
from symsim._python.follow.values import (
    UNKNOWN,
    Class,
    Deferred,
    Frame,
    Function,
    OutOfStepsError,
    Pending,
    PyModule,
    RaisedError,
    Statement,
    Value,
)

_MAX_FORCE_DEPTH = 25
_STEPS_OF_A_VALUE = 2_000

_END = r"[ \t]*+(?>(?:#[^\n]*+|\s++)*)"
_DEFINITION = re.compile(r"(?:async +)?(def|class) +(\w+)")
_FROM = re.compile(rf"from +([\w.]+) +import *(?:\(([\w\s,]*+)\)|([\w ,*]++)){_END}")
_IMPORT = re.compile(rf"import +([\w.]+)(?: +as +(\w+))?{_END}")
_NEVER_RUNS = re.compile(r"""if (?:(?:\w+\.)?_?TYPE_CHECKING|__name__ == ["']__main__["']):""")
_DOCSTRING = re.compile(r"""(?:\s++|#[^\n]*+)*+[rRuU]?(\"\"\"|''')""")
_INDENT = re.compile(r"\n([ \t]+)[^\s#]")
# Decorators that call nothing, and that ``Attributes.inherited`` reads from the text.
_PLAIN_DECORATOR = (
    r"@(?:\w+\.)?(?:(?:cached_)?property|(?:static|class|abstract)method|overload|final|override"
    r"|contextmanager|dataclass|setter|deleter)\b"
)
_PLAIN_DECORATORS = re.compile(rf"(?:{_PLAIN_DECORATOR}[^\n]*\s*)+")
_IMPORTS_IN_CLASS = re.compile(r"\n(?:    |  |\t)(?:import |from [\w.]+ import|try:)")
_BASE = re.compile(r"[\w.]+")
_HAS_CALL = re.compile(r"\((?<=\w\()")
_MAY_ACT = re.compile(r"[(@]|import|del |=.*[.\[]|[.\[].*=|\n\s+[\w.]+[.\[]")
_CALL_IN_DEFAULT = re.compile(r"def \w+\([^)]*=[\w. ]+\(")
_IMPORT_LINE = re.compile(r"(?m)^[ \t]*+((?:import|from) [^\n(]*+(?:\([^)]*+\))?)")


_Follower = Callable[[Snippet, Frame], None]


class _MiscutError(Exception):
    """A piece of source that has to be followed cannot be parsed by itself."""


class Skim(Exceptions):
    """The layer that reads whole files."""

    force_depth = 0

    def __init__(self, finder: Finder, loads: Loads) -> None:
        super().__init__(finder, loads)
        # The budgets of the statements in progress that only a survey said to follow.
        self._allowed: dict[Snippet, int] = {}

    def run_top_level(self, whole: Snippet, frame: Frame) -> None:
        """Follow the statements of a module or a class body."""
        stop = self._run_pieces(whole, split_statements(whole.text), frame, may_stop=True)
        if stop is not None:
            pieces = split_exactly(whole.text) or list(split_statements(whole.text))
            first = max((at for at, piece in enumerate(pieces) if piece[0] <= stop), default=0)
            while first and pieces[first - 1][1].startswith("@"):
                first -= 1
            self._run_pieces(whole, pieces[first:], frame, may_stop=False)

    def _run_pieces(
        self, whole: Snippet, pieces: Iterable[tuple[int, str]], frame: Frame, *, may_stop: bool
    ) -> int | None:
        """Follow statements. Return the offset of one that cannot be parsed, if that stops it."""
        start = None  # of the decorators
        guards = tuple(self.guards)
        dispatch = functools.partial(self._dispatch, may_stop=may_stop)
        for offset, text in pieces:
            if text[0] == "@":
                start = offset if start is None else start
                continue
            self.clock += 1
            snippet = Snippet(whole.path, text, whole, offset)
            above = "" if start is None else whole.text[start:offset]
            if frame.parent is None:
                frame.module.statement = Statement(
                    snippet, above, frame, self.clock, self.doubt, guards
                )
            if text[0] in "acd" and (definition := _DEFINITION.match(text)):
                decorators = None if start is None else whole.part(start, above)
                self._define(definition, snippet, decorators, frame)
            elif text[0] not in "#\"'\n" or "import" in text or text.rstrip().endswith(")"):
                try:
                    self._follow(snippet, frame, dispatch)
                except _MiscutError:
                    return offset
            start = None
        return None

    def _define(
        self, head: re.Match[str], snippet: Snippet, decorators: Snippet | None, frame: Frame
    ) -> None:
        # A method sees the names around its class, not those in it.
        name, scope = head[2], frame.parent or frame
        above = decorators.text if decorators else ""
        if head[1] == "class":
            made: Class | Function = self.define_class(snippet, scope)
        elif (".setter" in above or ".deleter" in above) and name in frame.names:
            return self._define_setter(Function(snippet, scope))
        else:
            made = Function(snippet, scope, above)
            if frame.module.names_a_loader and _CALL_IN_DEFAULT.match(snippet.text):
                self.skip(snippet.part(0, snippet.text.partition(":\n")[0][4:]), frame)
        self.bind(name, made, frame)
        if decorators is None or frame.module.is_standard or _PLAIN_DECORATORS.fullmatch(above):
            return None
        if self.steps_for(frame.module) or self._is_own_decorator(above, made, frame):
            self._follow(decorators.part(0, f"{above}{name}"), frame, self._run_decorators)
        else:
            self.give_up(None, decorators, 1, frame.module)
        return None

    def _define_setter(self, setter: Function) -> None:
        """Assignments do not call setters here, so one that loads is accounted for at once."""
        if weigh_text(setter.text) == LOADS:
            self.skip(setter.snippet, setter.scope)

    def _is_own_decorator(self, above: str, made: Value, frame: Frame) -> bool:
        """Tell whether the innermost decorator is the module's own, and matters at a glance."""
        own = frame.names.get(above.rpartition("@")[2].strip())
        if not isinstance(own, Function) or not isinstance(made, Function) or frame.parent:
            return False
        if (weight := weigh_text(made.text)) and (weight == LOADS or not own.wasted):
            own.weight = LOADS  # it may run the function at once
        return bool(weigh(own))

    def _run_decorators(self, snippet: Snippet, frame: Frame) -> None:
        """Follow decorators if they matter. The text ends with the name that they are above."""
        above, _, name = snippet.text.rpartition("\n")
        made = frame.names[name]
        if self._is_own_decorator(above, made, frame) or self._is_suspect(snippet, frame):
            match parse(f"{above}\ndef _(): pass"):
                case [ast.FunctionDef(decorator_list=listed)]:
                    self.bind(name, self.decorate(made, listed, frame), frame)
                case _:
                    self.skip(snippet, frame)

    def define_class(self, snippet: Snippet, frame: Frame) -> Class:
        made = Class(snippet, frame, self.now)
        if self.as_of is not None or (frame.module.is_standard and "import" not in snippet.text):
            return made
        if not self.steps_for(frame.module):
            if "import " in snippet.text and _IMPORTS_IN_CLASS.search(snippet.text):
                self._run_class(made)
            else:
                self.give_up(None, snippet, 1, frame.module)
            return made
        bases, start = snippet.class_head()
        actions = _actions_of_class(snippet.text, start)
        if bases:
            self._account_for_hooks(made, bases, frame)
        if _MAY_ACT.search(actions):
            # Its body may call the functions that it has just defined.
            calls_own = any(f"def {n}(" in snippet.text for n in called_names(actions))
            whole = snippet.part(0, snippet.text if calls_own else actions)
            if ("import" in actions and weigh_text(actions)) or self._is_suspect(whole, frame):
                self._run_class(made)
        return made

    def _account_for_hooks(self, made: Class, bases: str, frame: Frame) -> None:
        """Account for a metaclass or an ``__init_subclass__``, which a class statement calls."""
        for word in _BASE.findall(bases):
            first, *rest = word.split(".")
            base = self.peek(first, frame, None)
            for name in rest:
                base = self.member(base, name) if isinstance(base, PyModule) else None
            if isinstance(base, Class):
                is_meta = f"metaclass={word}" in bases
                made.has_hook |= (
                    is_meta or base.has_hook or "__init_subclass__" in base.snippet.text
                )
        if made.has_hook:
            reach = self.survey_values([made], ["__init_subclass__"])
            self.give_up(reach, made.snippet, 1, frame.module)

    def force(self, statement: Deferred) -> Mapping[str, Value]:
        if statement.results is not None or self.force_depth >= _MAX_FORCE_DEPTH:
            return statement.results or {}
        statement.results = {}  # a statement that needs its own result learns nothing
        snippet, scope = statement.snippet, statement.scope
        frame = Frame(scope.module, dict(statement.earlier), snippet, parent=scope)
        saved = (self.budget, self.floor, self.guards, self.branches, self.calls, self.as_of)
        self.budget, self.floor, self.guards, self.branches = _STEPS_OF_A_VALUE, 0, [], 0
        self.calls, self.as_of = (), statement.clock
        also_saved = (self.doubt, self.importing, self.blind)
        self.doubt, self.importing = scope.module.doubt, scope.module
        self.force_depth += 1
        try:
            if body := len(snippet.text) <= MAX_VALUE_TEXT and parse(snippet.text):
                self.run_body(body, frame)
                statement.results = dict(frame.names)
                frame.names.clear()  # a function that it defined sees the module's variables
        except (RaisedError, OutOfStepsError):
            pass
        finally:
            self.force_depth -= 1
            self.budget, self.floor, self.guards, self.branches, self.calls, self.as_of = saved
            self.doubt, self.importing, self.blind = also_saved
        return statement.results

    def follow_late(self, statement: Statement, functions: frozenset[str]) -> bool:
        """Follow a statement that was skipped, as of its own time, and these ``functions`` in full.

        Tell whether that came to an end.
        """
        scope, above = statement.frame, statement.decorators
        frame = Frame(scope.module, {}, statement.snippet, parent=scope)
        body = parse(above + statement.snippet.text)
        saved = (self.guards, self.as_of, self.doubt, self.importing, self.budget)
        self.guards, self.as_of, self.doubt = [*statement.guards], statement.clock, statement.doubt
        self.importing, self.budget = scope.module, STEPS_OF_A_STATEMENT
        self.on_way_to_load, self.has_lost_the_way = functions, body is None
        try:
            self.run_body(body or (), frame)
            for made in frame.names.values():
                if isinstance(made, Class):
                    self._run_class(made)
        except RaisedError as error:
            if not self.is_caught(error.kinds):
                self.loads.fail(error, scope.module, max(error.doubt, statement.doubt))
        except (OutOfStepsError, RecursionError):
            self.has_lost_the_way = True
        finally:
            self.guards, self.as_of, self.doubt, self.importing, self.budget = saved
            self.on_way_to_load = frozenset()
        return not self.has_lost_the_way

    def members(self, of: Class) -> Mapping[str, Value]:
        if of.names is not None:
            return of.names
        as_of, self.as_of = self.as_of, of.clock
        try:
            return self._run_class(of)
        finally:
            self.as_of = as_of

    def _run_class(self, of: Class) -> Mapping[str, Value]:
        of.names = {}
        bases, body = of.snippet.class_parts()
        frame = Frame(of.scope.module, of.names, of.snippet, parent=of.scope)
        match parse(f"_({bases})") if bases else None:
            case [ast.Expr(value=ast.Call(args=listed))]:
                of.bases = self.evaluate_all(listed, frame) or []
        self.run_top_level(body, frame)
        return of.names

    def _follow(self, snippet: Snippet, frame: Frame, run: _Follower) -> None:
        """Follow one statement. A failure that nothing catches ends only this statement.

        The real import would end there. Going on lets one report hold every fault.
        """
        saved = (self.frame, self.budget, self.floor, self.calls)
        doubt, progress = self.doubt, (len(self.modules), self.loads.attempts)
        frame.snippet, frame.line = snippet, 1
        self.frame, self.budget, self.floor, self.calls = frame, STEPS_OF_A_STATEMENT, 0, ()
        try:
            run(snippet, frame)
        except RaisedError as error:
            is_caught = self.is_caught(error.kinds)
            if error.is_about_loading and is_caught:
                raise
            if is_caught and error.place and not frame.module.is_standard:
                doubt += 1  # the module may end here, though we may have misread it
            else:
                self.loads.fail(error, frame.module, max(error.doubt, doubt))
            if not (error.is_about_loading or error.place):
                self._abandon_statement(snippet, frame)
        except (OutOfStepsError, RecursionError):
            frame.module.is_dynamic = True
            if snippet not in self._allowed:
                self.loads.cannot_read(frame.place())
            self.budget, self.floor, self.calls = 0, 0, ()
            self._abandon_statement(snippet, frame)
        finally:
            allowed = self._allowed.pop(snippet, None)
            if allowed and progress == (len(self.modules), self.loads.attempts):
                self.charge(frame.module, allowed - self.budget)
            self.frame, self.budget, self.floor, self.calls = saved
            self.doubt = doubt

    def _abandon_statement(self, snippet: Snippet, frame: Frame) -> None:
        self.skip(snippet, frame)
        for name in bound_names(snippet.text):
            self.bind(name, UNKNOWN, frame)

    def _dispatch(self, snippet: Snippet, frame: Frame, *, may_stop: bool) -> None:
        text = snippet.text
        if text[0] == "f" and (taken := _read_from_import(text)):
            if not self.put_off_import(*taken, frame):
                self.import_from(*taken, frame)
        elif plain := _IMPORT.fullmatch(text):
            if not self.put_off_import(plain[1], [("", plain[2] or "")], frame):
                self.import_as(plain[1], plain[2], frame)
        elif _NEVER_RUNS.match(text) and "\nel" not in text:
            return
        elif not (matters(text, frame) or self._is_suspect(snippet, frame)):
            self._touch_lazy_packages(text, frame)
            self._defer(snippet, frame)
        elif (body := parse(text)) is not None:
            self.run_block(body, frame)
        elif may_stop:
            raise _MiscutError
        else:
            self._guess_imports(snippet, frame)

    def _is_suspect(self, snippet: Snippet, frame: Frame) -> bool:
        """Tell whether a survey says to follow a statement. If not, account for skipping it."""
        text, module = snippet.text, frame.module
        if any(name in text for name in self.on_way_to_load):
            return True
        if self.as_of is None and not self.steps_for(module):
            self.account(None, snippet, frame)
            return False
        may_act = "(" in text or "." in text or "[" in text or text[0] == "@" or "raise " in text
        if self.as_of is not None or not (may_act or module.has_lazy_imports or "del " in text):
            return False
        is_long = len(text) > MAX_VALUE_TEXT
        if is_long and not _HAS_CALL.search(text):
            return False  # a table of constants
        reach = None if is_long else self.survey_text(text, frame, until_suspect=True)
        if reach and (reach.may_load or _may_decide_a_load(reach, text, module)):
            self.budget = self.steps_for(module) + _STEPS_OF_A_VALUE
            self._allowed[snippet] = self.budget
            return True
        self.account(reach, snippet, frame)
        return False

    def _touch_lazy_packages(self, text: str, frame: Frame) -> None:
        """Follow the imports behind a use such as ``np.random.Generator``."""
        for alias, package in list(frame.module.lazy.items()):
            if alias + "." in text and "def " not in text and '"""' not in text:
                for name in re.findall(rf"""(?<![\w."'`]){alias}\.(\w+)\.\w""", text):
                    if name not in package.names:
                        self.guess(functools.partial(self.attribute, package, name))

    def _defer(self, snippet: Snippet, frame: Frame) -> None:
        if bound := bound_names(snippet.text):
            earlier = {name: frame.names[name] for name in bound if name in frame.names}
            statement = Deferred(snippet, frame, earlier, self.now)
            for name in bound:
                self.bind(name, Pending(statement, name), frame)

    def _guess_imports(self, snippet: Snippet, frame: Frame) -> None:
        """Take the imports of a statement that cannot be parsed, as guesses."""
        frame.module.is_dynamic = True
        if not frame.module.is_standard:
            self.loads.skip(frame.place(), ())
        self._abandon_statement(snippet, frame)
        for line in _IMPORT_LINE.findall(snippet.text):
            self.one_of([parse(line) or (), ()], frame)


def _may_decide_a_load(reach: Reach, text: str, module: PyModule) -> bool:
    """Tell whether a statement may end the import, or writes to something near a loader."""
    if reach.raises and (reach.names_library or ("raise " in text and "def " not in text)):
        return True
    return module.names_a_loader and reach.writes


@functools.lru_cache(maxsize=8 * KEPT_FILES)
def _read_from_import(text: str) -> tuple[str, Sequence[tuple[str, str]]] | None:
    """Return the module of a plain ``from`` statement, and each name with its alias."""
    plain = _FROM.fullmatch(text)
    if plain is None:
        return None
    words = map(str.split, (plain[2] or plain[3] or "").split(","))
    return plain[1], [(each[0], each[-1]) for each in words if each]


def _actions_of_class(text: str, start: int) -> str:
    """Return the statements and decorators that run in the body of a class."""
    if docstring := _DOCSTRING.match(text, start):
        start = text.find(docstring[1], docstring.end()) + 3
    indent = _INDENT.search(text, max(start, 0))
    if indent is None:
        return text[start:]
    return "".join(_action_pattern(indent[1]).findall(text, indent.start()))


@functools.lru_cache(maxsize=16)
def _action_pattern(indent: str) -> re.Pattern[str]:
    start = rf"""\n{indent}(?![\s#)"']|def |async def |{_PLAIN_DECORATOR})"""
    return re.compile(rf"{start}[^\n]*+(?>(?:\n+{indent}[ \t)\]}}][^\n]*+)*)")
