"""``symsim explain``."""

from __future__ import annotations

import argparse

from symsim._cli import options
from symsim._cli.output import terminal_pen
from symsim._model.findings import SCHEMA_VERSION
from symsim._render.json_text import render_json
from symsim._rules.catalogue import all_rules, find_rule


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("rule", metavar="RULE", nargs="?", help="without it, list the rules")
    options.add_format_option(parser)


def run(args: argparse.Namespace) -> int:
    """Describe one rule, or list them all."""
    rules = [find_rule(args.rule)] if args.rule else list(all_rules().values())
    if args.format == "json":
        data = [{"rule": r.name, "summary": r.summary, "explanation": r.explanation} for r in rules]
        print(render_json({"schema_version": SCHEMA_VERSION, "rules": data}))
        return 0
    pen = terminal_pen()
    for rule in rules:
        print(f"{pen(rule.name, 'strong')}: {rule.summary}")
    if args.rule:
        print(f"\n{rules[0].explanation.rstrip()}")
    return 0
