"""Causes and fixes for the faults of a link. A fix is tried on the changed command."""
