"""Runs many symsim commands in one process, as Wine is slow to start: answers.py CASES RESULTS.

It needs only symsim, so that Windows CPython can run it.
"""

import contextlib
import io
import json
import sys
from pathlib import Path

from symsim._cli.main import main


def answer(words, stdin=""):
    """Return a command's exit code, its JSON report, and what it wrote to standard error."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2))
    sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([words[0], "--format", "json", *words[1:]])
    out.seek(0), err.seek(0)
    return {"code": code, "report": json.loads(out.read() or "{}"), "error": err.read()}


if __name__ == "__main__":
    cases = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps({name: answer(*case) for name, case in cases.items()}))
