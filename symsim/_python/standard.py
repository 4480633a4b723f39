"""The modules of the standard library that have no file, being compiled into the interpreter.

On Linux the runtime's ``PyInit_`` symbols list them. The tables are for a runtime that hides those,
as on Windows, or that is not at hand. They were read off CPython 3.8 to 3.15, and never come from
the Python that runs symsim.
"""

from __future__ import annotations

from symsim._python.interpreter import Interpreter


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These come before anything on the path in every build. Some have no PyInit_ function.
_CORE = _names(
    """
    _abc _ast _codecs _frozen_importlib _frozen_importlib_external _imp _io _signal _string
    _thread _warnings builtins errno gc marshal sys time
    """
)
_OPTIONAL = _names(
    "_bz2 _ctypes _curses _dbm _gdbm _lzma _sqlite3 _ssl _tkinter _zstd readline zlib"
)
# Written in C. Each build chooses which of them to compile in.
_NATIVE = _names(
    """
    _asyncio _bisect _blake2 _bz2 _codecs_cn _codecs_hk _codecs_iso2022 _codecs_jp _codecs_kr
    _codecs_tw _collections _contextvars _csv _ctypes _datetime _decimal _elementtree _functools
    _hashlib _heapq _json _locale _lsprof _lzma _md5 _multibytecodec _multiprocessing _opcode
    _operator _pickle _queue _random _sha1 _sha3 _socket _sqlite3 _sre _ssl _stat _statistics
    _struct _symtable _tkinter _tracemalloc _uuid _weakref array atexit binascii cmath
    faulthandler itertools math mmap pyexpat select unicodedata xxsubtype zlib
    """
)
_POSIX = _names(
    """
    _crypt _curses _curses_panel _dbm _gdbm _posixshmem _posixsubprocess fcntl grp nis
    ossaudiodev posix pwd readline resource spwd syslog termios
    """
)
_WINDOWS = _names(
    """
    _msi _overlapped _winapi _wmi msvcrt nt winreg winsound
    """
)
# The first and the last minor version, for those that not every version has.
_VERSIONS = {
    **dict.fromkeys(["parser"], (8, 9)),
    **dict.fromkeys(["_sha256", "_sha512"], (8, 11)),
    **dict.fromkeys(["_crypt", "_msi", "_xxsubinterpreters", "audioop"], (8, 12)),
    **dict.fromkeys(["nis", "ossaudiodev", "spwd"], (8, 12)),
    **dict.fromkeys(["_peg_parser"], (9, 9)),
    **dict.fromkeys(["_zoneinfo"], (9, 99)),
    **dict.fromkeys(["_tokenize", "_typing"], (11, 99)),
    **dict.fromkeys(["_xxinterpchannels"], (12, 12)),
    **dict.fromkeys(["_sha2", "_wmi"], (12, 99)),
    **dict.fromkeys(["_interpchannels", "_interpqueues", "_interpreters"], (13, 99)),
    **dict.fromkeys(["_suggestions", "_sysconfig"], (13, 99)),
    **dict.fromkeys(["_hmac", "_remote_debugging", "_types", "_zstd"], (14, 99)),
    **dict.fromkeys(["_math_integer"], (15, 99)),
}
# Windows builds keep these in the folder DLLs, so there one with no file is missing.
_WINDOWS_FILES = _names(
    """
    _bz2 _ctypes _decimal _elementtree _hashlib _lzma _multiprocessing _overlapped _queue
    _socket _sqlite3 _ssl _tkinter _zstd pyexpat select unicodedata winsound
    """
)
# Written in Python, in any of the versions.
_PURE = _names(
    """
    __future__ __hello__ __phello__ _aix_support _android_support _apple_support _ast_unparse
    _bootlocale _bootsubprocess _collections_abc _colorize _compat_pickle _compression
    _dummy_thread _ios_support _markupbase _missing_stdlib_info _opcode_metadata _osx_support
    _py_abc _py_warnings _pydatetime _pydecimal _pyio _pylong _pyrepl _sitebuiltins _strptime
    _threading_local _weakrefset abc aifc annotationlib antigravity argparse ast asynchat
    asyncio asyncore base64 bdb binhex bisect bz2 cProfile calendar cgi cgitb chunk cmd code
    codecs codeop collections colorsys compileall compression concurrent configparser contextlib
    contextvars copy copyreg crypt csv ctypes curses dataclasses datetime dbm decimal difflib
    dis distutils doctest dummy_threading email encodings ensurepip enum filecmp fileinput
    fnmatch formatter fractions ftplib functools genericpath getopt getpass gettext glob
    graphlib gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io
    ipaddress json keyword lib2to3 linecache locale logging lzma mailbox mailcap mimetypes
    modulefinder msilib multiprocessing netrc nntplib ntpath nturl2path numbers opcode operator
    optparse os pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posixpath
    pprint profile profiling pstats pty py_compile pyclbr pydoc pydoc_data queue quopri random
    re reprlib rlcompleter runpy sched secrets selectors shelve shlex shutil signal site smtpd
    smtplib sndhdr socket socketserver sqlite3 sre_compile sre_constants sre_parse ssl stat
    statistics string stringprep struct subprocess sunau symbol symtable sysconfig tabnanny
    tarfile telnetlib tempfile textwrap this threading timeit tkinter token tokenize tomllib
    trace traceback tracemalloc tty turtle turtledemo types typing unittest urllib uu uuid venv
    warnings wave weakref webbrowser wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zoneinfo
    """
)


def is_built_in(name: str, python: Interpreter, *, found: bool) -> bool:
    """Tell whether a module is compiled in. ``found`` asks whether it would beat a file.

    If the standard library cannot be read, any module of it counts as compiled in.
    """
    if name in _CORE or name in (python.built_in or ()):
        return True
    if found:
        return False
    if not python.stdlib:
        return name in _PURE or _may_be_native(name, python)
    if python.built_in is not None or (python.is_windows and name in _WINDOWS_FILES):
        return False
    return _may_be_native(name, python)


def _may_be_native(name: str, python: Interpreter) -> bool:
    if name in (_POSIX if python.is_windows else _WINDOWS):
        return False
    if name in _VERSIONS:
        first, last = _VERSIONS[name]
        return first <= python.version[1] <= last
    return name in _NATIVE or name in _POSIX or name in _WINDOWS


def is_optional_part(name: str) -> bool:
    """Tell a module that CPython's build leaves out if the headers of some library are absent."""
    return name in _OPTIONAL
