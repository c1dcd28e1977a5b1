"""How τ is treated: fixed, at the evidence's maximum, or integrated out."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._inputs import Fixed, Maximised, TauRule
from .._linalg import Array, Eigenvalues, Index
from .conjugate import Evidence
from .quadrature import integrate
from .shared_grid import LEVEL, SearchRange, integrate_each, maximise_each
from .tau import FixedTau, IntegratedTau, TauPosterior
from .tau_priors import tau_prior

_SEARCH_MARGIN, _SEARCH_STEP = 12.0, 0.25  # in log τ, beyond the evidence's own range
_RIPPLE = 1e-12  # the rounding of the log evidence, for each row
_ROWS_OF_RIPPLE = 100  # the constant terms round as much as this many rows
_LOG_TAU_TOLERANCE = 1e-13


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
        math.exp(brentq(slope, grid[i], grid[i + 1], xtol=_LOG_TAU_TOLERANCE))
        for i in np.flatnonzero(rising[:-1] & ~rising[1:])
    ]
    candidates = np.array([0.0, math.inf, *peaks])
    heights = evidence.log_at(candidates)
    # Where the evidence has levelled off, rounding makes ripples that are not peaks.
    rounding = _RIPPLE * (_ROWS_OF_RIPPLE + evidence.noise.rows)
    return float(candidates[np.argmax(heights >= heights.max() - rounding)])


class SharedNodes(NamedTuple):
    """Some of many responses, with a column of weights on these values of τ for each."""

    responses: Index
    tau: Array
    weight: Array


class OwnTau(NamedTuple):
    """Some of many responses, with one τ for each."""

    responses: Index
    tau: Array


def learn_each(rule: TauRule, evidence: Evidence, v: float) -> Iterator[SharedNodes | OwnTau]:
    """`learn_tau` for many responses, none of them an exact fit. It may leave some unanswered."""
    every = np.arange(len(evidence.scores.z))

    def log_evidences(tau: Array, members: Index) -> Array:
        values, _ = replace(evidence, scores=evidence.scores.of(members)).evaluate(tau)
        return values

    if isinstance(rule, Fixed):
        yield SharedNodes(every, np.array([rule.value]), np.ones((1, len(every))))
    elif isinstance(rule, Maximised):
        low, high = evidence.log_tau_range()
        tau_above = math.inf if evidence.saturated else math.nan
        search = SearchRange(low - LEVEL, high + LEVEL, tau_below=0.0, tau_above=tau_above)
        best = maximise_each(log_evidences, every, search)
        is_sure = ~np.isnan(best)
        yield OwnTau(every[is_sure], best[is_sure])
    else:
        prior = tau_prior(rule.distribution, v)
        for found in integrate_each(log_evidences, every, prior, evidence):
            yield SharedNodes(found.members, found.tau, found.weight)
