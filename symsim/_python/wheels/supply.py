"""Decides who is to supply each library that some packages need and do not hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from symsim._formats.probe import without_content_hash
from symsim._model.binary import Binary
from symsim._model.library_names import library_stem
from symsim._model.paths import base_name
from symsim._python.accelerators import toolkit_of, without_device

# What the manylinux and musllinux policies let a wheel expect of the system (PEPs 599, 600, 656).
_C_LIBRARY = re.compile(
    r"ld[-\d][\w.-]*\.so[.\d]*|libc\.musl-[\w-]+\.so\.1|libc\.so"
    r"|lib(?:c|m|mvec|dl|rt|util|pthread|resolv|anl)\.so\.\d+"
)
_PLATFORM = re.compile(
    r"lib(?:nsl|crypt|gcc_s|stdc\+\+|atomic|z|expat"
    r"|X11|Xext|Xrender|ICE|SM|GL|gobject-2\.0|gthread-2\.0|glib-2\.0)\.so\.\d+"
)
_DRIVER = re.compile(r"lib(?:cuda|nvidia-\w+|nvcuvid|OpenCL|vulkan|EGL|ze_loader)\.so[.\d]*")
_RUNTIME = re.compile(r"libpython3[\d.]*t?\.so[.\d]*")


def is_platform_library(name: str) -> bool:
    """Tell whether a library belongs to the operating system or to a driver."""
    return is_c_library(name) or is_driver(name) or bool(_PLATFORM.fullmatch(name))


def is_c_library(name: str) -> bool:
    """Tell the loader and the parts of glibc or musl."""
    return bool(_C_LIBRARY.fullmatch(name))


def is_driver(name: str) -> bool:
    """Tell a library that comes with a graphics driver, and cannot be shipped."""
    return bool(_DRIVER.fullmatch(name))


def is_python_runtime(name: str) -> bool:
    """Tell whether a library is the interpreter itself."""
    return bool(_RUNTIME.fullmatch(name))


def names_of(binary: Binary) -> set[str]:
    """Return the names that a library answers to, in lower case."""
    return {base_name(binary.path).lower(), (binary.soname or binary.path).lower()}


def external_needs(binaries: Sequence[Binary]) -> list[str]:
    """Return the libraries that some files need, and that none of them is."""
    held = {name for binary in binaries for name in names_of(binary)}
    needs = (name for binary in binaries for name in binary.needed)
    sought = (name for name in needs if "/" not in name or name.startswith("@rpath/"))
    return list(dict.fromkeys(name for name in sought if base_name(name).lower() not in held))


def left_to_others(names: Iterable[str], binaries: Sequence[Binary]) -> Iterator[str]:
    """Yield the libraries that a package which is not at hand could supply.

    It would not supply one that a repair tool renamed, another release of one that is at hand, or
    the GPU build of one.
    """
    stems = {library_stem(base_name(binary.path)) for binary in binaries}
    families = {without_device(binary.path) for binary in binaries}
    for name in names:
        is_gpu_build = toolkit_of(name) and without_device(name) in families
        if (
            without_content_hash(name) == name
            and (library_stem(base_name(name)) or name) not in stems
            and not is_gpu_build
        ):
            yield name
