"""Simulates the loader: which libraries load, what each symbol binds to, and what to fix.

Start with ``check`` for a report, or ``load`` for a process to explore. Nothing that is inspected
is run or loaded, except by ``run``. The names in ``__all__`` are public, and nothing else is.
"""

from symsim._model import display as _display
from symsim._version import __version__ as __version__


def _find_services() -> object:
    from symsim._api import display

    return display


_display.find_services = _find_services


def __getattr__(name: str) -> object:
    # Importing the package imports nothing from outside it, so that the command can first take the
    # folders under inspection off sys.path. The first use of a name replaces this function.
    import sys

    import lazy_loader

    attached = lazy_loader.attach_stub(__name__, __file__)
    globals().update(zip(("__getattr__", "__dir__", "__all__"), attached, strict=True))
    return getattr(sys.modules[__name__], name)


def __dir__() -> object:
    return __getattr__("__all__")
