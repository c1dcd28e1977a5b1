"""What looks like data and is not: codes for missing values, and rows of totals."""

from .places import column_describer, label_of, labels_at, response_describer
from .screen import Screening, screen_new_rows, screened
from .terms import screen_terms
from .totals import Ledger, at_each_end, ledgers_with_gaps

__all__ = [
    "Ledger",
    "Screening",
    "at_each_end",
    "column_describer",
    "label_of",
    "labels_at",
    "ledgers_with_gaps",
    "response_describer",
    "screen_new_rows",
    "screen_terms",
    "screened",
]
