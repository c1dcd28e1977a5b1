"""Exact leave-one-out cross-validation.

`rows` takes each row by the cheapest way that is accurate for it: `downdate` for nearly all,
`rescaled` for one that supplies a column's scale (`lone_columns`), and `refit` for the rest.
`groups` does the same for groups of rows, with `group_downdate` and `large_groups`. Both learn τ
again by `own_tau`.
"""

from .accuracy import Accuracy
from .downdate import ALONE
from .groups import GroupsLeftOut
from .lone_columns import lone_scales, lone_scales_note
from .predictive import LeftOut, LeftOutRows, Predictive
from .rows import RowsLeftOut, kept_only_misses, needs_refits

__all__ = [
    "ALONE",
    "Accuracy",
    "GroupsLeftOut",
    "LeftOut",
    "LeftOutRows",
    "Predictive",
    "RowsLeftOut",
    "kept_only_misses",
    "lone_scales",
    "lone_scales_note",
    "needs_refits",
]
