"""Judges a link, and adds the hints to what the user wants to see."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator

from symsim._link.job import Word
from symsim._link.session import Session
from symsim._model.findings import FIX, GUESS, Report, add_hints
from symsim._model.linkmap import base_name, folder_of
from symsim._model.settings import Settings
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.libraries import advise_on_missing
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.advice.providers import Providers, words_for
from symsim._rules.link.advice.references import advise_on_undefined
from symsim._rules.link.fault import LinkFault, place_of
from symsim._rules.link.judge import find_link_faults, list_assumptions
from symsim._rules.link.loading import judge_loading
from symsim._rules.link.split_state import judge_split_state

MAX_ADVISED = 12  # each fix that is tried is a whole link
_STAND_INS = {"dll": (r"\.\w+$", ".lib"), "static": (r"\.so[.\d]*$", ".a")}


def diagnose_link(session: Session, settings: Settings) -> Report:
    """Return the report on a link."""
    near = NearbyFiles(session)
    faults = [fault for fault in find_link_faults(session) if settings.keeps(fault.finding)]
    findings = [
        add_hints(fault.finding, _advise(session, fault, near) if number < MAX_ADVISED else ())
        for number, fault in enumerate(faults)
    ]
    return settings.report(findings, list_assumptions(session))


def _advise(session: Session, fault: LinkFault, near: NearbyFiles) -> list[str]:
    if fault.lookup is not None:
        return advise_on_missing(session, fault.lookup, near)
    if fault.undefined:
        return advise_on_undefined(session, fault, near)
    if fault.cause == "load":
        return _lead_loader(session, fault)
    if fault.cause == "unbound":
        return _bind(session, fault, near)
    if fault.cause in _STAND_INS:
        return _use_stand_in(session, fault)
    return _drop_input(session, fault)


def _bind(session: Session, fault: LinkFault, near: NearbyFiles) -> list[str]:
    """Try the files that define what a library lacks. --as-needed could drop them again."""
    command, names = session.command, fault.finding.symbols
    paths = [u.path for u in session.dropped if u.library and u.library.definitions.keys() & names]
    paths = paths or list(Providers(session, near).find(names, far=names))
    words = [word for path in paths for word in words_for(session, path)]
    for first in ([], [edits.linker_option(command, "--no-as-needed")]) if words else ():
        edit = edits.add(command, *first, *words)
        after = edits.try_words(session, edit.words)
        if after and edits.cures(session, after, ()):
            left = (other.finding for other in judge_loading(after) if other.cause == "unbound")
            if all(set(names).isdisjoint(finding.symbols) for finding in left):
                return [f"{FIX}{edit.text} at the end"]
    return [f"{GUESS}link {base_name(_subject(fault))} with the library that defines it"]


def _use_stand_in(session: Session, fault: LinkFault) -> list[str]:
    """Try the import library beside a DLL, or the archive beside a shared library."""
    path, (ending, other) = _subject(fault), _STAND_INS[fault.cause]
    beside = re.sub(ending, other, path, flags=re.I)
    named = (lookup.input.word for lookup in session.lookups if lookup.path == path)
    if (word := next(named, None)) is None or not session.cache.files.is_file(beside):
        return []
    edit = edits.replace(session.command, word, Word(session.paths.shorten(beside)))
    after = edits.try_words(session, edit.words)
    return [FIX + edit.text] if edits.cures(session, after, [("refused", path)]) else []


def _drop_input(session: Session, fault: LinkFault) -> list[str]:
    """Try the link without one of the two inputs that hold the same thing."""
    command = session.command
    targets = {("clash", name) for name in fault.finding.symbols if fault.cause != "state"}
    for item in (item for item in fault.inputs if item.word in command.words):
        which = "the second " if fault.cause == "repeat" and item is fault.inputs[0] else ""
        place = f" {place_of(item)}" if item.word.source else ""
        text = f"remove {which}{edits.spell(command, [item.word])}{place}"
        after = edits.try_words(session, edits.without(command, [item.word]))
        if after is None or not edits.cures(session, after, targets):
            continue
        if fault.cause == "clash":  # which of two different definitions is right, we cannot know
            return [f"{FIX}{text}, if the other definition is the one that you mean"]
        if fault.cause != "state" or not _recurs(fault, after, judge_split_state):
            return [FIX + text]
    return []


def _lead_loader(session: Session, fault: LinkFault) -> list[str]:
    """Try a search path in the output. Only an RPATH serves the dependencies of others too."""
    command, option = session.command, ["-rpath", folder_of(_subject(fault))]
    for texts in (option, [*option, "--disable-new-dtags"]):
        words = [edits.linker_option(command, text) for text in texts]
        after = edits.try_words(session, edits.appended(command, words))
        if after and edits.cures(session, after, ()) and not _recurs(fault, after, judge_loading):
            shown = texts if command.tool == "ld" else [",".join(("-Wl", *texts))]
            return [f"{FIX}add {shlex.join(shown)}"]
    return [f"{GUESS}install it under its SONAME where the loader looks, or set LD_LIBRARY_PATH"]


def _recurs(
    fault: LinkFault, after: Session, judge: Callable[[Session], Iterator[LinkFault]]
) -> bool:
    return any(_subject(other) == _subject(fault) for other in judge(after))


def _subject(fault: LinkFault) -> str:
    """Return the file of the link that a fault is about."""
    return fault.finding.paths[fault.finding.rule == "shadowed-library"]
