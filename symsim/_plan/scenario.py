"""A scenario: something that was simulated or read, and how its faults are to be taken."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.export_list import Comparison
from symsim._model.faults import Effect, Fault, Tolerance, covers
from symsim._model.findings import Skipped
from symsim._model.hints import HARMLESS, Hint
from symsim._model.linkmap import Module
from symsim._model.settings import Settings
from symsim._rules.catalogue import LOAD_FAILURES, find_checks, is_for, run_checks
from symsim._rules.rule import Check, ProcessFault, is_survived

if TYPE_CHECKING:
    from symsim._evidence.record import RecordedProcess
    from symsim._link.build.folder import Build
    from symsim._link.session import Session
    from symsim._plan.message.evidence import Evidence
    from symsim._python.imports import Imports

_T = TypeVar("_T")
_SUSPECTED = Hint.note("every load worked, so this is the likeliest reason why the command failed")


@attrs.frozen
class Allowance:
    """How well a program does without something, and why.

    It covers the faults of a process that match every field which is given, apart from those about
    a symbol that is known to be ``used``.
    """

    tolerance: Tolerance
    reason: str = ""
    steps: Collection[int] | None = attrs.field(default=None, kw_only=True)
    rules: Collection[str] | None = attrs.field(default=None, kw_only=True)
    effects: Collection[Effect] | None = attrs.field(default=None, kw_only=True)
    names: Collection[str] | None = attrs.field(default=None, kw_only=True)
    used: Collection[str] = attrs.field(default=(), kw_only=True)

    def covers(self, fault: ProcessFault) -> bool:
        facts = (fault.step, fault.rule, fault.effect, next(iter(fault.names), None))
        wanted = (self.steps, self.rules, self.effects, self.names)
        is_match = all(w is None or fact in w for fact, w in zip(facts, wanted, strict=True))
        return is_match and set(self.used).isdisjoint(fault.symbols)


@attrs.frozen(eq=False, slots=False)
class Scenario:
    """All that the judge needs. Planners differ only in how they fill it in.

    Attributes:
        rules: The folders of ``_rules`` whose checks judge it.
        facts: What those checks are given, besides the simulation and the imports.
        omitted: The rules that another scenario judges for it.
        imports: How Python came to make the simulation's opens.
        link, build: The link that the facts are about, and the build that it is part of.
        record: What the process really did.
        evidence: The message that it must agree with. That outranks any allowance.
        allowances: The first that covers a fault decides how severe that is.
        suspects: The faults that may be why the real process died; see ``suspicion_of``.
        before: The scenario of which it is a changed recipe. An old fault is as severe as it was.
        covers: The path of each file that it judges, by its real path.
        skipped: The files that it leaves out.
        guesses: What its planner had to guess, which its findings rest on.
        hints: What its planner found out about the fault that the evidence shows.
        is_doubtful: True if even the file that fails is a guess, so that no fix counts as tried.
        caveats: What it takes for granted in any case.
        whole: Returns the process with every file that it covers, if the judged one lacks some.
        summarise: Given the faults and the settings, sums up a comparison of exports.
        shipped: The folder that its program will be shipped as, if it is part of one.
        is_packed: True if that folder is an archive's.
    """

    rules: tuple[str, ...] = ()
    facts: tuple[object, ...] = ()
    omitted: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    simulation: Simulation | None = attrs.field(default=None, kw_only=True)
    imports: Imports | None = attrs.field(default=None, kw_only=True)
    link: Session | None = attrs.field(default=None, kw_only=True)
    build: Build | None = attrs.field(default=None, kw_only=True)
    record: RecordedProcess | None = attrs.field(default=None, kw_only=True)
    evidence: Evidence | None = attrs.field(default=None, kw_only=True)
    allowances: Sequence[Allowance] = attrs.field(default=(), kw_only=True)
    suspects: Collection[Hashable] = attrs.field(default=(), kw_only=True)
    before: Scenario | None = attrs.field(default=None, kw_only=True)
    covers: Mapping[str, str] = attrs.field(factory=dict, kw_only=True)
    skipped: Sequence[Skipped] = attrs.field(default=(), kw_only=True)
    guesses: Sequence[str] = attrs.field(default=(), kw_only=True)
    hints: Sequence[Hint] = attrs.field(default=(), kw_only=True)
    is_doubtful: bool = attrs.field(default=False, kw_only=True)
    caveats: Sequence[str] = attrs.field(default=(), kw_only=True)
    whole: Callable[[], Simulation] | None = attrs.field(default=None, kw_only=True)
    summarise: Callable[..., Iterable[Comparison]] | None = attrs.field(default=None, kw_only=True)
    shipped: str | None = attrs.field(default=None, kw_only=True)
    is_packed: bool = attrs.field(default=False, kw_only=True)
    _derived: dict[Hashable, object] = attrs.field(init=False, factory=dict)

    @property
    def process(self) -> Simulation:
        """The simulation of a scenario that is known to have one."""
        assert self.simulation is not None
        return self.simulation

    @property
    def checks(self) -> Mapping[str, Check]:
        return find_checks(*self.rules)

    @property
    def all_facts(self) -> list[object]:
        return [each for each in (self.simulation, self.imports) if each] + list(self.facts)

    @functools.cached_property
    def judged_rules(self) -> frozenset[str]:
        """The rules that could find something here."""
        facts = self.all_facts
        checks = (c for c in self.checks.values() if any(is_for(c, each) for each in facts))
        return frozenset(rule for check in checks for rule in check.rules)

    def faults(self, settings: Settings) -> list[Fault]:
        """Return what the rules find, each fault with the program's tolerance of it."""
        chosen = attrs.evolve(settings, ignore=settings.ignore + self.omitted)
        if self.suspects and settings is not LOAD_FAILURES:
            chosen = attrs.evolve(chosen, notes=True)
        if self.link in self.facts and settings is not LOAD_FAILURES:
            # A link that fails is not judged as a load, so its rules must run whatever is chosen.
            chosen = attrs.evolve(settings, select=(), ignore=())
        found = run_checks(self.checks.values(), self.all_facts, chosen)
        earlier = self.before.faults(settings) if self.before and found else []
        return [self._weigh(fault, earlier) for fault in found]

    def after(self, simulation: Simulation) -> Scenario:
        """Return it with its process after further steps."""
        imports = self.imports and attrs.evolve(self.imports, simulation=simulation)
        covered = {**self.covers, **paths_of_modules(simulation.link_map.modules)}
        return attrs.evolve(
            self, simulation=simulation, imports=imports, covers=covered, whole=None
        )

    def guessing(self, *lines: str) -> Scenario:
        """Return it with more guesses, which come first."""
        return attrs.evolve(self, guesses=(*lines, *self.guesses)) if lines else self

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """Return what the judge derives from it, computing that only once."""
        if key not in self._derived:
            self._derived[key] = compute()
        return cast(_T, self._derived[key])

    def _weigh(self, fault: Fault, earlier: Sequence[Fault]) -> Fault:
        if not isinstance(fault, ProcessFault) or self.simulation is None:
            # The package may do without a module, but the message shows that something did not.
            is_import = fault.rule in ("wrong-python", "missing-module")
            if is_import and self.evidence and self.evidence.shows(self.process, fault):
                return attrs.evolve(fault, effect="broken")
            return fault
        if self.hints and self.evidence and self.evidence.shows(self.process, fault):
            fault = fault.with_hints(self.hints)
        if suspicion_of(fault) in self.suspects:
            hints = (*(hint for hint in fault.hints if hint.topic != HARMLESS), _SUSPECTED)
            effect: Effect = "broken" if fault.effect == "broken" else "risky"
            return attrs.evolve(fault, effect=effect, hints=hints)
        allowance = next((each for each in self.allowances if each.covers(fault)), None)
        if old := next((old for old in earlier if covers(old, fault)), None):
            allowance = Allowance(old.tolerance)
        elif allowance is None and is_survived(self.process, fault.step):
            allowance = Allowance("full")
        if allowance is None or allowance.tolerance == "none":
            return fault
        if self.evidence and self.evidence.outranks(allowance.tolerance, self.process, fault):
            return fault
        softened = attrs.evolve(fault, tolerance=allowance.tolerance)
        return softened.with_hints([Hint.note(allowance.reason)] if allowance.reason else [])


def suspicion_of(fault: ProcessFault) -> Hashable:
    """Return what a fault of two modules keeps when the order or the scope of loads changes."""
    ends = fault.module.real_path, fault.other and fault.other.real_path
    return fault.rule, fault.kind, ends, fault.symbols if fault.kind == "runtime" else ()


def of_process(simulation: Simulation, **fields: Any) -> Scenario:
    """Return the scenario of a process. The other ``fields`` are those of ``Scenario``."""
    covered = paths_of_modules(simulation.link_map.modules)
    return Scenario(
        **{"rules": ("process",), "simulation": simulation, "covers": covered, **fields}
    )


def of_imports(imports: Imports, **fields: Any) -> Scenario:
    """Return the scenario of some imports. Their source shows which failures they survive."""
    allowances = [
        Allowance(verdict.tolerance, steps=(step,)) for step, verdict in imports.verdicts.items()
    ]
    return of_process(
        imports.simulation,
        rules=("process", "python"),
        imports=imports,
        allowances=allowances,
        **fields,
    )


def paths_of_modules(modules: Iterable[Module]) -> dict[str, str]:
    """Return the files of some modules by their real paths. A path with ``..`` is resolved."""
    files = (module for module in modules if not module.assumed)
    return {m.real_path: m.real_path if "/.." in m.path else m.path for m in files}
