"""Whether a claim that a row is a total is true up to rounding, and is unlikely to be chance."""

import math
from typing import Literal

import numpy as np

from ..._linalg import Array, Mask
from .claims import MATCHING_SHARE, MOST_SKIPPED, NEAR, Claim, Excerpt
from .coincidence import is_blend, is_designed, last_digit, robust_spread, unexplained

_ROWS_FOR_UNIT = 16  # So many rows show how the data were rounded.
_PEAK_DENSITY = 0.4  # The standard normal density is at most this.
_TELLING_CHANCE = 0.25  # A column that matches by chance more often than this shows nothing.
_RIVALS_AT_AN_END = 50  # A match at either end, where totals belong, is one of at most so many.
_FALSE_ALARMS = 2e-3  # At most so many real rows are expected to match as well as a refused one.
_BLEND_UNITS = 1.5  # A mixture's centre is a blend of two runs to so many units of the last digit.


def kind_of_total(
    claim: Claim, excerpt: Excerpt, resolution: Array
) -> Literal["sum", "mean"] | None:
    """What the row is of the rows that it covers; None if it is neither, or that may be chance.

    `resolution` is the machine epsilon of each column's type. Column 0 is y.
    """
    values, n = excerpt.rows[claim.row], claim.covered
    others = _typical_rows(excerpt, claim.row)
    mean = claim.sums / n
    spread = robust_spread(others)

    # A total is rounded as it is shown. A mean of 10.00 looks like a whole number, but may be as
    # fine as the data.
    unit = last_digit(others[:_ROWS_FOR_UNIT], resolution).min(axis=0)
    own_error = last_digit(values, resolution) / 2
    rounds_to_mean = np.abs(values - mean) <= unit / 2
    own_error = np.where(rounds_to_mean, np.minimum(own_error, unit / 2), own_error)

    # It may also have been taken before the data were rounded. Their errors are uniform, so those
    # of a sum hardly exceed √n units. Small whole numbers are counts, which were never rounded.
    are_counts = (others == np.rint(others)).all(axis=0) & (spread < 1 / NEAR)
    rounding = np.where(are_counts, 0.0, unit)
    carried_error = math.sqrt(n) * (rounding + resolution * (np.abs(claim.sums) + spread))

    sum_window = own_error + carried_error
    mean_window = own_error + carried_error / n
    is_sum = np.abs(values - claim.sums) <= sum_window
    is_mean = np.abs(values - mean) <= mean_window
    if not (is_sum[0] or (is_mean[0] and claim.may_be_mean)):
        return None

    # A column that matches neither is taken to be of y's kind. A sum that is far from any one row
    # is harder to match, as if the spread were that distance.
    matches = is_sum | is_mean
    as_sum = np.where(matches, is_sum, is_sum[0])
    chance = _chance_of_match(
        others,
        target=np.where(as_sum, claim.sums, mean),
        window=np.where(as_sum, sum_window, mean_window),
        spread=np.where(as_sum, np.maximum(spread, np.abs(claim.sums - mean)), spread),
    )
    is_mean_by_design = ~as_sum & is_designed(others, values, mean, spread, unit)
    is_telling = (chance < _TELLING_CHANCE) & ~is_mean_by_design
    is_evidence = is_telling & matches
    judged = (is_telling | ~matches).sum()
    if not is_evidence[1:].any() or is_evidence.sum() < MATCHING_SHARE * judged:
        return None

    choices_of_columns = math.comb(len(matches), int(matches.sum()))
    tries = _rival_rows(excerpt, claim.row) * choices_of_columns
    if tries * _joint_chance(others, chance, is_evidence) > _FALSE_ALARMS:
        return None
    if is_sum[0]:
        return "sum"
    # Each of a blend's three rows is rounded, and has some noise below its last digit.
    tolerance = np.minimum(_BLEND_UNITS * rounding, NEAR * spread)[is_evidence]
    return None if is_blend(others[:, is_evidence], values[is_evidence], tolerance) else "mean"


def _typical_rows(excerpt: Excerpt, suspect: int) -> Array:
    """The excerpt without the suspect, and without the inner rows, picked for their values."""
    is_typical = np.arange(len(excerpt.rows)) != suspect
    if not excerpt.is_whole:
        is_typical[excerpt.ends : -excerpt.ends] = False
    typical: Array = excerpt.rows[is_typical]
    return typical


def _chance_of_match(rows: Array, target: Array, window: Array, spread: Array) -> Array:
    """For each column, the chance that a real row is within the window of the target.

    It is the window's width times a normal density, or more if other rows have that value.
    """
    if_normal = 2 * window * _PEAK_DENSITY / spread
    rows_within = (np.abs(rows - target) <= window).sum(axis=0)
    chance: Array = np.maximum(if_normal, (rows_within - 1) / len(rows))
    return chance


def _joint_chance(rows: Array, chance: Array, is_evidence: Mask) -> float:
    """The chance of a match in all of these columns, allowing for their correlation.

    Each column's chance is taken given the ones before it, with y last. Centred rows span one
    dimension fewer than their number, so no more columns than that can count.
    """
    columns = np.flatnonzero(is_evidence)[::-1][: len(rows) - 1]
    conditional = np.minimum(chance[columns] / unexplained(rows[:, columns]), 1)
    return float(np.prod(conditional))


def _rival_rows(excerpt: Excerpt, suspect: int) -> int:
    """The number of real rows that had the same opportunity to match by chance."""
    from_nearer_end = min(suspect, len(excerpt.rows) - 1 - suspect)
    if from_nearer_end <= MOST_SKIPPED:
        return min(excerpt.table_length, _RIVALS_AT_AN_END)
    return excerpt.table_length
