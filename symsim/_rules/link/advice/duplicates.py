"""Advice on two inputs of a link that hold the same thing."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._link.job import Input
from symsim._link.session import Session
from symsim._model.advice import Advice
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.fault import LinkFault, place_of


def advise_on_duplicate(near: NearbyFiles, fault: LinkFault) -> Iterator[Advice]:
    """Propose the link without one of them."""
    command, proposals = near.session.command, []
    for item in (item for item in fault.inputs if item.word in command.words):
        if fault.kind == "clash" and _defines_more(near.session, item, fault):
            continue
        which = "the second " if fault.kind == "repeat" and item is fault.inputs[0] else ""
        place = place_of(item) if item.word.source else "from the command"
        text = f"leave out {which}{edits.spell(command, [item.word])} {place}"
        if fault.kind == "clash":  # which of two different definitions is right, we cannot know
            text += ", if the other definition is the one that you mean"
        proposals.append(edits.propose(command, text, edits.without(command, [item.word])))
    yield Advice(proposals=proposals)


def _defines_more(session: Session, item: Input, fault: LinkFault) -> bool:
    """Tell an object that has code of its own, which nobody would want to lose."""
    objects = (unit for unit in session.table.units if unit.input is item and not unit.member)
    return any(
        unit.facts.is_unique(entry) and entry.name not in fault.symbols
        for unit in objects
        for entry in unit.facts.definitions()
    )
