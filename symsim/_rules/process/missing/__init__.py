"""missing-library in a process: the rule, and the search for the library elsewhere."""
