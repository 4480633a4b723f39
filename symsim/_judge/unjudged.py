"""Names the parts of an import that could not be judged, so that its verdict is not a pass."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.findings import Skipped
from symsim._model.paths import base_name, has_folder
from symsim._python.imports import Imports
from symsim._rules.packages.installation import Installation
from symsim._rules.python.hidden_packages import find_hidden
from symsim._rules.python.missing_module import doubtful_absences

_RUN_IT = "record the real import, with symsim run -- python -c 'import ...'"


def find_unjudged(imports: Imports) -> Iterator[Skipped]:
    """An import that is known to fail leaves nothing open."""
    if any(verdict.fate == "fatal" for verdict in imports.verdicts.values()):
        return
    by_path = {base_name(name) for name in imports.left_open if has_folder(name)}
    reasons = {
        name: f"it cannot be loaded, and the import may get to {place}, which may load it"
        for name, place in imports.left_open.items()
        if name not in by_path
    }
    reasons |= dict.fromkeys(imports.unseen, "it has no file, and import hooks are not followed")
    # The environment of a wheel, or of one package's files, is not expected to be whole.
    if imports.script.needs_every_module and (absences := doubtful_absences(imports)):
        hidden = list(find_hidden(imports))
        reasons |= {
            each.name: f"{each.importer} imports it, and it is not found; a hook may supply it"
            for each in absences
            if not any(package.has(imports, each) for package in hidden)
        }
    for name, reason in reasons.items():
        yield Skipped(name, reason, incomplete=True, advice=_advise(imports, name))


def _advise(imports: Imports, name: str) -> str:
    """A file that a package has lost needs no closer look."""
    installation = Installation.of(imports.script.environment)
    is_gone = has_folder(name) and not installation.files.exists(name)
    cures = installation.reinstall(name) if is_gone else ()
    return f"it was installed, and is gone: {cures[0].text}" if cures else _RUN_IT
