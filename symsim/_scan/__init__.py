"""Decides what to check and under which host, and runs those jobs on worker processes."""
