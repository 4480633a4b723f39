"""unresolved-symbol in a process: the rule, and the search for each definition."""
