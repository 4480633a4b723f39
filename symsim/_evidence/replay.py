"""Simulates a recorded process, one open at a time, and holds each step against the record.

Where the two differ the record is right. The step is then forced to do what really happened, if it
can be, and the difference is stated.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs

from symsim._evidence.record import RecordedOpen, RecordedProcess
from symsim._fs.system import vary
from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, folder_of, has_folder
from symsim._model.phrases import listing
from symsim._model.steps import AddDllDirectory, Open

_DISAGREE = "the replay and the record disagree"


@attrs.frozen(kw_only=True, eq=False)
class Call:
    """A recorded open as it was replayed. A failure that does not recur has no ``step``.

    It ``was_found`` if its own file was there, so that a failure lies in that file or its needs.
    """

    record: RecordedOpen
    step: Open | None
    has_failed: bool
    was_found: bool = True


@attrs.define(kw_only=True, eq=False)
class Replay:
    """A recorded process in the simulator."""

    process: RecordedProcess
    simulation: Simulation
    calls: list[Call] = attrs.Factory(list)
    disagreements: list[str] = attrs.Factory(list)
    skipped: list[Skipped] = attrs.Factory(list)

    def _real_paths(self, paths: Iterable[str]) -> set[str]:
        return {self.simulation.files.real_path(self._locate(path)) for path in paths}

    def _locate(self, path: str) -> str:
        """A relative path is of whichever folder the process was in at the time."""
        files = self.simulation.files
        folders = (self.simulation.system.cwd, *self.process.folders)
        choices = [files.join(folder, path.removeprefix("./")) for folder in folders]
        return next(filter(files.is_file, choices), choices[0])

    def _difference(self, after: Simulation, files: Sequence[str]) -> str | None:
        """Return how the last step departs from a successful one that mapped these files."""
        step, modules = len(after.recipe.steps), after.link_map.modules
        if step in after.link_map.failed_steps:
            return "the simulated load fails, and the real one did not"
        real = self._real_paths(files)
        given = {r.provider for r in after.link_map.dependencies if r.kind == "interpreter"}
        new = [m for m in modules[1:] if m.step == step and m not in given]
        if extra := [m.path for m in new if m.real_path not in real]:
            return f"the simulation loads {listing(extra, 3)}, and the real loader did not"
        if lacking := sorted(real - {m.real_path for m in modules if m.loaded}):
            return f"the real loader loaded {listing(lacking, 3)}, and the simulation does not"
        return None

    def _unfound(self, after: Simulation, files: Sequence[str]) -> list[str]:
        """Return the files of a failed load that the real loader got, and the last step did not."""
        mapped = {module.real_path for module in after.link_map.modules}
        return [p for p in files if has_folder(p) and not self._real_paths([p]) <= mapped]

    def correct_start(self) -> None:
        files, recipe = self.process.files or [], self.simulation.recipe

        def difference(simulation: Simulation) -> str | None:
            if self.process.has_started:
                return self._difference(simulation, files)
            unfound = self._unfound(simulation, files)
            return f"only the real loader found {listing(unfound, 3)}" if unfound else None

        if files and (found := difference(self.simulation)):
            self.disagreements.append(f"{_DISAGREE} on starting {recipe.program}: {found}")
            forced = simulate(self._searching(recipe, files))
            self.simulation = self.simulation if difference(forced) else forced

    def _searching(self, recipe: Recipe, files: Sequence[str]) -> Recipe:
        paths = map(self._locate, filter(has_folder, files))
        env = {
            **recipe.system.env,
            "LD_LIBRARY_PATH": ":".join(dict.fromkeys(map(folder_of, paths))),
        }
        return attrs.evolve(recipe, system=vary(recipe.system, env=env))

    def apply(self, record: RecordedOpen) -> None:
        added = {s.folder for s in self.simulation.recipe.steps if isinstance(s, AddDllDirectory)}
        for folder in (folder for folder in record.dll_folders if folder not in added):
            self.simulation = self.simulation.apply(AddDllDirectory(folder=folder))
        step = self._step_for(record)
        if record.outcome == "opened":
            self._apply_success(record, step)
            return
        after = self.simulation.apply(step)
        if unfound := self._unfound(after, record.files):
            self._disagree(record, f"only the real loader found {listing(unfound, 3)}")
            if not all(self.simulation.files.is_file(self._locate(path)) for path in unfound):
                self._apply_vanished(record, step)
                return
            step = attrs.evolve(step, name=self._locate(record.files[0]))
            after = self._with_files(record.files[1:]).apply(step)
        has_failed = not _last_step_worked(after)
        is_exact = self.process.files is not None
        is_new = len(after.link_map.modules) > len(self.simulation.link_map.modules)
        if has_failed or (record.outcome == "unknown" and not (is_exact and is_new)):
            request = next(r for r in reversed(after.link_map.dependencies) if r.kind == "open")
            was_found = any(each.outcome in ("chosen", "refused") for each in request.attempts)
            self.simulation = after
            self.calls.append(
                Call(record=record, step=step, has_failed=has_failed, was_found=was_found)
            )
        elif record.files or record.outcome == "unknown":  # else it was a trace's RTLD_NOLOAD
            self.calls.append(Call(record=record, step=None, has_failed=True))
            self._disagree(record, "the real load failed, and the simulated one does not")

    def settle(self, record: RecordedOpen) -> RecordedOpen:
        """Decide whether a library that was mapped and unmapped again had failed, or was closed."""
        if record.outcome != "unknown" or not record.files:
            return record
        step, now = self._step_for(record), self.simulation
        works = now.remember((Replay.settle, step), lambda: _last_step_worked(now.apply(step)))
        return attrs.evolve(record, outcome="opened" if works else "failed")

    def _apply_vanished(self, record: RecordedOpen, step: Open) -> None:
        """Its file is gone, as one unpacked from a jar is. What it lacked can still be sought."""
        lacked = record.lacks and attrs.evolve(step, name=record.lacks)
        after = self.simulation.apply(lacked) if lacked else None
        if lacked and after and not _last_step_worked(after):
            self.simulation = after
            self.calls.append(Call(record=record, step=lacked, has_failed=True))
        else:
            self.calls.append(Call(record=record, step=None, has_failed=True))

    def _step_for(self, record: RecordedOpen) -> Open:
        modules = self.simulation.link_map.modules
        callers = self._real_paths([record.caller] if record.caller else [])
        is_path = has_folder(record.name) and not record.name.startswith("$")
        return Open(
            name=self._locate(record.name) if is_path else record.name,
            scope="global" if record.is_global else "local",
            lazy=record.outcome == "opened" if record.lazy is None else record.lazy,
            deepbind=record.deepbind,
            flags=record.flags,
            caller=next((m.path for m in modules if m.loaded and m.real_path in callers), None),
        )

    def _apply_success(self, record: RecordedOpen, step: Open) -> None:
        self.calls.append(Call(record=record, step=step, has_failed=False))
        is_traced = self.process.files is not None
        if is_traced and not record.files and not record.is_global:
            return  # it was loaded already
        target = self._locate(record.files[0] if record.files else record.name)
        if not self.simulation.files.is_file(target):
            self.skipped.append(Skipped(target, "it was loaded, and is no longer there"))
            return
        after = self.simulation.apply(step)
        if is_traced and (difference := self._difference(after, record.files)):
            self._disagree(record, difference)
            after = self._forced(attrs.evolve(step, name=target, lazy=True), record.files[1:])
        self.simulation = after

    def _with_files(self, needs: Sequence[str]) -> Simulation:
        """Open by their paths the files that a library really got."""
        simulation = self.simulation
        for path in filter(has_folder, reversed(needs)):
            after = simulation.apply(Open(name=self._locate(path), lazy=True))
            simulation = after if _last_step_worked(after) else simulation
        return simulation

    def _forced(self, step: Open, needs: Sequence[str]) -> Simulation:
        simulation = self._with_files(needs)
        after = simulation.apply(step)
        if not _last_step_worked(after):
            self.skipped.append(
                Skipped(step.name, "it was loaded, and does not load in the replay")
            )
        return after if _last_step_worked(after) else simulation

    def _disagree(self, record: RecordedOpen, difference: str) -> None:
        self.disagreements.append(f"{_DISAGREE} on opening {base_name(record.name)}: {difference}")


def replay(process: RecordedProcess, start: Recipe) -> Replay:
    """Simulate a process from its start to its last open."""
    result = Replay(process=process, simulation=simulate(start))
    result.correct_start()
    for record in _lasting(process, result.settle):
        result.apply(record)
    return result


def _last_step_worked(simulation: Simulation) -> bool:
    return len(simulation.recipe.steps) not in simulation.link_map.failed_steps


def _lasting(
    process: RecordedProcess, settle: Callable[[RecordedOpen], RecordedOpen]
) -> Iterator[RecordedOpen]:
    """Yield the opens that shape the process. A failure that is repeated counts the last time.

    The simulator has no dlclose, so a library that was unloaded before the process went on to load
    others is left out, unless an open failed while it was there.
    """
    opens = process.opens
    doubtful = ("failed",) if process.files is None else ("failed", "unknown")
    last_load = max((n for n, call in enumerate(opens) if call.files), default=0)
    failures = {(c.name, c.caller): n for n, c in enumerate(opens) if c.outcome in doubtful}
    broken = [n for n in failures.values() if opens[n].files]
    for number, call in enumerate(map(settle, opens)):
        end = call.unloaded.get(call.files[0]) if call.files else None
        if call.outcome in doubtful:
            yield from [call] if failures[call.name, call.caller] == number else []
        elif end is None or end > last_load or any(number < n < end for n in broken):
            yield call
        elif kept := [path for path in call.files if path not in call.unloaded]:
            for path in reversed(kept):
                yield RecordedOpen(name=path, files=[path], outcome="opened")
