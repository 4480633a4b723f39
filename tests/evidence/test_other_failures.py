"""Commands that fail for reasons of their own are blamed on no library.

Each process holds what might mislead: harmless duplicate definitions, and probes that failed.
"""

import sys

import pytest

import symsim
from tests.support.cli import rules

NATIVE = """
#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int helper(void);
int main(int argc, char **argv) {{
    dlopen("libabsent.so.1", RTLD_NOW);
    dlsym(dlopen("libm.so.6", RTLD_NOW), "absent_function");
    helper();
    {}
    return 0;
}}
"""
NATIVE_FAILURES = {
    "usage": 'fputs("usage: app FILE\\n", stderr); return 2;',
    "silent status": "return 127;",
    "assertion": "assert(argc == 5);",
    "assertion that names a duplicate": "assert(helper() == 5);",
    "null pointer": "*(volatile int *) 0 = 1;",
    "division by zero": "return *(volatile int *) &argc / (argc - 1);",
    "double free": "void *volatile p = malloc(8); free(p); free(p);",
    "trap": "__builtin_trap();",
    "killed": "raise(SIGKILL);",
    "absent data file": 'fopen("app.conf", "r"); perror("cannot open app.conf"); return 1;',
    "exception": 'fputs("terminate called after throwing an instance\\n", stderr); abort();',
}
PYTHON = """
import contextlib, ctypes
with contextlib.suppress(OSError):
    ctypes.CDLL("libabsent.so.1")
ctypes.CDLL("./libone.so", ctypes.RTLD_GLOBAL), ctypes.CDLL("./libtwo.so")
import sqlite3
{}
"""
PYTHON_FAILURES = {
    "usage": "import argparse; argparse.ArgumentParser().parse_args(['--absent'])",
    "assertion": "assert 1 == 2",
    "absent data file": "open('settings.json')",
    "attribute": "sqlite3.absent_function()",
    "name": "print(helper)",
    "database": "sqlite3.connect(':memory:').execute('select * from absent')",
    "null pointer": "ctypes.string_at(0)",
    "abort": "import os; os.abort()",
    "child": "import subprocess; subprocess.run(['false'], check=True)",
    "already registered": "raise ValueError('the user helper is already registered')",
}


@pytest.fixture
def twins(shop):
    source = "int helper(void) { return 0; }"
    return [shop.library(name, source) for name in ("libone.so", "libtwo.so")]


def assert_no_library_is_blamed(report):
    assert rules(report) == ["unexplained-failure"], report
    assert not any(fix.tried for fix in report.findings[0].fixes)


@pytest.mark.parametrize("failure", NATIVE_FAILURES)
def test_a_program_s_own_failure(shop, twins, failure):
    source = NATIVE.format(NATIVE_FAILURES[failure])
    app = shop.program("app", source, needs=twins, rpath="$ORIGIN")
    assert_no_library_is_blamed(symsim.run([app], cwd=shop.folder).check())


@pytest.mark.parametrize("failure", PYTHON_FAILURES)
def test_a_script_s_own_failure(shop, twins, failure):
    script = shop.write("app.py", PYTHON.format(PYTHON_FAILURES[failure]))
    assert_no_library_is_blamed(symsim.run([sys.executable, script], cwd=shop.folder).check())
