"""``--try-releases``: finds the releases of some Python packages that load together."""
