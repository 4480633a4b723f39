"""100 popular packages with native code or ctypes, healthy and then with one library broken.

The real import is the judge. A false alarm is an error where it works, or a warning on the healthy
install. A silent miss is a pass where it fails, with no assumption that names the broken library
or a line on the way to it. Run with ``-s`` to see the figures of docs/accuracy.md.
"""

import collections
import contextlib
import os
import random
import re
import shutil
import sys
from pathlib import Path

import pytest

import symsim
from tests.real import installs
from tests.support.tools import run

# What to install, and the module to import.
FIRST = {
    "PyYAML==6.0.5": "yaml",
    "MarkupSafe==3.0.4": "markupsafe",
    "orjson==3.13.0": "orjson",
    "ujson==6.1.0": "ujson",
    "simplejson==4.3.0": "simplejson",
    "msgpack==1.2.4": "msgpack",
    "regex==2026.12.23": "regex",
    "psutil==7.2.2": "psutil",
    "bcrypt==5.1.0": "bcrypt",
    "PyNaCl==1.6.2": "nacl.secret",
    "argon2-cffi==25.1.0": "argon2",
    "pycryptodome==4.8.0": "Crypto.Cipher.AES",
    "lz4==4.4.5": "lz4.frame",
    "brotli==1.2.1": "brotli",
    "python-snappy==0.7.3": "snappy",
    "xxhash==4.1.0": "xxhash",
    "mmh3==5.3.2": "mmh3",
    "bitarray==3.13.0": "bitarray",
    "uvloop==0.24.0": "uvloop",
    "httptools==0.9.0": "httptools",
    "websockets==17.4": "websockets.frames",
    "watchfiles==1.3.0": "watchfiles",
    "rpds-py==2026.9.1": "rpds",
    "wrapt==2.5.2": "wrapt",
    "lazy-object-proxy==1.13.1": "lazy_object_proxy",
    "cytoolz==1.2.0": "cytoolz",
    "RapidFuzz==4.0.1": "rapidfuzz",
    "jellyfish==1.3.0": "jellyfish",
    "tiktoken==0.14.0": "tiktoken",
    "safetensors==0.8.0": "safetensors",
    "sentencepiece==0.2.3": "sentencepiece",
    "asyncpg==0.32.0": "asyncpg",
    "psycopg==3.3.11": "psycopg",
    "hiredis==3.5.0": "hiredis",
    "confluent-kafka==2.16.2": "confluent_kafka",
    "pymssql==2.4.8": "pymssql",
    "pycurl==7.49.1": "pycurl",
    "pyproj==3.7.2": "pyproj",
    "netCDF4==1.7.6": "netCDF4",
    "numexpr==2.14.2": "numexpr",
    "Bottleneck==1.6.1": "bottleneck",
    "PyWavelets==1.9.0": "pywt",
    "rtree==1.4.1": "rtree",
    "pypdfium2==5.15.2": "pypdfium2",
    "pymupdf==2.2": "pymupdf",
    "pikepdf==10.18.4": "pikepdf",
    "python-magic==0.4.27": "magic",
    "PySDL2==0.9.17": "sdl2",
    "glfw==2.11.1": "glfw",
    "pygame==2.6.1": "pygame",
    "av==18.1.1": "av",
    "z3-solver==5.5.0.0": "z3",
    "wasmtime==51.0.0": "wasmtime",
    "freetype-py==2.5.1": "freetype",
    "watchdog==7.1.1": "watchdog.observers",
    "cairocffi==1.7.1": "cairocffi",
    "capstone==5.0.9": "capstone",
    "unicorn==2.1.4": "unicorn",
    "coincurve==21.0.0": "coincurve",
    "fastavro==1.14.0": "fastavro",
    "zope.interface==8.7": "zope.interface",
    "tornado==6.6.2": "tornado.util",
    "pendulum==3.3.0": "pendulum",
    "charset-normalizer==3.5.3": "charset_normalizer",
    "lmdb==3.0.0": "lmdb",
    "pygit2==1.21.0": "pygit2",
    "cramjam==2.15.0": "cramjam",
}
SHARED = ("numpy==2.4.6", "cffi==2.1.1")
FIRST_EXTRAS = ("psycopg-binary==3.3.11", "pysdl2-dll==2.32.10", *SHARED)
# These were chosen only after the follower had been mended against those above.
LAST = {
    "zstandard==0.26.0": "zstandard",
    "murmurhash==1.0.16": "murmurhash",
    "srsly==3.0.1": "srsly",
    "PyStemmer==3.1.0": "Stemmer",
    "crc32c==2.9.post0": "crc32c",
    "isal==1.9.1": "isal.isal_zlib",
    "nh3==0.3.8": "nh3",
    "selectolax==1.0.2": "selectolax.lexbor",
    "setproctitle==1.3.8": "setproctitle",
    "ciso8601==2.4.1": "ciso8601",
    "apsw==3.55.0.0": "apsw",
    "gmpy2==2.3.2": "gmpy2",
    "blosc2==4.17.0": "blosc2",
    "python-rapidjson==1.26": "rapidjson",
    "cbor2==6.3.0": "cbor2",
    "msgspec==0.23.0": "msgspec",
    "marisa-trie==1.4.2": "marisa_trie",
    "pyahocorasick==2.3.1": "ahocorasick",
    "Levenshtein==0.28.0": "Levenshtein",
    "pycares==5.2.1": "pycares",
    "google-crc32c==1.9.1": "google_crc32c",
    "oracledb==26.2.0": "oracledb",
    "clickhouse-connect==1.14.0": "clickhouse_connect.driver",
    "pyogrio==0.13.0": "pyogrio",
    "rasterio==1.4.4": "rasterio",
    "pillow_heif==1.9.0": "pillow_heif",
    "soxr==1.2.0": "soxr",
    "awscrt==0.38.3": "awscrt.io",
    "keystone-engine==0.9.2": "keystone",
    "libarchive-c==5.3": "libarchive",
    "pyudev==0.24.5": "pyudev",
    "libusb-package==1.0.30.1": "libusb_package",
    "curl_cffi==0.17.1": "curl_cffi",
}
GROUPS = {"first": (FIRST, FIRST_EXTRAS), "last": (LAST, SHARED)}

MAPPED = "; print('MAPS', open('/proc/self/maps').read())"


@pytest.fixture
def prefix(group):
    """A copy of the group's environment, made of links, in which a file can be replaced."""
    packages, extras = GROUPS[group]
    python = installs.venv("--only-binary=:all:", *packages, *extras)
    copy = installs.CACHE / f"sweep-{group}-{os.getpid()}"  # hard links need the same disk
    run("cp", "-al", python.parent.parent, copy)
    yield copy
    shutil.rmtree(copy)


def really(prefix, module, env, more=""):
    code = f"import {module}{more}"
    return run(prefix / "bin/python", "-B", "-c", code, check=False, cwd="/", env=env)


def simulated(prefix, module, env):
    system = symsim.System(cwd="/", env=env)
    return symsim.load_python(module, python=prefix, system=system).check()


def libraries_of(prefix, module):
    """Return the libraries that the real import maps: the package's own, or else the system's."""
    done = really(prefix, module, {}, MAPPED)
    if done.returncode:
        pytest.skip(f"{module} does not import here: {done.stderr.splitlines()[-1]}")
    rows = [line.split() for line in done.stdout.partition("MAPS")[2].split("\n")]
    paths = sorted({Path(row[5]) for row in rows if len(row) == 6 and "x" in row[1]})
    paths = [path for path in paths if ".so" in path.name]
    installed = [path for path in paths if path.is_relative_to(prefix)]
    # Several packages load these, and the sweep is not about them.
    own = [p for p in installed if not re.search(r"/(numpy|_cffi_backend)[./]", str(p))]
    system = [p for p in paths if p not in installed and not p.is_relative_to(sys.base_prefix)]
    named = [p for p in system if module.partition(".")[0].removesuffix("cffi") in p.name]
    return own or named or installed or [p for p in paths if p.name.startswith("_ctypes.")]


@contextlib.contextmanager
def broken(library, prefix, chance):
    """Break a library, and give the environment variables under which that takes effect."""
    if library.is_relative_to(prefix):
        kept = library.rename(prefix / "kept")
        harm = chance.choice(["delete", "overwrite", "lose a dependency"])
        if harm != "delete":
            library.write_bytes(_damaged(kept.read_bytes(), harm))
        try:
            yield {}
        finally:
            kept.replace(library)
    else:  # the system's copy is hidden behind a damaged one
        folder = prefix / f"hiding-{library.name}"
        folder.mkdir(exist_ok=True)
        name = symsim.read(library).soname or library.name
        (folder / name).write_bytes(_damaged(library.read_bytes(), "lose a dependency"))
        yield {"PYTHONPATH" if ".cpython-" in name else "LD_LIBRARY_PATH": str(folder)}


def _damaged(data, harm):
    if harm == "lose a dependency" and b"libc.so.6\0" in data:
        return data.replace(b"libc.so.6\0", b"libQ.so.6\0")
    return b"This is not a library.\n" * 10


def judge_broken(report, real, library):
    if isinstance(report, symsim.SymsimError):
        return "refused" if real.returncode else "false alarm"
    if real.returncode == 0:
        return "false alarm" if report.verdict == "fail" else "survived"
    if not report.ok:
        return "error" if report.verdict == "fail" else "incomplete"
    # The files of the real traceback, as the report spells them.
    files = re.findall(r'File ".*?/site-packages/(.*?)"', real.stderr)
    marks = [library.name.partition(".")[0], *(f"{file}:" for file in files)]
    told = [*report.assumptions, *(finding.message for finding in report.findings)]
    return "named" if any(mark in line for line in told for mark in marks) else "silent miss"


@pytest.mark.parametrize("group", GROUPS)
def test_no_false_alarm_and_no_silent_miss(group, prefix):
    tally, wrong = collections.Counter(), []
    only = os.environ.get("SYMSIM_SWEEP_ONLY", "").split()
    for module in (each for each in GROUPS[group][0].values() if each in only or not only):
        chance = random.Random(module)
        libraries = libraries_of(prefix, module)
        healthy = simulated(prefix, module, {})
        library = chance.choice(libraries)
        with broken(library, prefix, chance) as env:
            real = really(prefix, module, env)
            try:
                report = simulated(prefix, module, env)
            except symsim.SymsimError as refusal:  # the very module that is asked for is gone
                report = refusal
        outcomes = (
            "healthy: false alarm" if healthy.findings or not healthy.ok else "healthy: silent",
            f"broken: {judge_broken(report, real, library)}",
        )
        print(module, library.name, *outcomes, len(healthy.assumptions), sep=" | ")
        if only:
            print(report, real.stderr, sep="\n")
        tally.update(outcomes)
        for outcome, shown in zip(outcomes, (healthy, report), strict=True):
            if outcome.endswith(("false alarm", "silent miss", "named")):
                wrong.append(f"{module}, {library}: {outcome}\n{shown}\n{real.stderr[-600:]}")
    print(f"SWEEP {group}: {dict(tally)}")
    assert not wrong, "\n\n".join(wrong)
