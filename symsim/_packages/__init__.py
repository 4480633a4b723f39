"""Which installed package owns a file, and what it declares: RECORD, conda-meta and dpkg."""
