"""Holds symsim's reading of an ELF file equal to LIEF's reading of the whole file."""

import lief

import symsim
from symsim._formats.lief_adapter import text_of


def assert_read_as_lief_reads(path):
    config = lief.ELF.ParserConfig()
    config.parse_symtab_symbols = config.parse_notes = config.parse_overlay = False
    config.count_mtd = lief.ELF.ParserConfig.DYNSYM_COUNT.SECTION
    whole, binary = lief.ELF.parse(str(path), config), symsim.read(path)
    assert binary.needed == tuple(whole.libraries)
    ours, theirs = _our_symbols(binary.symbols), list(map(_symbol, whole.dynamic_symbols))
    assert len(ours) == len(theirs) > 1
    assert [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]][:3] == []
    needs = [
        (text_of(need), text_of(entry))
        for need in whole.symbols_version_requirement
        for entry in need.get_auxiliary_symbols()
    ]
    assert [(need.library, need.name) for need in binary.version_needs] == needs
    nodes = (next(iter(d.auxiliary_symbols)) for d in whole.symbols_version_definition)
    assert binary.version_definitions == tuple(map(text_of, nodes))
    references = {(name, group.kind) for group in binary.symbols.references for name in group.rows}
    assert references == _references(whole)


def _our_symbols(table):
    indexes = table.version_indexes or [0] * len(table.names)
    columns = (table.names, table.infos, table.sections, table.values, table.sizes, indexes)
    return list(zip(*columns, strict=True))


def _symbol(symbol):
    version = symbol.symbol_version.value if symbol.has_version else 0
    place = (symbol.shndx, symbol.value, symbol.size)
    return (text_of(symbol), symbol.information, *place, version)


def _references(whole):
    """LIEF's names for the relocation types check symsim's table of their numbers."""
    return {
        (text_of(relocation.symbol), _kind(relocation.type.name))
        for relocation in (*whole.dynamic_relocations, *whole.pltgot_relocations)
        if relocation.has_symbol and relocation.symbol.information >> 4
    }


def _kind(type_name):
    words = {"JUMP_SLOT": "call", "JMP_SLOT": "call", "COPY": "copy"}
    words |= dict.fromkeys(("TLS", "DTP", "TPOFF", "TPREL"), "tls")
    return next((kind for word, kind in words.items() if word in type_name), "address")
