"""Times each public function and command, on a small and a large input, healthy and failing."""

import sys
import tempfile

from benchmarks.measure import SYMSIM, measure_once
from tests.real.installs import venv
from tests.support.tools import run
from tests.support.workshop import Workshop

# Each has the call in a script, and the command if there is one. The fields are those of _inputs.
CALLS = {
    "check": ("check({program!r})", "check {program}"),
    "load": ("load({program!r}).render()", "tree {program}"),
    "read": ("read({library!r}).exports.names", None),
    "scan": ("scan({program!r}).check()", None),
    "why": ("load({program!r}).why({symbol!r}).render()", "why {program} {symbol}"),
    "draw": ("load({program!r}).draw().render('dot')", "graph {program} --format dot"),
    "html": ("check({program!r}).render('html')", "check {program} --format html"),
    "diff": (
        "diff(symsim.load({program!r}), symsim.load({other!r})).render()",
        "diff {program} {other}",
    ),
    "needs": ("needs({program!r}, files=True)", "needs --files {program}"),
    "list_exports": ("list_exports({library!r}).render()", "exports {library}"),
    "check_exports": (
        "check_exports({library!r}, baseline={baseline!r})",
        "exports {library} --baseline {baseline}",
    ),
    "find_symbol": ("find_symbol({symbol!r}, {library!r})", "find {symbol} {library}"),
    "link": ("link({link!r}).check()", "link -- {link}"),
    "run": ("run([{program!r}, '--version']).check()", "run -- {program} --version"),
    "load_python": (
        "load_python({module!r}, python={python!r}).check()",
        "import {module} --python {python}",
    ),
    "diagnose": ("diagnose(open({log!r}).read())", "check {log}"),
    "attach": ("attach().check()", None),
    "demangle": ("demangle('_ZN3foo3barEv')", None),
    "rules": ("rules()", "explain"),
}
_MAIN = "int {0}(void); int main(void) {{ return {0}(); }}"


def _inputs(shop, size, *, is_failing):
    """The large input is a program that uses LLVM. A failing one wants a name that is gone."""
    if size == "small":
        library, symbol = shop.library("libf.so", "int f(void) { return 0; }"), "f"
    else:
        folder = run("llvm-config", "--libdir").stdout.strip()
        library, symbol = f"{folder}/libLLVM.so", "LLVMIsMultithreaded"
    lenient = ("-Wl,--warn-unresolved-symbols", "-Wl,--export-dynamic", "-Wl,-z,now")
    wanted = f"{symbol}_gone" if is_failing else symbol
    stub = shop.library("stub/libgone.so", f"int {wanted}(void) {{ return 0; }}")
    needs = [library, stub] if is_failing else [library]
    program = shop.program("app", _MAIN.format(wanted), *lenient, needs=needs, rpath="$ORIGIN")
    shop.library("libgone.so")
    code = shop.compile("main.o", _MAIN.format(wanted), "-c")
    specs = ("ortools==9.15.6755", "highspy==1.15.1") if size == "large" else ("uv",)
    message = run(program, check=False).stderr or f"{program}: undefined symbol: other"
    paths = {
        "program": program,
        "other": shop.program("other"),
        "library": library,
        "baseline": stub if is_failing else library,
        "link": f"gcc {code} {library} -o {shop / 'out'}",
        "python": venv(*specs),
        "log": shop.write("error.log", message),
    }
    module = "ortools.sat.python.cp_model" if size == "large" else "zlib"
    return {"symbol": wanted, "module": module} | {key: str(path) for key, path in paths.items()}


def everything():
    cases = [(size, is_failing) for size in ("small", "large") for is_failing in (False, True)]
    titles = (f"{size}, {'failing' if is_failing else 'healthy'}" for size, is_failing in cases)
    print(f"\n{'seconds: script, command':<26}" + "".join(f"{title:>16}" for title in titles))
    with tempfile.TemporaryDirectory() as scratch:
        shops = (Workshop(tempfile.mkdtemp(dir=scratch, suffix="-1")) for _ in cases)
        pairs = zip(shops, cases, strict=True)
        inputs = [_inputs(shop, size, is_failing=fails) for shop, (size, fails) in pairs]
        for name, (call, command) in CALLS.items():
            cells = (_time(call, command, each) for each in inputs)
            print(f"  {name:<24}" + "".join(f"{cell:>16}" for cell in cells))


def _time(call, command, inputs):
    script = measure_once((sys.executable, "-c", f"import symsim; symsim.{call.format(**inputs)}"))
    if command is None:
        return f"{script.seconds:.2f}      "
    cost = measure_once((*SYMSIM, *command.format(**inputs).split()), statuses=(0, 1, 127))
    return f"{script.seconds:.2f} {cost.seconds:5.2f}"
