"""Regression on principal components: the spectrum, with a prior ratio for each direction.

Factors that are left out have the ratio 0. On wide data, a new row also reaches into directions
that no training row has. Each of those is treated as one more factor, of unknown place: its prior
variance is the mean square of the training factors' coefficients, with 0 for those left out.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._linalg import Array, Eigenvalues, Scores, Spectrum, blocks, sum_of_squares
from .conjugate import Evidence, ShrunkCoefficients, UnknownNoise
from .ratios import deflated
from .tau import FixedTau

_GRID_MARGIN, _GRID_STEP = 6.0, 0.1  # in log τ, for the bounds on each count's evidence
_SLACK_NATS = 0.01  # for what the evidence can still gain beyond that margin
_VALUES_AT_ONCE = 2**17


def factor_names(count: int) -> list[str]:
    return [f"factor{j + 1}" for j in range(count)]


def on_components(
    spectrum: Spectrum, scores: Scores, ratios: Array, sizes: Array | None = None
) -> ShrunkCoefficients:
    """γ, with these ratios for the first axes and 0 for the rest.

    `sizes` are those mean squares in units of τ/φ; by default the prior's, `ratios`.
    """
    every = np.append(ratios, np.zeros(spectrum.rank - len(ratios)))
    unseen_ratio = float((ratios if sizes is None else sizes).sum()) / spectrum.rank
    return ShrunkCoefficients(spectrum, scores, every, unseen_ratio)


def with_ratios(evidence: Evidence, ratios: Array) -> Evidence:
    """The evidence under that prior, from the one with every ratio at 1, in its principal axes.

    A ratio multiplies its axis's eigenvalue. An axis left out adds its score to the residual.
    """
    form = evidence.form.spectrum
    z, rss = evidence.scores
    every = np.append(ratios, np.zeros(form.rank - len(ratios)))
    eigenvalues = every * form.eigenvalues
    used = np.argsort(-eigenvalues, kind="stable")[: np.count_nonzero(every)]
    scores = Scores(z[..., used], rss + (z[..., every == 0] ** 2).sum(axis=-1))
    return replace(evidence, form=Eigenvalues(eigenvalues[used]), scores=scores)


class FlatFactors(FixedTau):
    """τ = ∞, with the evidence of a density of 1 on the factors' coefficients."""

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence, math.inf)

    @property
    def log_evidence(self) -> float:
        """A normal prior's density falls as τ^(−1/2) for each factor, which is undone here."""
        top = self.evidence.ceiling
        heights, _ = self.evidence.evaluate(np.array([top]))
        return float(heights[0]) + self.evidence.form.rank / 2 * math.log(top)


class FactorsEvidence:
    """A `ScalesEvidence` with a scale for each factor, so that every K_g is diagonal."""

    def __init__(self, equal: Evidence, noise: UnknownNoise) -> None:
        self.traces = equal.form.spectrum.eigenvalues
        self.ranks = np.ones(len(self.traces))
        self.df = noise.df
        self._noise = noise
        self._z, self._rss = equal.scores

    def __call__(self, scales: Array) -> tuple[float, Array]:
        growth, white, q = self._whiten(scales)
        value = self._noise.log_evidence(np.log(growth).sum(), q)
        return value, self.traces / growth * (white**2 / self._noise.variance(q) - 1) / 2

    def alignments(self, scales: Array) -> Array:
        growth, white, q = self._whiten(scales)
        return np.asarray(self.traces / growth * white**2 / self._noise.variance(q))

    def information(self, scales: Array) -> Array:
        growth, white, q = self._whiten(scales)
        root = deflated(np.diag(self.traces / growth * white), white, self._noise.squares(q))
        return root / math.sqrt(2 * self._noise.variance(q))

    def sizes(self, tau: float, ratios: Array) -> Array:
        """The posterior's E[θ²φ] / τ. Ratios at their mode would understate it."""
        if not 0 < tau < math.inf or not (self._noise.squares(self._rss) or self._z.any()):
            return ratios
        growth, white, q = self._whiten(tau * ratios)
        return np.asarray(ratios * (1 + (growth - 1) * white**2 / self._noise.variance(q)) / growth)

    def _whiten(self, scales: Array) -> tuple[Array, Array, float]:
        """Each 1 + τ_g d², the scores over its root, and q."""
        growth = 1 + scales * self.traces
        white = self._z / np.sqrt(growth)
        return growth, white, self._rss + sum_of_squares(white)


def promising_counts(evidence: Evidence) -> Iterator[tuple[int, float]]:
    """Each k with a bound on its log evidence under any prior on τ, from the highest bound down.

    No prior can give more than the highest p(y | τ). Cumulative sums over the axes give that on one
    grid for every k at once. Between nodes it can rise by step²/8 times its curvature, at most k.
    """
    form, noise = evidence.form.spectrum, evidence.noise
    low, high = evidence.log_tau_range()
    squares = evidence.scores.z**2
    left_out = np.cumulative_sum(squares[:0:-1], include_initial=True)[::-1] + evidence.scores.rss
    # Leaving out factors that fit nothing can move the peak up by this much.
    least = noise.variance(left_out) * noise.df
    high += math.log(max(squares.sum() / least[least > 0].min(initial=math.inf), 1.0))
    grid = np.exp(np.arange(low - _GRID_MARGIN, high + _GRID_MARGIN, _GRID_STEP))
    best = np.full(form.rank, -np.inf)
    for part in blocks(len(grid), _VALUES_AT_ONCE // form.rank):
        growth = 1 + np.outer(grid[part], form.eigenvalues)
        q = left_out + np.cumsum(squares / growth, axis=1)
        with np.errstate(divide="ignore"):
            heights = noise.log_evidence(np.log(growth).cumsum(axis=1), q)
        best = np.maximum(best, heights.max(axis=0))
    best += noise.log_constant + evidence.log_volume
    bounds = best + _SLACK_NATS + _GRID_STEP**2 * np.arange(1, form.rank + 1) / 8
    if evidence.decay < 0:  # all of the factors together fit y exactly
        bounds[-1] = math.inf
    for j in np.argsort(-bounds, kind="stable"):
        yield int(j) + 1, float(bounds[j])
