"""Tells a module that was installed and is gone from one that never had a file."""

from __future__ import annotations

import re

from symsim._fs.files import FileSystem
from symsim._packages.distributions import Distribution


def lost_file(files: FileSystem, distribution: Distribution, module: str) -> str | None:
    """Return the file that a RECORD lists for a module, and that is gone."""
    stem = module.replace(".", "/")
    if not (distribution.mentions(f"{stem}.") or distribution.mentions(f"{stem}/__init__.")):
        return None
    listed = distribution.members(rf"^{re.escape(stem)}(?:/__init__)?(?:\.[\w-]+)?\.(?:so|pyd|py)$")
    return next((path for path in listed if not files.exists(path)), None)
