"""An explanation as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._fs.display_names import shown_text
from symsim._model.explanation import Explanation
from symsim._model.linkmap import Attempt, Binding, Dependency
from symsim._model.phrases import listing, show_symbol
from symsim._model.symbols import Symbol
from symsim._render.staged import copies_that_lost, path_of, shown_attempts
from symsim._render.terminal import Pen
from symsim._rules.wording import describe_rule

_OUTCOME_STYLES = {"chosen": "good", "refused": "error", "skipped": "warning", "absent": "faint"}


def render_explanation(explanation: Explanation, pen: Pen) -> str:
    """Return who wants a symbol or library, who won, and who lost."""
    if not explanation:
        absent = f"{explanation.name}: no library or symbol of that name is loaded or wanted"
        return pen(absent + explanation._suggestion)
    if explanation.dependencies:
        return "\n".join(_library_lines(explanation, pen))
    symbols = [b.symbol for b in explanation.bindings] + [c.symbol for c in explanation.candidates]
    names = dict.fromkeys(symbol.name for symbol in symbols)
    return "\n\n".join("\n".join(_symbol_lines(explanation, name, pen)) for name in names)


def _library_lines(explanation: Explanation, pen: Pen) -> Iterator[str]:
    answers: dict[str, list[Dependency]] = {}
    for request in explanation.dependencies:
        key = path_of(request.provider) if request.provider else request.name
        answers.setdefault(key, []).append(request)
    for key, (first, *rest) in answers.items():
        files = first.requester._files
        answer = pen(key) if first.provider else pen("not loaded", "error")
        yield f"{pen(first.name, 'strong')} => {answer}"
        chain = [first.requester]
        while chain[-1].parent is not None:
            chain.append(chain[-1].parent)
        yield pen(f"  asked for by {' <- '.join(module.name for module in chain)} ({first.kind})")
        yield from (
            _attempt_line(attempt, pen) for attempt in shown_attempts(files, first.attempts)
        )
        if first.error:
            yield pen(f"  the loader says: {shown_text(files, first.error)}")
        if rest:
            is_reused = first.provider and all(r.provider == first.provider for r in rest)
            verb = "reused for" if is_reused else "also wanted by"
            yield pen(f"  {verb} {listing(dict.fromkeys(r.requester.name for r in rest), 8)}")
    if lost := copies_that_lost(explanation):
        yield "  copies that lost:"
        yield from (_attempt_line(attempt, pen) for attempt in lost)


def _attempt_line(attempt: Attempt, pen: Pen) -> str:
    outcome = pen(f"{attempt.outcome:<11}", _OUTCOME_STYLES.get(attempt.outcome))
    reason = f": {attempt.reason}" if attempt.reason else ""
    return (
        f"    {outcome} {pen(attempt.path + reason)} {pen(f'[{describe_rule(attempt)}]', 'faint')}"
    )


def _symbol_lines(explanation: Explanation, name: str, pen: Pen) -> Iterator[str]:
    shown = show_symbol(name, 1000)
    yield pen(shown, "strong") + ("" if shown == name else pen(f"  ({name})", "faint"))
    uses: dict[tuple[str | None, str | None, bool], list[Binding]] = {}
    for binding in explanation.bindings:
        if binding.symbol.name == name:
            weak = binding.provider is None and binding.symbol.binding == "weak"
            provider = path_of(binding.provider) if binding.provider else None
            uses.setdefault((provider, binding.symbol.version, weak), []).append(binding)
    for (provider, version, weak), bindings in uses.items():
        who = listing((binding.importer.name for binding in bindings), 8)
        answer = pen(provider, "good") if provider else _describe_failure(bindings, weak, pen)
        yield f"  wanted by {pen(who)}{pen(f' at {version}') if version else ''} => {answer}"
    candidates = [c for c in explanation.candidates if c.symbol.name == name]
    for candidate in candidates:
        verdict = pen("won ", "good") if candidate.won else pen("lost" if uses else "idle", "faint")
        facts = _describe_definition(candidate.symbol)
        yield f"  {verdict} {pen(f'{path_of(candidate.module)} ({facts}): {candidate.reason}')}"
    if not candidates and not any(provider for provider, _, _ in uses):
        yield "  no loaded module exports it"


def _describe_failure(bindings: Sequence[Binding], weak: bool, pen: Pen) -> str:
    if weak:
        return "nothing, which a weak reference allows"
    lazy = all(binding.lazy for binding in bindings)
    return pen("nothing; it fails at first call" if lazy else "nothing", "error")


def _describe_definition(symbol: Symbol) -> str:
    words: list[str] = [
        w for w in (symbol.binding, symbol.visibility) if w not in ("global", "default")
    ]
    words.append("symbol" if symbol.kind == "unknown" else symbol.kind)
    if symbol.version:
        words.append(f"{'@@' if symbol.default_version else '@'}{symbol.version}")
    if symbol.forwarder:
        words.append(f"forwarded to {symbol.forwarder}")
    return " ".join(words)
