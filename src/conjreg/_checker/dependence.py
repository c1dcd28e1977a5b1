"""How draws are weighted and depend on each other, which sets the precision of their means.

`Chains` and `Families` offer the same three things: each draw's `weight`, which is 1 on average;
`means`, for series with a column for each draw; and `starts`, where the draws may be cut.
"""

from typing import NamedTuple

import numpy as np

from .._linalg import Array, Index, Mask, product
from .autocorrelation import Means, estimate_means

SHORTEST_CHAIN = 20  # a shorter one cannot show its own autocorrelation, and counts as a family
_TINY = 1e-300


class Chains(NamedTuple):
    """Long Markov chains, end to end."""

    chains: int
    length: int

    @property
    def weight(self) -> Array:
        return np.ones(self.chains * self.length)

    @property
    def starts(self) -> Index:
        return np.arange(self.chains * self.length)

    def means(self, series: Array | Mask) -> Means:
        return estimate_means(series, self.chains)


class Families(NamedTuple):
    """Weighted draws in runs, within which they may depend on each other in any way.

    A family is a short chain, the copies of a particle, or the descendants of one ancestor.
    """

    weight: Array
    starts: Index  # of each family's first draw
    most_ess: float

    @property
    def family_weight(self) -> Array:
        return np.add.reduceat(self.weight, self.starts)

    def means(self, series: Array | Mask) -> Means:
        """Estimate each row's weighted mean m = Σ w f / Σ w, and its precision.

        To first order, the error of m is the sum of the families' totals of w (f − m), over Σ w.
        Those totals are treated as one chain, since neighbouring families may be related too:
        systematic resampling leaves cousins side by side, and weighted draws may come from MCMC.
        """
        size, count = len(self.weight), len(self.starts)
        mean = product(np.asarray(series, np.float64), self.weight) / size
        centred = series - mean[:, None]
        variance = product(centred**2, self.weight) / size
        totals = estimate_means(np.add.reduceat(centred * self.weight, self.starts, axis=1), 1)
        variance_of_mean = (count / size) ** 2 * totals.variance / totals.ess * count / (count - 1)
        ess = np.where(variance_of_mean > 0, variance / variance_of_mean.clip(_TINY), np.inf)
        # By Satterthwaite's rule, a variance that rests on a few heavy families has few df.
        df = np.minimum(totals.df, effective_count(self.family_weight**2))
        return Means(mean=mean, variance=variance, ess=np.minimum(ess, self.most_ess), df=df)


Dependence = Chains | Families


def of_chains(chains: int, length: int) -> Dependence:
    if length >= SHORTEST_CHAIN:
        return Chains(chains, length)
    size = chains * length
    return Families(weight=np.ones(size), starts=np.arange(chains) * length, most_ess=size)


def effective_count(weight: Array) -> float:
    """Kish's (Σ w)² / Σ w²: how many equal weights would make a mean as precise."""
    return float(weight.sum() ** 2 / (weight**2).sum())
