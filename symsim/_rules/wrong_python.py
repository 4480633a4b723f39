"""wrong-python: an extension module was built for another Python."""

from __future__ import annotations

from symsim._rules.rule import Rule

RULE = Rule(
    name="wrong-python",
    summary="an extension module or a wheel was built for another Python",
    explanation="""\
An extension module fits one version of CPython on one platform, unless it uses the stable ABI.
Its file name says which, as in _core.cpython-311-x86_64-linux-gnu.so or _core.cp311-win_amd64.pyd.

Python looks only for its own tag, so a module for another one is simply not seen, and the error is
a misleading "No module named ...". On Windows an untagged module names its Python by the DLL that
it imports, such as python311.dll.

This follows from copying an environment, upgrading Python under one, or building with another
interpreter than the one that runs. Reinstall or rebuild the package with this interpreter.
""",
)
