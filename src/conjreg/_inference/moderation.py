"""Learning the noise prior from many responses, as limma does (Smyth 2004, sections 3 and 6.2).

Each of t responses has a residual variance s² on d degrees of freedom. If its σ² is drawn from
s₀² d₀ / χ²(d₀), then s² is s₀² times F(d, d₀). With ψ for the digamma function, log s² then has

    the mean       log s₀² + [ψ(d/2) − log(d/2)] − [ψ(d₀/2) − log(d₀/2)]
    the variance   ψ'(d/2) + ψ'(d₀/2)

and the moments over the responses give d₀ and s₀². Where values are missing, each response has its
own d. In the model's letters, a = d₀ and b = d₀s₀².
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from .._base import UnidentifiedError, counted, option
from .._linalg import Array, Index

_LEAST_VARIANCE = 1e-5  # of the median. limma raises smaller ones to this, since log 0 is infinite
_NEWTON_STEPS = 50
_TOLERANCE = 1e-12


class Moderation(NamedTuple):
    """The distribution of σ² over the responses, from `Posteriors.moderation`.

    Attributes
    ----------
    noise_df : float
        limma's `df.prior`. It is infinite if the responses seem to share one σ.
    noise_variance : float
        limma's `s2.prior`.

    Examples
    --------
    >>> import conjreg as cr
    >>> Y = [[1.1, 4.0], [1.9, 3.1], [3.2, 1.9], [3.8, 1.2]]
    >>> many = cr.fit_many([[1.0], [2.0], [3.0], [4.0]], Y, cr.Reference(), moderate=True)
    >>> many.moderation.noise_df
    inf
    """

    noise_df: float
    noise_variance: float


def learn_moderation(rss: Array, d: Array) -> Moderation:
    """d₀ and s₀², from each response's residual sum of squares and degrees of freedom."""
    median = float(np.median(rss / d))
    if len(rss) < 2:
        raise UnidentifiedError(
            f"{option('moderate')} learns the noise prior from many responses, but there is only "
            "one. Give all of them, or leave it out."
        )
    if not median:
        raise UnidentifiedError(
            f"{option('moderate')} cannot learn the noise prior, since {np.sum(rss == 0):,} of the "
            f"{counted(len(rss), 'response')} are constant or fitted exactly. Leave those out, as "
            "you would genes that are not expressed."
        )
    variances = np.maximum(rss / d, _LEAST_VARIANCE * median)
    logs = np.log(variances) - _log_bias(d)
    excess = float(logs.var(ddof=1) - special.polygamma(1, d / 2).mean())
    if excess <= 0:  # chance explains all of their spread, so they estimate one σ² together
        return Moderation(math.inf, float(variances.mean()))
    d0 = 2 * _inverse_trigamma(excess)
    return Moderation(d0, math.exp(logs.mean() + _log_bias(d0)))


class NoisePriors(NamedTuple):
    """Each response's a and b."""

    a: Array
    b: Array

    def of(self, responses: Index) -> "NoisePriors":
        return NoisePriors(self.a[responses], self.b[responses])


def noise_priors(moderation: Moderation, rss: Array, d: Array) -> NoisePriors:
    """The priors that the moderation gives to the responses that it was learned from.

    A prior cannot be worth more than the other responses' degrees of freedom. Beyond that, limma
    caps a' at the total, and leaves the estimate s of σ² as it is. That is the posterior if
    b = a's − rss, which for an infinite d₀ and equal d is the other responses' sum of squares.
    """
    d0, s0_squared = moderation
    total = d.sum()
    others = total - d
    s = s0_squared + (rss - d * s0_squared) / (d + d0)
    least = _LEAST_VARIANCE * others * s0_squared  # keeps the prior of a lone outlier proper
    capped_b = np.maximum(total * s - rss, least)
    return NoisePriors(np.minimum(d0, others), np.where(d0 <= others, d0 * s0_squared, capped_b))


def _log_bias(df: Array | float) -> Array:
    """The mean of log(χ²/df)."""
    return np.asarray(special.digamma(df / 2) - np.log(df / 2))


def _inverse_trigamma(value: float) -> float:
    """Solve ψ'(x) = value. 1/ψ' is convex and above x − ½, so Newton's steps on it only descend."""
    x = 0.5 + 1 / value
    for _ in range(_NEWTON_STEPS):
        trigamma, slope = special.polygamma([1, 2], x)
        step = trigamma * (1 - trigamma / value) / slope
        x += float(step)
        if abs(step) < _TOLERANCE * x:
            break
    return x
