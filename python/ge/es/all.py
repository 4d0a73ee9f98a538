"""The operators, under the module name that passes for the vendor's compiler import them from."""

from . import __getattr__

__all__ = ["__getattr__"]
