"""The static TLS reserve (_dl_determine_tlsoffset and _dl_try_allocate_static_tls).

Code built for the initial-exec model reaches thread-local data at a fixed offset from the thread
pointer. Libraries present at start-up get such an offset. An opened one must fit in a small
reserve that all opens share, and costs its whole TLS segment.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set

import attrs

from symsim._loaders.elf.step_log import Lookup, Mapped, StepLog
from symsim._loaders.glibc.profile import Profile
from symsim._model.elf import TlsSegment

_BYTES_PER_NAMESPACE = 288
_DEFAULT_NAMESPACES = 4
_DEFAULT_OPTIONAL = 512
_X86_ALIGNMENT, _USUAL_ALIGNMENT = 64, 32  # of the thread control block
_RSEQ_AREA = TlsSegment(size=32, align=32, address=0)
# On these, TLS lies below the thread pointer; elsewhere above it, after a two-word header.
_BELOW_POINTER = ("x86_64", "x86", "x32", "s390", "s390x", "sparc", "sparc64")


@attrs.frozen(kw_only=True)
class StaticTls:
    """The static TLS block. ``optional`` is the share that TLS descriptors may still take."""

    size: int
    used: int
    optional: int
    alignment: int
    holders: frozenset[Mapped]

    def take(self, mapped: Mapped, *, optional: bool) -> StaticTls | None:
        """Return the block with room made for an object, or None if it does not fit."""
        tls = mapped.binary.tls
        assert tls is not None
        used = _place(self.used, tls, mapped.binary.machine)
        cost = used - self.used
        if used > self.size or tls.align > self.alignment or (optional and cost > self.optional):
            return None
        left = self.optional - cost * optional
        return attrs.evolve(self, used=used, optional=left, holders=self.holders | {mapped})


def _place(used: int, tls: TlsSegment, machine: str) -> int:
    if machine in _BELOW_POINTER:
        end = used + tls.size
        return end + (-tls.address - end) % tls.align
    return used + (tls.address - used) % tls.align + tls.size


def _pack(segments: Sequence[TlsSegment], used: int, machine: str) -> int:
    """Return the room that segments take. A later one may fill the widest gap left by alignment."""
    gap_start = gap_end = 0
    for tls in segments:
        if (end := _place(gap_start, tls, machine)) <= gap_end:
            gap_start = end
            continue
        end = _place(used, tls, machine)
        if end - tls.size - used > gap_end - gap_start:
            gap_start, gap_end = used, end - tls.size
        used = end
    return used


def lay_out(objects: Sequence[Mapped], profile: Profile, tunables: Mapping[str, str]) -> StaticTls:
    """Place the start-up objects, and add the reserve."""
    binary = objects[0].binary
    segments = [mapped.binary.tls for mapped in objects if mapped.binary.tls]
    below = binary.machine in _BELOW_POINTER
    used = _pack(segments, 0 if below else binary.bits // 4, binary.machine)
    if profile.version >= (2, 41):
        used = _place(used, _RSEQ_AREA, binary.machine)
    if not profile.has_tls_tunables:
        tunables = {}
    least = _X86_ALIGNMENT if binary.machine in ("x86_64", "x86", "x32") else _USUAL_ALIGNMENT
    alignment = max([least, *(tls.align for tls in segments)])
    optional = _number(tunables, "glibc.rtld.optional_static_tls", _DEFAULT_OPTIONAL)
    namespaces = _number(tunables, "glibc.rtld.nns", _DEFAULT_NAMESPACES)
    size = used + namespaces * _BYTES_PER_NAMESPACE + optional
    return StaticTls(
        size=size + -size % (alignment if below else least),
        used=used,
        optional=optional,
        alignment=alignment,
        holders=frozenset(objects),
    )


def _number(tunables: Mapping[str, str], name: str, default: int) -> int:
    try:
        return int(tunables.get(name, ""), 0)
    except ValueError:
        return default


def reserve(
    block: StaticTls,
    importer: Mapped,
    lookups: Sequence[Lookup],
    new: Set[Mapped],
    step_log: StepLog,
) -> StaticTls:
    """Make room for the TLS that an opened object reaches at a fixed offset."""
    wanted = [(importer, access) for access in sorted(importer.binary.symbols.own_tls_access)]
    wanted += [
        (lookup.provider, lookup.references.access)
        for lookup in lookups
        if lookup.provider and lookup.references.kind == "tls"
    ]
    for definer, access in sorted(dict.fromkeys(wanted), key=lambda item: item[1] != "static"):
        tls = definer.binary.tls
        if access == "plain" or tls is None or definer in block.holders:
            continue
        larger = block.take(definer, optional=access == "descriptor")
        if access == "static" and larger is None:
            reason = (
                f"it needs {tls.size:,} bytes of static TLS, and only {block.size - block.used:,} "
                "are left for libraries opened at run time"
                if tls.align <= block.alignment
                else f"its static TLS must be aligned to {tls.align:,} bytes, too much for a "
                "library opened at run time"
            )
            error = f"{definer.path}: cannot allocate memory in static TLS block"
            step_log.refuse(definer, "static-tls", reason, error)
            larger = attrs.evolve(block, holders=block.holders | {definer})  # say it once
        elif access == "static" and definer not in new:
            step_log.assumptions.append(
                f"no thread has used the thread-local data of {definer.path} before "
                f"{importer.path} is opened; if one has, static TLS cannot be allocated for it"
            )
        block = larger or block
    return block
