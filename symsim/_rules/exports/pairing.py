"""Pairs the libraries of two releases, and finds those that the newer one has lost."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Hashable, Iterator, Sequence

import attrs

from symsim._formats.probe import without_content_hash
from symsim._model.binary import Binary
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.library_names import library_stem
from symsim._model.paths import base_name
from symsim._model.phrases import count
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.exports import missing_export
from symsim._rules.rule import check

_PYTHON_TAG = re.compile(r"\.(?:cpython-|cp\d|abi3|pypy)[\w-]*(?=\.(?:so|pyd)$)")


@attrs.frozen
class LostLibrary:
    """A library of the baseline that has no successor."""

    old: Binary


def is_private_copy(library: Binary) -> bool:
    """Tell a library that a wheel's repair tool has renamed, so that nothing else can use it."""
    return without_content_hash(base_name(library.path)) != base_name(library.path)


def pair_libraries(new: dict[str, Binary], old: dict[str, Binary]) -> list[tuple[Binary, Binary]]:
    """Return each new library with its old one. Both are keyed by the path inside their release.

    Paths pair first, then file names, and then names without their version numbers. Among several
    of one name, the paths that end most alike go together.
    """
    new, old, pairs = dict(new), dict(old), []
    steps: Sequence[Callable[[str], str]] = (str, base_name, _without_version)
    for simplify in steps:
        candidates: dict[Hashable, list[str]] = {}
        for path, library in new.items():
            candidates.setdefault(_key(library, simplify(path)), []).append(path)
        likely = [
            (_likeness(ours, theirs), ours, theirs)
            for theirs, library in old.items()
            for ours in candidates.get(_key(library, simplify(theirs)), ())
        ]
        for _, ours, theirs in sorted(likely, key=lambda each: -each[0]):
            if ours in new and theirs in old:
                pairs.append((new.pop(ours), old.pop(theirs)))
    return pairs


def _key(library: Binary, name: str) -> Hashable:
    return library.format, library.machine, name.lower() if library.format == "pe" else name


def _without_version(path: str) -> str:
    name = _PYTHON_TAG.sub("", base_name(path))
    return re.sub(r"[-_.]?\d+", "", library_stem(name) or name)


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()


@check(LostLibrary, missing_export.RULE.name)
def _judge(lost: LostLibrary, _settings: Settings) -> Iterator[Fault]:
    name = base_name(lost.old.path)
    is_private_module = (
        f"PyInit_{name.partition('.')[0]}" in lost.old.exports.names and name[0] == "_"
    )
    yield Fault(
        rule=missing_export.RULE.name,
        kind="library",
        effect="risky" if is_private_module else "broken",
        message=f"{name} is gone, with the {count(len(lost.old.exports), 'export')} that the "
        "baseline has in it",
        files=roles(other=lost.old.path),
        hints=(Hint.guess(f"ship {name} for {lost.old.machine} again, as its users need it"),),
    )
