"""Imports modules: finds each, and follows its source or opens its library."""

from __future__ import annotations

import functools
import re
from collections.abc import Container, Sequence
from pathlib import PurePath

import attrs

from symsim._model.errors import FileError
from symsim._model.paths import join
from symsim._model.steps import Open, SourceLine
from symsim._packages.distributions import read_text
from symsim._packages.owners import find_distribution
from symsim._python.extension_imports import PLAIN_NAMES, modules_named_in, needed_modules
from symsim._python.finder import Finder, Spec, spec_of_file
from symsim._python.follow import load_models
from symsim._python.follow.fileless import may_be_made_up
from symsim._python.follow.library_models import BACKPORTS, absolute_name, spec_record
from symsim._python.follow.loads import RTLD_GLOBAL, Loads, open_with_flags
from symsim._python.follow.relevance import names_a_loader
from symsim._python.follow.skim import Skim
from symsim._python.follow.source import Snippet, read_source
from symsim._python.follow.stack import with_stack_room
from symsim._python.follow.state import CATCH_ALL, STEPS_OF_A_STATEMENT
from symsim._python.follow.values import (
    ABSENT,
    UNKNOWN,
    Absence,
    External,
    Frame,
    LazyImport,
    PyModule,
    RaisedError,
    Value,
)
from symsim._python.lost_files import lost_file
from symsim._python.standard import is_built_in

MAX_IMPORT_DEPTH = 200
MAX_MODULES = 50_000
_MAX_RUNS = 3  # of a module whose import keeps failing

_NO_FILE = Spec(kind="opaque", file=None, folders=None, found_in="")
_NOT_FOUND = ("ModuleNotFoundError", "ImportError")
_DYNAMIC_WORDS = (
    "globals()",
    "vars()",
    "locals()",
    "setattr(",
    "sys.modules",
    "meta_path",
    "exec(",
)
_NAME = re.compile(r"[^\W\d][\w-]*(?:\.[\w-]+){0,50}")


class Importer(Skim):
    """The whole follower. ``found`` keeps where each top-level module came from."""

    def __init__(self, finder: Finder, loads: Loads, value_errors: Container[str] = ()) -> None:
        super().__init__(finder, loads)
        self._value_errors = value_errors  # the extension modules that fail with that exception
        self.found: dict[str, Spec] = {}
        self.sure: set[str] = set()  # top-level packages that are imported beyond doubt
        self.required: set[str] = set()  # extension modules whose failure nothing would catch
        self.extensions: dict[str, str] = {}  # module names, by file
        self.hooked: dict[str, SourceLine] = {}  # packages whose own finder supplies a module
        self.unseen: list[str] = []  # those of such modules that the script itself asks for
        self.tried_packages: set[str] = set()  # whose libraries the second look has tried
        self._with_finders: set[str] = set()
        self._outer_guards = 0  # those of the modules that are importing this one
        self._running: list[str | None] = []
        self._failed: dict[str, list[RaisedError]] = {}
        self.modules["__main__"] = PyModule("__main__", "opaque", is_standard=True)

    def import_module(self, name: str) -> Value:
        module = self.modules.get(name, ABSENT)
        if module is ABSENT:
            module = self._import(name)
        if isinstance(module, PyModule) and not module.is_standard:
            self.loads.modules += 1
            self.loads.libraries += module.kind == "extension"
            if not self.doubt:
                self.sure.add(module.top)
        return module

    def import_from(self, name: str, wanted: Sequence[tuple[str, str]], frame: Frame) -> None:
        whole = absolute_name(name, frame.module.names.get("__package__"))
        try:
            module = self.import_module(whole) if whole else UNKNOWN
        except RaisedError as error:
            if not self.is_caught(error.kinds):  # we go on, past a failure that ends the import
                for attribute, alias in wanted:
                    self.bind(alias, External(f"{whole}.{attribute}"), frame)
            raise
        lacking = None
        for attribute, alias in wanted:
            if not isinstance(module, PyModule):
                self.bind(alias, UNKNOWN, frame)
            elif attribute == "*":
                self._import_all(module, frame)
            elif (value := self._take(module, attribute)) is not ABSENT:
                self.bind(alias, self.reify(value) if type(value) is LazyImport else value, frame)
            else:
                lacking = lacking or f"{module.name}.{attribute}"
        if lacking:
            raise self._absence(lacking, ("ImportError",))

    def reify(self, lazy: LazyImport) -> Value:
        if lazy.result is ABSENT:
            scope = Frame(lazy.scope.module, {}, lazy.scope.snippet)
            holder = lazy.scope.module.names
            # In a package, "lazy from . import a" must not find its own binding of a.
            own = holder.pop(lazy.name) if holder.get(lazy.name) is lazy else ABSENT
            try:
                if lazy.name:
                    self.import_from(lazy.module, [(lazy.name, "result")], scope)
                else:
                    self.import_as(lazy.module, None if lazy.is_top else "result", scope)
            finally:
                if own is not ABSENT:
                    holder.setdefault(lazy.name, own)
            lazy.result = next(iter(scope.names.values()), UNKNOWN)
        return self.settle(lazy.result)

    def import_file(self, name: str, path: str) -> PyModule:
        if not self.files.is_file(path):
            raise RaisedError(["FileNotFoundError", "OSError", "ImportError"])
        before = self.modules.get(name, ABSENT)
        try:
            return self._load(name, spec_of_file(path))
        finally:
            if isinstance(before, PyModule):
                self.modules[name] = before

    def import_perhaps(self, name: str) -> None:
        """Import a module that the program may not import."""
        self.guess(lambda: self.import_module(name))

    def extension_open(self, name: str, path: str) -> Open:
        """Return the call by which Python would now open an extension module."""
        if self.python.is_windows:
            flags = load_models.DEFAULT_DIRS | load_models.DLL_LOAD_DIR
            return Open(name=path, flags=flags, module=name)
        # On macOS an open is global unless it says RTLD_LOCAL, which Python's flags do not.
        unsaid = RTLD_GLOBAL if self.python.format == "macho" else 0
        return open_with_flags(path, self.loads.flags | unsaid, name)

    @property
    def has_hooks(self) -> bool:
        """Whether the program may get modules from a place that we cannot see."""
        return self.has_unseen_finder or not all(map(_is_path, self.path))

    def find_spec(self, name: str) -> Spec | None:
        parent = name.rpartition(".")[0]
        if not parent and is_built_in(name, self.python, found=True):
            return _NO_FILE
        if parent:
            self.import_module(parent)
        spec = self.finder.find(name, self._folders(parent))
        if spec is None and not parent and is_built_in(name, self.python, found=False):
            return _NO_FILE
        return spec

    def _import(self, name: str) -> Value:
        if len(name) > 1000 or not _NAME.fullmatch(name):
            return UNKNOWN
        parent, _, last = name.rpartition(".")
        holder = self.import_module(parent) if parent else None
        if name in self.modules:
            return self.modules[name]
        spec = self.find_spec(name) or self._find_in_records(name)
        if spec is None:
            if parent and self._may_make_modules(holder, name):
                if (
                    isinstance(holder, PyModule)
                    and holder.kind == "source"
                    and self._folders(parent)
                ):
                    self.run_unseen(UNKNOWN)  # the package may supply it, in a way that we miss
                if self._is_asked_for() and not self._is_standard(holder):
                    self.loads.assume(f"{name} has no file, and {parent} makes it (not checked)")
                if (top := name.partition(".")[0]) in self._with_finders:
                    self.hooked.setdefault(top, self.frame.place())
                    self.unseen += [name] if self._is_asked_for() else []
                return self.attribute(holder, last) if self._is_standard(holder) else External(name)
            raise self._absence(name, _NOT_FOUND)
        if spec.file in self._running and spec.folders:
            # A package that leaves sys.modules and imports its name again wants its extension.
            spec = self.finder.find(name, spec.folders) or _NO_FILE
        if not parent:
            self.found.setdefault(name, spec)
        module = self._load(name, spec)
        if isinstance(holder, PyModule):
            holder.names[last] = module
        return self.modules.get(name, module)

    def _find_in_records(self, name: str) -> Spec | None:
        """Look in RECORD for a module that the program cannot do without."""
        listed = None if "." in name or self._is_optional() else self.finder.find_by_record(name)
        if listed is None:
            return None
        spec, distribution = listed
        self.loads.assume(
            f"{name} is not on sys.path, but {distribution} lists it in {spec.found_in}; "
            "something puts that folder on the path"
        )
        return spec

    def _is_optional(self) -> bool:
        return self.is_caught((*_NOT_FOUND, "Exception", *CATCH_ALL))

    def _is_standard(self, module: Value) -> bool:
        return isinstance(module, PyModule) and module.is_standard

    def _may_make_modules(self, holder: Value, name: str) -> bool:
        """Tell whether a submodule that has no file may still be there at run time."""
        if not isinstance(holder, PyModule) or holder.kind in ("extension", "opaque"):
            return True
        if self._is_hidden(name) or self._lost_file(name):
            return False
        # An intact package that has a finder of its own can be trusted to make what it imports.
        has_finder = holder.top in self._with_finders and not self._is_asked_for()
        is_trusted = has_finder and find_distribution(self.files, holder.file or "")
        if not (holder.is_dynamic or is_trusted) and self._folders(holder.name):
            return False
        # A name that a package's own code imports is most likely right. The user's may be a slip.
        last = name.rpartition(".")[2]
        return not self._is_asked_for() or may_be_made_up(
            self.files, holder, last, self.modules.values()
        )

    def _is_asked_for(self) -> bool:
        """Tell whether the script itself is importing, and not some module."""
        return not (self._running or self.calls or self.doubt)

    def _lost_file(self, name: str) -> str:
        """Return the file that a RECORD lists for a module, if that is gone."""
        lost = (lost_file(self.files, each, name) for each in self.finder.distributions())
        return next(filter(None, lost), "")

    def _is_hidden(self, name: str) -> bool:
        """Tell whether a missing module is there for another Python, or in a copy that lost."""
        parent, _, last = name.rpartition(".")
        if self.finder.foreign_builds(name, self._folders(parent)):
            return True
        winner = self.found.get(name.partition(".")[0])
        others = [f for f in self.finder.path if winner and winner.file and f != winner.found_in]
        inner = parent.replace(".", "/")
        return any(
            self.finder.find_in(join(folder, inner), last)
            for folder in others
            if inner.partition("/")[0] in self.finder.listing(folder)
        )

    def _folders(self, package: str) -> list[str]:
        if package:
            holder = self.modules.get(package)
            held = holder.names.get("__path__") if isinstance(holder, PyModule) else None
            listed = self.settle(held)
            if held is not None and not isinstance(listed, list):  # as after pkgutil.extend_path
                listed = [join(top, *package.split(".")) for top in self._folders("")]
        else:
            listed = self.path
        return [
            folder
            if folder[:1] == "/" or folder in self.finder.path
            else self.as_path(folder) or folder
            for folder in map(str, filter(_is_path, listed or ()))
        ]

    def _absence(self, name: str, kinds: Sequence[str]) -> RaisedError:
        error = RaisedError(kinds, f"No module named {name!r}")
        error.value.fields["name"] = name
        error.doubt = self.doubt
        error.absent = Absence(
            name=name,
            folders=tuple(self._folders(name.rpartition(".")[0])),
            importer=self.frame.module.name,
            importer_file=self.frame.module.file,
            is_plain=not self.calls and self.force_depth == 0,
        )
        return error

    def _take(self, module: PyModule, name: str) -> Value:
        """Return what ``from module import name`` binds; ``ABSENT`` if it fails."""
        if name in module.names and not module.is_standard:
            return module.names[name]
        whole = f"{module.name}.{name}"
        if "__path__" in module.names:
            starred = self.member(module, name) if module.stars else ABSENT
            if starred is ABSENT or isinstance(starred, External) or module.is_standard:
                if whole in self.modules or self.finder.find(whole, self._folders(module.name)):
                    return self.import_module(whole)
                if not module.is_standard and self._is_hidden(whole):
                    return ABSENT
        value = self.member(module, name)
        if value is not ABSENT and not module.is_standard:
            return value
        # A package may create names at run time, but a guarded import tests for a real file.
        is_guarded = any("ImportError" in guard for guard in self.guards[self._outer_guards :])
        is_open = (module.is_dynamic and not is_guarded) or "__getattr__" in module.names
        is_closed = not module.is_standard and (not is_open or bool(self._lost_file(whole)))
        return ABSENT if is_closed and "__path__" in module.names else self.attribute(module, name)

    def _import_all(self, module: PyModule, frame: Frame) -> None:
        if "__path__" in module.names and not module.is_standard:
            listed = self.items_of(self.settle(module.names.get("__all__", ())))
            for name in listed or ():
                if isinstance(name, str):
                    self._take(module, name)
            if listed is None and "__getattr__" in module.names:  # any lazy submodule may be listed
                self.guess(lambda: self.call(module.names["__getattr__"], [UNKNOWN], {}))
        if not module.is_standard:
            for name in frame.names.keys() & module.names.keys():
                if not name.startswith("_") and not isinstance(module.names[name], PyModule):
                    self.bind(name, module.names[name], frame)
        frame.module.stars.append(module)
        frame.module.is_dynamic |= module.is_dynamic

    def _load(self, name: str, spec: Spec) -> PyModule:
        module = self._make_module(name, spec)
        failures = self._failed.get(name, [])
        if len(failures) >= _MAX_RUNS:
            failures[-1].doubt = self.doubt
            raise failures[-1]
        self.modules[name] = module
        if len(self._running) >= MAX_IMPORT_DEPTH or len(self.modules) > MAX_MODULES:
            self.loads.cannot_read(SourceLine(spec.file or name))
            return module
        saved = (self.budget, self.floor, self.branches, self.calls, self.force_depth)
        also_saved = (self.handling, self.blind, self.as_of, self.importing, self.doubt)
        self.budget, self.floor, self.branches, self.force_depth = STEPS_OF_A_STATEMENT, 0, 0, 0
        self.calls, self.handling, self.as_of, self.importing = (), [], None, module
        module.is_running = True
        self._running.append(spec.file)
        outer_guards, self._outer_guards = self._outer_guards, len(self.guards)
        try:
            with_stack_room(
                functools.partial(self._initialise, module), is_first=not self._running[1:]
            )
        except RaisedError as error:
            self.modules.pop(name, None)
            self._failed[name] = [*failures, error]
            raise
        finally:
            self._running.pop()
            self._outer_guards = outer_guards
            module.is_running = False
            self.budget, self.floor, self.branches, self.calls, self.force_depth = saved
            self.handling, self.blind, self.as_of, self.importing, self.doubt = also_saved
        return module

    def _make_module(self, name: str, spec: Spec) -> PyModule:
        top = self.found.get(name.partition(".")[0], spec)
        is_standard = top.found_in in self.python.stdlib or (top.kind == "opaque" and not top.file)
        module = PyModule(name, spec.kind, spec.file, is_standard or name in BACKPORTS, self.doubt)
        package = name if spec.folders is not None else name.rpartition(".")[0]
        module.names.update(__name__=name, __package__=package, __file__=spec.file)
        module.names["__spec__"] = spec_record(self, name, spec.file, spec.folders)
        if spec.folders is not None:
            module.names["__path__"] = list(spec.folders)
        return module

    def _initialise(self, module: PyModule) -> None:
        if module.file is None:
            return
        if module.kind == "extension":
            self._open_extension(module, module.file)
            return
        try:
            if module.kind != "source":
                raise FileError(module.file, "is bytecode")
            text = read_source(self.files, module.file)
        except FileError:
            module.kind = "opaque"
            self.loads.cannot_read(SourceLine(module.file))
            return
        names_finders = "meta_path" in text
        if "__path__" in module.names or names_finders:
            module.is_dynamic = any(word in text for word in _DYNAMIC_WORDS)
        if names_finders and not module.is_standard:
            self.has_unseen_finder = True
            self._with_finders.add(module.top)
        module.names_a_loader = not module.is_standard and names_a_loader(text)
        whole = Snippet(module.file, text)
        module.source = None if module.is_standard else whole
        self.run_top_level(whole, Frame(module, module.names, whole))

    def _open_extension(self, module: PyModule, path: str) -> None:
        call = self.extension_open(module.name, path)
        if not self.doubt:
            self.extensions[path] = module.name
            if not self._is_optional():
                self.required.add(path)
        kinds = ("ValueError",) if path in self._value_errors else ("ImportError",)
        try:
            self.loads.open(call, kinds, self.doubt)
        except RaisedError as error:
            if self.frame.module.file:
                for step in error.steps:
                    self.loads.failures[step].origin = self.frame.place()
            if not load_models.guess_unread_preloads(self, module, error):
                raise
            self.loads.open(call, kinds, self.doubt)
        names = modules_named_in(self.files, path)
        absent = set(names).difference(self.modules)
        for name in needed_modules(self.files, path, absent, self.python.markers):
            try:
                self.import_module(name)
            except RaisedError as error:
                if error.absent and error.absent.importer == self.frame.module.name:
                    error.absent = attrs.evolve(
                        error.absent, importer=module.name, importer_file=path
                    )
                raise
        # Cython source that is shipped says exactly which Python modules are imported.
        pyx = read_text(self.files, re.sub(r"\.[^/\\]*$", ".pyx", path))
        for name in re.findall(r"(?m)^(?:from|import) ([A-Za-z_][\w.]*)(?![\w.]| cimport)", pyx):
            self.import_perhaps(name)
        for name in names:
            self._guess(name, "" if pyx else module.top)

    def _guess(self, name: str, own_package: str) -> None:
        """Import a module that an extension names, if it is native or of the same package."""
        if name in self.modules or name in self._failed:
            return
        *packages, last = name.split(".")
        top = self.found.get(packages[0]) if packages else None
        folders = [join(top.found_in, *packages)] if top else []
        spec = self.finder.find(name, folders if packages else self.finder.path)
        is_own = packages[:1] == [own_package]
        if (
            spec is not None and (spec.kind == "extension" or (is_own and spec.kind == "source"))
        ) or name in PLAIN_NAMES:
            self.import_perhaps(name)
        elif last.endswith("_CAPI") and packages:  # the name of a capsule, for PyCapsule_Import
            self.import_perhaps(".".join(packages))


def _is_path(value: Value) -> bool:
    return isinstance(value, str | PurePath)
