"""What a loader decided: the modules, the requests that brought them, and the bindings."""

from __future__ import annotations

import abc
from collections.abc import Set
from typing import Any, Literal

import attrs

from symsim._model import display
from symsim._model.binary import Binary
from symsim._model.library_names import is_system_path
from symsim._model.paths import base_name, folder_of
from symsim._model.records import Record
from symsim._model.symbols import Symbol

DependencyKind = Literal[
    "needed",
    "interpreter",
    "preload",
    "inserted",
    "filter",
    "auxiliary",
    "open",
    "delay",
    "forward",
]
Outcome = Literal["chosen", "absent", "skipped", "refused", "passed-over"]
ReferenceKind = Literal["call", "address", "copy", "tls"]


@attrs.frozen(kw_only=True, repr=False, cache_hash=True)
class Module(Record):
    """One file in a process.

    Attributes:
        index: Its place in ``Process.modules``.
        path: The path as the loader found it.
        real_path: The same with symbolic links resolved.
        binary: The file's facts.
        parent: The module whose request first loaded it; None for the program.
        step: 0 if it came at start-up, n if the n-th later call (``open`` and the like) brought it.
        loaded: False if the ``open`` that brought it failed. It is then in no later scope.
        assumed: True if there is no file behind it: a library of Windows or macOS, or the
            minimal program that opens a library which is checked with no host.
    """

    index: int
    path: str
    real_path: str
    binary: Binary = attrs.field(eq=False)
    parent: Module | None = attrs.field(default=None, eq=False)
    step: int = 0
    loaded: bool = True
    assumed: bool = False
    _files: Any = attrs.field(default=None, eq=False)

    @property
    def name(self) -> str:
        """The file's name without its folder."""
        return base_name(self.path)

    @property
    def folder(self) -> str:
        """The folder in which it was found."""
        return folder_of(self.path)

    @property
    def owner(self) -> str | None:
        """The Python, conda or Debian package that installed it, with its version, if any did."""
        return None if self.assumed else display.find_services().owner_of(self._files, self.path)

    @property
    def system(self) -> bool:
        """Whether it is a library in one of the operating system's own folders."""
        return self.index > 0 and (self.assumed or is_system_path(self.real_path))

    def to_dict(self) -> dict[str, Any]:
        """Return the module as one flat record, fit for a row of a DataFrame."""
        names = (
            "index",
            "name",
            "path",
            "real_path",
            "owner",
            "system",
            "step",
            "loaded",
            "assumed",
        )
        record = {name: getattr(self, name) for name in names}
        return record | {"soname": self.binary.soname, "parent": self.parent and self.parent.path}

    def _as_field(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"<Module {self.path!r}{'' if self.loaded else ' (failed)'}>"


@attrs.frozen(kw_only=True)
class Attempt(Record):
    """One place where the loader looked, or would have looked, for a library.

    Attributes:
        path: The candidate file.
        rule: The search rule that led here, such as ``rpath`` or ``LD_LIBRARY_PATH``.
        outcome: ``chosen``; ``absent``; ``skipped`` (unfit, and the search goes on); ``refused``
            (unfit, and the search ends); or ``passed-over`` (a copy that the loader never reached).
        reason: Why it was skipped or refused.
        source: The path of the module whose RPATH, RUNPATH or manifest supplied the folder.
        wrong_machine: True if it was skipped or refused as being for another architecture.
    """

    path: str
    rule: str
    outcome: Outcome
    reason: str | None = None
    source: str | None = None
    wrong_machine: bool = False


@attrs.frozen(kw_only=True, repr=False)
class Dependency(Record):
    """One request for a library, and its answer.

    Attributes:
        requester: Who asked.
        name: What it asked for.
        kind: ``needed``, ``interpreter``, ``preload``, ``inserted`` (macOS's preload, which must
            not fail), ``filter``, ``auxiliary`` (which may), ``open``, ``delay`` or ``forward``.
        provider: Who won; None if the request failed.
        rule: The rule that chose the provider; ``loaded`` if it was in the process already.
        attempts: What was tried, in order.
        error: The loader's own words for the failure.
        error_code: The number that Windows reports for the failure.
        step: As ``Module.step``.
    """

    requester: Module
    name: str
    kind: DependencyKind = "needed"
    provider: Module | None = None
    rule: str | None = None
    attempts: tuple[Attempt, ...] = ()
    error: str | None = None
    error_code: int | None = None
    step: int = 0

    def __repr__(self) -> str:
        answer = f"{self.provider.path!r} by {self.rule}" if self.provider else "not loaded"
        return f"<Dependency {self.requester.name!r} -> {self.name!r}: {answer}>"


@attrs.frozen(kw_only=True, repr=False)
class Binding(Record):
    """One reference, and the definition that it gets.

    Attributes:
        importer: The module that holds the reference. It may define the symbol as well.
        symbol: The importer's entry for the symbol.
        provider: The module whose definition wins; None if there is none.
        definition: The provider's entry; None if there is no provider, or only an assumed one.
        lazy: True if the loader waits for the first call before it looks.
    """

    importer: Module
    symbol: Symbol
    provider: Module | None
    definition: Symbol | None
    lazy: bool

    def to_dict(self) -> dict[str, Any]:
        """Return the binding as one flat record, fit for a row of a DataFrame."""
        return {
            "importer": self.importer.path,
            "symbol": self.symbol.name,
            "demangled": self.symbol.demangled,
            "version": self.symbol.version,
            "weak": self.symbol.binding == "weak",
            "provider": self.provider.path if self.provider else None,
            "lazy": self.lazy,
        }

    def __repr__(self) -> str:
        provider = repr(self.provider.name) if self.provider else "nothing"
        return f"<Binding {self.importer.name!r}: {self.symbol.name!r} -> {provider}>"


@attrs.frozen(kw_only=True, eq=False)
class BindingGroup(abc.ABC):
    """References of one importer that the loader treated alike, kept as a set of names.

    Unresolved references, weak ones included, are in groups whose provider is None. On Windows
    and macOS, ``target`` is the module that the import names, or None if that did not load.
    """

    importer: Module
    provider: Module | None
    names: Set[str]
    kind: ReferenceKind
    lazy: bool
    target: Module | None = None

    @abc.abstractmethod
    def symbol(self, name: str) -> Symbol:
        """Return the importer's entry for one of ``names``."""

    @abc.abstractmethod
    def definition(self, name: str) -> Symbol | None:
        """Return the provider's entry for one of ``names``."""

    @abc.abstractmethod
    def error(self, name: str) -> str:
        """Return the loader's own words for this reference going unresolved."""

    def error_code(self, name: str) -> int | None:
        """Return the number that Windows reports for this reference going unresolved."""
        return None

    def binding(self, name: str) -> Binding:
        return Binding(
            importer=self.importer,
            symbol=self.symbol(name),
            provider=self.provider,
            definition=self.definition(name),
            lazy=self.lazy,
        )


@attrs.frozen(kw_only=True)
class Refusal:
    """A module that was found and mapped, and that the loader then cannot use.

    ``cause`` is a short key for the hints, such as ``static-tls``; ``reason`` finishes the sentence
    "NAME cannot be loaded: ..."; ``error`` is the loader's own text. ``module`` may have come at an
    earlier step than the one that fails.
    """

    module: Module
    step: int
    cause: str
    reason: str
    error: str
    error_code: int | None = None
    symbols: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class MissingVersion:
    """A symbol version that ``importer`` needs from the file it calls ``library``, in vain."""

    importer: Module
    library: str
    provider: Module | None
    version: str
    fatal: bool
    error: str


@attrs.frozen(kw_only=True, eq=False)
class LinkMap:
    """Everything that a loader has decided so far. Each step makes a longer one.

    ``withdrawn`` holds the earlier groups and requests that a step replaces, as when a library
    arrives that supplies a call which was still waiting to be bound. ``crashers`` are the paths of
    the refused files that the real loader would map, and die of.
    """

    modules: tuple[Module, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    groups: tuple[BindingGroup, ...] = ()
    withdrawn: frozenset[BindingGroup | Dependency] = frozenset()
    refusals: tuple[Refusal, ...] = ()
    missing_versions: tuple[MissingVersion, ...] = ()
    failed_steps: frozenset[int] = frozenset()
    crashers: frozenset[str] = frozenset()
    assumptions: tuple[str, ...] = ()

    def crashes_on(self, request: Dependency) -> bool:
        """Tell whether a request ends the process, whatever the program would do on a failure."""
        return request.provider is None and any(a.path in self.crashers for a in request.attempts)

    def __add__(self, later: LinkMap) -> LinkMap:
        groups, requests = self.groups, self.dependencies
        if later.withdrawn:
            groups = tuple(group for group in groups if group not in later.withdrawn)
        if any(isinstance(item, Dependency) for item in later.withdrawn):
            requests = tuple(request for request in requests if request not in later.withdrawn)
        return LinkMap(
            modules=self.modules + later.modules,
            dependencies=requests + later.dependencies,
            groups=groups + later.groups,
            refusals=self.refusals + later.refusals,
            missing_versions=self.missing_versions + later.missing_versions,
            failed_steps=self.failed_steps | later.failed_steps,
            crashers=self.crashers | later.crashers,
            assumptions=tuple(dict.fromkeys(self.assumptions + later.assumptions)),
        )
