"""Folds expressions."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

from symsim._python.follow.builtin_models import percent, text_of
from symsim._python.follow.registry import LIBRARY_LOADERS
from symsim._python.follow.skipping import Skipping
from symsim._python.follow.state import CATCH_ALL
from symsim._python.follow.values import (
    ABSENT,
    MAX_VALUE_SIZE,
    UNKNOWN,
    External,
    Frame,
    Function,
    Instance,
    Opaque,
    RaisedError,
    Record,
    Value,
    compute,
    is_small,
    is_unknown,
)

_OPERATORS: dict[type[ast.AST], Callable[..., Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda a, b: a * b if _is_small_product(a, b) else UNKNOWN,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: percent,
    ast.Pow: lambda a, b: a**b if abs(a) <= 16 and 0 <= b <= 128 else UNKNOWN,
    ast.LShift: lambda a, b: a << b if b <= 128 else UNKNOWN,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, container: item in container,
}
_NEGATED: dict[type[ast.AST], type[ast.AST]] = {
    ast.NotEq: ast.Eq,
    ast.NotIn: ast.In,
    ast.IsNot: ast.Is,
}

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(Skipping):
    """The layer that gives expressions their values."""

    def evaluate(self, node: ast.expr, frame: Frame) -> Value:
        value = self._value_of(node, frame)
        if value is UNKNOWN:
            self.blind += 1
        return value

    def evaluate_lazily(self, node: ast.expr, frame: Frame) -> Value:
        """Evaluate an iterable of which the program may take only some items, or none."""
        name = getattr(node.func, "id", None) if isinstance(node, ast.Call) else None
        is_lazy = isinstance(node, ast.GeneratorExp) or name in ("map", "filter")
        return self.perhaps(node, frame) if is_lazy else self.evaluate(node, frame)

    def _value_of(self, node: ast.expr, frame: Frame) -> Value:
        match node:
            case ast.Constant():
                return UNKNOWN if node.value is ... else node.value
            case ast.Name():
                return self.look_up(node.id, frame)
            case ast.Attribute():
                value = self.attribute(self.evaluate(node.value, frame), node.attr)
                if value is ABSENT:
                    raise RaisedError(["AttributeError"])
                return value
            case ast.Call():
                return self.evaluate_call(node, frame)
            case ast.Compare():
                return self._comparison(node, frame)
            case ast.BoolOp():
                return self._and_or(node.values, frame, stops_at=isinstance(node.op, ast.Or))
            case ast.UnaryOp(op=ast.Not()):
                known = self.truth(self.evaluate(node.operand, frame))
                return UNKNOWN if known is None else not known
            case ast.UnaryOp():
                return self.operate(node.op, self.evaluate(node.operand, frame))
            case ast.BinOp():
                left = self.evaluate(node.left, frame)
                return self.operate(node.op, left, self.evaluate(node.right, frame))
            case ast.IfExp():
                return self._choice(node, frame)
            case ast.Subscript():
                holder = self.evaluate(node.value, frame)
                if is_unknown(holder) and self.as_of is not None:
                    return UNKNOWN  # the index was accounted for when the statement was put off
                return self._item(holder, node.slice, frame)
        return self._display(node, frame)

    def operate(self, op: ast.AST, *operands: Value) -> Value:
        if type(op) not in _OPERATORS or any(isinstance(each, Opaque) for each in operands):
            return self.lose(*operands)
        result = compute(_OPERATORS[type(op)], *operands)
        if any(map(self.is_doubtful, operands)):
            if not isinstance(result, list):
                return self.lose(*operands)
            self.mark_doubtful(result)
            if any(map(self.is_incomplete, operands)):
                self.forget_items(result)
        return self.lose(*operands) if result is UNKNOWN else result

    def evaluate_all(self, nodes: Sequence[ast.expr], frame: Frame) -> list[Value] | None:
        """Return the values of a list, with any ``*`` unpacked; None if their number is unknown."""
        self.spend(len(nodes) // 10)
        values: list[Value] = []
        is_known = True
        for node in nodes:
            if isinstance(node, ast.Starred):
                items = self.items_of(source := self.evaluate(node.value, frame))
                values += items or ()
                is_known &= items is not None and not self.is_doubtful(source)
            else:
                values.append(self.evaluate(node, frame))
        if not is_known:
            self.lose(*values)
        return values if is_known else None

    def perhaps(self, node: ast.expr, frame: Frame) -> Value:
        """Evaluate an expression that the program may not reach."""
        return self.guess(lambda: self.evaluate(node, frame))

    def guess(self, action: Callable[[], Value]) -> Value:
        doubt = self.doubt
        self.doubt += 1
        self.guards.append(CATCH_ALL)
        try:
            return action()
        except RaisedError:
            return UNKNOWN
        finally:
            self.guards.pop()
            self.doubt = doubt

    def _display(self, node: ast.expr, frame: Frame) -> Value:
        match node:
            case ast.List() | ast.Tuple() | ast.Set():
                return self._collect(node, self.evaluate_all(node.elts, frame))
            case ast.Dict():
                keys = [UNKNOWN if key is None else self.evaluate(key, frame) for key in node.keys]
                values = self.evaluate_all(node.values, frame) or []
                return self._collect(node, list(zip(keys, values, strict=False)))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node, frame)
            case ast.JoinedStr():
                return compute("".join, [self.evaluate(part, frame) for part in node.values])
            case ast.FormattedValue(format_spec=None, conversion=-1 | 115):  # 115 is !s
                return text_of(self.evaluate(node.value, frame))
            case ast.NamedExpr():
                value = self.evaluate(node.value, frame)
                self.assign(node.target, value, frame)
                return value
            case ast.Lambda():
                return Function(frame.snippet, frame, node=node)
            case ast.Yield() | ast.YieldFrom() if frame.on_yield is not None:
                value = self.evaluate(node.value, frame) if node.value else None
                items = [value] if isinstance(node, ast.Yield) else self.items_of(value)
                for item in [UNKNOWN] if items is None else items:
                    frame.on_yield(item)
            case _:
                parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
                self.lose(*(self.evaluate(part, frame) for part in parts))
        return UNKNOWN

    def _collect(self, node: ast.expr, items: list[Value] | None) -> Value:
        made = _collect(node, items)
        return self.lose(items) if made is UNKNOWN else made

    def _comparison(self, node: ast.Compare, frame: Frame) -> Value:
        left = self.evaluate(node.left, frame)
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(operand, frame)
            answer = self._compare(_NEGATED.get(type(op), type(op)), left, right)
            if answer is UNKNOWN:
                return UNKNOWN
            if answer == (type(op) in _NEGATED):
                return False
            left = right
        return True

    def _compare(self, op: type[ast.AST], left: Value, right: Value) -> Value:
        if is_unknown(left) or is_unknown(right):
            return UNKNOWN
        if op is ast.Is:
            singletons = any(side is None or isinstance(side, bool) for side in (left, right))
            return left is right if singletons or left is right else UNKNOWN
        if op is ast.In and isinstance(right, Record) and right.kind == "dir":
            return self.call(External("builtins.hasattr"), [right.fields["of"], left], {})
        if op is ast.In and isinstance(right, dict) and isinstance(left, str):
            return UNKNOWN if self.is_doubtful(right, left) else left in right
        if self.is_doubtful(left) or self.is_doubtful(right):
            return UNKNOWN
        return compute(_OPERATORS[op], left, right)

    def _and_or(self, operands: Sequence[ast.expr], frame: Frame, *, stops_at: bool) -> Value:
        unsure: list[Value] = []
        for operand in operands:
            value = self.perhaps(operand, frame) if unsure else self.evaluate(operand, frame)
            known = self.truth(value)
            if known == stops_at:
                # Behind an unknown operand the truth is still known, but not the value.
                is_enough = not unsure or isinstance(value, bool) or not known
                return value if is_enough else self.lose(value, *unsure)
            if known is None and operand is not operands[-1]:
                unsure.append(value)
        return self.lose(value, *unsure) if unsure else value

    def _choice(self, node: ast.IfExp, frame: Frame) -> Value:
        known = self.truth(self.evaluate(node.test, frame))
        if known is None:
            return self.either(self.perhaps(node.body, frame), self.perhaps(node.orelse, frame))
        return self.evaluate(node.body if known else node.orelse, frame)

    def _item(self, holder: Value, index: ast.expr, frame: Frame) -> Value:
        if isinstance(index, ast.Slice):
            parts = (index.lower, index.upper, index.step)
            key: Value = slice(*(part and self.evaluate(part, frame) for part in parts))
        else:
            key = self.evaluate(index, frame)
        if isinstance(holder, Instance | Record):
            return self.call(self.attribute(holder, "__getitem__"), [key], {})
        if isinstance(holder, External) and holder.name in LIBRARY_LOADERS:
            return self.call(self.attribute(holder, "LoadLibrary"), [key], {})
        if isinstance(holder, dict) and isinstance(key, str | int | PurePath):
            if self.is_incomplete(holder, key):
                return self.lose(holder.get(key))
            is_expected = bool(self.guards) and "KeyError" in self.guards[-1]
            is_lacking = key not in holder and not self.is_doubtful(holder, key)
            if is_lacking and (holder is self.environ or is_expected):
                raise RaisedError(["KeyError", "LookupError"])
            return self.settle(holder.get(key, UNKNOWN))
        if not isinstance(holder, dict | list | tuple | str):
            return UNKNOWN
        item = UNKNOWN if self.is_doubtful(holder) else compute(operator.getitem, holder, key)
        return self.lose(holder) if item is UNKNOWN else item

    def _comprehension(self, node: Comprehension, frame: Frame) -> Value:
        scope = Frame(frame.module, {}, frame.snippet, parent=frame, line=frame.line)
        doubts: list[bool] = []
        items: list[Value] = []
        for _ in self._rounds(node.generators, scope, doubts):
            value_of = self.perhaps if doubts else self.evaluate
            if isinstance(node, ast.DictComp):
                items.append((value_of(node.key, scope), value_of(node.value, scope)))
            else:
                items.append(value_of(node.elt, scope))
        result = self._collect(node, items)
        if doubts and isinstance(result, list | set | dict):
            self.mark_doubtful(result)
        return result

    def _rounds(
        self, loops: Sequence[ast.comprehension], scope: Frame, doubts: list[bool]
    ) -> Iterator[None]:
        """Bind the variables of a comprehension for each round that may pass its tests."""
        if not loops:
            yield
            return
        source = self.evaluate(loops[0].iter, scope)
        items = self.items_of(source)
        if items is None or self.is_doubtful(source):
            doubts.append(True)
        for item in [UNKNOWN] if items is None else items:
            self.spend()
            self.assign(loops[0].target, item, scope)
            tests = loops[0].ifs
            passes = self.truth(self._and_or(tests, scope, stops_at=False)) if tests else True
            if passes is None:
                doubts.append(True)
            if passes is not False:
                yield from self._rounds(loops[1:], scope, doubts)


def _is_small_product(one: Value, other: Value) -> bool:
    sizes = [each if isinstance(each, int) else len(each) for each in (one, other)]
    return sizes == [one, other] or sizes[0] * sizes[1] < MAX_VALUE_SIZE


def _collect(node: ast.expr, items: list[Value] | None) -> Value:
    if items is None:
        return UNKNOWN
    if isinstance(node, ast.Dict | ast.DictComp):
        keys = [key for key, _ in items]
        known = is_small(keys) and not any(map(is_unknown, keys))
        return dict(items) if known and compute(set, keys) is not UNKNOWN else UNKNOWN
    if isinstance(node, ast.Set | ast.SetComp):
        return UNKNOWN if any(map(is_unknown, items)) else compute(set, items)
    return tuple(items) if isinstance(node, ast.Tuple) else items
