"""The libraries of macOS itself. They are in the shared cache and not on disk, so are assumed."""

from __future__ import annotations

import re

from symsim._model.library_names import is_macos_system_path

# A linker has seen each library that a file names in the system's folders. A search that only
# passes through those folders needs to know which are there. These are the ones that are sought.
_LIBRARIES = (
    "System c m dl pthread objc c++ c++abi z bz2 lzma iconv charset resolv xml2 xslt expat sqlite3 "
    "curl edit ncurses ffi icucore archive pcap cups proc util blas lapack compression"
)
_FRAMEWORKS = (
    "Accelerate AppKit ApplicationServices AudioToolbox AVFoundation Carbon Cocoa Foundation GLUT "
    "GSS IOKit Kerberos Metal OpenAL OpenCL OpenGL Quartz QuartzCore Security SystemConfiguration "
    "WebKit"
)
_KNOWN = re.compile(
    rf"/usr/lib/lib(?:{'|'.join(map(re.escape, _LIBRARIES.split()))})(?:\.[\dA-Z]+)*\.dylib"
    rf"|/System/Library/Frameworks/(?:{'|'.join(_FRAMEWORKS.split())}|Core\w+)\.framework/.+"
    r"|/usr/lib/swift/libswift\w+\.dylib"
)


def is_in_shared_cache(path: str, *, is_named: bool) -> bool:
    """Tell whether macOS has a library. It ``is_named`` if a load command has this very path."""
    return is_macos_system_path(path) if is_named else _KNOWN.fullmatch(path) is not None
