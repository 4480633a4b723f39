"""Mutated names and settings files."""

import os
import random

from symsim import Symbol, SymsimError, demangle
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
