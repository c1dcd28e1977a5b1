"""Recalibrating class probabilities from leave-one-out.

When wide data separate the classes well, the posterior's own probabilities are too near the
prevalence. With x = Φ⁻¹(p) and x₀ = Φ⁻¹(prevalence), the recalibrated probability is
Φ(x₀ + γ(x − x₀)), averaged over a factor γ. Its prior is log γ ~ N(0, 0.7²), and its likelihood is
that of the classes under their leave-one-out probabilities.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..._distributions import log_mixture
from ..._linalg import Array, Mask, blocks, rows_at_once

_PRIOR_SD = 0.7
_WIDEST = 4 * _PRIOR_SD  # in log γ
_SIZE = 15  # of the grid of log γ
_NEGLIGIBLE = 10.0  # nats below the highest density
_FARTHEST = 37.0  # in x, beyond which a probability is 0 or 1 in float64


@dataclass(frozen=True)
class Calibration:
    """The posterior of γ."""

    anchor: float  # x₀
    factors: Array
    weight: Array

    @classmethod
    def learned(cls, x: Array, sign: Array) -> "Calibration":
        """Learn from each row's leave-one-out x, and its class as ±1."""
        anchor = float(special.ndtri(np.mean(sign > 0)))
        low, high = -_WIDEST, _WIDEST
        while True:  # the grid narrows until the posterior fills half of it
            log_factors = np.linspace(low, high, _SIZE)
            log_density = _log_posterior(log_factors, x, sign, anchor)
            log_density -= log_density.max()
            matters: Mask = log_density > -_NEGLIGIBLE
            if 2 * np.count_nonzero(matters) > _SIZE:
                weight = np.exp(log_density[matters])
                return cls(anchor, np.exp(log_factors[matters]), weight / weight.sum())
            step = log_factors[1] - log_factors[0]
            low, high = log_factors[matters].min() - step, log_factors[matters].max() + step
            low, high = max(low, -_WIDEST), min(high, _WIDEST)

    @property
    def factor(self) -> float:
        """The geometric mean of γ."""
        return float(np.exp((self.weight * np.log(self.factors)).sum()))

    def probabilities(self, x: Array) -> Array:
        each = special.ndtr(_stretched(x, self.anchor, self.factors[:, None]))
        return np.asarray(np.minimum((self.weight[:, None] * each).sum(axis=0), 1))

    def left_out_log_density(self, x: Array, sign: Array) -> Array:
        """The log probability of each row's own class, with γ learned from the other rows."""
        result = np.empty(len(x))
        for rows in blocks(len(x), rows_at_once(_SIZE)):
            stretched = _stretched(x[rows], self.anchor, self.factors[:, None])
            of_own_class = special.log_ndtr(sign[rows] * stretched)
            result[rows] = np.minimum(-log_mixture(-of_own_class, self.weight), 0)
        return result


def probits(log_probability: Array) -> Array:
    """x, from the log of p."""
    return np.asarray(
        np.clip(special.ndtri_exp(np.minimum(log_probability, 0)), -_FARTHEST, _FARTHEST)
    )


def _log_posterior(log_factors: Array, x: Array, sign: Array, anchor: float) -> Array:
    """The likelihood has one peak, so a walk from the middle stops where it is negligible."""
    log_density, middle = np.full(_SIZE, -np.inf), _SIZE // 2
    for walk in range(middle, _SIZE), reversed(range(middle)):
        for i in walk:
            stretched = _stretched(x, anchor, np.exp(log_factors[i]))
            log_prior = -((log_factors[i] / _PRIOR_SD) ** 2) / 2
            log_density[i] = log_prior + special.log_ndtr(sign * stretched).sum()
            if log_density[i] < log_density.max() - _NEGLIGIBLE:
                break
    return log_density


def _stretched(x: Array, anchor: float, factor: Array) -> Array:
    return anchor + factor * (x - anchor)
