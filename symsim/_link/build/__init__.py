"""Finds the link commands of a whole build: in its folder, or in its log."""
