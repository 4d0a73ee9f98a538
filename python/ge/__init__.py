"""Compiler passes in Python: `ge.passes` defines them, `ge.graph` reads and edits graphs, and `ge.es` builds them."""

from ._native import GraphError

__all__ = ["GraphError"]
