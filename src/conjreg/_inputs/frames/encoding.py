"""A frame as a matrix of numbers, in which each factor has become its indicators.

The coding is done here and in `levels`, and not by formulaic, which took 190 times as long on the
same job. A frame may have a column for each of many thousands of markers, so neighbouring columns
of one type are handled together, and are neither copied nor widened if that can be avoided.
"""

from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._base import fits, listing, log, tuning
from ..._linalg import Array
from ..._linalg.sources import Block, Pieces, Source, epsilon, source_of
from ..columns import Columns
from ..conversion import NUMBER_KINDS, is_usable_type
from ..new_levels import NewLevels
from .grouping import as_groups, indicators_of_groups, unseen_levels
from .levels import indicators_of
from .series import as_numbers, floats
from .terms import expanded, slopes_in

_MOST_PIECES = 200  # More arrays than this are joined into one, if there is room.
_COMPACT_BYTES = 6  # Pieces of a wide matrix stay apart if a value takes less than this on average.


class _Run(NamedTuple):
    """Neighbouring columns of one type."""

    start: int
    stop: int
    dtype: Any


def as_pandas(frame: Any) -> pd.DataFrame:
    """A pandas frame as it is, or a polars frame converted without the help of pyarrow."""
    if isinstance(frame, pd.DataFrame):
        return frame
    numeric_by_type: dict[Any, list[str]] = {}
    others = {}
    for name, dtype in zip(frame.columns, frame.dtypes, strict=True):
        if dtype.is_numeric():
            numeric_by_type.setdefault(dtype, []).append(name)
        else:
            others[name] = _from_polars(frame[name])
    parts = [pd.DataFrame(others)] if others or not numeric_by_type else []
    for names in numeric_by_type.values():
        values = (frame if len(names) == frame.width else frame[names]).to_numpy()
        if values.dtype.kind not in NUMBER_KINDS:
            values = values.astype(np.float64)
        parts.append(pd.DataFrame(values, columns=names, copy=False))
    return parts[0] if len(parts) == 1 else pd.concat(parts, axis=1).reindex(columns=frame.columns)


def _from_polars(column: Any) -> "pd.Series[Any]":
    """A column that is not numeric. One that is categorical stays so."""
    series: pd.Series[Any] = pd.Series(column.to_list())
    kind = type(column.dtype).__name__
    if kind == "Enum":
        return series.astype(pd.CategoricalDtype(column.dtype.categories.to_list()))
    return series.astype(pd.CategoricalDtype()) if kind == "Categorical" else series


def encode(frame: pd.DataFrame, columns: Columns) -> Source:
    """The frame as a matrix, with a column for each coefficient but the intercept."""
    slopes, frame = slopes_in(frame, columns), expanded(frame, columns)
    runs = _runs(frame)
    if len(runs) == 1 and not columns.factors and _is_plain(runs[0].dtype):
        return source_of(frame.to_numpy())
    return _as_source(frame, columns, slopes).with_resolution(resolution_of(frame, columns))


def _is_plain(dtype: Any) -> bool:
    """Whether it is one of NumPy's own types, in which an array can stay."""
    return isinstance(dtype, np.dtype) and is_usable_type(dtype)


def new_levels_in(frame: pd.DataFrame, columns: Columns) -> list[NewLevels]:
    """Those of each random term that has any in these rows."""
    slopes, frame = slopes_in(frame, columns), expanded(frame, columns)
    found = []
    for j, factor in columns.factors.items():
        if factor.is_open and (unseen := unseen_levels(frame.iloc[:, j], factor)):
            log.info(
                f"{columns.inputs[j]!r} has new levels, which get its prior: {listing(unseen)}."
            )
            is_new = as_groups(frame.iloc[:, j]).isin(unseen)
            weights = np.where(is_new, slopes.get(j, 1.0), 0.0)
            found.append(NewLevels(int(columns.starts[j]), weights))
    return found


def resolution_of(frame: pd.DataFrame, columns: Columns) -> Array:
    """`Source.resolution` for the coded frame, whose columns may have been widened."""
    runs = _runs(frame)
    by_run = [epsilon(_stored_as(run.dtype)) for run in runs]
    by_column = np.repeat(by_run, [run.stop - run.start for run in runs])
    return np.repeat(by_column, np.diff(columns.starts, append=columns.width))


def _as_source(frame: pd.DataFrame, columns: Columns, slopes: dict[int, Array]) -> Source:
    to_convert = [j for j in not_numeric(frame) if j not in columns.factors]
    if to_convert:
        frame = _converted(frame, to_convert)
    pieces: list[Block | Source] = []
    for start, stop in pairwise(_cuts(frame, columns)):
        factor = columns.factors.get(start)
        if factor and (factor.is_random or start in columns.interactions):
            pieces.append(indicators_of_groups(frame.iloc[:, start], factor, slopes.get(start)))
        elif factor:
            pieces.append(indicators_of(frame.iloc[:, start], factor))
        elif stop - start == columns.count:
            pieces.append(_numbers(frame))
        else:
            pieces.append(_numbers(frame.iloc[:, start:stop]))
    return _side_by_side(pieces) if pieces else source_of(np.empty((len(frame), 0)))


def _side_by_side(pieces: list[Block | Source]) -> Source:
    """The pieces as one source. They are joined in one array unless that would waste memory."""
    if len(pieces) == 1 and not isinstance(pieces[0], Source):
        return source_of(pieces[0])
    X = Pieces(pieces)
    is_tall = len(X) > X.shape[1]
    is_compact = X.nbytes < _COMPACT_BYTES * X.size
    if X.size > tuning.LARGE_RUN and (is_tall or is_compact) and len(pieces) <= _MOST_PIECES:
        return X
    joined_bytes = X.size * np.result_type(*{piece.dtype for piece in pieces}).itemsize
    return Source(X.take()) if fits(joined_bytes) else X


def _converted(frame: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """The frame with these columns as floats. One at a time would take quadratic time."""
    numbers = [as_numbers(frame.iloc[:, j], f"Column {str(frame.columns[j])!r}") for j in positions]
    rest = np.delete(np.arange(frame.shape[1]), positions)
    converted = pd.DataFrame(np.array(numbers).T, frame.index, frame.columns[positions])
    both = pd.concat([frame.iloc[:, rest], converted], axis=1)
    return both.iloc[:, np.argsort(np.append(rest, positions))]


def _cuts(frame: pd.DataFrame, columns: Columns) -> list[int]:
    """Where the frame is cut into pieces: around each factor, and each large run of like types."""
    cuts = {0, frame.shape[1]}
    for j in columns.factors:
        cuts.update((j, j + 1))
    if frame.size > tuning.LARGE_RUN:
        for _, alike in groupby(_runs(frame), lambda run: _float_or_own_type(run.dtype)):
            runs = list(alike)
            start, stop = runs[0].start, runs[-1].stop
            if (stop - start) * len(frame) > tuning.LARGE_RUN:
                cuts.update((start, stop))
    return sorted(cuts)


def _stored_as(dtype: Any) -> np.dtype[Any]:
    """NumPy's type behind one of pandas's nullable, Arrow or sparse types."""
    plain: np.dtype[Any] = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    return plain if dtype.kind in NUMBER_KINDS and is_usable_type(plain) else np.dtype(float)


def _float_or_own_type(dtype: Any) -> np.dtype[Any]:
    """float32 for every type that it holds exactly, so that those types share a piece."""
    stored = _stored_as(dtype)
    return np.dtype(np.float32) if np.can_cast(stored, np.float32) else stored


def _numbers(frame: pd.DataFrame) -> Block:
    """Numeric columns as one array, in the smallest type that holds them all."""
    types = {run.dtype for run in _runs(frame)}
    if not all(isinstance(dtype, np.dtype) for dtype in types) and frame.isna().any(axis=None):
        return floats(frame)
    return frame.to_numpy(np.result_type(*map(_stored_as, types)))


def _runs(frame: pd.DataFrame) -> list[_Run]:
    types = frame.dtypes.tolist()
    # Most frames have one type, which counting shows five times as quickly.
    may_be_alike = bool(types) and _is_plain(types[0]) and types[0] is types[-1]
    if may_be_alike and types.count(types[0]) == len(types):
        return [_Run(0, len(types), types[0])]
    identities = np.fromiter(map(id, types), np.intp)  # Comparing categorical types is slow.
    starts = np.flatnonzero(np.diff(identities, prepend=0)).tolist()
    return [_Run(start, stop, types[start]) for start, stop in pairwise([*starts, len(types)])]


def not_numeric(frame: pd.DataFrame) -> list[int]:
    """The positions of the columns whose type is not one of numbers."""
    runs = [run for run in _runs(frame) if run.dtype.kind not in NUMBER_KINDS]
    return [j for run in runs for j in range(run.start, run.stop)]
