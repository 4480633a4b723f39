"""Tells whether a package could make up a submodule that has no file, as ``os`` does os.path."""

from __future__ import annotations

import re
from collections.abc import Iterable

from symsim._formats.probe import MAX_PROBED
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._python.follow.values import PyModule, Value


def may_be_made_up(
    files: FileSystem, holder: PyModule, name: str, imported: Iterable[Value]
) -> bool:
    """Look for a submodule's last ``name`` in the code that could enter it in ``sys.modules``.

    That is its ``holder``, and whichever other module of the package is native or names that table.
    A package with a finder of its own can make up any name.
    """
    word = re.compile(rb"\b%b\b" % re.escape(name.encode()))
    for module in (m for m in imported if isinstance(m, PyModule) and m.top == holder.top):
        try:
            data = files.read_bytes(module.file, MAX_PROBED) if module.file else b""
        except FileError:
            return True
        if module.kind == "source" and b"meta_path" in data:
            return True
        may_enter = module is holder or module.kind != "source" or b"sys.modules" in data
        if may_enter and name.encode() in data and word.search(data):
            return True
    return False
