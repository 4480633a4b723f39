"""Runs one job of a scan, so that a bad file costs only its own result."""

from __future__ import annotations

from symsim._model.errors import FileError, SymsimError
from symsim._model.findings import Report
from symsim._rules.unreadable_file import unreadable
from symsim._scan.jobs import Job, Outcome


def run_guarded(job: Job) -> Outcome | SymsimError:
    """Return a job's report. An error that is not about a file spoils the whole request."""
    try:
        return job.run_in_scan()
    except FileError as error:
        if error.cause.endswith("a script"):  # as in "check /usr/bin/*"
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
    finding = unreadable(path or job.path, cause)
    if finding.rule in job.settings.ignore or job.settings.accepts(finding):
        return Outcome(report=Report(assumptions=(finding.message,)))
    return Outcome(report=Report(findings=(finding,)))
