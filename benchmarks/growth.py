"""Builds inputs of a given size, to see how time and memory grow with each dimension."""

import re

from tests.support.tools import run


def _assemble(folder, name, defines=(), calls=()):
    lines = [".text", *(f".globl {s}\n.type {s}, @function\n{s}: ret" for s in defines)]
    lines += [f"call {symbol}@PLT" for symbol in calls]
    lines.append('.section .note.GNU-stack, "", @progbits\n')
    run("as", "-o", folder / f"{name}.o", input="\n".join(lines))
    return folder / f"{name}.o"


def _library(folder, name, defines, calls=(), needs=()):
    path = folder / f"lib{name}.so"
    code = _assemble(folder, name, defines, calls)
    run("ld", "-shared", "-soname", path.name, "-rpath", "$ORIGIN", "-o", path, code, *needs)
    return path


def _program(folder, calls, needs):
    code = _assemble(folder, "main", ["main"], calls)
    run("gcc", "-o", folder / "app", code, "-Wl,--no-as-needed,-rpath,$ORIGIN", *needs)
    return f"symsim.check({str(folder / 'app')!r})"


def libraries(folder, size):
    """A program with ``size`` libraries of 50 functions, each calling those of the one before."""
    built, previous = [], []
    for number in range(size):
        names = [f"lib{number}_function{n}" for n in range(50)]
        built.append(_library(folder, f"part{number}x", names, previous + names, built[-1:]))
        previous = names
    return _program(folder, previous, built)


def symbols(folder, size):
    """A program that calls each of a library's ``size`` functions."""
    names = [f"_ZN9benchmark6detail8functionILi{n}EEEvv" for n in range(size)]
    return _program(folder, names, [_library(folder, "big", names, names)])


def members(folder, size):
    """A link that pulls ``size`` members of an archive, each through the one before."""
    template = _assemble(folder, "template", ["this_0000000"], ["next_0000000"]).read_bytes()
    objects = []
    for number in range(size):
        code = template.replace(b"this_0000000", b"sym__%07d" % number)
        code = code.replace(b"next_0000000", b"sym__%07d" % ((number + 1) % size))
        objects.append(folder / f"m{number}.o")
        objects[-1].write_bytes(code)
    (folder / "members").write_text("\n".join(map(str, objects)))
    run("llvm-ar", "rcs", folder / "libbig.a", f"@{folder / 'members'}")
    main = _assemble(folder, "main", ["main"], ["sym__0000000"])
    return f"symsim.link({['gcc', str(main), str(folder / 'libbig.a')]!r}).check()"


def _copies(folder, size, *, chained):
    """Each library may need the next. They are copies of one, with other numbers in its names."""
    end = _library(folder, "copy00001x", ["function"])
    seed = _library(folder, "copy00000x", ["function"], needs=[end] * chained).read_bytes()
    last = end.read_bytes().replace(b"00001x", b"%05dx" % size)
    (folder / "copies").mkdir()
    for number in range(size + 1):
        names = {b"00000x": b"%05dx" % number, b"00001x": b"%05dx" % (number + 1)}
        data = re.sub(rb"0000[01]x", lambda match, names=names: names[match[0]], seed)
        (folder / f"copies/libcopy{number:05}x.so").write_bytes(data if number < size else last)
    return str(folder / "copies")


def chain(folder, size):
    """A folder of ``size`` libraries, each of which needs the next."""
    threads = "__import__('concurrent.futures').futures.ThreadPoolExecutor(1)"
    return f"symsim.check({_copies(folder, size, chained=True)!r}, executor={threads})"


def opens(folder, size):
    """A program that opens ``size`` libraries, one after another."""
    paths = f"sorted(__import__('glob').glob({_copies(folder, size, chained=False) + '/*'!r}))"
    return f"symsim.check('/bin/true', opens={paths})"


DIMENSIONS = {libraries: 100, chain: 50, opens: 200, symbols: 30_000, members: 2_000}
