"""Tells whether two copies of a function can have come from one source.

One source gives many codes. Compilers and options differ; an optimiser inlines whatever else its
source file defines; and even without one, a compiler folds a constant whose value it sees, and
drops the clean-up after a call that it knows cannot throw. So code that differs proves nothing
unless the difference is of a kind that those never make. The kinds here are guesses, tried on code
from GCC and Clang.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from symsim._demangle.predicates import is_standard
from symsim._formats.function_bodies import Body, Reference
from symsim._model.debug_info import Definition

_SMALL = 48  # bytes of optimised code, too few for the allocation of registers to vary
# What the compiler calls by itself: for exceptions, assertions, sanitizers, thread-local variables.
_RUNTIME = re.compile(r"_[^Z]|_ZT|mem(?:cpy|set|move)$|mcount")
_UNWINDING = ("_Unwind_Resume", "__cxa_", "__clang_call_terminate")
# Windows code with a handler sets its state to -2 or, on x86, links it in at fs:0.
_WINDOWS_HANDLER = re.compile(
    rb"(?s)\x48\xc7[\x45\x85].{1,4}\xfe\xff\xff\xff|\x64[\xa1\x8b].?\0{4}"
)
_SOURCE_FILE = re.compile(r'".*\.(?:[chi](?:pp|xx|\+\+)?|cc|hh|inl|tcc|tpp)\b.*"')  # __FILE__
_STRUCTOR = re.compile(r"C[12](?=[EI])")  # two names for one constructor
_DESTRUCTOR = re.compile(r"_Z.*D[012]Ev|\?\?(?:1|_D).*")  # it may be an alias for its base's
# x86 code that shows an option: endbr64, and an AVX instruction.
_OPTION_SIGNS = [re.compile(sign) for sign in (rb"\A\xf3\x0f\x1e\xfa", rb"\xc5[\xf8-\xfb]")]
# An access through fs, but for the stack's canary. The linker fills in the offset.
_THREAD_LOCAL = re.compile(rb"(?s)\x64[\x40-\x4f]?.[\x04\x0c\x14\x1c\x24\x2c\x34\x3c]\x25[^\x28]")


class Copy(NamedTuple):
    """One file's copy of a function. ``defines`` tells the names that the file defines."""

    body: Body
    definition: Definition
    defines: Callable[[str], bool]


class CodeDifference(NamedTuple):
    """The first sign of two sources.

    For a ``reference``, ``values`` has what each copy refers to; one may be empty. For ``bytes``
    it has each copy's code at ``offset``, in hexadecimal.
    """

    kind: Literal["reference", "bytes"]
    values: tuple[str, str]
    offset: int = 0


def is_same_code(one: Body, other: Body) -> bool:
    """Tell whether two bodies are equal, apart from addresses and the name of the source file."""
    return (
        len(one.code) == len(other.code)
        and not _differing_offsets(one, other)
        and _first_other_target(one, other) is None
    )


def is_built_alike(one: Definition, other: Definition) -> bool:
    """Tell whether all that is recorded of two compilations is the same."""
    settings = [(d.unit.compiler, d.unit.options, d.is_optimised) for d in (one, other)]
    return settings[0] == settings[1]


def prove_different(one: Copy, other: Copy) -> CodeDifference | None:
    """Return a difference that one source cannot give; None if there is none."""
    a, b = one.body, other.body
    if not is_built_alike(one.definition, other.definition) or _traits(a) != _traits(b):
        return None
    is_aligned = len(a.code) == len(b.code) and _shape(a) == _shape(b)
    offsets = _differing_offsets(a, b)
    if is_aligned and not offsets:
        return _first_other_target(a, b)
    is_moved = one.definition.location.line != other.definition.location.line
    if is_moved and any(_SOURCE_FILE.fullmatch(r.target) for r in a.references):
        return None  # where there is __FILE__ there is __LINE__
    if one.definition.is_optimised:
        is_small_leaf = (
            not (a.references or b.references) and max(len(a.code), len(b.code)) <= _SMALL
        )
        is_proof = (is_aligned and _is_one_operand(a.code, b.code, offsets)) or (
            is_small_leaf and one.definition.unit.options is not None and len(a.code) != len(b.code)
        )
    elif found := _first_extra_target(one, other):
        return found
    else:
        unwinds = _may_unwind(a) or _may_unwind(b)
        is_proof = is_aligned or (_data(a) == _data(b) and not unwinds)
    is_thread_local = _THREAD_LOCAL.search(a.code) or "__tls_get_addr" in _targets(a.references)
    return first_difference(a, b) if is_proof and not is_thread_local else None


def first_difference(one: Body, other: Body) -> CodeDifference:
    """Return where two bodies first differ, whatever the reason."""
    at = next(iter(_differing_offsets(one, other)), min(len(one.code), len(other.code)))
    return CodeDifference(
        "bytes", (one.code[at : at + 4].hex(" "), other.code[at : at + 4].hex(" ")), at
    )


def _differing_offsets(one: Body, other: Body) -> list[int]:
    if one.code == other.code:
        return []
    references = (*one.references, *other.references)
    addresses = {at for reference in references for at in range(reference.at, reference.at + 4)}
    # A linker turns a mov from the GOT into a lea, and a call through it into a direct one.
    addresses.update(r.at - n for r in references if r.kind in ("got", "call") for n in (1, 2))
    pairs = enumerate(zip(one.code, other.code, strict=False))
    return [at for at, (a, b) in pairs if a != b and at not in addresses]


def _shape(body: Body) -> list[int]:
    return [reference.at for reference in body.references]


def _is_runtime(name: str) -> bool:
    return bool(_RUNTIME.match(name)) or is_standard(name)


def _own_target(reference: Reference) -> str:
    """Return what the source itself refers to; an empty text if that may vary by itself."""
    target = reference.target
    if _is_runtime(target) or _SOURCE_FILE.fullmatch(target) or _DESTRUCTOR.fullmatch(target):
        return ""
    return _STRUCTOR.sub("C1", target) if target.startswith("_Z") else target


def _targets(references: Iterable[Reference]) -> set[str]:
    return {reference.target for reference in references}


def _traits(body: Body) -> object:
    """Return what shows options that are not recorded, and macros such as NDEBUG."""
    reserved = {name for name in _targets(body.references) if _RUNTIME.match(name)}
    return reserved, [bool(sign.search(body.code)) for sign in _OPTION_SIGNS]


def _may_unwind(body: Body) -> bool:
    calls = (reference.target for reference in body.references if reference.kind == "call")
    has_handler = any(not name or name.startswith(_UNWINDING) for name in calls)
    return has_handler or _WINDOWS_HANDLER.search(body.code) is not None


def _data(body: Body) -> list[tuple[str, bool, bool]]:
    """Return how a body reaches its data: from rip or not, by lea or not. -fPIC changes those."""
    data = ((r.kind, body.code[max(r.at - 2, 0) : r.at].rjust(2)) for r in body.references)
    return sorted((kind, op[0] == 0x8D, op[1] & 0xC7 == 5) for kind, op in data if kind != "call")


def _first_other_target(one: Body, other: Body) -> CodeDifference | None:
    theirs = {reference.at: reference for reference in other.references}
    for reference in one.references:
        if (twin := theirs.get(reference.at)) and twin.target != reference.target:
            a, b = _own_target(reference), _own_target(twin)
            if a and b and a != b and (reference.kind == "constant") == (twin.kind == "constant"):
                return CodeDifference("reference", (reference.target, twin.target))
    return None


def _first_extra_target(one: Copy, other: Copy) -> CodeDifference | None:
    """Find a symbol that only one unoptimised copy uses, and that the other cannot have folded."""
    for ours, theirs in ((one, other), (other, one)):
        known = set(map(_own_target, theirs.body.references))
        unnamed = {r.kind == "call" for r in theirs.body.references if not r.target}
        for reference in ours.body.references:
            is_call, target = reference.kind == "call", _own_target(reference)
            if not target or target in known or is_call in unnamed or reference.kind == "constant":
                continue
            if is_call or not theirs.defines(reference.target):
                values = (reference.target, "") if ours is one else ("", reference.target)
                return CodeDifference("reference", values)
    return None


def _is_one_operand(one: bytes, other: bytes, offsets: list[int]) -> bool:
    """Tell a change of one number from the optimiser's choice of registers or of a condition."""
    first, last = offsets[0], offsets[-1]
    if last - first >= 4 or len(offsets) <= last - first:
        return False
    a, b = one[first], other[first]
    swaps_registers = a == b & 0xC0 | (b & 7) << 3 | b >> 3 & 7
    return not (swaps_registers or one[first - 1] == 0x0F or a >> 4 == b >> 4 == 7)
