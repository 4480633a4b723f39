"""Version skew on Windows, where the loader never looks at a DLL's version."""
