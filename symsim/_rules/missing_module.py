"""missing-module: an import needs a module that is not there."""

from __future__ import annotations

from symsim._rules.rule import Rule

RULE = Rule(
    name="missing-module",
    summary="an import needs a Python module that is not there",
    explanation="""\
The import reaches a module that is nowhere on sys.path, and nothing catches the error. Either a
dependency is not installed, or the package's own extension module was never built or is gone.

It is reported only when the import is sure to get there. If an import hook or start-up code could
supply the module, the report states an assumption instead.
""",
)
