"""Runs one job of a scan, so that a bad file costs only its own result."""

from __future__ import annotations

import attrs

from symsim._diagnose.driver import diagnose
from symsim._diagnose.subject import Subject
from symsim._model.errors import FileError, SymsimError
from symsim._model.findings import Report
from symsim._scan.jobs import Job, Outcome


def run_guarded(job: Job) -> Outcome | SymsimError:
    """Return a job's report. An error that is not about a file spoils the whole request."""
    try:
        return job.run_in_scan()
    except FileError as error:
        if error.kind == "script":  # as in "check /usr/bin/*"
            assumption = f"{error.path} is a script, and is not checked"
            return Outcome(report=Report(assumptions=(assumption,)))
        return failure(job, error.cause, error.path)
    except SymsimError as error:
        return error
    except MemoryError:
        return failure(job, "there is not enough memory to read it")
    except Exception as error:
        return failure(job, f"symsim failed on it ({type(error).__name__}: {error})")


def failure(job: Job, cause: str, path: str | None = None) -> Outcome:
    """Return the report for a job that gave none. No choice of rules makes it look clean."""
    subject = Subject(["files"], FileError(path or job.path, cause))
    report = diagnose([subject], attrs.evolve(job.settings, select=()))
    if not report.findings:  # it is ignored or accepted
        report = Report(assumptions=tuple(fault.message for fault in subject.judge(job.settings)))
    return Outcome(report=report)
