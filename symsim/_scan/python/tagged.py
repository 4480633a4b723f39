"""Holds each staged wheel against its platform tag, whatever this machine has."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence, Set

import attrs

from symsim._diagnose.driver import diagnose
from symsim._diagnose.subject import Subject
from symsim._formats.binaries import read_binary
from symsim._fs.wheel import WheelFiles
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.faults import Effect
from symsim._model.findings import Finding, Report, fault_of, make_report
from symsim._model.paths import below, enclosing_sites, folder_of
from symsim._model.settings import Settings
from symsim._packages.system_packages import debian_packages
from symsim._python.packages import as_target, import_root
from symsim._python.wheels.policy import Policy, find_policy
from symsim._python.wheels.staging import Stage
from symsim._python.wheels.tags import Tags
from symsim._python.wrappers import Wrappers
from symsim._rules.files.demands import Shipped
from symsim._rules.files.wheel_tag import RULE, TaggedWheel
from symsim._scan.inventory import Inventory
from symsim._scan.packaged import is_left_to_the_user


def with_tags_judged(
    report: Report,
    files: WheelFiles,
    wheels: Sequence[Tags],
    *,
    found: Inventory,
    stage: Stage | None,
    imported: Set[str],
    settings: Settings,
) -> Report:
    """Add to the report of the simulated loads what the wheels' tags forbid.

    ``imported`` are the files that importing the packages loads.
    """
    binaries = []
    for path in found.elf:
        with contextlib.suppress(FileError):  # the report says so
            binaries.append(read_binary(files, path))
    told = [*report.findings, *(finding for finding, _ in report._ledger.accepted)]
    survey = _Survey(
        files=files,
        shipped=Shipped(binaries),
        stage=stage,
        imported=imported,
        lacking={n for f in told if f.rule == "missing-library" for n in fault_of(f).names},
        aside={each.path for each in report.skipped},
    )
    facts = [survey.tagged(wheel, policy) for wheel in wheels if (policy := find_policy(wheel))]
    if not facts:
        return report
    subject = Subject(["files"], *facts)
    if RULE.name in settings.select:
        subject.judged = {each.path: each.path for wheel in facts for each in wheel.own}
    tags = diagnose([subject], settings)
    broken = [*tags.findings, *(finding for finding, _ in tags._ledger.accepted)]
    return make_report(
        (*(f for f in report.findings if not _is_told_by_tag(f, broken)), *tags.findings),
        report.assumptions,
        (*report.checked, *tags.checked),
        report.skipped,
        report._ledger + tags._ledger,
    )


@attrs.frozen(kw_only=True)
class _Survey:
    """``lacking`` are the libraries that are reported as missing, and ``aside`` skipped files."""

    files: WheelFiles
    shipped: Shipped
    stage: Stage | None
    imported: Set[str]
    lacking: Set[str]
    aside: Set[str]

    def tagged(self, wheel: Tags, policy: Policy) -> TaggedWheel:
        own = [
            binary
            for binary in self.shipped.binaries
            if isinstance(binary, ElfBinary) and binary.path not in self.aside
            if below(self.files.origin(binary.path) or "", wheel.path)
        ]
        borrowed: dict[tuple[str, Effect], list[str]] = {}
        for binary in () if self.stage and self.stage.is_installed else own:
            for need in self._borrowed(binary, policy):
                borrowed.setdefault(need, []).append(binary.path)
        return TaggedWheel(policy=policy, own=own, shipped=self.shipped, borrowed=borrowed)

    def _borrowed(self, binary: ElfBinary, policy: Policy) -> Iterator[tuple[str, Effect]]:
        """A requirement is taken to bring a library, unless distributions have one of that name."""
        doubtful = self.stage.may_be_brought if self.stage else ()
        names = [
            name
            for name in binary.needed
            if not (self.shipped.holds(binary, name) or policy.allows_library(name))
            if name not in self.lacking and (name not in doubtful or name in debian_packages())
        ]
        effect: Effect = "broken"
        if binary.path not in self.imported and is_left_to_the_user(self.files, binary.path, names):
            effect = "risky" if self._has_eager_importer(binary.path) else "harmless"
        for name in names:
            yield name, "risky" if name in doubtful and effect == "broken" else effect

    def _has_eager_importer(self, path: str) -> bool:
        """Tell whether some module of the package cannot be imported without an extension."""
        root = import_root(self.files, path, enclosing_sites(path)[-1:])
        target = as_target(self.files, root, path)
        return target.is_extension and bool(
            Wrappers(self.files, root, folder_of(path)).eager(target)
        )


def _is_told_by_tag(finding: Finding, broken: Sequence[Finding]) -> bool:
    """A version that this machine lacks as well is the same fault."""
    symbols = {name for each in broken for name in each.symbols}
    return finding.rule == "missing-version" and bool(symbols) and symbols >= {*finding.symbols}
