"""Changes to a link command, each as a proposal to try."""

from __future__ import annotations

import itertools
import shlex
from collections.abc import Collection, Iterable, Iterator

import attrs

from symsim._link.job import Command, Word
from symsim._model.advice import Proposal
from symsim._model.hints import Hint


def spell(command: Command, words: Iterable[Word]) -> str:
    """Return words as the user would type them."""
    texts = _as_typed(words)
    if command.from_windows:
        return " ".join(f'"{text}"' if " " in text else text for text in texts)
    return shlex.join(texts)


def _as_typed(words: Iterable[Word]) -> Iterator[str]:
    """Put each run of the linker's own options behind one -Wl, which splits at commas."""
    for for_linker, run in itertools.groupby(words, lambda word: word.for_linker):
        texts = [word.text for word in run]
        if for_linker and any("," in text for text in texts):
            yield from (each for text in texts for each in ("-Xlinker", text))
        else:
            yield from [",".join(("-Wl", *texts))] if for_linker else texts


def linker_option(command: Command, text: str) -> Word:
    """Return an option for the linker itself, which a compiler driver must pass on."""
    return Word(text, for_linker=command.tool in ("gcc", "clang"))


def appended(command: Command, words: Iterable[Word]) -> list[Word]:
    """Return the arguments with more at the end."""
    needs_mark = command.tool == "cl" and all(word.text[1:] != "link" for word in command.words)
    return [*command.words, *([Word("/link")] if needs_mark else []), *words]


def propose(command: Command, text: str, words: Iterable[Word]) -> Proposal:
    """Return the proposal to run a command with other arguments."""
    changed = attrs.evolve(command, words=tuple(words))
    line = (command.program, *_as_typed(changed.words))
    return Proposal(fix=Hint("fix", text, command=line), change=changed)


def add(command: Command, *words: Word, at_end: bool = False) -> Proposal:
    """Append arguments. ``at_end`` says so, where their place matters."""
    text = f"add {spell(command, words)}{' at the end' if at_end else ''}"
    return propose(command, text, appended(command, words))


def replace(command: Command, old: Word, *new: Word) -> Proposal:
    """Put some arguments in the place of each that is spelled like ``old``."""
    words = [w for word in command.words for w in (new if word.text == old.text else [word])]
    return propose(command, f"replace {spell(command, [old])} with {spell(command, new)}", words)


def without(command: Command, removed: Collection[Word]) -> list[Word]:
    """Return the arguments less some."""
    gone = set(removed)
    return [word for word in command.words if word not in gone]


def drop_rpath(command: Command, folder: str) -> Iterator[Proposal]:
    """Take a folder off the output's search path, if it has an option to itself."""
    words = command.words
    for at in range(len(words)):
        for texts in (["-rpath", folder], [f"-rpath={folder}"]):
            if [each.text for each in words[at : at + len(texts)]] == texts:
                text = f"remove {spell(command, words[at : at + len(texts)])}"
                yield propose(command, text, [*words[:at], *words[at + len(texts) :]])
