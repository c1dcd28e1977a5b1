"""Data frames to numbers: columns are matched by name, and factors become indicators."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ._columns import Columns, Factor, locate
from ._linalg import Array
from ._priors import Prior, Reference, ScaledPrior, column_keys
from ._source import Block, Pieces, Source
from ._wording import TooFewRowsError, listing, repeats

_NUMBER_KINDS = "biuf"
_LARGE, _MOST_PIECES = 2**18, 200  # values; arrays side by side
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


def as_pandas(frame: Any) -> pd.DataFrame:
    """A pandas frame as it is, or a polars frame converted (without needing pyarrow)."""
    if isinstance(frame, pd.DataFrame):
        return frame
    others, by_type = {}, dict[Any, list[str]]()
    for name, dtype in zip(frame.columns, frame.dtypes, strict=True):
        if not dtype.is_numeric():
            others[name] = pd.Series(frame[name].to_list())
            if (kind := type(dtype).__name__) in ("Enum", "Categorical"):
                levels = dtype.categories.to_list() if kind == "Enum" else None
                others[name] = others[name].astype(pd.CategoricalDtype(levels))
        else:
            by_type.setdefault(dtype, []).append(name)
    parts = [pd.DataFrame(others)] if others or not by_type else []
    for names in by_type.values():
        values = (frame if len(names) == frame.width else frame[names]).to_numpy()
        values = values if values.dtype.kind in _NUMBER_KINDS else values.astype(np.float64)
        parts.append(pd.DataFrame(values, columns=names, copy=False))
    return parts[0] if len(parts) == 1 else pd.concat(parts, axis=1).reindex(columns=frame.columns)


def learn_columns(frame: pd.DataFrame, prior: Prior, intercept: bool) -> Columns:
    """Decide how each column is coded, or refuse it."""
    return with_references(found_columns(frame, prior), prior, intercept)


def found_columns(frame: pd.DataFrame, prior: Prior, check_labels: bool = True) -> Columns:
    """The names, and the factors with all of their levels coded."""
    labels = _labels(frame)
    kept = _kept(prior, labels)
    if isinstance(prior, ScaledPrior) and check_labels:
        _refuse_row_labels(frame, labels, kept)
    factors = {}
    for j in _not_numeric(frame):
        column = frame.iloc[:, j]
        if (levels := _levels(column, labels[j], j in kept)) is not None:
            factors[j] = Factor(levels, False, bool(getattr(column.dtype, "ordered", False)))
    return Columns(len(labels), True, labels, factors)


def with_references(found: Columns, prior: Prior, intercept: bool) -> Columns:
    """Without an intercept, the first kept factor stands in for it and codes every level."""
    kept = _kept(prior, list(found.inputs)) if found.factors else set()
    factors, has_baseline = {}, intercept
    for j, factor in found.factors.items():
        factors[j] = replace(factor, has_reference=j in kept and has_baseline)
        has_baseline |= j in kept
        if not factors[j].coded_levels:
            raise TooFewRowsError(
                f"Column {found.inputs[j]!r} has only the level {factor.levels[0]!r}, so it "
                "repeats the intercept. Drop it."
            )
    columns = replace(found, intercept=intercept, factors=factors)
    _refuse_repeats(columns.names)
    return columns


def with_new_levels(frame: pd.DataFrame, columns: Columns) -> Columns:
    """The columns, with each factor's levels as a fit to the old rows and these would have them."""
    factors = dict(columns.factors)
    for j, factor in columns.factors.items():
        column, old = frame.iloc[:, j], list(factor.levels)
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


def _in_order(old: Factor, levels: list[object], categories: list[object]) -> list[object]:
    """In the categories' order if they have them all; else sorted, as far as the old ones were."""
    if -1 not in (places := _codes(levels, categories)):
        return [levels[i] for i in np.argsort(places)]
    key: Any = _level_key if all(isinstance(_level_key(each), float) for each in levels) else str
    for start in range(old.ordered, 2):
        if list(old.levels[start:]) == sorted(old.levels[start:], key=key):
            return levels[:start] + sorted(levels[start:], key=key)
    return levels


def encode(frame: pd.DataFrame, columns: Columns) -> Source:
    """A frame with these columns, as a matrix with one for each coefficient but the intercept."""
    for j in _not_numeric(frame):
        if j not in columns.factors:
            numbers = as_numbers(frame.iloc[:, j], f"Column {str(frame.columns[j])!r}")
            frame = frame.copy(deep=False)
            frame.isetitem(j, numbers)
    pieces = []
    for start, stop in pairwise(_cuts(frame, columns)):
        if start in columns.factors:
            pieces.append(_indicators(frame.iloc[:, start], columns.factors[start]))
        else:
            pieces.append(
                _numbers(frame if stop - start == columns.count else frame.iloc[:, start:stop])
            )
    if len(pieces) < 2:
        return Source(pieces[0] if pieces else np.empty((len(frame), 0)))
    X = Pieces(pieces)
    saves_memory = X.size > _LARGE and (len(X) > X.shape[1] or X.nbytes < 6 * X.size)
    return X if saves_memory and len(pieces) <= _MOST_PIECES else Source(X.take())


def _cuts(frame: pd.DataFrame, columns: Columns) -> list[int]:
    """Around each factor, and each large run of one type, which then need not be converted."""
    cuts = {0, frame.shape[1], *columns.factors, *(j + 1 for j in columns.factors)}
    if frame.size > _LARGE:
        cuts.update(*(run[:2] for run in _runs(frame) if (run[1] - run[0]) * len(frame) > _LARGE))
    return sorted(cuts)


def _numbers(frame: pd.DataFrame) -> Block:
    """In their own type, if they share one of NumPy's."""
    (*_, first), *others = _runs(frame)
    shared = not others and isinstance(first, np.dtype) and first.itemsize <= 8
    return frame.to_numpy() if shared else _floats(frame)


def as_numbers(column: "pd.Series[Any]", subject: str) -> Array:
    """A column that has to be numeric, with NaN for missing values."""
    if not _holds_numbers(column):
        found = _first_word(column) or f"its type is {column.dtype}"
        raise ValueError(f"{subject} must hold numbers, but {found}. Correct or convert it.")
    return _floats(column)


def has_label_name(name: str) -> bool:
    return bool(_LABEL_NAME.fullmatch(name))


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def _floats(values: "pd.DataFrame | pd.Series[Any]") -> Array:
    try:
        return values.to_numpy(dtype=np.float64)
    except (TypeError, ValueError):  # pd.NA; asking for na_value up front would copy every frame
        return values.to_numpy(dtype=np.float64, na_value=np.nan)


def _labels(frame: pd.DataFrame) -> list[str]:
    labels = frame.columns.tolist()
    is_text = isinstance(frame.columns.dtype, pd.StringDtype) and not frame.columns.hasnans
    return labels if is_text else list(map(str, labels))


def _kept(prior: Prior, labels: list[str]) -> set[int]:
    if isinstance(prior, ScaledPrior):
        return set(locate(column_keys(prior.keep, "keep"), labels, "keep"))
    return set(range(len(labels))) if isinstance(prior, Reference) else set()


def _runs(frame: pd.DataFrame) -> list[tuple[int, int, Any]]:
    """Where each run of columns of one type starts and stops, and that type."""
    types = frame.dtypes.to_numpy()
    starts = [0, *(np.flatnonzero(types[1:] != types[:-1]) + 1).tolist()] if len(types) else []
    return [(start, stop, types[start]) for start, stop in pairwise([*starts, len(types)])]


def _not_numeric(frame: pd.DataFrame) -> list[int]:
    runs = (run for run in _runs(frame) if run[2].kind not in _NUMBER_KINDS)
    return [j for start, stop, _ in runs for j in range(start, stop)]


def _holds_numbers(column: "pd.Series[Any]") -> bool:
    numbers = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
    return pd.api.types.infer_dtype(column) in numbers


def _first_word(column: "pd.Series[Any]") -> str | None:
    """Where a column first has something that does not read as a number."""
    words = column[pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()]
    if pd.api.types.infer_dtype(column) != "string":  # some cells are numbers already
        words = column[[isinstance(cell, str) for cell in column]] if words.empty else words
    if words.empty:
        return None
    word = str(words.iloc[0])
    if re.fullmatch(r"-?\d+,\d{3}", word):
        place = f"row {words.index.tolist()[0]!r} has {word!r}"
        return f"{place}, whose comma may separate thousands or, with --decimal ',', decimals"
    kind = "the date " if looks_like_date(word) else ""
    return f"row {words.index.tolist()[0]!r} has {kind}{word!r}"


def _levels(column: "pd.Series[Any]", label: str, kept: bool) -> tuple[object, ...] | None:
    """A factor's levels, the reference first; None if the column holds numbers after all."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(column.cat.remove_unused_categories().cat.categories.tolist()) or None
    if _holds_numbers(column):
        return None
    if (kind := pd.api.types.infer_dtype(column)) not in ("string", "mixed", "mixed-integer"):
        first = column.dropna().head(1).astype(str).items()
        example = "".join(f" (row {row!r} has {value})" for row, value in first)
        raise ValueError(
            f"Column {label!r} holds {kind} values{example}. Convert it to real numbers (for "
            "dates, days since a start), or drop it."
        )
    levels = pd.Series(column.dropna().unique(), dtype=object)
    word = _first_word(column)
    if word and pd.to_numeric(levels, errors="coerce").notna().mean() > 0.5:
        raise ValueError(
            f"Column {label!r} is mostly numbers, but {word}. Correct that value or, if the "
            "column is a factor, make it categorical (--factor)."
        )
    if not kept:
        remedy = ""
        if looks_like_date(str(levels[0])):
            remedy = " Convert dates to numbers, such as days since a start. If they name batches:"
        elif re.fullmatch(r"\W{0,2}\d[\d.,'\s]*(\W|\s\w+)?", str(levels[0])):
            remedy = " Save numbers without units or thousands separators. If these are none:"
        raise ValueError(
            f"Column {label!r} is text ({word or 'numbers stored as text'}).{remedy} Keep it as an "
            "unshrunk factor (keep=, or --keep), make it categorical to shrink an indicator for "
            "each level (--factor), make it the row labels (the index, or --id), or drop it "
            "(--drop)."
        )
    refuse_two_spellings(levels, label)
    return tuple(sorted(levels, key=str))


def refuse_two_spellings(levels: Iterable[object], label: str) -> None:
    seen: dict[str, object] = {}
    for level in levels:
        key = unicodedata.normalize("NFKC", str(level)).casefold().strip(" .")
        is_genotype = len(key) == 2 and key[0] == key[1]  # AA, Aa and aa do differ
        if seen.setdefault(key, level) != level and not is_genotype:
            raise _two_spellings(label, seen[key], level)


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


def _indicators(column: "pd.Series[Any]", factor: Factor) -> Block:
    cells, distinct = column.array.factorize()
    known = _codes(distinct.tolist(), factor.levels)
    if -1 in known:
        unseen = column[cells == known.index(-1)]
        raise ValueError(
            f"Column {str(column.name)!r} has the level {unseen.tolist()[0]!r} in row "
            f"{unseen.index.tolist()[0]!r}, which the fit did not see. Its levels are "
            f"{listing(factor.levels, most=10)}."
        )
    codes = np.array([*known, -1])[cells]
    indicators = np.equal.outer(codes, range(factor.has_reference, len(factor.levels)))
    return np.where(cells[:, None] < 0, np.nan, indicators) if (cells < 0).any() else indicators


def _level_key(level: object) -> object:
    text = str(level).strip()
    try:
        return float({"true": "1", "false": "0"}.get(text.casefold(), text))
    except ValueError:
        return text


def matched(frame: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    labels = _labels(frame)
    if labels == wanted:
        return frame
    where = {label: j for j, label in enumerate(labels)}
    if absent := [label for label in wanted if label not in where]:
        raise ValueError(
            f"X_new lacks the column {listing(absent)}. It needs every column of the fit, by name."
        )
    _refuse_repeats(filter(set(wanted).__contains__, labels))
    return frame.iloc[:, [where[label] for label in wanted]]


def _refuse_repeats(names: Iterable[str]) -> None:
    if repeated := repeats(names):
        remedy = "Rename or drop the repeats."
        if "intercept" in repeated:
            remedy = "fit adds the intercept itself: drop that column or pass intercept=False."
        raise ValueError(f"Column names must be unique, but {listing(repeated)} repeats. {remedy}")


def _refuse_row_labels(frame: pd.DataFrame, labels: list[str], kept: set[int]) -> None:
    # Most names are ruled out by their last or first letter, in a tenth of the pattern's time.
    suspects = [
        j for j, name in enumerate(labels) if name[-1:] in "dxwetorDXWETOR" or name[0] in "uU"
    ]
    for j in suspects:
        if j not in kept and _LABEL_NAME.fullmatch(label := labels[j]):
            column = frame.iloc[:, j]
            if column.dtype.kind in _NUMBER_KINDS and column.is_unique and (column % 1 == 0).all():
                raise ValueError(
                    f"Column {label!r} looks like row labels: it has that kind of name, and a "
                    "different whole number in each row. Make it the row labels (the index, or "
                    "--id) or drop it (--drop). If it is a predictor, keep it or rename it."
                )
