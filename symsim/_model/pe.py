"""The facts of a PE file that the Windows loader acts on."""

from __future__ import annotations

import functools
from collections.abc import Mapping

import attrs

from symsim._model.binary import Binary
from symsim._model.symbols import Symbol, SymbolTable

MAX_EXPORTS = 65_535  # an ordinal has 16 bits


def ordinal_name(ordinal: int) -> str:
    """Return the name, such as ``#12``, that is used for a symbol with only an ordinal."""
    return f"#{ordinal}"


def ordinal_of(name: str) -> int | None:
    """Return the number in a name such as ``#12``; None for an ordinary name."""
    digits = name[1:]
    is_number = name.startswith("#") and digits.isascii() and digits.isdigit()
    return int(digits) if is_number and len(digits) <= 10 else None


@attrs.frozen(kw_only=True, eq=False)
class DllImports:
    """A module's imports from one DLL. ``hints`` has each name's expected name table index."""

    library: str
    delayed: bool
    hints: Mapping[str, int]

    def symbol(self, name: str) -> Symbol:
        return Symbol(
            name=name, library=self.library, ordinal=ordinal_of(name), delayed=self.delayed
        )


@attrs.frozen(kw_only=True, eq=False, slots=False)
class ExportDirectory:
    """A DLL's exports, as columns with a row for each name and for each nameless ordinal.

    ``name_table`` has the names in the file's order, which is the order that the loader searches.
    ``forwarders``, ``data`` and ``writable`` are keyed by ordinal.
    """

    names: tuple[str, ...] = ()
    ordinals: tuple[int, ...] = ()
    name_table: tuple[str, ...] = ()
    is_sorted: bool = True
    forwarders: Mapping[int, str] = attrs.field(factory=dict)
    data: frozenset[int] = frozenset()
    writable: frozenset[int] = frozenset()

    def table(self) -> SymbolTable:
        return SymbolTable(self.names, range(len(self.names)), self._symbol)

    def find(self, name: str, hint: int = 0) -> Symbol | None:
        """Look up a name or ``#ordinal`` as the loader does: at the hint, then by bisection."""
        ordinal = ordinal_of(name)
        if ordinal is not None:
            row = self._rows_by_ordinal.get(ordinal)
        elif self.is_sorted or self.name_table[hint : hint + 1] == (name,) or self._bisect(name):
            row = self._rows_by_name.get(name)
        else:
            row = None
        return None if row is None else self._symbol(row)

    @functools.cached_property
    def plain_names(self) -> frozenset[str]:
        """The names that are not forwarded, and that a lookup finds whatever its hint."""
        rows = zip(self.names, self.ordinals, strict=True) if self.is_sorted else ()
        return frozenset(name for name, ordinal in rows if ordinal not in self.forwarders)

    @functools.cached_property
    def _rows_by_name(self) -> Mapping[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    @functools.cached_property
    def _rows_by_ordinal(self) -> Mapping[int, int]:
        return {self.ordinals[row]: row for row in reversed(range(len(self.ordinals)))}

    def _bisect(self, name: str) -> bool:
        low, high = 0, len(self.name_table) - 1
        while low <= high:
            middle = (low + high) // 2
            if self.name_table[middle] == name:
                return True
            low, high = (low, middle - 1) if self.name_table[middle] > name else (middle + 1, high)
        return False

    def _symbol(self, row: int) -> Symbol:
        ordinal = self.ordinals[row]
        forwarder = self.forwarders.get(ordinal)
        return Symbol(
            name=self.names[row],
            kind="unknown" if forwarder else "data" if ordinal in self.data else "function",
            ordinal=ordinal,
            forwarder=forwarder,
        )


@attrs.frozen(kw_only=True)
class Assembly:
    """The identity of a side-by-side assembly. ``token`` is its publicKeyToken."""

    name: str
    version: str = ""
    token: str = ""
    architecture: str = ""
    optional: bool = False


@attrs.frozen(kw_only=True)
class Manifest:
    """What a manifest says about loading. ``fault`` says why it could not be read to its end."""

    identity: Assembly | None = None
    dependencies: tuple[Assembly, ...] = ()
    files: tuple[str, ...] = ()
    private_paths: tuple[str, ...] = ()  # of an application's configuration file
    fault: str | None = None


@attrs.frozen(order=True)
class Product:
    """A release of a product, as a file's version resource names it."""

    name: str
    version: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name} {'.'.join(map(str, self.version))}"


@attrs.frozen(kw_only=True, eq=False, repr=False)
class PeBinary(Binary):
    """A Windows program or DLL.

    ``requests`` are the import descriptors in the file's order, the delayed ones last.
    ``manifests`` are keyed by resource number. ``is_managed`` means .NET code with no machine code.
    Such code ``is_any_cpu`` if it runs at either word size, whatever its header's ``machine`` says.
    ``is_hybrid`` marks ARM64EC code: in an ARM64X file if ``machine`` is aarch64, else by itself.
    ``is_user_mode`` is False for a driver or a firmware program.
    """

    directory: ExportDirectory = attrs.field(factory=ExportDirectory)
    requests: tuple[DllImports, ...] = ()
    manifests: Mapping[int, Manifest] = attrs.field(factory=dict)
    file_version: tuple[int, int, int, int] | None = None
    product: Product | None = None
    linker_version: tuple[int, int] = (0, 0)
    subsystem_version: tuple[int, int] = (0, 0)  # an older Windows does not start such a program
    dependent_load_flags: int = 0
    is_managed: bool = False
    is_any_cpu: bool = False
    is_hybrid: bool = False
    is_user_mode: bool = True

    @property
    def process_machine(self) -> str:
        """The machine of a program's process on x64 Windows."""
        return "x86_64" if self.is_any_cpu else self.machine

    def is_writable(self, name: str) -> bool:
        """Tell whether an export is a variable in a section that the program may write to."""
        return any(s.ordinal in self.directory.writable for s in self.exports._named(name))
