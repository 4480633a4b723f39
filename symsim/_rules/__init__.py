"""The rules. Each has a file of its own, which defines ``RULE`` with its explanation."""
