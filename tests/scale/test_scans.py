import multiprocessing
import os
import pty
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import symsim
from symsim import SymsimError, System
from symsim._judge import pool
from tests.support.cli import only, rules, symsim_cli
from tests.support.jobs import bug, crash, run_jobs, say, task
from tests.support.tools import run

ENV = {**os.environ, "PYTHONPATH": os.getcwd()}


@pytest.fixture
def folder(shop):
    """Four libraries, each with its own missing symbol."""
    for name in "dcba":
        shop.library(f"scan/lib{name}.so", f"extern int lost_{name}; int *p = &lost_{name};")
    return shop / "scan"


def lost(report):
    return [finding.symbols[0] for finding in report.findings]


def jobs(*kinds):
    return [task(kind, f"file{n}") for n, kind in enumerate(kinds)]


def test_results_come_in_a_fixed_order(folder):
    assert lost(symsim.check(folder)) == ["lost_a", "lost_b", "lost_c", "lost_d"]


def test_any_executor_gives_the_same_report(folder):
    spawn = multiprocessing.get_context("spawn")
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, mp_context=spawn)):
        with executor:
            assert symsim.check(folder, executor=executor) == symsim.check(folder)


def test_the_executor_is_what_runs_the_targets(folder):
    class Counting(ThreadPoolExecutor):
        submitted = 0

        def submit(self, *arguments):
            self.submitted += 1
            return super().submit(*arguments)

    with Counting() as executor:
        symsim.check(folder, executor=executor)

    assert executor.submitted == 4
    with pytest.raises(SymsimError, match="takes no work"):
        symsim.check(folder, executor=executor)


def test_a_script_needs_no_main_guard(shop, folder):
    text = f"import symsim\nprint('start')\nprint(len(symsim.check({str(folder)!r}).findings))"

    assert run(sys.executable, shop.write("script.py", text), env=ENV).stdout == "start\n4\n"


def test_a_file_rebuilt_between_calls_is_read_again(shop, folder):
    assert "lost_a" in lost(symsim.check(folder))
    assert "lost_a" in symsim.read(folder / "liba.so").imports

    shop.library("scan/liba.so", "extern int lost_z; int *p = &lost_z;")

    assert lost(symsim.check(folder))[0] == "lost_z"
    assert "lost_z" in symsim.read(folder / "liba.so").imports


def test_a_crash_in_native_code_costs_one_result():
    report = run_jobs(jobs(say, say, crash, say, bug, say))

    assert report.assumptions == ("file0", "file1", "file3", "file5")
    assert [finding.paths for finding in report.findings] == [("file2",), ("file4",)]
    assert "signal 11" in report.findings[0].message


def test_a_crash_in_the_caller_s_pool_costs_one_result_too():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as executor:
        report = run_jobs(jobs(say, crash, say), executor=executor)

    assert report.assumptions == ("file0", "file2")
    assert only(report, "unreadable-file").paths == ("file1",)


def test_a_bad_file_among_many_is_a_finding_whatever_is_selected(shop, folder):
    bad = shop.write("scan/libcut.so", (folder / "liba.so").read_bytes()[:500])

    report = symsim.check(folder, select=["missing-library"])

    assert only(report, "unreadable-file").paths == (str(bad),)
    assert "truncated" in report.findings[0].message


def test_a_script_among_many_is_set_aside(shop):
    report = symsim.check(shop.program("app"), shop.write("tool", "#!/bin/sh\n"), system=System())

    assert not report.findings
    assert [(each.path, "a script" in each.reason) for each in report.skipped] == [
        (str(shop / "tool"), True)
    ]


def test_pipes_devices_and_loops_do_not_hang_a_scan(folder):
    os.mkfifo(folder / "libpipe.so")
    (folder / "libzero.so").symlink_to("/dev/zero")
    (folder / "libloop.so").symlink_to("libloop.so")
    (folder / "again").symlink_to(".")

    assert rules(symsim.check(folder)) == ["unresolved-symbol"] * 4
    for name, cause in (("pipe", "pipe"), ("zero", "device"), ("loop", "symbolic links")):
        result = symsim_cli("check", folder / f"lib{name}.so")
        assert result.code == 2
        assert cause in result.err


def test_a_pipe_on_the_search_path_is_refused_unopened(shop):
    library = shop.library("libpiped.so")
    app = shop.program("app", needs=[library], runpath="$ORIGIN")
    library.unlink()
    os.mkfifo(library)

    assert "pipe" in only(symsim.check(app, system=System()), "unloadable-library").message


def test_an_unreadable_folder_is_named(folder, monkeypatch):
    closed = folder / "closed"
    closed.mkdir()
    real_access = os.access  # root reads everything, so the refusal is played
    monkeypatch.setattr(
        os, "access", lambda path, mode: path != str(closed) and real_access(path, mode)
    )

    report = symsim.check(folder)

    assert len(report.findings) == 4
    assert [(each.path, each.incomplete) for each in report.skipped] == [(str(closed), True)]


def test_ctrl_c_stops_the_scan_and_its_workers(shop):
    script = f"""
import signal
from tests.support.jobs import run_jobs
from symsim._model.settings import Settings
from tests.support.jobs import hang, task
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    run_jobs([task(hang, {str(shop / "pid")!r}) for _ in range(2)])
except KeyboardInterrupt:
    raise SystemExit(130)
"""
    with subprocess.Popen([sys.executable, "-c", script], env=ENV) as scan:
        while not (shop / "pid").exists() and scan.poll() is None:
            time.sleep(0.02)
        scan.send_signal(signal.SIGINT)
        assert scan.wait(60) == 130
    assert not os.path.exists(f"/proc/{(shop / 'pid').read_text()}")


def test_a_terminal_gets_a_progress_bar_and_colour(folder):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "symsim", "check", folder]
    env = {**ENV, "TERM": "xterm", "NO_COLOR": ""}
    shown = b""
    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env),
        open(ours, "rb", 0) as tty,
    ):
        os.close(theirs)
        with pytest.raises(OSError, match="Input/output"):
            while True:
                shown += tty.read(4096)

    assert b"checking" in shown
    assert b"\x1b[1;31merror[unresolved-symbol]" in shown


def test_a_worker_that_ended_while_it_waited_is_not_held_against_a_file(shop, monkeypatch):
    monkeypatch.setattr(pool, "_idle", {})
    monkeypatch.setattr(pool, "has_spare_core", lambda: True)
    pool.prepare_worker()
    pool._idle[os.getpid()][0].kill()
    try:
        assert symsim.check(shop.program("a"), shop.program("b")).ok
    finally:
        pool._close_idle_workers()
