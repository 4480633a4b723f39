"""``run`` and ``attach``: processes that really run."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence

import attrs

from symsim._api.process import Process
from symsim._api.scan import Scan
from symsim._api.targets import Targets
from symsim._evidence.live import read_live
from symsim._evidence.logs import read_failures
from symsim._evidence.run.command import UNRECORDED, record_command
from symsim._evidence.wine import program_under_wine, wine_system
from symsim._fs.system import StrPath, System, subject_path
from symsim._model.errors import SymsimError
from symsim._model.findings import Skipped
from symsim._model.paths import base_name
from symsim._model.settings import Settings
from symsim._plan.files import plan_file
from symsim._plan.plan import Plan
from symsim._plan.recorded import of_replay, plan_evidence
from symsim._plan.request import Request


def attach(pid: int | None = None, /) -> Process:
    """Return a running process as it is now, without stopping it. None means this very process.

    Its ``open`` then asks whether a library would load there. Another process needs Linux.
    """
    live = read_live(pid)
    scenario = of_replay(live.replay, opens={}, start="partial", uncalled="partial", lack="partial")
    return Process(attrs.evolve(scenario, facts=(live,)))


def run(
    command: Sequence[StrPath],
    /,
    *,
    env: Mapping[str, StrPath] | None = None,
    cwd: StrPath | None = None,
) -> Scan:
    """Run a command once, for real, and return its processes as the loader was asked to build them.

    It shares our standard streams and terminal, and gets Ctrl-C. ``Scan.returncode`` is its status.

    Args:
        command: The program and its arguments. No shell reads them.
        env: Variables to lay over ours.
        cwd: Its working directory; by default ours.
    """
    if isinstance(command, str | bytes | os.PathLike) or not command:
        raise SymsimError("the command must be a list of words, the program first")
    words, system = [os.fspath(word) for word in command], System.host(env=env, cwd=cwd)
    recording = record_command(words, system)

    def find(_settings: Settings) -> Targets:
        # The command may itself be a link, which its error output does not show.
        log = recording.error_output and f"{shlex.join(words)}\n{recording.error_output}"
        request, seen = Request(system=system), attrs.evolve(recording, error_output=log)
        advice = "if it is a wrapper, give what it starts to symsim check"
        unseen = Plan(skipped=[Skipped(words[0], UNRECORDED, incomplete=True, advice=advice)])
        if base_name(words[0]) == "chroot" and words[2:] and not words[1].startswith("-"):
            # Nothing in a chroot is recorded, and the paths in its errors are of that root.
            request = Request(system=System(root=os.path.join(system.cwd, words[1])))
            seen = attrs.evolve(recording, processes=(), files=None)
        elif (program := program_under_wine(words)) and (windows := wine_system(system)):
            request = Request(system=windows, host=subject_path(windows, program))
            seen = attrs.evolve(recording, processes=(), files=None)
            started = plan_file(attrs.evolve(request, host=None), request.host or "")
            if recording.ending == "success" or started.scenarios[0].process.link_map.failed_steps:
                return Targets(started, base_name(program), request)
            reason = f"{program} starts, and what it loads later under Wine is not recorded"
            advice = "give its folder to symsim check"
            unseen = attrs.evolve(
                started, skipped=[Skipped("the command", reason, incomplete=True, advice=advice)]
            )
        plan = plan_evidence(request, seen, read_failures([recording.error_output]))
        unseen.skipped[:0] = plan.skipped
        return Targets(plan if plan.scenarios else unseen, base_name(words[0]), request)

    return Scan(find, {}, recording.status)
