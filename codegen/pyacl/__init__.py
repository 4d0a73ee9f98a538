"""Writes the typed modules of Python's `acl` package from the generated C headers."""
