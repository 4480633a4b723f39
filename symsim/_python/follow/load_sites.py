"""Finds the few places in the imported source that can load something, and what they name."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from symsim._model.errors import FileError
from symsim._model.paths import base_name
from symsim._packages.owners import find_distribution
from symsim._python.finder import Finder, Spec, tag_of
from symsim._python.follow.library_models import absolute_name
from symsim._python.follow.mentions import imports_in
from symsim._python.follow.relevance import LOAD_CALL
from symsim._python.follow.source import read_source
from symsim._python.follow.values import PyModule, Value

_STATEMENT = r"(?:import|from) [^\n(]*+(?:\([^)]*+\))?"
_INNER_IMPORT = re.compile(rf"\n[ \t]++({_STATEMENT})")
_OUTER_IMPORT = re.compile(rf"(?m)^{_STATEMENT}")
_IMPORT_BY_NAME = re.compile(r"""import(?:_module|__)\(\s*["']([\w.]+)["']""")
_ENDINGS = {"elf": ".so", "pe": ".dll", "macho": ".dylib"}
_OTHER_LOADERS = ("load_library(", "exec_module(")


class LoadSite(NamedTuple):
    """Some words of a module: the call of a loader, a library's name, or an import.

    ``library`` is that name, and ``extensions`` are the files that the import would load.
    """

    module: PyModule
    words: str
    library: str = ""
    extensions: tuple[str, ...] = ()


class LoadSites:
    """The search of the modules that are imported so far."""

    def __init__(self, finder: Finder, modules: Mapping[str, Value]) -> None:
        self._finder, self._modules = finder, modules
        self._extensions: dict[str, tuple[str, ...]] = {}

    def in_package(self, sources: Iterable[PyModule]) -> Iterator[LoadSite]:
        """Yield the sites in the modules of one top-level package."""
        texts = {module: module.source.text for module in sources if module.source}
        loaders = [
            module
            for module, text in texts.items()
            if module.names_a_loader or any(word in text for word in _OTHER_LOADERS)
        ]
        for module in loaders:
            yield from (
                LoadSite(module, call) for call in dict.fromkeys(LOAD_CALL.findall(texts[module]))
            )
        ending = _ENDINGS[self._finder.python.format]
        pattern = re.compile(rf"""(?<=["'])[\w./+-]*\w\{ending}(?:\.\d+)*(?=["'])""")
        for module, text in texts.items():
            if loaders and any(f"{ending}{after}" in text for after in ".'\""):
                yield from (LoadSite(module, name, name) for name in pattern.findall(text))
        if texts and self._may_have_more_extensions(next(iter(texts))):
            for module, text in texts.items():
                yield from self._imports_of_extensions(module, text)

    def _may_have_more_extensions(self, module: PyModule) -> bool:
        """Ask the RECORD of a module's package, if it has one. That spares reading much source."""
        distribution = find_distribution(self._finder.files, module.file or "")
        if distribution is None:
            return True
        loaded = {each.file for each in self._modules.values() if isinstance(each, PyModule)}
        paths = distribution.members(rf"^{module.top}/.*(?:\.pyd|\.so)$")
        return any(p not in loaded and (tag_of(p) or base_name(p)[:3] != "lib") for p in paths)

    def _imports_of_extensions(self, module: PyModule, text: str) -> Iterator[LoadSite]:
        package = module.names.get("__package__")
        asked = {line: _modules_in(line) for line in _INNER_IMPORT.findall(text)}
        asked |= {call[0]: [call[1]] for call in _IMPORT_BY_NAME.finditer(text)}
        for words, names in asked.items():
            if paths := self._extensions_of_all(names, package, module.top):
                yield LoadSite(module, words.partition("\n")[0], extensions=paths)

    def _extensions_of_all(self, names: Iterable[str], package: Value, top: str) -> tuple[str, ...]:
        wholes = filter(None, (absolute_name(name, package) for name in names))
        own = (name for name in wholes if name.startswith(f"{top}.") and name not in self._modules)
        return tuple(dict.fromkeys(path for name in own for path in self._extensions_of(name)))

    def _extensions_of(self, name: str) -> tuple[str, ...]:
        """Return the extension modules of its own package that importing a module would add."""
        if name not in self._extensions:
            self._extensions[name] = ()  # it ends a cycle of imports
            spec = self._find(name)
            if spec and spec.file and spec.kind == "extension":
                self._extensions[name] = (spec.file,)
            elif spec and spec.file and spec.kind == "source":
                package = name if spec.folders else name.rpartition(".")[0]
                with contextlib.suppress(FileError):
                    text = read_source(self._finder.files, spec.file)
                    names = _modules_in("\n".join(_OUTER_IMPORT.findall(text)))
                    top = name.partition(".")[0]
                    self._extensions[name] = self._extensions_of_all(names, package, top)
        return self._extensions[name]

    def _find(self, name: str) -> Spec | None:
        parent = name.rpartition(".")[0]
        if isinstance(holder := self._modules.get(parent), PyModule):
            folders = holder.names.get("__path__")
        else:
            folders = spec.folders if parent and (spec := self._find(parent)) else None
        if not isinstance(folders, list | tuple):
            return None
        return self._finder.find(name, [folder for folder in folders if isinstance(folder, str)])


def _modules_in(statements: str) -> list[str]:
    """Return the names that some import statements may import as modules."""
    imports = imports_in(statements)
    inner = (
        f"{i.module}{'' if i.module.endswith('.') else '.'}{i.name}" for i in imports if i.name
    )
    return [*(each.module for each in imports), *inner]
