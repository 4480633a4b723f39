"""A fault with the packages on each side of it, and the form that an explanation takes."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.faults import Fault
from symsim._model.hints import REBUILD, Hint
from symsim._model.paths import base_name, enclosing_sites, is_absolute
from symsim._model.roles import File, Role
from symsim._packages.owners import Owner, find_installers
from symsim._python.script import Environment
from symsim._rules.packages.installation import Installation
from symsim._rules.rule import ProcessFault


@attrs.frozen(kw_only=True)
class Explanation:
    """The fault in the user's terms, with what bears that out and what cures it.

    Only the best is shown, but every one's ``facts``, which the packages' own records prove.
    One that ``is_weak`` yields to any other that has a command. It ``is_final`` if no other release
    of a package would help. ``too_old`` is the side to upgrade, and ``unfit`` the package that the
    importer was not built for. ``culprit`` is a file that is to blame, whoever uses it.
    """

    headline: str = ""
    hints: tuple[Hint, ...] = ()
    facts: tuple[Hint, ...] = ()
    is_weak: bool = False
    is_final: bool = False
    too_old: Owner | None = None
    unfit: Owner | None = None
    culprit: str | None = None


@attrs.frozen(kw_only=True, slots=False)
class Case:
    """Some faults with one cause, and the ``causes`` that the loader's rules have found."""

    simulation: Simulation
    faults: Sequence[ProcessFault]
    causes: Sequence[Hint]
    environment: Environment | None
    wants_rebuilding: bool = False

    @property
    def fault(self) -> ProcessFault:
        return self.faults[0]

    @property
    def missing(self) -> list[str]:
        """The names of the libraries that are not found."""
        requests = (f.dependency for f in self.faults if f.rule == "missing-library")
        return list(dict.fromkeys(base_name(each.name) for each in requests if each))

    @property
    def lacks_a_symbol(self) -> bool:
        return self.fault.rule in ("unresolved-symbol", "missing-version")

    @functools.cached_property
    def files(self) -> list[File]:
        """The files of the faults and of their causes."""
        own = [file for fault in self.faults for file in fault.files]
        return own + [file for hint in self.causes for file in hint.files]

    @functools.cached_property
    def importer_path(self) -> str:
        """The file that suffers. For a call of ctypes, that is the Python source."""
        importers = (file.path for file in self.fault.files if file.role == "importer")
        return next(importers, self.fault.module.path)

    @property
    def place(self) -> str:
        """The path that was opened in vain, which tells more than its opener; else the importer."""
        request = self.fault.dependency
        is_path = request and request.provider is None and is_absolute(request.name)
        return request.name if request and is_path else self.importer_path

    @functools.cached_property
    def importer(self) -> Owner | None:
        return self.owner(self.importer_path)

    @property
    def who(self) -> str:
        return str(self.importer or base_name(self.importer_path))

    @functools.cached_property
    def sides(self) -> Mapping[Owner, list[str]]:
        """The files by their packages. A copy that the system merely has lying about is no side."""
        sides: dict[Owner, list[str]] = {}
        for path, role in dict.fromkeys(file[:2] for file in self.files):
            owner = self.owner(path)
            is_idle = owner and owner.kind == "dpkg" and role in ("other", "loser")
            if owner and not is_idle and path not in sides.get(owner, ()):
                sides.setdefault(owner, []).append(path)
        if self.fault.rule == "unresolved-symbol" and len(sides) == 1 and self.importer:
            # With no near miss to go by, the other side is a package that the file is linked to.
            for owner, path in self.linked.items():
                if owner.distribution:
                    sides.setdefault(owner, [path])
        return sides

    @functools.cached_property
    def linked(self) -> Mapping[Owner, str]:
        """The other packages whose libraries the importer needs, each with one of those."""
        requests = self.simulation.requests_of(self.fault.module)
        paths = (each.provider.path for each in requests if each.provider)
        return {o: path for path in paths if (o := self.owner(path)) and o != self.importer}

    @property
    def providers(self) -> list[Owner]:
        """The packages on the other side from the importers."""
        importers = set(map(self.owner, self.paths("importer")))
        return [owner for owner in self.sides if owner not in importers]

    def paths(self, *roles: Role) -> list[str]:
        return list(dict.fromkeys(file.path for file in self.files if file.role in roles))

    def owner(self, path: str) -> Owner | None:
        return next(iter(self.installers(path)), None)

    def installers(self, path: str) -> list[Owner]:
        files = self.simulation.files
        return self.simulation.remember(
            (find_installers, path), lambda: find_installers(files, path)
        )

    @functools.cached_property
    def installation(self) -> Installation:
        if self.environment:
            return Installation.of(self.environment)
        sites = [owner.distribution.site for owner in self.sides if owner.distribution]
        site = next(iter(sites or enclosing_sites(self.place)), None)
        simulation = self.simulation
        return Installation.around(simulation.system, site, is_windows=simulation.is_windows)


def make_case(
    simulation: Simulation,
    group: Sequence[Fault],
    advice: Sequence[Advice],
    environment: Environment | None = None,
) -> Case | None:
    """Return the case for some faults and their rule's advice; None if they are not of a load."""
    if not isinstance(group[0], ProcessFault):
        return None
    faults = [fault for fault in group if isinstance(fault, ProcessFault)]
    causes = [hint for each in advice for hint in each.hints if hint.kind == "cause"]
    guesses = (hint for each in advice for hint in (*each.hints, *each.otherwise))
    return Case(
        simulation=simulation,
        faults=faults,
        causes=causes,
        environment=environment,
        wants_rebuilding=any(hint.topic == REBUILD for hint in guesses),
    )
