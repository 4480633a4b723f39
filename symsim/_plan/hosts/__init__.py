"""Works out how a library that no program links with is meant to be loaded."""
