"""Advice on two inputs of a link that hold the same thing."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.advice import Advice
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.fault import LinkFault, place_of


def advise_on_duplicate(near: NearbyFiles, fault: LinkFault) -> Iterator[Advice]:
    """Propose the link without one of them."""
    command, proposals = near.session.command, []
    for item in (item for item in fault.inputs if item.word in command.words):
        which = "the second " if fault.kind == "repeat" and item is fault.inputs[0] else ""
        place = f" {place_of(item)}" if item.word.source else ""
        text = f"remove {which}{edits.spell(command, [item.word])}{place}"
        if fault.kind == "clash":  # which of two different definitions is right, we cannot know
            text += ", if the other definition is the one that you mean"
        proposals.append(edits.propose(command, text, edits.without(command, [item.word])))
    yield Advice(proposals=proposals)
