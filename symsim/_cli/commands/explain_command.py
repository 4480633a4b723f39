"""``symsim explain``."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence

import symsim
from symsim._cli import options
from symsim._cli.output import chosen_format, printing_to


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("rule", metavar="RULE", nargs="?", help="without it, list the rules")
    options.add_format_option(parser)


def run(args: argparse.Namespace) -> int:
    """Describe one rule, or list them all."""
    rules = symsim.rules(args.rule)
    with printing_to(args.output):
        _print(rules, args)
    return 0


def _print(rules: Sequence[symsim.Rule], args: argparse.Namespace) -> None:
    if chosen_format(args) == "json":
        data = [{"rule": r.name, "summary": r.summary, "explanation": r.explanation} for r in rules]
        print(json.dumps({"schema_version": 1, "rules": data}, indent=2))
        return
    for rule in rules:
        print(f"{rule.name}: {rule.summary}")
    if args.rule:
        print(f"\n{rules[0].explanation.rstrip()}")
