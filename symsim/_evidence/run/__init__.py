"""Runs a command once, and records what it loads without changing what it does."""
