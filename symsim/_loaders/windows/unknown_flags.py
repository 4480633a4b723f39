"""Opens a plug-in whose host's flags are unknown.

They decide whether its imports are sought beside it, beside the program, or in both places, and no
file records them. So each usual choice is tried, and the plug-in gets the best.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import attrs

from symsim._loaders.simulation import Loader
from symsim._loaders.windows import order
from symsim._model.linkmap import Dependency, LinkMap
from symsim._model.steps import Open

# CPython's flags: the DLL's own folder, the program's, the added ones, and the system's.
RESTRICTED = order.SEARCH_DLL_LOAD_DIR | order.SEARCH_DEFAULT_DIRS
_USUAL_FLAGS = {
    order.ALTERED_SEARCH_PATH: "flag 0x8 (its own folder is searched)",
    RESTRICTED: "flags 0x1100 (its own folder and the program's)",
    0: "plain LoadLibrary (the program's folder)",
}


@attrs.frozen(kw_only=True)
class PlugInOpen(Open):
    """A call of LoadLibraryEx with a full path, and with whichever usual flags work."""


def open_with_best_flags(
    call: PlugInOpen, attempt: Callable[[Open], tuple[Loader, LinkMap]]
) -> tuple[Loader, LinkMap]:
    """Return the best outcome of a call, with an assumption if other flags would fail."""
    tried = {}
    for flags in _USUAL_FLAGS:
        tried[flags] = attempt(attrs.evolve(call, flags=flags))
        first = tried[order.ALTERED_SEARCH_PATH][1]
        if not any(_rank_outcome(first)) and all(
            d.rule != "dll-folder" for d in first.dependencies
        ):
            return tried[flags]
    # Flags that stop at the first DLL lack few, so first count those that other flags would find.
    every = (request for _, other in tried.values() for request in other.dependencies)
    findable = {r.name.lower() for r in every if r.provider and r.rule not in order.AMBIENT_RULES}

    def rank(flags: int) -> tuple[int, ...]:
        outcome = tried[flags][1]
        absent = (r.name.lower() for r in outcome.dependencies if r.provider is None)
        return len(findable.intersection(absent)), *_rank_outcome(outcome)

    best = min(tried, key=rank)
    loader, new = tried[best]
    failing = [
        _USUAL_FLAGS[flags] for flags, (_, other) in tried.items() if fails(other.dependencies)
    ]
    if fails(new.dependencies) or not failing:
        return loader, new
    line = (
        f"a plug-in's host opens it with {_USUAL_FLAGS[best]}, as it would not load "
        f"with {' or '.join(failing)}"
    )
    return loader, attrs.evolve(new, assumptions=(line, *new.assumptions))


def unanswered(requests: Iterable[Dependency]) -> list[Dependency]:
    """Return the requests that no file of the build or of Windows answers."""
    borrowed = (None, "redistributable", "host", *order.AMBIENT_RULES)
    return [request for request in requests if request.rule in borrowed]


def fails(requests: Iterable[Dependency]) -> bool:
    """Tell whether the open that made these requests fails."""
    opened = (request.provider for request in requests if request.kind == "open")
    return not all(module and module.loaded for module in opened)


def _rank_outcome(new: LinkMap) -> tuple[int, int, bool]:
    """Return a sort key, best first. A DLL that is only on PATH counts against an outcome."""
    absent = sum(request.provider is None for request in new.dependencies)
    return absent, len(unanswered(new.dependencies)), fails(new.dependencies)
