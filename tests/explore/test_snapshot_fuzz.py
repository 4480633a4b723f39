"""Reading snapshots. Every later release must open snapshot-v1.json, so it never changes."""

import json
import os
import random
from pathlib import Path

import pytest

import symsim
from symsim._api.diff import compare
from symsim._formats.snapshot import decode_snapshot
from tests.explore.scenes import load

SAMPLE = Path(__file__).with_name("snapshot-v1.json")
INPUTS = int(os.environ.get("SYMSIM_FUZZ_INPUTS", 500))
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2,
    3,
    10**30,
    1.5,
    "",
    "missing",
    "\udcff\x1b",
    [],
    [[]],
    {},
    {"": 1},
]


def edited(**changes):
    return json.dumps(json.loads(SAMPLE.read_text()) | changes).encode()


def test_a_snapshot_of_version_1_opens(app):
    difference = symsim.diff(SAMPLE, load(app))
    assert (difference.libraries[0].name, difference.libraries[0].first.owner) == (
        "libtop.so",
        "top 1.0",
    )
    assert difference.bindings[0].symbols == ("one", "two")
    assert [finding.rule for finding in difference.gone_findings] == ["missing-library"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_snapshot_that_windows_saved_again_opens(encoding, tmp_path):
    (tmp_path / "s.json").write_bytes(SAMPLE.read_text().replace("\n", "\r\n").encode(encoding))
    assert symsim.diff(SAMPLE, tmp_path / "s.json") == symsim.Difference()


def test_a_key_from_a_later_release_is_ignored():
    assert decode_snapshot(edited(novelty=1), "s.json").title == "app"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "is empty"),
        (SAMPLE.read_bytes()[:300], r"not valid JSON: .* \(line 8"),
        (b"[" * 200_000, "nested too deeply"),
        (b'{"schema_version": 1, "ok": true}', "JSON, but not a snapshot"),
        (edited(schema_version=2), "version 2, and this symsim reads only up to 1"),
        (edited(libraries=[]), "libraries must have between 1 and"),
        (edited(libraries=[{"path": 3}]), r"expected str @ \$.libraries\[0\].path"),
        (
            edited(bindings=[{"importer": 3, "provider": None, "symbols": []}]),
            r"bindings\[0\].importer must be a position",
        ),
    ],
    ids=range(8),
)
def test_a_bad_snapshot_gets_an_error_that_names_the_place(content, complaint):
    with pytest.raises(symsim.SymsimError, match=f"^s.json: .*{complaint}"):
        decode_snapshot(content, "s.json")


def mutate(chance):
    if chance.random() < 0.3:
        content = bytearray(SAMPLE.read_bytes())
        at = chance.randrange(len(content))
        content[at : at + chance.randrange(4)] = chance.randbytes(chance.randrange(4))
        return bytes(content)
    holder = data = json.loads(SAMPLE.read_text())
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list) and chance.random() < 0.85):
            break
        holder = holder[key]
    holder[key] = chance.choice(ODD_VALUES)
    if chance.random() < 0.2:
        del holder[key]
    return json.dumps(data).encode()


def test_a_mutated_snapshot_is_refused_or_can_be_compared():
    chance, original = random.Random(7), decode_snapshot(SAMPLE.read_bytes(), "s.json")
    refused = 0
    for _ in range(INPUTS):
        try:
            snapshot = decode_snapshot(mutate(chance), "s.json")
        except symsim.SymsimError:
            refused += 1
            continue
        for difference in (compare(original, snapshot), compare(snapshot, original)):
            assert b"\x1b" not in str(difference).encode()
    assert 0 < refused < INPUTS
