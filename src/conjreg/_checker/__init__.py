"""The checker: draws → pivots with known distributions → tests of their means → a verdict."""

from .files import Roles, read_draws
from .verdict import Check, check

__all__ = ["Check", "Roles", "check", "read_draws"]
