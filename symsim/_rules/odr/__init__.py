"""What the checks of links and of processes for odr-violation have in common."""
