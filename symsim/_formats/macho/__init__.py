"""Mach-O and universal files."""
