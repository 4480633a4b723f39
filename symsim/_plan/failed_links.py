"""Plans a link that really failed: from its record, its log, or only the linker's complaints."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._demangle.lookup import raw_names, required_word
from symsim._evidence.links import last_links
from symsim._evidence.record import Recording
from symsim._formats.probe import dynamic_strings
from symsim._fs.display_names import UNKNOWN_SOURCE
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, files_of, vary
from symsim._link.build.complaints import Complaints, read_complaints
from symsim._link.build.folder import build_around
from symsim._link.build.links import Links, simulate_log, why_unready
from symsim._link.build.log import find_steps
from symsim._link.definitions import Definition, Query, is_linkable, search_file
from symsim._link.input_cache import InputCache
from symsim._link.job import Command, Word
from symsim._link.line.command import read_command
from symsim._link.line.plan import plan_job
from symsim._link.paths import Paths
from symsim._link.session import Session
from symsim._link.simulate import simulate_link
from symsim._model.errors import FileError, SymsimError
from symsim._model.objects import ABSOLUTE, Entry, ObjectFile
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._plan.link import has_failure, plan_links
from symsim._plan.plan import Plan
from symsim._rules.link.advice.nearby_files import NearbyFiles

_MAX_SEARCHED = 200  # files near the link
_START_FILE = re.compile(r"/\w{0,3}crt\w*\.o$")  # the compiler adds it
_GUESSED = "the text shows no link command, so the link is known only by the linker's complaints"


def plan_failed_links(recording: Recording, system: System, *, is_shown: bool) -> Plan | None:
    """Return the surest account of a failed link; None if none fails here.

    A failure ``is_shown`` if the command's output tells of it.
    """
    ways = (_as_recorded, _as_logged, _as_complained) if is_shown else ()
    for way in ways or (_last_recorded,):
        with contextlib.suppress(SymsimError):
            links = way(recording, system)
            if has_failure(plan := plan_links(links)):
                return plan
    return None


def _as_recorded(recording: Recording, system: System, *, is_shown: bool = True) -> Links:
    sessions = list(map(simulate_link, last_links(recording, system, is_shown=is_shown)))
    build = build_around(files_of(system), sessions[0].paths.cwd) if sessions else None
    ready = [each for each in sessions if build and not why_unready(each, build)]
    return Links(sessions=ready, build=build)


def _last_recorded(recording: Recording, system: System) -> Links:
    return _as_recorded(recording, system, is_shown=False)


def _as_logged(recording: Recording, system: System) -> Links:
    return simulate_log(recording.error_output, system)


def _as_complained(recording: Recording, system: System) -> Links:
    """Simulate the log's last link, or else a guessed one, with a stand-in for its source code."""
    text = recording.error_output
    complaints = read_complaints(text)
    if not complaints.names:
        return Links(sessions=[])
    command = _logged_command(text, system) or _guess_command(complaints, system)
    blind = simulate_link(command)
    if not blind.job.sources or blind.job.is_msvc:
        return Links(sessions=[])
    near = NearbyFiles(blind)
    names = [_raw_name(near, name) for name in complaints.names]
    if command.is_guessed:
        alike = map(Word, _with_near_misses(near, complaints.names))
        command = attrs.evolve(command, words=(*command.words, *alike))
    return Links(sessions=[_with_stand_in(blind, command, names, complaints)])


def _logged_command(text: str, system: System) -> Command | None:
    """Return the last link of a log, unless that is only a quiet build's summary: CC -o app."""
    for step in find_steps(text, Paths(system))[-1:]:
        with contextlib.suppress(SymsimError):
            command = read_command(step.line, vary(system, cwd=step.folder))
            plan_job(command, Paths(command.system))
            return command
    return None


def _guess_command(complaints: Complaints, system: System) -> Command:
    """Return a link of some source code with the files that the messages name."""
    paths, source = Paths(system), base_name(complaints.source or UNKNOWN_SOURCE)
    named = dict.fromkeys(name for name, _ in complaints.files if not _START_FILE.search(name))
    inputs = [name for name in named if paths.files.is_file(paths.locate(name))]
    program = "x86_64-w64-mingw32-gcc" if complaints.is_mingw else "gcc"
    command = read_command([program, source, *inputs], system)
    return attrs.evolve(command, is_guessed=True, assumptions=(_GUESSED,))


def _with_stand_in(
    blind: Session, command: Command, names: Sequence[str], complaints: Complaints
) -> Session:
    """The stand-in wants what the linker complains of, and defines whatever else is wanted."""
    sources = [blind.paths.locate(name) for name in blind.job.sources]
    files = Overlay(blind.cache.files).empty(sources)
    command = attrs.evolve(command, system=vary(command.system, files=files), is_compiled=True)
    cache = InputCache(files)

    def link(entries: Sequence[Entry]) -> Session:
        for path in sources:
            own = tuple(entries) if path == sources[0] else ()
            cache.stand_in(path, ObjectFile(format=blind.job.format, entries=own))
        return simulate_link(command, cache)

    entries = list(map(Entry, _pulling_names(blind, complaints)))
    of_others = {reference.name for reference in link(entries).undefined}
    entries += [Entry(name) for name in names if name not in of_others]
    lacking = link(entries)
    unnamed = sorted({reference.name for reference in lacking.undefined}.difference(names))
    kinds = {e.name: e.kind for unit in lacking.table.units for e in unit.facts.references()}
    supplied = (Entry(n, "weak", kinds.get(n, "unknown"), section=ABSOLUTE) for n in unnamed)
    session = link([*entries, *supplied])
    if complaints.total > len(names):
        rest = f"the other {complaints.total - len(names):,} undefined names in the text"
        session.assumptions.append(f"{rest} have the same causes as the first {len(names)}")
    if not command.is_guessed:
        known = "known only by the references that the linker complains of"
        session.assumptions.append(f"{listing(blind.job.sources, 3)}: source code is {known}")
    return session


def _pulling_names(blind: Session, complaints: Complaints) -> Iterator[str]:
    """Yield a definition of each archive member that the messages name, to have it linked."""
    cache = blind.cache
    for name, member in complaints.files:
        with contextlib.suppress(FileError):
            path = blind.paths.locate(name)
            for each in cache.members(path) if member else ():
                if base_name(each.name) == member:
                    defined = cache.object(path, each.offset)[1].definitions()
                    # A weak name may be in other members too, and pull in one of those.
                    strong_first = sorted(defined, key=lambda entry: entry.binding != "global")
                    yield from (entry.name for entry in strong_first[:1])


def _raw_name(near: NearbyFiles, printed: str) -> str:
    """Return the mangled form of a name if a file has that, and else the name as it is printed."""
    word, cache = required_word(printed), near.session.cache
    if printed.isidentifier():
        return printed
    inputs = [lookup.path for lookup in near.session.lookups if lookup.path]
    for path in (*inputs, *near.in_build[:_MAX_SEARCHED], *near.in_system):
        with contextlib.suppress(FileError):
            if found := raw_names(printed, [_names_in(cache, path, word)]):
                return found[0]
    return printed


def _names_in(cache: InputCache, path: str, word: str) -> Sequence[str]:
    kind = cache.kind(path)
    if kind == "shared":
        strings = dynamic_strings(cache.files, path)
        return strings.decode("latin-1").split("\0") if word.encode() in strings else ()
    if kind == "object":
        return [entry.name for entry in cache.object(path)[1].entries]
    return cache.archive(path).names if kind == "archive" else ()


def _with_near_misses(near: NearbyFiles, printed: Sequence[str]) -> Iterator[str]:
    """Yield the libraries that have a name only in another form. They were probably linked."""
    session, exact = near.session, Query.as_typed(printed)
    linked = {lookup.path for lookup in session.lookups}
    paths = [path for path in near.in_build[:_MAX_SEARCHED] if path not in linked]

    def search(path: str, query: Query) -> Iterator[Definition]:
        with contextlib.suppress(FileError):
            yield from search_file(session.cache, path, query)

    defined = {p: {d.symbol.demangled for d in search(p, exact) if is_linkable(d)} for p in paths}
    nowhere = set(printed).difference(*defined.values())
    alike = Query.as_typed([word for name in nowhere if (word := required_word(name))])
    for path in paths:
        if alike.raw and defined[path].isdisjoint(printed) and any(search(path, alike)):
            yield session.paths.shorten(path)
