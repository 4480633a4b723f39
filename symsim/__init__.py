"""Simulates the loader: which libraries load, what each symbol binds to, and what to fix.

Start with ``check`` for a report, or ``load`` for a process to explore. Nothing that is inspected
is ever run or loaded. The names in ``__all__`` are public, and nothing else is.
"""

import lazy_loader as _lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
