"""What looks like data and is not: codes for missing values, and rows of totals."""

from .places import column_describer, label_of, response_describer
from .screen import Screening, screen_new_rows, screened
from .totals import COLUMNS_AT_EACH_END, Ledger

__all__ = [
    "COLUMNS_AT_EACH_END",
    "Ledger",
    "Screening",
    "column_describer",
    "label_of",
    "response_describer",
    "screen_new_rows",
    "screened",
]
