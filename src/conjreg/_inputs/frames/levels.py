"""A factor's levels: found in a column, matched in new rows, and coded as indicators."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ..._base import in_terms, listing, require_memory
from ..._linalg.sources import Block
from ..columns import Categorical, Columns
from .series import first_word, holds_numbers, looks_like_date

_FEW = 100  # levels; more are a column of numbers with a slip in it


def as_categorical(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Arrow's dictionary type as pandas's own. Any other column is left as it is."""
    if not hasattr(getattr(column.dtype, "pyarrow_dtype", None), "index_type"):
        return column
    arrow: Any = column.array
    values = arrow.__arrow_array__().to_pandas().array
    return pd.Series(values, index=column.index, name=column.name)


def levels_of(
    column: "pd.Series[Any]", label: str, kept: bool, is_part: bool = False
) -> tuple[object, ...] | None:
    """A factor's levels, the reference first; None if the column holds numbers after all."""
    column = as_categorical(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        values: Any = column.array
        used = np.bincount(values.codes.astype(np.intp) + 1, minlength=len(values.categories) + 1)
        categories = tuple(compress(values.categories.tolist(), used[1:]))
        refuse_two_spellings(categories, label, _category_key)
        return categories or None
    if holds_numbers(column):
        return None
    if (kind := pd.api.types.infer_dtype(column)) not in ("string", "mixed", "mixed-integer"):
        first = column.dropna().head(1).astype(str).items()
        example = "".join(f" (row {row!r} has {value})" for row, value in first)
        raise ValueError(
            f"Column {label!r} holds {kind} values{example}. Convert it to real numbers (for "
            "dates, days since a start), or drop it."
        )
    levels = pd.Series(column.dropna().unique(), dtype=object)
    word = first_word(column)
    if word and not (is_part and kept and len(levels) <= _FEW):  # `all_levels` then decides
        _refuse_mostly_numbers(levels, label, word)
    if not kept:
        remedy = ""
        if looks_like_date(str(levels[0])):
            remedy = " Convert dates to numbers, such as days since a start. If they name batches:"
        elif re.fullmatch(r"\W{0,2}\d[\d.,'\s]*(\W|\s\w+)?", str(levels[0])):
            remedy = " Save numbers without units or thousands separators. If these are none:"
        ways = in_terms(
            "Keep it as an unshrunk factor (keep=), make it categorical to shrink an indicator for "
            "each level, make it the row labels (the index), or drop it.",
            "Keep it as an unshrunk factor (--keep), make it categorical to shrink an indicator "
            "for each level (--factor), make it the row labels (--id), or drop it (--drop).",
        )
        raise ValueError(
            f"Column {label!r} is text ({word or 'numbers stored as text'}).{remedy} {ways}"
        )
    refuse_two_spellings(levels, label)
    return tuple(sorted(levels, key=str))


def all_levels(
    seen: Sequence[object], label: str, categories: Sequence[object] | None
) -> tuple[object, ...]:
    """In order, from those of a column's parts. `categories` is empty if the parts' differed."""
    if categories is not None:
        refuse_two_spellings(seen, label, _category_key)
        return tuple(
            filter(
                set(seen).__contains__, categories or pd.Categorical(list(seen)).categories.tolist()
            )
        )
    levels = pd.Series(list(seen), dtype=object)
    if len(words := levels[pd.to_numeric(levels, errors="coerce").isna()]):
        _refuse_mostly_numbers(levels, label, f"has {words.iloc[0]!r}")
    refuse_two_spellings(seen, label)
    return tuple(sorted(seen, key=str))


def _refuse_mostly_numbers(levels: "pd.Series[Any]", label: str, word: str) -> None:
    if pd.to_numeric(levels, errors="coerce").notna().mean() > 0.5:
        raise ValueError(
            f"Column {label!r} is mostly numbers, but {word}. Correct that value or, if the "
            f"column is a factor, make it categorical{in_terms('', ' (--factor)')}."
        )


def _category_key(level: object) -> object:
    """What is left of a level without its spacing and its type. Categories may differ in case."""
    return " ".join(unicodedata.normalize("NFKC", str(level)).split())


def _spelling_key(level: object) -> object:
    """Also without its case and any full stop, and with one form for each whole number.

    Other numbers stay text: 1.1 and 1.10 may well be two plots, and 01 and 1 two codes.
    """
    spaced = str(_category_key(level))
    text = spaced.casefold().strip(" .")
    if len(text) == 2 and text[0] == text[1] and text.isalpha():  # AA, Aa and aa do differ
        return spaced
    if whole := re.fullmatch(r"(-?\d+)\.0+", text):
        return whole[1]
    return {"true": "1", "false": "0"}.get(text, text)


def refuse_two_spellings(
    levels: Iterable[object], label: str, key_of: Callable[[object], object] = _spelling_key
) -> None:
    seen: dict[object, object] = {}
    for level in levels:
        if (first := seen.setdefault(key_of(level), level)) != level:
            raise _two_spellings(label, first, level)


def _two_spellings(label: str, first: object, second: object) -> ValueError:
    return ValueError(
        f"Column {label!r} has both {first!r} and {second!r}, which look like one level. Spell "
        "them alike or, if they differ, rename one."
    )


def _codes(values: Sequence[object], levels: Sequence[object]) -> list[int]:
    """Each value's place among the levels, or −1."""
    code_of = {level: code for code, level in enumerate(levels)}
    known = [code_of.get(value, -1) for value in values]
    if -1 in known:
        # A file does not say whether its 1 is the level 1, "1" or "01".
        by_key = {_level_key(level): code for level, code in code_of.items()}
        if len(by_key) == len(code_of):
            known = [by_key.get(_level_key(value), -1) for value in values]
    return known


def indicators_of(column: "pd.Series[Any]", factor: Categorical) -> Block:
    column = as_categorical(column)
    values: Any = column.array
    cells, distinct = values.factorize()
    if isinstance(column.dtype, pd.CategoricalDtype):  # whose own `tolist` is slow
        distinct = values.categories.take(distinct.codes)
    known = _codes(distinct.tolist(), factor.levels)
    if -1 in known:
        unseen = column[cells == known.index(-1)]
        raise ValueError(
            f"Column {str(column.name)!r} has the level {unseen.tolist()[0]!r} in row "
            f"{unseen.index.tolist()[0]!r}, which the fit did not see. Its levels are "
            f"{listing(factor.levels, most=10)}."
        )
    codes = np.array([*known, -1])[cells]
    is_complete = (cells >= 0).all()
    dtype = np.dtype(bool if is_complete else np.float32)
    require_memory(
        len(codes) * len(factor.coded_levels) * dtype.itemsize,
        f"Coding the {len(factor.levels):,} levels of {str(column.name)!r} in {len(codes):,} rows",
        "Merge some levels or, if they are row labels, drop the column.",
    )
    indicators = np.zeros((len(codes), len(factor.coded_levels)), dtype)
    first = int(factor.has_reference)
    rows = np.flatnonzero(codes >= first)
    indicators[rows, codes[rows] - first] = 1
    if not is_complete:
        indicators[cells < 0] = np.nan
    return indicators


def _level_key(level: object) -> object:
    text = str(level).strip()
    try:
        return float({"true": "1", "false": "0"}.get(text.casefold(), text))
    except ValueError:
        return text


def with_new_levels(frame: pd.DataFrame, columns: Columns) -> Columns:
    """The columns, with each factor's levels as a fit to the old rows and these would have them."""
    factors = dict(columns.factors)
    for j, factor in columns.factors.items():
        column, old = as_categorical(frame.iloc[:, j]), list(factor.levels)
        seen, label = column.dropna().unique().tolist(), columns.inputs[j]
        new = []
        for value, code in zip(seen, _codes(seen, old), strict=True):
            if code < 0:
                new.append(value)
            elif isinstance(value, str) and isinstance(old[code], str) and value != old[code]:
                raise _two_spellings(label, old[code], value)
        if new:
            refuse_two_spellings(old + new, label)
            order = column.cat.categories.tolist() if hasattr(column, "cat") else []
            factors[j] = replace(factor, levels=tuple(_in_order(factor, old + new, order)))
    return replace(columns, factors=factors)


def _in_order(old: Categorical, levels: list[object], categories: list[object]) -> list[object]:
    """In the categories' order if they have them all; else sorted, as far as the old ones were."""
    if -1 not in (places := _codes(levels, categories)):
        return [levels[i] for i in np.argsort(places)]
    key: Any = _level_key if all(isinstance(_level_key(each), float) for each in levels) else str
    for start in range(old.ordered, 2):
        if list(old.levels[start:]) == sorted(old.levels[start:], key=key):
            return levels[:start] + sorted(levels[start:], key=key)
    return levels
