"""The rules, each beside its advice. There is a folder for each kind of subject."""
