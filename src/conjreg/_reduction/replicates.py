"""Rows that are the same sample more than once, and share one value of y.

The model gives each row its own noise. Two nearly equal rows with the very same y therefore say
that there is no noise: σ collapses, and leave-one-out predicts each from its twin. That matters
when the columns are many enough to fit every sample.

Clones can also tie by chance, if y is a class, a score or a count. The noise in such a tie was
rounded away, so the rows are merged: they count as one row with the sum of their weights. That
leaves H'WH, H'Wy and q as they were, and only takes a degree of freedom for each row merged.
Ties that chance cannot explain are refused.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._base import counted, in_terms, listing
from .._inputs import Data
from .._linalg import Array, Index, Mask
from .._linalg.sources import ALL, Source
from .at_hand import RowsAtHand
from .neighbours import Links, nearest_later

_CHANCE = 0.005  # ties that are less probable than this are not put down to chance

# Replicates' squared distances are at most this share of any other pair's. A gap after several
# links need not be so wide, since it is less likely to be luck.
_GAP, _GAP_AFTER_SEVERAL, _SEVERAL = 0.3, 0.7, 5
_FEWEST_SAMPLES = 5  # fewer tight sets than this are classes or treatments
_SAMPLES_PER_COLUMN = 2  # with more than this, the columns are far from fitting every sample
_MOST_REPLICATES = 10  # of the average sample, in data that look tall
_ALIKE = 3.0  # how much likelier close rows are to tie than any two, since X predicts y

# Without a gap, most of the shortest links must be ties, and far beyond chance.
_SHORTEST, _MOSTLY, _BEYOND_CHANCE = 1 / 4, 2 / 3, 1e-4
_NEAR_MISSES = 5  # the shortest links without a tie, which show how much y differs anyway
_SPARSE_STEPS = 2.5  # the median gap between y's values, from which rounding makes few ties
_MOST_DECIMALS = 9
_ON_GRID = 1e-6  # a value within this share of a step from a grid is on it

# The search looks at a few columns, and at more only while they suggest replicates.
_FIRST_COLUMNS, _GROWTH = 64, 16
_ROWS_SAMPLED = 8  # a sample of n rows has this many times √n


class Ties(NamedTuple):
    """Sets of rows that are close in X and equal in y."""

    sets: list[Index]
    by_chance: bool

    @property
    def surplus(self) -> int:
        """The number of rows beyond one for each set."""
        return sum(len(rows) - 1 for rows in self.sets)


def find_ties(at_hand: RowsAtHand, shrunk: Mask) -> dict[int, Ties]:
    """Return the ties of each response that has any, by its position.

    `shrunk` marks the shrunk coefficients. Cheap tests on y and on a sample of the rows come first,
    so that most data never pay for the distances between all rows.
    """
    data, total_rows = at_hand.data, at_hand.total.used
    X, Y = data.X, data.y.reshape(len(data.y), -1)
    shrunk_in_X = shrunk[data.columns.first_slope :]
    columns = np.flatnonzero(shrunk_in_X)
    most_samples = _SAMPLES_PER_COLUMN * len(columns)
    if len(Y) <= _FEWEST_SAMPLES or total_rows > _MOST_REPLICATES * most_samples:
        return {}
    distinct = 1 + np.count_nonzero(np.diff(np.sort(Y, axis=0), axis=0), axis=0).min()
    if distinct > most_samples or (distinct == len(Y) and not _has_rounded_values(Y)):
        return {}
    if len(Y) > most_samples:
        # Only abundant replicates matter here, and a sample of the rows has dozens of their pairs.
        some = np.random.default_rng(0).permutation(len(Y))[: _ROWS_SAMPLED * math.isqrt(len(Y))]
        if len(some) < len(Y) and not _search(X.only(np.sort(some)), Y[np.sort(some)], columns):
            return {}
    # Of data that were read in parts, only the first rows are at hand to stand for the rest.
    is_sample = not (at_hand.are_all or at_hand.are_added)
    copies = total_rows / len(Y) if is_sample else 1.0
    kept = np.flatnonzero(~shrunk_in_X)
    found = _across_batches(X, Y, columns, kept) | _search(X, Y, columns)
    return {
        j: ties
        for j, ties in found.items()
        if total_rows - copies * ties.surplus <= most_samples and not (is_sample and ties.by_chance)
    }


def _has_rounded_values(Y: Array) -> bool:
    """Whether some values have far fewer decimals than others, and could be rounded copies."""
    for decimals in 3, 6:
        is_short = Y.round(decimals) == Y
        if (is_short.any(axis=0) & (Y.round(decimals + 2) != Y).any(axis=0)).any():
            return True
    return False


def _search(X: Source, Y: Array, columns: Index) -> dict[int, Ties]:
    """Look for ties over a few of the columns, and over more while they suggest replicates."""
    count = _FIRST_COLUMNS
    identical = 0
    if X.is_sparse:
        count *= X.size // max(X.values.nnz, 1)
    while True:
        links = nearest_later(X, columns[:: math.ceil(len(columns) / count)])
        found = dict(_ties_without_a_gap(links, Y)) | dict(_ties_below_a_gap(links, Y))
        # Rows that agree in a few rare markers can hide those that agree in all of them.
        if count >= len(columns) or (not found and links.identical == identical):
            return found
        count *= _GROWTH
        identical = links.identical


def _across_batches(X: Source, Y: Array, columns: Index, kept: Index) -> dict[int, Ties]:
    """Find replicates that were run in different batches, and are close only without those.

    That costs more, so it is tried only if y has far more ties than its rounding explains.
    """
    ordered = np.sort(Y, axis=0)
    is_tie = ordered[1:] == ordered[:-1]
    tied_values = np.count_nonzero(is_tie[1:] & ~is_tie[:-1], axis=0)
    has_many_ties = tied_values >= max(_FEWEST_SAMPLES, len(Y) / _MOST_REPLICATES)
    for j in np.flatnonzero(has_many_ties).tolist():
        # Rounding leaves many neighbouring values one step apart, where it leaves many tied.
        gaps = np.diff(np.unique(Y[:, j]))
        if np.median(gaps) > _SPARSE_STEPS * grid_step(Y[:, j]):
            some = columns[:: math.ceil(len(columns) / (_GROWTH * _FIRST_COLUMNS))]
            return dict(_ties_without_a_gap(nearest_later(X, some, X.floats(ALL, kept)), Y))
    return {}


def _ties_below_a_gap(links: Links, Y: Array) -> Iterator[tuple[int, Ties]]:
    """Yield the responses that tie across every link, up to a wide gap in the links' lengths."""
    lengths = links.lengths[: len(Y) - _FEWEST_SAMPLES + 1]
    gaps = np.where(np.arange(1, len(lengths)) < _SEVERAL, _GAP, _GAP_AFTER_SEVERAL)
    counts = 1 + np.flatnonzero(lengths[:-1] < gaps * lengths[1:])
    if not len(counts):
        return
    tied = _same(Y[links.later[: counts[-1]]], Y[links.earlier[: counts[-1]]])
    all_tied = np.logical_and.accumulate(tied)[counts - 1]
    for j in np.flatnonzero(all_tied[0]).tolist():
        candidates = counts[all_tied[:, j]]
        if _labels_clusters(links, Y[:, j]):  # any lucky gap within a cluster would pass
            candidates = candidates[lengths[candidates - 1] < _GAP * lengths[candidates]]
            if not len(candidates):
                continue
        count = int(candidates[-1])
        samples = np.delete(Y[:, j], links.earlier[:count])
        differences = np.abs(Y[links.later[count:], j] - Y[links.earlier[count:], j])
        if differences.any():
            by_chance = could_be_chance(count, samples, _near_miss(differences))
            yield j, Ties(links.sets(np.arange(count)), by_chance)


def _labels_clusters(links: Links, y: Array) -> bool:
    """Whether y is a few classes, each of which is a cluster that only one link leaves."""
    classes = len(np.unique(y))
    crossings = int(np.count_nonzero(y[links.later] != y[links.earlier]))
    return classes < _FEWEST_SAMPLES and crossings < classes


def _near_miss(differences: Array) -> float:
    """How far y differs across the shortest links that are no ties: little, if X predicts it."""
    return float(np.median(differences[differences > 0][:_NEAR_MISSES]))


def could_be_chance(count: int, y: Array, difference: float) -> bool:
    """Whether `count` pairs of clones could all tie, if close rows differ in y by about
    `difference`.

    y has other samples' values, which show how coarse it is. A normal difference with the sd s
    falls within one step h of a grid with a probability of about h/(s√(2π)). The chance of one tie
    is that, or the share of all pairs that tie if that is larger, with its odds raised because
    clones are alike. The pairs are taken to be independent.
    """
    from_rounding = grid_step(y) / (math.sqrt(2 * math.pi) * difference)
    share = min(max(_tied_share(y), from_rounding), 1.0)
    probability = _ALIKE * share / (_ALIKE * share + 1 - share)  # the odds are multiplied
    return probability**count > _CHANCE


def _ties_without_a_gap(links: Links, Y: Array) -> Iterator[tuple[int, Ties]]:
    """Yield the responses that tie across most of the shortest links, by a binomial test.

    Scans of a sample can differ as much as samples do, but a finely measured y still shows them.
    """
    count = int(_SHORTEST * len(Y))
    tied = Y[links.later[:count]] == Y[links.earlier[:count]]
    for j in np.flatnonzero(tied.mean(axis=0) >= _MOSTLY).tolist():
        y = Y[:, j]
        differences = np.abs(y[links.later] - y[links.earlier])
        # Each value counts once, so that one tight class, such as the controls, proves nothing.
        values = len(np.unique(y[links.later[:count][tied[:, j]]]))
        if values < _FEWEST_SAMPLES or not differences.any():
            continue
        from_rounding = grid_step(y) / _near_miss(differences)
        probability = min(max(_ALIKE * _tied_share(y), from_rounding), 1.0)
        trials = values + np.count_nonzero(~tied[:, j])
        if special.bdtrc(values - 1, trials, probability) < _BEYOND_CHANCE:
            yield j, Ties(links.sets(np.flatnonzero(differences == 0)), by_chance=False)


def _same(a: Array, b: Array) -> Mask:
    """Mark the values that are equal, or of which one is a rounded copy of the other.

    A copy is in single precision, or has at least three fewer decimals.
    """
    same = a == b
    with np.errstate(over="ignore", invalid="ignore"):
        same |= (a.astype(np.float32) == b) | (b.astype(np.float32) == a)
    for decimals in range(1, _MOST_DECIMALS):
        for fine, coarse in (a, b), (b, a):
            is_finer = fine.round(decimals + 2) != fine
            same |= is_finer & (fine.round(decimals) == coarse) & (coarse != 0)
    return np.asarray(same)


def _tied_share(y: Array) -> float:
    """Return the share of all pairs of values that are equal."""
    counts = np.unique(y, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / max(len(y) * (len(y) - 1), 1))


def grid_step(y: Array) -> float:
    """The spacing of a grid on which all of the values lie, or 0 if none is seen."""
    values = np.unique(y)
    step = 0.0
    for decimals in range(_MOST_DECIMALS):
        if (values.round(decimals) == values).all():
            step = 10.0**-decimals
            break
    if len(values) > 2:
        smallest = np.diff(values).min()
        multiples = (values - values[0]) / smallest
        if np.allclose(multiples, multiples.round(), rtol=0, atol=_ON_GRID):
            step = max(step, float(smallest))
    return step


def describe_ties(ties: Ties, data: Data) -> str:
    """The cause, and the remedy that leaves the prior as it is."""
    labels = list(data.row_labels) or range(len(data.y))

    def named(rows: Any) -> str:
        return f"({listing((labels[i] for i in rows), 4)})"

    average = in_terms(
        "average each sample's rows, as with frame.groupby('sample').mean()",
        "average each sample's rows with --average COLUMN",
    )
    return (
        f"X has {counted(ties.surplus, 'duplicated row')}, exactly or nearly, with the same y as "
        f"the original: see the rows {listing(ties.sets, 3, named)}. Drop the duplicates or, if "
        f"they are replicate measurements, {average}."
    )
