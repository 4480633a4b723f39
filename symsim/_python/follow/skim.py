"""Goes through the top level of a module, and puts off all that cannot lead to native code."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Mapping

from symsim._python.follow.relevance import LOADS, matters, weigh_text
from symsim._python.follow.source import Snippet, parse, split_statements
from symsim._python.follow.state import STEPS_OF_A_STATEMENT
from symsim._python.follow.statements import Statements
from symsim._python.follow.values import (
    UNKNOWN,
    Class,
    Deferred,
    Frame,
    Function,
    OutOfStepsError,
    Pending,
    RaisedError,
    Value,
)

_MAX_FORCE_DEPTH = 25
_STEPS_OF_A_VALUE = 2_000
_MAX_VALUE_TEXT = 20_000

_END = r"[ \t]*+(?>(?:#[^\n]*+|\s++)*)"
_DEFINITION = re.compile(r"(?:async +)?(def|class) +(\w+)")
_FROM = re.compile(rf"from +([\w.]+) +import *(?:\(([\w\s,]*+)\)|([\w ,*]++)){_END}")
_IMPORT = re.compile(rf"import +([\w.]+)(?: +as +(\w+))?{_END}")
_NEVER_RUNS = re.compile(r"""if (?:(?:\w+\.)?_?TYPE_CHECKING|__name__ == ["']__main__["']):""")
_ASSIGNED = re.compile(r"(\w+) *(?::[^=\n]*)?=(?!=)")
_BOUND = re.compile(
    r"(?m)^[ \t]*+(?:(?:def|class) +(\w+)|(?:for +)?\(?(\w++(?:, *\w++){0,20})\)?"
    r"(?: +in | *+(?::[^=\n]*+|[-+|&]|\[[^\n\]]*+\] *+)?=(?!=)"
    r"|\.(?:append|extend|insert|add|update|remove|setdefault)\())"
)
_ACTIVE_CLASS = re.compile(
    r"\n(?:    |  |\t)(?:import |from [\w.]+ import|try:|\w+ = [^\n]*(?:DLL|dll))"
)
_IMPORT_LINE = re.compile(r"(?m)^[ \t]*+((?:import|from) [^\n(]*+(?:\([^)]*+\))?)")


class Skim(Statements):
    """The layer that reads whole files."""

    force_depth = 0

    def run_top_level(self, whole: Snippet, frame: Frame) -> None:
        """Follow the statements of a module or a class body."""
        decorators, names = "", frame.names
        # A method sees the names around its class, not those in it.
        scope = frame if frame.parent is None else frame.parent
        for offset, text in split_statements(whole.text):
            if text[0] == "@":
                decorators += text
                continue
            if definition := _DEFINITION.match(text):
                snippet = whole.part(offset, text)
                if definition[1] == "def":
                    names[definition[2]] = Function(snippet, scope, decorators)
                    if decorators and frame.parent is None:
                        self._decorate(decorators, definition[2], snippet, frame)
                else:
                    names[definition[2]] = made = Class(snippet, scope)
                    if _ACTIVE_CLASS.search(text):
                        self.members(made)
            elif text[0] not in "#\"'\n" or "import" in text:
                self._follow(whole.part(offset, text), frame)
            decorators = ""

    def force(self, statement: Deferred) -> Mapping[str, Value]:
        if statement.results is not None or self.force_depth >= _MAX_FORCE_DEPTH:
            return statement.results or {}
        statement.results = {}  # a statement that needs its own result learns nothing
        snippet, scope = statement.snippet, statement.scope
        frame = Frame(scope.module, dict(statement.earlier), snippet, parent=scope)
        saved = (self.budget, self.guards, self.branches, self.call_depth)
        self.budget, self.guards, self.branches, self.call_depth = _STEPS_OF_A_VALUE, [], 0, 0
        self.force_depth += 1
        try:
            if body := len(snippet.text) <= _MAX_VALUE_TEXT and parse(snippet.text):
                self.run_body(body, frame)
                statement.results = frame.names
        except (RaisedError, OutOfStepsError):
            pass
        finally:
            self.force_depth -= 1
            self.budget, self.guards, self.branches, self.call_depth = saved
        return statement.results

    def members(self, of: Class) -> Mapping[str, Value]:
        if of.names is None:
            of.names = {}
            bases, body = of.snippet.class_parts()
            frame = Frame(of.scope.module, of.names, of.snippet, parent=of.scope)
            match parse(f"_({bases})") if bases else None:
                case [ast.Expr(value=ast.Call(args=listed))]:
                    of.bases = self.evaluate_all(listed, frame) or []
            self.run_top_level(body, frame)
        return of.names

    def _decorate(self, decorators: str, name: str, at: Snippet, frame: Frame) -> None:
        """Call a module's own decorator, which may run the function at once."""
        innermost = decorators.rpartition("@")[2].strip()
        if isinstance(own := frame.names.get(innermost), Function):
            if weigh_text(at.text) == LOADS or (weigh_text(at.text) and not own.wasted):
                own.weight = LOADS
            self._follow(at.part(0, f"{innermost}({name})"), frame)

    def _follow(self, snippet: Snippet, frame: Frame) -> None:
        """Follow one statement. A failure that nothing catches ends only this statement.

        The real import would end there. Going on lets one report hold every fault.
        """
        saved = (self.frame, self.budget, self.doubt)
        frame.snippet, frame.line = snippet, 1
        self.frame, self.budget = frame, STEPS_OF_A_STATEMENT
        try:
            self._dispatch(snippet, frame)
        except RaisedError as error:
            if error.is_about_loading and self.is_caught(error.kinds):
                raise
            self.loads.fail(error, frame.module, max(error.doubt, saved[2]))
        except (OutOfStepsError, RecursionError):
            frame.module.is_dynamic = True
            self.loads.cannot_read(frame.place())
        finally:
            self.frame, self.budget, self.doubt = saved

    def _dispatch(self, snippet: Snippet, frame: Frame) -> None:
        text = snippet.text
        if plain := _FROM.fullmatch(text):
            words = (item.split() for item in (plain[2] or plain[3] or "").split(","))
            self.import_from(plain[1], [(each[0], each[-1]) for each in words if each], frame)
        elif plain := _IMPORT.fullmatch(text):
            self.import_as(plain[1], plain[2], frame)
        elif _NEVER_RUNS.match(text) and "\nel" not in text:
            return
        elif not matters(text, frame):
            self._touch_lazy_packages(text, frame)
            self._defer(snippet, frame)
        elif (body := parse(text)) is not None:
            self.run_block(body, frame)
        else:
            self._guess_imports(snippet, frame)

    def _touch_lazy_packages(self, text: str, frame: Frame) -> None:
        """Follow the imports behind a use such as ``np.random.Generator``."""
        for alias, package in list(frame.module.lazy.items()):
            if alias + "." in text and "def " not in text and '"""' not in text:
                for name in re.findall(rf"""(?<![\w."'`]){alias}\.(\w+)\.\w""", text):
                    if name not in package.names:
                        self.guess(functools.partial(self.attribute, package, name))

    def _defer(self, snippet: Snippet, frame: Frame) -> None:
        text, names = snippet.text, frame.names
        if (single := _ASSIGNED.match(text)) and "\n" not in single[0]:
            rest = text[single.end() : single.end() + 200].partition("\n")[0]
            bound = (
                [single[1], *re.findall(r"(?:^|= ) ?(\w+) (?==)", rest)]
                if "= " in rest
                else [single[1]]
            )
        else:
            found = (name or listed for name, listed in _BOUND.findall(text))
            bound = [name.strip() for listed in found for name in listed.split(",")]
        if bound:
            statement = Deferred(snippet, frame, {n: names[n] for n in bound if n in names})
            for name in bound:
                names[name] = Pending(statement, name)

    def _guess_imports(self, snippet: Snippet, frame: Frame) -> None:
        """Take the imports of a statement that cannot be parsed, as guesses."""
        frame.module.is_dynamic = True
        if weigh_text(snippet.text) == LOADS:
            self.loads.cannot_read(frame.place())
        for names in _BOUND.findall(snippet.text):
            frame.names.update(dict.fromkeys(re.findall(r"\w+", " ".join(names)), UNKNOWN))
        for line in _IMPORT_LINE.findall(snippet.text):
            self._one_of([parse(line) or (), ()], frame)
