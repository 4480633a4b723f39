"""missing-export: a library lacks an export that its list, baseline or users call for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from symsim._model.binary import Binary
from symsim._model.faults import Effect
from symsim._model.linkmap import base_name
from symsim._model.phrases import count, show_symbol, symbol_lines
from symsim._model.roles import roles
from symsim._model.symbols import Symbol
from symsim._rules.exports.facts import ExportFault
from symsim._rules.rule import Rule

RULE = Rule(
    name="missing-export",
    summary="a library lacks an export that its list, baseline or users call for",
    explanation="""\
`symsim exports` found that a library does not export something that is wanted of it.

  --expect    An entry of the .def file, version script or list matches no export. A wildcard that
              matches nothing is a warning, as the linker accepts it.
  --baseline  An older build exported the name, at that version if it has one. A changed C++
              signature is a changed name, so it shows here, with the new signature as a hint. A
              weak C++ definition that has gone is a warning: users of an inline function have
              their own copy, and users of an explicit instantiation do not.
  --used-by   A program or library imports the name from this one.

Common causes are a lost __declspec(dllexport) or visibility attribute, a missing extern "C",
stdcall decoration on x86 (_f@8), and mixing MinGW with MSVC. The hints name the nearest export.
""",
)


def report_missing(
    library: Binary,
    wanted: Sequence[Symbol],
    *,
    kind: Literal["list", "baseline", "importer"],
    source: str,
    verb: str,
    paths: Sequence[str] = (),
    effect: Effect = "broken",
    evidence: Sequence[str] = (),
) -> ExportFault:
    """Return the fault. ``source`` and ``verb`` say who wants the symbols: "app.exe", "imports"."""
    names = list(dict.fromkeys(symbol.name for symbol in wanted))
    first = describe(wanted[0])
    if len(names) == 1:
        message = f"{base_name(library.path)} does not export {first}, which {source} {verb}"
    else:
        lacks = f"{base_name(library.path)} lacks {count(len(names), 'export')}"
        message = f"{lacks} that {source} {verb}, such as {first}"
    shown = symbol_lines(names, 8) if len(names) > 1 else []

    return ExportFault(
        rule=RULE.name,
        effect=effect,
        message=message,
        kind=kind,
        files=roles(
            provider=library.path, **{"importer" if kind == "importer" else "other": paths}
        ),
        symbols=tuple(names),
        evidence=tuple(evidence or shown),
        wanted=tuple(wanted),
        source=source,
    )


def describe(symbol: Symbol) -> str:
    """Return a symbol for a message: demangled, with its version, or as "ordinal 12"."""
    if symbol.name == f"#{symbol.ordinal}":
        return f"ordinal {symbol.ordinal}"
    return show_symbol(symbol.name, 120) + (
        f" at version {symbol.version}" if symbol.version else ""
    )
