"""Every test asks whether a bounded series, made from pivots' ranks, has the mean 0.

The series are scaled to have variance 1 if the draws are right. The tests fall into three families,
each with a third of the level and a Bonferroni correction within it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .._linalg import Array, blocks
from ._autocorrelation import Means, estimate_means
from ._pivots import Pivots, Standardised

POWER = 0.9  # at which an error counts as detectable
TAIL = 0.05
_FAMILIES = 3
_PAIRED_DIRECTIONS = 16
# The change in each series' mean for a unit of error in a normal pivot.
_SLOPES = {
    "mean": math.sqrt(3 / math.pi),
    "sd": math.sqrt(12) / math.pi,
    "lower tail": 1 / math.sqrt(TAIL * (1 - TAIL)),
    "upper tail": 1 / math.sqrt(TAIL * (1 - TAIL)),
    "correlation": 1.0,
}


class _Tests(NamedTuple):
    """One statistic, for each of several quantities."""

    names: Sequence[str]
    statistic: str
    means: Means
    error: Array
    log_sd: float = math.nan
    farthest: Array | float = 0.0  # the score of a draw that is too far out for chance, or 0


def run_tests(draws: Standardised, chains: int, alpha: float, values: int) -> pd.DataFrame:
    """A row for each test. `values` is the number of values in the draws."""
    # Ranks are blind to a few wild draws, and saturate if all are wild. But however the chains mix,
    # the chance that any pivot lands in a tail this thin is at most α/100 (a union bound).
    extreme = alpha / 100 / (2 * 4 * values)

    def marginal(pivots: Iterable[Pivots], tails: bool = False) -> Iterator[_Tests]:
        return chain.from_iterable(_marginal(some, chains, extreme, tails) for some in pivots)

    scalars, summaries = [draws.phi(), *draws.tau()], list(draws.summaries())
    families = {
        "coefficient": marginal(draws.coefficients(), tails=True),
        "direction": chain(
            marginal(draws.directions()),
            _correlations(draws.directions(), _PAIRED_DIRECTIONS, chains),
        ),
        "overall": chain(
            marginal(scalars, tails=True),
            marginal(summaries),
            _correlations(scalars + summaries, len(scalars + summaries), chains),
        ),
    }
    tables = [
        _family(name, listed, 0.99 * alpha / _FAMILIES, alpha)
        for name, tests in families.items()
        if (listed := list(tests))
    ]
    table = pd.concat(tables, ignore_index=True)
    wild = table[table["farthest"] != 0]
    wild = wild.assign(statistic="extreme", error=wild["farthest"], z=wild["farthest"])
    wild = wild.assign(detectable=-special.ndtri(extreme), p_value=alpha / 100)
    return pd.concat([table, wild], ignore_index=True) if len(wild) else table


def _marginal(pivots: Pivots, chains: int, extreme: float, tails: bool) -> Iterator[_Tests]:
    names, score, rank, log_sd = pivots
    centred = rank - 0.5
    distance = np.abs(centred)
    farthest = np.zeros(len(names))
    for i in np.flatnonzero(distance.max(axis=1) >= 0.5 - extreme):
        wild = score[i, distance[i] >= 0.5 - extreme]
        farthest[i] = wild[np.abs(wild).argmax()]
    location = estimate_means(math.sqrt(12) * centred, chains)
    spread = estimate_means(math.sqrt(48) * (distance - 0.25), chains)
    yield _Tests(names, "mean", location, score.mean(axis=1), log_sd)
    yield _Tests(names, "sd", spread, score.std(axis=1) - 1, log_sd, farthest)
    if tails:
        for side, beyond in (("lower tail", rank < TAIL), ("upper tail", rank > 1 - TAIL)):
            tail = estimate_means(_SLOPES[side] * (beyond - TAIL), chains)
            # Rare visits reveal little about their own autocorrelation, and none reveal nothing.
            _, _, ess, df = np.min([tail, location, spread], axis=0)
            yield _Tests(names, side, tail._replace(ess=ess, df=df), tail.mean / _SLOPES[side])


def _correlations(pivots: Iterable[Pivots], most: int, chains: int) -> Iterator[_Tests]:
    """Rank correlations among the first pivots, all of which should be 0."""
    names: list[str] = []
    ranks: list[Array] = []
    for some in pivots:
        names += some.names
        ranks += [math.sqrt(12) * (rank - rank.mean()) for rank in some.rank]
        if len(names) >= most:
            break
    first, second = np.triu_indices(min(len(names), most), 1)
    for part in blocks(len(first), 16):
        pairs = list(zip(first[part], second[part], strict=True))
        means = estimate_means(np.array([ranks[i] * ranks[j] for i, j in pairs]), chains)
        yield _Tests(
            [f"{names[i]} with {names[j]}" for i, j in pairs], "correlation", means, means.mean
        )


def _family(family: str, tests: list[_Tests], share: float, alpha: float) -> pd.DataFrame:
    """`share` is the part of the level `alpha` that this family may use."""
    sizes = [len(test.names) for test in tests]
    mean, variance, ess, df = np.hstack([test.means for test in tests])
    statistics = np.repeat([test.statistic for test in tests], sizes)

    # The exact variance is a floor, since the ranks of far-off draws hardly vary.
    standard_error = np.sqrt(np.maximum(variance, 1) / ess)
    z, level = mean / standard_error, share / len(mean)
    reach = special.ndtri(POWER) - special.stdtrit(df, level / 2)
    slopes = np.repeat([_SLOPES[test.statistic] for test in tests], sizes)
    return pd.DataFrame(
        {
            "quantity": [name for test in tests for name in test.names],
            "statistic": statistics,
            "family": family,
            "error": np.hstack([test.error for test in tests]),
            "detectable": reach * standard_error / slopes,
            "ess": ess,
            "z": z,
            "p_value": np.minimum(2 * special.stdtr(df, -np.abs(z)) * alpha / level, 1),
            "farthest": np.hstack([np.broadcast_to(t.farthest, len(t.names)) for t in tests]),
            "log_sd": np.repeat([test.log_sd for test in tests], sizes),
        }
    )
