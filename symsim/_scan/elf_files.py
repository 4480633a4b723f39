"""Judges an ELF file as it will be used: a program with all that it loads, a library as a plug-in.

A library may rely on its program's RPATH or symbols, so one that another target loads is judged
only in that process.
"""

from __future__ import annotations

from collections.abc import Sequence, Set

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._formats.binaries import read_binary
from symsim._formats.probe import without_content_hash
from symsim._fs.system import files_of, vary
from symsim._loaders.recipes import make_recipe
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.binary import Binary
from symsim._model.faults import Fault
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, folder_of
from symsim._model.pe import PeBinary
from symsim._model.phrases import listing
from symsim._rules.catalogue import load_faults
from symsim._rules.rule import ProcessFault
from symsim._scan.hosts import Hosting, HostSearch
from symsim._scan.jobs import Job, Outcome, Request
from symsim._scan.neighbours import Neighbours
from symsim._scan.packaged import is_left_to_the_user
from symsim._scan.platforms import why_foreign


@attrs.frozen(kw_only=True)
class FileJob(Job):
    """A program or library. One that was found in a folder has ``neighbours``.

    It ``is_packaged`` if it lies among Python packages, whose code prepares the way for it.
    """

    request: Request
    neighbours: Neighbours | None = None
    is_packaged: bool = False

    def without(self, covered: Set[str]) -> Job | None:
        return None if files_of(self.request.system).real_path(self.path) in covered else self

    def run(self) -> Outcome:
        real_path = files_of(self.request.system).real_path(self.path)
        return attrs.evolve(super().run(), library=real_path if self.turn else None)

    def subjects(self) -> Sequence[Subject]:
        request, files = self.request, files_of(self.request.system)
        binary = read_binary(files, self.path)
        host = host_for(request, binary) if self.neighbours else request.host
        simulation = simulate(make_recipe(request.system, self.path, host, request.opens))
        if binary.format == "pe":
            return [ProcessSubject(simulation)]
        if self.neighbours and (reason := why_foreign(simulation, binary)):
            subject = Subject([])
            subject.skipped.append(Skipped(self.path, reason, other_platform=True))
            return [subject]
        if not load_faults(simulation):
            return [ProcessSubject(simulation)]
        if binary.kind == "program":
            hosting = self._as_launched(simulation)
        else:
            hosting = HostSearch(
                path=self.path,
                request=request,
                host=host,
                neighbours=self.neighbours,
                is_packaged=self.is_packaged,
            ).find()
        return [self._subject_of(hosting, is_hosted=hosting.host != host)]

    def _as_launched(self, simulation: Simulation) -> Hosting:
        """Put on the search path the packages' libraries that a program of theirs lacks."""
        near = self.neighbours.near(self.path, "library") if self.neighbours else []
        copies = {base_name(path): path for path in reversed(near)} if self.is_packaged else {}
        folders: list[str] = []
        while more := {folder_of(copies[n]) for n in _missing(simulation) if n in copies} - {
            *folders
        }:
            folders += sorted(more)
            listed = ":".join(
                filter(None, (*folders, self.request.system.env.get("LD_LIBRARY_PATH")))
            )
            system = vary(
                simulation.system, env={**simulation.system.env, "LD_LIBRARY_PATH": listed}
            )
            simulation = simulate(attrs.evolve(simulation.recipe, system=system))
        said = [f"its package starts {self.path} with {listing(folders)} on LD_LIBRARY_PATH"]
        return Hosting(simulation=simulation, assumptions=tuple(said if folders else ()))

    def _subject_of(self, hosting: Hosting, *, is_hosted: bool) -> Subject:
        simulation = hosting.simulation
        missing = [name for name in _missing(simulation) if name not in hosting.expected]
        may_skip = self.is_packaged and self.settings.collected is None
        if not (may_skip and is_left_to_the_user(simulation.files, self.path, missing)):
            subject = _Hosted(
                simulation, hosting.expected, is_guessed=is_hosted, is_packaged=self.is_packaged
            )
            return subject.assuming(hosting.assumptions)
        skipped = Subject([])
        skipped.skipped.append(Skipped(self.path, f"it is optional, and lacks {listing(missing)}"))
        # A renamed copy is of use only to those that were patched to ask for it.
        renamed = (m for m in simulation.link_map.modules if without_content_hash(m.name) != m.name)
        reason = f"it is bundled for {base_name(self.path)}, which is optional"
        skipped.skipped += [Skipped(m.real_path, reason) for m in renamed]
        return skipped


class _Hosted(ProcessSubject):
    """A plug-in in its host. If that host ``is_guessed``, its own blemishes are not asked about."""

    def __init__(
        self, simulation: Simulation, expected: Set[str], *, is_guessed: bool, is_packaged: bool
    ) -> None:
        super().__init__(simulation)
        self._expected, self._is_guessed, self._is_packaged = expected, is_guessed, is_packaged

    def weigh(self, fault: Fault) -> Fault:
        """A wheel's back end was linked on another distribution, whose version tags ours lacks."""
        is_remark = self._is_packaged and (fault.rule, fault.effect) == ("missing-version", "risky")
        return attrs.evolve(fault, tolerance="full") if is_remark else super().weigh(fault)

    def trace(self, faults: Sequence[Fault]) -> Sequence[Fault]:
        return [
            fault
            for fault in faults
            if not (fault.rule == "missing-library" and fault.names[0] in self._expected)
            if fault.effect == "broken"
            or not self._is_guessed
            or (isinstance(fault, ProcessFault) and fault.step)
        ]


def _missing(simulation: Simulation) -> list[str]:
    faults = (f for f in load_faults(simulation) if f.rule == "missing-library")
    return list(dict.fromkeys(fault.names[0] for fault in faults))


def host_for(request: Request, binary: Binary) -> str | None:
    """Return the host that the user named, if it could open a file of this format and machine."""
    host = request.host and read_binary(files_of(request.system), request.host)
    machine = host.process_machine if isinstance(host, PeBinary) else host and host.machine
    fits = host and (host.format, machine) == (binary.format, binary.machine)
    return request.host if fits else None
