"""Runs inside a recorded Python as its sitecustomize, and writes down each native load.

It is copied there as it stands, so it must suit CPython 3.8, and import nothing that is not loaded
already. Each line is a tuple of strings as ``ascii`` spells it.
"""

import os
import sys


def _record(folder: str) -> None:
    path = os.path.join(folder, f"audit.{os.getpid()}")

    def write(*fields: object) -> None:
        try:
            with open(path, "a") as stream:
                stream.write(ascii(tuple(map(str, fields))) + "\n")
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

    variables = (f"{name}={text}" for name, text in os.environ.items())
    write("start", getattr(sys, "_base_executable", sys.executable), os.getcwd(), *variables)
    sys.addaudithook(on_event)


if __name__ == "sitecustomize":
    _folder = os.path.dirname(os.path.abspath(__file__))
    _record(_folder)
    # Make way for the environment's own sitecustomize, if it has one.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
    _this = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = _this
