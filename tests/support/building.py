"""Runs a compiler, or takes its output from an earlier test: most tests share their pieces."""

import hashlib
import os
import re

from tests.support.tools import run

# With these a compiler reads or writes files that its command does not name.
_UNNAMED_FILES = re.compile(r"^(?:-[LIBMTg]|-i|@|--sysroot|-save-temps)|,-(?:L|T|Map|rpath-link)")
_MAX_SIZE = 1 << 18
_built = {}


def build(folder, output, *command):
    """Run a command in a folder. Its one result must be the file ``output``."""
    words = [str(word) for word in command]
    key = tuple(_fingerprint(folder, output, word) for word in words)
    if key in _built:
        content, mode = _built[key]
        output.unlink(missing_ok=True)  # a linker, too, makes a new file
        output.write_bytes(content)
        output.chmod(mode)
        return
    run(*words, cwd=folder)
    if None not in key and output.stat().st_size <= _MAX_SIZE:
        content = output.read_bytes()
        if bytes(folder) not in content:
            _built[key] = content, output.stat().st_mode


def _fingerprint(folder, output, word):
    """Return what one word adds to the result; None if that cannot be told."""
    path = folder / re.split("[=,]", word)[-1]
    if _UNNAMED_FILES.search(word):
        return None
    if path == output:
        return output.name
    if not os.path.isfile(path) or path.is_relative_to("/usr"):
        return word
    content = path.read_bytes()
    if re.search(rb'#\s*include\s*"|\.incbin|^!<thin>|\b(?:INPUT|GROUP)\s*\(', content):
        return None
    return word.replace(str(folder), ""), hashlib.sha256(content).digest()
