"""Recognising the labels, such as "Total" or "Std. Dev.", of rows that are statistics."""

import re
from typing import Any

import numpy as np
import pandas as pd

from .series import floats

EDGE_ROWS = 8  # Rows of statistics are looked for among so many at either end of a table.
_STATISTIC = (
    "(sub)?totals?|sums?|means?|averages?|avg|medians?|min|minimum|max|maximum|count|variance"
    "|sd|std|(std?)?dev[ps]?|deviation|se|sem|cv|rsd|iqr|variation"
)
_QUALIFIER = "grand|overall|all|column|standard|st|coef|coeff|coefficient|of|the|n"
_TOP_ROWS = 1000  # So many labels show whether they are a few levels that recur.
_ROWS_FOR_CODES = 20  # So many show whether they are codes of two letters.
_COLUMNS_COMPARED = 200
_MOSTLY = 0.8  # A row of maxima matches in more than this share of the columns.
_ROUNDING = 0.02  # It matches to within this share of a column's range.


def summary_labels(labels: "pd.Series[Any] | pd.Index[Any]", table: pd.DataFrame) -> list[str]:
    """The labels that name a statistic.

    Those near either end are examined and, if the labels are a few levels that recur, all of them.
    """
    if labels.dtype.kind != "O":
        return []
    cells = labels.array
    top = cells[:_TOP_ROWS]
    candidates = [*cells[:EDGE_ROWS], *cells[-EDGE_ROWS:]]
    are_levels = 2 * len(top.unique()) < len(top)
    if are_levels:
        candidates += list(cells.unique()[:_TOP_ROWS])
    found = [label for label in dict.fromkeys(candidates) if _names_a_statistic(label)]
    # Among codes for states or countries, SD and SE are two more.
    first = list(map(str, top[:_ROWS_FOR_CODES]))
    if found and all(map(str.isalpha, first)) and np.median(list(map(len, first))) == 2:
        found = [label for label in found if len(label) != 2]
    # Max is also the name of a person and of a gene, so its values decide.
    return [
        label
        for label in found
        if label.strip().casefold() != "max" or _holds_maxima(table, labels.isin([label]))
    ]


def _names_a_statistic(label: object) -> bool:
    """Whether its words name a statistic and nothing else, as "Std. Error (n=30)" and "CV%" do."""
    if not isinstance(label, str):
        return False
    text = re.sub(r"\bn ?= ?\d+", "", label.casefold())
    text = re.sub(r"\b(\w)\.(?=\w\b)", r"\1", text)  # s.d. is sd
    text = re.sub(r"\bst(d|andard)?[\W_]*err(or)?\b", "se", text)
    words = [word for word in re.findall(r"[^\W_]+", text) if not re.fullmatch(_QUALIFIER, word)]
    return bool(words) and all(re.fullmatch(_STATISTIC, word) for word in words)


def _holds_maxima(table: pd.DataFrame, is_row: Any) -> bool:
    """Whether the first of the marked rows has the maximum of the others in most columns."""
    values = floats(table.iloc[:, :_COLUMNS_COMPARED].select_dtypes("number"))
    is_row = np.asarray(is_row)
    row = values[is_row][0]
    others = pd.DataFrame(values[~is_row])  # A frame's max and min pass over missing values.
    highest = others.max().to_numpy()
    spread = (others.max() - others.min()).to_numpy()
    telling = (spread > 0) & ~np.isnan(row)
    agree = telling & (np.abs(row - highest) <= _ROUNDING * spread)
    return bool(agree.sum() > _MOSTLY * telling.sum())
