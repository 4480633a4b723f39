"""Why something is in a link: the chain of references that pulled it in."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import attrs

from symsim._demangle.lookup import raw_names
from symsim._formats.objects.coff import IMPORT_PREFIX
from symsim._link.job import Root
from symsim._link.session import Session
from symsim._link.table import Unit
from symsim._link.undefined import resolve_name
from symsim._model.display import Displayable
from symsim._model.paths import base_name
from symsim._model.records import Document, Record

MAX_CHAINS = 50


@attrs.frozen(kw_only=True)
class Pull(Record):
    """One step of a chain. A member is spelled ``/path/libz.a(inflate.o)``.

    Attributes:
        user: The object or member that makes the reference, or the option that asks for it.
        symbol: The raw name; None where the provider is linked whether or not it is wanted.
        provider: The object, member or library that answers; None if nothing does.
    """

    user: str
    symbol: str | None
    provider: str | None


@attrs.frozen(kw_only=True, repr=False)
class Trail(Document, Displayable):
    """What ``Link.why`` returns. It is false if the name means nothing in the link.

    Attributes:
        name: The name that was asked about.
        chains: For each match, the steps from the command line down to it.
        unused: The members and libraries that define it, or are it, and were not chosen.
    """

    name: str
    chains: tuple[tuple[Pull, ...], ...] = ()
    unused: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.chains or self.unused)

    def __repr__(self) -> str:
        return f"<Trail {self.name!r}: {len(self.chains)} chains, {len(self.unused)} unused>"


def trace(session: Session, name: str) -> Trail:
    """Explain a symbol, a member, or a file."""
    table = session.table
    pools: list[Collection[str]] = [
        table.defined,
        table.regular_referrers,
        table.shared_referrers,
        table.shared,
    ]
    pools += [session.cache.index(path).positions for path in session.archives]
    spellings = [s for s in (name, IMPORT_PREFIX + name) if any(s in pool for pool in pools)]
    units = [] if spellings else [u for u in table.units if _is_meant(session, u, name)]
    if units:
        return Trail(name=name, chains=tuple(_chain(session, unit) for unit in units[:MAX_CHAINS]))
    names = (spellings or raw_names(name, pools))[:MAX_CHAINS]
    chains = filter(None, (_symbol_chain(session, raw) for raw in names))
    unused = (label for raw in names for label in _losers(session, raw))
    idle = [] if names else list(_idle_files(session, name))
    return Trail(name=name, chains=tuple(chains), unused=tuple(dict.fromkeys((*unused, *idle))))


def cause_of(session: Session, unit: Unit) -> tuple[Unit | Root | None, str | None]:
    """Return who wanted a unit, and for which name. lld and mold settle libraries at the end."""
    if unit.wanted_by is None and unit.library is not None:
        table = session.table
        for name, referrer in table.regular_referrers.items():
            if table.provider(name) is unit:
                return referrer, name
    return unit.wanted_by, unit.symbol


def _is_meant(session: Session, unit: Unit, name: str) -> bool:
    names = [unit.name, unit.label, session.paths.shorten(unit.label), unit.input.spelling]
    names += [unit.path, session.paths.shorten(unit.path), base_name(unit.path)]
    names += [unit.member.name, base_name(unit.member.name)] if unit.member else []
    return name in names or (unit.library is not None and name == unit.soname)


def _chain(session: Session, unit: Unit) -> tuple[Pull, ...]:
    pulls, seen = [], set()
    current: Unit | Root | None = unit
    while isinstance(current, Unit) and current not in seen:
        seen.add(current)
        referrer, symbol = cause_of(session, current)
        pulls.append(
            Pull(user=_label(referrer) or _origin(current), symbol=symbol, provider=current.label)
        )
        current = referrer
    return tuple(reversed(pulls))


def _origin(unit: Unit) -> str:
    if unit.member is not None:
        return "the option to link the whole archive"
    item = unit.input
    return item.named_by or ("the compiler" if item.word.implicit else "the command line")


def _label(referrer: Unit | Root | None) -> str | None:
    if referrer is None:
        return None
    return referrer.reason if isinstance(referrer, Root) else referrer.label


def _symbol_chain(session: Session, name: str) -> tuple[Pull, ...]:
    table = session.table
    provider = table.provider(resolve_name(session, name) or name)
    referrer = table.regular_referrers.get(name) or table.shared_referrers.get(name)
    if provider is not None and (provider.symbol == name or referrer is None):
        return _chain(session, provider)
    if referrer is None:
        return ()
    last = Pull(user=_label(referrer) or "", symbol=name, provider=_label(provider))
    return (*(_chain(session, referrer) if isinstance(referrer, Unit) else ()), last)


def _losers(session: Session, name: str) -> Iterator[str]:
    winner, cache = session.table.provider(name), session.cache
    labels = [
        unit.label
        for unit in (*session.table.units, *session.dropped)
        if name in (unit.library.definitions if unit.library else cache.definitions(unit.facts))
    ]
    for path in session.archives:
        index = cache.index(path)
        with cache.open(path) as whole:
            offsets = (index.offsets[position] for position in index.positions.get(name, ()))
            labels += [f"{path}({index.archive.member_at(whole, at).name})" for at in offsets]
    return (label for label in labels if winner is None or label != winner.label)


def _idle_files(session: Session, name: str) -> Iterator[str]:
    """Yield the libraries and members of this name that give the link nothing."""
    yield from (unit.label for unit in session.dropped if _is_meant(session, unit, name))
    for path, source in session.archives.items():
        archive = Unit(path=path, input=source.input)
        if _is_meant(session, archive, name):
            yield path
        else:
            members = (attrs.evolve(archive, member=m) for m in session.cache.members(path))
            yield from (unit.label for unit in members if _is_meant(session, unit, name))
