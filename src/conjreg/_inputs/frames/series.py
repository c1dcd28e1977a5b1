"""What one column of a frame holds: numbers, dates, labels or other words."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._base import in_terms
from ..._linalg import Array

_LABEL_NAME = re.compile(
    r"(?i:unnamed: \d+|index|(row|sample|subject|patient)[ _.-]?(id|no|number)?|(.*[ _.-])?id)"
    r"|.*[a-z]I[Dd]|[FI]ID"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?|(19|20)\d\d-[01]\d"
    rf"|\d\d?\.?[ -]?{_MONTH}\.?([ -]?\d{{2,4}})?|{_MONTH}\.?[ -]\d\d?(,? \d{{4}})?"
    r"|\d\d?:\d\d(:\d\d)?)([ T]\d.*)?",
    re.IGNORECASE,
)
_TRAILING_ZEROS = re.compile(r"(-?\d+)\.(\d*?)0+")


def as_numbers(column: "pd.Series[Any]", subject: str) -> Array:
    """A column that has to be numeric, with NaN for missing values."""
    if not holds_numbers(column):
        found = first_word(column) or f"its type is {column.dtype}"
        raise ValueError(f"{subject} must hold numbers, but {found}. Correct or convert it.")
    return floats(column)


def named_like_labels(names: Sequence[str]) -> list[int]:
    """The positions of the names, such as "sample_id", that a column of row labels would have."""
    # A name's last or first letter rules most out, more quickly than the pattern does.
    return [
        j
        for j, name in enumerate(names)
        if (name[-1:] in "dxwetorDXWETOR" or name[0] in "uU") and _LABEL_NAME.fullmatch(name)
    ]


def shortest_spelling(name: str) -> str:
    """A name that is a number, as a spreadsheet writes it: 900.0 is 900, and 900.50 is 900.5."""
    number = _TRAILING_ZEROS.fullmatch(name)
    return f"{number[1]}.{number[2]}".removesuffix(".") if number else name


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def floats(values: "pd.DataFrame | pd.Series[Any]") -> Array:
    """The values as float64, with NaN for missing ones."""
    try:
        return values.to_numpy(dtype=np.float64)
    except (TypeError, ValueError):  # It has pd.NA. Always giving na_value would copy every frame.
        return values.to_numpy(dtype=np.float64, na_value=np.nan)


def holds_numbers(column: "pd.Series[Any]") -> bool:
    """Whether the column's values are numbers or booleans, whatever its type."""
    numbers = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
    return pd.api.types.infer_dtype(column) in numbers


def first_word(column: "pd.Series[Any]") -> str | None:
    """A phrase that says where a column first has something other than a number, if it does."""
    words = column[pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()]
    if words.empty and pd.api.types.infer_dtype(column) != "string":
        # Among cells that are numbers already, even a number stored as text is out of place.
        words = column[[isinstance(cell, str) for cell in column]]
    if words.empty:
        return None
    word = str(words.iloc[0])
    if re.fullmatch(r"-?\d+,\d{3}", word):
        place = f"row {words.index.tolist()[0]!r} has {word!r}"
        how = in_terms("if read with decimal=','", "with --decimal ','")
        return f"{place}, whose comma may separate thousands or, {how}, decimals"
    kind = "the date " if looks_like_date(word) else ""
    return f"row {words.index.tolist()[0]!r} has {kind}{word!r}"
