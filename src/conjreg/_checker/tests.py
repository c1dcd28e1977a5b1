"""The statistical tests. Each asks whether a bounded series, made from ranks, has the mean 0.

If the draws are right, a pivot's rank u is uniform, and these series have mean 0 and variance 1:

    mean          √12 (u − ½)
    sd            √48 (|u − ½| − ¼)
    a tail        (1[u is in the tail] − p) / √(p (1 − p)), for a tail of probability p
    correlation   12 (u − ½)(v − ½), for the ranks u and v of independent pivots

Being bounded, they obey a central limit theorem however heavy the posterior's tails are. The tests
fall into three families, which share the level equally, with a Bonferroni correction within each.
A hundredth of the level is kept for single draws that are too far out for chance.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .._linalg import EPS, Array, Mask, blocks, product
from .._results import Posterior
from .autocorrelation import Means
from .dependence import Dependence
from .draws import Draws
from .marginal_pivots import pivots_of
from .pivots import Pivots, sample_ranks

INDEX = ["quantity", "statistic"]  # the columns that identify a test
POWER = 0.9  # at which an error counts as detectable
TAIL, FAR_TAIL = 0.05, 0.01
FAR_TAILS = ("lowest 1%", "highest 1%")
_FAMILIES = 3
_EXTREME_SHARE = 0.01  # of the level, for the test of extreme draws
_PIVOTS_PER_VALUE = 4  # an upper bound on the pivots made from each drawn number
_PAIRED_DIRECTIONS = 16  # correlations are tested among this many directions
_PAIRS_AT_ONCE = 16
_SMALLEST_CHANCE = 1e-300  # keeps a normal score finite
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
    """The tests of one statistic, for each of several quantities."""

    names: Sequence[str]
    statistic: str
    means: Means
    error: Array
    log_sd: float = math.nan
    farthest: Array | float = 0.0  # the score of a draw that is too far out for chance, or 0
    starts_wild: Mask | bool = False  # whether most chains begin with such a draw


def run_tests(draws: Draws, post: Posterior, alpha: float) -> pd.DataFrame:
    """Test the draws at the joint level `alpha`, and return a table with a row for each test."""
    source = pivots_of(draws, post._conjugate, post.names)
    dependence = draws.dependence()
    # Ranks are blind to a few wild draws, and saturate if all are wild. But however the chains mix,
    # the chance that any pivot lands in a tail this thin is at most `extreme_level`, by a
    # union bound over both tails of every pivot.
    extreme_level = _EXTREME_SHARE * alpha
    most_pivots = _PIVOTS_PER_VALUE * (draws.beta.size + draws.phi.size)
    extreme = extreme_level / (2 * most_pivots)

    def marginal(pivots: Iterable[Pivots], tails: bool = False) -> Iterator[_Tests]:
        return chain.from_iterable(_marginal(some, draws, extreme, tails) for some in pivots)

    def correlations(pivots: Iterable[Pivots], most: int) -> Iterable[_Tests]:
        return _correlations(pivots, most, dependence) if source.are_independent else ()

    scalars = [source.phi(), *source.tau()]
    summaries = list(source.summaries())
    families = {
        "coefficient": marginal(source.coefficients(), tails=True),
        "direction": chain(
            marginal(source.directions()),
            correlations(source.directions(), _PAIRED_DIRECTIONS),
        ),
        "overall": chain(
            marginal(scalars, tails=True),
            _far_tails(draws, post),
            marginal(summaries),
            correlations(scalars + summaries, len(scalars + summaries)),
        ),
    }
    family_level = (1 - _EXTREME_SHARE) * alpha / _FAMILIES
    tables = []
    for name, pending in families.items():
        tests = list(pending)
        if tests:
            tables.append(_family(name, tests, family_level, alpha))
    table = pd.concat(tables, ignore_index=True)
    # A quantity that has a wild draw gets a further row.
    wild = table[table["farthest"] != 0]
    wild = wild.assign(statistic="extreme", error=wild["farthest"], z=wild["farthest"])
    wild = wild.assign(detectable=-special.ndtri(extreme), p_value=extreme_level)
    return pd.concat([table, wild], ignore_index=True) if len(wild) else table


def _marginal(pivots: Pivots, draws: Draws, extreme: float, tails: bool) -> Iterator[_Tests]:
    """Test each pivot's mean and sd and, if asked, its tails.

    A draw is wild if its rank is within `extreme` of 0 or 1, and it has at least the mean weight.
    A proposal may rightly go that far, but by Markov's inequality such a weight is as rare there
    as an unweighted draw would be.
    """
    names, score, rank = pivots.names, pivots.score, pivots.rank
    chains, dependence = len(draws.phi), draws.dependence()
    distance = np.abs(rank - 0.5)
    farthest = np.zeros(len(names))
    starts_wild = np.zeros(len(names), dtype=bool)
    weight = dependence.weight
    has_mean_weight = weight >= 1
    for i in np.flatnonzero(distance.max(axis=1) >= 0.5 - extreme):
        is_wild = (distance[i] >= 0.5 - extreme) & has_mean_weight
        if is_wild.any():
            wild = score[i, is_wild]
            farthest[i] = wild[np.abs(wild).argmax()]
            starts_wild[i] = is_wild.reshape(chains, -1)[:, 0].mean() > 0.5
    location = dependence.means(rank).standardised(1 / 2, 1 / math.sqrt(12))
    spread = dependence.means(distance).standardised(1 / 4, 1 / math.sqrt(48))
    mean, sd = _mean_and_sd(score, weight)
    yield _Tests(names, "mean", location, error=mean, log_sd=pivots.log_sd)
    yield _Tests(
        names,
        "sd",
        spread,
        error=sd - 1,
        log_sd=pivots.log_sd,
        farthest=farthest,
        starts_wild=starts_wild,
    )
    if tails:
        for side, beyond in (("lower tail", rank < TAIL), ("upper tail", rank > 1 - TAIL)):
            tail = dependence.means(beyond).standardised(TAIL, 1 / _SLOPES[side])
            # Rare visits say little about their own autocorrelation, so a tail is taken to mix
            # no faster than the pivot's mean and sd.
            ess = np.minimum.reduce([tail.ess, location.ess, spread.ess])
            df = np.minimum.reduce([tail.df, location.df, spread.df])
            yield _Tests(names, side, tail._replace(ess=ess, df=df), tail.mean / _SLOPES[side])


def _mean_and_sd(series: Array, weight: Array) -> tuple[Array, Array]:
    mean = product(series, weight) / len(weight)
    return mean, np.sqrt(product((series - mean[:, None]) ** 2, weight) / len(weight))


def _far_tails(draws: Draws, post: Posterior) -> Iterator[_Tests]:
    """Test the share of draws in each 1% tail of φ and of τ, which samplers often miss.

    φ is not taken given τ here, since that would blur the edge at which its draws stop.
    """
    dependence = draws.dependence()
    for name, by_chain in draws.scalars().items():
        values = by_chain.ravel()
        levels = [FAR_TAIL, TAIL, 1 - TAIL, 1 - FAR_TAIL]
        lowest, low, high, highest = getattr(post, name).ppf(levels)
        rank = sample_ranks(values)
        sides = (values < lowest, values < low), (values > highest, values > high)
        for side, (far, near) in zip(FAR_TAILS, sides, strict=True):
            tail = dependence.means(_SLOPES[side] * (far[None] - FAR_TAIL))
            # A tail without visits is taken to mix as slowly as the slowest of these.
            others = dependence.means(np.array([far, near, rank, np.abs(rank - 0.5)]))
            tail = tail._replace(ess=others.ess.min(keepdims=True), df=others.df.min(keepdims=True))
            yield _Tests([name], side, tail, tail.mean / _SLOPES[side])


def _shortfall_z(share: Array, ess: Array) -> Array:
    """The normal score of the binomial chance of so few visits to a far tail, in `ess` draws.

    For counts this small, the normal approximation would understate the evidence.
    """
    visits = np.maximum(share, 0) * ess
    chance = special.betainc(ess - visits, visits + 1, 1 - FAR_TAIL)
    return np.asarray(special.ndtri(np.clip(chance, _SMALLEST_CHANCE, 0.5)))


def _correlations(pivots: Iterable[Pivots], most: int, dependence: Dependence) -> Iterator[_Tests]:
    """Test the rank correlations among the first `most` pivots, all of which should be 0."""
    names: list[str] = []
    ranks: list[Array] = []
    rank_sds: list[float] = []
    for some in pivots:
        names += some.names
        mean, sd = _mean_and_sd(some.rank, dependence.weight)
        ranks += list(math.sqrt(12) * (some.rank - mean[:, None]))
        rank_sds += list(math.sqrt(12) * sd)
        if len(names) >= most:
            break
    first, second = np.triu_indices(min(len(names), most), 1)
    for part in blocks(len(first), _PAIRS_AT_ONCE):
        pairs = list(zip(first[part], second[part], strict=True))
        means = dependence.means(np.array([ranks[i] * ranks[j] for i, j in pairs]))
        # The ranks' sds are 1 only if the draws are right.
        sds = np.array([rank_sds[i] * rank_sds[j] for i, j in pairs])
        correlations = means.mean / np.maximum(sds, EPS)
        yield _Tests(
            [f"{names[i]} with {names[j]}" for i, j in pairs], "correlation", means, correlations
        )


def _family(family: str, tests: list[_Tests], share: float, alpha: float) -> pd.DataFrame:
    """Tabulate a family of tests, which may use the part `share` of the level `alpha`.

    Each z is referred to a T distribution, since its standard error is itself an estimate. The
    p-values are scaled up so that each can be compared with `alpha`.
    """
    sizes = [len(test.names) for test in tests]
    mean, variance, ess, df = np.hstack([test.means for test in tests])
    statistics = np.repeat([test.statistic for test in tests], sizes)

    # The exact variance is a floor, since the ranks of far-off draws hardly vary.
    standard_error = np.sqrt(np.maximum(variance, 1) / ess)
    z = mean / standard_error
    level = share / len(mean)
    error = np.hstack([test.error for test in tests])
    short = np.isin(statistics, FAR_TAILS) & (mean < 0)
    z[short] = _shortfall_z(FAR_TAIL + error[short], ess[short])
    distinct_df, which = np.unique(df, return_inverse=True)  # they are few, and `stdtrit` is slow
    critical_z = -special.stdtrit(distinct_df, level / 2)[which]
    detectable_z = special.ndtri(POWER) + critical_z
    slopes = np.repeat([_SLOPES[test.statistic] for test in tests], sizes)
    return pd.DataFrame(
        {
            "quantity": [name for test in tests for name in test.names],
            "statistic": statistics,
            "family": family,
            "error": error,
            "detectable": detectable_z * standard_error / slopes,
            "ess": ess,
            "z": z,
            "p_value": np.minimum(2 * special.stdtr(df, -np.abs(z)) * alpha / level, 1),
            "farthest": np.hstack([np.full(len(t.names), t.farthest) for t in tests]),
            "starts_wild": np.hstack([np.full(len(t.names), t.starts_wild) for t in tests]),
            "series_mean": mean,
            "standard_error": standard_error,
            "critical_z": critical_z,
            "log_sd": np.repeat([test.log_sd for test in tests], sizes),
        }
    )
