"""How τ is treated: fixed, at the evidence's maximum, or integrated out."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._inputs import Fixed, Maximised, TauRule
from .._linalg import Array, Eigenvalues, Index
from .conjugate import Evidence
from .quadrature import integrate
from .shared_grid import LEVEL, integrate_each, maximise_each
from .tau import FixedTau, IntegratedTau, TauPosterior
from .tau_priors import tau_prior

_SEARCH_MARGIN, _SEARCH_STEP = 12.0, 0.25  # in log τ, beyond the evidence's own range
_RIPPLE = 1e-12  # the rounding of the log evidence, for each row


def learn_tau(rule: TauRule, evidence: Evidence, v: float) -> TauPosterior:
    """v turns τ into the signal share, and is 0 if no shrunk column varies."""
    if isinstance(rule, Fixed):
        return FixedTau(evidence, rule.value)
    if not v or (evidence.saturated and not evidence.scores.z.any()):
        return FixedTau(evidence, 0.0)  # nothing to shrink, or nothing to explain
    if isinstance(rule, Maximised):
        return FixedTau(evidence, maximiser(evidence))

    # For large τ the posterior density of log τ falls as τ^−(tail + decay). If it does not fall, y
    # is fitted exactly and the posterior is improper, so its limit is τ = ∞. The default prior
    # takes that limit for every exact fit, even where its tail could hold τ back.
    prior = tau_prior(rule.distribution, v)
    is_improper = prior.tail + evidence.decay <= 0
    if is_improper or (rule.distribution is None and evidence.decay < 0):
        return FixedTau(evidence, math.inf)
    return IntegratedTau(integrate(evidence, prior))


def maximiser(evidence: Evidence) -> float:
    """The τ of highest evidence, which may be 0 or infinite."""
    from scipy.optimize import brentq

    # brentq keeps its function in a reference cycle, so that must not hold the form's matrices.
    light = replace(evidence.diagonalised(), form=Eigenvalues(evidence.form.spectrum.eigenvalues))

    def slope(log_tau: float) -> float:
        return float(light.slopes(np.exp([log_tau]))[0])

    low, high = evidence.log_tau_range()
    grid = np.arange(low - _SEARCH_MARGIN, high + _SEARCH_MARGIN, _SEARCH_STEP)
    rising = light.slopes(np.exp(grid)) > 0
    peaks = [
        math.exp(brentq(slope, grid[i], grid[i + 1], xtol=1e-13))
        for i in np.flatnonzero(rising[:-1] & ~rising[1:])
    ]
    candidates = np.array([0.0, math.inf, *peaks])
    heights = evidence.log_at(candidates)
    # Where the evidence has levelled off, rounding makes ripples that are not peaks.
    rounding = _RIPPLE * (100 + evidence.noise.rows)
    return float(candidates[np.argmax(heights >= heights.max() - rounding)])


def learn_each(rule: TauRule, evidence: Evidence, v: float) -> Iterator[tuple[Index, Array, Any]]:
    """`learn_tau` for many responses, none of them an exact fit. It may leave some unanswered.

    It yields some of the responses, values of τ, and a column of weights on those for each
    response. Without weights, each response has its own τ.
    """
    every = np.arange(len(evidence.scores.z))

    def log_evidences(tau: Array, members: Index) -> Array:
        return replace(evidence, scores=evidence.scores.of(members)).evaluate(tau)[0]

    if isinstance(rule, Fixed):
        yield every, np.array([rule.value]), np.ones((1, len(every)))
    elif isinstance(rule, Maximised):
        low, high = evidence.log_tau_range()
        limits = 0.0, math.inf if evidence.saturated else math.nan
        best = maximise_each(log_evidences, every, low - LEVEL, high + LEVEL, limits)
        yield every[best >= 0], best[best >= 0], None
    else:
        prior = tau_prior(rule.distribution, v)
        for some, tau, weight, _ in integrate_each(log_evidences, every, prior, evidence):
            yield some, tau, weight
