"""Holds each staged wheel against its platform tag, whatever this machine has."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence, Set

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.files import FileSystem
from symsim._model.binary import SYSTEMS, Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.faults import Effect
from symsim._model.macho import MachOBinary
from symsim._model.paths import below, enclosing_sites, folder_of
from symsim._model.pe import PeBinary
from symsim._packages.system_packages import debian_packages
from symsim._plan.packaged import is_left_to_the_user
from symsim._plan.plan import Plan, Task
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario
from symsim._python.packages import as_target, import_root
from symsim._python.wheels.policy import Policy, find_policy
from symsim._python.wheels.staging import Stage
from symsim._python.wheels.tags import Tags
from symsim._python.wrappers import Wrappers
from symsim._rules.files.demands import Shipped
from symsim._rules.files.wheel_tag import ForeignWheel, MacWheel, TaggedWheel

_LAST_TURN = 3  # by then it is known which files are optional


@attrs.frozen(kw_only=True)
class TaggedWheels:
    """Some wheels with their files. Importing their packages loads the ``imported`` ones."""

    wheels: Sequence[Tags]
    paths: Sequence[str]
    stage: Stage | None
    imported: Set[str]

    def task(self, request: Request) -> Task:
        files = frozenset(self.paths)
        return Task(
            self._plan, request, self.wheels[0].path, turn=_LAST_TURN, files=files, revisits=True
        )

    def _plan(self, request: Request) -> Plan:
        binaries = []
        for path in self.paths:
            with contextlib.suppress(FileError):  # its own task says so
                binaries.append(read_binary(request.files, path, request.system.platform))
        shipped, aside = Shipped(binaries), request.skipped - request.covered
        facts: list[TaggedWheel | MacWheel | ForeignWheel] = [
            self._tagged(request.files, wheel, policy, shipped, aside)
            for wheel in self.wheels
            if (policy := find_policy(wheel))
        ]
        for wheel in self.wheels:
            held = [b for b in binaries if below(request.files.source(b.path), wheel.path)]
            if wheel.platform and held and all(b.format != wheel.format for b in held):
                facts.append(ForeignWheel(SYSTEMS[wheel.format], SYSTEMS[held[0].format], held))
            elif wheel.machine and not wheel.macos and held and _is_unfit(wheel.machine, held):
                facts.append(ForeignWheel(wheel.machine, held[0].machine, held))
            elif wheel.macos:
                own = [b for b in held if isinstance(b, MachOBinary) and b.path not in aside]
                facts.append(MacWheel(*wheel.macos[0], own=own, imported=self.imported))
        covers = {each.path: each.path for wheel in facts for each in wheel.own}
        return Plan([Scenario(("files",), tuple(facts), covers=covers)] if facts else [])

    def _tagged(
        self, files: FileSystem, wheel: Tags, policy: Policy, shipped: Shipped, aside: Set[str]
    ) -> TaggedWheel:
        own = [
            binary
            for binary in shipped.binaries
            if isinstance(binary, ElfBinary) and binary.path not in aside
            if below(files.source(binary.path), wheel.path)
        ]
        borrowed: dict[tuple[str, Effect], list[str]] = {}
        if not (self.stage and self.stage.is_installed):
            for binary in own:
                for need in self._borrowed(files, binary, policy, shipped):
                    borrowed.setdefault(need, []).append(binary.path)
        return TaggedWheel(policy=policy, own=own, shipped=shipped, borrowed=borrowed)

    def _borrowed(
        self, files: FileSystem, binary: ElfBinary, policy: Policy, shipped: Shipped
    ) -> Iterator[tuple[str, Effect]]:
        """A library that distributions have is borrowed, unless a requirement brings it."""
        doubtful = self.stage.may_be_brought if self.stage else ()
        brought = list(filter(self.stage.absent.bring, doubtful)) if self.stage else []
        names = [
            name
            for name in binary.needed
            if not (shipped.holds(binary, name) or policy.allows_library(name))
            if name not in doubtful or (name in debian_packages() and name not in brought)
        ]
        effect: Effect = "broken"
        if binary.path not in self.imported and is_left_to_the_user(files, binary.path, names):
            effect = "risky" if _has_eager_importer(files, binary.path) else "harmless"
        for name in names:
            yield name, "risky" if name in doubtful and effect == "broken" else effect


def _is_unfit(machine: str, binaries: Sequence[Binary]) -> bool:
    """Tell whether nothing can be used. A program has its own process, and .NET code no machine."""
    return not any(
        each.machine == machine
        or each.kind == "program"
        or (isinstance(each, PeBinary) and each.is_managed)
        for each in binaries
    )


def _has_eager_importer(files: FileSystem, path: str) -> bool:
    """Tell whether some module of the package cannot be imported without an extension."""
    root = import_root(files, path, enclosing_sites(path)[-1:])
    target = as_target(files, root, path)
    return target.is_extension and bool(Wrappers(files, root, folder_of(path)).eager(target))
