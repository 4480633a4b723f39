"""Runs one job of a scan, so that a bad file costs only its own result."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._diagnose.driver import diagnose
from symsim._diagnose.subject import Subject
from symsim._model.errors import FileError, SymsimError
from symsim._model.findings import Report, Skipped, make_report
from symsim._model.settings import Settings
from symsim._scan.jobs import Job, Outcome


def run_guarded(job: Job) -> Outcome | SymsimError:
    """Return a job's report. An error that is not about a file spoils the whole request."""
    try:
        return job.run()
    except FileError as error:
        if error.kind == "script":  # as in "check /usr/bin/*"
            return Outcome(report=make_report(skipped=[Skipped(error.path, "it is a script")]))
        return failure(job, error.cause, error.path)
    except SymsimError as error:
        return error
    except MemoryError:
        return failure(job, "there is not enough memory to read it")
    except Exception as error:
        return failure(job, f"symsim failed on it ({type(error).__name__}: {error})")


def failure(job: Job, cause: str, path: str | None = None) -> Outcome:
    """Return the outcome of a job that gave none."""
    return Outcome(report=report_unreadable([FileError(path or job.path, cause)], job.settings))


def report_unreadable(errors: Sequence[FileError], settings: Settings) -> Report:
    """Return the report on files that cannot be read. No choice of rules makes it look clean."""
    report = diagnose([Subject(["files"], *errors)], attrs.evolve(settings, select=()))
    return attrs.evolve(report, skipped=tuple(Skipped(e.path, e.cause) for e in errors))
