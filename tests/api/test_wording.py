"""No behaviour depends on symsim's own sentences: a copy with scrambled prose answers alike."""

import ast
import json
import random
import re
import shutil
import sys
from pathlib import Path

import symsim
from tests.link.bench import CALLS_F, DEFINES_F, Bench
from tests.python.test_failures import CALLS_RUN, add_on, framework
from tests.python.venvs import BROKEN, Venv
from tests.support.tools import run

# The packages that word things. The readers and the follower mostly hold the texts of others.
SCRAMBLED = (
    "_api",
    "_judge",
    "_link",
    "_loaders",
    "_model",
    "_plan",
    "_render",
    "_report",
    "_rules",
)
FOREIGN_TEXT = ("differences.py", "intended.py", "line", "profile.py", "phrases.py", "secrets.py")

ASK = """
import json, sys, symsim
from symsim import System, check, check_exports, link, load, load_python

def facts(subject):
    report = subject if isinstance(subject, symsim.Report) else subject.check(notes=True)
    results = json.loads(report.render("sarif"))["runs"][0]["results"]
    answer = {
        "findings": [
            [f.key, f.severity, f.paths, f.symbols, [(x.tried, x.command) for x in f.fixes]]
            for f in report.findings
        ],
        "hints": [len(f.hints) for f in report.findings],
        "assumptions": len(report.assumptions),
        "fingerprints": [result["partialFingerprints"] for result in results],
    }
    if hasattr(subject, "graph"):
        graph = subject.graph()
        wanted = ("findings", "severity", "status", "kind", "count", "crossing")
        rows = [*graph.nodes(data=True), *graph.edges(data=True)]
        answer["graph"] = [[row[-1].get(name) for name in wanted] for row in rows]
    return answer, [f.message for f in report.findings]

print(json.dumps([facts(eval(case)) for case in sys.argv[1:]]))
"""


class Scrambler(ast.NodeTransformer):
    """Gives every string with words in it other letters, so that no two are alike any more."""

    def __init__(self):
        self.random = random.Random(1)

    def visit_Call(self, node):
        is_pattern = isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value) == "re"
        return node if is_pattern else self.generic_visit(node)

    def visit_Constant(self, node):
        if isinstance(node.value, str) and re.search("[a-z] | [a-z]", node.value):
            node.value = re.sub(r"\{[^}]*\}|%\w|[a-z]", self.other_letter, node.value)
        return node

    def other_letter(self, match):
        return match[0] if match[0][1:] else self.random.choice("qxzjkv")


def scrambled_copy(folder):
    copy = shutil.copytree(
        Path(symsim.__file__).parent, folder / "symsim", ignore=lambda *_: ["__pycache__"]
    )
    scrambler = Scrambler()
    for path in sorted(path for name in SCRAMBLED for path in (copy / name).rglob("*.py")):
        if set(FOREIGN_TEXT).isdisjoint(path.relative_to(copy).parts):
            path.write_text(ast.unparse(scrambler.visit(ast.parse(path.read_text()))))
    return folder


def processes(shop):
    new = shop.library("new/libw.so", "int work(int x) { return x; } int count = 1;", cxx=True)
    shop.library("old/libw.so", "int work(long x) { return x; } int count = 1;", cxx=True)
    source = "int work(int); int main() { return work(0); }"
    app = shop.program("bin/app", source, needs=[new], runpath="$ORIGIN/../new", cxx=True)
    yield f"load('{app}', system=System(env={{'LD_LIBRARY_PATH': '{shop / 'old'}'}}))"
    yield f"load('{shop.program('lone/app', source, needs=[new], cxx=True)}', system=System())"
    pair = [
        shop.library(
            f"lib{n}.so", f"int pick(void) {{ return {n}; }} int f{n}() {{ return pick(); }}"
        )
        for n in (1, 2)
    ]
    yield f"load('{shop.program('both', needs=pair, runpath='$ORIGIN')}', system=System())"
    yield f"check_exports('{shop / 'old/libw.so'}', baseline='{new}', used_by='{app}', notes=True)"


def links(shop):
    bench = Bench(shop / "links")
    bench.object("main.o", CALLS_F)
    bench.archive("libf.a", f=DEFINES_F)
    bench.library("sub/libwork.so", DEFINES_F)
    system = f"System(cwd='{bench.folder}', env={bench.env!r})"
    for line in ("-L. -lf main.o", "main.o -lwork", "main.o main.o libf.a", "main.o -Lsub -lwork"):
        yield f"link('gcc {line}', system={system})"


def imports(shop):
    venv = Venv(shop)
    add_on(venv, CALLS_RUN, [framework(venv, "int renamed(void) { return 1; }")], ["fw<2"])
    for name in ("one", "two"):
        library = venv.library(f"{name}/libs.so.1", f"int {name};")
        source = f"extern int {name}; int *p = &{name};"
        venv.extension(f"{name}/_c", source, needs=[library], runpath="$ORIGIN")
        venv.package(name, "from . import _c")
        venv.record(name, "1.0")
    venv.extension("quiet/_c", BROKEN)
    venv.package(
        "quiet",
        "import ctypes\ntry:\n from . import _c\nexcept ImportError:\n ctypes.CDLL('libno.so')",
    )
    venv.package("hidden")
    venv.write("hidden/__init__.py", "import gone", root=venv.cwd)
    for modules in ("'addon'", "'one', 'two'", "'quiet'", "'hidden'"):
        yield f"load_python({modules}, python='{venv.python}', system=System(cwd='{venv.cwd}'))"
    yield f"check('{venv.wheel('addon', '1.0')}', '{venv.wheel('fw', '2.18.0')}')"


def windows_builds(win):
    gone = win.import_library("gone.dll", "f")
    for name in ("a", "b"):
        win.exe(f"dist/{name}.exe", "IMPORT int f(void); int main() { return f(); }", needs=[gone])
    yield f"check('{win / 'dist'}', system=System())"


def test_scrambled_wording_changes_no_key_severity_group_fix_or_graph(shop, win, tmp_path_factory):
    cases = [*processes(shop), *links(shop), *imports(shop), *windows_builds(win)]
    homes = Path(symsim.__file__).parents[1], scrambled_copy(tmp_path_factory.mktemp("scrambled"))
    plain, scrambled = (
        json.loads(run(sys.executable, "-c", ASK, *cases, cwd=home).stdout) for home in homes
    )

    for case, (facts, messages), (other_facts, other_messages) in zip(
        cases, plain, scrambled, strict=True
    ):
        assert messages and set(messages).isdisjoint(other_messages), case
        assert facts == other_facts, case
