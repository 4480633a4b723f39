"""Which loads the source leads to. The real interpreter's memory map is the judge."""

import sysconfig
import textwrap
from pathlib import Path

import pytest

from tests.python.venvs import BROKEN
from tests.support.cli import only, rules, symsim_cli

HEAD = "import contextlib, ctypes, glob, importlib, os, pathlib, platform, sys, typing\n"
HERE = "here = os.path.dirname(os.path.abspath(__file__))\n"


def install(venv, source):
    venv.package("pkg", HEAD + HERE + textwrap.dedent(source))


SOURCES = {
    "platform": "if sys.platform == 'win32':\n from . import _bad\nelse:\n from . import _a",
    "system": "if platform.system() in ('Darwin', 'Windows') or os.name == 'nt': import pkg._bad",
    "version": "if sys.version_info[:2] < (3, 8):\n from . import _bad\nelse:\n from . import _a",
    "type checking": "if typing.TYPE_CHECKING:\n from . import _bad\nelse:\n from . import _a",
    "flag": "LINUX = sys.platform.startswith('linux')\nif not LINUX:\n from . import _bad",
    "rebound flag": "x = True\nif os.sep == '/':\n x = False\nif x:\n from . import _bad",
    "variable": "if os.environ.get('UNSET', '0') == '1':\n from . import _bad",
    "function not called": "def later():\n from . import _bad",
    "function called": "def f():\n from . import _a\ndef g():\n f()\ng()",
    "early return": "def f():\n if os.name == 'posix':\n  return\n from . import _bad\nf()",
    "docstring": 'def f():\n """\nfrom . import _bad\n"""\nx = """\nimport pkg._bad\n"""',
    "brackets": "from . import (\n_a,  # why, not\n_b as b,\n)",
    "class body": "class A:\n    from . import _a\n    def f(self):\n        from . import _bad",
    "method": "class L:\n def __init__(s, p):\n  s.p = p\n def go(s):\n  ctypes.CDLL(s.p)\n"
    "L(here + '/lib/libone.so').go()",
    "import_module": "for n in ['a', 'b']:\n importlib.import_module('._%s' % n, __name__)",
    "global preload": "ctypes.CDLL(os.path.join(here, 'lib', 'libone.so'), ctypes.RTLD_GLOBAL)\n"
    "from . import _bad",
    "alias": "from ctypes import cdll as c\nc.LoadLibrary('{}/lib/libone.so'.format(here))",
    "glob": "for p in sorted(glob.glob(here + '/lib/*.so*')):\n ctypes.CDLL(p)",
    "listdir": "names = []\nfor n in os.listdir(here + '/lib'):\n if n.endswith('.2'):\n"
    "  names.append(n)\n[ctypes.CDLL(f'{here}/lib/{n}') for n in names]",
    "pathlib": "ctypes.CDLL(str(next(pathlib.Path(__file__).resolve().parent.rglob('libt*'))))",
    "context manager": "@contextlib.contextmanager\ndef lazy():\n sys.setdlopenflags(os.RTLD_NOW)\n"
    " ctypes.CDLL(here + '/lib/libone.so', mode=os.RTLD_GLOBAL)\n yield\n"
    "with lazy():\n from . import _bad",
    "absent option": "try:\n import absent\nexcept ImportError:\n from . import _a\n"
    "else:\n from . import _bad",
    "suppress": "with contextlib.suppress(ImportError):\n import absent\n from . import _bad",
    "find_spec": "import importlib.util\nif importlib.util.find_spec('absent'):\n import pkg._bad",
    "alternative": "try:\n from . import _bad\nexcept ImportError:\n from . import _a",
    "cpu loop": "for n in ('_bad', '_a'):\n try:\n  __import__('pkg.' + n)\n  break\n"
    " except ImportError:\n  pass",
    "cpu flags": "try:\n from . import _fast_avx512\n ok = True\nexcept ImportError:\n ok = False\n"
    "if not ok:\n from . import _fast_sse2",
    "retry": "try:\n from . import _bad\nexcept ImportError:\n"
    " ctypes.CDLL(here + '/lib/libone.so', os.RTLD_GLOBAL)\n from . import _bad",
    "match": "match sys.platform:\n case 'darwin':\n  import pkg._bad\n case _:\n  import pkg._a",
    "lazy library": "class L:\n def __getattr__(s, name):\n  try:\n   return {}[name]\n"
    "  except KeyError:\n   return ctypes.CDLL(here + '/lib/libone.so')\n"
    "lib = L()\nlib.f.argtypes = []",
    "marker": "globals()\ntry:\n from . import _gpu\n import pkg._bad\nexcept ImportError:\n pass",
    "map": "list(map(ctypes.CDLL, [here + '/lib/libone.so']))",
    "decorator": "def once(f):\n f()\n@once\ndef load():\n from . import _a",
    "importing decorator": "def d(f):\n from . import _a\n return f\n@d\ndef g(): pass",
    "exec": "exec('from . import _a')",
    "json": "import json\nctypes.CDLL(here + json.loads('[\"/lib/libone.so\"]')[0])",
    "iter_modules": "import pkgutil\nfor m in pkgutil.iter_modules(__path__):\n"
    " if len(m.name) == 2:\n  importlib.import_module('pkg.' + m.name)",
    "star": "__all__ = ['_a']\nfrom . import *",
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_loads_are_those_of_the_real_import(stocked, source):
    loads_as_the_real_import(stocked, source)


def loads_as_the_real_import(stocked, source):
    install(stocked, source)
    real = stocked.really("pkg", "report")
    assert real.returncode == 0, real.stderr
    assert sorted(stocked.loaded("pkg")) == sorted(real.stdout.split())
    assert rules(stocked.load("pkg").check()) == []


def test_source_is_never_run(stocked):
    install(stocked, "open(here + '/ran', 'w').close()\nos.system('touch ' + here + '/ran')")
    stocked.load("pkg").check()
    assert not (stocked.site / "pkg/ran").exists()


def test_local_preload_does_not_supply_symbols(stocked):
    install(stocked, "ctypes.CDLL(here + '/lib/libone.so')\nfrom . import _bad")
    assert rules(stocked.judge("pkg")) == ["unresolved-symbol"]


@pytest.mark.parametrize(
    "source",
    [
        "try:\n from . import _bad\nexcept ImportError as e:\n raise RuntimeError('no') from e",
        "try:\n from . import _bad\nexcept ImportError:\n _bad = None\n"
        "if _bad is None:\n raise ImportError('no')",
        "try:\n from . import _bad\nexcept KeyError:\n pass",
        "if os.cpu_count() > 1:\n from . import _bad\nelse:\n from . import _fast_avx512",
    ],
    ids=["raised again", "raised later", "other exception", "every branch"],
)
def test_failure_that_still_ends_the_import_is_an_error(stocked, source):
    install(stocked, source)
    assert not stocked.judge("pkg").ok


def test_own_library_with_a_python_fallback_is_a_warning(stocked):
    install(stocked, "try:\n from . import _bad\nexcept ImportError:\n from . import slow")
    assert only(stocked.judge("pkg"), "unresolved-symbol").severity == "warning"


def test_another_packages_library_may_be_optional(stocked):
    install(stocked, "")
    report = stocked.judge("other")
    assert rules(report) == []
    assert any("can do without" in line for line in report.assumptions)


def test_failure_behind_an_unknown_test_is_an_assumption(stocked):
    install(stocked, "if os.cpu_count() < 0:\n from . import _bad")
    report = stocked.judge("pkg")
    assert rules(report) == []
    assert any("_bad" in line for line in report.assumptions)


def test_unreadable_load_is_an_assumption_and_the_user_can_name_it(stocked):
    install(stocked, "ctypes.CDLL(eval('here') + '/lib/libone.so', 256)\nfrom . import _bad")
    assert any("__init__.py:3" in line for line in stocked.load("pkg").check().assumptions)
    named = ("--open-global", stocked.site / "pkg/lib/libone.so")
    assert symsim_cli("import", "pkg", "--python", stocked.python, *named).code == 0


def test_literal_name_given_to_a_native_loader_is_found(stocked):
    install(stocked, "from . import _a\n_a.load_op_library(_a.path_of('lib/libone.so'))")
    assert stocked.loaded("pkg") == ["_a", "libone"]


def test_extension_that_another_names_is_taken_to_be_imported(stocked):
    install(stocked, "from . import _names")
    assert stocked.loaded("pkg") == ["_names", "_b"]


def test_package_that_imports_its_own_name_again_means_its_extension(venv):
    venv.extension("vision/vision", BROKEN)
    again = "sys.path.insert(0, eval('here'))\ndel_ = sys.modules.pop('vision')\nimport vision"
    venv.package("vision", HEAD + HERE + again)
    assert rules(venv.judge("vision")) == ["unresolved-symbol"]


def test_use_of_a_lazy_submodule_imports_it(stocked):
    install(stocked, "def __getattr__(name):\n return importlib.import_module('pkg.' + name)")
    stocked.write("user.py", "import pkg as p\nName = p._a.__name__")
    assert stocked.loaded("user") == stocked.really("user", "report").stdout.split() == ["_a"]


def test_check_on_state_that_is_not_followed_does_not_end_a_module(stocked):
    source = "seen = {}\neval('seen.setdefault(1)')\n"
    source += "if not seen:\n import os; raise ValueError\nimport pkg._a"
    install(stocked, source)
    stocked.write("user.py", "try:\n import pkg\nexcept Exception:\n pass")
    assert stocked.loaded("user") == stocked.really("user", "report").stdout.split() == ["_a"]


@pytest.mark.parametrize("hook", ["sitecustomize.py", "start.pth", "pkg/__init__.py"])
def test_preload_at_start_up_or_with_an_unreadable_path_is_no_alarm(venv, hook):
    if Path(sysconfig.get_path("stdlib"), hook).exists():
        pytest.skip("this Python has a sitecustomize of its own, which comes first")
    library = venv.library("pkg/lib/libown.so")
    venv.extension("pkg/_core", needs=[library])
    venv.package("pkg")
    path = f"eval({repr(str(library))!r})" if hook.startswith("pkg") else repr(str(library))
    venv.write(hook, f"import ctypes; ctypes.CDLL({path})")
    assert rules(venv.judge("pkg._core")) == []


def test_an_unreadable_load_is_not_blamed_for_a_library_that_is_gone(venv):
    library = venv.library("pkg/lib/libown.so")
    core = venv.extension("pkg/_core", needs=[library])
    venv.package("pkg", "import ctypes; ctypes.CDLL(eval('None'))\nfrom . import _core")
    venv.record("pkg", "1.0")
    library.unlink()
    assert only(venv.judge("pkg"), "missing-library").paths[0] == str(core)


def test_library_with_no_entry_point_cannot_be_imported(venv):
    venv.library("plain.so")
    assert only(venv.judge("plain"), "missing-export").symbols == ("PyInit_plain",)


def test_newer_syntax_costs_no_import(stocked):
    source = """
        type Pair[T] = tuple[T, T]
        def first[T](pair: Pair[T]) -> T:
            from . import _a
            return f"{pair["x"]}"
        first(())
        try:
            some future $yntax
            from . import _b
        except A, B:
            pass
    """
    install(stocked, source)
    assert stocked.loaded("pkg") == ["_a", "_b"]


@pytest.mark.parametrize(
    "source",
    [
        "while True:\n import os",
        "def f():\n import os\n f(); f(); f()\nf()",
        "x = 'a'\nfor i in range(999):\n import os\n x = x + x.replace('a', x) + '%999999999s' % x",
        "x = ()\nfor i in range(999):\n import os\n x = (x, x)\n {x: 1}, x == x, 9 ** 9 ** 9",
        "x = [1]\nfor i in range(999):\n import os\n x += x",
        "if " + "(" * 5000 + "1" + ")" * 5000 + ": import os",
        "import os; x = " + "+".join(["1"] * 50_000),
    ],
    ids=["loop", "recursion", "text", "nesting", "list", "brackets", "sum"],
)
def test_runaway_source_is_bounded(stocked, source):
    install(stocked, source + "\nfrom . import _a")
    assert stocked.loaded("pkg") == ["_a"]
