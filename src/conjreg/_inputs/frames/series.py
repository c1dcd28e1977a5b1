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

EDGE_ROWS = 8  # at either end of a table, where rows of statistics are looked for
_STATISTIC = (
    "(sub)?totals?|sums?|means?|averages?|avg|medians?|min|minimum|max|maximum|count|variance"
    "|sd|std|(std?)?dev[ps]?|deviation|se|sem|cv|rsd|iqr|variation"
)
_QUALIFIER = "grand|overall|all|column|standard|st|coef|coeff|coefficient|of|the|n"
_TOP_ROWS, _COLUMNS_COMPARED = 1000, 200
_MOSTLY = 0.8  # of the columns
_ROUNDING = 0.02  # of a column's range


def as_numbers(column: "pd.Series[Any]", subject: str) -> Array:
    """A column that has to be numeric, with NaN for missing values."""
    if not holds_numbers(column):
        found = first_word(column) or f"its type is {column.dtype}"
        raise ValueError(f"{subject} must hold numbers, but {found}. Correct or convert it.")
    return floats(column)


def named_like_labels(names: Sequence[str]) -> list[int]:
    """Their positions. A name's last or first letter rules most out, quicker than the pattern."""
    return [
        j
        for j, name in enumerate(names)
        if (name[-1:] in "dxwetorDXWETOR" or name[0] in "uU") and _LABEL_NAME.fullmatch(name)
    ]


def shortest_spelling(name: str) -> str:
    """A name that is a number, as a spreadsheet writes it: 900.0 is 900, and 900.50 is 900.5."""
    number = _TRAILING_ZEROS.fullmatch(name)
    return f"{number[1]}.{number[2]}".removesuffix(".") if number else name


def summary_labels(labels: "pd.Series[Any] | pd.Index[Any]", table: pd.DataFrame) -> list[str]:
    """The labels that call a row a statistic: those near either end, and any of a few levels."""
    if labels.dtype.kind != "O":
        return []
    cells = labels.array
    top = cells[:_TOP_ROWS]
    candidates = [*cells[:EDGE_ROWS], *cells[-EDGE_ROWS:]]
    if 2 * len(top.unique()) < len(top):
        candidates += list(cells.unique()[:_TOP_ROWS])
    found = [label for label in dict.fromkeys(candidates) if _names_a_statistic(label)]
    # Among codes for states or countries, SD and SE are two more.
    first = list(map(str, top[:20]))
    if found and all(map(str.isalpha, first)) and np.median(list(map(len, first))) == 2:
        found = [label for label in found if len(label) != 2]
    # Max is also the name of a person and of a gene, so its values decide.
    return [
        label
        for label in found
        if label.strip().casefold() != "max" or _holds_maxima(table, labels.isin([label]))
    ]


def _names_a_statistic(label: object) -> bool:
    """Whether it has a word for one and only such words, as "Std. Error (n=30)" and "CV%" do."""
    if not isinstance(label, str):
        return False
    text = re.sub(r"\bn ?= ?\d+", "", label.casefold())
    text = re.sub(r"\b(\w)\.(?=\w\b)", r"\1", text)  # s.d. is sd
    text = re.sub(r"\bst(d|andard)?[\W_]*err(or)?\b", "se", text)
    words = [word for word in re.findall(r"[^\W_]+", text) if not re.fullmatch(_QUALIFIER, word)]
    return bool(words) and all(re.fullmatch(_STATISTIC, word) for word in words)


def _holds_maxima(table: pd.DataFrame, is_row: Any) -> bool:
    values = floats(table.iloc[:, :_COLUMNS_COMPARED].select_dtypes("number"))
    row, others = values[np.asarray(is_row)][0], pd.DataFrame(values[~np.asarray(is_row)])
    highest, spread = others.max().to_numpy(), (others.max() - others.min()).to_numpy()
    telling = (spread > 0) & ~np.isnan(row)
    agree = telling & (np.abs(row - highest) <= _ROUNDING * spread)
    return bool(agree.sum() > _MOSTLY * telling.sum())


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def floats(values: "pd.DataFrame | pd.Series[Any]") -> Array:
    try:
        return values.to_numpy(dtype=np.float64)
    except (TypeError, ValueError):  # pd.NA; asking for na_value up front would copy every frame
        return values.to_numpy(dtype=np.float64, na_value=np.nan)


def holds_numbers(column: "pd.Series[Any]") -> bool:
    numbers = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
    return pd.api.types.infer_dtype(column) in numbers


def first_word(column: "pd.Series[Any]") -> str | None:
    """Where a column first has something that does not read as a number."""
    words = column[pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()]
    if pd.api.types.infer_dtype(column) != "string":  # some cells are numbers already
        words = column[[isinstance(cell, str) for cell in column]] if words.empty else words
    if words.empty:
        return None
    word = str(words.iloc[0])
    if re.fullmatch(r"-?\d+,\d{3}", word):
        place = f"row {words.index.tolist()[0]!r} has {word!r}"
        how = in_terms("if read with decimal=','", "with --decimal ','")
        return f"{place}, whose comma may separate thousands or, {how}, decimals"
    kind = "the date " if looks_like_date(word) else ""
    return f"row {words.index.tolist()[0]!r} has {kind}{word!r}"
