"""Mutated source, metadata, wheels and extension modules never crash their readers."""

import contextlib
import os
import random

import attrs

import symsim
from symsim._fs.files import FileSystem
from symsim._fs.overlay import mount_wheel
from symsim._python.extension_imports import modules_named_in
from symsim._python.finder import Finder
from symsim._python.follow.importer import Importer
from symsim._python.follow.loads import Loads
from symsim._python.follow.native import SimulatedSide
from symsim._python.search_path import SITE, Entry, SearchPath
from tests.python.test_following import HEAD, HERE, SOURCES

INPUTS = int(os.environ.get("SYMSIM_FUZZ_INPUTS", 150))
PIECES = [b"(", b")", b"\n", b" ", b'"""', b"None", b"[]", b"{}", b"*", b".", b"0", b"here", b"\0"]


def mutations(seeds, number=INPUTS):
    chance = random.Random(5)
    for _ in range(number):
        data = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 3)):
            at, other = chance.randrange(len(data) + 1), chance.choice(seeds)
            start = chance.randrange(len(other))
            splice = other[start : start + chance.randint(1, 30)]
            piece = chance.choice([splice, chance.choice(PIECES), chance.randbytes(1)])
            data[at : at + chance.choice([0, 1, len(piece)])] = piece
        yield bytes(data)


def test_mutated_source_is_followed(venv):
    venv.extension("pkg/_a")
    venv.library("pkg/lib/libone.so")
    venv.package("pkg")
    start = venv.load("pkg")._scenario.imports
    # With no standard library to read, each round is quick.
    python = attrs.evolve(start.script.environment.python, stdlib=())
    path = SearchPath(entries=(Entry(folder=str(venv.site), origin=SITE),))
    finder, opened = Finder(venv.system, python, path), 0
    for source in mutations([text.encode() for text in SOURCES.values()]):
        venv.write("pkg/__init__.py", (HEAD + HERE).encode() + source)
        loads = Loads(SimulatedSide(start.simulation, python), 0)
        Importer(finder, loads).import_module("pkg")
        opened += loads.libraries
    assert opened


def test_mutated_metadata_is_read(venv):
    venv.package("pkg", "import absent")
    info = venv.record("pkg", "1.0", requires=["absent>=1; python_version > '3'", "pkg<1"])
    paths = [
        info / "RECORD",
        info / "METADATA",
        venv.prefix / "pyvenv.cfg",
        venv.write("a.pth", "x"),
    ]
    for path in paths:
        original = path.read_bytes()
        for data in mutations([original], INPUTS // 10):
            path.write_bytes(data)
            venv.write("touch").unlink()  # what is read of a folder is kept until it changes
            with contextlib.suppress(symsim.SymsimError):
                assert venv.load("pkg").check().assumptions
        path.write_bytes(original)


def test_mutated_wheel_is_read_or_refused(venv):
    venv.package("pkg", "text " * 50)
    wheel, read = venv.wheel("pkg", "1"), 0
    for data in mutations([wheel.read_bytes()]):
        wheel.write_bytes(data)
        with (
            contextlib.suppress(symsim.SymsimError),
            mount_wheel(FileSystem(), str(wheel)) as files,
        ):
            read += sum(len(files.read_bytes(path)) for path in files.walk(str(wheel)))
    assert read


def test_mutated_extension_is_searched_for_names(venv):
    module, found = venv.extension("_names", 'const char *imported = "pkg._b";'), set()
    for data in mutations([module.read_bytes()]):
        module.write_bytes(data)
        found.update(modules_named_in(FileSystem(), str(module)))
    assert "pkg._b" in found
