"""Takes the ``..`` out of a finding's paths, where that leaves them naming the same files."""

from __future__ import annotations

import posixpath

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.findings import Finding
from symsim._model.linkmap import folder_of
from symsim._rules.wording import LOADER_SAYS


def shorten_paths(simulation: Simulation, finding: Finding) -> Finding:
    """Return the finding with plain paths. The loader's own words stay as it would print them."""
    link_map, files = simulation.link_map, simulation.files
    texts = (*finding.paths, *finding.evidence, *finding.hints)
    if not any("/.." in text for text in texts):
        return finding
    known = {folder_of(path) for path in finding.paths} | {m.folder for m in link_map.modules}
    known |= {folder_of(a.path) for d in link_map.dependencies for a in d.attempts}
    shorter = {
        folder: posixpath.normpath(folder)
        for folder in sorted(known, key=lambda folder: (-len(folder), folder))
        if "/.." in folder and any(folder in text for text in texts)
        if files.real_path(folder) == files.real_path(posixpath.normpath(folder))
    }

    def shorten(text: str) -> str:
        for folder, short in shorter.items():
            text = text if text.startswith(LOADER_SAYS) else text.replace(folder, short)
        return text

    return attrs.evolve(
        finding,
        paths=tuple(dict.fromkeys(map(shorten, finding.paths))),
        evidence=tuple(map(shorten, finding.evidence)),
        hints=tuple(map(shorten, finding.hints)),
    )
