"""Turns what really happened into recipes: a message, a recorded run, a live process."""
