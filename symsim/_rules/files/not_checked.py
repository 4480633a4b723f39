"""not-checked. It is judged on the finished report, in ``_report``."""

from __future__ import annotations

from symsim._model.faults import Fault
from symsim._model.findings import Skipped
from symsim._model.paths import base_name
from symsim._model.roles import roles
from symsim._rules.rule import Rule

RULE = Rule(
    name="not-checked",
    summary="something that was named, or that ships in a target, was not judged",
    explanation="""\
symsim could not judge a part of what it was given: a wheel for a platform that it does not
simulate, a member of an archive that cannot be read, a module that it cannot find, or a link that
the log shows to have failed. It may work or not, so the verdict is "incomplete" and the exit status
is 3, unless something else fails.

The report names each such part with the way to check it. It is listed under "skipped", and is no
finding. If it is checked elsewhere, accept it in the settings with --accept-all, or with an entry
such as

    [[accept]]
    rule = "not-checked"
    library = "*-macosx_*.whl"

A package's prebuilt libraries for other platforms do not count.
""",
)


def report_unchecked(skipped: Skipped) -> Fault:
    """Return the fault by which the settings can accept that a file was not judged."""
    message = f"{base_name(skipped.path)} is not checked: {skipped.reason}"
    return Fault(rule=RULE.name, effect="risky", message=message, files=roles(subject=skipped.path))
