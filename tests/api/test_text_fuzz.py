"""Mutated names, settings files and error messages."""

import io
import os
import random

from symsim import Symbol, SymsimError, System, check, demangle
from symsim._api.config import make_settings
from symsim._demangle.lookup import raw_names
from symsim._model.symbols import table_of
from symsim._rules.advice.near_miss import describe_misses
from symsim._rules.advice.nearest import Place, find_near_misses
from tests.support.mutation import mutate

INPUTS = int(os.environ.get("SYMSIM_FUZZ_INPUTS", 1000))
NAMES = [
    "_ZN2tf3RunEN4absl12lts_202301256StatusE",
    "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc",
    "_ZZN2tf3getEvE1x",
    "_ZN3FoocvPFviEEv",
    "_ZN2tf4nameB5cxx11Ev",
    "?size@Tensor@at@@QEBA_J_J@Z",
    "?x@?1??get@tf@@YAAEAHXZ@4HA",
    "_work@8",
]
CONFIG = b"""
[tool.symsim]
ignore = ["missing-version"]
[[tool.symsim.accept]]
rule = "unresolved-symbol"
symbol = "f*"
[[tool.symsim.runtime]]
name = "x"
symbols = ["y"]
"""
ERRORS = [
    b"""Traceback (most recent call last):
  File "app.py", line 1, in <module>
ImportError: ./libf.so: undefined symbol: _Z1fv, version V1
""",
    b"./app: ./libf.so: version `V' not found (required by ./app)\n",
    b"./app: error while loading shared libraries: libq.so.1: cannot open shared object file\n",
    b'Could not load the Qt platform plugin "f" in "." even though it was found.\n',
    b"Can't load './libf.so' for module F: libq.so: Datei nicht gefunden at F.pm line 1.\n",
    "\x1b[31mC:\\My App\\a.dll が見つかりません\r\n".encode("utf-16"),
]


def test_mutated_names_are_compared_without_a_crash():
    dice = random.Random(1)
    places = [Place(name="lib", symbols=table_of([Symbol(name=name) for name in NAMES]))]
    explained = 0
    for _ in range(INPUTS):
        name = mutate(dice.choice(NAMES).encode(), dice).decode("utf-8", "surrogateescape")
        name = name.partition("\0")[0]
        misses = find_near_misses([Symbol(name=name)], places)
        explained += bool(describe_misses([name], misses, user="app", total=1))
        assert set(raw_names(demangle(name), [NAMES])) <= set(NAMES)
    assert explained


def test_a_mutated_config_is_read_or_refused(shop):
    dice = random.Random(1)
    refused = 0
    for _ in range(INPUTS):
        path = shop.write("pyproject.toml", mutate(CONFIG, dice))
        try:
            make_settings(config=path)
        except SymsimError as error:
            assert str(path) in str(error)
            refused += 1
    assert 0 < refused < INPUTS


def test_a_mutated_error_is_a_finding_or_is_refused(shop):
    shop.program("app", needs=[shop.library("libf.so")], runpath="$ORIGIN")
    shop.write("app.py", "import os")
    dice, system = random.Random(1), System(cwd=shop.folder)
    refused = 0
    for _ in range(INPUTS // 4):
        text = mutate(dice.choice(ERRORS), dice)
        try:
            assert check(io.BytesIO(text), system=system).findings, text
        except SymsimError as error:
            assert "shows no failure" in str(error), text
            refused += 1
    assert 0 < refused < INPUTS // 4
