"""Expands $ORIGIN, $LIB and $PLATFORM, as _dl_dst_substitute does."""

from __future__ import annotations

import re

import attrs

from symsim._loaders.elf.step_log import Mapped
from symsim._model.paths import normalize

_TOKEN = re.compile(r"\$(?:\{(ORIGIN|LIB|PLATFORM)\}|(ORIGIN|LIB|PLATFORM)(?![A-Za-z0-9_]))")


def has_token(text: str) -> bool:
    """Tell whether a name or path holds a token. Any other ``$`` is an ordinary character."""
    return _TOKEN.search(text) is not None


@attrs.frozen(kw_only=True)
class Tokens:
    """The values of the tokens in one process."""

    lib: str
    platform: str
    secure: bool
    trusted_folders: tuple[str, ...]

    def expand(self, text: str, owner: Mapped) -> str | None:
        """Return the text with its owner's values, or None if secure mode drops it."""
        if "$" not in text:
            return text
        values = {"ORIGIN": owner.origin, "LIB": self.lib, "PLATFORM": self.platform}
        expanded = _TOKEN.sub(lambda match: values[match[1] or match[2]], text)
        origins = [m for m in _TOKEN.finditer(text) if "ORIGIN" in m.groups()]
        if self.secure and origins:
            if any(m.start() or text[m.end() : m.end() + 1] not in ("", "/") for m in origins):
                return None
            plain = normalize("/" + expanded.lstrip("/"))
            if owner.parent is None and not self.is_trusted(plain + "/"):
                return None
        return expanded

    def is_trusted(self, path: str) -> bool:
        """Tell whether a path lies beneath a default folder."""
        return any(path.startswith(folder + "/") for folder in self.trusted_folders)

    def split_path(self, text: str | None, owner: Mapped, separators: str = ":") -> list[str]:
        """Return a search path's folders, each once. An empty entry is the working directory."""
        entries = re.split(f"[{separators}]", text) if text else []
        expanded = (self.expand(entry, owner) for entry in entries)
        folders = (f.rstrip("/") or f[:1] or "." for f in expanded if f is not None)
        return list(dict.fromkeys(folders))
