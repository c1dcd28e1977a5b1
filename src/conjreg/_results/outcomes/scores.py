"""How well classes and censored times were predicted."""

import math
from typing import NamedTuple

import numpy as np

from ..._linalg import Array, Index, Mask

# A probability near 1 is rounded to about this, so a smaller one of the other class is unknown.
_SMALLEST_PROBABILITY = float(np.finfo(float).eps)


class ClassScores(NamedTuple):
    """The log loss and the Brier score are means over the rows, and less is better."""

    log_loss: float
    brier: float
    auc: float


class SurvivalScores(NamedTuple):
    elpd: float
    concordance: float


def log_probabilities(probability: Array, is_second: Mask) -> Array:
    """The log probability of each row's own class, given those of the second class."""
    of_own_class = np.where(is_second, probability, 1 - probability)
    return np.log(np.maximum(of_own_class, _SMALLEST_PROBABILITY))


def class_scores(probability: Array, is_second: Mask) -> ClassScores:
    return ClassScores(
        log_loss=-float(log_probabilities(probability, is_second).mean()),
        brier=float(np.mean((probability - is_second) ** 2)),
        auc=_auc(probability, is_second),
    )


def _auc(probability: Array, is_second: Mask) -> float:
    """Of the pairs with a row of each class, the share in the right order. Ties count as half."""
    first, second = np.sort(probability[~is_second]), np.sort(probability[is_second])
    below, up_to = np.searchsorted(first, second), np.searchsorted(first, second, side="right")
    pairs = len(first) * len(second)
    return float((below + up_to).sum() / (2 * pairs)) if pairs else math.nan


def concordance(predicted: Array, time: Array, is_event: Mask) -> float:
    """Harrell's C: of the pairs whose order is known, the share that is predicted in that order.

    The order is known if one row has an event before the other's time, or at the time when the
    other is censored. Tied predictions count as half.
    """
    _, time_rank = np.unique(time, return_inverse=True)
    turn = 2 * time_rank + np.where(is_event, 0, 1)  # at one time, the events come first
    later = len(turn) - np.searchsorted(np.sort(turn), turn, side="right")
    pairs = later[is_event].sum()
    if not pairs:
        return math.nan
    _, ranks = np.unique(predicted, return_inverse=True)
    lead = _later_and_higher(ranks, turn) - _later_and_higher(ranks.max() - ranks, turn)
    return float((1 + lead[is_event].sum() / pairs) / 2)


def _later_and_higher(ranks: Index, turn: Index) -> Index:
    """For each row, count those with a later turn and a higher rank, without visiting the pairs.

    One rank is above another if, at the first binary digit where they differ, it has the 1. So each
    digit takes one sort, which gathers the ranks that agree on the digits before it.
    """
    rows = np.lexsort((-ranks, turn))  # within a turn, no row is followed by a higher one
    counts = np.zeros(len(ranks), dtype=np.intp)
    for digit in reversed(range(int(ranks.max()).bit_length())):
        rows = rows[np.argsort(ranks[rows] >> (digit + 1), kind="stable")]
        leading_digits = ranks[rows] >> digit
        group, last_digit = leading_digits >> 1, leading_digits & 1
        ones_so_far = np.cumsum(last_digit)
        last_of_group = np.cumsum(np.bincount(group))[group] - 1
        counts[rows] += np.where(last_digit == 1, 0, ones_so_far[last_of_group] - ones_so_far)
    return counts
