"""Causes and cures that only macOS has: install names, and the paths of the builder's machine."""

from __future__ import annotations

import posixpath
import re
import shlex

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name, enclosing_sites, folder_of

_OF_HOMEBREW = re.compile(r"/(?:opt/homebrew|usr/local)/(?:opt|Cellar)/([\w@.+-]+)/")


def explain_missing(simulation: Simulation, request: Dependency) -> Advice:
    """Say why a name leads nowhere, when no copy of the library is in sight."""
    user, name = request.requester, request.name
    if request.kind != "needed":
        return Advice()
    if name.startswith("@rpath/") and not any(a.rule == "LC_RPATH" for a in request.attempts):
        cause = f"neither {user.name} nor what loads it has an LC_RPATH, so @rpath means nothing"
        if simulation.program.assumed:
            cause = (
                f"{user.name} has no LC_RPATH, so it relies on its host's; name that with --host"
            )
        guess = f"name its folder: install_name_tool -add_rpath FOLDER {shlex.quote(user.path)}"
        return Advice(hints=(Hint.cause(cause),), otherwise=(Hint.guess(guess),))
    outside = (a.path for a in request.attempts if a.rule in ("path", "LC_RPATH"))
    paths = [path for path in outside if not simulation.files.is_folder(folder_of(path))]
    formula = next(filter(None, map(_OF_HOMEBREW.match, paths)), None)
    if not (formula or (name.startswith("/") and paths)):
        guess = "install the framework, or add its folder to DYLD_FRAMEWORK_PATH"
        return Advice(hints=(Hint.guess(guess),) if ".framework/" in name else ())
    where = f"Homebrew's {formula[1]}" if formula else folder_of(name)
    hints = [Hint.cause(f"{user.name} names a path of the machine that built it, in {where}")]
    if formula:
        command = ["brew", "install", formula[1]]
        hints.append(Hint.guess(f"to use it here: {shlex.join(command)}", command))
    return Advice(hints=(*hints, advise_bundling(request)))


def advise_bundling(request: Dependency) -> Hint:
    """Return how to make a release hold a library."""
    if enclosing_sites(request.requester.path):
        return Hint.guess("to ship it, bundle the library with delocate-wheel")
    return Hint.guess(
        f"to ship it, copy {base_name(request.name)} in, and point {request.requester.name} at "
        "the copy with install_name_tool -change"
    )


def advise_relinking(request: Dependency, copy: str) -> Hint:
    """Return the edit that makes a file find a copy for good. SIP drops the DYLD variables."""
    user = request.requester
    relative = posixpath.relpath(copy, folder_of(user.real_path))
    edit = ["-change", request.name, f"@loader_path/{relative}"]
    if request.name == f"@rpath/{base_name(copy)}":
        edit = ["-add_rpath", f"@loader_path/{folder_of(relative) if '/' in relative else ''}"]
    command = ["install_name_tool", *edit, user.real_path]
    return Hint.guess(f"for a lasting cure: {shlex.join(command)}", command)
