"""symsim leaves alone the interpreter-wide settings of the program that calls it."""

import ast
import gc
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import symsim
from symsim._python.follow.source import parse

SETTERS = {
    sys: ["setrecursionlimit"],
    gc: ["disable", "enable", "freeze", "set_threshold"],
    warnings: ["catch_warnings", "filterwarnings", "simplefilter"],
}


def settings():
    return sys.getrecursionlimit(), list(warnings.filters), gc.isenabled(), gc.get_threshold()


def test_threads_that_follow_imports_and_links_change_no_setting(venv, shop, monkeypatch):
    for depth in range(150):  # far deeper than the recursion limit allows on one stack
        venv.write(f"m{depth}.py", f"try:\n    '\\d'; import m{depth + 1}\nfinally:\n    pass")
    venv.write("m150.py", "import _leaf")
    venv.extension("_leaf")
    main = shop.compile("main.o", "int main(void) { return 0; }", "-c")

    def job(_):
        return venv.loaded("m0"), symsim.link(["gcc", str(main)]).check().ok

    job(0)  # the packages that are imported at first use may add filters of their own
    before = settings()
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as pool:
        for module, names in SETTERS.items():
            for name in names:  # even a change that is undone is seen by other threads
                patch.delattr(module, name)
        assert list(pool.map(job, range(4))) == [(["_leaf"], True)] * 4
    assert settings() == before


@pytest.mark.parametrize(
    "source",
    [
        r"x = 'lib\d.so', r'lib\d.so', '\\d', b'\u1234\N', '\u1234\N{EN DASH}\101\8'",
        r'''x = """it's "\d" \""" """, rb"\d", f"{y}\.so"  # it's \d''',
        "x = 1if y else 2.5or a1or",
        r"x = y if'\d'else 0b1and 0x1f",
    ],
)
def test_source_that_python_warns_of_is_parsed_alike_in_silence(source):
    with pytest.warns((DeprecationWarning, SyntaxWarning)):
        expected = ast.dump(ast.parse(source).body[0])
    with warnings.catch_warnings(action="error"):
        assert ast.dump(parse(source)[0]) == expected
