"""unused-acceptance. It is judged on the finished report, in ``_model.findings``."""

from __future__ import annotations

from symsim._model.acceptance import UNUSED_RULE
from symsim._rules.rule import Rule

RULE = Rule(
    name=UNUSED_RULE,
    summary="an accepted entry of the settings matches no finding",
    explanation="""\
An `accept` entry in symsim.toml or [tool.symsim] accepted nothing in this check. Its fault may have
been fixed, it may now involve other files or symbols, or the pattern may have a mistake.

It is a note, so it never fails a build, but it is shown without --notes. An entry for a rule that
this check did not judge is not reported. If several checks share one file, an entry for one of
them can be unused in the others; --ignore unused-acceptance silences that.
""",
)
