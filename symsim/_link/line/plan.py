"""Works out the linker's job for a command of any tool."""

from __future__ import annotations

from collections.abc import Iterable

from symsim._link.job import Command, Folder, Job, Linker, Word
from symsim._link.line import msvc_options
from symsim._link.line.driver import plan_driver
from symsim._link.line.driver_options import read_driver_options
from symsim._link.line.gnu_options import read_gnu_options
from symsim._link.line.shell import program_name
from symsim._link.line.toolchain import (
    find_program,
    is_mingw,
    linker_folders,
    linker_named,
    machine_of,
    triple_in,
)
from symsim._link.paths import Paths
from symsim._model.errors import SymsimError
from symsim._model.paths import base_name


def plan_job(command: Command, paths: Paths) -> Job:
    """Return the job, or raise ``SymsimError`` if the command links nothing."""
    job = _plan(command, paths)
    if not job.sources and all(item.word.implicit for item in (*job.inputs, *job.scripts)):
        raise SymsimError("the command names no file to link")
    if not job.output:
        job.output = _default_output(job)
    return job


def _plan(command: Command, paths: Paths) -> Job:
    is_lld = "lld" in program_name(command.program)
    if command.tool == "link":
        return _plan_msvc(command, command.words, "lld-link" if is_lld else "link.exe", paths)
    if command.tool == "cl":
        is_lld = any(word.text.startswith("-fuse-ld=lld") for word in command.words)
        words = msvc_options.words_from_cl(command.words)
        return _plan_msvc(command, words, "lld-link" if is_lld else "link.exe", paths)
    if command.tool == "ld":
        return _plan_ld(command, paths)
    options = read_driver_options(command)
    target = options.settings.get("target", "")
    if "apple" in target or "wasm" in target:
        raise SymsimError(f"the target {target} is not supported: only ELF and Windows are")
    if not target.endswith(("windows-msvc", "windows")):
        return plan_driver(command, options)
    is_lld = "lld" in options.settings.get("fuse-ld", "")
    words = msvc_options.words_from_clang(options)
    return _plan_msvc(command, words, "lld-link" if is_lld else "link.exe", paths)


def _plan_ld(command: Command, paths: Paths) -> Job:
    name, triple = program_name(command.program), triple_in(command.program)
    if name == "ld":
        name = find_program(command.system, command.program) or name
    job = Job(linker=linker_named(name), format="coff" if is_mingw(triple) else "elf")
    job.machine = machine_of(triple)
    for word in command.words:
        if word.text.startswith("-fuse-ld="):  # collect2 chooses the linker
            job.linker = linker_named(word.text)
    read_gnu_options(job, [w for w in command.words if not w.text.startswith("-fuse-ld=")], paths)
    folders = linker_folders(triple, job.machine)
    job.linker_folders = [Folder(path, "the linker's folders", is_system=True) for path in folders]
    return job


def _plan_msvc(command: Command, words: Iterable[Word], linker: Linker, paths: Paths) -> Job:
    job = Job(linker=linker, format="coff")
    msvc_options.read_msvc_options(job, words, paths)
    listed = next((v for name, v in command.system.env.items() if name.upper() == "LIB"), "")
    job.folders += [Folder(path, "LIB", is_system=True) for path in listed.split(";") if path]
    return job


def _default_output(job: Job) -> str:
    if not job.is_msvc:
        return "a.exe" if job.is_mingw else "a.out"
    first = next(iter([*job.sources, *(item.name for item in job.inputs)]))
    stem = base_name(first).rsplit(".", 1)[0]
    return stem + (".dll" if job.kind == "library" else ".exe")
