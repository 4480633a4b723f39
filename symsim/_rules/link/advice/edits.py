"""Changes to a link command, and the trial of one."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Sequence

import attrs

from symsim._link.job import Command, Word
from symsim._link.session import Session
from symsim._link.simulate import simulate_link
from symsim._model.errors import SymsimError

# One reason for a link to fail: a kind, and the name of the file or the symbol.
Failure = tuple[str, str]


@attrs.frozen
class Edit:
    """A change, in words for the user and as the arguments that it leads to."""

    text: str
    words: Sequence[Word]


def spell(command: Command, words: Iterable[Word]) -> str:
    """Return words as the user would type them."""
    texts = (f"-Wl,{word.text}" if word.for_linker else word.text for word in words)
    if command.from_windows:
        return " ".join(f'"{text}"' if " " in text else text for text in texts)
    return shlex.join(texts)


def linker_option(command: Command, text: str) -> Word:
    """Return an option for the linker itself, which a compiler driver must pass on."""
    return Word(text, for_linker=command.tool in ("gcc", "clang"))


def appended(command: Command, words: Iterable[Word]) -> list[Word]:
    """Return the arguments with more at the end."""
    needs_mark = command.tool == "cl" and all(word.text[1:] != "link" for word in command.words)
    return [*command.words, *([Word("/link")] if needs_mark else []), *words]


def add(command: Command, *words: Word) -> Edit:
    """Add arguments at the end."""
    return Edit(f"add {spell(command, words)}", appended(command, words))


def replace(command: Command, old: Word, *new: Word) -> Edit:
    """Put some arguments in the place of each that is spelled like ``old``."""
    words = [w for word in command.words for w in (new if word.text == old.text else [word])]
    return Edit(f"replace {spell(command, [old])} with {spell(command, new)}", words)


def without(command: Command, removed: Collection[Word]) -> list[Word]:
    """Return the arguments less some."""
    gone = set(removed)
    return [word for word in command.words if word not in gone]


def try_words(session: Session, words: Sequence[Word]) -> Session | None:
    """Simulate the command with other arguments; None if it is then no link at all."""
    try:
        return simulate_link(attrs.evolve(session.command, words=tuple(words)), session.cache)
    except SymsimError:
        return None


def failures(session: Session) -> set[Failure]:
    """Return all the reasons for which a link fails."""
    clashes = () if session.job.allow_duplicates else session.table.clashes
    return {
        *(("missing", lookup.input.spelling) for lookup in session.missing),
        *(("refused", refusal.path) for refusal in session.refusals),
        *(("reference", reference.name) for reference in session.undefined),
        *(("clash", clash.name) for clash in clashes),
        *(("error", error.user.label) for error in session.relocation_errors),
        *(("mismatch", disagreement.key) for disagreement in session.disagreements),
    }


def cures(before: Session, after: Session | None, targets: Iterable[Failure]) -> bool:
    """Tell whether a changed link is rid of some failures, and has no new one."""
    return after is not None and failures(after) <= failures(before).difference(targets)
