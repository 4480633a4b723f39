"""The rules about a library's exports: against a list, an older build, or its users."""
