"""Advice on an input that the linker cannot find, or will not take."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._link.input_cache import Target
from symsim._link.job import Word
from symsim._link.rules.windows_search import is_toolset_library
from symsim._link.session import Lookup, Session
from symsim._model.advice import Advice, Proposal, Trial
from symsim._model.errors import FileError
from symsim._model.hints import Hint
from symsim._model.library_names import is_shared_object
from symsim._model.paths import base_name, folder_of, join
from symsim._model.phrases import count
from symsim._packages.owners import find_owner
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.fault import LinkFault

_COPIES_TRIED = 4
_ENDING = r"(?:\.so(?:\.[\w.]+)?|\.dll\.a|\.a|\.lib|\.dll)"


_OTHER_FORMS = {"dll": (r"\.\w+$", ".lib"), "static": (r"\.so[.\d]*$", ".a")}


def advise_on_input(near: NearbyFiles, fault: LinkFault) -> Iterator[Advice]:
    """Look for a missing or refused input under other names and in other folders."""
    if fault.lookup is not None:
        yield _find_missing(near.session, fault.lookup, near)
    elif fault.kind in _OTHER_FORMS:
        yield Advice(proposals=_use_other_form(near.session, fault))


def _use_other_form(session: Session, fault: LinkFault) -> Iterator[Proposal]:
    """Propose the import library beside a DLL, or the archive beside a shared library."""
    path, (ending, other) = fault.paths[0], _OTHER_FORMS[fault.kind]
    beside = re.sub(ending, other, path, flags=re.I)
    word = next((lookup.input.word for lookup in session.lookups if lookup.path == path), None)
    if word is not None and session.cache.files.is_file(beside):
        yield edits.replace(session.command, word, Word(session.paths.shorten(beside)))


def _find_missing(session: Session, lookup: Lookup, near: NearbyFiles) -> Advice:
    paths = itertools.islice(_candidates(session, lookup, near), _COPIES_TRIED)
    if (first := next(paths, None)) is None:
        return Advice(hints=tuple(_without_a_lead(session, lookup)))
    proposals = (
        attrs.evolve(proposal, hints=_causes(session, lookup, path))
        for path in itertools.chain([first], paths)
        if (proposal := _make_edit(session, lookup, path))
    )
    guess = Hint.guess("install or build the library in the form that this link needs")
    otherwise = (*_causes(session, lookup, first), guess)
    return Advice(proposals=proposals, review=_offer_nearest, otherwise=otherwise)


def _offer_nearest(trials: Sequence[Trial]) -> Iterator[Hint]:
    """Offer, as a guess, the file that the linker takes with the fewest faults left."""

    def size(trial: Trial) -> int:
        return sum(len(fault.symbols) or 1 for fault in trial.left)

    taken = (
        t
        for t in trials
        if all(f.kind != "missing" and f.rule != "unloadable-library" for f in t.left)
    )
    if nearest := min(taken, key=size, default=None):
        yield from nearest.proposal.hints
        yield Hint.note(f"with that file, the link still has {count(size(nearest), 'fault')}")
        yield attrs.evolve(nearest.proposal.fix, kind="guess")


def _candidates(session: Session, lookup: Lookup, near: NearbyFiles) -> Iterator[str]:
    """Yield files of the very name, then of the name with a version, then of a like name."""
    item, names = lookup.input, {base_name(name) for name in lookup.names}
    stem = re.escape(re.sub(rf"^:?(?:lib)?|{_ENDING}$", "", base_name(item.name)))
    patterns = [re.compile("|".join(map(re.escape, names)), re.I)]
    if item.is_library or item.name.lower().endswith(".lib"):
        patterns.append(re.compile(rf"(?:lib)?{stem}{_ENDING}", re.I))
        patterns.append(
            re.compile(
                rf"(?:lib)?{stem}(?:-[0-9a-f]{{8}}|(?:[-_.]|(?<=\w{{6}}))\d[\d._]*){_ENDING}"
            )
        )
    seen = {session.cache.files.real_path(error.path) for error in lookup.skipped}
    for group in (patterns[:2], patterns[2:]):
        if group:
            for pool in ("in_build", "in_system", "in_environments", "further_off"):
                for pattern in group:
                    matching = (p for p in getattr(near, pool) if pattern.fullmatch(base_name(p)))
                    for path in sorted(matching, key=lambda path: len(base_name(path))):
                        real_path = session.cache.files.real_path(path)
                        if real_path not in seen and _suits(session, path):
                            seen.add(real_path)
                            yield path


def _suits(session: Session, path: str) -> bool:
    with contextlib.suppress(FileError):
        return session.cache.target(path).suits(Target(session.job.format, session.machine))
    return False


def _make_edit(session: Session, lookup: Lookup, path: str) -> Proposal | None:
    command, item, name = session.command, lookup.input, base_name(path)
    folder = session.paths.shorten(folder_of(path))
    is_searched = folder_of(path) in (folder.path for folder in lookup.folders)
    is_own_word = item.named_by is None and item.word in command.words
    if name in lookup.names and lookup.folders:
        if session.job.is_msvc:
            return edits.add(command, edits.linker_option(command, f"/LIBPATH:{folder}"))
        return edits.add(command, Word(f"-L{folder}"))
    if not is_own_word:
        return None
    if not item.is_library:
        return edits.replace(command, item.word, Word(session.paths.shorten(path)))
    plain = re.fullmatch(r"lib(.+)\.(?:so|a)", name)
    library = Word(f"-l{plain[1]}" if plain else f"-l:{name}")
    return edits.replace(
        command, item.word, *([] if is_searched else [Word(f"-L{folder}")]), library
    )


def _causes(session: Session, lookup: Lookup, path: str) -> tuple[Hint, ...]:
    item, name = lookup.input, base_name(path)
    wanted = [base_name(name) for name in lookup.names]
    reasons = []
    if folder_of(path) not in (folder.path for folder in lookup.folders):
        reasons.append(
            "in a folder that is not searched" if lookup.folders else "in another folder"
        )
    if name.lower() in map(str.lower, wanted):
        reasons += [] if name in wanted else ["spelled in another letter case"]
    elif item.static and is_shared_object(name):
        reasons.append(f"a shared library, and -static or -Bstatic asks for {wanted[0]}")
    elif name.lower().endswith(".dll") and session.job.is_msvc:
        reasons.append("the DLL, and the linker needs its import library")
    elif name.startswith(f"{wanted[0]}."):
        reasons.append(f"named with a version, which {item.spelling} does not try")
    else:
        reasons.append(f"not named {' or '.join(wanted[:3])}")
    hints = [Hint.cause(f"{path} is {', and '.join(reasons)}")]
    if owner := find_owner(session.cache.files, path):
        hints.append(Hint.note(f"that file belongs to {owner}"))
        if owner.kind == "dpkg" and name not in wanted:
            hints.append(
                Hint.guess(f"install its development package (-dev), which has {wanted[0]}")
            )
    return tuple(hints)


def _without_a_lead(session: Session, lookup: Lookup) -> list[Hint]:
    files, item = session.cache.files, lookup.input
    places = [join(f.path, name) for f in lookup.folders for name in lookup.names] or lookup.names
    if dangling := next((p for p in places if files.is_link(p) and not files.exists(p)), None):
        return [
            Hint.cause(f"{dangling} is a symbolic link that leads nowhere"),
            Hint.guess("repair it"),
        ]
    if lookup.skipped:
        cause = Hint.cause(f"{lookup.skipped[0].path} is skipped: {lookup.skipped[0].cause}")
        return [cause, Hint.guess(f"install or build the library for {session.machine}")]
    if session.job.is_msvc and is_toolset_library(item.name):
        return [Hint.guess("set LIB to the library folders of Visual C++ and the Windows SDK")]
    if item.word.implicit and item.name.endswith(".o"):
        return [
            Hint.cause(f"the toolchain's start files for {session.machine} are not installed"),
            Hint.guess("install them (Debian: libc6-dev, and for -m32 gcc-multilib)"),
        ]
    if item.word.implicit and base_name(item.name).startswith("libclang_rt."):
        return [
            Hint.cause("clang's runtimes for sanitizers and profiles are not installed"),
            Hint.guess("install them (Debian: libclang-rt-dev; elsewhere: compiler-rt)"),
        ]
    if not lookup.folders or item.name.lower().endswith((".o", ".obj")):
        return [Hint.guess("build it first, or name the folder that the command ran in with --cwd")]
    option = "/LIBPATH" if session.job.is_msvc else "-L"
    return [Hint.guess(f"install its development package, or name its folder with {option}")]
