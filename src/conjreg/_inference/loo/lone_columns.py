"""Columns whose scale comes from one row, such as a faint gene or a dosage with one carrier.

Holding the standardisation fixed is harmless, unless the row left out supplies nearly all of a
column's variance. A real refit would scale that column up, find the row far outside the others,
and extrapolate wildly. So there the scale is learned again.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._base import counted, in_terms, listing
from ..._inputs import Columns, Data
from ..._linalg import EPS, Array, Index, blocks
from ..._linalg.sources import ALL, Source, block_length, dense, source_of
from ..._reduction import ReducedProblem

# Up to this share of a column's variance, holding its scale moved the RMSE by less than a tenth in
# simulations with rare markers, counts and heavy tails. Two carriers of a marker stay below it.
_LONE_SHARE = 0.85
_NORMAL_ODDS = 1e-6  # with very few rows, the share must also be this rare in a normal column
_FEWEST_DF = 3  # with fewer, the other rows give no scale to speak of


class LoneScales(NamedTuple):
    """The columns whose variance one row supplies, and their variances without it."""

    columns: Index  # their positions in X
    coefficients: Index  # and in H
    variances: Array
    means: Array  # of the other rows; 0 if the columns are not centred


def degrees_of_freedom(data: Data) -> int:
    """The divisor of a column's variance. Without an intercept the columns are not centred."""
    return len(data.y) - 1 if data.columns.intercept else len(data.y)


def lone_scales(data: Data, base: ReducedProblem) -> dict[int, LoneScales]:
    """By row. A column that is constant without the row has no other scale, and is not listed."""
    n, df, is_centred = len(data.y), degrees_of_freedom(data), data.columns.intercept
    if base.basis.precision is not None or df < _FEWEST_DF:
        return {}
    # In a normal column, a row's share of the sum of squares is Beta(1/2, (df − 1)/2).
    least_share = max(_LONE_SHARE, special.betaincinv(0.5, (df - 1) / 2, 1 - _NORMAL_ODDS))
    weights = np.ones(n) if data.weights is None else data.weights
    # Without row i, a sum of squares about the mean loses this times the row's squared deviation.
    losses = weights / (1 - weights / weights.sum()) if is_centred else weights

    scale = base.scale.copy()
    for levels in base.basis.pooled:
        scale[levels] = 0.0
    mean = base.origin
    if is_centred:
        mean = (mean + base.flat_rows[0] / base.flat_rows[0, 0])[1:]
        scale = scale[1:]

    found: dict[int, list[tuple[int, float, float]]] = {}
    for columns, block in _far_reaching(data.X, mean, scale, least_share * df / losses.max()):
        shares = ((block - mean[columns]) * scale[columns]) ** 2 * (losses / df)[:, None]
        lone = shares.max(axis=0) > least_share
        rows, columns, block = shares.argmax(axis=0)[lone], columns[lone], block[:, lone]

        others = np.where(np.arange(n)[:, None] == rows, 0.0, weights[:, None])
        means = np.zeros(len(rows))
        if is_centred:  # measured from one of the others, so that a constant comes out exactly
            start = block[rows - 1, np.arange(len(rows))]
            means = start + np.average(block - start, axis=0, weights=others)
        variances = (others * (block - means) ** 2).sum(axis=0) / (df - 1)
        rounding = 2 * np.maximum(data.X.resolution()[columns], EPS) * np.abs(means)
        for j in np.flatnonzero(variances > weights.mean() * rounding**2).tolist():
            found.setdefault(int(rows[j]), []).append((columns[j], variances[j], means[j]))

    by_row = {}
    for row in sorted(found):
        columns, variances, means = map(np.array, zip(*found[row], strict=True))
        coefficients = columns + 1 if is_centred else columns
        by_row[row] = LoneScales(columns, coefficients, variances, means)
    return by_row


def lone_scales_note(positions: Index, columns: Columns) -> str:
    of_x = columns.names[columns.first_slope :]
    names = listing(of_x[j] for j in positions.tolist())
    unscaled = in_terms("standardize=False", "--no-standardize")
    return (
        f"A single row supplies nearly all the variance of {counted(len(positions), 'column')}: "
        f"{names}. Standardising magnifies such columns, so new rows can be predicted far off. "
        f"Drop or transform them, or give {unscaled}."
    )


def _far_reaching(
    X: Source, mean: Array, scale: Array, least_square: float
) -> Iterator[tuple[Index, Array]]:
    """Blocks of the columns that have a standardised value whose square is above the least."""
    varies = scale > 0
    if not varies.any():
        return
    reach = np.divide(math.sqrt(least_square), scale, out=np.full(len(scale), np.inf), where=varies)
    floor, ceiling = mean - reach, mean + reach
    # Values that are within every column's limits need not be looked at column by column.
    lowest, highest = X.ranges(floor.max(), ceiling.min())
    if X.is_sparse:  # its ranges leave out the zeros that it does not store
        lowest, highest = np.minimum(lowest, 0), np.maximum(highest, 0)
        X = source_of(X.values.tocsc())
    candidates = np.flatnonzero((lowest < floor) | (highest > ceiling))
    for part in blocks(len(candidates), block_length(len(X))):
        columns = candidates[part]
        block = X.take(ALL, columns)
        # Markers with one carrier are common, and constant without it.
        has_others = np.flatnonzero((block != 0).sum(axis=0) > 1)
        if len(has_others):
            yield columns[has_others], dense(block[:, has_others])
