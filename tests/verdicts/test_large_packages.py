"""The size of a package must not decide the verdict of its import."""

import pytest

from tests.python.venvs import BROKEN
from tests.support.cli import rules

LOADS = {
    "ctypes": 'import ctypes\ndef load():\n    return ctypes.CDLL("{library}")\n',
    "a computed name": (
        'import ctypes\ndef load(parts=("{library[0]}", "{library_end}")):\n'
        '    return ctypes.CDLL("".join(parts))\n'
    ),
    "an extension": "def load():\n    from . import _native\n",
    "its wrapper": "def load():\n    from ._wrapper import _native\n",
    "by name": 'import importlib\ndef load():\n    importlib.import_module("pkg._native")\n',
}
TABLE = """
from . import _loader
class Backend:
    def start(self):
        return _loader.load()
ALL = {"x": Backend()}
def setup():
    return ALL["x"].start()
"""
USES = {
    "a call": "handle = _table.setup()",
    "an alias": "from ._table import setup as begin\nbegin()",
    "a class body": "class Api:\n    handle = _table.setup()",
    "a decorator": "def ready(f):\n    _table.setup()\n    return f\n@ready\ndef f(): pass",
    "a guarded call": "try:\n    _table.setup()\nexcept Exception:\n    pass",
    "no call": "later = [_table.setup]\nlen(later)",
}


def large_package(venv, load, use, *, is_broken):
    """Its first thousands of statements use up any budget."""
    library = "libgone.so.1" if is_broken else "libm.so.6"
    venv.extension("pkg/_native", BROKEN if is_broken else "")
    venv.write("pkg/_wrapper.py", "from . import _native")
    venv.write("pkg/_loader.py", LOADS[load].format(library=library, library_end=library[1:]))
    venv.write("pkg/_table.py", TABLE)
    venv.write("pkg/util.py", "".join(f"def u{n}(x):\n    return x\n" for n in range(50)))
    padding = "".join(f"v{n} = util.u{n % 50}({n})\n" for n in range(4000))
    venv.package("pkg", f"from . import _table, util\n{padding}{use}\n")


@pytest.mark.parametrize("is_broken", [True, False], ids=["broken", "sound"])
@pytest.mark.parametrize("load", LOADS)
def test_each_kind_of_load_is_found(venv, load, is_broken):
    large_package(venv, load, USES["a call"], is_broken=is_broken)

    assert venv.judge("pkg").verdict == ("fail" if is_broken else "pass")


@pytest.mark.parametrize("use", USES)
def test_each_way_to_a_load_is_followed(venv, use):
    large_package(venv, "ctypes", USES[use], is_broken=True)

    assert venv.judge("pkg").verdict != "incomplete"


def test_a_broken_library_with_too_many_ways_to_it_is_no_pass(venv):
    chain = "".join(f"def f{n + 1}():\n    return f{n}()\n" for n in range(150))
    large_package(venv, "ctypes", f"f0 = _table.setup\n{chain}f150()", is_broken=True)

    report = venv.judge("pkg")

    assert (report.verdict, rules(report)) == ("incomplete", [])
    assert "libgone.so.1" in str(report) and "_loader.py:3" in str(report)


def test_a_loader_that_is_too_long_to_follow_still_opens_its_argument(venv):
    loop = "    [[[0 for k in range(9)] for m in range(90)] for n in range(90)]\n"
    venv.write("helper.py", f"import ctypes\ndef dlopen(name):\n{loop}    ctypes.CDLL(name)\n")
    venv.package("pkg", "import helper\nhelper.dlopen('libgone.so.1')")

    assert rules(venv.judge("pkg")) == ["missing-library"]
