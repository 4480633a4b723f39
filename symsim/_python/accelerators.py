"""The table of words and libraries that mark a build for a GPU or for one kind of CPU."""

from __future__ import annotations

import re

from symsim._model.library_names import library_stem
from symsim._model.paths import base_name

# The libraries of each toolkit and its driver, and the word that frameworks put in theirs.
_TOOLKITS = {
    "CUDA": re.compile(
        r"(?i)(?:^|lib)(?:cu(?:da|blas|dnn|fft|rand|solver|sparse|pti|file|tensor)|nccl"
        r"|nv(?:cuda|rtc|jitlink|jpeg|toolsext|infer|idia|ml|cuvid|shmem)|npp)|_cuda"
    ),
    "ROCm": re.compile(
        r"(?i)(?:^|lib)(?:amdhip|hip|roc(?:blas|m|fft|rand|solver)|miopen|rccl)|_hip"
    ),
}
_VARIANT = re.compile(
    r"(?i)avx\w*|s?sse\w*|fma\d?|neon|sve\d?|spr|x86|v\d|generic|baseline|default|fallback|compat"
    r"|native|cpu|gpu|cuda|hip|rocm|[\d_.-]+|^lib"
)


def toolkit_of(name: str) -> str | None:
    """Return "CUDA" or "ROCm" for a library that only a build for that toolkit needs."""
    return next(
        (kit for kit, pattern in _TOOLKITS.items() if pattern.search(base_name(name))), None
    )


def family_of(path: str) -> str:
    """Return what the names of a library's builds for several CPUs or devices have in common."""
    name = base_name(path)
    return _VARIANT.sub("", (library_stem(name) or name).partition(".")[0]).lower()


def without_device(path: str) -> str:
    """Return what the names of a framework's CPU and GPU libraries have in common."""
    name = base_name(path)
    return re.sub(r"_(?:cpu|gpu|cuda|hip|rocm)\b", "", library_stem(name) or name)
