"""GNU ld's search for the libraries that shared libraries need (ldelf_handle_dt_needed).

It reads them to check that those libraries are complete. ``-L`` plays no part in this search. An
object may not take a symbol from a library found this way: that is "DSO missing from command line".
"""

from __future__ import annotations

import contextlib
import re
from collections import deque
from collections.abc import Iterator

import attrs

from symsim._formats.ld_conf import configured_folders
from symsim._link.search import under_sysroot
from symsim._link.session import Session, UndefinedReference
from symsim._link.table import Unit
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.paths import folder_of

_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")


def checks_shared_libraries(session: Session) -> bool:
    """Tell whether an undefined name in a shared library fails the link."""
    allowed = session.job.allow_shared_undefined
    return session.job.kind == "program" if allowed is None else not allowed


def with_origin(folder: str, path: str) -> str:
    """Return a folder of a search path, with ``$ORIGIN`` as the folder of ``path``."""
    return _ORIGIN.sub(lambda _: folder_of(path), folder)


def load_dependencies(session: Session) -> None:
    """Add the libraries that the linked ones need, breadth first."""
    known = {name for unit in session.needed for name in (unit.soname, unit.name)}
    queue = deque(
        u for u in session.needed if u.input.copy_needed or checks_shared_libraries(session)
    )
    while queue:
        referrer = queue.popleft()
        assert referrer.library is not None
        for name in referrer.library.binary.needed:
            if name in known:
                continue
            known.add(name)
            unit = _find(session, referrer, name)
            if unit is None:
                session.lost.append((referrer, name))
            else:
                _add(session, unit)
                queue.append(unit)


def _add(session: Session, unit: Unit) -> None:
    assert unit.library is not None
    table = session.table
    taken = [
        (name, referrer)
        for name in table.wanted
        if name in unit.library.definitions and not table.is_defined(name)
        if isinstance(referrer := table.regular_referrers.get(name), Unit)
        and name not in table.hidden
    ]
    if taken and unit.input.copy_needed:
        session.needed.append(unit)
    else:
        session.undefined += [
            UndefinedReference(name, referrer, "indirect", unit) for name, referrer in taken
        ]
    table.add(unit)


def _find(session: Session, referrer: Unit, name: str) -> Unit | None:
    for unit in session.dropped:
        if name in (unit.soname, unit.name):
            return attrs.evolve(unit, input=referrer.input, wanted_by=referrer, indirect=True)
    folders = [session.paths.cwd] if "/" in name else _folders(session, referrer)
    for path in (session.paths.locate(name, session.paths.locate(f or ".")) for f in folders):
        with contextlib.suppress(FileError):
            binary = session.cache.binary(path)
            if isinstance(binary, ElfBinary) and binary.machine == session.machine:
                library = session.cache.shared(binary)
                return Unit(
                    path=path,
                    input=referrer.input,
                    library=library,
                    wanted_by=referrer,
                    indirect=True,
                )
    return None


def _folders(session: Session, referrer: Unit) -> Iterator[str]:
    assert referrer.library is not None
    job, env, binary = session.job, session.command.system.env, referrer.library.binary
    run_path = "" if job.rpath or job.rpath_link else env.get("LD_RUN_PATH", "")
    own = binary.rpath if binary.runpath is None else binary.runpath
    listed = [*job.rpath_link, *(job.sysroot * f.startswith("/") + f for f in job.rpath)]
    for text in filter(None, (run_path, env.get("LD_LIBRARY_PATH"), own)):
        listed += text.split(":")
    yield from (with_origin(folder, referrer.path) for folder in listed)
    yield from (job.sysroot + folder for folder in configured_folders(session.cache.files))
    yield from (under_sysroot(session, folder.path) for folder in job.linker_folders)
