"""The commands with which other languages' package managers compile a native module again."""

from __future__ import annotations

import re

_NPM_PACKAGE = r"/node_modules/((?:@[\w.-]+/)?\w[\w.-]*)/(?!.*node_modules/)"
# Where each manager keeps a package's module, and its command. {} stands for the package.
_MANAGERS = {
    _NPM_PACKAGE + r"(?:build|lib/binding)/.*\.node": "npm rebuild {}",
    _NPM_PACKAGE + r".*\.node": "npm install",  # a prebuilt one, which only needs its dependencies
    r"/gems/(\w[\w-]*?)-\d[\w.]*/(?!.*gems/).*\.so": "gem pristine {}",
    r"library(?:/[\d.]+)?/(\w[\w.]*)/libs/[^/]+\.so": 'Rscript -e install.packages("{}")',
    r"/auto/(\w[\w/]*)/\w+\.so": "cpan -f -i {}",
}


def rebuild_command(path: str) -> tuple[str, ...]:
    """Return the command for the package that a module is in; none if it is in no such package."""
    for pattern, command in _MANAGERS.items():
        if match := re.search(pattern + "$", path):
            name = match[1] if match[1].startswith("@") else match[1].replace("/", "::")
            return tuple(word.format(name) for word in command.split())
    return ()
