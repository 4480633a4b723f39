"""Carries out each tried fix for real, whichever test produces it.

The fixture ``real_fixes`` watches the trials. As soon as one succeeds, its change is given to the
real loader, Python or linker, which must then be rid of the fault. A fix for a machine that cannot
be started here, such as an image or another architecture, is only counted; to see the counts, name
a file in SYMSIM_FIX_LOG.
"""

import contextlib
import functools
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._fs.sysroot import Sysroot
from symsim._judge import changes, pool, trials
from symsim._link.job import Command
from symsim._loaders.windows.order import ALTERED_SEARCH_PATH
from symsim._loaders.windows.unknown_flags import PlugInOpen
from symsim._model.settings import Settings
from symsim._model.steps import AddDllDirectory, Open, SetDllDirectory
from symsim._python.script import Script
from tests.support.oracle import logged_bindings
from tests.support.targets import as_superuser
from tests.support.tools import need, run
from tests.support.windows import WindowsWorkshop, Wine, windows_path
from tests.support.workshop import Workshop

REPLAY = (Path(__file__).parent / "replay.c").read_text()


class CannotRunError(Exception):
    """The simulated machine is not one that can be started here."""


@pytest.fixture(autouse=True)
def real_fixes(monkeypatch, request):
    failures, done = [], []
    try_it, run_in_workers = trials._Trials._try, pool.run_in_workers

    def watched(self, proposal, further):
        trial = try_it(self, proposal, further)
        is_fix = trial and not trial.left and trial.proposal.fix.kind == "fix"
        changed = changes.changed(self._scenario, trial.proposal.change) if is_fix else None
        # Fuzz tests come upon one fix many times.
        key = changed and (trial.proposal.change, *(fault.identity for fault in self._targets))
        if changed and (key, trial.proposal.fix) not in done:
            done.append((key, trial.proposal.fix))
            try:
                outcome = _carry_out(trial.proposal, changed, self._targets)
            except (CannotRunError, FileNotFoundError) as reason:  # a fuzzed folder, say
                outcome = f"not run: {reason}"
            except AssertionError as error:  # raised here, it would pass for symsim's own
                failures.append(outcome := f"{trial.proposal.fix.text}: {error}")
            with open(os.environ.get("SYMSIM_FIX_LOG", os.devnull), "a") as log:
                print(outcome.partition("\n")[0], request.node.nodeid, sep="\t", file=log)
        return trial

    def watched_workers(jobs):
        """A worker process is out of sight, so a job that has tried fixes runs again here."""
        with contextlib.closing(run_in_workers(jobs)) as results:
            for key, result in results:
                faults = getattr(result, "faults", ())
                if any(hint.kind == "fix" for fault in faults for hint in fault.hints):
                    jobs[key]()
                yield key, result

    monkeypatch.setattr(trials._Trials, "_try", watched)
    monkeypatch.setattr(pool, "run_in_workers", watched_workers)
    yield done
    assert not failures, "a tried fix does not work:\n" + "\n".join(failures)


def install(fix, prefix, copy):
    """Run a fix's command on a copy of a virtual environment, and return the copy's Python."""
    # An installer replaces files and never writes into them, so links will do.
    if run("cp", "-al", prefix, copy, check=False).returncode:
        shutil.rmtree(copy, ignore_errors=True)
        run("cp", "-a", prefix, copy)
    words = [word.replace(str(prefix), str(copy)) for word in fix.command]
    assert words != fix.command, "the command does not name the environment"
    run(*([sys.executable, "-m"] if words[0] == "pip" else []), *words, timeout=1800)
    return copy / "bin" / "python"


def _carry_out(proposal, changed, targets):
    faults = changed.faults(Settings())
    is_whole = not any(fault.severity == "error" for fault in faults)
    names = {name for fault in targets for name in fault.names}
    symbols = set(proposal.symbols or (name for fault in targets for name in fault.symbols))
    if isinstance(proposal.change, Command):
        return _link(proposal, names | symbols, is_whole)
    simulation = changed.simulation
    if simulation.is_macos:
        raise CannotRunError("it is for macOS")
    with _really_copied(simulation.files):
        if simulation.is_windows:
            return _under_wine(simulation, symbols)
        if isinstance(proposal.change, Script):
            return _import(proposal.change, symbols, is_whole)
        return _under_the_loader(simulation, symbols)


@contextlib.contextmanager
def _really_copied(files):
    """Make the copy that an overlay of one file stands for, and undo it afterwards."""
    placed = list(files.placed.items()) if isinstance(files, Overlay) else []
    if len(placed) != 1 or placed[0][1][0] is not files.base:
        if type(files) not in (FileSystem, Sysroot):
            raise CannotRunError(f"its files are {type(files).__name__}")
        yield
        return
    ((target, (base, source)),) = placed
    with _really_copied(base):
        folder, name = os.path.split(target)
        with _restored(path := Path(base.locate(folder), name)):
            shutil.copy(base.locate(source), path)
            yield


@contextlib.contextmanager
def _restored(path):
    kept = path.with_name(f".{path.name}.kept")
    if existed := os.path.lexists(path):
        path.rename(kept)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        if existed:
            kept.rename(path)


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="fixes-")


@functools.cache
def _built(kind):
    shop = Workshop(_folder().name)
    if kind == "windows":
        return WindowsWorkshop(shop.folder).exe("replay.exe", REPLAY, abi="mingw")
    if kind == "musl":
        return Workshop(shop.folder, cc="musl-gcc").program("bare-musl")
    if kind == "glibc":
        return shop.program("bare-glibc")
    # With no libc of its own, it suits glibc and musl alike.
    shop = Workshop(shop.folder, cc=f"{kind}-linux-gnu-gcc")
    return shop.library(f"replay-{kind}.so", REPLAY, "-nostdlib", "-fno-stack-protector")


def _start(simulation, env):
    """Start the program with replay.c preloaded: here, in its root, or under qemu."""
    recipe, program = simulation.recipe, simulation.program
    system, machine, path = recipe.system, program.binary.machine, recipe.program
    if machine not in ("x86_64", "aarch64") or system.glibc_version:
        raise CannotRunError("it is for another architecture or glibc")
    if program.assumed and (system.root or machine != "x86_64"):
        raise CannotRunError("it has no program")
    if program.assumed:
        is_musl = any("musl" in module.path for module in simulation.link_map.modules)
        path = _built("musl" if is_musl else "glibc")
    is_in_root = system.root and machine == "x86_64"
    preload = "/replay.so" if is_in_root else _built(machine)
    env = env | {"LD_PRELOAD": f"{env.get('LD_PRELOAD', '')}:{preload}".lstrip(":")}
    if is_in_root:
        if not os.access(simulation.files.locate(program.binary.interpreter or path), os.X_OK):
            raise CannotRunError("its loader is not executable")
        with _restored(copy := Path(system.root + preload)):
            shutil.copy(_built(machine), copy)
            enter = f"import os; os.chroot({system.root!r}); os.chdir({system.cwd!r}); "
            code = enter + f"os.execve({path!r}, [{path!r}], {env!r})"
            return run(*as_superuser(), sys.executable, "-SI", "-c", code, check=False)
    if machine == "x86_64":
        return run(path, env=env, cwd=system.cwd, check=False)
    if any("/" not in step.name for step in recipe.steps):
        raise CannotRunError("only on x86-64 can a search be made in another module's name")
    variables = [word for item in env.items() for word in ("-E", "=".join(item))]
    emulator = (need("qemu-aarch64"), "-cpu", "cortex-a53", "-L", system.root or "/", *variables)
    return run(*emulator, path, env={}, cwd=system.cwd, check=False)


def _under_the_loader(simulation, symbols):
    recipe, link_map, real_path = simulation.recipe, simulation.link_map, simulation.files.real_path
    env = dict(recipe.system.env) | {"LD_DEBUG": "bindings" if symbols else ""}
    lines = [_dlopen_line(step, real_path) for step in recipe.steps]
    # A call is bound when it is first made. All are bound at once, unless one must wait for that.
    late = [g for g in link_map.groups if g.provider and g.provider.step > g.importer.step]
    lines += [f"-1\t{g.importer.real_path}\t{name}\n" for g in late for name in symbols & g.names]
    unbound = (g for g in link_map.groups if g.provider is None and g.importer.loaded)
    if not late and all(g.symbol(name).binding == "weak" for g in unbound for name in g.names):
        env["LD_BIND_NOW"] = "1"
    is_traced = 0 in link_map.failed_steps  # another fault is left, and would hide the rest
    env |= {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1"} if is_traced else {}
    real = _start(simulation, env | {"SYMSIM_STEPS": "".join(lines)})
    if is_traced:
        lacking = {each.name for each in link_map.dependencies if each.provider is None}
        assert set(re.findall(r"\t(.*) => not found", real.stdout)) <= lacking, real.stdout
        assert symbols.isdisjoint(re.findall(r"undefined symbol: (\w+)", real.stderr)), real.stderr
        return "loader"
    assert real.stdout.endswith("end\n"), f"it ends with {real.returncode}: {real.stderr[-500:]!r}"
    errors = re.findall(r"(?m)^step\t(.*)", real.stdout)
    assert {n for n, error in enumerate(errors, 1) if error} <= set(link_map.failed_steps), errors
    simulated = {
        (g.importer.real_path, name, g.provider.real_path)
        for g in link_map.groups
        for name in symbols.intersection(g.names)
        if g.provider
    }
    importers = {importer for importer, _, _ in simulated}
    for importer, name, provider in logged_bindings(real.stderr):
        if name in symbols and (importer := real_path(importer)) in importers:
            assert (importer, name, real_path(provider)) in simulated, (name, provider)
    return "loader"


def _dlopen_line(step, real_path):
    flags = os.RTLD_LAZY if step.lazy else os.RTLD_NOW
    flags |= os.RTLD_GLOBAL * (step.scope == "global") | os.RTLD_DEEPBIND * step.deepbind
    caller = real_path(step.caller) if step.caller else ""
    return f"{flags | os.RTLD_NOLOAD * step.noload}\t{caller}\t{step.name}\n"


def _import(script, symbols, is_whole):
    environment = script.environment
    if (
        environment.system.root
        or environment.python.is_stub
        or environment.python.machine != "x86_64"
    ):
        raise CannotRunError("its Python is not one of this machine's")
    path = [entry.folder for entry in environment.search_path.entries]
    opens = [
        f"ctypes.CDLL({o.name!r}, {os.RTLD_GLOBAL * (o.scope == 'global')})" for o in script.opens
    ]
    lines = [f"import sys; sys.path[:] = {path!r}", *["import ctypes"] * bool(opens), *opens]
    lines += [f"import {name}" for name in script.modules]
    options = {"env": dict(environment.system.env), "cwd": environment.system.cwd, "check": False}
    real = run(environment.python.executable, "-B", "-c", "\n".join(lines), **options)
    assert real.returncode == 0 or not is_whole, real.stderr
    assert symbols.isdisjoint(re.findall(r"undefined symbol: (\w+)", real.stderr)), real.stderr
    return "import"


def _under_wine(simulation, symbols):
    recipe, link_map, program = simulation.recipe, simulation.link_map, simulation.program
    if program.binary.machine != "x86_64" or recipe.system.host_dlls or recipe.system.root:
        raise CannotRunError("it is for another architecture, host or Windows")
    variable = next((v for name, v in recipe.system.env.items() if name.upper() == "PATH"), "")
    path = [p.removeprefix("Z:").replace("\\", "/") for p in re.split(r";|(?<!Z):", variable) if p]
    files = [m for m in link_map.modules[1:] if m.loaded and not m.assumed]
    # Wine prefers its own build of some DLLs, such as the Visual C++ runtime.
    overrides = ";".join(f"{module.name.lower().removesuffix('.dll')}=n,b" for module in files)
    options = {"cwd": recipe.system.cwd, "path": path, "overrides": overrides}
    if recipe.steps or program.assumed:
        folder = Path(_folder().name if program.assumed else program.folder)
        needs = [Open(name=name) for name in (() if program.assumed else program.binary.needed)]
        with _restored(driver := folder / "replaying.exe"):
            shutil.copy(_built("windows"), driver)
            real = _wine().run(driver, *map(_windows_call, (*needs, *recipe.steps)), **options)
    else:
        real = _wine().run(recipe.program, **options)
    lacking = {each.name.lower() for each in link_map.dependencies if each.provider is None}
    assert real.missing_dlls <= lacking, real.log
    assert symbols.isdisjoint(name for _, name, _ in real.missing_imports), real.log
    delayed = any(each.kind == "delay" for each in link_map.dependencies)
    expected = {module.real_path for module in files}
    loaded = {os.path.realpath(path).lower() for path in real.loaded}
    absent = {path for path in expected if path.lower() not in loaded}
    assert delayed or not absent, f"{absent} did not load\n{real.log}"
    return "wine"


_wine = functools.cache(Wine)


def _windows_call(step):
    def spelled(path):
        return windows_path(path) if path.startswith("/") else path

    if isinstance(step, PlugInOpen):  # its host is taken to have the plug-in's folder searched
        return f"L{ALTERED_SEARCH_PATH}:{spelled(step.name)}"
    if isinstance(step, Open):
        return f"L{step.flags}:{spelled(step.name)}"
    if isinstance(step, AddDllDirectory):
        return f"A0:{spelled(step.folder)}"
    if isinstance(step, SetDllDirectory):
        return f"S{int(step.folder is None)}:{spelled(step.folder or '')}"
    return f"D{step.flags}:"


def _link(proposal, names, is_whole):
    """Run the changed command, and remove its output again."""
    system, words = proposal.change.system, proposal.fix.command
    if system.root or not shutil.which(words[0], path=system.env.get("PATH")):
        raise CannotRunError("its linker is not on this machine")
    sources = (Path(system.cwd, word) for word in words if word.endswith((".c", ".cc", ".cpp")))
    if not all(map(Path.exists, sources)):
        raise CannotRunError("its source files do not exist")
    before = set(Path(system.cwd).rglob("*"))
    real = run(*words, env=dict(system.env), cwd=system.cwd, check=False)
    for path in set(Path(system.cwd).rglob("*")) - before:
        path.unlink()
    assert real.returncode == 0 or not is_whole, real.stdout + real.stderr
    complaints = re.findall(r"(?:undefined \w+|cannot find|unable to find)\W.*", real.stderr)
    assert is_whole or names.isdisjoint(re.findall(r"[\w.]+", " ".join(complaints))), real.stderr
    return "linker"
