"""Split runtimes: two modules use different copies of one, and pass its objects to each other."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._demangle import demangle_all
from symsim._loaders.simulation import Simulation
from symsim._model.faults import EFFECTS, Effect
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._model.phrases import show_symbol
from symsim._rules.per_file import debug_info
from symsim._rules.process.duplicates import evidence
from symsim._rules.process.duplicates.channels import Channel, holder_of
from symsim._rules.process.duplicates.context import Context
from symsim._rules.process.duplicates.table import Entry, select_names
from symsim._rules.process.duplicates.wording import (
    crossing_lines,
    describe_sign,
    distinct_names,
    make_fault,
    symptom_hints,
)
from symsim._rules.rule import ProcessFault

MAX_DEMANGLED_NAMES = 5_000  # for each channel
_QUALIFIED = re.compile(r"\w+(?:::\w+)*")
_CLASS = re.compile(r"\b(?:class|struct|union) ([\w:]+)")
_MEMBER = re.compile(r"(?:public|protected|private): .*? __\w+ ([\w:]+)(?:<.*>)?::[^:(]+\(")
_HEAP_FUNCTIONS = frozenset(("malloc", "free", "fopen", "fclose", "_initterm"))


@attrs.frozen(kw_only=True, eq=False)
class _Split:
    """A channel whose ends have different ``homes``. ``typed`` are its names with shared types."""

    channel: Channel
    homes: tuple[Module, Module]
    typed: Sequence[str]
    effect: Effect


def judge_exchanges(
    context: Context, channels: Sequence[Channel], entry: Entry
) -> Iterator[ProcessFault]:
    """Yield the worst exchange between each two copies of a runtime."""
    if "passing" not in entry.alarm:
        return
    simulation = context.simulation
    home_of = functools.cache(functools.partial(_find_home, simulation, entry))
    splits = []
    for channel in channels:
        if not entry.bases and not select_names(channel.names, entry.types):
            continue
        if all(map(home_of, channel.smaller_first)):
            first, second = home_of(channel.importer), home_of(channel.provider)
            if first and second and first is not second:
                splits.append(_weigh(context, entry, channel, (first, second)))
    worst: dict[frozenset[Module], _Split] = {}
    for split in sorted(splits, key=lambda split: EFFECTS.index(split.effect)):
        worst.setdefault(frozenset(split.homes), split)
    for split in worst.values():
        if split.effect != "harmless" or (context.notes and split.typed):
            yield _report(simulation, entry, split)


def _find_home(simulation: Simulation, entry: Entry, module: Module) -> Module | None:
    """Return the module whose copy of the runtime this one uses."""
    files, binary = simulation.files, module.binary
    marks = evidence.imported_marks(files, binary, entry)
    if marks := marks or evidence.exported_marks(files, binary, entry):
        return holder_of(simulation, module, marks[0])
    if evidence.any_sign(files, module, entry):
        return module
    for group in simulation.groups_of(module):
        provider = group.provider
        if provider and provider is not module and evidence.visible_sign(files, provider, entry):
            if entry.symbols and select_names(group.names, entry.types):
                return _find_home(simulation, entry, provider) if provider.index else provider
            if not entry.symbols and not _HEAP_FUNCTIONS.isdisjoint(group.names):
                return entry.canonical(provider, simulation.link_map.modules)
    return None


def _weigh(
    context: Context, entry: Entry, channel: Channel, homes: tuple[Module, Module]
) -> _Split:
    simulation, packages = context.simulation, context.packages
    typed = select_names(channel.names, entry.types) or _naming_classes(simulation, entry, channel)
    effect: Effect = "harmless"
    if typed:
        effect = entry.effect("passing")
        # Working wheels pass messages between copies, as TensorFlow's and torch's do.
        ends = channel.importer, channel.provider
        if packages.common_build(*ends) or packages.is_add_on(*ends):
            effect = "harmless"
    elif not packages.is_released(channel.provider) and _may_hide_objects(context, entry, channel):
        effect = entry.effect("calling")
    return _Split(channel=channel, homes=homes, typed=typed, effect=effect)


def _may_hide_objects(context: Context, entry: Entry, channel: Channel) -> bool:
    """Tell whether a message could cross without a name showing it.

    An Itanium name leaves out a function's return type. An MSVC name has all its types, but a class
    among them may hold a message, or be one that has no RTTI. Only a PDB can rule that out.
    """
    if any(name.startswith("_Z") for name in channel.names):
        return True
    if not entry.bases:
        return False
    info = debug_info(context.files, channel.provider.binary)
    known = {layout.name: layout.uses for layout in info.layouts}
    texts = demangle_all(sorted(channel.names)[:MAX_DEMANGLED_NAMES])
    pending = [name for text in texts for name in _classes_in(text)]
    seen = set(pending)
    for name in pending:  # it grows
        if not name.startswith("std::"):
            if name not in known or name in entry.bases:
                return True
            pending += known[name] - seen
            seen |= known[name]
    return False


def _classes_in(declaration: str) -> list[str]:
    """Return the classes in a demangled MSVC name, and the one that it is a member of."""
    owner = None if " static " in declaration else _MEMBER.match(declaration)
    return [*_CLASS.findall(declaration), *(owner.groups() if owner else ())]


def _naming_classes(simulation: Simulation, entry: Entry, channel: Channel) -> list[str]:
    """Return the names in a channel that mention a descendant of the runtime's bases."""
    ends = (channel.provider.binary, channel.importer.binary)
    classes = frozenset().union(
        *(evidence.derived_classes(simulation.files, e, entry) for e in ends)
    )
    words = {name.rpartition("::")[2] for name in classes}
    likely = sorted(name for name in channel.names if any(word in name for word in words))
    likely = likely[:MAX_DEMANGLED_NAMES]
    return [
        name
        for name, text in zip(likely, demangle_all(likely), strict=True)
        if any(q in classes or q.rpartition("::")[0] in classes for q in _QUALIFIED.findall(text))
    ]


def _report(simulation: Simulation, entry: Entry, split: _Split) -> ProcessFault:
    ends = (split.channel.importer, split.channel.provider)
    importer, provider = distinct_names(*ends)
    crossing = split.typed or sorted(split.channel.names)
    verb = "pass" if split.typed else "may pass"
    signs = {home: evidence.any_sign(simulation.files, home, entry) for home in split.homes}
    lines = [describe_sign(home, sign) for home, sign in signs.items() if sign]
    lines += [
        f"{end.name} uses the copy in {home.name}"
        for end, home in zip(ends, split.homes, strict=True)
        if end is not home
    ]
    doubt = Hint.note(
        "these names do not show all that is passed; if no object crosses, this is harmless"
    )
    return make_fault(
        simulation,
        *ends,
        also=split.homes,
        kind="split-state",
        effect=split.effect,
        message=(
            f"{importer} and {provider} use separate copies of {entry.name}, "
            f"and {verb} its objects through {show_symbol(crossing[0], 100)}"
        ),
        symbols=[*crossing, *(name for sign in signs.values() if sign for name in sign.symbols)],
        evidence=[*lines, *crossing_lines(importer, provider, crossing)],
        hints=[
            Hint.cause(
                f"split state: one copy of {entry.name} is in {split.homes[0].name} and another "
                f"in {split.homes[1].name}, and the loader does not join them"
            ),
            *symptom_hints(entry),
            *([] if split.typed else [doubt]),
        ],
    )
