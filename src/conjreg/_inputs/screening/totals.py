"""Rows that are the sum or the mean of other rows, as a spreadsheet adds them below its data.

No label is consulted. A row is refused if it matches in y and in most of X's columns, up to their
rounding, and a real row would hardly ever match so well. The search uses a `Ledger`: a few columns
of the rows that could be totals. Ledgers add, so data that come in parts are judged alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base import in_terms
from ..._linalg import Array, Index, Mask, blocks
from ..._linalg.sources import Source, block_length, epsilon
from .coincidence import is_blend, is_designed, last_digit, robust_spread, unexplained

COLUMNS_AT_EACH_END = 8
_END_ROWS = 256  # at the top and at the bottom, among which subtotals are found too
_END_ROWS_OF_PARTS = 12  # in the ledger of several parts, which may travel between machines
_INNER_ROWS = 6  # others that could be the sum, and as many that could be the mean
_ROWS_FOR_UNIT = 16  # that show how the data were rounded
_MOST_TIED = 64  # rows whose y is equally near to what a total would show
_FEWEST_ROWS = 3  # that a total covers
_MOST_SKIPPED = 4  # rows, such as of sds or counts, between the data and their total
_NEAR = 0.1  # sds; a row that is further than this from a total is not examined
_MOST_EXAMINED = 8
_TELLING_CHANCE = 0.25  # a column that matches by chance more often than this shows nothing
_MATCHING_SHARE = 0.75  # of the columns; a year or an ID need not have been added up
_ROWS_AT_STAKE = 50  # at most, for a match among the first or last few, where totals belong
_BLEND_UNITS = 1.5  # of the last digit, within which a mixture's centre is a blend of two runs
_FALSE_ALARMS = 2e-3  # the expected number of real rows, at most, that match as well


class _Claim(NamedTuple):
    """That a row is the sum or the mean of `covered` others, which add up to `sums`."""

    row: int
    sums: Array
    covered: int
    may_be_mean: bool


@dataclass(frozen=True)
class Ledger:
    """Some rows, in their order, and the sums over all of them. The first column is y."""

    count: int
    sums: Array
    rows: Array  # all of them if they are few; if not, those at each end and some inner ones
    labels: Array  # of those, as objects
    is_fitted: Mask  # of those; a row that is left out counts in totals, but is never refused
    resolution: Array
    ends: int  # how many at each end

    @classmethod
    def of(
        cls,
        X: Source,
        numeric: Index,
        y: Array,
        labels: Sequence[Any],
        mean: Array | None,
        is_fitted: Mask | None = None,
    ) -> "Ledger":
        """`numeric` are X's columns that are not indicators. `mean` is unweighted, if at hand."""
        if len(numeric) > 2 * COLUMNS_AT_EACH_END:
            numeric = np.append(numeric[:COLUMNS_AT_EACH_END], numeric[-COLUMNS_AT_EACH_END:])
        count, y_sum = len(y), float(y.sum())
        used = _worth_reading(y, y_sum / count)
        rows = np.column_stack([y[used], X.cells(used, numeric)])
        if len(used) == count:
            sums = rows.sum(axis=0)
        else:
            sums = np.append(y_sum, _sums(X, numeric) if mean is None else count * mean[numeric])
        # Single precision is allowed for in y, whose own type is no longer known.
        resolution = np.append(epsilon(np.dtype(np.float32)), X.resolution()[numeric])
        kept = _kept(rows, sums / count, _END_ROWS)
        places = used[kept]
        fitted = np.ones(len(places), dtype=bool) if is_fitted is None else is_fitted[places]
        return cls(
            count, sums, rows[kept], _labels_at(labels, places), fitted, resolution, _END_ROWS
        )

    def __add__(self, later: "Ledger") -> "Ledger":
        count, sums = self.count + later.count, self.sums + later.sums
        rows, labels = np.vstack([self.rows, later.rows]), np.append(self.labels, later.labels)
        ends = _END_ROWS if count <= _END_ROWS else _END_ROWS_OF_PARTS
        kept = _kept(rows, sums / count, ends)
        is_fitted = np.append(self.is_fitted, later.is_fitted)[kept]
        return Ledger(count, sums, rows[kept], labels[kept], is_fitted, self.resolution, ends)

    @np.errstate(all="ignore")  # a constant column has no spread to divide by, and shows nothing
    def refuse_totals(self) -> None:
        if self.count <= _FEWEST_ROWS or len(self.sums) < 2:
            return
        for claim in self._claims():
            if kind := self._kind(claim):
                remedy = in_terms("the posterior's update method", "conjreg update")
                raise ValueError(
                    f"Row {self.labels[claim.row]!r} is the {kind} of other rows, "
                    "in y and in X, so it is a summary and not a sample. Remove it, and any "
                    "others like it. If it is a real sample, fit the other rows and add it with "
                    f"{remedy}."
                )

    def _claims(self) -> list[_Claim]:
        """The few that come nearest to being true, in y and then in X."""
        spread = self.rows.std(axis=0)
        if not spread[0] > 0:
            return []
        sums, counts, places, may_be_mean = self._possible_totals()
        y_sums, y = sums[:, 0], self.rows[places, 0]
        as_sum = np.abs(y - y_sums) < _NEAR * spread[0] * np.sqrt(counts)
        as_mean = may_be_mean & (np.abs(y - y_sums / counts) < _NEAR * spread[0])
        if not len(near := np.flatnonzero((as_sum | as_mean) & self.is_fitted[places])):
            return []
        sums, counts, places = sums[near], counts[near, None], places[near]
        values, varies = self.rows[places], spread > 0
        from_mean = np.abs(values - sums / counts)
        distances = np.minimum(np.abs(values - sums) / np.sqrt(counts), from_mean)
        distances = np.sort(distances[:, varies] / spread[varies], axis=1)
        score = distances[:, math.ceil(_MATCHING_SHARE * distances.shape[1]) - 1]
        best = [k for k in np.argsort(score)[:_MOST_EXAMINED] if score[k] < _NEAR]
        return [_Claim(int(places[k]), sums[k], int(counts[k, 0]), as_mean[near[k]]) for k in best]

    def _possible_totals(self) -> tuple[Array, Index, Index, Mask]:
        """The fields of every claim that is worth a look."""
        held, count, every = len(self.rows), self.count, np.arange(len(self.rows))
        sums, counts, places, may_be_mean = [], [], [], []

        # Anywhere among the rows, with k sums and m means: all rows add up to the sum of the data
        # times 1 + k + m / (rows of data). Subtotals act as one more sum.
        for k, m in (0, 1), (1, 0), (1, 1), (2, 0), (2, 1):
            if (data_rows := count - k - m) >= _FEWEST_ROWS:
                total = self.sums / (1 + k + m / data_rows)
                shown = total[0] if k else total[0] / data_rows
                nearest = np.argsort(np.abs(self.rows[:, 0] - shown))[:_MOST_TIED]
                sums.append(np.tile(total, (len(nearest), 1)))
                counts.append(np.full(len(nearest), data_rows))
                places.append(nearest)
                may_be_mean.append(np.full(len(nearest), k == 0))

        # All of the rows above it, or all below it. That finds the first of several subtotals.
        for order in every, every[::-1]:
            rows = self.rows[order]
            before, number = rows.cumsum(axis=0) - rows, every.copy()
            known = np.ones(held, dtype=bool)
            if held < count:  # the far end's sums are then counted back from the whole
                before[-self.ends :] += self.sums - rows.sum(axis=0)
                number[-self.ends :] += count - held
                known[self.ends : -self.ends] = False
            start = np.flatnonzero(known & (number >= _FEWEST_ROWS))
            last = start[-2 * _MOST_SKIPPED :]
            later = (last[:, None] + np.arange(1, _MOST_SKIPPED + 1)).ravel()
            exists = later < held
            run = np.append(start, last.repeat(_MOST_SKIPPED)[exists])
            sums.append(before[run])
            counts.append(number[run])
            places.append(order[np.append(start, later[exists])])
            may_be_mean.append(np.ones(len(run), dtype=bool))
        return np.vstack(sums), np.hstack(counts), np.hstack(places), np.hstack(may_be_mean)

    def _kind(self, claim: _Claim) -> str | None:
        """Whether the row is their "sum" or "mean"; None if neither, or if it may be chance."""
        values, count = self.rows[claim.row], claim.covered
        is_typical = np.arange(len(self.rows)) != claim.row
        if len(self.rows) < self.count:  # the inner rows were picked for their values
            is_typical[self.ends : -self.ends] = False
        others = self.rows[is_typical]
        mean, spread = claim.sums / count, robust_spread(others)

        # A total is rounded as it is shown, and may have been taken before the data were rounded.
        # Their errors are uniform, so those of a sum hardly exceed √count units.
        own = last_digit(values, self.resolution) / 2
        of_data = last_digit(others[:_ROWS_FOR_UNIT], self.resolution).min(axis=0)
        # A mean of 10.00 looks like a whole number, but may be as fine as the data.
        own = np.where(np.abs(values - mean) <= of_data / 2, np.minimum(own, of_data / 2), own)
        designed = is_designed(others, values, mean, spread, of_data)
        of_data[(others == np.rint(others)).all(axis=0) & (spread < 1 / _NEAR)] = 0  # counts
        carried = math.sqrt(count) * (of_data + self.resolution * (np.abs(claim.sums) + spread))
        is_sum = np.abs(values - claim.sums) <= own + carried
        is_mean = np.abs(values - mean) <= own + carried / count
        matches = is_sum | is_mean
        if not (is_sum[0] or (is_mean[0] and claim.may_be_mean)):
            return None

        # The chance of a match is the window's width times a normal density, 0.4 / sd, or less
        # for a sum that is far from any one row. It is higher if other rows have that value.
        summed = np.where(matches, is_sum, is_sum[0])
        window = own + np.where(summed, carried, carried / count)
        reach = np.maximum(spread, np.abs(claim.sums - mean))
        chance = 2 * window * 0.4 / np.where(summed, reach, spread)
        shared = np.abs(others - np.where(summed, claim.sums, mean)) <= window
        chance = np.maximum(chance, (shared.sum(axis=0) - 1) / len(others))
        telling = (chance < _TELLING_CHANCE) & (summed | ~designed)
        evidence = telling & matches
        if not evidence[1:].any() or evidence.sum() < _MATCHING_SHARE * (telling | ~matches).sum():
            return None
        # A match in one column makes one likelier in those correlated with it. y comes last.
        used = np.flatnonzero(evidence)[::-1][: len(others) - 1]
        chances = np.minimum(chance[used] / unexplained(others[:, used]), 1)
        is_at_end = min(claim.row, len(self.rows) - 1 - claim.row) <= _MOST_SKIPPED
        rivals = min(self.count, _ROWS_AT_STAKE) if is_at_end else self.count
        choices = math.comb(len(matches), int(matches.sum()))  # of the columns that match
        if rivals * choices * np.prod(chances) > _FALSE_ALARMS:
            return None
        if is_sum[0]:
            return "sum"
        # Each of the three rows is rounded, and has some noise below its last digit.
        tolerance = np.minimum(_BLEND_UNITS * of_data, _NEAR * spread)[evidence]
        return None if is_blend(others[:, evidence], values[evidence], tolerance) else "mean"


def _worth_reading(y: Array, mean: float) -> Index:
    """The rows at each end, those where y is extreme, and those where it is near its mean."""
    count = len(y)
    if count <= 2 * (_END_ROWS + _INNER_ROWS):
        return np.arange(count)
    # The mean of all parts may be a few standard errors from that of this one.
    reach = 4 * y[:: count // _END_ROWS].std() / math.sqrt(count)
    central = np.flatnonzero((y >= mean - reach) & (y <= mean + reach))[: 16 * _END_ROWS]
    ends = np.arange(-_END_ROWS, _END_ROWS) % count
    rows = np.sort(np.concatenate([ends, [y.argmin(), y.argmax()], central]))
    return rows[np.diff(rows, prepend=-1) > 0]


def _kept(rows: Array, mean: Array, ends: int) -> Index:
    """The rows at each end, and the inner ones that are furthest from the mean, and nearest."""
    every = np.arange(len(rows))
    if len(rows) <= 2 * (ends + _INNER_ROWS):
        return every
    spread = rows[:ends].std(axis=0)
    distances = np.abs(rows[ends:-ends] - mean) / np.where(spread > 0, spread, 1)
    order = ends + np.argsort(distances.sum(axis=1))
    inner = np.sort(np.append(order[:_INNER_ROWS], order[-_INNER_ROWS:]))
    return np.concatenate([every[:ends], inner, every[-ends:]])


def _sums(X: Source, columns: Index) -> Array:
    if X.is_sparse:
        return np.asarray(X.values.T @ np.ones(len(X)))[columns]
    total = np.zeros(X.shape[1])
    for run in np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1) if len(columns) else ():
        span = slice(run[0], run[-1] + 1)  # a slice of X needs no copy
        for rows in blocks(len(X), block_length(len(run))):
            total[span] += np.einsum("ij->j", X.take(rows, span), dtype=np.float64)
    return total[columns]


def _labels_at(labels: Sequence[Any], places: Index) -> Array:
    chosen = labels.take(places) if hasattr(labels, "take") else map(labels.__getitem__, places)
    return np.fromiter(chosen, dtype=object, count=len(places))
