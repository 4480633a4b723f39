"""``attach``: a running process, from its memory map."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import symsim
from tests.evidence.programs import loaded_files, mapped_code, uses
from tests.support.cli import only, rules, symsim_cli
from tests.support.tools import need, run


@contextlib.contextmanager
def waiting(*words, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*map(str, words), "wait"], **pipes, **options) as child:
        assert child.stdout.readline() == b"ready\n"
        yield child.pid
        assert child.poll() is None


def test_it_has_the_files_and_variables_of_the_real_process(shop, app, broken):
    with waiting(app, f"need={broken}", env={"LD_LIBRARY_PATH": str(shop / "lib")}) as pid:
        process = symsim.attach(pid)
        assert loaded_files(process) == mapped_code(Path(f"/proc/{pid}/maps").read_text())
    assert dict(process.system.env) == {"LD_LIBRARY_PATH": str(shop / "lib")}
    assert rules(process.check()) == []


def test_a_library_that_another_relies_on_is_global_and_no_other(shop, app):
    base, user = shop.library("base.so", "int api;"), shop.library("user.so", uses("api"))
    private = shop.library("private.so", "int secret;")
    with waiting(app, f"need={private}", f"global={base}", f"need={user}") as pid:
        process = symsim.attach(pid)
    assert str(user) in loaded_files(process) and rules(process.check()) == []
    later = process.open(shop.library("later.so", uses("api", "secret"))).check()
    assert (only(later, "unresolved-symbol").symbols, later.ok) == (("secret",), False)


@pytest.mark.parametrize("fate", ["replaced", "deleted"])
def test_a_library_that_changed_on_disk_is_a_warning(shop, app, fate):
    plugin = shop.library("plugin.so")
    with waiting(app, f"need={plugin}") as pid:
        plugin.unlink()
        if fate == "replaced":
            shop.library("plugin.so", "int newer;")
        done = symsim_cli("check", "--pid", pid, "--format", "json")
    (finding,) = done.json["findings"]
    assert (finding["rule"], finding["paths"]) == ("replaced-library", [str(plugin)])
    assert fate in finding["message"] and done.code == 0


def test_a_deleted_program_is_read_from_the_process(shop, app):
    plugin = shop.library("plugin.so")
    with waiting(app, f"need={plugin}") as pid:
        app.unlink()
        process = symsim.attach(pid)
    finding = only(process.check(), "replaced-library")
    assert finding.paths == (str(app),) and "deleted" in finding.message
    assert str(plugin) in loaded_files(process)


def test_a_process_in_another_root_is_read_there(shop, app):
    root = shop / "root"
    for module in symsim.load(app).modules:
        (root / module.folder.lstrip("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(module.real_path, root / module.path.lstrip("/"))
    shop.library("root/opt/only-here.so")
    enter = [need("unshare"), "--map-root-user", "--mount", f"--root={root}"]
    if run(*enter, app, check=False).returncode:
        pytest.skip("needs user namespaces")
    with waiting(*enter, app, "need=/opt/only-here.so") as pid:
        process = symsim.attach(pid)
        assert "/opt/only-here.so" in loaded_files(process) and rules(process.check()) == []


def test_this_very_process_knows_its_real_scopes(shop):
    public = shop.library("public.so", "void api() {}")
    private = shop.library("private.so", "void secret() {}")
    user = shop.library("user.so", uses("api", "secret"))
    script = f"""
import ctypes, json, symsim
ctypes.CDLL({str(public)!r}, ctypes.RTLD_GLOBAL), ctypes.CDLL({str(private)!r})
here = symsim.attach()
later = here.open({str(user)!r}).check()
print(json.dumps([len(here.check().findings), later.findings[0].symbols]))
"""
    assert json.loads(run(sys.executable, "-c", script).stdout) == [0, ["secret"]]


@pytest.mark.parametrize(
    "words,cause",
    [([2**22 + 1], "no such process"), ([os.getpid(), "/bin/sh"], "--pid takes")],
    ids=["gone", "with a path"],
)
def test_bad_requests_are_refused(words, cause):
    done = symsim_cli("check", "--pid", *words)
    assert (done.code, cause in done.err) == (2, True)


def test_a_missing_function_that_is_yet_to_be_called_is_a_warning(shop, app):
    plugin = shop.library("plugin.so", "int gone(); int use() { return gone(); }")
    with waiting(app, f"lazy={plugin}") as pid:
        assert only(symsim.attach(pid).check(), "unresolved-symbol").severity == "warning"
