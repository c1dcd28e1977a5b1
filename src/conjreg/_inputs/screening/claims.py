"""The search for rows that come near to being the sum or the mean of other rows."""

import math
from typing import NamedTuple

import numpy as np

from ..._linalg import Array, Index, Mask

FEWEST_COVERED = 3  # A total covers at least this many rows.
MOST_SKIPPED = 4  # So many rows, such as of sds or counts, may lie between data and their total.
NEAR = 0.1  # A row that is more than this many sds from a total is not examined.
MATCHING_SHARE = 0.75  # So many of the columns must match. A year need not have been added up.

_MOST_TIED = 64  # So many rows may have a y that is equally near to what a total would show.
_MOST_CLAIMS = 8
# The numbers of sums and of means that a table may hold. A set of subtotals acts as one more sum.
_SUMS_AND_MEANS = np.array([(0, 1), (1, 0), (1, 1), (2, 0), (2, 1)])


class Excerpt(NamedTuple):
    """Some of a table's rows, in their order, and its column sums. The first column is y."""

    rows: Array  # all of the table's if they are few; if not, those at each end and a few between
    ends: int  # how many are held at each end, if not all are
    table_length: int
    sums: Array  # over the whole table

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == self.table_length


class Claim(NamedTuple):
    """The claim that a row is the sum or the mean of `covered` others, which add up to `sums`."""

    row: int  # its position in the excerpt
    sums: Array
    covered: int
    may_be_mean: bool


class _Candidates(NamedTuple):
    """Many claims at once: each field of `Claim`, with an entry for each."""

    row: Index
    sums: Array
    covered: Index
    may_be_mean: Mask


def best_claims(excerpt: Excerpt, is_fitted: Mask) -> list[Claim]:
    """The few claims about fitted rows that come nearest to being true, in y and then in X."""
    spread = excerpt.rows.std(axis=0)
    if not spread[0] > 0:
        return []
    groups = [_totals_of_the_table(excerpt), *_running_totals(excerpt)]
    row, sums, covered, may_be_mean = map(np.concatenate, zip(*groups, strict=True))

    y, y_sums = excerpt.rows[:, 0].take(row), sums[:, 0]
    is_near_sum = np.abs(y - y_sums) < NEAR * spread[0] * np.sqrt(covered)
    is_near_mean = may_be_mean & (np.abs(y - y_sums / covered) < NEAR * spread[0])
    near = np.flatnonzero((is_near_sum | is_near_mean) & is_fitted[row])
    if not len(near):
        return []

    distances = _distances(excerpt.rows[row[near]], sums[near], covered[near, None], spread)
    nearest = distances.argsort()[:_MOST_CLAIMS]
    return [
        Claim(row=int(row[k]), sums=sums[k], covered=int(covered[k]), may_be_mean=is_near_mean[k])
        for k in near[nearest[distances[nearest] < NEAR]]
    ]


def _distances(values: Array, sums: Array, covered: Index, spread: Array) -> Array:
    """For each row, the number of sds within which most of its columns match their sum or mean."""
    from_sum = np.abs(values - sums) / np.sqrt(covered)
    from_mean = np.abs(values - sums / covered)
    varies = spread > 0
    by_column = np.minimum(from_sum, from_mean)[:, varies] / spread[varies]
    by_column.sort(axis=1)
    must_match = math.ceil(MATCHING_SHARE * by_column.shape[1])
    return by_column[:, must_match - 1]


def _totals_of_the_table(excerpt: Excerpt) -> _Candidates:
    """The claims that a row, wherever it stands, is the sum or the mean of all of the data.

    If a table holds n rows of data, k sums of them and m means, then its rows add up to
    1 + k + m/n times the sum of the data. So each guess at k and m says what a total would show.
    """
    n = excerpt.table_length - _SUMS_AND_MEANS.sum(axis=1)
    is_possible = n >= FEWEST_COVERED
    n = n[is_possible]
    k, m = _SUMS_AND_MEANS[is_possible].T
    sums = excerpt.sums / (1 + k + m / n)[:, None]
    is_mean = k == 0
    y_shown = np.where(is_mean, sums[:, 0] / n, sums[:, 0])
    nearest = np.abs(excerpt.rows[:, 0] - y_shown[:, None]).argsort(axis=1)[:, :_MOST_TIED]
    per_guess = nearest.shape[1]
    return _Candidates(
        row=nearest.ravel(),
        sums=sums.repeat(per_guess, axis=0),
        covered=n.repeat(per_guess),
        may_be_mean=is_mean.repeat(per_guess),
    )


def _running_totals(excerpt: Excerpt) -> list[_Candidates]:
    """The claims that a row totals all of those above it, and those that it totals all below it.

    They find the first of several subtotals.
    """
    held, ends = len(excerpt.rows), excerpt.ends
    # A run is all of the rows before a stop. Its sum is known only for stops in either end.
    stops = np.arange(FEWEST_COVERED, held)
    rows_before = np.arange(held)
    if not excerpt.is_whole:
        stops = stops[(stops < ends) | (stops >= held - ends)]
        rows_before[-ends:] += excerpt.table_length - held

    # A total stands at its run's stop or, at the table's far end, up to a few rows later.
    last_stops = stops[-2 * MOST_SKIPPED :]
    later = (last_stops[:, None] + np.arange(1, MOST_SKIPPED + 1)).ravel()
    exists = later < held
    row = np.concatenate([stops, later[exists]])
    stop = np.concatenate([stops, last_stops.repeat(MOST_SKIPPED)[exists]])

    def sums_of_runs(rows: Array) -> Array:
        before = rows.cumsum(axis=0) - rows
        if not excerpt.is_whole:  # The far end also comes after the rows that are not held.
            before[-ends:] += excerpt.sums - rows.sum(axis=0)
        return before.take(stop, axis=0)

    downwards = _Candidates(
        row=row,
        sums=sums_of_runs(excerpt.rows),
        covered=rows_before[stop],
        may_be_mean=np.ones(len(row), dtype=bool),
    )
    upwards = downwards._replace(row=held - 1 - row, sums=sums_of_runs(excerpt.rows[::-1]))
    return [downwards, upwards]
