"""Advice on an input that the linker cannot find."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator

from symsim._link.job import Word
from symsim._link.rules.windows_search import is_toolset_library
from symsim._link.session import Lookup, Session
from symsim._model.errors import FileError
from symsim._model.findings import CAUSE, FIX, GUESS, NOTE
from symsim._model.linkmap import base_name, folder_of
from symsim._model.phrases import count
from symsim._packages.owners import find_owner
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.edits import Edit
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.fault import is_system_file

_COPIES_TRIED = 4
_ENDING = r"(?:\.so(?:\.[\w.]+)?|\.dll\.a|\.a|\.lib|\.dll)"


def advise_on_missing(session: Session, lookup: Lookup, near: NearbyFiles) -> list[str]:
    """Look for the file under other names and in other folders, and try each that is found."""
    paths, partial = [], []
    for path in itertools.islice(_candidates(session, lookup, near), _COPIES_TRIED):
        paths.append(path)
        edit = _make_edit(session, lookup, path)
        left = edit and _faults_left(session, lookup, edit)
        if edit and left == 0:
            return [
                *_causes(session, lookup, path),
                *_run_time_note(session, path),
                FIX + edit.text,
            ]
        if edit and left:
            partial.append((left, path, edit.text))
    if not paths:
        return _without_a_lead(session, lookup)
    if not partial:
        guess = f"{GUESS}install or build the library in the form that this link needs"
        return [*_causes(session, lookup, paths[0]), guess]
    left, path, text = min(partial, key=lambda row: row[0])
    note = f"{NOTE}with that file, the link still has {count(left, 'fault')}"
    return [*_causes(session, lookup, path), note, GUESS + text]


def _run_time_note(session: Session, path: str) -> list[str]:
    is_shared = session.job.format == "elf" and session.cache.kind(path) == "shared"
    if not is_shared or session.job.kind != "program" or is_system_file(session, path):
        return []
    return [f"{NOTE}the loader must find it too: -Wl,-rpath,{folder_of(path)} sees to that"]


def _faults_left(session: Session, lookup: Lookup, edit: Edit) -> int | None:
    """Return None if the edit does not give the linker a file that it takes."""
    after = edits.try_words(session, edit.words)
    if after is None or len(after.refusals) > len(session.refusals):
        return None
    still = {other.input.spelling for other in after.missing}
    if (
        not still < {other.input.spelling for other in session.missing}
        or lookup.input.spelling in still
    ):
        return None
    return 0 if still else len(edits.failures(after))  # another missing library silences the rest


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
        for pool in ("in_build", "in_system", "in_environments", "further_off") if group else ():
            for pattern in group:
                matching = (p for p in getattr(near, pool) if pattern.fullmatch(base_name(p)))
                for path in sorted(matching, key=lambda path: len(base_name(path))):
                    real_path = session.cache.files.real_path(path)
                    if real_path not in seen and _suits(session, path):
                        seen.add(real_path)
                        yield path


def _suits(session: Session, path: str) -> bool:
    with contextlib.suppress(FileError):
        return not session.machine or session.cache.machine(path) in ("", session.machine)
    return False


def _make_edit(session: Session, lookup: Lookup, path: str) -> Edit | None:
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


def _causes(session: Session, lookup: Lookup, path: str) -> list[str]:
    item, name = lookup.input, base_name(path)
    wanted = [base_name(name) for name in lookup.names]
    reasons = []
    if folder_of(path) not in (folder.path for folder in lookup.folders):
        reasons.append(
            "in a folder that is not searched" if lookup.folders else "in another folder"
        )
    if name.lower() in map(str.lower, wanted):
        reasons += [] if name in wanted else ["spelled in another letter case"]
    elif item.static and ".so" in name:
        reasons.append(f"a shared library, and -static or -Bstatic asks for {wanted[0]}")
    elif name.lower().endswith(".dll") and session.job.is_msvc:
        reasons.append("the DLL, and the linker needs its import library")
    elif name.startswith(f"{wanted[0]}."):
        reasons.append(f"named with a version, which {item.spelling} does not try")
    else:
        reasons.append(f"not named {' or '.join(wanted[:3])}")
    hints = [f"{CAUSE}{path} is {', and '.join(reasons)}"]
    if owner := find_owner(session.cache.files, path):
        hints.append(f"{NOTE}that file belongs to {owner}")
        if owner.kind == "dpkg" and name not in wanted:
            hints.append(f"{GUESS}install its development package (-dev), which has {wanted[0]}")
    return hints


def _without_a_lead(session: Session, lookup: Lookup) -> list[str]:
    files, item = session.cache.files, lookup.input
    places = [f"{f.path}/{name}" for f in lookup.folders for name in lookup.names] or lookup.names
    if dangling := next((p for p in places if files.is_link(p) and not files.exists(p)), None):
        return [f"{CAUSE}{dangling} is a symbolic link that leads nowhere", f"{GUESS}repair it"]
    if lookup.skipped:
        cause = f"{CAUSE}{lookup.skipped[0].path} is skipped: {lookup.skipped[0].cause}"
        return [cause, f"{GUESS}install or build the library for {session.machine}"]
    if session.job.is_msvc and is_toolset_library(item.name):
        return [f"{GUESS}set LIB to the library folders of Visual C++ and the Windows SDK"]
    if not lookup.folders or item.name.lower().endswith((".o", ".obj")):
        return [f"{GUESS}build it first, or name the folder that the command ran in with --cwd"]
    option = "/LIBPATH" if session.job.is_msvc else "-L"
    return [f"{GUESS}install its development package, or name its folder with {option}"]
