"""Sees to it that each file among the targets ends up checked or skipped, under its own name."""

from __future__ import annotations

import attrs

from symsim._fs.display_names import STUBS, is_stub, shown_path, shown_text
from symsim._judge.outcome import Outcome
from symsim._model.findings import Skipped
from symsim._model.paths import below
from symsim._plan.plan import Plan


def account_for_files(plan: Plan, outcome: Outcome) -> None:
    """List each of a plan's files by every path that leads to it."""
    outcome.skipped[:0] = plan.skipped
    if not (plan.real_paths or plan.tasks):
        return
    reals = {path: real for real, path in outcome.covered.items()} | plan.real_paths
    judged = {reals.get(path, path): path for path in outcome.checked}
    targets = set(plan.real_paths.values())
    outcome.checked = [path for path, real in plan.real_paths.items() if real in judged]
    outcome.checked += [path for real, path in judged.items() if real not in targets]
    reasons = {plan.real_paths.get(each.path, each.path): each for each in outcome.skipped}
    named = {each.path for each in outcome.skipped}
    for path, real in plan.real_paths.items():
        if real not in judged and path not in named:
            reason = reasons.get(real, Skipped(path, "nothing loads it"))
            outcome.skipped.append(attrs.evolve(reason, path=path))
    outcome.skipped = [s for s in outcome.skipped if plan.real_paths.get(s.path) not in judged]


def as_archive_members(plan: Plan, outcome: Outcome) -> Outcome:
    """Return the outcome of staged packages in terms of what the user gave, and without stubs."""
    files, top = plan.files, plan.top
    assert files is not None
    checked = (p for p in outcome.checked if not is_stub(p) and (top is None or below(p, top)))

    def shown(lines: list[str]) -> list[str]:
        return [shown_text(files, line) for line in lines if STUBS not in line]

    def as_member(each: Skipped) -> Skipped:
        importers = tuple(shown_path(files, path) for path in each._importers)
        return attrs.evolve(each, path=shown_path(files, each.path), importers=importers)

    return attrs.evolve(
        outcome,
        covered=outcome.covered if top is None else {},
        checked=[shown_path(files, path) for path in checked],
        skipped=[as_member(each) for each in outcome.skipped],
        assumptions=shown(outcome.assumptions),
        guesses=shown(outcome.guesses),
    )
