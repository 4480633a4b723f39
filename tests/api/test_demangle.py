import os
import sys

import pytest

from symsim import demangle, read
from symsim._demangle.lookup import raw_names
from symsim._demangle.predicates import is_standard
from tests.support.tools import need, run


def itanium_bomb(levels):
    """Each level is a template of two of the level before."""
    marks = [f"S{'0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ'[n]}_" for n in range(levels)]
    return "_Z1f1AIiiE" + "".join(f"S_I{mark}{mark}E" for mark in marks)


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("_ZNK2at6Tensor4sizeEl", "at::Tensor::size(long) const"),
        ("__Z1fi", "f(int)"),
        ("?f@ns@@YAHH@Z", "int __cdecl ns::f(int)"),
        ("_RNvC7mycrate3foo", "mycrate::foo"),
    ],
)
def test_each_scheme_is_demangled(raw, text):
    assert demangle(raw) == text


@pytest.mark.parametrize(
    "name", ["i", "main", "", "_Z", "?", "_Znot valid", "_Z1f\udcff", "_Z1f\0v"]
)
def test_any_other_name_comes_back_as_it_is(name):
    assert demangle(name) == name


def test_a_complex_name_is_spelled_as_cxxfilt_spells_it():
    name = itanium_bomb(7)

    assert demangle(name) == run(need("c++filt"), name).stdout.strip() != name


def test_crafted_names_are_shown_raw_within_a_memory_cap():
    bombs = [
        itanium_bomb(23),
        itanium_bomb(35),
        "_Z1f" + "P" * 200_000 + "i",
        "?f@@YAX" + "PEA" * 5000,
    ]
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))
import symsim
*bombs, sound = sys.stdin.read().split()
print([symsim.demangle(name) == name for name in bombs], symsim.demangle(sound) != sound)
"""
    env = {**os.environ, "PYTHONPATH": os.getcwd()}
    done = run(sys.executable, "-c", script, input=" ".join([*bombs, itanium_bomb(7)]), env=env)

    assert len(bombs[0]) <= 240
    assert done.stdout.startswith("[True, True, True, True] True")


NAMES = [
    "_ZN4port8InitMainEPKcPiPPPc",
    "?InitMain@port@@YAXPEBDPEAHPEAPEAPEAD@Z",
    "_ZNK2at6Tensor4sizeEl",
    "_ZN2at6Tensor4sizeEv",
    "_Z4takeRKN2at6TensorE",
    "_Z5greetRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
    "_ZTVN2at6TensorE",
    "_Znwm",
]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("port::InitMain(char const*, int*, char***)", [1, 0]),
        ("void __cdecl port::InitMain(char const *,int *,char * * *)", [1]),
        ("port::InitMain", [1, 0]),
        ("at::Tensor::size(long) const", [2]),
        ("at::Tensor::size", [3, 2]),
        ("Tensor::size", [3, 2]),
        ("greet(std::string const&)", [5]),
        ("vtable for at::Tensor", [6]),
        ("operator new(unsigned long)", [7]),
        ("at::Tensor::siz", []),
    ],
)
def test_a_name_is_found_as_people_spell_it(typed, found):
    assert raw_names(typed, [NAMES]) == [NAMES[index] for index in found]


def test_every_cxx_export_of_the_standard_library_is_known_as_such():
    path = run(need("g++"), "-print-file-name=libstdc++.so.6").stdout.strip()
    names = [name for name in read(path).exports.names if name.startswith("_Z")]

    assert len(names) > 5000
    assert [name for name in names if not is_standard(name)] == []


@pytest.mark.parametrize(
    "name",
    ["_ZN3geo4areaESs", "_Z5__funv", "_ZTIN3geo5ShapeE", "?f@@YAXV?$vector@H@std@@@Z", "malloc"],
)
def test_a_name_that_only_mentions_the_standard_library_is_not_its_own(name):
    assert not is_standard(name)
