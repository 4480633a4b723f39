"""The faults of a Python import, and what its packages add to the advice."""
