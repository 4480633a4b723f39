"""A link, the answer to "why", and the results of a search, as text."""

from __future__ import annotations

from collections import Counter

from symsim._link.definitions import Definition, DefinitionSearch
from symsim._link.session import Lookup, Session
from symsim._link.trail import Pull, Trail
from symsim._model.phrases import count, symbol_lines
from symsim._render.terminal import Pen
from symsim._rules.link.fault import show_name

_SHOWN_UNUSED = 10
_SHOWN_DEFINITIONS = 200


def render_link(session: Session, pen: Pen) -> str:
    """Return each library of a link, the file that it stands for, and what is taken from it."""
    job, members = session.job, Counter(u.path for u in session.table.units if u.member)
    objects = sum(not (unit.member or unit.library) for unit in session.table.units)
    title = f"{job.output}: a {job.kind} linked by {job.linker} from {count(objects, 'object')}"
    fates = dict.fromkeys((unit.path for unit in session.dropped), "dropped by --as-needed")
    fates |= {unit.path: f"needed as {unit.soname}" for unit in session.needed}
    fates |= {path: count(members[path], "member") for path in session.archives}
    lookups = {lookup.path or lookup.input.spelling: lookup for lookup in session.lookups[::-1]}
    shown = (x for x in session.lookups if lookups[x.path or x.input.spelling] is x)
    lines = [
        _input_line(session, x, fates, pen) for x in shown if x.path is None or x.path in fates
    ]
    return "\n".join([pen(title, "strong"), *lines])


def _input_line(session: Session, lookup: Lookup, fates: dict[str, str], pen: Pen) -> str:
    spelling = lookup.input.spelling
    if lookup.path is None:
        return f"  {pen(spelling)} => {pen('not found', 'error')}"
    path = session.paths.shorten(lookup.path)
    arrow = f"{spelling} => " if lookup.input.is_library else ""
    return f"  {pen(arrow + path)} {pen(f'({fates[lookup.path]})', 'faint')}"


def render_trail(trail: Trail, pen: Pen) -> str:
    """Return each chain, a step to a line."""
    if not trail:
        return pen(f"{trail.name}: the link has no such symbol, member or library")
    blocks = ["\n".join(pen(_step(pull)) for pull in chain) for chain in trail.chains]
    if trail.unused:
        lines = [f"not used: {label}" for label in trail.unused[:_SHOWN_UNUSED]]
        rest = len(trail.unused) - len(lines)
        blocks.append(
            "\n".join(pen(line) for line in ([*lines, f"and {rest:,} more"] if rest else lines))
        )
    return "\n\n".join(blocks)


def _step(pull: Pull) -> str:
    if pull.symbol is None:
        return f"{pull.provider} is linked because of {pull.user}"
    answer = f"from {pull.provider}" if pull.provider else "which nothing defines"
    return f"  {pull.user} needs {show_name(pull.symbol)}, {answer}"


def render_search(
    search: DefinitionSearch, pen: Pen, *, is_list: bool = False, verbose: bool = False
) -> str:
    """Return the definitions by name or, for a list of names, the files that supply them."""
    lines = _by_file(search, pen) if is_list else _by_name(search, pen, verbose)
    if is_list and search.unanswered:
        lines.append(pen(f"nothing supplies {count(len(search.unanswered), 'name')}:", "error"))
        limit = len(search.unanswered) if verbose else 10
        lines += [f"  {pen(line)}" for line in symbol_lines(search.unanswered, limit)]
    lines += [pen(note, "faint") for note in search.assumptions[: None if verbose else 5]]
    found = count(len(search.definitions), "definition") if search.definitions else "no definition"
    return "\n".join([*lines, f"{found} in {count(search.searched, 'file')} searched"])


def _by_name(search: DefinitionSearch, pen: Pen, verbose: bool) -> list[str]:
    shown = search.definitions[: None if verbose else _SHOWN_DEFINITIONS]
    groups: dict[str, list[Definition]] = {}
    for definition in shown:
        groups.setdefault(definition.symbol.name, []).append(definition)
    lines = []
    for name, definitions in groups.items():
        spelled = show_name(name, 400)
        lines.append(
            pen(spelled, "strong") + (f"  {pen(name, 'faint')}" if spelled != name else "")
        )
        lines += [_definition_line(definition, pen) for definition in definitions]
    rest = len(search.definitions) - len(shown)
    return lines + ([f"and {rest:,} more (--verbose)"] if rest else [])


def _definition_line(definition: Definition, pen: Pen) -> str:
    symbol = definition.symbol
    place = definition.path + (f"({definition.member})" if definition.member else "")
    remarks = [
        "weak" if symbol.binding == "weak" else "",
        f"version {symbol.version}" if symbol.version else "",
        f"imported from {definition.dll}" if definition.dll else "",
    ]
    status = pen(f"{definition.status:8}", "good" if definition.status == "exported" else "warning")
    remark = ", ".join(filter(None, remarks))
    return f"  {status}  {pen(place)}" + (f"  {pen(remark, 'faint')}" if remark else "")


def _by_file(search: DefinitionSearch, pen: Pen) -> list[str]:
    groups: dict[str, dict[str, None]] = {}
    for definition in search.definitions:
        groups.setdefault(definition.path, {})[definition.symbol.name] = None
    lines = []
    for path, names in groups.items():
        lines.append(f"{pen(path, 'strong')} supplies {count(len(names), 'symbol')}")
        lines += [f"  {pen(line)}" for line in symbol_lines(list(names), 4)]
    return lines
