"""Small files whose tables overlap so as to describe gigabytes. LIEF must never be given them."""

import struct
import sys

import pytest

from tests.support.tools import run

START, COUNT = 0x1000, 20_000
NAME, EMPTY, PAYLOAD = START, START + 8, START + 16
PREFIX = b"abc.dll\0" + bytes(8)
ORDINALS = struct.pack("<Q", 1 << 63 | 1) * 200_000 + bytes(8)
LONG_NAME = b"a" * 900_000 + bytes(8)
READ = """import resource, sys, symsim
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
try:
    binary = symsim.read(sys.argv[1])
    print(len(binary.imports), *(manifest.fault is None for manifest in binary.manifests.values()))
except symsim.SymsimError as error:
    print(error.kind)"""


def dll(payload, directory, table):
    """Return a DLL of one section, with a directory that starts after the payload."""
    body = PREFIX + payload + table + bytes(512)
    directories = [(0, 0)] * 16
    directories[directory] = (PAYLOAD + len(payload), len(table))
    headers = (
        struct.pack("<2s58xI4sHH12xHH", b"MZ", 64, b"PE", 0x8664, 1, 240, 0x2022),
        struct.pack("<H22xQII16xII44xI", 0x20B, 1 << 32, 4096, 512, START + len(body), 512, 16),
        *(struct.pack("<II", *entry) for entry in directories),
        struct.pack("<8sIIII12xI", b".rdata", len(body), START, len(body), 512, 0x4000_0040),
    )
    return b"".join(headers).ljust(512, b"\0") + body


def descriptor(lookup_table, address_table):
    return struct.pack("<I8xII", lookup_table, NAME, address_table)


def delay_descriptor(lookup_table):
    return struct.pack("<5I12x", 1, NAME, 0, PAYLOAD, lookup_table)


def address_tables_longer_than_the_lookup_tables():
    return dll(ORDINALS, 1, descriptor(EMPTY, PAYLOAD) * COUNT)


def descriptors_after_the_last():
    return dll(ORDINALS, 1, descriptor(EMPTY, 0) + descriptor(PAYLOAD, PAYLOAD) * COUNT)


def delay_descriptors_after_the_last():
    return dll(ORDINALS, 13, delay_descriptor(0) + delay_descriptor(PAYLOAD) * COUNT)


def imports_with_one_long_name():
    table = PAYLOAD + len(LONG_NAME)
    thunks = struct.pack("<Q", PAYLOAD) * COUNT + bytes(8)
    return dll(LONG_NAME + thunks, 1, descriptor(table, table))


def forwarders_with_one_long_target():
    addresses = struct.pack("<I", PAYLOAD + 4 * COUNT + 40) * COUNT
    return dll(addresses, 0, struct.pack("<12x7I", 0, 1, COUNT, 0, PAYLOAD, 0, 0) + LONG_NAME)


def resources_nested_without_end():
    folders = (struct.pack("<14xHII", 1, 24, 1 << 31 | 24 * n) for n in range(1, 5 * COUNT))
    return dll(b"", 2, b"".join(folders))


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (address_tables_longer_than_the_lookup_tables, "0"),
        (descriptors_after_the_last, "0"),
        (delay_descriptors_after_the_last, "0"),
        (imports_with_one_long_name, "over-limit"),
        (forwarders_with_one_long_target, "over-limit"),
        (resources_nested_without_end, "0 False"),
    ],
)
def test_it_is_read_or_refused_at_once(tmp_path, build, expected):
    (tmp_path / "a.dll").write_bytes(build())
    assert (
        run(sys.executable, "-c", READ, tmp_path / "a.dll", timeout=60).stdout.strip() == expected
    )
