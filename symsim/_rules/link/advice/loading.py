"""Advice on a link that succeeds, and whose output will not load."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._link.session import Session
from symsim._model.advice import Advice, Proposal
from symsim._model.hints import Hint
from symsim._model.paths import base_name, folder_of
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.advice.providers import Providers, words_for
from symsim._rules.link.fault import LinkFault


def advise_on_loading(near: NearbyFiles, fault: LinkFault) -> Iterator[Advice]:
    """Propose a search path in the output, or the library that defines what another lacks."""
    library = next(file.path for file in fault.files if file.role != "winner")
    if fault.kind == "unbound":
        guess = f"link {base_name(library)} with the library that defines it"
        yield Advice(proposals=_add_definer(near, fault.symbols), otherwise=(Hint.guess(guess),))
    else:
        guess = "install it under its SONAME where the loader looks, or set LD_LIBRARY_PATH"
        proposals = _add_rpath(near.session, folder_of(library))
        yield Advice(proposals=proposals, otherwise=(Hint.guess(guess),))


def _add_definer(near: NearbyFiles, names: Sequence[str]) -> Iterator[Proposal]:
    """--as-needed could drop the library again, so it is also tried with that turned off."""
    session, command = near.session, near.session.command
    paths = [u.path for u in session.dropped if u.library and u.library.definitions.keys() & names]
    paths = paths or list(Providers(session, near).find(names, far=names))
    if words := [word for path in paths for word in words_for(session, path)]:
        yield edits.add(command, *words, at_end=True)
        yield edits.add(
            command, edits.linker_option(command, "--no-as-needed"), *words, at_end=True
        )


def _add_rpath(session: Session, folder: str) -> Iterator[Proposal]:
    """A RUNPATH serves only the output's own needs; an RPATH serves those of its libraries too."""
    command, entry = session.command, [] if folder in session.job.rpath else ["-rpath", folder]
    for texts in filter(None, (entry, [*entry, "--disable-new-dtags"])):
        yield edits.add(command, *(edits.linker_option(command, text) for text in texts))
