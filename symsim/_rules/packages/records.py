"""Explanations from the installers' own records: of each file, and of what they have done."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import attrs

from symsim._fs.overlay import Overlay
from symsim._model.hints import Hint
from symsim._model.library_names import release_numbers
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._packages.conda import find_conda
from symsim._packages.integrity import find_lost, matches_record
from symsim._packages.owners import Owner
from symsim._packages.system_packages import install_libraries
from symsim._python.wheels.supply import is_c_library
from symsim._rules.packages.case import Case, Explanation
from symsim._rules.packages.installation import Installation

_MAX_FILES = 32  # each is hashed
_RECENT_REVISIONS = 5


def explain_damaged_provider(case: Case) -> Iterator[Explanation]:
    """The library that was to serve is not the file that its package installed."""
    paths = case.paths("provider", "winner", "subject")
    if case.fault.rule == "unresolved-symbol" and not paths:
        needed = (request.provider for request in case.simulation.requests_of(case.fault.module))
        paths = [module.path for module in needed if module and not module.assumed]
    return _explain_damaged(case, paths)


def explain_damaged_importer(case: Case) -> Iterator[Explanation]:
    """The same for the importer, and for the files through which it was loaded."""
    if case.paths("loser"):  # the wrong copy of a library explains the fault without it
        return iter(())
    chain = case.simulation.chain(case.fault.module)
    paths = (m.path for m in reversed(chain) if m.step == case.fault.step and not m.assumed)
    return _explain_damaged(case, [p for p in paths if p not in case.paths("provider", "subject")])


def _explain_damaged(case: Case, paths: Iterable[str]) -> Iterator[Explanation]:
    files, installation = case.simulation.files, case.installation
    placed = files.placed if isinstance(files, Overlay) else ()  # by a what-if, and not on the disk
    for path in [p for p in dict.fromkeys(paths) if files.real_path(p) not in placed][:_MAX_FILES]:
        fits = {owner: matches_record(files, owner, path) for owner in case.installers(path)}
        lost = [owner for owner, fit in fits.items() if fit is False]
        if not lost:
            continue
        name = base_name(path)
        if won := next((owner for owner, fit in fits.items() if fit), None):
            headline = f"{won} has overwritten the {name} of {lost[0]}"
            cause = f"{lost[0]} and {won} both own {path}, and {won.name} was written last"
        else:
            event = "installed" if installation.is_real else "packed"
            headline = f"{name} has changed since {lost[0]} was {event}"
            cause = f"{path} no longer matches the record of {lost[0]}"
            attempts = case.fault.dependency.attempts if case.fault.dependency else ()
            for refused in [a for a in attempts if (a.path, a.outcome) == (path, "refused")][:1]:
                cause += f": {refused.reason}"
        cure = _restore(installation, lost[0])
        # A file that is merely stripped or patched does not match either, so other causes lead.
        is_proved = bool(won) or case.fault.rule == "unloadable-library" or _fits(case, lost[0])
        hints = (Hint.cause(cause, roles(subject=path)), *cure)
        culprit = files.real_path(path)
        yield Explanation(headline=headline, facts=hints, is_weak=not is_proved, culprit=culprit)
        return


def _is_a_wheel(installation: Installation, owner: Owner) -> bool:
    return owner.distribution is not None and not installation.is_real


def _restore(installation: Installation, owner: Owner) -> tuple[Hint, ...]:
    if _is_a_wheel(installation, owner):
        return (Hint.guess("download or build the wheel again"),)
    return installation.cure(installation.commands.reinstall(owner))


def _fits(case: Case, provider: Owner) -> bool:
    """Tell whether the provider, as it was installed, is known to suit the importer.

    conda and dpkg derive a package's requirements from its build. Those of a wheel are often loose.
    """
    importer = case.importer
    if importer is None or importer == provider or not importer.kind == provider.kind != "python":
        return False
    return all(each.installed != provider for each in case.installation.unmet(importer))


def explain_lost_library(case: Case) -> Iterator[Explanation]:
    """A package's library is gone. It is missing, or the system's namesake stands in for it."""
    installation, fault = case.installation, case.fault
    names = case.missing
    if case.lacks_a_symbol and not fault.module.system:
        requests = case.simulation.requests_of(fault.module)
        wanted = (r for r in requests if r.provider and fault.other in (None, r.provider))
        names = [r.name for r in wanted if r.provider and r.provider.system]
        names = list(itertools.filterfalse(is_c_library, names))
    for name in names[:_MAX_FILES]:
        lost = find_lost(installation.files, name, case.place, installation.distributions)
        if lost:
            owner, path = lost
            cure = _restore(installation, owner)
            place = "in the wheel" if _is_a_wheel(installation, owner) else "on the disk"
            cause = Hint.cause(f"{path} is in the record of {owner}, and not {place}")
            yield Explanation(
                headline=f"{owner} has lost its {name}", hints=(cause, *cure), is_final=True
            )
            return


def explain_false_link(case: Case) -> Iterator[Explanation]:
    """Someone has linked the name of one release of a library to the file of another."""
    files, module = case.simulation.files, case.fault.module
    if case.lacks_a_symbol:
        for request in case.simulation.requests_of(module):
            provider, name = request.provider, base_name(request.name)
            if provider is None or case.fault.other not in (None, provider):
                continue
            soname = provider.binary.soname or name
            numbers = [release_numbers(each)[:1] for each in (name, soname)]
            if not (all(numbers) and numbers[0] != numbers[1] and files.is_link(provider.path)):
                continue
            _, command = install_libraries(files, [name], module.binary)
            cure = case.installation.cure(command)
            what = f"remove the link, and install the release that has {name}"
            if case.paths("loser"):  # that release is there already, behind the link
                cure, what = (), "remove the link"
            cause = (
                f"{provider.path} is a link to {base_name(provider.real_path)}, which is {soname}"
            )
            yield Explanation(
                headline=f"a link passes {soname} off as {name}, which {case.who} needs",
                hints=(
                    Hint.cause(cause, roles(provider=provider)),
                    *(
                        attrs.evolve(hint, text=f"remove the link, then {hint.text}")
                        for hint in cure
                    ),
                    *([] if cure else [Hint.guess(what)]),
                ),
            )


def explain_history(case: Case) -> Iterator[Explanation]:
    """conda has lately changed a package that the importer depends on."""
    conda = find_conda(case.simulation.files, case.importer_path)
    if conda is None:
        return
    providers = [owner for owner in case.providers if owner.record]
    if not providers and case.fault.rule == "unresolved-symbol":
        providers = [owner for owner in case.linked if owner.record]
    for revision in conda.revisions()[:_RECENT_REVISIONS]:
        if changed := [
            o for o in providers if revision.removed.get(o.name, o.version) != o.version
        ]:
            yield _going_back(case, {o: revision.removed[o.name] for o in changed}, revision.date)
            return
        if case.importer and case.importer.name in revision.added:
            return  # what came before cannot have broken it


def _going_back(case: Case, earlier: dict[Owner, str], date: str) -> Explanation:
    installation, first = case.installation, next(iter(earlier))
    changes = listing(f"{o.name} from {old} to {o.version}" for o, old in earlier.items())
    pins = [f"{owner.name}={old}" for owner, old in earlier.items()]
    cause = Hint.cause(f"on {date}, conda changed {changes} (conda-meta/history)")
    now = listing(map(str, earlier))
    return Explanation(
        headline=f"{case.who} does not fit {now}, which conda has just changed",
        hints=installation.cure(installation.commands.install(first, *pins)),
        facts=(cause,),
    )
