"""Ways to mend the order of a GNU ld command, the smallest change first."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from symsim._link.job import Input, Word
from symsim._link.session import Session
from symsim._model.advice import Proposal
from symsim._rules.link.advice import edits


def reorderings(session: Session, early: Collection[Input]) -> Iterator[Proposal]:
    """Yield edits that let the linker see some libraries after their referrers."""
    command, written = session.command, set(session.command.words)
    own = [item for item in session.job.inputs if item.word in written]
    words = list(dict.fromkeys(item.word for item in early))
    # At the end another mode may be in force, and -l would then find another file.
    keeps_mode = all(item.static == session.job.inputs[-1].static for item in early)
    if keeps_mode and all(word in written for word in words):
        moved = edits.spell(command, words)
        yield edits.propose(
            command, f"move {moved} to the end", [*edits.without(command, words), *words]
        )
        libraries = {
            lookup.input.word for lookup in session.lookups if _is_library(session, lookup.path)
        }
        every = [item.word for item in own if item.word in libraries]
        if len(every) > len(words):
            text = f"move {edits.spell(command, every)} to the end"
            yield edits.propose(command, text, [*edits.without(command, every), *every])
        yield edits.propose(
            command, f"repeat {moved} at the end", [*command.words, *(Word(w.text) for w in words)]
        )
    opening, closing = (edits.linker_option(command, f"--{end}-group") for end in ("start", "end"))
    start = command.words.index(own[0].word) if own else 0
    yield edits.propose(
        command,
        f"put the objects and libraries between {edits.spell(command, [opening])} and "
        f"{edits.spell(command, [closing])}",
        [*command.words[:start], opening, *command.words[start:], closing],
    )


def _is_library(session: Session, path: str | None) -> bool:
    return path is not None and session.cache.kind(path) != "object"
