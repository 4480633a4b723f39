"""Inputs that the linker cannot find, or will not take."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._link.session import Lookup, Session
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.link.advice.libraries import advise_on_input
from symsim._rules.link.fault import LinkFault, place_of
from symsim._rules.rule import check

_OF_THE_COMPILER = "the toolchain is not whole"
_ADVICE = {
    "no-index": "run ranlib {path}",
    "machine": "rebuild it for the target of this link, or link the copy that was",
    "dll": "link the .lib that was built with it, or make one from a .def file with lib /def",
    "static": "link its static archive (.a), or drop -static, or put -Bdynamic before it",
    "program": "take it off the line (the output goes after -o), or build its code as a library",
    "foreign": "take it off the line, or give it to the option that it is meant for",
    "absent": "correct the path, which starts from {cwd}, or generate the file first",
}


def _retell(faults: Sequence[LinkFault]) -> str | None:
    names = listing(dict.fromkeys(name for fault in faults for name in fault.names), 4)
    is_compilers = _OF_THE_COMPILER in faults[0].causes
    return f"the linker cannot find {names}, which the compiler names" if is_compilers else None


@check(
    Session,
    "missing-library",
    "unloadable-library",
    "unreadable-file",
    advise=advise_on_input,
    retell=_retell,
)
def judge_inputs(session: Session, _settings: Settings) -> Iterator[LinkFault]:
    """Report each input that is missing or refused."""
    for error in session.command.unreadable:
        yield LinkFault(
            rule="unreadable-file",
            message=f"the response file {base_name(error.path)} is of no use: {error.cause}",
            files=roles(subject=error.path),
            hints=(Hint.guess("save it as UTF-8 with no byte order mark"),),
        )
    for lookup in {lookup.input.spelling: lookup for lookup in session.missing}.values():
        yield _missing(lookup)
    for refusal in {(r.path, r.key): r for r in reversed(session.refusals)}.values():
        error, advice = refusal.error, _ADVICE.get(refusal.key, "rebuild or replace that file")
        is_script = refusal.path in map(session.paths.locate, session.job.version_scripts)
        if is_script and not refusal.key:
            advice = "correct the version script"
        verb = "used" if is_script or refusal.key == "absent" else "linked"
        name = error.path.removeprefix(refusal.path.removesuffix(base_name(refusal.path)))
        path = session.paths.shorten(refusal.path)
        command = ["ranlib", path] if refusal.key == "no-index" else []
        yield LinkFault(
            rule="unloadable-library",
            kind=refusal.key,
            message=f"{name} cannot be {verb}: {error.cause}",
            files=roles(subject=refusal.path),
            hints=(Hint.guess(advice.format(path=path, cwd=session.paths.cwd), command),),
        )


def _missing(lookup: Lookup) -> LinkFault:
    item = lookup.input
    message = f"the linker cannot find {item.spelling}"
    if item.is_library and not item.name.startswith(":"):
        message += f" ({' or '.join(lookup.names[:3])})"
    if item.named_by or item.word.implicit or item.word.source:
        message += f", which is named {place_of(item)}"
    folders: dict[str, list[str]] = {}
    for folder in lookup.folders:
        folders.setdefault(folder.rule, []).append(folder.path)
    evidence = [f"searched {rule}: {listing(paths, 5)}" for rule, paths in folders.items()]
    evidence += [f"skipped {error}" for error in lookup.skipped[:4]]

    return LinkFault(
        rule="missing-library",
        message=message,
        files=roles(importer=item.named_by or item.word.source),
        names=(item.spelling,),
        evidence=tuple(evidence or [f"there is no {lookup.names[0]}"]),
        kind="missing",
        causes=(_OF_THE_COMPILER,) if item.word.implicit and not item.word.source else (),
        lookup=lookup,
    )
