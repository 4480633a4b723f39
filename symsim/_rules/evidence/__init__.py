"""The rules that compare the simulation with what really happened."""
