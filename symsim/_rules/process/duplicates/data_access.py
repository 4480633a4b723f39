"""What a module's code does with a variable, where the symbols leave that open.

Only x86-64 ELF code is read. For any other, each question is answered with no.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from symsim._formats.elf.symtab import find_addresses
from symsim._formats.memory import Memory, open_memory
from symsim._formats.x86 import Code
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._rules.per_file import per_file
from symsim._rules.process.duplicates import evidence

MAX_EXAMINED_NAMES = 16  # each costs a pass over the code
MAX_TABLE_SIZE = 4096
_WORD = 8
_HEADERS = 0x200  # a smaller number is no address


@contextlib.contextmanager
def _open(files: FileSystem, binary: Binary) -> Iterator[tuple[Code, Memory]]:
    assert isinstance(binary, ElfBinary)
    with open_memory(files, binary.path) as memory:
        yield Code(binary, memory), memory


def _is_readable(files: FileSystem, binary: Binary) -> bool:
    is_x86 = isinstance(binary, ElfBinary) and (binary.machine, binary.bits) == ("x86_64", 64)
    return is_x86 and files.stamp(binary.path)[2] <= evidence.MAX_SIZE_FOR_SYMBOLS


@per_file(otherwise=False)
def reaches_directly(files: FileSystem, binary: Binary, name: str) -> bool:
    """Tell whether a library uses a variable that it exports without asking the loader."""
    if not (isinstance(binary, ElfBinary) and _is_readable(files, binary)):
        return False
    symbols = binary.symbols
    with _open(files, binary) as (code, _):
        rows = symbols.index.rows(name)[:MAX_EXAMINED_NAMES]
        return any(any(code.uses(symbols.values[row], symbols.sizes[row])) for row in rows)


@per_file(otherwise=None)
def first_destroyed(files: FileSystem, binary: Binary, names: tuple[str, ...]) -> str | None:
    """Return the first of some exported variables for which a library registers a destructor."""
    if "__cxa_atexit" not in binary.imports.names or not _is_readable(files, binary):
        return None
    with _open(files, binary) as (code, _):
        return next(filter(code.registers_destructor, names[:MAX_EXAMINED_NAMES]), None)


@per_file(otherwise=frozenset())
def constant_names(files: FileSystem, binary: Binary, names: tuple[str, ...]) -> frozenset[str]:
    """Return those writable variables that the module seems to treat as constants."""
    if not _is_readable(files, binary) or getattr(binary, "is_fixed_address", False):
        return frozenset()
    table = evidence.static_symbols(files, binary)
    addresses = find_addresses(files, binary.path, set(names[:MAX_EXAMINED_NAMES]))
    constants = set()
    with _open(files, binary) as (code, memory):
        for name, address in addresses.items():
            size = max((symbol.size for symbol in table._named(name)), default=0)
            if guard_of(name) not in table.names:
                is_constant = _is_table_of_texts(memory, address, size) and not any(
                    use.kind == "write" for use in code.uses(address, size)
                )
            else:  # anything as large as a pointer may lead to a registry
                is_constant = size < _WORD and _is_set_once(
                    name, [use.kind for use in code.uses(address, size) if use.kind != "read"]
                )
            if is_constant:
                constants.add(name)
    return frozenset(constants)


def guard_of(name: str) -> str:
    """Return the name of the flag that makes a local or inline static's initialiser run once."""
    return f"_ZGV{name[2:]}" if name.startswith("_Z") else f"_ZGV{len(name)}{name}"


def _is_set_once(name: str, changes: Sequence[str]) -> bool:
    """Tell whether only the initialiser writes a variable. A local's address may be returned."""
    return len(changes) == 1 and not (name.startswith("_ZZ") and changes[0] == "address")


def _is_table_of_texts(memory: Memory, address: int, size: int) -> bool:
    """``const char *names[]`` is writable only because a second ``const`` was left out."""
    if size % _WORD or not _WORD < size <= MAX_TABLE_SIZE:
        return False
    data = memory.read(address, size)
    words = [int.from_bytes(data[i : i + _WORD], "little") for i in range(0, len(data), _WORD)]
    texts = words if words and words[-1] else words[:-1]  # a null pointer may end the table
    return len(texts) > 1 and all(word >= _HEADERS and memory.is_constant(word) for word in texts)
