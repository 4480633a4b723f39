"""Compares a simulation with a real run of the probe, step by step."""

import re

from symsim._model.linkmap import LinkMap

# The loader looks these up for its own use, and logs them as the program's.
_ASKED_BY_THE_LOADER = (
    "malloc",
    "calloc",
    "realloc",
    "free",
    "_r_debug",
    "pthread_mutex_lock",
    "pthread_mutex_unlock",
)


def assert_agreement(processes, result):
    """``processes`` are symsim's after start-up and after each open."""
    real, link_map = result.real, result.process._simulation.link_map
    context = f"{result.report}\n{result.error}\nexit status {real.code}"
    if len(real.steps) < len(processes):  # the process died, at start-up or in its last open
        assert len(real.steps) in link_map.failed_steps and not result.report.ok, context
        _compare_words("" if real.steps else real.messages, link_map)
        processes = processes[:-1]
        link_map = processes[-1]._simulation.link_map if processes else LinkMap()
    for number, (step, process) in enumerate(zip(real.steps, processes, strict=True)):
        assert (number in link_map.failed_steps) == bool(step.error), context
        assert [m.path for m in process.modules if m.loaded] == step.objects, (
            process.modules,
            step.objects,
        )
        _compare_words(step.error, link_map)
    groups = [group for group in link_map.groups if group.provider and group.importer.loaded]
    _compare_slots(real, groups)
    _compare_log(real, groups)
    assert not (any(step.error for step in real.steps) and result.report.ok), context


def _compare_words(text, link_map):
    """The loader's complaint must be one of those that symsim quotes as the loader's."""
    if not text.strip() or re.search("Assertion|uncaught target signal", text):
        return
    quoted = [item.error for item in (*link_map.dependencies, *link_map.refusals)]
    quoted += [gap.error for gap in link_map.missing_versions]
    quoted += [g.error(name) for g in link_map.groups if not g.provider for name in g.names]
    ends = {words.split(": ", 1)[-1].partition(" (")[0] for words in quoted if words}
    if "object file has no dynamic section" in ends:  # a file of debug information has both defects
        ends.add("past end of file")
    assert any(end in text for end in ends), f"{text!r} is not among {quoted}"


def _compare_slots(real, groups):
    """A lazy call counts as made at the first step at which it can succeed."""
    seen = {}
    for step in real.steps:
        answers = {}
        for reference, provider, offset in step.slots:
            answers.setdefault(reference, {})[provider] = offset
        seen = answers | seen
    ours = {}
    for group in groups:
        for name in group.names:
            if len(name) <= 2 and _is_probed(group, name):
                reference = (group.importer.path, name, group.kind == "call")
                ours.setdefault(reference, set()).add(group.provider.path)
                offset = seen.get(reference, {}).get(group.provider.path)
                _compare_definition(group, name, offset)
    theirs = {reference: set(providers) for reference, providers in seen.items()}
    assert ours == theirs, [
        (r, ours.get(r), theirs.get(r)) for r in ours | theirs if ours.get(r) != theirs.get(r)
    ]


def _is_probed(group, name):
    if group.kind == "tls":
        return group.references.access == "plain"
    symbols = group.provider.binary.symbols
    absolute = any(symbols.sections[row] == 0xFFF1 for row in symbols.index.rows(name))
    return group.kind != "copy" and not absolute


def _compare_definition(group, name, offset):
    """Where an object has several versions of a name, the address tells which one was taken."""
    symbols = group.provider.binary.symbols
    rows = symbols.index.rows(name)
    asked = [g for g in group.importer.binary.symbols.references if name in g.rows]
    if offset and len(rows) > 1 and len({references.version for references in asked}) == 1:
        taken = [symbols.symbol(row) for row in rows if symbols.values[row] == offset]
        assert group.definition(name) in taken, (group.binding(name), group.definition(name), taken)


def _compare_log(real, groups):
    """Compare with glibc's log, which also shows copies, TLS and the C library's own symbols."""
    logged = {triple for step in real.steps if not step.error for triple in step.logged}
    if not logged:
        return
    certain, possible = set(), set()
    for group in groups:
        triples = {(group.importer.path, name, group.provider.path) for name in group.names}
        possible |= triples
        if not group.lazy and group.references.access != "descriptor":
            certain |= triples
    program = real.steps[0].objects[0]
    unexplained = {
        (user, name, provider)
        for user, name, provider in logged - possible
        if "/ld-linux" not in user and not (user == program and name in _ASKED_BY_THE_LOADER)
    }
    assert (certain - logged, unexplained) == (set(), set()), (certain - logged, unexplained)
