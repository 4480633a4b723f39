"""A program that links, though one of its shared libraries needs a name that nothing defines.

mold never checks this, and lld and gold only if all the library's needs are on the line.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._link.exports import is_private
from symsim._link.rules.dependencies import checks_shared_libraries
from symsim._link.session import Session
from symsim._model.elf import ElfBinary
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name
from symsim._model.roles import roles
from symsim._rules.link.fault import LinkFault, some_names


def judge_unbound(session: Session, requests: Sequence[Dependency]) -> Iterator[LinkFault]:
    """Report such names, if all that will be loaded is known and the user did not allow them."""
    job, table = session.job, session.table
    if job.kind != "program" or job.linker == "bfd" or not checks_shared_libraries(session):
        return
    if job.sources or job.lacks_runtime or any(unit.facts.opaque for unit in table.units):
        return
    loaded = {unit.soname: unit.library.binary for unit in session.needed if unit.library}
    for request in requests:
        if request.provider and isinstance(request.provider.binary, ElfBinary):
            loaded[request.name] = request.provider.binary
    if any(name not in loaded for binary in loaded.values() for name in binary.needed):
        return

    def is_bound(name: str) -> bool:
        if name in table.provided or name.startswith(tuple(job.assumed_prefixes)):
            return True
        is_exported = name in table.defined and not is_private(session, name)
        return is_exported or any(name in binary.exports.names for binary in loaded.values())

    for unit in (unit for unit in session.needed if not unit.input.word.implicit):
        references = session.cache.shared(loaded[unit.soname]).references
        strong = (name.partition("@")[0] for name, weak in references.items() if not weak)
        if names := tuple(name for name in strong if not is_bound(name)):
            yield LinkFault(
                rule="unresolved-symbol",
                effect="risky",
                message=f"the link succeeds, but {base_name(job.output)} will fail on an undefined "
                f"symbol: {unit.name} needs {some_names(names)}",
                files=roles(importer=unit.path),
                symbols=names,
                hints=(
                    Hint.cause(
                        f"nothing that is loaded exports it, and {job.linker} does not check "
                        "that; the loader stops at start-up, or at the first call"
                    ),
                ),
                kind="unbound",
            )
