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

from .._linalg import EPS, Array, Mask, blocks
from .._results import Posterior
from .autocorrelation import Means, estimate_means
from .draws import Draws
from .pivots import Pivots, Standardised

POWER = 0.9  # at which an error counts as detectable
TAIL, FAR_TAIL = 0.05, 0.01
FAR_TAILS = ("lowest 1%", "highest 1%")
_FAMILIES = 3
_PAIRED_DIRECTIONS = 16
# The change in each series' mean for a unit of error in a normal pivot.
_SLOPES = {
    "mean": math.sqrt(3 / math.pi),
    "sd": math.sqrt(12) / math.pi,
    "lower tail": 1 / math.sqrt(TAIL * (1 - TAIL)),
    "upper tail": 1 / math.sqrt(TAIL * (1 - TAIL)),
    **dict.fromkeys(FAR_TAILS, 1 / math.sqrt(FAR_TAIL * (1 - FAR_TAIL))),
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
    starts_wild: Mask | bool = False  # whether most chains begin with such a draw


def run_tests(arrays: Draws, post: Posterior, alpha: float) -> pd.DataFrame:
    """A row for each test."""
    draws = Standardised(arrays, post._conjugate, post.names)
    chains, values = len(arrays.phi), arrays.beta.size + arrays.phi.size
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
            _far_tails(arrays, post),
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
    starts_wild = np.zeros(len(names), dtype=bool)
    for i in np.flatnonzero(distance.max(axis=1) >= 0.5 - extreme):
        is_wild = distance[i] >= 0.5 - extreme
        wild = score[i, is_wild]
        farthest[i] = wild[np.abs(wild).argmax()]
        starts_wild[i] = is_wild.reshape(chains, -1)[:, 0].mean() > 0.5
    location = estimate_means(math.sqrt(12) * centred, chains)
    spread = estimate_means(math.sqrt(48) * (distance - 0.25), chains)
    yield _Tests(names, "mean", location, score.mean(axis=1), log_sd)
    yield _Tests(names, "sd", spread, score.std(axis=1) - 1, log_sd, farthest, starts_wild)
    if tails:
        for side, beyond in (("lower tail", rank < TAIL), ("upper tail", rank > 1 - TAIL)):
            tail = estimate_means(_SLOPES[side] * (beyond - TAIL), chains)
            # Rare visits reveal little about their own autocorrelation, and none reveal nothing.
            _, _, ess, df = np.min([tail, location, spread], axis=0)
            yield _Tests(names, side, tail._replace(ess=ess, df=df), tail.mean / _SLOPES[side])


def _far_tails(draws: Draws, post: Posterior) -> Iterator[_Tests]:
    """The share of draws in each 1% tail of the marginals of φ and τ, which samplers often miss.

    φ is not taken given τ here, since that would blur the edge at which its draws stop.
    """
    chains = len(draws.phi)
    for name, by_chain in draws.scalars().items():
        values = by_chain.ravel()
        levels = [FAR_TAIL, TAIL, 1 - TAIL, 1 - FAR_TAIL]
        lowest, low, high, highest = getattr(post, name).ppf(levels)
        rank = np.searchsorted(np.sort(values), values) / len(values)
        sides = (values < lowest, values < low), (values > highest, values > high)
        for side, (far, near) in zip(FAR_TAILS, sides, strict=True):
            tail = estimate_means(_SLOPES[side] * (far[None] - FAR_TAIL), chains)
            # A tail without visits is taken to mix as slowly as the slowest of these.
            others = estimate_means(np.array([far, near, rank, np.abs(rank - 0.5)]), chains)
            tail = tail._replace(ess=others.ess.min(keepdims=True), df=others.df.min(keepdims=True))
            yield _Tests([name], side, tail, tail.mean / _SLOPES[side])


def _shortfall_z(share: Array, ess: Array) -> Array:
    """The normal score of the binomial chance of so few visits to a far tail, in `ess` draws.

    For counts this small, the normal approximation would understate the evidence.
    """
    visits = np.maximum(share, 0) * ess
    chance = special.betainc(ess - visits, visits + 1, 1 - FAR_TAIL)
    return np.asarray(special.ndtri(np.clip(chance, 1e-300, 0.5)))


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
        # The ranks' sds are 1 only if the draws are right.
        sds = np.array([ranks[i].std() * ranks[j].std() for i, j in pairs])
        correlations = means.mean / np.maximum(sds, EPS)
        yield _Tests(
            [f"{names[i]} with {names[j]}" for i, j in pairs], "correlation", means, correlations
        )


def _family(family: str, tests: list[_Tests], share: float, alpha: float) -> pd.DataFrame:
    """`share` is the part of the level `alpha` that this family may use."""
    sizes = [len(test.names) for test in tests]
    mean, variance, ess, df = np.hstack([test.means for test in tests])
    statistics = np.repeat([test.statistic for test in tests], sizes)

    # The exact variance is a floor, since the ranks of far-off draws hardly vary.
    standard_error = np.sqrt(np.maximum(variance, 1) / ess)
    z, level = mean / standard_error, share / len(mean)
    error = np.hstack([test.error for test in tests])
    short = np.isin(statistics, FAR_TAILS) & (mean < 0)
    z[short] = _shortfall_z(FAR_TAIL + error[short], ess[short])
    critical_z = -special.stdtrit(df, level / 2)
    reach = special.ndtri(POWER) + critical_z
    slopes = np.repeat([_SLOPES[test.statistic] for test in tests], sizes)
    return pd.DataFrame(
        {
            "quantity": [name for test in tests for name in test.names],
            "statistic": statistics,
            "family": family,
            "error": error,
            "detectable": reach * standard_error / slopes,
            "ess": ess,
            "z": z,
            "p_value": np.minimum(2 * special.stdtr(df, -np.abs(z)) * alpha / level, 1),
            "farthest": np.hstack([np.broadcast_to(t.farthest, len(t.names)) for t in tests]),
            "starts_wild": np.hstack([np.broadcast_to(t.starts_wild, len(t.names)) for t in tests]),
            "series_mean": mean,
            "standard_error": standard_error,
            "critical_z": critical_z,
            "log_sd": np.repeat([test.log_sd for test in tests], sizes),
        }
    )
