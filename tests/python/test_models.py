"""The follower's models of Python and its standard library. The real interpreter is the judge."""

import pytest

from tests.python.test_following import install, loads_as_the_real_import
from tests.python.venvs import BROKEN
from tests.support.cli import only, rules

# Each sets ``x``. The import must get _a if that is true, and _b if it is not.
TESTS = {
    "remainder": "x = 7 % 2",
    "bool": "x = bool([])",
    "any": "x = any(n == 'b' for n in 'ab')",
    "all": "x = all([1, 0])",
    "next": "x = next(iter([]), 0)",
    "filter": "x = list(filter(None, [0, '']))",
    "filter by a function": "x = list(filter(lambda n: n > 1, [1, 2]))",
    "isinstance": "x = isinstance(here, (int, str))",
    "isinstance of a path": "x = isinstance(here, pathlib.Path)",
    "bool is an int": "x = isinstance(True, int)",
    "dir": "x = 'add_dll_directory' in dir(os)",
    "dir of site": "import site\nx = 'getsitepackages' in dir(site)",
    "items": "x = [k for k, v in {'a': 0, 'b': 1}.items() if v] == ['b']",
    "dict comprehension": "x = {n: 0 for n in 'ab'}['b']",
    "count": "x = [1, 2].count(3)",
    "annotated": "x: int = 0",
    "keywords": "def f(a=0, **rest):\n return a and rest['b']\nx = f(**{'a': 1, 'b': 1})",
    "return from a loop": "def f():\n for n in (0, 1, 0):\n  if n:\n   return n\nx = f()",
    "while": "x = 1\nwhile True:\n x = 0\n break\nelse:\n x = 1",
    "alternatives": "match sys.platform:\n case 'aix' | 'linux':\n  x = 1\n case _:\n  x = 0",
    "missing attribute": "try:\n x = getattr(os, 'add_dll_directory')\n"
    "except AttributeError:\n x = 0",
    "uname": "x = platform.uname().system == os.uname().sysname == 'Linux'",
    "sysconfig": "import sysconfig\nx = here.startswith(sysconfig.get_path('purelib'))",
    "suffix": "import sysconfig\nx = sysconfig.get_config_var('EXT_SUFFIX').endswith('.pyd')",
    "frame": "def f():\n return sys._getframe(1).f_globals['__name__']\nx = f() == 'pkg'",
    "inspect": "import inspect\nx = inspect.getfile(inspect.currentframe()) == __file__",
    "parents": "x = pathlib.Path(__file__).parents[0].name == 'pkg'",
    "walk": "x = [n for _, _, names in os.walk(here) for n in names if n == 'libone.so']",
    "no folder": "try:\n x = os.listdir(here + '/absent')\nexcept FileNotFoundError:\n x = 0",
    "no distribution": "import importlib.metadata as m\ntry:\n x = m.version('absent')\n"
    "except m.PackageNotFoundError:\n x = 0",
    "cache": "import functools\n@functools.lru_cache(1)\ndef f():\n return 0\nx = f()",
}

LOADS = {
    "manager": "class M:\n def __enter__(s):\n"
    "  ctypes.CDLL(here + '/lib/libone.so', os.RTLD_GLOBAL)\n"
    " def __exit__(s, *e):\n  from . import _a\nwith M():\n from . import _bad",
    "swallowing manager": "class M:\n def __enter__(s):\n  pass\n def __exit__(s, *e):\n"
    "  return True\nwith M():\n import absent\n from . import _bad\nfrom . import _a",
    "subclass of CDLL": "class L(ctypes.CDLL):\n pass\nL(here + '/lib/libone.so')",
    "working folder": "os.chdir(here + '/lib')\nctypes.CDLL('./libone.so')",
    "alias": "from os import chdir as cd\ncd(here + '/lib')\nctypes.CDLL('./libone.so')",
    "item of a loader": "ctypes.cdll[here + '/lib/libone.so']",
    "attribute of a loader": "getattr(ctypes.cdll, here + '/lib/libone.so')",
    "compiled text": "exec(compile('from . import _a', 'text', 'exec'))",
    "working folder restored": "old = os.getcwd()\nos.chdir(here)\nos.chdir(old)\n"
    "if os.path.exists('lib/libone.so'):\n from . import _bad",
    "spec of a file": "import importlib.util as u\n"
    "u.module_from_spec(u.spec_from_file_location('_a', glob.glob(here + '/_a.*so')[0]))",
    "loader of a file": "from importlib.machinery import ExtensionFileLoader as L\n"
    "L('_a', glob.glob(here + '/_a.*so')[0]).load_module()",
    "finder of a folder": "import importlib.util as u, importlib.machinery as m\n"
    "f = m.FileFinder(here, (m.ExtensionFileLoader, m.EXTENSION_SUFFIXES))\n"
    "u.module_from_spec(f.find_spec('_a'))",
    "new path": "sys.path = [here, *sys.path]\nimport _a",
    "extended path": "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)\n"
    "from . import _a",
    "raised again": "try:\n try:\n  import absent\n except ImportError as e:\n  raise e\n"
    "except ImportError:\n from . import _a",
}
CHOICE = "\nif x:\n from . import _a\nelse:\n from . import _b"
SOURCES = {name: source + CHOICE for name, source in TESTS.items()} | LOADS


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_the_model_leads_to_the_real_loads(stocked, source):
    loads_as_the_real_import(stocked, source)


UNSURE = {
    "setdefault": "d = {}\nd.setdefault('k', 0)\nif d.setdefault('k', 1):\n from . import _bad",
    "globals": "x = 1\nglobals().update(x=0)\nif x:\n from . import _bad",
    "extended": "x = []\nx += [1]\nif not x:\n from . import _bad",
    "a name with no model": "if 'getpid' not in dir(os):\n from . import _bad",
    "computed folder": "os.chdir(os.path.commonprefix([here]))\nctypes.CDLL('lib/libone.so')",
    "visited folder": "with contextlib.chdir(here):\n ctypes.CDLL('lib/libone.so')",
}


@pytest.mark.parametrize("source", UNSURE.values(), ids=UNSURE)
def test_what_is_not_known_raises_no_alarm(stocked, source):
    install(stocked, source)
    assert stocked.really("pkg").returncode == 0
    assert rules(stocked.load("pkg").check()) == []


@pytest.mark.parametrize("mode", ["RTLD_GLOBAL", "RTLD_LOCAL"])
def test_an_unreadable_load_supplies_symbols_only_if_it_may_be_global(stocked, mode):
    loop = f"for each in os.scandir(here + '/lib'):\n ctypes.CDLL(each.path, os.{mode})"
    install(stocked, f"{loop}\nfrom . import _bad")
    assert rules(stocked.judge("pkg")) == ["unresolved-symbol"] * (mode == "RTLD_LOCAL")


def test_an_unreadable_load_does_not_make_global_what_is_seen_to_be_opened_local(stocked):
    unread = "ctypes.CDLL(eval('None'), os.RTLD_GLOBAL)"
    install(stocked, f"{unread}\nctypes.CDLL(here + '/lib/libone.so')\nfrom . import _bad")
    assert rules(stocked.judge("pkg")) == ["unresolved-symbol"]


def test_an_unreadable_load_does_not_supply_what_no_library_has(venv):
    venv.library("pkg/libuser.so", "int gone(void); int use(void) { return gone(); }")
    venv.extension("pkg/_bad", BROKEN)
    install(venv, "ctypes.CDLL(eval('None'), os.RTLD_GLOBAL)\nfrom . import _bad")
    assert only(venv.judge("pkg"), "unresolved-symbol").symbols == ("gone",)


PRELOADS = {
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass L:\n path: str = 'absent'\n"
    " def __post_init__(self):\n  ctypes.CDLL(self.path, os.RTLD_GLOBAL)\n"
    "L(here + '/lib/libone.so')",
    "relative link": "os.symlink('libone.so', here + '/lib/libnew.so')\n"
    "ctypes.CDLL(here + '/lib/libnew.so', os.RTLD_GLOBAL)",
    "copy into a folder": "import shutil\nshutil.copy(here + '/lib/libone.so', here)\n"
    "ctypes.CDLL(here + '/libone.so', os.RTLD_GLOBAL)",
}


@pytest.mark.parametrize("source", PRELOADS.values(), ids=PRELOADS)
def test_a_preload_counts_before_the_first_real_import(stocked, source):
    install(stocked, f"{source}\nfrom . import _bad")
    assert rules(stocked.load("pkg").check()) == []
    assert stocked.really("pkg").returncode == 0
