"""Simulates all that ``link`` is given: one command, a log, or a build folder."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._formats.text import is_text
from symsim._fs.system import System, vary
from symsim._link.build.folder import Build, Step, build_around, read_build_folder
from symsim._link.build.log import find_failures, find_steps, is_log, read_log, search_for_missing
from symsim._link.input_cache import InputCache
from symsim._link.line.command import read_command
from symsim._link.line.shell import is_link_word, names_tool
from symsim._link.paths import Paths
from symsim._link.session import Session
from symsim._link.simulate import simulate_link
from symsim._model.errors import FileError, SymsimError
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing

_NAME_IT = "build its objects, and give symsim link the command that links them"


@attrs.frozen(kw_only=True)
class Links:
    """At least one simulated link, and the outputs of those that could not be simulated."""

    sessions: Sequence[Session]
    skipped: Sequence[Skipped] = ()
    build: Build | None = None


def simulate_links(args: str | Sequence[str], system: System) -> Links:
    """Simulate the links that some words or a text stand for, or raise ``SymsimError``."""
    paths = Paths(system)
    text = args if isinstance(args, str) else args[0] if len(args) == 1 else ""
    if text.strip() and "\n" not in text and (build := _read_path(text, paths)):
        return _simulate_build(build, system, text)
    if is_log(text):
        return simulate_log(text, system)
    try:
        command = read_command(args, system)
    except SymsimError:  # a command may be followed by the linker's complaints
        if "\n" not in text.strip() or not find_steps(text, paths):
            raise
        return simulate_log(text, system)
    session = simulate_link(command)
    # A library that is not found is worth a report even so; nothing else could be trusted.
    if (sources := session.job.sources) and not (session.missing or session.refusals):
        what = "are source files" if sources[1:] else "is a source file"
        raise SymsimError(
            f"{listing(sources, 3)} {what}, and symsim compiles nothing. All the libraries are "
            "found; to check the symbols, compile with -c and put the object file in its place"
        )
    return Links(sessions=[session])


def simulate_log(text: str, system: System) -> Links:
    """Simulate the links of a build's output, or raise ``SymsimError``."""
    return _simulate_build(_read_log(text, Paths(system)), system, "the log")


def _read_path(text: str, paths: Paths) -> Build | None:
    """Return the build in a folder, a Ninja file, a link.txt or a log; None for any other word."""
    files, path = paths.files, paths.locate(text)
    if files.is_folder(path):
        return read_build_folder(files, path)
    if is_link_word(text) or not files.is_file(path) or not is_text(files.read_head(path, 4096)):
        return None
    if path.endswith(".ninja"):
        return read_build_folder(files, folder_of(path), base_name(path))
    if base_name(path) == "link.txt" and folder_of(path).endswith(".dir"):
        paths = Paths(vary(paths.system, cwd=folder_of(folder_of(folder_of(path)))))
    with files.open(path) as stream:
        return _read_log(read_log(stream, path), paths)


def _read_log(text: str, paths: Paths) -> Build:
    """A log that hides its commands still leads to the build folder, which has them."""
    steps = find_steps(text, paths)
    build = build_around(paths.files, steps[0].folder if steps else paths.cwd)
    if not (steps or "Linking " in text) and (line := search_for_missing(text)):
        steps = [Step(line, paths.cwd)]
    if not (steps or (build.steps and ("Linking " in text or find_failures(text)))):
        raise SymsimError(
            "the log shows no link command; give the build folder, or build with make VERBOSE=1 "
            "or ninja -v"
        )
    return attrs.evolve(build, steps=tuple(steps) or build.steps, failures=find_failures(text))


def _simulate_build(build: Build, system: System, name: str) -> Links:
    cache, sessions, skipped = InputCache(Paths(system).files), [], []
    for step in build.steps:
        try:
            session = _simulate_step(step, system, cache)
        except SymsimError as error:
            skipped.append(Skipped(_shorten(step), str(error), incomplete=True, advice=_NAME_IT))
            continue
        if reason := why_unready(session, build) or _why_unsure(session, step):
            skipped.append(Skipped(session.output_path, reason, incomplete=True, advice=_NAME_IT))
        else:
            sessions.append(session)
    if not sessions:
        reasons = listing((f"{base_name(each.path)}: {each.reason}" for each in skipped), 3)
        raise FileError(name, f"no link can be checked: {reasons or 'it has none'}")
    return Links(sessions=sessions, skipped=skipped, build=build)


def _simulate_step(step: Step, system: System, cache: InputCache) -> Session:
    return simulate_link(read_command(step.line, vary(system, cwd=step.folder)), cache)


def _shorten(step: Step) -> str:
    return step.line if len(step.line) <= 80 else step.line[:77] + "..."


def why_unready(session: Session, build: Build) -> str | None:
    """Return why a link cannot be judged. An input that is yet to be made is no fault of it."""
    files, locate = session.cache.files, session.paths.locate
    inputs = (lookup.input for lookup in session.missing)
    absent = [each.name for each in inputs if not (each.is_library or each.word.implicit)]
    unbuilt = [
        base_name(name)
        for name in absent
        if name.endswith((".o", ".obj", ".res")) or files.real_path(locate(name)) in build.targets
    ]
    if unbuilt:
        return f"it needs {listing(unbuilt, 2)}, which the build has not made"
    if session.job.sources and not (session.missing or session.refusals):
        return "its command compiles source code, and symsim compiles nothing"
    return None


def _why_unsure(session: Session, step: Step) -> str | None:
    if (session.undefined or session.missing) and not names_tool(step.line):
        return "its program is no compiler that symsim knows, and may add libraries of its own"
    return None
