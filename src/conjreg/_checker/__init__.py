"""The checker: draws → pivots with known distributions → tests of their means → a verdict."""

from .verdict import Check, check

__all__ = ["Check", "check"]
