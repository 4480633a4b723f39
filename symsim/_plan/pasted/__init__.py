"""Checks that start from text: a pasted error, a log, or a Python script."""
