"""The reasons to think that an interposition does no harm. Without one, it is a warning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symsim._demangle.predicates import CPP_PREFIXES
from symsim._formats.probe import without_content_hash
from symsim._loaders.simulation import Simulation
from symsim._model.library_names import library_stem, release_numbers
from symsim._rules.process.duplicates.code_equivalence import is_same_code
from symsim._rules.process.duplicates.context import Context
from symsim._rules.process.duplicates.data_access import first_destroyed
from symsim._rules.process.duplicates.evidence import has_visible_marks
from symsim._rules.process.duplicates.intended import overrides_on_purpose
from symsim._rules.process.duplicates.interposed import Interposition
from symsim._rules.process.duplicates.table import Entry

_REPLACED_SHARE = 0.8
_DESTRUCTOR_ENDINGS = ("D1Ev", "D2Ev")
_IOSTREAM_DESTRUCTOR = "_ZNSt8ios_base4InitD1Ev"  # every file that includes <iostream> registers it


class Exemption(NamedTuple):
    """Why an interposition is taken for harmless. It ``is_sure`` if no crash would shake that."""

    reason: str
    is_sure: bool


def find_exemption(
    context: Context, pair: Interposition, runtimes: Sequence[Entry]
) -> Exemption | None:
    """Return why an interposition is harmless. ``runtimes`` are those that both ends hold."""
    packages = context.packages
    if overrides_on_purpose(context.simulation, pair.winner):
        return Exemption(f"{pair.winner.name} was put first, perhaps to do this", is_sure=False)
    fits = not any(clash.differs_in_layout for clash in pair.clashes)
    if runtimes and fits and not pair.is_whole_copy:
        return Exemption(f"the two copies of {runtimes[0].name} merge into one", is_sure=False)
    is_same = is_same_code(context.files, pair)
    if is_same and (not pair.variables or _may_share_state(context, pair)):
        return Exemption("the definitions look the same", is_sure=True)
    if package := packages.common_build(*pair.ends):
        return Exemption(f"both files come from {package}", is_sure=True)
    if fits and _is_renamed_copy(pair):
        reason = "a wheel's repair tool renamed one copy of the library, and the two are compatible"
        return Exemption(reason, is_sure=is_same)
    is_drop_in = is_same or (fits and _is_whole_c_library(context.simulation, pair))
    if is_drop_in and all(map(packages.is_released, pair.ends)):
        reason = f"both come from installed packages, and {pair.winner.name} can serve for both"
        return Exemption(reason, is_sure=is_same)
    return None


def _is_renamed_copy(pair: Interposition) -> bool:
    """Tell whether the two differ only by a wheel's hash, and share their major version."""
    names = [end.binary.soname or end.name for end in pair.ends]
    plain = list(map(without_content_hash, names))
    series = {(library_stem(name), release_numbers(name)[:1]) for name in plain}
    return plain != names and len(series) == 1 and all(series.pop())


def _may_share_state(context: Context, pair: Interposition) -> bool:
    """Tell whether this is one library linked twice, by files that expect it to be one."""
    if all(clash.own.kind != "function" for clash in pair.clashes):
        return False  # variables with no code of their own have the same name by chance
    for entry in context.entries:  # protobuf's generated code guards against starting twice
        if entry.bases and has_visible_marks(context.files, pair.interposed.binary, entry):
            return True
    simulation = context.simulation
    return _work_together(simulation, pair) and not (
        destroys_globals(simulation, pair) or destroyed_object(context, pair)
    )


def _work_together(simulation: Simulation, pair: Interposition) -> bool:
    """Tell whether one of the two uses something that only the other defines."""
    return any(
        group.provider is other and not group.names <= user.binary.exports.names
        for user, other in (pair.ends, pair.ends[::-1])
        for group in simulation.groups_of(user)
    )


def destroyed_object(context: Context, pair: Interposition) -> str | None:
    """Return a shared variable for which the interposed module registers a destructor."""
    names = tuple(clash.name for clash in pair.variables if clash.user is pair.interposed)
    return first_destroyed(context.files, pair.interposed.binary, names) if names else None


def destroys_globals(simulation: Simulation, pair: Interposition) -> bool:
    """Tell whether the interposed module registers destructors, which would then run twice."""
    return "__cxa_atexit" in pair.interposed.binary.imports.names and any(
        name.endswith(_DESTRUCTOR_ENDINGS) and name != _IOSTREAM_DESTRUCTOR
        for group in simulation.groups_of(pair.interposed)
        if group.kind == "address"
        for name in group.names
    )


def _is_whole_c_library(simulation: Simulation, pair: Interposition) -> bool:
    """Tell whether the winner also serves all who call the other, so that the two hardly mix."""
    offered = pair.interposed.binary.exports.names
    if any(name.startswith(CPP_PREFIXES) for name in pair.names):
        return False
    others = (g for g in simulation.link_map.groups if g.importer is not pair.interposed)
    if pair.is_whole_copy and all(group.provider is not pair.interposed for group in others):
        return True
    return len(offered & pair.winner.binary.exports.names) >= _REPLACED_SHARE * len(offered)
