"""Pins the public surface. A line of surface.txt may be added, and never changed or removed."""

import argparse
import importlib
import inspect
import re
from pathlib import Path

import attrs
import pytest

import symsim
from symsim._cli.main import COMMANDS
from symsim._rules.explanations import all_rules
from tests.support.cli import symsim_cli

PINNED = (Path(__file__).parent / "surface.txt").read_text().splitlines()


def signature(function):
    """Names, kinds and defaults are what a caller depends on; annotations are not."""
    full = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in full.parameters.values() if p.name != "self"]
    return re.sub(r"_Nothing.NOTHING|NOTHING", "...", str(inspect.Signature(bare)))


def members(cls):
    own = {name for base in cls.__mro__ if "symsim" in base.__module__ for name in vars(base)}
    return sorted(name for name in own if not name.startswith("_"))


def library_lines():
    for name in symsim.__all__:
        value = getattr(symsim, name)
        yield name + (signature(value) if inspect.isfunction(value) or name == "System" else "")
        for member in members(value) if inspect.isclass(value) else ():
            attribute = getattr(value, member)
            yield f"{name}.{member}{signature(attribute) if callable(attribute) else ''}"


def command_lines():
    for command in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"symsim._cli.commands.{command}_command").add_arguments(parser)
        for action in parser._actions:
            for flag in action.option_strings:
                yield from (f"symsim {command} {flag} {c}".strip() for c in action.choices or [""])


def keys(data, path):
    if isinstance(data, dict):
        for key, value in data.items():
            yield f"{path}.{key}"
            yield from keys(value, f"{path}.{key}")
    elif isinstance(data, list):
        for item in data:
            yield from keys(item, path + "[]")


def json_lines(shop):
    new = shop.library("new/libw.so", "int work, extra;")
    shop.library("old/libw.so", "int work;")
    source = "extern int work, extra; int main(void) { return work + extra; }"
    app = shop.program("bin/app", source, needs=[new], runpath="$ORIGIN/../new")
    main = shop.compile("main.o", source, "-c")
    old = ("--env", f"LD_LIBRARY_PATH={shop / 'old'}")
    symsim_cli("diff", "--save", shop / "works.json", app)
    for command, *words in (
        ("check", app, *old),
        ("tree", app),
        ("why", app, "work"),
        ("why", app, "libw.so", *old),
        ("exports", new),
        ("find", "work", new),
        ("link", "--", "gcc", main),
        ("diff", shop / "works.json", app, *old),
        ("explain",),
    ):
        yield from keys(symsim_cli(command, "--format", "json", *words).json, f"json {command} ")


def surface(shop):
    rules = (f"rule {name}" for name in all_rules())
    return sorted({*library_lines(), *command_lines(), *rules, *json_lines(shop)})


def test_the_surface_is_as_pinned(shop):
    assert surface(shop) == PINNED


@pytest.mark.parametrize("name", symsim.__all__)
def test_everything_public_is_documented(name):
    value = getattr(symsim, name)
    text = inspect.getdoc(value)

    assert text
    fields = attrs.fields_dict(value) if attrs.has(value) else {}
    for member in members(value) if inspect.isclass(value) else ():
        assert f"{member}:" in text if member in fields else inspect.getdoc(getattr(value, member))


def test_nothing_else_looks_public():
    modules = [path.stem for path in Path(symsim.__file__).parent.glob("[!_]*") if path.is_dir()]
    modules += [path.stem for path in Path(symsim.__file__).parent.glob("[!_]*.py")]

    assert not modules
    assert {name for name in vars(symsim) if not name.startswith("_")} <= set(symsim.__all__)


def test_the_command_line_uses_only_the_public_api():
    sources = {p.name: p.read_text() for p in Path(symsim.__file__).parent.glob("_cli/**/*.py")}
    private = re.compile(r"symsim\._(?!cli\b|_version__)\w+|\.\b_[a-z]\w*(?<!_cli)\b")

    assert len(sources) > len(COMMANDS)
    assert {name: found for name, text in sources.items() if (found := private.findall(text))} == {}


def test_the_version_is_that_of_the_command():
    assert symsim_cli("--version").out == f"symsim {symsim.__version__}\n"
    assert re.fullmatch(r"\d+\.\d+\.\d+", symsim.__version__)
