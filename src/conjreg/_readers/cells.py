"""What the cells of a text table mean: numbers, gaps or words."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._linalg import Array

# Fewer than pandas assumes: "None" and "null" are a treatment and a genotype more often than gaps.
MISSING = ["", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "-nan", "NULL"]
# R quotes the word NA, and not the gap. pandas forgets quotes, so the word is given a mark, which
# `str.strip` takes for a space. Among numbers it is a gap all the same.
QUOTED_NA = "NA\x1f"
BROKEN_CELL = re.compile(r"#([A-Z/0]+[!?]|N/A)")  # a spreadsheet's #REF!, and not a comment

_CELLS_EXAMINED = 100  # this many of a line's or a column's first cells stand for all of them
_VALUE = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_DOTTED = re.compile(r"\d{1,9}\.[1-9]\d{0,2}")
_WHOLE_AS_FRACTION = re.compile(r"(-?\d+)[.,]0+")
TRUTH = {"true": 1.0, "false": 0.0}
ANY_CASE_MISSING = {word.casefold() for word in MISSING}
_MEANINGS = TRUTH | dict.fromkeys(ANY_CASE_MISSING, np.nan)  # of words that stand among numbers

# Older versions of pandas keep only a number's first 17 digits, counting its leading zeros.
PANDAS_DROPS_DIGITS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)


def is_value(cell: str) -> bool:
    """Whether a cell could stand in a column of numbers: it is a number or a gap."""
    return cell in MISSING or bool(_VALUE.fullmatch(cell))


def as_number(cell: str) -> float | None:
    """The number that a cell spells, with either decimal mark, or None."""
    return float(cell.replace(",", ".").replace("−", "-")) if _VALUE.fullmatch(cell) else None


def as_numbers(column: "pd.Series[Any]") -> "pd.Series[float] | None":
    """A column of text as numbers, with TRUE as 1. It is None if any cell is another word."""
    words = {cell: str(cell) for cell in column.dropna().unique()}
    values = {cell: TRUTH.get(word.casefold(), as_number(word)) for cell, word in words.items()}
    return None if None in values.values() else column.map(values).astype(float)


def are_measurements(cells: Sequence[str]) -> bool:
    """Whether most cells are fractions, in no order. Numbers used as names are whole or sorted."""
    top = cells[:_CELLS_EXAMINED]
    fractions = [x for x in map(as_number, top) if x is not None and not x.is_integer()]
    rise_and_fall = len({earlier < later for earlier, later in pairwise(fractions)}) > 1
    return len(fractions) > len(top) / 2 and rise_and_fall and not are_dotted_ids(top)


def are_dotted_ids(cells: Sequence[str]) -> bool:
    """Whether cells such as 1.10 are IDs, as plots are numbered, and not fractions.

    They are if 1.10 stands beside 1.1, or comes after 1.9 in a rising sequence.
    """
    dotted = list(filter(_DOTTED.fullmatch, cells))
    if len(dotted) < max(len(cells) - 1, 2):  # a header also has the name of its first column
        return False
    as_fractions = list(map(float, dotted))
    as_pairs = [tuple(map(int, cell.split("."))) for cell in dotted]
    rises_only_as_pairs = as_pairs == sorted(as_pairs) and as_fractions != sorted(as_fractions)
    has_tenth = any(cell.endswith("0") for cell in dotted)
    return len(set(as_fractions)) < len(set(dotted)) or (rises_only_as_pairs and has_tenth)


def interpret(text: pd.DataFrame, decimal: str) -> tuple[NDArray[Any], Array]:
    """Return two arrays of the table's shape: the cells as words, and the cells as numbers.

    A word has no spaces around it, and is None for a gap. A number is NaN if the cell spells none.
    Each distinct cell is interpreted once.
    """
    codes, distinct = pd.factorize(text.to_numpy(dtype=object).ravel(order="F"))
    stripped = [cell.strip() if isinstance(cell, str) else cell for cell in distinct]
    cells = np.array([*stripped, None], object)  # an absent cell has the code -1, and so is None
    is_gap = np.array([cell in MISSING for cell in cells])
    is_gap[:-1] &= distinct != QUOTED_NA
    cells[is_gap] = None

    # With a decimal comma the two marks are swapped, so that a stray point is not a number.
    marks = {",": ".", ".": ","} if decimal == "," else {}
    spelling = str.maketrans({"−": "-"} | marks)
    plain = np.array([c.translate(spelling) if isinstance(c, str) else c for c in cells], object)
    numbers = np.asarray(pd.to_numeric(plain, errors="coerce"), dtype=np.float64)
    if PANDAS_DROPS_DIGITS:
        tiny = np.abs(numbers) < 1
        numbers = numbers.copy()
        numbers[tiny] = plain[tiny].astype(np.float64)
    codes = codes.reshape(text.shape, order="F")
    return cells[codes], numbers[codes]


def retyped(text: pd.DataFrame, decimal: str, verbatim: Collection[str] = ()) -> pd.DataFrame:
    """Turn columns that pandas left as text into numbers, if that is what they hold.

    If only most of a column's cells are numbers, the others stay among them as words, so that
    `fit` can name them. The `verbatim` columns stay text.
    """
    cells, numbers = interpret(text, decimal)
    columns: dict[Any, Any] = {}
    for label, column, values in zip(text.columns, cells.T, numbers.T, strict=True):
        is_number = ~np.isnan(values)
        words = column[~is_number & pd.notna(column)]
        spellings = {str(word).casefold() for word in set(words)}
        if label in verbatim:
            columns[label] = column
        elif not spellings or (is_number.any() and spellings <= ANY_CASE_MISSING):
            columns[label] = values
        elif _are_truths(spellings, values[is_number]):
            truths = np.array([TRUTH.get(str(cell).casefold(), np.nan) for cell in column])
            columns[label] = np.where(is_number, values, truths)
        elif np.count_nonzero(is_number) > len(words):
            columns[label] = np.where(is_number, values, column)
        else:
            columns[label] = column
    return pd.DataFrame(columns, index=text.index)


def _are_truths(words: set[str], numbers: Array) -> bool:
    """Whether a column has TRUE or FALSE, and otherwise only gaps, zeros and ones."""
    only_truths = bool(words & TRUTH.keys()) and words <= _MEANINGS.keys()
    return only_truths and bool(np.isin(numbers, (0, 1)).all())


def without_codes(table: pd.DataFrame, na: Sequence[str]) -> pd.DataFrame:
    """Replace the user's codes by gaps. A code that is a number counts in any spelling."""
    if not na:
        return table
    codes = {number for number in map(as_number, na) if number is not None}
    numbers = table.select_dtypes("number")
    for code in codes:
        numbers = numbers.mask(numbers == code)
    words = {}
    for name in [*text_columns(table), *table.select_dtypes("category")]:
        cells = {cell: str(cell).strip() for cell in table[name].dropna().unique()}
        coded = [cell for cell, text in cells.items() if text in na or as_number(text) in codes]
        words[name] = table[name].mask(table[name].isin(coded))
    return with_columns(with_columns(table, numbers), pd.DataFrame(words, index=table.index))


def level_key(level: str) -> str:
    """A key that is the same for 2 and 2.0, for TRUE and 1, and for any run of spaces."""
    if whole := _WHOLE_AS_FRACTION.fullmatch(level):
        return whole[1]
    return {"true": "1", "false": "0"}.get(level.casefold(), " ".join(level.split()))


def levels_in(column: "pd.Series[Any]") -> list[str]:
    """The distinct words of a column, in the order in which they first appear."""
    return [cell for cell in column.unique() if isinstance(cell, str)]


def spelt_alike(table: pd.DataFrame, earlier: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    """Give each level its first spelling, among its column's `earlier` levels or else here."""
    changed = {}
    for name in text_columns(table):
        first = {level_key(level): level for level in earlier.get(name, ())}
        spelt = {each: first.setdefault(level_key(each), each) for each in levels_in(table[name])}
        if any(old != new for old, new in spelt.items()):
            changed[name] = table[name].map(spelt).fillna(table[name])
    return with_columns(table, pd.DataFrame(changed, index=table.index))


def typed(table: pd.DataFrame, decimal: str, verbatim: Collection[str] = ()) -> pd.DataFrame:
    """Apply `retyped` to a table's text columns."""
    return with_columns(table, retyped(table[text_columns(table)], decimal, verbatim))


def typed_as_before(table: pd.DataFrame, decimal: str, text: Collection[str]) -> pd.DataFrame:
    """Type a later part of a long file, whose first rows showed which columns are `text`.

    The others become numbers. A stray word stays among them, so that `fit` can name it.
    """
    names = text_columns(table)
    cells, numbers = interpret(table[names], decimal)
    columns = dict(zip(names, cells.T, strict=True))
    for name, column, values in zip(names, cells.T, numbers.T, strict=True):
        if name not in text:
            is_word = np.isnan(values) & pd.notna(column)
            meant = [_MEANINGS.get(str(word).casefold(), word) for word in column[is_word]]
            all_are_numbers = set(map(type, meant)) <= {float}
            columns[name] = values.astype(float if all_are_numbers else object)
            columns[name][is_word] = meant
    return with_columns(table, pd.DataFrame(columns, index=table.index))


def columns_with_levels(table: pd.DataFrame) -> list[str]:
    """The text columns that have more than gaps."""
    return [
        name
        for name in text_columns(table)
        if any(str(cell).casefold() not in ANY_CASE_MISSING for cell in table[name].dropna())
    ]


def text_columns(table: pd.DataFrame) -> list[Any]:
    """The names of the columns that hold strings or other objects, but not categories."""
    dtypes = zip(table.columns.tolist(), table.dtypes.tolist(), strict=True)
    return [label for label, dtype in dtypes if dtype.kind == "O" and dtype.name != "category"]


def with_columns(table: pd.DataFrame, replacements: pd.DataFrame) -> pd.DataFrame:
    """Return a table with some of its columns replaced, each in its old place.

    Assigning them would split a wide table's one block of numbers, column by column.
    """
    if not replacements.shape[1]:
        return table
    rest = table.drop(columns=replacements.columns)
    return pd.concat([rest, replacements], axis=1).reindex(columns=table.columns)
