"""Restates the fixes of a link in the words of its build system, whose files the user edits."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._link.build.folder import Build
from symsim._link.line.command import read_command
from symsim._link.session import Lookup, Session
from symsim._link.simulate import simulate_link
from symsim._model.errors import SymsimError
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import folder_of, is_absolute
from symsim._model.phrases import listing
from symsim._rules.link.fault import is_system_folder


def restate(session: Session, build: Build, fault: Fault) -> Fault:
    """Return a fault that names its link, with its fixes in terms of any known targets."""
    wording = _Wording(session, build, fault)
    hints = [wording.restate(hint) if hint.command else hint for hint in fault.hints]
    where = f"in the link of {session.paths.shorten(session.output_path)}"
    return attrs.evolve(fault, hints=(*hints, *wording.pic()), evidence=(*fault.evidence, where))


class _Wording:
    def __init__(self, session: Session, build: Build, fault: Fault) -> None:
        self._session, self._build, self._fault = session, build, fault
        self._output = self._target(session.output_path)
        users = [file.path for file in fault.files if file.role in ("importer", "subject")]
        # What a static library needs belongs on that library, so that all its users get it.
        is_archive = len(users) == 1 and users[0] in session.archives
        self._archive = self._target(users[0]) if is_archive else None

    def restate(self, hint: Hint) -> Hint:
        if self._output is None:
            return hint
        session = self._session
        try:
            after = simulate_link(
                read_command(hint.command or (), session.command.system), session.cache
            )
        except SymsimError:
            return hint
        old, new = (_written(each) for each in (session, after))
        added = [lookup for key, lookup in new.items() if key not in old and lookup.path]
        removed = [self._name(lookup) for key, lookup in old.items() if key not in new]
        if not (added or removed) and self._archive:  # the order has changed
            positions = {path: session.cache.index(path).positions for path in session.archives}
            symbols = self._fault.symbols
            added = [
                x
                for x in old.values()
                if any(s in positions.get(x.path or "", ()) for s in symbols)
            ]
        if not added:
            return hint
        user = self._output if removed else self._archive or self._output
        spell = self._for_cmake if self._build.system == "cmake" else self._for_meson
        text = spell(user, added) + (f" in place of {listing(removed)}" if removed else "")
        details = [f"on the link line: {hint.text}"]
        if self._build.system == "cmake":
            details.append(f"leave out PRIVATE if the other calls for {user} have no such word")
        return attrs.evolve(hint, text=text, details=tuple(details))

    def pic(self) -> list[Hint]:
        """Return how to compile a static library for use in a shared one, if that is the fault."""
        if self._fault.kind != "fixed-address" or self._archive is None:
            return []
        if self._build.system == "meson":
            return [Hint.guess(f"give the target '{self._archive}' pic: true")]
        setting = f"{self._archive} PROPERTIES POSITION_INDEPENDENT_CODE ON"
        return [Hint.guess(f"set_target_properties({setting})")]

    def _for_cmake(self, user: str, added: Sequence[Lookup]) -> str:
        names = (f'"{name}"' if " " in name else name for name in map(self._name, added))
        return f"target_link_libraries({user} PRIVATE {' '.join(dict.fromkeys(names))})"

    def _for_meson(self, user: str, added: Sequence[Lookup]) -> str:
        """Meson refers to a target by a variable, which is taken to have the target's name."""
        own = [self._name(each) for each in added if self._target(each.path)]
        others = [self._name(each) for each in added if not self._target(each.path)]
        found = [f"cc.find_library('{name}')" for name in others if not is_absolute(name)]
        files = [f"'{name}'" for name in others if is_absolute(name)]
        keywords = (("link_with", own), ("dependencies", found), ("link_args", files))
        settings = (f"{key}: [{', '.join(values)}]" for key, values in keywords if values)
        return f"give the target '{user}' {' and '.join(settings)}"

    def _name(self, lookup: Lookup) -> str:
        """A library that -l finds in a system folder goes by its name; another by its path."""
        path, item = lookup.path, lookup.input
        if path is None or (item.is_library and is_system_folder(self._session, folder_of(path))):
            return item.name.removeprefix(":")
        return self._target(path) or path

    def _target(self, path: str | None) -> str | None:
        return self._build.targets.get(self._session.cache.files.real_path(path)) if path else None


def _written(session: Session) -> dict[str, Lookup]:
    """Return the inputs that the command itself names."""
    own = (x for x in session.lookups if not (x.input.word.implicit or x.input.named_by))
    return {lookup.path or lookup.input.spelling: lookup for lookup in own}
