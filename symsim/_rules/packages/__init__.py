"""Advice in the terms of pip, uv, conda and dpkg: which package is at fault, and the command."""
