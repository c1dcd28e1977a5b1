"""Row labels. A labelled table has an index of text; any other has its line numbers."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from .._series import looks_like_date
from .._wording import listing, log
from ._cells import are_measurements

LAST_ROWS = 6  # among which totals are looked for
_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average"}
# A number, perhaps with thousands separators, a bound or a unit.
_QUANTITY = re.compile(r"[<>$€£(+−-]* ?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?(\s?[%€$£)]|\s\S+)?")
_FEWEST_TO_COUNT = 6  # rows; fewer are consecutive by chance too often


def is_labelled(table: pd.DataFrame) -> bool:
    return table.index.dtype.kind != "i"


def label_column(table: pd.DataFrame, reserved: Collection[str]) -> str | None:
    """The first column if it has no name, or a different word in each row.

    R's write.csv puts row numbers before such words, which then have the better claim.
    """

    def has_labels(name: str) -> bool:
        return name.casefold() not in reserved and are_words(table[name])

    first, *second = table.columns[:2].tolist()
    if first:
        return first if second and has_labels(first) else None
    if second and has_labels(second[0]) and all(map(str.isdecimal, as_labels(table[""]))):
        return second[0]
    return ""


def are_words(column: "pd.Series[Any]") -> bool:
    """Whether each row has its own, and they are not quantities or dates."""
    if column.dtype.kind != "O" or column.hasnans or not column.is_unique:
        return False
    sample = list(map(str, column.iloc[:100]))
    data = sum(bool(_QUANTITY.fullmatch(cell)) or looks_like_date(cell) for cell in sample)
    return data < len(sample) / 2


def with_labels(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """An unnamed first column is dropped when another has the labels."""
    labels = as_labels(table[name])
    if table.columns[:2].tolist() == ["", name] and are_measurements(labels):
        raise ValueError(
            f"--id: column {name!r} holds measurements ({listing(labels, 2)}), and the one before "
            "it has no name. Check that the header has a name for each column."
        )
    table = table.drop(columns=list({name, ""}), errors="ignore")
    return table.set_axis(pd.Index(labels, name=name or None, dtype=object))


def as_label(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def as_labels(column: "pd.Series[Any]") -> list[str]:
    cells = zip(column.tolist(), column.index.tolist(), column.isna().tolist(), strict=True)
    return [f"line {line}" if absent else as_label(value) for value, line, absent in cells]


def refuse_summaries(labels: "pd.Series[Any]", place: str, reserved: Collection[str] = ()) -> None:
    """Totals and means at the end of a table. A word that recurs is a level instead."""
    for number, label in labels.tail(LAST_ROWS).items():
        word = _word(label)
        if word in _SUMMARY_ROWS and word not in reserved and (labels == label).sum() == 1:
            raise ValueError(
                f"{place} {number} is labelled {label!r}, and so is not data. Remove it."
            )


def summary_words(labels: "pd.Series[Any]") -> Counter[str]:
    """How often a part of a table has each word that `refuse_summaries` looks for."""
    found = Counter[str]()
    for label, count in labels.value_counts().items() if labels.dtype.kind == "O" else ():
        if (word := _word(label)) in _SUMMARY_ROWS:
            found[word] += count
    return found


def _word(label: object) -> str:
    return str(label).strip().casefold().rstrip(":")


def warn_of_row_numbers(table: pd.DataFrame, but: Collection[str] = ()) -> None:
    """Name the columns that count the rows in any order, and a first one that only rises."""
    if len(table) < _FEWEST_TO_COUNT:
        return
    numeric = table.select_dtypes("number")
    top = np.nan_to_num(numeric.iloc[:20].to_numpy(np.float64, na_value=np.nan), posinf=0, neginf=0)
    distinct = np.diff(np.sort(top, axis=0), axis=0).all(axis=0)
    whole = numeric.iloc[:, np.flatnonzero((top == top.round()).all(axis=0) & distinct)]
    values = whole.to_numpy(np.float64, na_value=np.nan)
    counts = (np.diff(np.sort(values, axis=0), axis=0) == 1).all(axis=0)
    rises = (np.diff(values, axis=0) > 0).all(axis=0) & whole.columns.isin(table.columns[:1])
    if suspects := [name for name in whole.columns[counts | rises] if name not in but]:
        log.warning(
            f"{listing(suspects)} looks like row numbers or IDs, but is read as a predictor. If it "
            "is not one, make it the row labels (--id) or drop it (--drop)."
        )
