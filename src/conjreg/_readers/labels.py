"""Row labels. A labelled table has an index of text; any other has its line numbers."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._base import in_terms, listing, log, option, repeats
from .._inputs.frames import looks_like_date, named_like_labels
from .._linalg import Array
from .cells import are_dotted_ids, are_measurements, as_number
from .names import match

# What a row stands for, or a word for its number. Nothing in such numbers tells them from counts.
_UNIT_NAME = re.compile(
    r"(animal|mouse|rat|cow|fish|bird|plant|tree|plot|well|line|strain|clone|accession|genotype"
    r"|ind|indiv|individual|person|participant|respondent|donor|case|specimen|record|obs|tag)"
    r"[ _.-]?(id|no|nr|number|code)?\.?|(\w|f\.e)id|seqn|barcode|key|no\.?|nr\.?|#",
    re.IGNORECASE,
)
_CODE = re.compile(r"\d+(\.0|\.[1-9]\d{0,2}|E\d+)?")
_PADDED = re.compile(r"0\d\d+")
_MOSTLY = 0.75  # of the cells are distinct, in a column of IDs with a few repeats
_ID_DIGITS = 6  # distinct numbers that all have as many digits, and at least these, may be IDs
# A number, perhaps with thousands separators, a bound or a unit.
_QUANTITY = re.compile(r"[<>$€£(+−-]* ?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?(\s?[%€$£)]|\s\S+)?")
_MANY_TIES = 5  # where so many are expected, under 1% of columns have none
_FEWEST_TO_COUNT = 6  # rows; fewer are consecutive by chance too often


def is_labelled(table: pd.DataFrame) -> bool:
    return table.index.dtype.kind != "i"


def columns_naming_rows(table: pd.DataFrame, id: str | None) -> list[str]:
    """The columns in which a row might be called a total: the first, and the one called `id`.

    An unnamed first column may only number the rows, so the second then counts as well.
    """
    names = table.columns.tolist()
    leading = names[:1] if names[0] else names[:2]
    chosen = id and match(id, names)
    return [*leading, chosen] if chosen else leading


def label_column(table: pd.DataFrame, reserved: Collection[str]) -> str | None:
    """The first column if it has no name, or a different word or ID in each row.

    R's write.csv puts row numbers before such words, which then have the better claim.
    """

    def has_labels(name: str) -> bool:
        if name.casefold() in reserved or table[name].hasnans:
            return False
        if not (are_words(table[name].head(1000).drop_duplicates()) or are_ids(table[name])):
            return False
        if table[name].is_unique:
            return True
        if table[name].nunique() >= _MOSTLY * len(table):
            repeated = listing(repeats(as_labels(table[name])))
            log.warning(f"column {name!r} is not taken for row labels, as it repeats {repeated}.")
        return False

    first, *second = table.columns[:2].tolist()
    if first:
        return first if second and has_labels(first) else None
    if second and all(map(str.isdecimal, as_labels(table[""]))) and has_labels(second[0]):
        return second[0]
    return ""


def stored_labels(
    table: pd.DataFrame, index: Sequence[str], chosen: str | None, reserved: Collection[str]
) -> tuple[pd.DataFrame, str | None]:
    """An index that Parquet stored labels the rows, and none of its numbers are a predictor.

    Of several levels, the labels are from the first that tells the rows apart.
    """
    levels = [name for name in index if name.casefold() not in reserved and name != chosen]
    if chosen is None and levels and levels != [""]:
        chosen = next((name for name in levels if table[name].is_unique), levels[0])
    numeric = [name for name in levels if name and name != chosen and table[name].dtype.kind != "O"]
    if numeric:
        log.warning(f"left out, as part of the stored index: {listing(numeric)}.")
    return table.drop(columns=numeric) if numeric else table, chosen


def are_ids(column: "pd.Series[Any]") -> bool:
    """Whether its numbers name the rows, to judge by their spelling or by the column's name."""
    cells = as_labels(column.head(1000).dropna())
    if len(cells) < 2 or len(set(cells)) < _MOSTLY * len(cells):
        return False
    numbers = [cell for cell in cells if as_number(cell) is not None]
    if 2 * len(numbers) < len(cells) or not all(map(_CODE.fullmatch, numbers)):
        return False
    is_spelt_so = any(map(_PADDED.fullmatch, numbers)) or are_dotted_ids(cells)
    return is_spelt_so or is_named_like_ids(str(column.name))


def stray_ids(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Columns of IDs that are not the labels. Left as text, they cannot pass for a predictor."""
    ids = [n for n in names if n in table and table[n].dtype == object and are_ids(table[n])]
    # These `fit` refuses even as numbers, with a better remedy.
    return [name for name in ids if not (named_like_labels([name]) and table[name].is_unique)]


def is_named_like_ids(name: str) -> bool:
    return bool(name and (named_like_labels([name]) or _UNIT_NAME.fullmatch(name)))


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
            f"The labels' column {name!r} holds measurements ({listing(labels, 2)}), and the one "
            "before it has no name. Check that the header has a name for each column."
        )
    table = table.drop(columns=list({name, ""}), errors="ignore")
    return table.set_axis(pd.Index(labels, name=name or None, dtype=object))


def as_label(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def as_labels(column: "pd.Series[Any]") -> list[str]:
    cells = zip(column.tolist(), column.index.tolist(), column.isna().tolist(), strict=True)
    return [f"line {line}" if absent else as_label(value) for value, line, absent in cells]


def warn_of_row_numbers(table: pd.DataFrame, but: Collection[str] = ()) -> None:
    """Name the columns that count the rows in any order, and a first one that is like IDs."""
    if len(table) < _FEWEST_TO_COUNT:
        return
    numeric = table.select_dtypes("number")
    top = np.nan_to_num(numeric.iloc[:20].to_numpy(np.float64, na_value=np.nan), posinf=0, neginf=0)
    distinct = np.diff(np.sort(top, axis=0), axis=0).all(axis=0)
    whole = numeric.iloc[:, np.flatnonzero((top == top.round()).all(axis=0) & distinct)]
    values = whole.to_numpy(np.float64, na_value=np.nan)
    counts = (np.diff(np.sort(values, axis=0), axis=0) == 1).all(axis=0)
    rises = (np.diff(values, axis=0) > 0).all(axis=0)
    first = whole.columns.isin(table.columns[:1])
    if first.any():
        rises[0] |= _are_serial_numbers(values[:, 0])
    if suspects := [name for name in whole.columns[counts | (rises & first)] if name not in but]:
        log.warning(
            f"{listing(suspects)} looks like row numbers or IDs, but is read as a predictor. If it "
            f"is not one, make it the row labels ({option('id')}) or "
            f"{in_terms('drop it', 'give it to --drop')}."
        )


def _are_serial_numbers(values: Array) -> bool:
    """Distinct, and either long and of one length, or too close together to be so by chance."""
    if not (np.isfinite(values) & (values >= 0)).all() or len(np.unique(values)) < len(values):
        return False
    digits = {len(f"{value:.0f}") for value in (values.min(), values.max())}
    expected_ties = len(values) * (len(values) - 1) / 2 / (np.ptp(values) + 1)
    return (len(digits) == 1 and min(digits) >= _ID_DIGITS) or bool(expected_ties > _MANY_TIES)
