"""Data frames to numbers: columns are matched by name, and factors become indicators."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..._base import UnidentifiedError, fits, in_terms, listing, repeats, tuning
from ..._linalg import Array
from ..._linalg.sources import Block, Pieces, Source, epsilon, source_of
from ..columns import Categorical, Columns, locate
from ..priors import Prior, Reference, ScaledPrior, column_keys
from .levels import indicators_of, levels_of
from .series import (
    EDGE_ROWS,
    as_numbers,
    floats,
    named_like_labels,
    shortest_spelling,
    summary_labels,
)

_NUMBER_KINDS = "biuf"
_MOST_PIECES = 200  # arrays side by side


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
    _refuse_summary_rows(frame)
    return with_references(found_columns(frame, prior), prior, intercept)


def found_columns(frame: pd.DataFrame, prior: Prior, start: int | None = None) -> Columns:
    """The names, and the factors with all of their levels coded. `start` is that of a part."""
    labels = _labels(frame)
    kept = _kept(prior, labels)
    if isinstance(prior, ScaledPrior) and not start:
        _refuse_row_labels(frame, labels, kept)
        _refuse_pedigree(frame, labels, kept)
    factors = {}
    for j in _not_numeric(frame):
        column = frame.iloc[:, j]
        if (levels := levels_of(column, labels[j], j in kept, start is not None)) is not None:
            factors[j] = Categorical(levels, False, bool(getattr(column.dtype, "ordered", False)))
    return Columns(len(labels), True, labels, factors)


def with_references(found: Columns, prior: Prior, intercept: bool) -> Columns:
    """Without an intercept, the first kept factor stands in for it and codes every level."""
    kept = _kept(prior, list(found.inputs)) if found.factors else set()
    factors, has_baseline = {}, intercept
    for j, factor in found.factors.items():
        factors[j] = replace(factor, has_reference=j in kept and has_baseline)
        has_baseline |= j in kept
        if not factors[j].coded_levels:
            raise UnidentifiedError(
                f"Column {found.inputs[j]!r} has only the level {factor.levels[0]!r}, so it "
                "repeats the intercept. Drop it."
            )
    columns = replace(found, intercept=intercept, factors=factors)
    _refuse_repeats(columns.names)
    return columns


def encode(frame: pd.DataFrame, columns: Columns) -> Source:
    """A frame with these columns, as a matrix with one for each coefficient but the intercept."""
    return _as_source(frame, columns).with_resolution(resolution_of(frame, columns))


def resolution_of(frame: pd.DataFrame, columns: Columns) -> Array:
    """`Source.resolution` for the coded frame, whose columns may have been widened."""
    runs = _runs(frame)
    by_run = [epsilon(_stored_as(dtype)) for *_, dtype in runs]
    by_column = np.repeat(by_run, [stop - start for start, stop, _ in runs])
    return np.repeat(by_column, np.diff(columns.starts, append=columns.width))


def _as_source(frame: pd.DataFrame, columns: Columns) -> Source:
    if others := [j for j in _not_numeric(frame) if j not in columns.factors]:
        frame = _converted(frame, others)
    pieces = []
    for start, stop in pairwise(_cuts(frame, columns)):
        if start in columns.factors:
            pieces.append(indicators_of(frame.iloc[:, start], columns.factors[start]))
        else:
            pieces.append(
                _numbers(frame if stop - start == columns.count else frame.iloc[:, start:stop])
            )
    if len(pieces) < 2:
        return source_of(pieces[0] if pieces else np.empty((len(frame), 0)))
    X = Pieces(pieces)
    saves_memory = X.size > tuning.LARGE_RUN and (len(X) > X.shape[1] or X.nbytes < 6 * X.size)
    if saves_memory and len(pieces) <= _MOST_PIECES:
        return X
    needed = X.size * np.result_type(*{piece.dtype for piece in pieces}).itemsize
    return Source(X.take()) if fits(needed) else X


def _converted(frame: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """With these columns as floats. Replacing them one by one would take quadratic time."""
    numbers = [as_numbers(frame.iloc[:, j], f"Column {str(frame.columns[j])!r}") for j in positions]
    rest = np.delete(np.arange(frame.shape[1]), positions)
    converted = pd.DataFrame(np.array(numbers).T, frame.index, frame.columns[positions])
    both = pd.concat([frame.iloc[:, rest], converted], axis=1)
    return both.iloc[:, np.argsort(np.append(rest, positions))]


def _cuts(frame: pd.DataFrame, columns: Columns) -> list[int]:
    """Around each factor, and each large run of like types, which then need not be widened."""
    cuts = {0, frame.shape[1], *columns.factors, *(j + 1 for j in columns.factors)}
    if frame.size > tuning.LARGE_RUN:
        runs = [list(each) for _, each in groupby(_runs(frame), lambda run: _kin(run[2]))]
        spans = ((each[0][0], each[-1][1]) for each in runs)
        cuts.update(
            *(span for span in spans if (span[1] - span[0]) * len(frame) > tuning.LARGE_RUN)
        )
    return sorted(cuts)


def _stored_as(dtype: Any) -> np.dtype[Any]:
    """NumPy's type behind one of pandas's nullable, Arrow or sparse types."""
    plain: np.dtype[Any] = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    return plain if dtype.kind in _NUMBER_KINDS and plain.itemsize <= 8 else np.dtype(float)


def _kin(dtype: Any) -> object:
    """The types that single precision holds exactly go together."""
    return np.promote_types(_stored_as(dtype), np.float32) == np.float32 or _stored_as(dtype)


def _numbers(frame: pd.DataFrame) -> Block:
    """In the least type that holds them all."""
    types = {dtype for *_, dtype in _runs(frame)}
    if not all(isinstance(dtype, np.dtype) for dtype in types) and frame.isna().any(axis=None):
        return floats(frame)
    return frame.to_numpy(np.result_type(*map(_stored_as, types)))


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
    types = frame.dtypes.tolist()
    identities = np.fromiter(map(id, types), np.intp)  # comparing categorical types is slow
    starts = np.flatnonzero(np.diff(identities, prepend=0)).tolist()
    return [(start, stop, types[start]) for start, stop in pairwise([*starts, len(types)])]


def _not_numeric(frame: pd.DataFrame) -> list[int]:
    runs = (run for run in _runs(frame) if run[2].kind not in _NUMBER_KINDS)
    return [j for start, stop, _ in runs for j in range(start, stop)]


def matched(frame: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    labels = _labels(frame)
    if labels == wanted:
        return frame
    where = {label: j for j, label in enumerate(labels)}
    if not where.keys() >= set(wanted):
        ours, theirs = _by_shortest_spelling(wanted), _by_shortest_spelling(labels)
        where |= {name: where[theirs[key]] for key, name in ours.items() if key in theirs}
    if absent := [label for label in wanted if label not in where]:
        raise ValueError(
            f"{in_terms('X_new', 'The file')} lacks the column {listing(absent)}. It needs every "
            "column of the fit, by name."
        )
    _refuse_repeats(filter(set(wanted).__contains__, labels))
    return frame.iloc[:, [where[label] for label in wanted]]


def _by_shortest_spelling(names: list[str]) -> dict[str, str]:
    """Names that share a spelling, such as 1.1 and 1.10, are left out."""
    keys = list(map(shortest_spelling, names))
    counts = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if counts[key] == 1}


def _refuse_repeats(names: Iterable[str]) -> None:
    if repeated := repeats(names):
        remedy = "Rename or drop the repeats."
        if "intercept" in repeated:
            without = in_terms("pass intercept=False", "give --no-intercept")
            remedy = f"fit adds the intercept itself: drop that column or {without}."
        raise ValueError(f"Column names must be unique, but {listing(repeated)} repeats. {remedy}")


def _refuse_row_labels(frame: pd.DataFrame, labels: list[str], kept: set[int]) -> None:
    for j in named_like_labels(labels):
        if j not in kept:
            column = frame.iloc[:, j]
            if column.dtype.kind in _NUMBER_KINDS and column.is_unique and (column % 1 == 0).all():
                remedy = in_terms("(the index) or drop it", "(--id) or drop it (--drop)")
                raise ValueError(
                    f"Column {labels[j]!r} looks like row labels: it has that kind of name, and a "
                    f"different whole number in each row. Make it the row labels {remedy}. If it "
                    "is a predictor, keep it or rename it."
                )


def _refuse_pedigree(frame: pd.DataFrame, labels: list[str], kept: set[int]) -> None:
    """PLINK writes the IDs of each sample's family, father and mother before its markers."""
    # Alone, MAT is as likely to be a mean annual temperature.
    parents = ["PAT", "MAT"] if "PAT" in labels and "MAT" in labels else []
    places = [labels.index(name) for name in ["FID", *parents] if name in labels]
    suspects = [frame.iloc[:, j] for j in places if j not in kept]
    ids = [
        column.name
        for column in suspects
        if column.dtype.kind in _NUMBER_KINDS and column.nunique() > 1 and not (column % 1).any()
    ]
    if ids:
        remedy = in_terms("Drop them, or make them categorical", "Give them to --drop or --factor")
        raise ValueError(
            f"PLINK's IDs of families or parents would be shrunk as markers: {listing(ids)}. "
            f"{remedy}. If they are measurements, keep or rename them."
        )


def _refuse_summary_rows(frame: pd.DataFrame) -> None:
    """A label that recurs is a level instead."""
    if isinstance(frame.index, pd.MultiIndex):
        return
    for label in summary_labels(frame.index, frame):
        first, *others = np.flatnonzero(frame.index.isin([label]))
        if not others and not EDGE_ROWS <= first < len(frame) - EDGE_ROWS:
            raise ValueError(
                f"A row is labelled {label!r}, and so is not data. Remove it or, if it is data, "
                "give it another label."
            )
