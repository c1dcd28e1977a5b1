"""The search for rows that come near to being the sum or the mean of other rows.

A row may total all of the data, wherever it stands. Or it may total all of the rows above it, or
all below it, as the first of several subtotals does. Which claims there are depends only on the
table's length, so they are listed once for the many fits of a bootstrap or a cross-validation.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._linalg import Array, Index, Mask, column_squares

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


class _Guesses(NamedTuple):
    """The guesses at how many of a table's rows are totals of all of its data."""

    data_rows: Index
    multiple: Array  # the table's sum, over the sum of its data
    is_mean: Mask  # whether the total to look for is a mean, since the table holds no sum


class _Candidates(NamedTuple):
    """All claims about an excerpt: first those of the guesses, and then those of the runs."""

    guesses: _Guesses
    rows_after_runs: Index  # the row of each run's claim. Those of the guesses depend on y
    sums_at: Index  # each claim's place among the guesses' sums, those downwards, and those upwards
    covered: Array
    may_be_mean: Mask


def best_claims(excerpt: Excerpt, is_fitted: Mask) -> list[Claim]:
    """The few claims about fitted rows that come nearest to being true, in y and then in X."""
    rows, held = excerpt.rows, len(excerpt.rows)
    spread = np.sqrt(column_squares(rows - rows.sum(axis=0) / held) / held)
    if not spread[0] > 0:
        return []
    guesses, rows_after_runs, sums_at, covered, may_be_mean = _candidates(
        held, excerpt.ends, excerpt.table_length
    )
    guessed = excerpt.sums / guesses.multiple[:, None]
    row = np.concatenate([_nearest_in_y(rows[:, 0], guessed[:, 0], guesses), rows_after_runs])
    downwards, upwards = _running_sums(rows, excerpt), _running_sums(rows[::-1], excerpt)
    sums = np.concatenate([guessed, downwards, upwards])

    y, y_sums = rows[:, 0][row], sums[:, 0][sums_at]
    is_near_sum = np.abs(y - y_sums) < NEAR * spread[0] * np.sqrt(covered)
    is_near_mean = may_be_mean & (np.abs(y - y_sums / covered) < NEAR * spread[0])
    (near,) = ((is_near_sum | is_near_mean) & is_fitted[row]).nonzero()

    values, totals = rows.take(row[near], axis=0), sums.take(sums_at[near], axis=0)
    distances = _distances(values, totals, covered[near][:, None], spread)
    if not (distances < NEAR).any():
        return []
    nearest = distances.argsort()[:_MOST_CLAIMS]
    return [
        Claim(int(row[k]), sums[sums_at[k]], covered=int(covered[k]), may_be_mean=is_near_mean[k])
        for k in near[nearest[distances[nearest] < NEAR]]
    ]


def _nearest_in_y(y: Array, y_sums: Array, guesses: _Guesses) -> Index:
    """For each guess in turn, the rows whose y is nearest to what its total would show."""
    shown = np.where(guesses.is_mean, y_sums / guesses.data_rows, y_sums)
    return np.abs(y - shown[:, None]).argsort(axis=1)[:, :_MOST_TIED].ravel()


def _running_sums(rows: Array, excerpt: Excerpt) -> Array:
    """The sums of the table as far as each of these rows, which are the excerpt's in some order."""
    sums = rows.cumsum(axis=0)
    if not excerpt.is_whole:  # A run that reaches the far end includes the rows that are not held.
        sums[-excerpt.ends - 1 :] += excerpt.sums - sums[-1]
    return sums


def _distances(values: Array, sums: Array, covered: Array, spread: Array) -> Array:
    """For each row, the number of sds within which most of its columns match their sum or mean."""
    from_sum = np.abs(values - sums) / np.sqrt(covered)
    from_mean = np.abs(values - sums / covered)
    # A constant column gives NaN or infinity, and so is sorted last.
    by_column = np.minimum(from_sum, from_mean) / spread
    by_column.sort(axis=1)
    must_match = math.ceil(MATCHING_SHARE * np.count_nonzero(spread))
    return by_column[:, must_match - 1]


@lru_cache(maxsize=8)
def _candidates(held: int, ends: int, table_length: int) -> _Candidates:
    guesses = _guesses(table_length)
    count = len(guesses.data_rows)
    guess = np.arange(count).repeat(min(held, _MOST_TIED))
    row, last, length = _runs(held, ends, table_length)
    return _Candidates(
        guesses=guesses,
        rows_after_runs=np.concatenate([row, held - 1 - row]),
        sums_at=np.concatenate([guess, count + last, count + held + last]),
        covered=np.concatenate([guesses.data_rows[guess], length, length], dtype=float),
        may_be_mean=np.concatenate([guesses.is_mean[guess], np.ones(2 * len(row), dtype=bool)]),
    )


def _guesses(table_length: int) -> _Guesses:
    """A table with n rows of data, k sums and m means adds up to 1 + k + m/n times the data."""
    n = table_length - _SUMS_AND_MEANS.sum(axis=1)
    is_possible = n >= FEWEST_COVERED
    n = n[is_possible]
    k, m = _SUMS_AND_MEANS[is_possible].T
    return _Guesses(data_rows=n, multiple=1 + k + m / n, is_mean=k == 0)


def _runs(held: int, ends: int, table_length: int) -> tuple[Index, Index, Index]:
    """For each claim about a run from the top: the total's row, the run's last, and its length."""
    # A run is all of the rows before a stop. Its sum is known only for stops in either end.
    stops = np.arange(FEWEST_COVERED, held)
    rows_before = np.arange(held)
    if held < table_length:
        stops = stops[(stops < ends) | (stops >= held - ends)]
        rows_before[-ends:] += table_length - held

    # A total stands at its run's stop or, at the table's far end, up to a few rows later.
    last_stops = stops[-2 * MOST_SKIPPED :]
    later = (last_stops[:, None] + np.arange(1, MOST_SKIPPED + 1)).ravel()
    exists = later < held
    row = np.concatenate([stops, later[exists]])
    stop = np.concatenate([stops, last_stops.repeat(MOST_SKIPPED)[exists]])
    return row, stop - 1, rows_before[stop]
