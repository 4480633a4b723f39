"""Turns targets and evidence into scenarios: what to simulate, and how to take its failures."""
