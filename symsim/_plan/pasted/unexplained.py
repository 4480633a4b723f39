"""Words a failure that no simulated process has: what was tried, and what may differ."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.hints import Hint
from symsim._model.library_names import is_windows_name
from symsim._model.paths import base_name
from symsim._model.phrases import listing, show_symbol
from symsim._model.steps import Open
from symsim._plan.message.clues import Clues
from symsim._plan.pasted.search import named
from symsim._plan.pasted.suspects import Candidate, Suspects
from symsim._rules.advice.windows import explain_outdated
from symsim._rules.evidence.unexplained_failure import Unexplained

_MAX_LISTED = 5


def describe_unexplained(
    clues: Clues, suspects: Sequence[Suspects], candidates: Sequence[Candidate]
) -> Unexplained:
    """Return the facts for the rule unexplained-failure."""
    message = clues.message
    guesses = tuple(map(Hint.guess, message.cures))
    if causes := clues.failure.message.causes:
        return _describe_by_words(clues, (*map(Hint.cause, causes), *guesses))
    if hints := tuple(_on_assumed_dll(clues, candidates)):
        return attrs.evolve(_describe_by_words(clues, hints), command=None)  # run tells no more
    if hints := (*_on_assumed_host(clues, candidates), *_on_earlier_copy(clues, candidates)):
        return _describe_by_words(clues, hints)
    tried = list(dict.fromkeys(candidate.what for candidate in candidates))[:_MAX_LISTED]
    places = dict.fromkeys(place for each in suspects for place in each.places())
    if places and not (clues.program or clues.binaries):
        tried.append(f"a search of {listing(places, 3)} for a file that asks for it")
    subject = message.symbol and show_symbol(message.symbol, 120)
    subject = subject or message.version or message.module or listing(message.names[:1])
    about = f"the failure about {subject}" if subject else "the failure"
    return Unexplained(
        what=f"{about} in the text cannot be reproduced here",
        said=message.said,
        paths=tuple(filter(None, (*clues.binaries, clues.program))),
        names=message.names or tuple(filter(None, [message.module])),
        symbols=tuple(filter(None, [message.symbol])),
        tried=tuple(tried) or ("finding the program or a file that the text names",),
        differences=tuple(dict.fromkeys(_differences(clues, suspects))),
        command=next(filter(None, (each.command() for each in suspects)), ()),
        hints=(*_on_sound_provider(clues, candidates), *guesses),
    )


def _describe_by_words(clues: Clues, hints: tuple[Hint, ...]) -> Unexplained:
    """Some messages tell their cause, though not in words that help."""
    message = clues.failure.message
    inputs = (path for path in clues.nearby if path.endswith((".a", ".o", ".rlib")))
    return Unexplained(
        what="the failure in the text is known only by its message",
        said=message.said,
        paths=tuple(inputs)[:1],
        hints=hints,
        command=(),
    )


def _on_assumed_dll(clues: Clues, candidates: Sequence[Candidate]) -> Iterator[Hint]:
    """The simulation takes Windows' own DLLs to have every function. The message knows better."""
    symbol = clues.message.symbol
    processes = (each.scenario.process for each in candidates)
    modules = (m for each in processes if each.is_windows for m in each.link_map.modules)
    imports = (s for module in modules for s in module.binary.imports if s.name == symbol)
    dlls = [each.library for each in imports if each.library] or clues.message.names
    if symbol and dlls and is_windows_name(dlls[0]):
        yield from explain_outdated(dlls[0], symbol)


def _on_assumed_host(clues: Clues, candidates: Sequence[Candidate]) -> Iterator[Hint]:
    """The simulation takes an absent host to export its interface. The message knows better."""
    symbol = clues.message.symbol
    steps = (step for each in candidates for step in each.scenario.process.recipe.steps)
    for step in [s for s in steps if isinstance(s, Open) and symbol in s.supplied][:1]:
        name = base_name(step.name)
        yield Hint.cause(
            f"{name} leaves {symbol} to its host, where it is not global: the library that has it "
            "was opened local, or the program does not export it, or it is of another release"
        )
        yield Hint.guess(f"link {name} with that library, or open the library with RTLD_GLOBAL")


def _on_earlier_copy(clues: Clues, candidates: Sequence[Candidate]) -> Iterator[Hint]:
    """The message blames one copy for lacking a version, and here the importer gets another."""
    version, blamed = clues.message.version, clues.blamed
    if not (version and blamed and clues.binaries):
        return
    importer, real_path = clues.binaries[0], clues.files.real_path
    modules = (m for each in candidates[:1] for m in each.scenario.process.link_map.modules)
    for module in modules:
        is_other = module.name == base_name(blamed) and module.real_path != real_path(blamed)
        if is_other and version in getattr(module.binary, "version_definitions", ()):
            path = clues.files.tidy(module.path)
            yield Hint.cause(
                f"{path} has {version}, but that process had loaded {blamed} first, for "
                "something that it imported or opened earlier"
            )
            yield Hint.guess(
                f"load {base_name(importer)} (or import its package) before that, or set "
                f"LD_PRELOAD={shlex.quote(path)}"
            )
            return


def _on_sound_provider(clues: Clues, candidates: Sequence[Candidate]) -> Iterator[Hint]:
    """If a library that the file needs has the symbol here, that process had another copy."""
    symbol, named_file = clues.message.symbol, clues.blamed or clues.program
    importer = named_file and clues.files.real_path(named_file)
    groups = (group for each in candidates for group in each.scenario.process.link_map.groups)
    wanting = (g for g in groups if g.importer.real_path == importer)
    providers = (
        group.provider
        for group in wanting
        if symbol in group.names and group.provider and not group.provider.assumed
        if group.provider.name in group.importer.binary.needed
    )
    if provider := next(providers, None):
        yield Hint.cause(
            f"here it comes from {provider.path}, so that process probably got another "
            f"{provider.name}: one that was loaded earlier, or on a search path that it inherited"
        )


def _differences(clues: Clues, suspects: Sequence[Suspects]) -> Iterator[str]:
    message = clues.message
    if clues.absent:
        yield (
            f"there is no {listing(clues.absent, 2)} here; if it happened on another machine, run "
            "symsim there, or name that machine's files with --root"
        )
    yield from (str(error) for each in suspects for error in each.unreadable)
    if message.blamed and not clues.blamed:
        copies = (path for each in suspects for path in named(each.pool, message.names))
        if found := listing(dict.fromkeys(copies), 2):
            yield f"the library is here as {found}, perhaps off the search path"
    yield from message.notes
    if message.asks == "link":
        return
    variables = "DYLD_LIBRARY_PATH" if message.is_of_macos else "LD_LIBRARY_PATH or PATH"
    yield (
        f"that process may have had other variables, such as {variables}, or libraries "
        "that were opened earlier; or a file has changed since"
    )
