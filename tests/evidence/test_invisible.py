"""``symsim run`` changes nothing: awkward commands give the same output, files and status."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import sys
import time

import pytest

from symsim._evidence.run import waiting
from tests.support.tools import need
from tests.support.workshop import Workshop

PYTHON = f"{sys.executable} -S -c"
LATE = "(sleep 0.7; {}; : > done) >late.out 2>late.err &"
COMMANDS = {
    "descriptor 3": "exec 3>>out.csv; echo id >&3; /bin/echo 42 >&3",
    "lowest descriptor": f"{PYTHON} 'import os, ssl; print(os.open(\"/\", 0))'",
    "open descriptors": "ls /proc/self/fd",
    "closes all": f'{PYTHON} \'import os; os.closerange(0, 99); f = open("a", "w"); import ssl\'',
    "closed streams": "/bin/echo a >&- 2>&-; cat <&- 2>&-; echo $?",
    "terminal": "for n in 0 1 2; do test -t $n; echo $?; done; stty size",
    "terminal device": "/bin/echo direct > /dev/tty",
    "interactive shell": "bash --norc +m -ic 'echo $-' 2>&1 | grep -v 'process group'",
    "input": "read line; echo got $line",
    "order of streams": "for n in 1 2 3 4 5; do echo out $n; /bin/echo err $n >&2; done",
    "bytes": r"printf '\377\0\r\033[1mno line end' >&2",
    "much output": "seq 40000 >&2",
    "locale": r"printf '\303\251' | wc -m; echo ${LC_CTYPE-unset}",
    "signal dispositions": "grep -E '^Sig(Blk|Ign)' /proc/self/status",
    "limits": "umask; ulimit -a; nice",
    "no children": f"exec {PYTHON} 'import os; os.wait()' 2>&1",
    "broken pipe": "yes | head -1; seq 99999 2>&1 | head -1",
    "exit status": "exit 42",
    "not found": "exec absent-program",
    "segfault": "exec $TOOLS/crash",
    "abort": "kill -ABRT $$",
    "killed": "kill -KILL $$",
    "signal to its group": "trap 'echo once' USR1; kill -USR1 0; sleep 0.3",
    "cleared variables": "env -i /usr/bin/env",
    "empties TMPDIR": "ls -A $TMPDIR; rm -rf $TMPDIR/*; /bin/echo still here",
    "outlives": LATE.format("/bin/echo late; $TOOLS/big-tls; $TOOLS/script a 'b c'"),
    "outlives with stderr": "(trap '' HUP; sleep 0.7; /bin/echo late >&2; : > done) & sleep 0.1",
    "large static TLS": "$TOOLS/big-tls",
    "room for static TLS": "$TOOLS/open $TOOLS/libfits.so; $TOOLS/open $TOOLS/libover.so",
    "32 bits": "$TOOLS/small 2>err.txt",
    "static": "$TOOLS/static",
    "own trace": "LD_TRACE_LOADED_OBJECTS=1 /bin/true | cut -d'(' -f1",
    "debugger": "gdb -nx -batch -ex run /bin/true 2>&1 | grep -o 'exited normally'",
    "leak sanitizer": "$TOOLS/leak 2>&1 | grep SUMMARY",
    "seccomp": "$TOOLS/confined",
    "other user": "setpriv --reuid=65534 --regid=65534 --clear-groups /bin/echo hi 2>err.txt",
    "valgrind": "valgrind -q --error-exitcode=9 /bin/true",
    "chroot": "chroot $TOOLS/root /open libc.so.6 2>err.txt",
}
SOURCES = {
    "crash": "int main() { *(volatile int *)0 = 0; }",
    "open": 'int main(int n, char **w) { puts(dlopen(w[1], 2) ? "opened" : "refused"); }',
    "confined": 'int main() { write(1, "in\\n", 3); prctl(22, 1); syscall(60, 0); }',
}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    shop = Workshop(tmp_path_factory.mktemp("tools"))
    for name, source in SOURCES.items():
        shop.program(name, source)
    for name, size in {"libbig.so": 8000, "libfits.so": 1600, "libover.so": 1850}.items():
        source = f"__thread char room[{size}]; char *use() {{ return room; }}"
        shop.library(name, source, "-ftls-model=initial-exec")
    shop.program(
        "big-tls", 'int main() { puts("big"); }', needs=[shop / "libbig.so"], runpath="$ORIGIN"
    )
    shop.program("static", 'int main() { puts("static"); }', "-static")
    shop.program("leak", "int main() { malloc(7); }", "-fsanitize=leak")
    start = 'void _start() { __asm__("int $0x80" :: "a"(1), "b"(0)); }'
    with contextlib.suppress(AssertionError):  # on another machine, it is "not found" both times
        shop.program("small", start, "-m32", "-nostdlib", "-pie")
    shop.write("script", '#!/bin/sh -e\necho "$0" "$@"; cat /proc/$$/comm').chmod(0o755)
    listed = subprocess.run(["ldd", shop / "open"], capture_output=True, text=True).stdout
    for path in (*re.findall(r"/\S+", listed), "/open"):
        source = shop / "open" if path == "/open" else shop / path
        shop.write(f"root{path}", source.read_bytes()).chmod(0o755)
    return shop.folder


def under_symsim(report):
    return [sys.executable, "-m", "symsim", "run", "-o", report, "--"]


def start(words, folder, terminal, **variables):
    """Start a command as a shell would start a job. Return it, and where to read and type."""
    (folder / "tmp").mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "LANG": "C", "TMPDIR": str(folder / "tmp"), **variables}
    if terminal:
        reading, theirs = pty.openpty()
        typing, their_input = os.dup(reading), os.dup(theirs)
        words = [need("setsid"), "--ctty", *words]
    else:
        (reading, theirs), (their_input, typing) = os.pipe(), os.pipe()
    streams = {"stdin": their_input, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen(
        words,
        cwd=folder,
        env=env,
        start_new_session=not terminal,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGQUIT)
        ],
        **streams,
    )
    os.close(theirs)
    os.close(their_input)
    return process, reading, typing


def read_until(descriptor, end=None):
    data = b""
    with contextlib.suppress(OSError):  # a terminal ends with EIO
        while not (end and end in data) and select.select([descriptor], [], [], 60)[0]:
            if not (more := os.read(descriptor, 1 << 16)):
                break
            data += more
    return data


def finish(process, reading, typing, folder, *, waits=False):
    output = read_until(reading)
    status = process.wait(60)
    deadline = time.monotonic() + 30
    while waits and not (folder / "done").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    os.close(reading)
    os.close(typing)
    files = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return output, files, status


@pytest.mark.parametrize("terminal", [False, True], ids=["pipe", "terminal"])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_does_what_it_does_alone(tmp_path, tools, name, terminal):
    if name == "valgrind":
        need("valgrind")
    if name in ("other user", "chroot") and os.geteuid():
        pytest.skip("needs root")
    script, started = COMMANDS[name], []
    script = f"trap '' HUP; {script}" if name == "outlives" else script
    quiet = under_symsim(tmp_path / "report.json")
    for folder, prefix in ((tmp_path / "alone", []), (tmp_path / "recorded", quiet)):
        job = start([*prefix, "sh", "-c", script], folder, terminal, TOOLS=str(tools))
        if name == "input":
            os.write(job[2], b"typed\n")
        started.append((*job, folder))

    alone, recorded = (finish(*job, waits=name.startswith("outlives")) for job in started)

    if name == "outlives with stderr" and terminal:  # it writes to a terminal that has hung up
        alone, recorded = alone[1:], recorded[1:]
    assert recorded == alone
    assert (tmp_path / "report.json").exists()


SAVER = """
import os, signal, sys, time
got = []
signal.signal(int(sys.argv[1]), lambda *_: got.append(1))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
time.sleep(float(sys.argv[2]))
print("saved after", len(got))
"""


@pytest.mark.parametrize(
    "number,send,seconds",
    [
        (signal.SIGTERM, os.kill, 2.5),
        (signal.SIGTERM, os.killpg, 0.3),
        (signal.SIGQUIT, os.kill, 0.3),
        (signal.SIGHUP, os.kill, 0.3),
        (signal.SIGINT, os.kill, 0.3),
        (signal.SIGINT, None, 0.3),
    ],
)
def test_a_signal_arrives_once_and_the_command_takes_its_time(tmp_path, number, send, seconds):
    words = [sys.executable, "-S", "-c", SAVER, str(int(number)), str(seconds)]
    job = start([*under_symsim(tmp_path / "report"), *words], tmp_path, terminal=send is None)
    read_until(job[1], b"ready")
    if send:
        send(job[0].pid, number)
    else:
        os.write(job[2], b"\x03")
    output, _, status = finish(*job, tmp_path)
    assert b"saved after 1" in output and status == 0


def test_ctrl_z_stops_the_job_and_fg_goes_on_with_it(tmp_path):
    process, reading, typing = start(["bash", "--norc", "-i"], tmp_path, terminal=True)
    command = " ".join(map(str, under_symsim(tmp_path / "report")))
    os.write(typing, f"{command} sh -c 'echo $((6*7)); read x; exit $x'\n".encode())
    read_until(reading, b"42\r")
    os.write(typing, b"\x1a")
    assert b"Stopped" in read_until(reading, b"Stopped")
    os.write(typing, b"fg; exit $?\n")
    read_until(reading, b"read x")  # the shell names the job that it resumes
    os.write(typing, b"7\n")
    assert finish(process, reading, typing, tmp_path)[2] == 7


@pytest.mark.parametrize("mistake", ["output", "settings", "input"])
def test_a_mistake_is_refused_before_the_command_runs(tmp_path, mistake):
    (tmp_path / "job.sh").write_text(": > ran")
    if mistake == "settings":
        (tmp_path / "symsim.toml").write_text("ignore =")
    report = {"output": "absent/report", "settings": "report", "input": "job.sh"}[mistake]
    job = start([*under_symsim(report), "sh", "job.sh"], tmp_path, terminal=False)
    output, files, status = finish(*job, tmp_path)
    assert status == 2 and b"symsim: error" in output
    assert "ran" not in files and files["job.sh"] == b": > ran"


def test_a_ctrl_z_that_is_heard_of_after_the_stop_is_not_passed_on_again(monkeypatch):
    waiter, sent = waiting.Waiter(), []
    monkeypatch.setattr(waiting, "owns_process", lambda: True)
    monkeypatch.setattr(signal, "raise_signal", lambda _: None)
    monkeypatch.setattr(os, "kill", lambda _, number: sent.append(number))
    monkeypatch.setattr(waiter, "_has_reached_group", lambda _: False)
    for news in (-signal.SIGTSTP, signal.SIGTSTP, signal.SIGCONT, signal.SIGTSTP):
        waiter._news.put(news)
    assert waiter.wait(subprocess.Popen(["true"]), lambda: False) == 0
    assert sent == [signal.SIGCONT, signal.SIGTSTP]
