"""The checker: draws → pivots with known distributions → tests of their means → a verdict."""

from ._verdict import Check, check

__all__ = ["Check", "check"]
