"""What the cells of a text table mean: numbers, gaps or words."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._linalg import Array

# Fewer than pandas assumes: "None" and "null" are a treatment and a genotype more often than gaps.
MISSING = ["", "NA", "N/A", "#N/A", "NaN", "nan", "NULL"]
BROKEN_CELL = re.compile(r"#([A-Z/0]+[!?]|N/A)")  # a spreadsheet's #REF!, and not a comment

_VALUE = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_TRUTH = {"true": 1.0, "false": 0.0}
_ANY_CASE_MISSING = {word.casefold() for word in MISSING}
_MEANINGS = _TRUTH | dict.fromkeys(_ANY_CASE_MISSING, np.nan)


def is_value(cell: str) -> bool:
    return cell in MISSING or bool(_VALUE.fullmatch(cell))


def as_number(cell: str) -> float | None:
    """With either decimal mark."""
    return float(cell.replace(",", ".").replace("−", "-")) if _VALUE.fullmatch(cell) else None


def are_measurements(cells: Sequence[str]) -> bool:
    """Whether most are fractions, in no order. Numbers that serve as names are whole, or sorted."""
    top = cells[:100]
    fractions = [x for x in map(as_number, top) if x is not None and not x.is_integer()]
    directions = {a < b for a, b in pairwise(fractions)}
    return len(fractions) > len(top) / 2 and len(directions) > 1


def interpret(text: pd.DataFrame, decimal: str) -> tuple[NDArray[Any], Array]:
    """Each cell without its spaces, or None if it is a gap; and its number, or NaN."""
    codes, distinct = pd.factorize(text.to_numpy(dtype=object).ravel(order="F"))
    cells = np.array([c.strip() if isinstance(c, str) else c for c in distinct] + [None], object)
    cells[[cell in MISSING for cell in cells]] = None
    spelling = str.maketrans({"−": "-"} | ({",": ".", ".": ","} if decimal == "," else {}))
    plain = np.array([c.translate(spelling) if isinstance(c, str) else c for c in cells], object)
    numbers = np.asarray(pd.to_numeric(plain, errors="coerce"), dtype=np.float64)
    codes = codes.reshape(text.shape, order="F")
    return cells[codes], numbers[codes]


def retyped(text: pd.DataFrame, decimal: str, verbatim: Collection[str] = ()) -> pd.DataFrame:
    """Columns that did not parse as numbers, as numbers if they are after all.

    Where most cells are, the others stay as words among them, for `fit` to name.
    """
    cells, numbers = interpret(text, decimal)
    columns: dict[Any, Any] = {}
    for label, column, values in zip(text.columns, cells.T, numbers.T, strict=True):
        is_number = ~np.isnan(values)
        words = column[~is_number & pd.notna(column)]
        spellings = {str(word).casefold() for word in set(words)}
        if label in verbatim:
            columns[label] = column
        elif not spellings or (is_number.any() and spellings <= _ANY_CASE_MISSING):
            columns[label] = values
        elif not is_number.any() and spellings <= _TRUTH.keys():
            columns[label] = np.array([_TRUTH.get(str(c).casefold(), np.nan) for c in column])
        elif np.count_nonzero(is_number) > len(words):
            columns[label] = np.where(is_number, values, column)
        else:
            columns[label] = column
    return pd.DataFrame(columns, index=text.index)


def typed(table: pd.DataFrame, decimal: str, verbatim: Collection[str] = ()) -> pd.DataFrame:
    """The table, with its text columns retyped."""
    return with_columns(table, retyped(table[text_columns(table)], decimal, verbatim))


def typed_as_before(table: pd.DataFrame, decimal: str, text: Collection[str]) -> pd.DataFrame:
    """A later part of a table. Outside the `text` columns, only stray words stay words."""
    names = text_columns(table)
    cells, numbers = interpret(table[names], decimal)
    columns = dict(zip(names, cells.T, strict=True))
    for name, column, values in zip(names, cells.T, numbers.T, strict=True):
        if name not in text:
            words = np.isnan(values) & pd.notna(column)
            meant = [_MEANINGS.get(str(word).casefold(), word) for word in column[words]]
            columns[name] = values.astype(object if set(map(type, meant)) - {float} else float)
            columns[name][words] = meant
    return with_columns(table, pd.DataFrame(columns, index=table.index))


def columns_with_levels(table: pd.DataFrame) -> list[str]:
    """The text columns that have more than gaps."""
    return [
        name
        for name in text_columns(table)
        if any(str(cell).casefold() not in _ANY_CASE_MISSING for cell in table[name].dropna())
    ]


def text_columns(table: pd.DataFrame) -> list[Any]:
    dtypes = zip(table.columns.tolist(), table.dtypes.tolist(), strict=True)
    return [label for label, dtype in dtypes if dtype.kind == "O" and dtype.name != "category"]


def with_columns(table: pd.DataFrame, replacements: pd.DataFrame) -> pd.DataFrame:
    """Assigning would split a wide table's one block of numbers, column by column."""
    if not replacements.shape[1]:
        return table
    rest = table.drop(columns=replacements.columns)
    return pd.concat([rest, replacements], axis=1).reindex(columns=table.columns)
