"""Random processes, on which symsim must agree with the real loader in everything."""

import os

import pytest

from symsim._loaders.elf import scope
from tests.support.graphs import Graph

COUNT = int(os.environ.get("SYMSIM_GRAPHS", 24))


def agree(lab, seed):
    opens, env = Graph(lab, seed).build()
    lab.compare(*opens, env=env)


@pytest.mark.parametrize("seed", range(COUNT))
def test_a_random_process_loads_and_binds_as_under_glibc(native, seed):
    agree(native, seed)


@pytest.mark.parametrize("seed", range(COUNT // 4))
def test_a_random_process_loads_and_binds_as_under_musl(musl, seed):
    agree(musl, seed)


@pytest.mark.parametrize("seed", range(COUNT // 3))
def test_the_index_of_a_long_scope_changes_no_binding(native, seed, monkeypatch):
    monkeypatch.setattr(scope, "_SHORT_SCOPE", 0)
    monkeypatch.setattr(scope, "_LARGE_OBJECT", 1 + seed)  # some objects stay out of the index
    agree(native, seed)
