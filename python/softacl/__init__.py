"""The code that softacl's Python packages share."""
