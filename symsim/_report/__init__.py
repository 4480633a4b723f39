"""Turns the faults of all scenarios into one report."""
