"""missing-module: an import needs a module that is not there."""

from __future__ import annotations

import re
from collections.abc import Iterator

import attrs

from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name, folder_of, join, relative_path
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._packages.conda import find_conda
from symsim._packages.distributions import Distribution, canonical_name
from symsim._packages.owners import find_distribution, find_installers, site_folders
from symsim._packages.requirements import Unmet, is_companion
from symsim._python.finder import Finder, tag_of
from symsim._python.follow.values import Absence
from symsim._python.imports import Imports
from symsim._python.lost_files import lost_file, lost_native_files
from symsim._python.script import Environment
from symsim._python.standard import is_optional_part
from symsim._rules.explanations import find_rule
from symsim._rules.packages.installation import Installation
from symsim._rules.packages.requirements import explain_absent, meet, quote_unmet
from symsim._rules.python.wrong_python import report_foreign_builds
from symsim._rules.rule import check

RULE = find_rule("missing-module")


@check(Imports)
def _judge(imports: Imports, _settings: Settings) -> Iterator[Fault]:
    return (each for each in _sort_absences(imports) if isinstance(each, Fault))


def doubtful_absences(imports: Imports) -> list[Absence]:
    """Return the modules that are needed and not found, but that a hook may supply."""
    return [each for each in _sort_absences(imports) if isinstance(each, Absence)]


def _sort_absences(imports: Imports) -> Iterator[Fault | Absence]:
    already_fails = any(verdict.fate == "fatal" for verdict in imports.verdicts.values())
    environment = imports.script.environment
    finder = environment.finder()
    told = set()
    for fault in _find_lost_extensions(imports):
        told.add(fault.names[0].partition(".")[0])
        already_fails |= fault.effect == "broken"
        yield fault
    for absence, failure in imports.absences.items():
        top = absence.name.partition(".")[0]
        is_own = failure.catcher is not None and failure.catcher.top == top
        is_fatal = failure.fate == "fatal"
        if top in told or not (is_fatal or (is_own and failure.fate == "swallowed")):
            continue
        if builds := foreign_builds(finder, absence):
            told.add(top)
            effect: Effect = "broken" if is_fatal else "risky"
            parent = absence.name.rpartition(".")[0]
            is_parent = parent and folder_of(builds[0]) not in absence.folders
            name = parent if is_parent else absence.name
            yield report_foreign_builds(name, builds, environment.python, effect)
        elif is_fatal and not already_fails:
            is_plain = absence.is_plain and not (imports.has_hooks or environment.partial)
            if is_plain and imports.script.is_lenient:
                is_plain = bool(_absent_requirements(Installation.of(environment), absence))
            is_sure = is_plain or _is_own_part(imports, absence) or _lost_file(finder, absence)
            already_fails = bool(is_sure)
            yield _report(environment, absence) if is_sure else absence


def _is_own_part(imports: Imports, absence: Absence) -> bool:
    """Tell a submodule that a package's own import needs, and that no other package is to bring."""
    top, dot, _ = absence.name.partition(".")
    is_own = dot and absence.folders and absence.importer.partition(".")[0] == top
    if not (is_own and absence.is_plain) or imports.has_hooks or imports.script.modules[1:]:
        return False
    absent = _absent_requirements(Installation.of(imports.script.environment), absence)
    return not any(canonical_name(top) in canonical_name(each.name) for each in absent)


def foreign_builds(finder: Finder, absence: Absence) -> list[str]:
    """Return a module's builds for other Pythons: beside ours, or in their site folders."""
    builds = finder.foreign_builds(absence.name, absence.folders)
    if parent := not builds and absence.name.rpartition(".")[0]:
        # A folder of its type stubs may take its place, and then lack the names in it.
        bare = (f for f in absence.folders if "__init__.py" not in finder.listing(f))
        builds = finder.foreign_builds(parent, map(folder_of, bare))
    if builds or "." in absence.name or finder.python.prefix == finder.python.base_prefix:
        return builds
    others = [f for f in site_folders(finder.files, finder.python.prefix) if f not in finder.path]
    tagged = re.compile(r"\.cpython-[\w-]+\.so$")
    spec = finder.find(absence.name, others)
    below = finder.files.walk(spec.folders[0]) if spec and spec.folders else ()
    return [*finder.foreign_builds(absence.name, others), *filter(tagged.search, below)][:1]


def _lost_file(finder: Finder, absence: Absence) -> str | None:
    """Return the file that a RECORD lists for the module, and that is gone."""
    lost = (lost_file(finder.files, each, absence.name) for each in finder.distributions())
    return next(filter(None, lost), None) or _lost_from_conda(finder, absence.name)


def _lost_from_conda(finder: Finder, name: str) -> str | None:
    """conda lists the standard library's extension modules, which are in no RECORD."""
    conda = find_conda(finder.files, join(finder.python.base_prefix, "_"))
    named = (p for p in conda.owners if base_name(p).startswith(f"{name}.")) if conda else ()
    paths = (join(finder.python.base_prefix, path) for path in named)
    standard = (path for path in paths if folder_of(path) in finder.python.stdlib)
    return next((path for path in standard if not finder.files.exists(path)), None)


def _find_lost_extensions(imports: Imports) -> Iterator[Fault]:
    """Yield each package's first lost extension module that is asked for, or has a stand-in.

    The import then fails somewhere else: in another back end, or in the source that the module was
    compiled from, which Python takes in its place.
    """
    environment, files = imports.script.environment, imports.script.environment.files
    fatal = (absence for absence, failure in imports.absences.items() if failure.fate == "fatal")
    dying = {absence.importer.partition(".")[0] for absence in fatal}
    for each in imports.distributions:
        faults = []
        for path in lost_native_files(files, each):
            stem = join(folder_of(path), base_name(path).partition(".")[0])
            name = relative_path(stem, each.site).replace("/", ".")
            # A folder of its type stubs may take its place, and then lack the names in it.
            if asked := next(
                (a for a in imports.absences if f"{a.name}.".startswith(f"{name}.")), None
            ):
                is_needed = imports.is_fatal or _is_native_half(imports, each, asked)
                fault = _report(environment, attrs.evolve(asked, name=name))
                faults.append(attrs.evolve(fault, effect="broken" if is_needed else "risky"))
            elif tag_of(path) and files.is_file(source := f"{stem}.py"):
                fault = Fault(
                    rule=RULE.name,
                    effect="broken" if name.partition(".")[0] in dying else "risky",
                    message=f"the build of {name} is gone, so Python runs its source instead",
                    files=roles(subject=source),
                    names=(name,),
                    hints=_explain_loss(environment, path),
                )
                faults.append(fault)
        yield from sorted(faults, key=lambda fault: fault.effect != "broken")[:1]


def _is_native_half(imports: Imports, part: Distribution, absence: Absence) -> bool:
    """A package is of no use without its own NAME-core, though it may let the import pass."""
    user = find_distribution(part.files, absence.importer_file or "")
    return bool(user and is_companion(part, user) and not imports.absences[absence].falls_back)


def _explain_loss(environment: Environment, path: str) -> tuple[Hint, ...]:
    cure = Installation.of(environment).reinstall(path) or [Hint.guess("reinstall its package")]
    return Hint.cause(f"{path} was installed, and is gone", roles(other=path)), *cure


def _report(environment: Environment, absence: Absence) -> Fault:
    name, finder, installation = absence.name, environment.finder(), Installation.of(environment)
    hints: tuple[Hint, ...]
    if lost := _lost_file(finder, absence):
        hints = _explain_loss(environment, lost)
    elif unmet := _unmet_by_holder(installation, absence):
        hints = (*quote_unmet("cause", unmet), *meet(installation, unmet))
    elif "." in name and absence.folders:
        cause = Hint.cause(f"{absence.folders[0]} has no source and no build of it")
        hints = (cause, Hint.guess("build the package, or install a release that has it"))
    elif is_optional_part(name):
        cause = Hint.cause("it is a part of Python, and this one was built or packaged without it")
        guess = "install the development package of its library and build Python again"
        hints = (cause, Hint.guess(f"{guess}, or install the system's package that has it"))
    elif absent := _absent_requirements(installation, absence):
        hints = (Hint.cause("it is not on sys.path"), *explain_absent(installation, absent).hints)
    else:
        home = folder_of(finder.python.executable)
        hints = (
            Hint.cause("it is not on sys.path"),
            Hint.guess(f"install it for the Python in {home}"),
        )
    return Fault(
        rule=RULE.name,
        message=f"the module {name}, imported by {absence.importer}, is not found",
        files=roles(importer=absence.importer_file),
        names=(name,),
        hints=hints,
    )


def _absent_requirements(installation: Installation, absence: Absence) -> list[Unmet]:
    """Only a declared name is offered: a module's own may be a stranger's package on an index."""
    owners = find_installers(installation.files, absence.importer_file or "")
    return [u for owner in owners[:1] for u in installation.unmet(owner) if u.installed is None]


def _unmet_by_holder(installation: Installation, absence: Absence) -> list[Unmet]:
    """Return the importer's requirement on the package that was to have a submodule, if unmet."""
    owners = find_installers(installation.files, absence.importer_file or "")
    top = absence.name.partition(".")[0]
    unmet = (each for owner in owners[:1] for each in installation.unmet(owner))
    held = ((each, each.installed and each.installed.distribution) for each in unmet)
    return [each for each, holder in held if holder and top in holder.packages()]
