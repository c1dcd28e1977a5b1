"""Columns whose scale comes from one row, such as a faint gene or a dosage with one carrier.

Holding the standardisation fixed is harmless, unless the row left out supplies nearly all of a
column's variance. A real refit would scale that column up, find the row far outside the others,
and extrapolate wildly. So there the scale is learned again. The same goes for a group of rows.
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
    """The columns whose variance one row or group supplies, and their variances without it."""

    columns: Index  # their positions in X
    coefficients: Index  # and in H
    variances: Array
    means: Array  # of the other rows; 0 if the columns are not centred


def degrees_of_freedom(data: Data) -> int:
    """The divisor of a column's variance. Without an intercept the columns are not centred."""
    return len(data.y) - 1 if data.columns.intercept else len(data.y)


def lone_scales(
    data: Data, base: ReducedProblem, groups: Index | None = None
) -> dict[int, LoneScales]:
    """By row or, if the rows' `groups` are numbered, by group.

    A column that is constant without the row or group has no other scale, and is not listed.
    """
    n, df, is_centred = len(data.y), degrees_of_freedom(data), data.columns.intercept
    if base.basis.precision is not None or df < _FEWEST_DF:
        return {}
    groups = np.arange(n) if groups is None else groups
    weights = np.ones(n) if data.weights is None else data.weights
    sizes, group_weights = np.bincount(groups), np.bincount(groups, weights)
    distinct_sizes, size_of = np.unique(sizes, return_inverse=True)
    least_shares = _least_shares(distinct_sizes, df)[size_of]
    # Without a group, a sum of squares about the mean loses the group's own squared deviations,
    # and this times the square of their sum, since the mean moves.
    others_weights = np.maximum(weights.sum() - group_weights, EPS * group_weights)
    for_the_mean = 1 / others_weights if is_centred else np.zeros(len(sizes))
    most_losses = group_weights * (1 + group_weights * for_the_mean)  # for deviations up to 1

    scale = np.where(base.basis.is_random, 0.0, base.scale)
    for levels in base.basis.pooled:
        scale[levels] = 0.0
    mean = base.origin
    if is_centred:
        mean = (mean + base.flat_rows[0] / base.flat_rows[0, 0])[1:]
        scale = scale[1:]

    found: dict[int, list[tuple[int, float, float]]] = {}
    least_square = df * float((least_shares / most_losses).min())
    for columns, block in _far_reaching(data.X, mean, scale, least_square):
        from scipy import sparse  # few fits get here, and the import is slow

        sums = sparse.csr_array((weights, (groups, np.arange(n))))
        deviations = np.subtract(block, mean[columns], order="C")
        losses = for_the_mean[:, None] * (sums @ deviations) ** 2
        losses += sums @ np.square(deviations, out=deviations)
        shares = losses * scale[columns] ** 2 / df
        excess = shares - least_shares[:, None]
        lone = excess.max(axis=0) > 0
        if not lone.any():
            continue
        owners, columns, block = excess.argmax(axis=0)[lone], columns[lone], block[:, lone]

        others = np.where(groups[:, None] == owners, 0.0, weights[:, None])
        means = np.zeros(len(owners))
        if is_centred:  # measured from one of the others, so that a constant comes out exactly
            start = block[others.argmax(axis=0), np.arange(len(owners))]
            means = start + np.average(block - start, axis=0, weights=others)
        variances = (others * (block - means) ** 2).sum(axis=0) / (df - sizes[owners])
        rounding = 2 * np.maximum(data.X.resolution()[columns], EPS) * np.abs(means)
        for j in np.flatnonzero(variances > weights.mean() * rounding**2).tolist():
            found.setdefault(int(owners[j]), []).append((columns[j], variances[j], means[j]))

    by_owner = {}
    for owner in sorted(found):
        columns, variances, means = map(np.array, zip(*found[owner], strict=True))
        coefficients = columns + 1 if is_centred else columns
        by_owner[owner] = LoneScales(columns, coefficients, variances, means)
    return by_owner


def _least_shares(sizes: Index, df: int) -> Array:
    """The share of a column's sum of squares beyond which m rows supply its scale, for each m.

    Without them the variance falls as far as it does without one row that has `_LONE_SHARE`.
    """
    left = df - sizes
    by_fall = 1 - (1 - _LONE_SHARE) * left / (df - 1)
    # In a normal column, the share of m rows is Beta(m/2, (df − m)/2).
    by_chance = special.betaincinv(sizes / 2, left / 2, 1 - _NORMAL_ODDS)
    return np.where(left >= _FEWEST_DF - 1, np.fmax(by_fall, by_chance), np.inf)


def lone_scales_note(positions: Index, columns: Columns, owner: str = "row") -> str:
    of_x = columns.names[columns.first_slope :]
    names = listing(of_x[j] for j in positions.tolist())
    unscaled = in_terms("standardize=False", "--no-standardize")
    return (
        f"A single {owner} supplies nearly all the variance of "
        f"{counted(len(positions), 'column')}: {names}. Standardising magnifies such columns, so "
        f"new rows can be predicted far off. Drop or transform them, or give {unscaled}."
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
        if len(has_others) == len(columns):
            yield columns, dense(block)
        elif len(has_others):
            yield columns[has_others], dense(block[:, has_others])
