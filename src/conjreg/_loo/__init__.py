"""Exact leave-one-out cross-validation."""

from ._result import Loo, leave_one_out, loo
from ._rows import needs_refits

__all__ = ["Loo", "leave_one_out", "loo", "needs_refits"]
