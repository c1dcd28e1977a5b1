"""Exact leave-one-out cross-validation."""

from .accuracy import Accuracy, kept_only_misses
from .lone_scales import lone_scales, lone_scales_note
from .predictive import LeftOut, Predictive
from .rows import ALONE, RowsLeftOut, needs_refits

__all__ = [
    "ALONE",
    "Accuracy",
    "LeftOut",
    "Predictive",
    "RowsLeftOut",
    "kept_only_misses",
    "lone_scales",
    "lone_scales_note",
    "needs_refits",
]
