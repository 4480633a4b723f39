"""duplicate-definition: tells the few harmful duplicates from the thousands of harmless ones."""
