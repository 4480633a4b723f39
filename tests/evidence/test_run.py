"""``symsim run``: the record of a real run, replayed and judged."""

import ast
import json
import os
import signal
import subprocess
import sys

import pytest

import symsim
from symsim import SymsimError
from symsim._evidence.run import listener, rtld_audit
from symsim._evidence.run.command import record_command
from tests.evidence.programs import SCRIPTED, loaded_files, mapped_code, uses
from tests.python.venvs import BROKEN, Venv
from tests.support.cli import only, rules, symsim_cli
from tests.support.tools import run
from tests.support.workshop import Workshop

SYMSIM = [sys.executable, "-m", "symsim"]


def judge(*words, **options):
    return symsim.run(words, **options).check()


def graded(report):
    return [(finding.rule, finding.severity) for finding in report.findings]


def has_disagreement(report):
    return any("disagree" in line for line in report.assumptions)


def test_a_failed_open_that_ends_the_command_is_an_error_with_a_tried_fix(shop, app, broken):
    finding = only(judge(app, f"need={broken}"), "missing-library")
    assert (finding.severity, finding.paths[0]) == ("error", str(broken))
    assert finding.fixes[0].tried and str(shop / "lib") in finding.fixes[0].text


def test_a_program_that_cannot_start_is_an_error(shop, broken):
    app = shop.program("app", needs=[shop / "lib/libdep.so"])
    assert graded(judge(app)) == [("missing-library", "error")]


@pytest.mark.parametrize("ending", ["exit=1", "abort"])
def test_of_several_names_that_were_tried_the_soname_is_reported(app, ending):
    tried = [f"try=libabsent.so{version}" for version in (".9.1", ".9", "")]
    assert "libabsent.so.9 " in only(judge(app, *tried, ending), "missing-library").message


def test_probes_are_silent_and_named(app):
    report = judge(app, "try=libabsent.so", "try=libz.so.0", "need=libz.so.1", "peek=libm.so.6")
    assert rules(report) == [] and not has_disagreement(report)
    assert any("libabsent.so" in line for line in report.assumptions)


def test_a_broken_plug_in_with_a_fallback_is_silent(shop, app, broken):
    assert rules(judge(app, f"try={broken}", f"need={shop.library('slow.so')}")) == []


def test_a_broken_plug_in_that_the_program_goes_on_without_is_a_warning(app, broken):
    assert graded(judge(app, f"try={broken}")) == [("missing-library", "warning")]


def test_an_early_probe_is_not_blamed_for_a_later_failure(app, broken):
    report = judge(app, "try=libabsent.so", "need=libz.so.1", f"need={broken}")
    assert "libdep.so" in only(report, "missing-library").message


def test_a_failure_outside_the_loader_is_neither_blamed_on_it_nor_called_fine(app):
    report = judge(app, "try=libabsent.so", "need=libz.so.1", "exit=3")
    assert graded(report) == [("unexplained-failure", "warning")]
    assert "status 3" in report.findings[0].message


def test_a_missing_function_is_an_error_only_if_it_is_called(shop, app):
    plugin = shop.library("plugin.so", BROKEN)
    assert rules(judge(app, f"lazy={plugin}")) == []
    assert graded(judge(app, f"lazy={plugin}", "call=use")) == [("unresolved-symbol", "error")]


def test_scopes_are_replayed(shop, app):
    base, user = shop.library("base.so", "int api;"), shop.library("user.so", uses("api"))
    for opens in ([f"global={base}"], [f"need={base}", f"global={base}"]):
        report = judge(app, *opens, f"need={user}")
        assert rules(report) == [] and not has_disagreement(report)
    finding = only(judge(app, f"need={base}", f"need={user}"), "unresolved-symbol")
    assert any("RTLD_GLOBAL" in fix.text and fix.tried for fix in finding.fixes)


def test_deep_binding_is_replayed(shop, app):
    first, second = (shop.library(f"{name}.so", "int x; int *p = &x;") for name in "ab")
    (process,) = symsim.run([app, f"global={first}", f"deep={second}"]).processes
    assert next(process.bindings(name="x", importer="b.so")).provider.name == "b.so"


def test_the_caller_s_search_path_is_used_also_in_a_constructor(shop, app):
    inner = shop.library("private/libinner.so")
    source = '__attribute__((constructor)) void f() { dlopen("libinner.so", 2); }'
    outer = shop.library("outer.so", source, runpath="$ORIGIN/private")
    scan = symsim.run([app, f"global={outer}"])
    modules = {module.path: module for module in scan.processes[0].modules}
    assert modules[str(inner)].parent.path == str(outer)
    assert not has_disagreement(scan.check())


@pytest.mark.parametrize(
    "start", ['exec "$here/bin/app"', 'cd "$here/bin"; ./app', 'PATH="$here/bin" app']
)
def test_a_wrapper_s_variables_and_folder_are_followed(shop, start):
    new = shop.library("bin/libv.so", "int added;")
    shop.library("old/libv.so")
    shop.program("bin/app", uses("added") + "int main() {}", needs=[new], runpath="$ORIGIN")
    lines = ["#!/bin/sh", f"here={shop.folder}", "export LD_LIBRARY_PATH=$here/old", start]
    wrapper = shop.write("wrapper", "\n".join(lines))
    wrapper.chmod(0o755)

    report = judge(wrapper)

    assert sorted(rules(report)) == ["shadowed-library", "unresolved-symbol"]
    assert "LD_LIBRARY_PATH" in only(report, "unresolved-symbol").fixes[0].text


def test_a_wrapper_s_preload_is_followed(shop, app):
    base, user = shop.library("base.so", "int api;"), shop.library("user.so", uses("api"))
    report = judge("sh", "-c", f"LD_PRELOAD={base} {app} need={user}")
    assert rules(report) == [] and not has_disagreement(report)


def test_a_forked_child_has_its_parent_s_libraries(shop, app):
    base = shop.library("base.so", "int api;")
    user = shop.library("user.so", uses("api", "gone"))
    report = judge(app, f"global={base}", "fork", f"need={user}")
    assert only(report, "unresolved-symbol").symbols == ("gone",)


def test_the_replay_has_the_files_of_the_memory_map(shop, app, broken):
    shared = shop.library("private/libshared.so")
    first = shop.library("first.so", needs=[shared], runpath="$ORIGIN/private")
    second, brief = shop.library("second.so", needs=[shared]), shop.library("brief.so")
    steps = [f"try={broken}", f"need={first}", f"need={brief}", "close", f"need={second}"]

    scan = symsim.run([app, *steps, f"maps={shop / 'maps'}"])

    assert loaded_files(scan.processes[0]) == mapped_code((shop / "maps").read_text())
    assert str(second) in [binary.path for binary in scan.binaries]
    assert {b.provider.name for b in scan.bindings(name="dlopen", importer="app")} == {"libc.so.6"}


def test_a_failure_that_does_not_recur_is_an_error_of_its_own(shop, app, broken):
    mend = f"copy=cp {shop / 'lib/libdep.so'} {shop.folder}"
    report = judge(app, f"try={broken}", mend, "exit=1", env={"LD_LIBRARY_PATH": shop.folder})
    assert graded(report) == [("unexplained-failure", "error")] and has_disagreement(report)


def test_a_load_that_worked_is_no_error_if_it_fails_in_the_replay(shop, app, broken):
    library = shop / "lib/libdep.so"
    report = judge(
        app, f"need={broken}", f"remove={library}", env={"LD_LIBRARY_PATH": shop / "lib"}
    )
    assert rules(report) == [] and has_disagreement(report)
    assert str(broken) in [each.path for each in report.skipped]


def test_a_musl_program_has_at_least_its_start_judged(shop):
    musl = Workshop(shop.folder, cc="musl-gcc")
    report = judge(musl.program("app", needs=[musl.library("lib/libdep.so")]))
    assert graded(report) == [("missing-library", "error")]
    assert any("nothing could be recorded" in line for line in report.assumptions)


def test_a_static_program_is_no_pass(shop):
    report = judge(shop.program("app", "int main() {}", "-static"))
    assert report.verdict == "incomplete"
    assert "is not recorded" in report.skipped[0].reason


@pytest.mark.parametrize("load", ["import ext", "import ctypes, sys; ctypes.CDLL(sys.argv[1])"])
def test_python_s_audit_events_stand_in_for_the_audit_module(shop, monkeypatch, load, no_module):
    def run_python():
        scan = symsim.run([venv.python, "-c", f"import sys; assert sys.is_customized; {load}", ext])
        return next(p for p in scan.processes if "python" in p.modules[0].name).check()

    venv = Venv(shop)
    ext = venv.extension("ext", BROKEN)
    monkeypatch.setenv("PYTHONPATH", str(shop / "own"))
    shop.write("own/sitecustomize.py", "import sys; sys.is_customized = True")

    assert graded(run_python()) == [("unresolved-symbol", "error")]


def test_the_command_s_streams_are_its_own(app):
    done = run(*SYMSIM, "run", "--", app, "echo", input="some\ttext\n")
    assert done.stdout == "some\ttext\n"
    assert done.stderr.startswith("some\ttext\n") and "no loader fault found" in done.stderr


def test_the_command_runs_once_and_the_report_can_go_to_a_file(shop, app, broken):
    script = f"echo ran >> {shop / 'count'}; {app} need={broken}"
    done = symsim_cli("run", "-o", shop / "report.json", "--", "sh", "-c", script)
    assert (done.code, done.out, (shop / "count").read_text()) == (1, "", "ran\n")
    assert (
        json.loads((shop / "report.json").read_text())["findings"][0]["rule"] == "missing-library"
    )


@pytest.mark.parametrize("number,status", [(signal.SIGINT, -2), (signal.SIGTERM, -15)])
def test_a_command_that_a_signal_ends_is_diagnosed(shop, broken, number, status):
    app = shop.program("app", SCRIPTED)
    (shop / "tmp").mkdir()
    words = [*SYMSIM, "run", "--", app, f"try={broken}", "wait"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    options = {"env": {**os.environ, "TMPDIR": str(shop / "tmp")}, "start_new_session": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(words, text=True, **pipes, **options) as symsim_run:
        assert symsim_run.stdout.readline() == "ready\n"
        (os.killpg if number == signal.SIGINT else os.kill)(symsim_run.pid, number)
        assert symsim_run.stdout.read() == ""  # so the command has ended too
        assert "libdep.so" in symsim_run.stderr.read()
        assert symsim_run.wait(60) == status
    assert os.listdir(shop / "tmp") == []


@pytest.mark.parametrize(
    "words,cause", [([], "nothing to run"), (["--", "absent"], "absent"), (["/etc"], "/etc")]
)
def test_a_command_that_cannot_run_is_refused(words, cause):
    done = symsim_cli("run", *words)
    assert (done.code, cause in done.err) == (2, True)


def test_a_string_is_not_taken_for_a_command():
    with pytest.raises(SymsimError, match="list of words"):
        symsim.run("ls -l")


@pytest.mark.parametrize(
    "linked,expected", [("libkit.so.5", []), ("libkit-0a1b2c3d.so.5", ["mismatched-build"])]
)
def test_a_plug_in_for_another_copy_of_its_toolkit_is_a_warning(shop, linked, expected):
    source = "void start(char *path) { dlopen(path, 2); }"
    kit = shop.library("libkit.so.5", source)
    shop.library("libkit-0a1b2c3d.so.5")
    plugin = shop.library("platform.so", needs=[shop / linked], runpath="$ORIGIN")
    app = shop.program(
        "app", "int main(int n, char **w) { start(w[1]); }", needs=[kit], runpath="$ORIGIN"
    )
    assert rules(judge(app, plugin)) == expected


@pytest.mark.parametrize("then", ["exec false", "exit 1"])
def test_a_wrapper_s_probe_is_not_blamed_for_the_program_s_failure(then):
    report = judge("bash", "-c", f"enable -f ./absent.so name 2>/dev/null; {then}")
    assert rules(report) == ["unexplained-failure"]


def test_a_fix_that_would_stop_the_start_is_not_offered(shop):
    linked = shop.library("build/libv.so", "void added() {}")
    shop.library("dist/old/libv.so")
    app = shop.program("dist/app", "int main() { added(); }", needs=[linked])
    linked.unlink()
    finding = only(judge(app, env={"LD_LIBRARY_PATH": shop / "dist/old"}), "unresolved-symbol")
    assert [fix.text for fix in finding.fixes if fix.tried] == []


def test_a_copy_that_lacks_a_function_is_no_fix_though_the_wrapper_succeeds(shop):
    linked = shop.library("build/libv.so", "void added() {}")
    shop.library("dist/old/libv.so")
    app = shop.program("dist/app", "int main() { added(); }", needs=[linked])
    linked.unlink()
    finding = only(judge("sh", "-c", f"{app}; true"), "missing-library")
    assert [fix.text for fix in finding.fixes if fix.tried] == []


def test_a_plug_in_that_is_removed_after_it_fails_is_not_called_missing(shop, app, broken):
    report = judge(app, f"try={broken}", f"remove={broken}", "exit=1")
    assert only(report, "missing-library").message.startswith("libdep.so, needed by plugin.so")

    plugin = shop.library("other.so", uses("gone"))
    report = judge(app, f"try={plugin}", f"remove={plugin}", "exit=1")
    assert "undefined symbol: gone" in str(only(report, "unresolved-symbol")) and not report.ok


def test_a_relative_path_is_found_after_a_change_of_folder(shop, app, broken):
    report = judge(app, f"cd={shop.folder}", "need=./plugin.so", cwd="/")
    assert only(report, "missing-library").paths == (str(broken),)


def test_the_loader_s_own_option_for_a_search_path_is_followed(shop):
    shop.library("old/libv.so")
    app = shop.program(
        "app", uses("added") + "int main() {}", needs=[shop.library("new/libv.so", "int added;")]
    )
    report = judge(symsim.load(app).modules[-1].path, "--library-path", shop / "old", app)
    assert rules(report) == ["unresolved-symbol"]


def test_a_program_that_leaves_no_record_is_judged_if_the_command_names_it(shop):
    app = shop.program("my app", needs=[shop.library("lib/libdep.so")])
    assert graded(judge("env", "-i", app)) == [("missing-library", "error")]


def test_a_part_of_one_release_is_missing_because_another_is_installed(shop):
    source = 'int start() { return !dlopen("libdnn_ops.so.8", 2); }'
    front = shop.library("dist/libdnn.so.8", "void *dlopen();" + source)
    newer = shop.library("dist/nine/libdnn.so.9")
    app = shop.program(
        "dist/app", "int main() { return start(); }", needs=[front], runpath="$ORIGIN"
    )
    assert str(newer) in only(judge(app), "missing-library").hints[0]


def test_such_a_program_is_named_though_its_wrapper_succeeds(shop):
    app = shop.program("app", needs=[shop.library("lib/libdep.so")])
    report = judge("sh", "-c", f"env -i {app}; true")
    assert any(line.startswith(f"{app} would not start") for line in report.assumptions)
    assert rules(judge("ls", app)) == []


def test_it_is_named_too_if_it_is_seen_for_a_moment_from_outside(shop):
    os.mkfifo(pipe := shop / "libdep.so")  # the loader waits on it, and then refuses it
    app = shop.program("app", needs=[shop.library("lib/libdep.so")], runpath=shop.folder)
    script = f"env -i {app} & sleep 0.5; : > {pipe}; wait; rm {pipe}"
    report = judge("sh", "-c", script)
    assert any(line.startswith(f"{app} would not start") for line in report.assumptions)


@pytest.fixture
def no_module(monkeypatch):
    monkeypatch.setattr("symsim._evidence.run.recorder.find_module", lambda: None)


def test_without_a_compiler_there_is_no_module_and_no_error(shop, monkeypatch):
    monkeypatch.setattr(rtld_audit, "home_folder", lambda: shop / "cache")
    assert rtld_audit.find_module()
    monkeypatch.setattr(rtld_audit, "home_folder", lambda: shop / "other")
    monkeypatch.setenv("PATH", str(shop / "empty"))
    assert rtld_audit.find_module() is None


def test_without_the_module_the_error_output_gives_the_cause(shop, broken, no_module, capfd):
    source = "char *dlerror(); int main(int n, char **w) { dlopen(w[1], 2); dprintf(2, dlerror());"
    host = shop.program("host", source + "return 1; }")
    assert "libdep.so" in only(judge(host, broken), "missing-library").message
    assert "libdep.so" in capfd.readouterr().err


def test_without_the_module_a_process_is_seen_in_proc(shop, app, no_module):
    plugin = shop.library("plugin.so")
    scan = symsim.run(["sh", "-c", f"{app} need={plugin} 'copy=sleep 0.5'; true"])
    assert str(plugin) in [binary.path for binary in scan.binaries]


def test_an_old_python_does_not_notice_the_hook(shop):
    hook = os.path.join(os.path.dirname(rtld_audit.__file__), "python_hook")
    old = f"import sys; del sys.addaudithook; sys.path.insert(0, {hook!r}); import sitecustomize"
    assert run(sys.executable, "-S", "-c", old).stderr == ""
    with open(os.path.join(hook, "sitecustomize.py")) as source:
        ast.parse(source.read(), feature_version=(3, 4))


def test_of_two_failures_the_one_that_came_last_is_blamed(app):
    for _ in range(5):
        report = judge("sh", "-c", f"{app} need=liboptional.so; {app} need=libneeded.so")
        assert "libneeded.so" in only(report, "missing-library").message


def test_the_record_is_bounded(shop, app, monkeypatch):
    monkeypatch.setattr(listener, "MAX_EVENTS_OF_A_PROCESS", 40)
    monkeypatch.setattr(listener, "MAX_EVENTS", 80)
    steps = " ".join([f"need={shop.library('plugin.so')} close"] * 50)
    words = ["sh", "-c", f"for n in 1 2 3 4; do {app} {steps} || exit; done"]
    recording = record_command(words, symsim.System.host())
    assert recording.status == 0 and sum(len(each.opens) for each in recording.processes) < 40
    assert "later processes are not recorded" in recording.gaps[0]


def test_a_bundle_s_files_are_kept_and_its_variable_is_traced_to_it(shop):
    new = shop.library("system/libv.so", "int added;")
    tool = shop.program(
        "tool", uses("added") + "int main() {}", needs=[new], runpath=str(new.parent)
    )
    shop.library("packed/libv.so")
    lines = ["#!/bin/sh", "cp -r packed unpacked", f"LD_LIBRARY_PATH=$PWD/unpacked env {tool}"]
    shop.write("bundle", "\n".join([*lines, "rm -r unpacked; exit 1"])).chmod(0o755)

    finding = only(judge("./bundle", cwd=shop.folder), "unresolved-symbol")

    assert finding.severity == "error" and str(shop / "unpacked/libv.so") in str(finding)
    inherited = [hint for hint in finding.hints if "inherited" in hint]
    assert inherited == ["cause: tool inherited LD_LIBRARY_PATH from bundle, which set it"]


def test_a_library_that_is_unpacked_and_removed_at_once_is_judged(shop, app):
    packed, unpacked = shop.library("packed.so", uses("gone")), shop / "unpacked.so"
    steps = [f"copy=cp {packed} {unpacked}", f"try={unpacked}", f"remove={unpacked}", "exit=1"]
    assert only(judge(app, *steps), "unresolved-symbol").paths == (str(unpacked),)


def test_the_files_of_a_mount_are_kept_and_it_can_be_unmounted(shop, app, broken):
    (shop / "mount").mkdir()
    if run("unshare", "-m", "true", check=False).returncode:
        pytest.skip("needs the right to mount")
    os.truncate(broken, 16 << 20)  # copying it takes longer than the rest of the command
    script = f"mount --bind . mount; {app} need=mount/plugin.so; umount mount && exit 3"
    done = run("unshare", "-m", *SYMSIM, "run", "sh", "-c", script, cwd=shop.folder, check=False)
    assert done.returncode == 3 and "libdep.so, needed by plugin.so" in done.stderr


def test_the_signal_that_ended_a_child_is_named(app):
    scan = symsim.run(["sh", "-c", f"{app} abort; exit $?"])
    assert scan.returncode == 134 and "app was ended by Aborted" in scan.check().findings[0].message


def test_a_child_of_another_user_is_recorded(shop):
    if os.geteuid():
        pytest.skip("needs root")
    script = "enable -f libabsent.so.1 x 2>/dev/null"
    words = ["setpriv", "--reuid=65534", "bash", "-c", script]
    last = record_command(words, symsim.System.host()).processes[-1]
    assert last.parent.name == "setpriv" and "libabsent.so.1" in [call.name for call in last.opens]


def test_a_script_without_an_interpreter_line_runs_as_in_a_shell(shop):
    shop.write("job", "exit 5").chmod(0o755)
    assert symsim.run([shop / "job"]).returncode == 5
