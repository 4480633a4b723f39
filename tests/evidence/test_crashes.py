"""A process that dies after sound loads: duplicates are the suspects, if they fit the evidence."""

import os

import symsim
from tests.support.cli import only, rules
from tests.support.running import OPENER, fixes, really

STREAMS = """
#include <iostream>
#include <sstream>
extern "C" int run() { std::ostringstream text; text << 42; return text.str() == "42"; }
"""


def test_a_static_libstdcxx_that_comes_first_breaks_the_shared_one_s_streams(shop):
    """github.com/pytorch/pytorch/issues/109923"""
    static = shop.library("static.so", "#include <iostream>", "-static-libstdc++", cxx=True)
    user, app = shop.library("user.so", STREAMS, cxx=True), shop.program("app", OPENER)
    assert really(app, user, static).stdout == "1\n" != really(app, static, user).stdout

    finding = only(symsim.run([app, static, user]).check(), "duplicate-definition")
    assert fixes(finding)[0] == "open user.so before static.so"
    assert not symsim.run([app, user, static]).check().findings


def test_two_releases_of_one_shared_runtime_need_no_rebuild(shop):
    """github.com/tesseract-robotics/tesseract_nanobind/pull/119"""
    mark = "int __kmpc_fork_call(void) { return 0; }"
    old = shop.library("old/libomp.so", mark)
    new = shop.library("new/libomp.so", f"{mark} int added;")
    finding = only(symsim.check(shop.program("app"), opens=[old, new]), "duplicate-definition")
    advice = f"keep one copy: move {old} aside, and put a link to {new} in its place"
    assert advice in [fix.text for fix in finding.fixes]


def test_a_copy_is_not_given_up_for_one_that_lacks_a_name_in_use(shop):
    mark = "int __kmpc_fork_call(void) { return 0; }"
    old = shop.library("old/libomp.so", f"{mark} int own(void) {{ return 0; }}")
    new = shop.library("new/libomp.so", f"{mark} int added, more;")
    app = shop.program("app", "int main(void) { return own(); }", needs=[old], rpath=old.parent)
    finding = only(symsim.check(app, opens=[new]), "duplicate-definition")
    assert finding.fixes
    assert not any("keep one copy" in fix.text for fix in finding.fixes)


def two_runtimes(shop, second):
    mark = 'int kSeed __asm__("_ZN4absl13hash_internal5State5kSeedE") = 1;'
    libraries = shop.library("a.so", mark), shop.library("b.so", mark + second)
    return shop.program("app", OPENER), *libraries


CRASH = "int run(void) { return *(volatile int *) 0; }"


def test_a_doubtful_duplicate_is_promoted_if_the_process_dies_as_it_loads(shop):
    command = two_runtimes(shop, CRASH)
    finding = only(symsim.run(command).check(), "duplicate-definition")
    assert finding.severity == "warning"
    assert set(finding.paths) == set(map(str, command[1:]))


def test_it_is_not_if_the_process_dies_elsewhere(shop):
    command = [*two_runtimes(shop, ""), shop.library("later.so", CRASH)]
    assert rules(symsim.run(command).check()) == ["unexplained-failure"]


def test_a_pasted_double_free_is_traced_to_a_program_at_hand(shop):
    """github.com/emil-e/rapidcheck/issues/317"""
    source = "#include <string>\nstd::string scopes(100, 'x');"
    pair = [shop.library(f"lib{name}.so", source, cxx=True) for name in "ab"]
    text = really(shop.program("app", needs=pair, rpath="$ORIGIN")).stderr
    assert "double free" in text
    system = symsim.System(env={"PATH": os.environ["PATH"]}, cwd=shop.folder)
    finding = only(symsim.diagnose(text, system=system), "duplicate-definition")
    assert set(finding.paths) == set(map(str, pair))


def test_a_preload_that_takes_a_name_by_chance(shop):
    """github.com/boyski/audited-objects/issues/4"""
    meant = shop.library("libhash.so", "int hash_init(void) { return 0; }")
    hook = shop.library("libhook.so", CRASH.replace("run", "hash_init"))
    app = shop.program("app", "int main() { return hash_init(); }", needs=[meant], rpath="$ORIGIN")
    env = {"LD_PRELOAD": str(hook)}
    assert only(symsim.run([app], env=env).check(), "duplicate-definition").symbols == (
        "hash_init",
    )
    assert not symsim.check(app, system=symsim.System(env=env)).findings


ALLOCATOR = """
#include <cstdlib>
static char heap[1 << 20], *next = heap;
static void *take(size_t size) { return (next += size + 16 - size % 16) - size - 16 + size % 16; }
extern "C" void *malloc(size_t size) { return take(size); }
void *operator new(size_t size) { return take(size); }
void operator delete(void *p) { if (p < heap || p >= heap + sizeof heap) abort(); }
void operator delete(void *p, size_t) { operator delete(p); }
"""
STRINGS = """
#include <sstream>
extern "C" int run() {
    std::ostringstream text;
    for (int i = 0; i < 50; i++) text << "long enough";
    return text.str().size() > 0;
}
"""


def test_an_allocator_that_comes_after_the_cpp_library_makes_two_heaps(shop):
    """github.com/symengine/symengine.py/issues/475"""
    heap = shop.library("libheap.so", ALLOCATOR, cxx=True)
    options = {"cxx": True, "needs": [heap], "rpath": "$ORIGIN"}
    user = shop.library("user.so", STRINGS, "-O2", **options)
    plain, app = shop.library("plain.so", STRINGS, "-O2", cxx=True), shop.program("app", OPENER)
    assert really(app, user).returncode == 0 != really(app, plain, user).returncode

    finding = only(symsim.run([app, plain, user]).check(), "duplicate-definition")
    assert finding.message == "two heaps: user.so gets libheap.so's, and libstdc++.so.6 another"
    assert not symsim.check(app, opens=[user]).findings
