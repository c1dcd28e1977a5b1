"""Tallying the codes for missing values in the shrunk columns together, reading little of them.

A sample shows the usual values. Only what lies outside their range then has to be looked at.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._linalg import Array, Index, Mask, blocks
from ..._linalg.sources import ALL, Source, block_length, is_sparse
from .codes import (
    BED_READER_CODE,
    CODES,
    COMMON_SHARE,
    DOSAGE_CODE,
    EVERYDAY_CODES,
    LARGEST_DOSAGE,
    Tally,
    column_ends,
    is_code,
)
from .places import Describer, label_of, place

_SAMPLED_ROWS = 128
_SAMPLED_COLUMNS = 32
_SMALL = 2**15  # A matrix of at most so many values is read in full, whatever its sample shows.
_WIDEST_SCALE = 10  # Whole numbers in a wider range are counts or measurements, not a coding.
_STRAY_SHARE = 0.1  # A column with this much outside the range of dosages is not a marker.


def tally_of_matrix(
    X: Source,
    mean: Array | None,
    shrunk: Mask,
    rows: Sequence[Any],
    describe: Describer,
    is_part: bool,
) -> Tally:
    """One tally of all the shrunk columns. `mean` holds X's column means, if they are at hand."""
    if np.count_nonzero(shrunk) < 2:  # One shrunk column is never judged alone.
        return Tally()
    if X.is_external:
        glance = _glance(X, np.flatnonzero(shrunk))
        if not glance.is_worth_reading:  # This spares Dask a pass over its partitions.
            return glance.usual
    elif not is_part and len(X) * X.shape[1] <= _SMALL and not _any_column_ends_at_code(X):
        # A code that stands apart would be the least or the greatest value of its column. Only a
        # part still needs a tally, against which the codes in other parts are judged.
        return Tally()

    total = Tally()
    for start, tally in X.survey(partial(_matrix_tally, mean=mean), shrunk):
        first = {code: place(describe(start + j), rows, i) for code, (i, j) in tally.first.items()}
        total += replace(tally, first=first)
    return total


def _any_column_ends_at_code(X: Source) -> bool:
    ends = column_ends(X.floats())
    return bool((is_code(ends) | (ends == DOSAGE_CODE)).any())


def refuse_unread_genotypes(X: Source, rows: Sequence[Any], describe: Describer) -> None:
    """Refuse bed-reader's code among dosages in int8. No other code is so sure in new rows."""
    if not X.is_array_of(np.int8) or not X.size or X.values.min() != BED_READER_CODE:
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
    are_markers: bool  # If most columns hold dosages, `usual` leaves out the others.
    is_worth_reading: bool


def _glance(X: Source, columns: Index, mean: Array | None = None) -> _Glance:
    sample = _sample(X, columns)
    if np.isin(sample, [0, 1, LARGEST_DOSAGE, DOSAGE_CODE]).all():
        is_coded = sample == DOSAGE_CODE
    else:
        is_coded = is_code(sample)
    is_stray = ~is_coded & _cannot_be_dosage(sample)
    is_marker = is_stray.sum(axis=0) < _STRAY_SHARE * len(sample)
    are_markers = 2 * int(is_marker.sum()) > len(is_marker)
    usual = Tally.of(sample[~is_coded & is_marker] if are_markers else sample[~is_coded])

    codes = sample[is_coded]
    if mean is not None and len(X) < len(columns):
        # One large code among few rows gives its column an extreme mean.
        with_extreme_mean = columns[[mean[columns].argmin(), mean[columns].argmax()]]
        suspects = X.floats(ALL, np.sort(with_extreme_mean))
        codes = np.append(codes, suspects[is_code(suspects)])
    shows_code = bool(usual.is_outside(codes).any())
    could_be_coding = usual.step is not None and usual.high - usual.low <= _WIDEST_SCALE
    is_small = len(X) * len(columns) <= _SMALL
    return _Glance(usual, are_markers, is_worth_reading=shows_code or could_be_coding or is_small)


def _sample(X: Source, columns: Index) -> Array:
    """Evenly spaced rows of a few of these columns."""
    if X.is_external:  # Neighbours are in the same page or partition, so the middle ones are taken.
        first = max(len(columns) - _SAMPLED_COLUMNS, 0) // 2
        sampled = columns[first : first + _SAMPLED_COLUMNS]
    else:
        sampled = columns[:: len(columns) // _SAMPLED_COLUMNS + 1]
    return X.floats(slice(None, None, len(X) // _SAMPLED_ROWS + 1), sampled)


def _cannot_be_dosage(values: Array) -> Mask:
    return (values < 0) | (values > LARGEST_DOSAGE)


def _matrix_tally(X: Source, wanted: Mask, mean: Array | None = None) -> Tally:
    """A tally of the wanted columns, in which a code's place is its row and column in X."""
    columns = np.flatnonzero(wanted)
    if not len(columns):
        return Tally()
    usual, are_markers, is_worth_reading = _glance(X, columns, mean)
    if not is_worth_reading:
        return usual

    low, high = X.ranges(usual.low, usual.high)
    least, greatest = float(low[wanted].min()), float(high[wanted].max())
    total = replace(usual, size=len(X) * len(columns))
    wider = np.flatnonzero(wanted & ((low < usual.low) | (high > usual.high)))
    ends_at_code = is_code(low[wider]).any() or is_code(high[wider]).any()
    # A 3 or a 4 matters too: it shows that the 5s in another part of the rows are counts.
    may_be_counts = are_markers and usual.high <= LARGEST_DOSAGE < greatest <= DOSAGE_CODE
    if not (ends_at_code or may_be_counts):
        return total
    if not are_markers and least not in CODES and greatest not in CODES:
        return replace(total, low=least, high=greatest)  # Any code lies among other values.

    for span in blocks(len(wider), block_length(len(X))):
        beyond = _tally_beyond(X, wider[span], usual, are_markers)
        total += replace(beyond, size=0)  # The total's size already counts these values.
    return total


def _tally_beyond(X: Source, columns: Index, usual: Tally, are_markers: bool) -> Tally:
    """A tally of the values outside the usual range. Beside markers, covariates are left out."""
    block = X.take(ALL, columns)
    if is_sparse(block):
        entries = block.tocoo()
        beyond = usual.is_outside(entries.data)
        i, j, values = entries.row[beyond], entries.col[beyond], entries.data[beyond]
    else:
        i, j = np.nonzero(usual.is_outside(block))
        values = block[i, j].astype(np.float64)
    if are_markers:
        of_marker = ~_are_covariates(j, values, len(X))[j]
        i, j, values = i[of_marker], j[of_marker], values[of_marker]
        if len(values) and (values == DOSAGE_CODE).all():
            first = {DOSAGE_CODE: (int(i[0]), int(columns[j[0]]))}
            return Tally(len(values), counts=Counter({DOSAGE_CODE: len(values)}), first=first)
    return Tally.of(values, lambda k: (int(i[k]), int(columns[j[k]])))


def _are_covariates(j: Index, values: Array, rows: int) -> Mask:
    """The columns with many values that no marker has, such as ages, or a sex coded as ±1.

    `values` are those outside the usual range, and `j` holds the column of each.
    """
    strays = ~is_code(values) & _cannot_be_dosage(values)
    has_strays = np.bincount(j, strays) >= _STRAY_SHARE * rows
    everyday = np.bincount(j, np.isin(values, EVERYDAY_CODES))
    return has_strays | ((everyday >= COMMON_SHARE * rows) & (everyday > 1))
