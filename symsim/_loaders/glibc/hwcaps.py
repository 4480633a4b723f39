"""The subfolders that ld.so tries within each folder, by what the CPU can do (dl-hwcaps.c)."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from symsim._fs.cpu import Cpu, host_cpu
from symsim._fs.system import System
from symsim._loaders.glibc.profile import Profile
from symsim._model.elf import ElfBinary

# The x86-64 psABI's levels, in the spelling of /proc/cpuinfo.
_X86_LEVELS = {
    "x86-64-v2": {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"},
    "x86-64-v3": {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}
_HASWELL = {"avx2", "fma", "bmi1", "bmi2", "abm", "movbe", "popcnt"}
_TUNABLE_SPELLINGS = {"lzcnt": "abm", "sse3": "pni", "cmpxchg16b": "cx16", "osxsave": "xsave"}
_USUAL_PLATFORMS = {"x86": "i686", "x32": "x86_64", "arm": "v7l"}
# The bits that stand for legacy subfolders in ld.so.cache.
_LEGACY_BITS = {"sse2": 0, "x86_64": 1, "avx512_1": 2, "atomics": 8, "tls": 63}
_PLATFORM_BITS = {"i586": 48, "i686": 49, "haswell": 50, "xeon_phi": 51}


@attrs.frozen(kw_only=True)
class Capabilities:
    """The simulated CPU as ld.so sees it. ``isa_level`` is None where it is not known."""

    platform: str
    levels: tuple[str, ...]
    subfolders: tuple[str, ...]
    legacy_mask: int
    isa_level: int | None
    assumption: str | None


def find_capabilities(
    system: System, program: ElfBinary, profile: Profile, tunables: Mapping[str, str]
) -> Capabilities:
    """Work out the subfolders, best first, from the system's options or this machine's CPU."""
    machine, host = program.machine, host_cpu()
    native = bool(host.features) and host.machine in (machine, machine + "_64")
    cpu = host if native else Cpu(machine=machine)
    usable = cpu.features - _masked_features(tunables)
    intel = cpu.vendor == "GenuineIntel" and machine == "x86_64" and profile.version >= (2, 26)
    usual = "haswell" if intel and usable >= _HASWELL else _USUAL_PLATFORMS.get(machine, machine)
    platform = system.platform or usual
    if system.hwcaps is not None:
        levels = all_levels = system.hwcaps
    else:
        all_levels = _x86_levels(cpu.features)
        levels = _x86_levels(usable) if machine == "x86_64" else ()
    if not profile.has_glibc_hwcaps:
        levels = ()
    legacy = _legacy_names(machine, usable, intel=intel) if profile.version >= (2, 26) else []
    parts = ["tls", platform, *legacy] if profile.version < (2, 37) else []
    mask = sum(1 << _LEGACY_BITS[name] for name in ("tls", *legacy)) if parts else 0
    if parts and platform in _PLATFORM_BITS:
        mask |= 1 << _PLATFORM_BITS[platform]
    known = native or system.hwcaps is not None
    assumption = None
    if system.hwcaps is None and (system.root or not native):
        assumption = f"the CPU is {'like this one' if native else 'a basic one'}"
    return Capabilities(
        platform=platform,
        levels=levels,
        subfolders=(*(f"glibc-hwcaps/{level}" for level in levels), *_subsets(parts)),
        legacy_mask=mask,
        isa_level=max((int(n[-1]) for n in all_levels if n in _X86_LEVELS), default=1)
        if known
        else None,
        assumption=assumption,
    )


def _masked_features(tunables: Mapping[str, str]) -> set[str]:
    words = tunables.get("glibc.cpu.hwcaps", "").lower().split(",")
    names = (word[1:].removesuffix("_usable") for word in words if word.startswith("-"))
    return {_TUNABLE_SPELLINGS.get(name, name) for name in names}


def _x86_levels(features: frozenset[str]) -> tuple[str, ...]:
    levels: list[str] = []
    for level, required in _X86_LEVELS.items():
        if not required <= features:
            break
        levels.insert(0, level)
    return tuple(levels)


def _legacy_names(machine: str, features: frozenset[str], *, intel: bool) -> list[str]:
    if machine == "x86_64":
        has_avx512 = intel and features >= _X86_LEVELS["x86-64-v4"]
        return ["avx512_1", "x86_64"] if has_avx512 else ["x86_64"]
    return [
        n for m, n in (("x86", "sse2"), ("aarch64", "atomics")) if m == machine and n in features
    ]


def _subsets(parts: list[str]) -> list[str]:
    """Return every non-empty subset as a path, counting down with the first part as the top bit."""
    subsets = (
        "/".join(part for bit, part in enumerate(parts) if mask >> (len(parts) - 1 - bit) & 1)
        for mask in range(2 ** len(parts) - 1, 0, -1)
    )
    return list(dict.fromkeys(subsets))
