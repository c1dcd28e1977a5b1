"""Exact leave-one-out cross-validation."""

from .rows import needs_refits

__all__ = ["needs_refits"]
