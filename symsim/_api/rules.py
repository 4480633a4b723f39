"""``rules``: what symsim can find."""

from __future__ import annotations

import json
from typing import Any

from symsim._fs.system import StrPath
from symsim._model.display import Displayable
from symsim._rules.explanations import Rule, all_rules, find_rule


class Rules(Displayable, tuple[Rule, ...]):
    """Some rules, which print as a list. A single one prints with its explanation."""

    def to_dict(self) -> dict[str, Any]:
        data = [{"rule": r.name, "summary": r.summary, "explanation": r.explanation} for r in self]
        return {"schema_version": 1, "rules": data}

    def render(self, format: str = "text", /, *, verbose: bool = False, color: bool = False) -> str:
        if format == "json":
            return json.dumps(self.to_dict(), indent=2)
        text = "\n".join(f"{rule.name}: {rule.summary}" for rule in self)
        return f"{text}\n\n{self[0].explanation.rstrip()}" if len(self) == 1 else text


def rules(name: str | None = None, /, *, config: StrPath | None = None) -> Rules:
    """Return every rule, or only the one with this name. A ``config`` may turn some off."""
    found = all_rules().values() if name is None else [find_rule(str(name))]
    if config is None:
        return Rules(found)
    from symsim._api.config import make_settings

    settings = make_settings(config=config)
    return Rules(rule for rule in found if settings.wants(rule.name))
