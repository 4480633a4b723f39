"""Each kind of code that the follower once passed over in silence, or trusted wrongly."""

import ast
import re

import pytest

import symsim
from symsim._python.follow.newer_syntax import respell
from tests.python.test_following import install
from tests.python.test_soundness_fuzz import newest_python
from tests.python.venvs import BROKEN, words
from tests.support.cli import only, rules
from tests.support.tools import run

BAD = "ctypes.CDLL(here + '/lib/libabsent.so')"

FOUND = {
    "long loop": "def f():\n t = {}\n for i in range(256):\n  t[chr(i)] = str(i)\n"
    " from . import _bad\nf()",
    "long while": "def f():\n i = 0\n while i < 9999:\n  i += 1\n from . import _bad\nf()",
    "idle calls": "def f(n):\n return importlib.import_module(n)\n"
    + "f('os')\n" * 40
    + "f('pkg._bad')",
    "deep calls": "".join(f"def f{i}():\n f{i + 1}()\n" for i in range(9))
    + "def f9():\n from . import _bad\nf0()",
    "if in a class": "class A:\n    if True:\n        from . import _bad",
    "odd indent": "class A:\n   from . import _bad",
    "one-line class": "class A: from . import _bad",
    "assert": f"assert {BAD}",
    "except star": "try:\n from . import _bad\nexcept* ValueError:\n pass",
    "index": f"typing.Optional[type({BAD})]",
    "no space": "from.import _bad",
    "repeated list": "for n in ['os'] * 2 + ['pkg._bad']:\n importlib.import_module(n)",
    "method": f"class B:\n def start(self):\n  self.go()\n"
    f" def go(self):\n  {BAD}\nb = B()\nb.start()",
    "table": f"def a():\n {BAD}\ntable = {{'linux': a}}\ntable[sys.platform]()",
    "partial": "import functools\nf = functools.partial(ctypes.CDLL, mode=1)\nf('libabsent.so')",
    "foreign decorator": "import other_helpers\n@other_helpers.call\ndef f():\n from . import _bad",
    "first column": "if (True and\nTrue):\n from . import _bad",
    "first column in a function": "def f():\n x = (1 and\n2)\n from . import _bad\nf()",
    "write near a loader": f"class C:\n on = False\nC.on = True\nif C.on:\n {BAD}",
}


@pytest.fixture(autouse=True)
def _helpers(stocked):
    stocked.write("other_helpers.py", "def call(f):\n f()\ndef empty(held):\n held.clear()")


@pytest.mark.parametrize("source", FOUND.values(), ids=FOUND)
def test_load_is_found(stocked, source):
    install(stocked, source)
    assert not stocked.judge("pkg").ok


def test_declared_encoding_is_used(stocked):
    source = b"# coding: latin-1\nif 1:\n    caf\xe9 = 1\n    from . import _bad\n"
    stocked.package("pkg").write_bytes(source)
    assert not stocked.judge("pkg").ok


STALE = {
    "attribute": "class C:\n on = True\nC.on = False\nif C.on:",
    "pop": "d = {'k': 1}\nd.pop('k')\nif 'k' in d:",
    "clear": "names = [1]\nnames.clear()\nfor _ in names:",
    "del": "d = {'k': 1}\ndel d['k']\nif d:",
    "alias": "d = {'k': 1}\ne = d\ne['k'] = 0\nif d['k']:",
    "helper": "import other_helpers\nd = [1]\nother_helpers.empty(d)\nif d:",
    "method": "class C:\n on = 1\n def off(s):\n  s.on = 0\nc = C()\nc.off()\nif c.on:",
    "later rebinding": "a = False\nb = a\na = True\nif b:",
    "unknown branch": "class C:\n on = False\nif os.getpid() < 0:\n import os; C.on = True\n"
    "if C.on:",
    "unforeseen exception": "ok = False\ntry:\n int('x'); ok = True\n"
    "except ValueError:\n pass\nif ok:",
}


@pytest.mark.parametrize("load", [BAD, "from . import _bad"], ids=["ctypes", "extension"])
@pytest.mark.parametrize("source", STALE.values(), ids=STALE)
def test_stale_value_is_not_trusted(stocked, source, load):
    stocked.package("pkg", f"import os{', ctypes' * (load == BAD)}\nhere = ''\n{source}\n {load}")
    assert rules(stocked.judge("pkg")) == []


# The line marked "here" is the one to be named.
NAMED = {
    "computed module": "importlib.import_module(os.path.commonprefix(['pkg._bad']))  # here",
    "callback": "def f(x):\n from . import _bad\nsorted([1], key=f)  # here",
    "unknown key": "def f():\n from . import _bad\n{True: f}[os.getpid() > 0]()  # here",
    "too deep": "def f(n):  # here\n if n:\n  return f(n - 1)\n from . import _bad\nf(50)",
    "endless": "i = 0\nwhile True:  # here\n i += 1\n if i > 9999:\n  from . import _bad",
    "unknown test": "if os.getpid() > 0:\n from . import _bad  # here",
    "coroutine": "import asyncio\nasync def f():  # here\n from . import _bad\nasyncio.run(f())",
    "subclass hook": "class A:\n def __init_subclass__(cls):\n  from . import _bad\n"
    "class B(A):  # here\n pass",
    "raise": "raise RuntimeError('no')  # here",
    "no syntax": "if some future $yntax:  # here\n import pkg._bad",
}


@pytest.mark.parametrize("source", NAMED.values(), ids=NAMED)
def test_place_that_is_not_followed_is_named(stocked, source):
    install(stocked, source)
    lines = (stocked.site / "pkg/__init__.py").read_text().split("\n")
    line = next(number for number, text in enumerate(lines, 1) if text.endswith("# here"))
    assert stocked.really("pkg").returncode
    assumptions = stocked.load("pkg").check().assumptions
    assert any(re.search(rf"pkg/__init__.py:{line}\b", each) for each in assumptions), assumptions


def test_skipped_code_that_cannot_load_is_not_mentioned(stocked):
    install(stocked, "def f(x):\n import os\n return x\nsorted([1], key=f)\nT = {'f': f}")
    assert not any("pkg/" in line for line in stocked.judge("pkg").assumptions)


def test_unexamined_code_that_reaches_no_load_is_not_mentioned(stocked):
    install(stocked, "def f(x):\n return x\n" + "".join(f"v{n} = f({n})\n" for n in range(9000)))
    assert not any("pkg/__init__.py:" in line for line in stocked.judge("pkg").assumptions)


@pytest.mark.parametrize(
    "source,name",
    [
        ("path = find_library('absent')\nif not path:\n raise ImportError('no')", "libabsent.so"),
        (
            "def load():\n for name in ('absent', 'absent2'):\n  if path := find_library(name):\n"
            "   return ctypes.CDLL(path)\n raise RuntimeError('no')\nlib = load()",
            "libabsent.so",
        ),
        ("if not os.path.isfile(here + '/libgone.so.1'):\n raise OSError('no')", "libgone.so.1"),
    ],
    ids=["find_library", "several names", "isfile"],
)
def test_raise_for_want_of_a_library_is_a_missing_library(stocked, source, name):
    install(stocked, "from ctypes.util import find_library\n" + source)
    message = only(stocked.judge("pkg"), "missing-library").message
    assert f"{name}, which __init__.py looks for" in message


def test_library_that_is_sought_and_done_without_is_no_alarm(stocked):
    source = (
        "import ctypes.util\nif path := ctypes.util.find_library('absent'):\n ctypes.CDLL(path)"
    )
    install(stocked, source)
    assert rules(stocked.judge("pkg")) == []


def test_find_library_answers_as_the_real_one(stocked):
    names = ["c", "m", "z", "stdc++", "dl", "crypt", "ncurses", "ssl"]
    source = f"import ctypes.util\nfor n in {names}:\n ctypes.CDLL(ctypes.util.find_library(n))"
    install(stocked, source)
    ask = f"import ctypes.util as u; print(*filter(None, map(u.find_library, {names})))"
    real = run(stocked.python, "-c", ask).stdout.split()
    steps = stocked.load("pkg")._scenario.simulation.recipe.steps
    assert [step.name for step in steps if step.source] == real


def test_return_behind_two_unknown_tests_puts_the_rest_in_doubt(stocked):
    source = "def f():\n if os.getpid():\n  if os.getppid():\n   return\n from . import _bad\nf()"
    install(stocked, source)
    assert rules(stocked.judge("pkg")) == []


def test_main_module_is_always_there(stocked):
    install(stocked, "import __main__ as main\nfrom __main__ import __doc__")
    assert rules(stocked.judge("pkg")) == []


def test_attempt_that_finds_no_file_yields_to_one_that_does(venv):
    venv.library("pkg/libown.so", needs=[venv.shop.library("gone/libgone.so")])
    retry = "try:\n ctypes.CDLL('libown.so')\nexcept OSError:\n ctypes.CDLL(here + '/libown.so')"
    install(venv, retry)
    assert "libgone.so" in only(venv.judge("pkg"), "missing-library").message


def test_deleted_module_of_a_package_that_makes_names_is_missing(venv):
    module = venv.extension("pkg/_core")
    venv.package("pkg", "globals()['a'] = 1\nfrom . import _core")
    venv.record("pkg", "1.0")
    module.unlink()
    assert "is gone" in words(only(venv.judge("pkg"), "missing-module"))


def test_accelerator_that_fails_is_a_warning(venv):
    venv.extension("pkg/_speedups", BROKEN)
    venv.package("pkg", "try:\n from ._speedups import f\nexcept ImportError:\n f = None")
    assert only(venv.judge("pkg"), "unresolved-symbol").severity == "warning"


def test_other_visual_cpp_runtime_is_not_offered(win):
    needed = win.import_library("msvcr120.dll", "f")
    app = win.exe("dist/a.exe", "IMPORT int f(void); int main() { return f(); }", needs=[needed])
    win.dll("dist/msvcr100.dll", "EXPORT int f(void) { return 0; }")
    report = symsim.load(app, system=symsim.System()).check(notes=True)
    assert report.findings
    assert not any("msvcr100" in words(finding) for finding in report.findings)


def test_start_up_code_of_a_loose_site_folder_is_followed(venv):
    library = venv.library("private/libown.so")
    venv.extension("_core", needs=[library])
    code = "import ctypes, private; ctypes.CDLL(private.__path__[0] + '/libown.so')"
    venv.write("own.pth", code)
    assert venv.really("_core").returncode == 0
    loose = venv.site.rename(venv.shop / "loose")
    assert rules(symsim.check(loose)) == []


NEWER = [
    ("def f[\n T: int = str,\n *U,\n](x: T): pass\nb", "def f(x: T): pass\nb"),
    ("class A[T](B[T]): pass", "class A(B[T]): pass"),
    ("type A[T] = list[T]\ntype(a)", "A = ... if 1 else list[T]\ntype(a)"),
    ("try: pass\nexcept A, b.C: pass", "try: pass\nexcept (A, b.C): pass"),
    ("try: pass\nexcept* A, B: pass", "try: pass\nexcept* (A, B): pass"),
    ('f"a{b["c"]}{{" "d"', '"".join(["a", str(b["c"]), "{", "", "d"])'),
    ('f"{\n a # }\n!r:{w}}"\nb', '"".join(["", format(a, str(w)), ""])\nb'),
    ("t'{a}'", 'format("".join(["", str(a), ""]))'),
    ("[*a for a in b]", "[*format(a for a in b)]"),
    ("lazy from a import b\nlazy = 1", "from a import b\nlazy = 1"),
]


@pytest.mark.parametrize("newer,older", NEWER)
def test_newer_syntax_is_respelled_line_for_line(newer, older):
    text, _lazy = respell(newer)
    assert ast.dump(ast.parse(text)) == ast.dump(ast.parse(older))
    assert text.count("\n") == newer.count("\n")


@pytest.mark.parametrize(
    "source",
    [
        "def load[\n T,\n](x: T):\n from . import _bad\nload(1)",
        'try:\n from . import _bad\nexcept ImportError as e:\n raise ImportError(f"no: {\n e\n}")',
        'try:\n from . import _bad\nexcept ImportError:\n print(f"{os.environ["A"]}", "b")\n raise',
        'importlib.import_module(f"pkg.{"_bad"}")',
    ],
)
def test_load_near_syntax_of_a_newer_python_is_found(shop, source):
    python, version = newest_python()
    if version < (3, 12):
        pytest.skip("there is no Python 3.12 or later")
    shop.library("pkg/_bad.so", BROKEN + "void PyInit__bad(void) {}", soname=False)
    shop.write("pkg/__init__.py", "import importlib, os\nos.environ['A'] = ''\n" + source)
    assert "gone" in run(python, "-B", "-c", "import pkg", check=False, cwd=shop.folder).stderr
    process = symsim.load_python("pkg", python=python, system=symsim.System(cwd=shop.folder))
    assert rules(process.check()) == ["unresolved-symbol"]


LAZY = {
    "lazy from . import _bad": True,
    "lazy import pkg._bad as b\ndef f():\n b.use()": True,
    "lazy from . import _bad\n_bad.__name__": False,
    "lazy import pkg._bad as b\nalias = b": False,
    "lazy from ._bad import __name__ as n\ndef f():\n return n\nf()": False,
    "__lazy_modules__ = ['pkg._bad']\nimport pkg._bad": True,
    "__lazy_modules__ = ['pkg._bad']\nimport pkg._bad as b\nb.__name__": False,
    "__lazy_modules__ = ['pkg._bad']\ntry:\n import pkg._bad\nfinally:\n pass": False,
}


@pytest.mark.parametrize("source,works", LAZY.items())
def test_lazy_import_loads_at_first_use(shop, source, works):
    python, version = newest_python()
    shop.library("pkg/_bad.so", BROKEN + "void PyInit__bad(void) {}", soname=False)
    shop.write("pkg/__init__.py", source)
    real = run(python, "-B", "-c", "import pkg", check=False, cwd=shop.folder)
    if version >= (3, 15):
        assert (real.returncode == 0) == works, real.stderr
    elif "__lazy_modules__" in source:  # an older Python takes no notice of it
        works = real.returncode == 0
    process = symsim.load_python("pkg", python=python, system=symsim.System(cwd=shop.folder))
    assert process.check().ok == works
