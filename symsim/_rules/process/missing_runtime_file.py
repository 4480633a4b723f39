"""missing-runtime-file: a runtime lacks a file that it opens by itself."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

import attrs

from symsim._formats.bundles import read_bundle
from symsim._fs.display_names import is_stub
from symsim._loaders.simulation import Simulation
from symsim._loaders.startup import Start, find_runtime_files
from symsim._model.errors import FileError, SymsimError
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._model.paths import folder_of
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._model.steps import Open
from symsim._rules.explanations import find_rule
from symsim._rules.rule import ProcessFault, check

RULE = find_rule("missing-runtime-file")


def report_lack(start: Start) -> ProcessFault:
    """Return the fault of a runtime that finds none of its files."""
    runtime = start.runtime
    return _report(start.user, runtime.name, runtime.needs, runtime.symptom, runtime.cure)


def _report(user: Module, runtime: str, part: str, symptom: str, cure: str) -> ProcessFault:
    return ProcessFault(
        rule=RULE.name,
        kind=runtime,
        message=f"{user.name} uses {runtime}, which does not find {part}",
        files=roles(importer=user),
        names=(part,),
        causes=(part,),
        hints=(
            Hint.cause(f"{part} is in no place where {runtime} looks, so {symptom}"),
            Hint.guess(cure),
        ),
        step=user.step,
        module=user,
    )


def _is_program(simulation: Simulation) -> bool:
    """Tell a real program. The Python of an import is not what was asked about."""
    is_import = any(isinstance(step, Open) and step.module for step in simulation.recipe.steps)
    return not (simulation.program.assumed or is_stub(simulation.program.path) or is_import)


@check(Simulation, RULE.name, applies=_is_program)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    if 0 not in simulation.link_map.failed_steps:
        for start, found in find_runtime_files(simulation):
            if not found:
                yield report_lack(start)
            elif start.runtime.name == "Python" and (lack := _lack_of_interpreter(simulation)):
                cure = "unset PYTHONHOME, or if that is not set, reinstall this Python"
                yield attrs.evolve(report_lack(start), hints=(Hint.cause(lack), Hint.guess(cure)))


def _lack_of_interpreter(simulation: Simulation) -> str | None:
    """Code that embeds Python may look anywhere. The interpreter's own search is known exactly."""
    from symsim._python.interpreter import describe_absent_library, read_interpreter

    system, program = simulation.system, simulation.program
    if re.fullmatch(r"python[\d.]*[tw]?(?:\.exe)?", program.name):
        with contextlib.suppress(SymsimError):
            return describe_absent_library(system, read_interpreter(system, program.path))
    return None


@check(Simulation, RULE.name, applies=_is_program)
def _judge_bundle(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    """Yield what PyInstaller's bootloader will not find, inside the program or beside it."""
    files, program, bundle = simulation.files, simulation.program, None
    with contextlib.suppress(FileError):  # a damaged archive is reported when it is opened
        bundle = read_bundle(files, program.path)
    if bundle is None:
        return
    for name in bundle.essentials:
        if bundle.members:
            is_held = any(member.name == name for member in bundle.members)
        else:
            is_held = files.is_file(files.join(folder_of(program.real_path), bundle.folder, name))
        if not is_held:
            cure = "build it again, and exclude or delete no such file"
            yield _report(program, "PyInstaller", name, "Python does not start", cure)
