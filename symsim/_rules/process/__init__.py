"""The checks of one simulated process."""
