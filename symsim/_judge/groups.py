"""Gathers the faults that have one cause, so that advice is sought and tried once for them all."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Mapping, Sequence

import attrs

from symsim._model.faults import Fault, join
from symsim._plan.scenario import Scenario


@attrs.frozen(eq=False, slots=False)
class Group:
    """Faults with one cause, each with the scenario that it was found in. The first one leads."""

    members: list[tuple[Scenario, Fault]] = attrs.Factory(list)

    @property
    def scenario(self) -> Scenario:
        return self.members[0][0]

    @property
    def faults(self) -> list[Fault]:
        return [fault for _, fault in self.members]

    @property
    def has_variety(self) -> bool:
        """Whether the later faults are about other names than the first."""
        return len({(fault.names, fault.symbols) for fault in self.faults}) > 1

    @functools.cached_property
    def fault(self) -> Fault:
        """All of them as one."""
        retell = self.scenario.checks[self.faults[0].origin].retell
        return join(self.faults, retell(self.faults) if retell and self.members[1:] else None)


def group_by_cause(found: Mapping[Scenario, Sequence[Fault]]) -> list[Group]:
    """Return the groups in the order of their first faults."""
    groups: list[Group] = []
    by_cause: dict[Hashable, Group] = {}
    for scenario, faults in found.items():
        for fault in faults:
            causes = [(fault.rule, fault.severity, c) for c in (*fault.causes, fault.identity)]
            group = next(filter(None, map(by_cause.get, causes)), None)
            if group is None:
                groups.append(group := Group())
            group.members.append((scenario, fault))
            for cause in causes:
                by_cause.setdefault(cause, group)
    return groups
