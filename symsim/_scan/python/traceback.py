"""``symsim check -``: works out from a pasted error what was being loaded, and judges that."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._diagnose.imports import ImportSubject
from symsim._diagnose.subject import Subject
from symsim._formats.probe import may_mention
from symsim._fs.disk import Disk
from symsim._fs.system import files_of, subject_path
from symsim._loaders.recipes import find_host, locate_opens
from symsim._model.errors import FileError, SymsimError
from symsim._model.library_names import library_stem
from symsim._model.paths import (
    base_name,
    below,
    enclosing_sites,
    folder_of,
    has_folder,
    is_windows_path,
    join,
    normalize,
    relative_path,
)
from symsim._packages.distributions import read_text
from symsim._python.discovery import find_python, python_of_site
from symsim._python.imports import Environment, Imports, Script, Target, follow_imports
from symsim._python.packages import as_target, import_root, is_extension, native_files
from symsim._python.search_path import find_search_path
from symsim._python.tracebacks import Complaint, TraceFrame, read_complaint
from symsim._python.wrappers import Wrappers
from symsim._scan.elf_files import FileJob
from symsim._scan.jobs import Job, Outcome, Request
from symsim._scan.python.site import installed_environment

_MAX_RIVALS = 3
_IMPORT = re.compile(r"(?m)^(?:from ([A-Za-z_][\w.]*) import ?\(?(\w*)|import ([\w., ]+))")


def plan_traceback(text: str, request: Request) -> Job:
    """Return the job for a pasted traceback, or for the loader's message alone."""
    complaint = read_complaint(text)
    if complaint is None:
        raise SymsimError(
            "standard input holds no message of the loader's, such as 'undefined symbol', "
            "'cannot open shared object file' or 'DLL load failed'"
        )
    frames = [
        attrs.evolve(frame, path=path)
        for frame in complaint.frames
        if (path := _locate(frame.path, request))
    ]
    file = _locate(complaint.file or complaint.library or "", request)
    if not frames:
        if complaint.file and not file and not complaint.program:
            subject_path(request.system, complaint.file)  # it says that there is no such file
        if job := _plan_without_python(complaint, file, request):
            return job
    found = attrs.evolve(complaint, frames=tuple(frames), file=file)
    return TracebackJob(path="-", settings=request.settings, request=request, complaint=found)


def _locate(path: str, request: Request) -> str | None:
    """Return the simulated path of a file in the text, if it is here."""
    system, files = request.system, files_of(request.system)
    if path.startswith("~/"):
        path = system.env.get("HOME", "") + path[1:]
    if is_windows_path(path):
        path = Disk(files).locate(path, system.cwd)
    whole = files.join(system.cwd, path)
    if (not has_folder(path) and not path.endswith(".py")) or not files.is_file(whole):
        return None
    plain = normalize(whole)
    return plain if files.real_path(plain) == files.real_path(whole) else whole


def _plan_without_python(complaint: Complaint, file: str | None, request: Request) -> Job | None:
    files = files_of(request.system)
    if file and not complaint.program and (enclosing_sites(file) or is_extension(files, file)):
        return None
    if complaint.program and "python" not in base_name(complaint.program):
        try:
            program = find_host(request.system, complaint.program)
        except FileError:
            if file is None:
                raise
        else:
            is_plug_in = file is not None and complaint.symbol and file != program
            request = attrs.evolve(request, host=program) if is_plug_in else request
            file = file if is_plug_in else program
    return FileJob(path=file, settings=request.settings, request=request) if file else None


@attrs.frozen(kw_only=True)
class TracebackJob(Job):
    """The imports that a traceback shows, and then the file that the loader names."""

    request: Request
    complaint: Complaint

    def run(self) -> Outcome:
        outcome = super().run()
        if not outcome.report.ok:
            return outcome
        doubt = (
            "the failure in the message does not show here, so that process had other "
            "variables, files or earlier imports; give them with --env or symsim import"
        )
        report = attrs.evolve(outcome.report, assumptions=(doubt, *outcome.report.assumptions))
        return attrs.evolve(outcome, report=report)

    def subjects(self) -> Sequence[Subject]:
        return [ImportSubject(self._simulate())]

    def _simulate(self) -> Imports:
        script = self._script()
        imports = follow_imports(script)
        for rival in () if _fails(imports) else list(dict.fromkeys(_rivals(imports)))[:_MAX_RIVALS]:
            trial = follow_imports(attrs.evolve(script, modules=(rival, *script.modules)))
            if _fails(trial):
                guess = f"{rival} was imported earlier, which the traceback does not show"
                return attrs.evolve(trial, assumptions=(guess, *trial.assumptions))
        return imports

    def _script(self) -> Script:
        environment, complaint = self._environment(), self.complaint
        finder = environment.finder()
        modules: list[str] = []
        for index, frame in enumerate(complaint.frames):
            name = _module_of(environment, frame.path)
            if index == 0 and _is_script(frame, environment):
                modules += _imported_before(environment, frame)
            elif name and frame.is_import:
                modules.append(name)
        targets = list(self._targets(environment))
        tops = (target.name.partition(".")[0] for target in targets)
        modules += [top for top in tops if top and finder.find(top, finder.path)]
        for target in targets if not complaint.frames else ():
            root = import_root(environment.files, target.path, finder.path)
            modules += Wrappers(environment.files, root, _home(environment, target.path)).eager(
                target
            )[:1]
        if not (modules or targets or complaint.library):
            raise SymsimError(
                "no file that the message names is on this machine; run symsim where the error "
                "happened, or name that machine's files with --root"
            )
        if complaint.library and not targets and not modules:
            targets = [Target(name="", path=complaint.library, is_extension=False)]
        return Script(
            environment=environment,
            modules=tuple(_outermost(modules)),
            opens=locate_opens(environment.system, environment.python.program, self.request.opens),
            targets=tuple(targets),
        )

    def _environment(self) -> Environment:
        system, complaint = self.request.system, self.complaint
        paths = [*filter(None, [complaint.file]), *(f.path for f in reversed(complaint.frames))]
        owning = (python_of_site(system, path) for path in paths if not self.request.python)
        python = next(filter(None, owning), None) or find_python(system, self.request.python)
        environment = installed_environment(system, python)
        path = find_search_path(system, python)
        if complaint.frames and _is_script(first := complaint.frames[0], environment):
            path = environment.search_path.led_by(folder_of(first.path), "the script's folder")
        for shown in paths:  # that process may have had a PYTHONPATH that we were not given
            folders = [entry.folder for entry in path.entries]
            if (root := import_root(files_of(system), shown, folders)) not in folders:
                path = path.led_by(root, "the path of that process")
        return attrs.evolve(environment, search_path=path)

    def _targets(self, environment: Environment) -> Iterator[Target]:
        """Yield the file that the loader names, or else the files that need what it names."""
        files, complaint = environment.files, self.complaint
        folders = [entry.folder for entry in environment.search_path.entries]
        if complaint.file:
            paths = [complaint.file]
        else:
            frames = (f for f in reversed(complaint.frames) if not _is_script(f, environment))
            homes = [_home(environment, frame.path) for frame in frames][:1]
            if not complaint.frames:
                homes = environment.search_path.sites
            paths = [p for home in homes for p in native_files(files, home) if self._is_meant(p)][
                :1
            ]
        for path in paths:
            yield as_target(files, import_root(files, path, folders), path)

    def _is_meant(self, path: str) -> bool:
        complaint, files = self.complaint, files_of(self.request.system)
        if complaint.module:
            return base_name(path).startswith(complaint.module.rpartition(".")[2] + ".")
        library = complaint.library
        return bool(library and may_mention(files, path, [library]) and is_extension(files, path))


def _fails(imports: Imports) -> bool:
    return any(verdict.outcome == "dies" for verdict in imports.verdicts.values())


def _module_of(environment: Environment, path: str) -> str | None:
    """Return the name of the module in a file; None for the standard library's."""
    root = import_root(environment.files, path, (e.folder for e in environment.search_path.entries))
    name = relative_path(path, root).removesuffix(".py").removesuffix("/__init__")
    is_module = all(map(str.isidentifier, name.split("/"))) and not name.endswith("__main__")
    return name.replace("/", ".") if is_module and root not in environment.python.stdlib else None


def _home(environment: Environment, path: str) -> str:
    root = import_root(environment.files, path, (e.folder for e in environment.search_path.entries))
    return join(root, relative_path(path, root).partition("/")[0])


def _is_script(frame: TraceFrame, environment: Environment) -> bool:
    beside = join(folder_of(frame.path), "__init__.py")
    stdlib = environment.python.stdlib
    is_installed = enclosing_sites(frame.path) or any(below(frame.path, f) for f in stdlib)
    return not is_installed and not environment.files.is_file(beside)


def _imported_before(environment: Environment, frame: TraceFrame) -> Iterator[str]:
    """Yield the modules that a script imports, up to and with the line that failed."""
    finder = environment.finder()
    lines = read_text(environment.files, frame.path).split("\n")[: frame.line]
    for source, first, listed in _IMPORT.findall(
        "\n".join([*lines[:-1], *(n.strip() for n in lines[-1:])])
    ):
        for name in (
            [source] if source else (part.split()[0] for part in listed.split(",") if part.split())
        ):
            top, *inner = name.split(".")
            spec = finder.find(top, finder.path)
            if spec is not None:
                inside = [join(folder, *inner) for folder in spec.folders or ()]
                yield f"{name}.{first}" if first and finder.find(first, inside) else name


def _outermost(modules: Sequence[str]) -> Iterator[str]:
    """Yield each module once, leaving out the packages that a later one imports anyway."""
    distinct = list(dict.fromkeys(modules))
    for index, name in enumerate(distinct):
        if not any(earlier.startswith(name + ".") for earlier in distinct[:index]):
            yield name


def _rivals(imports: Imports) -> Iterator[str]:
    """Yield the packages that ship another library under the name of one that is loaded."""
    environment = imports.script.environment
    own = [m for m in imports.simulation.link_map.modules if m.step]
    stems = {library_stem(module.name) for module in own} - {None}
    for site in environment.search_path.sites:
        for path in native_files(environment.files, site):
            top = relative_path(path, site).partition("/")[0].removesuffix(".libs")
            is_other = top.isidentifier() and top not in imports.found
            if (
                is_other
                and library_stem(base_name(path)) in stems
                and not is_extension(environment.files, path)
            ):
                yield top
