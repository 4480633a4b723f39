"""The checks of a simulated link. Most report under the rules that load time has."""
