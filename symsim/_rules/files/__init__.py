"""The checks of files as such, and of a Windows build as a whole."""
