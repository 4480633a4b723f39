"""wrong-python: an extension module was built for another Python."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.faults import Effect, Fault
from symsim._model.hints import HEADLINE, Hint
from symsim._model.linkmap import Module
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._packages.owners import find_installers
from symsim._python.discovery import python_of_site
from symsim._python.finder import parse_tag, tag_of
from symsim._python.imports import Imports
from symsim._python.interpreter import C_API, Interpreter
from symsim._python.packages import Package
from symsim._python.script import Environment, Target
from symsim._rules.explanations import find_rule
from symsim._rules.packages.installation import Installation
from symsim._rules.rule import ProcessFault, check

RULE = find_rule("wrong-python")

_RUNTIME = re.compile(r"(?i)(?:lib)?python(\d)\.?(\d{1,2})(t?)\w{0,3}\.(?:dll|dylib|so[\d.]*)")


def advise_rebuilding(installation: Installation, path: str) -> tuple[Hint, ...]:
    """Return the remedy for a file that was built for another Python."""
    python = installation.python.executable if installation.python else "this Python"
    theirs = python_of_site(installation.system, path)
    if theirs and installation.python and theirs.version != installation.python.version:
        guess = f"use {theirs.executable}, or keep its packages off this Python's PYTHONPATH"
        return (Hint.guess(guess),)
    return installation.reinstall(path) or (Hint.guess(f"reinstall or rebuild it with {python}"),)


def describe_tag(path: str, python: Interpreter) -> str:
    """Return the Python that a file's name is tagged for, such as "Python 3.10"."""
    tag = parse_tag(tag_of(path) or "")
    if tag is None:
        return tag_of(path) or ("Linux" if path.endswith(".so") else "Windows")
    (major, minor), flags, platform = tag
    label = f"Python {major}.{minor}{flags}"
    return label if label != python.label else f"{label} on {platform}"


def report_foreign_builds(
    name: str, paths: Sequence[str], python: Interpreter, effect: Effect = "broken"
) -> Fault:
    """Return the fault for a module that is there only under other Pythons' tags."""
    built_for = listing(dict.fromkeys(describe_tag(path, python) for path in paths))
    return Fault(
        rule=RULE.name,
        effect=effect,
        message=f"{name} is built for {built_for}, and this is {python.label}",
        kind="tag",
        files=roles(subject=paths),
        evidence=(f"to {python.executable} there is no such module",),
        hints=(
            Hint.cause(
                f"{base_name(paths[0])} is for another Python; this one looks only for "
                f"names that end in {', '.join(python.suffixes[:-1])} or {python.suffixes[-1]}"
            ),
        ),
    )


@attrs.frozen
class Unimportable:
    """A package's extension modules that have no build for this Python."""

    targets: Sequence[Target]
    python: Interpreter


@check(Unimportable, late=True)
def _judge_unimportable(modules: Unimportable, so_far: Sequence[Fault]) -> Iterator[Fault]:
    paths = [target.path for target in modules.targets]
    if paths and not any(path in fault.paths for fault in so_far for path in paths):
        names = listing(dict.fromkeys(target.name for target in modules.targets), 3)
        yield report_foreign_builds(names, paths, modules.python)


@attrs.frozen
class Stranded:
    """A package in a ``site`` folder that no Python reads, as after a change of version."""

    package: Package
    site: str
    environment: Environment


@check(Stranded)
def _judge_stranded(stranded: Stranded, _settings: Settings) -> Iterator[Fault]:
    """One that conda lists is meant to work. Any other may be a leftover that nobody misses."""
    environment, package = stranded.environment, stranded.package
    python, path = environment.python, package.paths[0]
    name, finder = (package.name or base_name(package.home)).partition(".")[0], environment.finder()
    if not name.isidentifier() or finder.find(name, finder.path):
        return
    is_listed = any(owner.record for owner in find_installers(environment.files, path))
    version = base_name(folder_of(stranded.site)).removeprefix("python")
    yield Fault(
        rule=RULE.name,
        effect="broken" if is_listed else "risky",
        kind="site",
        message=f"{name} is installed for Python {version}, and this is {python.label}",
        files=roles(subject=path),
        hints=(
            Hint.cause(f"{python.executable} does not read {stranded.site}"),
            Hint.guess(f"install it again for {python.label}"),
        ),
    )


@attrs.frozen
class UnfitWheel:
    """A wheel whose tags rule out the Python that the user chose."""

    path: str
    python: Interpreter


@check(UnfitWheel)
def _judge_wheel(wheel: UnfitWheel, _settings: Settings) -> Iterator[Fault]:
    name, python = base_name(wheel.path), wheel.python
    yield Fault(
        rule=RULE.name,
        kind="wheel",
        message=f"{name} is built for another Python than {python.label} ({python.tag})",
        files=roles(subject=wheel.path, other=python.executable),
        hints=(Hint.guess("leave out --python, to check it for the Python that it was built for"),),
    )


def explain_other_python(fault: ProcessFault, installation: Installation) -> list[Hint]:
    """Return the hints for a fault that lies between a library and the interpreter itself."""
    user, symbols, python = fault.module.name, fault.symbols, installation.python
    if python is None:
        return []
    if fault.rule == "unresolved-symbol" and all(map(C_API.match, symbols)):
        why = f"{python.label} does not export {listing(symbols, 3)}"
        owners = find_installers(installation.files, fault.module.path)
        if tag_of(user) == python.tag:  # rebuilding it would give the same file
            who = owners[0] if owners else f"this release of {base_name(fault.module.folder)}"
            cause = Hint.cause(f"{who} does not support {python.label}", topic=HEADLINE)
            remedy = installation.commands.upgrade(owners[0]) if owners else "install a later one"
            facts = Hint.cause(f"{user} was compiled for it, but {why}")
            return [cause, facts, *installation.cure(remedy)]
    elif fault.rule == "missing-library" and fault.dependency is not None:
        linked = _linked_python(fault.dependency.name)
        if linked is None or linked == python.label:
            return []
        why = f"it is linked to {linked}, and this is {python.label}"
    else:
        return []
    cause = Hint.cause(f"{user} was built for another Python: {why}")
    return [cause, *advise_rebuilding(installation, fault.module.path)]


@check(Imports)
def _judge_loaded(imports: Imports, _settings: Settings) -> Iterator[Fault]:
    """Yield a fault for each extension module that loads, and that Python then cannot use."""
    python = imports.script.environment.python
    for module in imports.simulation.link_map.modules:
        name = imports.extensions.get(module.path)
        if name is None or not module.loaded:
            continue
        linked = next(filter(None, map(_linked_python, module.binary.needed)), python.label)
        last, exports = name.rpartition(".")[2], module.binary.exports.names
        if linked != python.label:
            # On Linux the interpreter's own symbols come first, so the second runtime lies idle.
            effect: Effect = "broken" if python.is_windows else "risky"
        elif f"init{last}" in exports and f"PyInit_{last}" not in exports:
            linked, effect = "Python 2", "broken"
        else:
            yield from _report_no_entry_point(imports, module, last)
            continue
        yield Fault(
            rule=RULE.name,
            effect=effect,
            message=f"{module.name} is built for {linked}, and this is {python.label}",
            files=roles(subject=module.path),
            hints=(Hint.cause("it was linked for another Python"),),
        )


def _report_no_entry_point(imports: Imports, module: Module, name: str) -> Iterator[Fault]:
    wanted = f"PyInit_{name}"
    if module.path not in imports.required or not name.isascii():
        return
    modules = imports.simulation.link_map.modules  # dlsym looks in its dependencies too
    spellings = (wanted, f"PyModExport_{name}")
    if not any(each in m.binary.exports.names for m in modules for each in spellings):
        others = sorted(n for n in module.binary.exports.names if n.startswith("PyInit_"))
        cause = (
            f"it has {listing(others)}, so it was renamed"
            if others
            else "it is a plain library, or its entry point is hidden"
        )
        yield Fault(
            rule="missing-export",
            message=f"{module.name} does not export {wanted}, so Python cannot import it",
            files=roles(subject=module.path),
            symbols=(wanted,),
            hints=(
                Hint.cause(cause),
                Hint.guess("give the module the same name in its source and its file"),
            ),
        )


def _linked_python(library: str) -> str | None:
    match = _RUNTIME.fullmatch(base_name(library))
    return match and f"Python {match[1]}.{match[2]}{match[3].lower()}"
