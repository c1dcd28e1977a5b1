"""Looking for codes of missing values in y, in each kept column, and in the matrix as a whole.

One shrunk column is never judged alone: among thousands, some would have such a value by chance.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._base import counted, in_terms
from ..._linalg import Array, Index, Mask, blocks
from ..._linalg.sources import ALL, Source, block_length, dense, is_sparse
from .codes import (
    BED_READER_CODE,
    CODES,
    COMMON_SHARE,
    DOSAGE_CODE,
    EVERYDAY_CODES,
    LARGEST_DOSAGE,
    Tally,
    is_code,
)

Describer = Callable[[int], str]  # from a column's position to its name in a message

_SAMPLED_ROWS, _SAMPLED_COLUMNS = 128, 32  # of the matrix
_SMALL = 2**15  # values of a matrix that is read in full, whatever its sample shows
_WIDEST_SCALE = 10  # whole numbers in a wider range are counts or measurements, not a coding
_STRAY_SHARE = 0.1  # a column with this much outside the range of dosages is not a marker


def first_declared(codes: Sequence[float], X: Source, wanted: Mask) -> tuple[int, int] | None:
    """The row and column of one of these codes, in the wanted columns."""
    for start, found in X.survey(partial(_first_equal, codes), wanted):
        if found:
            return found[0], start + found[1]
    return None


def _first_equal(codes: Sequence[float], X: Source, wanted: Mask) -> tuple[int, int] | None:
    targets = [*codes, *np.array(codes, dtype=np.float32).tolist()]  # as either type holds them
    for rows in blocks(len(X), max(2**19 // max(X.shape[1], 1), 1)):
        block = X.take(rows)
        if is_sparse(block) and 0 not in codes and not np.isin(block.data, targets).any():
            continue
        if len(places := np.argwhere(np.isin(dense(block), targets) & wanted)):
            return rows.start + int(places[0, 0]), int(places[0, 1])
    return None


@dataclass(frozen=True)
class Tallies:
    """Those of some rows. A code's place is its column's description and its row's label."""

    alone: dict[str, Tally] = field(default_factory=dict)  # of the columns that are judged alone
    matrix: Tally = field(default_factory=Tally)

    def __add__(self, later: "Tallies") -> "Tallies":
        alone = dict(self.alone)
        for name, tally in later.alone.items():
            alone[name] = alone[name] + tally if name in alone else tally
        return Tallies(alone, self.matrix + later.matrix)

    def refuse_codes(self) -> None:
        for tally in self.alone.values():
            if tally.counts and (code := tally.code_apart()) is not None:
                raise _undeclared(code, tally, "its other values")
        if (code := _code_in_matrix(self.matrix)) is not None:
            raise _undeclared(code, self.matrix, "the matrix's other values")


def _code_in_matrix(tally: Tally) -> float | None:
    return tally.code_among_dosages() or tally.code_apart()


def _undeclared(code: float, tally: Tally, others: str) -> ValueError:
    (column, row), shown = tally.first[code], f"{code:.10g}"
    missing = in_terms(
        f"fill in or drop those rows (na=[{shown}] treats it as NaN)",
        f"give --na {shown}, with --drop-missing to leave out those rows",
    )
    return ValueError(
        f"{column} has {shown} in row {row!r}. That is a common code for a missing value, and it "
        f"stands apart from {others} ({tally.low:g} to {tally.high:g}); it occurs "
        f"{counted(tally.counts[code], 'time')}. If it is missing, {missing}. If it is a real "
        f"value, give {in_terms('na=()', '--na none')}."
    )


def label_of(rows: Sequence[Any], i: int) -> Any:
    """As a Python object, which prints plainly."""
    return next(iter(rows[i : i + 1]))


def column_tallies(
    X: Source, columns: Index, rows: Sequence[Any], describe: Describer, every: int, is_part: bool
) -> dict[str, Tally]:
    """Each column is read in full only if a sample, of one row in `every`, ends at a code.

    The others have no code that stands apart, and matter only beside other parts of the rows.
    """
    if not len(columns):
        return {}
    sample = X.floats(slice(None, None, every), ALL if len(columns) == X.shape[1] else columns)
    ends_at_code = is_code(sample.min(axis=0)) | is_code(sample.max(axis=0))
    tallies = {}
    for k in np.flatnonzero(ends_at_code | is_part).tolist():
        j = int(columns[k])
        values = X.floats(ALL, slice(j, j + 1))[:, 0] if ends_at_code[k] else sample[:, k]
        tallies[describe(j)] = Tally.of(values, partial(_place, describe(j), rows))
    return tallies


def _place(column: str, rows: Sequence[Any], i: int) -> tuple[str, Any]:
    return column, label_of(rows, i)


def tally_of_matrix(
    X: Source, mean: Array | None, shrunk: Mask, rows: Sequence[Any], describe: Describer
) -> Tally:
    """Of the shrunk columns together."""
    matrix = Tally()
    is_matrix = np.count_nonzero(shrunk) > 1
    seen = _glance(X, np.flatnonzero(shrunk)) if is_matrix and X.is_external else None
    if seen and not seen.is_worth_reading:
        matrix = seen.usual  # which spares Dask a pass over its partitions
    elif is_matrix:
        for start, part in X.survey(partial(_matrix_tally, mean=mean), shrunk):
            first = {
                code: _place(describe(start + j), rows, i) for code, (i, j) in part.first.items()
            }
            matrix += replace(part, first=first)
    return matrix


def refuse_unread_genotypes(X: Source, rows: Sequence[Any], describe: Describer) -> None:
    """For new rows. Only bed-reader's code, in its own type, is that sure."""
    if X.values.dtype != np.int8 or not X.size or X.values.min() != BED_READER_CODE:
        return
    tally = _matrix_tally(X, np.ones(X.shape[1], dtype=bool))
    if tally.low >= 0 and tally.high <= LARGEST_DOSAGE and BED_READER_CODE in tally.first:
        i, j = tally.first[BED_READER_CODE]
        raise ValueError(
            f"{describe(j)} has {BED_READER_CODE:g} in row {label_of(rows, i)!r}, which is the "
            "code for a missing genotype in int8. Fill it in or, if it is a real value, convert "
            "the rows to floats."
        )


class _Glance(NamedTuple):
    """What a sample of the matrix shows."""

    usual: Tally  # of its values that are not codes
    are_markers: bool  # most of its columns hold dosages, and `usual` then leaves out the others
    is_worth_reading: bool


def _glance(X: Source, columns: Index, mean: Array | None = None) -> _Glance:
    if X.is_external:  # neighbours are in the same page or partition
        sampled = columns[max(len(columns) - _SAMPLED_COLUMNS, 0) // 2 :][:_SAMPLED_COLUMNS]
    else:
        sampled = columns[:: len(columns) // _SAMPLED_COLUMNS + 1]
    sample = X.floats(slice(None, None, len(X) // _SAMPLED_ROWS + 1), sampled)
    coded = is_code(sample)
    if np.isin(sample, [0, 1, LARGEST_DOSAGE, DOSAGE_CODE]).all():
        coded = sample == DOSAGE_CODE
    strays = ~coded & ((sample < 0) | (sample > LARGEST_DOSAGE))
    markers = strays.sum(axis=0) < _STRAY_SHARE * len(sample)
    are_markers = 2 * int(markers.sum()) > len(markers)
    usual = Tally.of(sample[~coded & markers] if are_markers else sample[~coded])
    could_be_coding = usual.step is not None and usual.high - usual.low <= _WIDEST_SCALE
    codes = sample[coded]
    if mean is not None and len(X) < len(columns):
        # One large code among few rows gives its column an extreme mean.
        extreme = X.floats(ALL, np.sort(columns[[mean[columns].argmin(), mean[columns].argmax()]]))
        codes = np.append(codes, extreme[is_code(extreme)])
    shows_code = ((codes < usual.low) | (codes > usual.high)).any()
    is_small = len(X) * len(columns) <= _SMALL
    return _Glance(usual, are_markers, could_be_coding or is_small or bool(shows_code))


def _matrix_tally(X: Source, wanted: Mask, mean: Array | None = None) -> Tally:
    """A code's place is its row and column. A sample decides whether all of X has to be read."""
    if not len(columns := np.flatnonzero(wanted)):
        return Tally()
    usual, are_markers, is_worth_reading = _glance(X, columns, mean)
    if not is_worth_reading:
        return usual
    low, high = X.ranges(usual.low, usual.high)
    total = replace(usual, size=len(X) * len(columns))
    ends_at_code = is_code(low[wanted]).any() or is_code(high[wanted]).any()
    # A 3 or a 4 matters too: it shows that the 5s in another part of the rows are counts.
    may_be_counts = are_markers and LARGEST_DOSAGE < high[wanted].max() <= DOSAGE_CODE
    if not (ends_at_code or (may_be_counts and usual.high <= LARGEST_DOSAGE)):
        return total
    if not are_markers and not CODES & {low[wanted].min(), high[wanted].max()}:
        return replace(total, low=float(low[wanted].min()), high=float(high[wanted].max()))
    wider = np.flatnonzero(wanted & ((low < usual.low) | (high > usual.high)))
    for span in blocks(len(wider), block_length(len(X))):
        beyond = _tally_beyond(X, wider[span], usual, are_markers)
        total += replace(beyond, size=0)
    return total


def _tally_beyond(X: Source, columns: Index, usual: Tally, are_markers: bool) -> Tally:
    """Of the values outside the usual range. Beside markers, covariates are left out."""
    block = X.take(ALL, columns)
    if is_sparse(block):
        entries = block.tocoo()
        beyond = (entries.data < usual.low) | (entries.data > usual.high)
        i, j, values = entries.row[beyond], entries.col[beyond], entries.data[beyond]
    else:
        i, j = np.nonzero((block < usual.low) | (block > usual.high))
        values = block[i, j].astype(np.float64)
    if are_markers:
        of_marker = ~_are_covariates(j, values, len(X))[j]
        i, j, values = i[of_marker], j[of_marker], values[of_marker]
        if len(values) and (values == DOSAGE_CODE).all():
            first = {DOSAGE_CODE: (int(i[0]), int(columns[j[0]]))}
            return Tally(len(values), counts=Counter({DOSAGE_CODE: len(values)}), first=first)
    return Tally.of(values, lambda k: (int(i[k]), int(columns[j[k]])))


def _are_covariates(j: Index, values: Array, rows: int) -> Mask:
    """The columns with many values that no marker has, such as ages, or a sex coded as ±1."""
    strays = ~is_code(values) & ((values < 0) | (values > LARGEST_DOSAGE))
    has_strays = np.bincount(j, strays) >= _STRAY_SHARE * rows
    everyday = np.bincount(j, np.isin(values, EVERYDAY_CODES))
    return has_strays | ((everyday >= COMMON_SHARE * rows) & (everyday > 1))
