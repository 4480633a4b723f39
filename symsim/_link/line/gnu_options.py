"""Reads the arguments of GNU ld, lld and mold. A long option may have one dash or two."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._link.job import Folder, Input, Job, Root, Word
from symsim._link.line.command import take_value
from symsim._link.paths import Paths

# Options that hold until the next of their kind: the field of ``Input`` and its new value.
_MODES = {
    **dict.fromkeys(("Bstatic", "static", "dn", "non_shared"), ("static", True)),
    **dict.fromkeys(("Bdynamic", "dy", "call_shared"), ("static", False)),
    "whole-archive": ("whole", True),
    "no-whole-archive": ("whole", False),
    "as-needed": ("as_needed", True),
    "no-as-needed": ("as_needed", False),
    "copy-dt-needed-entries": ("copy_needed", True),
    "no-copy-dt-needed-entries": ("copy_needed", False),
    "start-lib": ("lazy", True),
    "end-lib": ("lazy", False),
}
# Options for the whole link: the field of ``Job`` and its value. ``z:`` stands for ``-z``.
_SWITCHES: dict[str, tuple[str, object]] = {
    **dict.fromkeys(("shared", "Bshareable", "dll"), ("kind", "library")),
    **dict.fromkeys(("r", "i", "relocatable", "Ur"), ("kind", "object")),
    **dict.fromkeys(("no-undefined", "z:defs"), ("allow_undefined", False)),
    **dict.fromkeys(("allow-multiple-definition", "z:muldefs"), ("allow_duplicates", True)),
    **dict.fromkeys(("E", "export-dynamic", "export-all-symbols"), ("export_all", True)),
    **dict.fromkeys(("pie", "pic-executable"), ("is_pie", True)),
    **dict.fromkeys(
        ("Bsymbolic", "dynamic-list-cpp-new", "dynamic-list-cpp-typeinfo"), ("binds_inside", True)
    ),
    "no-pie": ("is_pie", False),
    "z:noreloc-overflow": ("checks_overflow", False),
    "z:undefs": ("allow_undefined", True),
    "no-export-dynamic": ("export_all", False),
    "allow-shlib-undefined": ("allow_shared_undefined", True),
    "no-allow-shlib-undefined": ("allow_shared_undefined", False),
    "gc-sections": ("collect_garbage", True),
    "no-gc-sections": ("collect_garbage", False),
    "no-undefined-version": ("strict_versions", True),
    "undefined-version": ("strict_versions", False),
    "disable-new-dtags": ("old_rpath_tag", True),
    "enable-new-dtags": ("old_rpath_tag", False),
    "disable-auto-import": ("no_auto_import", True),
    "enable-auto-import": ("no_auto_import", False),
    "nostdlib": ("no_default_folders", True),
}
_LONG_NAMES = {
    "L": "library-path",
    "l": "library",
    "o": "output",
    "u": "undefined",
    "e": "entry",
    "T": "script",
    "R": "just-symbols",
    "I": "dynamic-linker",
    "h": "soname",
    "y": "trace-symbol",
    "b": "format",
    "dT": "script",
    "default-script": "script",
}
_WITH_VALUE = frozenset(
    """
    library library-path output undefined require-defined entry script rpath rpath-link defsym
    wrap sysroot version-script dynamic-linker unresolved-symbols format m z
    exclude-libs dynamic-list just-symbols export-dynamic-symbol-list retain-symbols-file
    symbol-ordering-file
    """.split()  # noqa: SIM905
)
_HARMLESS_WITH_VALUE = frozenset(
    """
    soname trace-symbol plugin plugin-opt Map O G F f A filter auxiliary hash-style
    export-dynamic-symbol init fini out-implib output-def subsystem image-base
    stack heap major-image-version minor-image-version major-os-version minor-os-version mllvm
    icf major-subsystem-version minor-subsystem-version section-start Ttext Tdata Tbss
    Ttext-segment compress-debug-sections dependency-file sort-section
    thread-count exclude-symbols orphan-handling oformat audit depaudit error-limit flavor
    """.split()  # noqa: SIM905
)
_HARMLESS = re.compile(
    r"[sSxXtMvVgqnN]|E[LB]|O\d|Bsymbolic.*|(?:no-)?(?:pic-executable|eh-frame-hdr|relax|demangle"
    r"|build-id|threads|fatal-warnings|color-diagnostics|warn-(?!unres).*|keep-memory|rosegment"
    r"|dynamic-linker|fix-.*|gdb-index|mmap-output-file|insert-timestamp|seh|omagic|fork)"
    r"|strip-.*|discard-.*|print-.*|trace|verbose|stats|cref|sort-common|emit-relocs|z:.*|lto-.*"
    r"|thinlto-.*|pack-dyn-relocs|reduce-memory-overheads|hash-size|why-extract|dynamic-list-.*"
    r"|(?:en|dis)able-(?:auto-image-base|runtime-pseudo-reloc.*|stdcall-fixup|long-section-names)"
    r"|(?:disable-)?(?:dynamicbase|nxcompat|high-entropy-va|large-address-aware|tsaware)|kill-at"
    r"|add-stdcall-alias|error-unresolved-symbols|default-symver|secure-plt"
)
_EMULATIONS = (
    (r"elf32_x86_64", "x32"),
    (r"elf_x86_64.*|i386pep", "x86_64"),
    (r"elf_i386.*|i386pe", "x86"),
    (r"aarch64(?:linux|elf)|arm64pe", "aarch64"),
    (r"armelf.*", "arm"),
)


def read_gnu_options(job: Job, words: Sequence[Word], paths: Paths) -> None:
    """Add a linker's arguments to a job."""
    reader, stream = _Reader(job, paths), iter(words)
    for word in stream:
        reader.read(word, stream)


class _Reader:
    def __init__(self, job: Job, paths: Paths) -> None:
        self._job, self._paths = job, paths
        self._mode = Input(name="", word=Word(""))
        self._saved: list[Input] = []
        self._is_raw = False

    def read(self, word: Word, stream: Iterator[Word]) -> None:
        if not word.text.startswith("-") or word.text == "-":
            self._add_file(word)
            return
        name, value = _split_option(word.text)
        if value is None and (name in _WITH_VALUE or name in _HARMLESS_WITH_VALUE):
            value = take_value(word, stream)
        if name == "z":
            name, value = f"z:{value}", None
        if name in _WITH_VALUE:
            self._read_value(name, value or "", word)
        elif not self._read_flag(name) and name not in _HARMLESS_WITH_VALUE:
            self._job.note_unknown_option(word.text)

    def _add_file(self, word: Word) -> None:
        job = self._job
        if self._is_raw:
            stem = re.sub(r"[^A-Za-z0-9]", "_", word.text)
            job.defined += [f"_binary_{stem}_{part}" for part in ("start", "end", "size")]
        elif word.text.lower().endswith(".def"):
            job.def_file = word.text
        else:
            job.inputs.append(attrs.evolve(self._mode, name=word.text, word=word))

    def _read_flag(self, name: str) -> bool:
        job = self._job
        if name in _MODES:
            field, state = _MODES[name]
            self._mode = attrs.evolve(self._mode, **{field: state})  # type: ignore[arg-type]
        elif name in _SWITCHES:
            setattr(job, *_SWITCHES[name])
        elif name in ("start-group", "(", "end-group", ")"):
            group = len(job.inputs) if name in ("start-group", "(") else None
            self._mode = attrs.evolve(self._mode, group=group)
        elif name == "push-state":
            self._saved.append(self._mode)
        elif name == "pop-state" and self._saved:
            self._mode = attrs.evolve(self._saved.pop(), group=self._mode.group)
        elif name in ("warn-unresolved-symbols", "noinhibit-exec"):
            job.allow_undefined = job.allow_shared_undefined = True
        else:
            return bool(_HARMLESS.fullmatch(name))
        return True

    def _read_value(self, name: str, value: str, word: Word) -> None:
        job = self._job
        match name:
            case "library":
                job.inputs.append(attrs.evolve(self._mode, name=value, word=word, is_library=True))
            case "library-path":
                job.folders.append(Folder(value, "-L"))
            case "output":
                job.output = value
            case "undefined" | "require-defined":
                option = "-u" if name == "undefined" else "--require-defined"
                job.roots.append(Root(value, f"{option} {value}", required=option != "-u"))
            case "entry":
                job.entry = value
            case "script":
                job.scripts.append(attrs.evolve(self._mode, name=value, word=word))
            case "just-symbols" if self._paths.files.is_file(self._paths.locate(value)):
                job.symbol_files.append(value)
            case "rpath" | "just-symbols":  # GNU ld takes it for -rpath unless it names a file
                job.rpath += value.split(":")
            case "rpath-link":
                job.rpath_link += value.split(":")
            case "defsym":
                self._define(value)
            case "exclude-libs":
                job.private_archives.update(re.split("[,:]", value))
            case "dynamic-list":
                job.binds_inside = True
                job.lists.append(value)
            case "export-dynamic-symbol-list" | "retain-symbols-file" | "symbol-ordering-file":
                job.lists.append(value)
            case "wrap":
                job.wrapped.add(value)
            case "sysroot":
                job.sysroot = value.rstrip("/") and self._paths.locate(value)
            case "version-script":
                job.version_scripts.append(value)
            case "dynamic-linker":
                job.interpreter = value
            case "unresolved-symbols":
                job.allow_undefined = value in ("ignore-all", "ignore-in-object-files")
                job.allow_shared_undefined = value in ("ignore-all", "ignore-in-shared-libs")
            case "format":
                self._is_raw = value == "binary"
            case "m":
                job.machine = next((m for p, m in _EMULATIONS if re.fullmatch(p, value)), "")
                job.format = "coff" if value.endswith(("pe", "pep")) else "elf"

    def _define(self, assignment: str) -> None:
        name, _, expression = assignment.partition("=")
        self._job.defined.append(name.strip())
        for used in re.findall(r"(?<![\w.$])[A-Za-z_][\w.$]*+(?!\s*\()", expression):
            self._job.roots.append(Root(used, f"--defsym {assignment}", required=True))


def _split_option(text: str) -> tuple[str, str | None]:
    """Return an option's long name, and its value if the word holds it."""
    body = text.removeprefix("-").removeprefix("-")
    name, equals, value = body.partition("=")
    name = _LONG_NAMES.get(name, name)
    is_known = any(
        name in table for table in (_MODES, _SWITCHES, _WITH_VALUE, _HARMLESS_WITH_VALUE)
    )
    is_short = not text.startswith("--") and len(body) > 1
    if is_short and body[0] in "lL" and not body.startswith("library"):
        return _LONG_NAMES[body[0]], body[1:]
    is_joined = is_short and body[0] in ("oTRh" if "-" in name else "oTRhuzmye")
    if is_joined and not is_known and not _HARMLESS.fullmatch(name):
        return _LONG_NAMES.get(body[0], body[0]), body[1:]
    return name, value if equals else None
