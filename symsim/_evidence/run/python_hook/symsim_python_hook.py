"""Runs inside a recorded Python, and writes down each native load.

It must suit CPython 3.8, and import nothing that is not loaded already. Each line is a tuple of
strings as ``ascii`` spells it.
"""

import os
import sys

MAX_BYTES = 32 << 20


def start() -> None:
    """Record this process in the file that SYMSIM_PYTHON_RECORD names."""
    path, pid = os.environ.get("SYMSIM_PYTHON_RECORD", ""), os.getpid()

    def write(*fields: object) -> None:
        try:
            # The file is never made here, as symsim may have ended and removed it.
            with open(os.open(path, os.O_WRONLY | os.O_APPEND), "ab") as stream:
                if stream.tell() < MAX_BYTES:
                    stream.write(ascii(tuple(map(str, (pid, *fields)))).encode() + b"\n")
        except OSError:
            return  # the program must not notice

    def on_event(event: str, arguments: "tuple[object, ...]") -> None:
        if event == "import" and arguments[1]:  # only an extension module comes with its file
            write("import", arguments[1], getattr(sys, "getdlopenflags", int)())
        elif event == "ctypes.dlopen" and arguments[0]:
            # The event lacks the mode, which the caller, CDLL.__init__, has.
            write("ctypes", arguments[0], sys._getframe(1).f_locals.get("mode") or 0)
        elif event == "os.add_dll_directory":
            write("folder", arguments[0], 0)

    try:
        cwd = os.getcwd()
    except OSError:  # it has been deleted
        return
    variables = (f"{name}={text}" for name, text in os.environ.items())
    write("start", getattr(sys, "_base_executable", sys.executable), cwd, *variables)
    sys.addaudithook(on_event)
