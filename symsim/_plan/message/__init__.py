"""What a message says of a failure, and whether a simulated fault is that failure."""
