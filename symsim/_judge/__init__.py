"""Runs the planners and the rules, and tries fixes: here, or in the one pool of workers."""
