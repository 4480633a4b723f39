"""Hands the output of a link, which does not exist yet, to the simulated loader."""

from __future__ import annotations

import attrs

from symsim._link.rules.dependencies import with_origin
from symsim._link.session import Session
from symsim._loaders.start_elf import start
from symsim._model.elf import ElfBinary
from symsim._model.linkmap import Dependency


def load_output(session: Session) -> list[Dependency] | None:
    """Return the requests for libraries at start-up; None if the system has no such loader."""
    libraries = [u.library.binary for u in session.needed if u.library]
    like = next((binary for binary in reversed(libraries) if binary.kind == "library"), None)
    if like is None:
        return []
    job, system = session.job, session.command.system
    bare = start(system, like)[1].modules[0].binary
    assert isinstance(bare, ElfBinary)
    if bare.interpreter is None:
        return None
    from_variable = system.env.get("LD_RUN_PATH") if job.linker == "bfd" else None
    listed = job.rpath or (from_variable or "").split(":")
    # Resolve ".." now, since the output's folder need not exist yet.
    origin = session.cache.files.real_path(session.output_path)
    folders = (
        ":".join(f and session.paths.files.tidy(with_origin(f, origin)) for f in listed) or None
    )
    needed = tuple(unit.soname for unit in session.needed)
    output = attrs.evolve(
        bare,
        needed=needed,
        requests=tuple(("needed", name) for name in needed),
        interpreter=job.interpreter or bare.interpreter,
        rpath=folders if job.old_rpath_tag else None,
        runpath=None if job.old_rpath_tag else folders,
    )
    return list(start(system, output)[1].dependencies)
