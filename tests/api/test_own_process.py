"""symsim's own process, in a broken environment, under signals, and short of streams or room."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
import zipfile
from pathlib import Path

import pytest

import symsim
from symsim._cli.isolation import REQUIREMENTS
from symsim._fs.files import FileSystem
from symsim._fs.overlay import mount_wheel
from symsim._model.errors import FileError
from tests.support.images import docker_entries, tar
from tests.support.tools import run

ROOT = Path(__file__).parents[2]
MODULE = (sys.executable, "-m", "symsim")
SCRIPT = (
    sys.executable,
    "-P",
    "-c",
    "from symsim.__main__ import _start; raise SystemExit(_start())",
)


def command(*words, how=MODULE, shell="", cwd=None, **env):
    """Run symsim as a process. ``shell`` is a line of bash around ``"$@"``."""
    wrapper = ("bash", "-c", shell, "-") if shell else ()
    return run(*wrapper, *how, *words, env={**os.environ, **env}, cwd=cwd, check=False)


def python(code, **env):
    return run(sys.executable, "-c", code, env={**os.environ, **env}, cwd=ROOT, check=False)


@pytest.fixture
def old(shop):
    """A folder with a C++ runtime that LIEF cannot use."""
    return str(shop.library("old/libstdc++.so.6", "int nothing;").parent)


@pytest.fixture
def app(shop):
    """A program that starts only with the folder ``old`` in LD_LIBRARY_PATH."""
    library = shop.library("old/libwork.so", "int work;")
    return shop.program("app", "extern int work; int main(void) { return work; }", needs=[library])


@pytest.mark.parametrize("programs", [1, 2], ids=["alone", "in workers"])
def test_a_broken_library_path_is_simulated_and_not_suffered(shop, app, old, programs):
    targets = [app, shop.program("other")][:programs]

    done = command("check", *targets, LD_LIBRARY_PATH=old)

    assert (done.returncode, done.stderr) == (0, "")
    assert command("check", *targets).returncode == 1


def test_a_python_that_needs_the_library_path_keeps_it(shop, app):
    needy = shop.write(
        "python", f'#!/bin/sh\n[ -n "$LD_LIBRARY_PATH" ] && exec {sys.executable} "$@"'
    )
    needy.chmod(0o755)
    how = (*SCRIPT[:-1], f"import sys; sys.executable = {str(needy)!r}; {SCRIPT[-1]}")

    done = command("check", app, shop.program("other"), how=how, LD_LIBRARY_PATH=str(shop / "old"))

    assert (done.returncode, done.stderr) == (0, "")


def test_children_do_not_get_a_library_path_that_the_caller_set_later(shop, app, old):
    done = python(f"""
import os, symsim
from symsim._demangle.child import demangle_in_child
os.environ["LD_LIBRARY_PATH"] = {old!r}
print(symsim.check({str(app)!r}, {str(shop.program("other"))!r}).ok, demangle_in_child("_Z1fv"))
""")

    assert done.stdout == "True f()\n", done.stderr


def test_a_caller_in_whose_process_lief_cannot_load_gets_an_error(app, old):
    done = python(f"import symsim; symsim.check({str(app)!r})", LD_LIBRARY_PATH=old)

    assert re.search(r"SymsimError: .*LD_LIBRARY_PATH", done.stderr.splitlines()[-1])


@pytest.mark.parametrize("place", ["PYTHONPATH", "working directory"])
def test_modules_under_inspection_are_simulated_and_not_run(shop, place):
    for name in ("attrs", "lazy_loader", "argparse", "ast", "signal", "msvcrt"):
        shop.write(f"src/{name}.py", "raise SystemExit('it ran')")
    shop.write("src/mine.py", "import ctypes; ctypes.CDLL('libabsent.so.7')")
    source = str(shop / "src")
    where = {"PYTHONPATH": source, "how": SCRIPT} if place == "PYTHONPATH" else {"cwd": source}

    imported = command("import", "mine", "--python", sys.executable, **where)
    scanned = command("check", shop.program("one"), shop.program("two"), **where)

    assert (imported.returncode, imported.stderr) == (1, "")
    assert "libabsent.so.7" in imported.stdout
    assert (scanned.returncode, scanned.stderr) == (0, "")


def test_requirements_may_come_from_pythonpath(shop):
    sites = [entry for entry in sys.path if entry.endswith("-packages")]
    bare = (sys.executable, "-S", *SCRIPT[1:])

    done = command("check", shop.program("app"), how=bare, PYTHONPATH=":".join([str(ROOT), *sites]))

    assert (done.returncode, done.stderr) == (0, "")


def test_the_requirements_are_those_of_the_package():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    names = {re.match(r"[\w-]+", d)[0].replace("-", "_") for d in declared}
    assert {{"python_msi": "pymsi"}.get(name, name) for name in names} == set(REQUIREMENTS)


def test_ctrl_c_does_not_land_inside_the_import_of_lief(shop):
    shop.write("fake/lief.py", """
import os, signal, time
try:
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.1)
except KeyboardInterrupt:
    os.abort()  # as its native code does
""")  # fmt: skip
    done = python(f"""
import signal, sys, symsim
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.path.insert(0, {str(shop / "fake")!r})
try:
    symsim.read(sys.executable)
except KeyboardInterrupt:
    raise SystemExit(130)
""")

    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_worker_and_no_temporary_file(shop, name):
    number, pid = getattr(signal, name), shop / "pid"
    (shop / "tmp").mkdir()
    script = f"""
import signal
from symsim._cli import main
from symsim._fs import scratch
from symsim._model.settings import Settings
from tests.support.jobs import run_jobs, task, unpack_and_hang
signal.signal({int(number)}, signal.SIG_DFL)
jobs = [task(unpack_and_hang, {str(pid)!r}) for _ in range(2)]
main._run = lambda argv: scratch.make_folder() and run_jobs(jobs)
raise SystemExit(main.console())
"""
    env = {**os.environ, "TMPDIR": str(shop / "tmp")}
    with subprocess.Popen([sys.executable, "-c", script], env=env, cwd=ROOT) as scan:
        while not pid.exists() and scan.poll() is None:
            time.sleep(0.02)
        assert len(os.listdir(shop / "tmp")) == 2
        scan.send_signal(number)
        assert scan.wait(60) == 128 + number
    assert os.listdir(shop / "tmp") == []
    assert not os.path.exists(f"/proc/{pid.read_text()}")


def test_the_library_leaves_signal_handlers_alone(shop):
    done = python(f"""
import signal, symsim
handlers = lambda: list(map(signal.getsignal, signal.Signals))
before = handlers()
symsim.check({str(shop.program("app"))!r})
print(handlers() == before)
""")

    assert done.stdout == "True\n", done.stderr


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize("words", [["--help"], ["check"], ["graph", "--format", "dot"]], ids=str)
def test_output_that_cannot_be_written_gives_status_2(app, words, redirection):
    done = command(*words, app, shell=f'"$@" {redirection}')

    assert done.returncode == 2
    assert re.fullmatch(r"symsim: error: standard output: .*\n", done.stderr)


def test_a_pipe_with_no_reader_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([*MODULE, "--help"], stdout=pipe, stderr=subprocess.PIPE)

    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&- <&-"])
def test_losing_standard_error_changes_no_status(shop, app, redirection):
    shell = f'"$@" {redirection}'

    refused = command("check", shop / "absent", shell=shell)

    assert (refused.returncode, refused.stdout) == (2, "")
    assert command("check", app, shop.program("other"), shell=shell).returncode == 1


@pytest.fixture
def wheel(shop):
    library = shop.library("_ext.so", "int gone(void); int PyInit__ext(void) { return gone(); }")
    path = shop / "pkg-1.0-py3-none-linux_x86_64.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(library, "pkg/_ext.so")
    return path


@pytest.fixture
def image(shop, app):
    path = shop / "image.tar"
    path.write_bytes(tar({"app": app.read_bytes()}))
    return path


@pytest.mark.parametrize("kind", ["wheel", "wheel in a worker", "image"])
def test_a_full_temporary_folder_ends_the_request(shop, app, wheel, image, kind):
    words = {"wheel": [wheel], "image": ["/app", "--root", image]}.get(kind, [wheel, app])
    (shop / "tmp").mkdir()
    # The limit would also cut short the bytecode that Python caches.
    shell = 'ulimit -f 4; PYTHONDONTWRITEBYTECODE=1 "$@"'

    done = command("check", *words, shell=shell, TMPDIR=str(shop / "tmp"))

    assert (done.returncode, done.stdout) == (2, "")
    assert f"temporary folder {shop / 'tmp'}" in done.stderr
    assert os.listdir(shop / "tmp") == []


def test_an_unusable_temporary_folder_is_no_fault_of_a_file(app, wheel, image, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/dev/null/tmp")

    for request in (
        lambda: symsim.check(wheel),
        lambda: symsim.check(wheel, app),
        lambda: symsim.System(root=image),
    ):
        with pytest.raises(symsim.SymsimError, match="folder /dev/null/tmp") as caught:
            request()
        assert not isinstance(caught.value, FileError)


def test_a_caller_cannot_pass_over_a_member_that_found_no_room(wheel, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/dev/null/tmp")

    with (
        pytest.raises(symsim.SymsimError, match="temporary folder"),
        mount_wheel(FileSystem(), str(wheel)) as files,
        pytest.raises(symsim.SymsimError),
    ):
        files.open(f"{wheel}/pkg/_ext.so")


def test_a_path_that_no_file_could_have_is_absent(shop, app):
    image = shop / "image.tar"
    image.write_bytes(tar(docker_entries([tar({"app": app.read_bytes()})], WorkingDir="\ud800")))

    assert symsim.System(root=image).cwd == "/"
    with pytest.raises(symsim.SymsimError):
        symsim.check("/\ud800")
