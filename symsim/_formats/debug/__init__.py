"""Readers of debug information: DWARF, and Microsoft's CodeView in objects and PDB files."""
