"""Regression on principal components: the spectrum, with a prior ratio for each direction.

Factors that are left out have the ratio 0. On wide data, a new row also reaches into directions
that no training row has. Each of those is treated as one more factor, of unknown place: its prior
variance is the mean square of the training factors' coefficients, with 0 for those left out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from .._linalg.products import Array, blocks, sum_of_squares
from .._linalg.spectrum import Spectrum
from .conjugate import Evidence
from .ratios import deflated
from .tau import FixedTau


def factor_names(count: int) -> list[str]:
    return [f"factor{j + 1}" for j in range(count)]


@dataclass(frozen=True)
class _Stretched(Spectrum):
    """V'γ has the prior variances τ × ratios / φ."""

    ratios: Array = field(kw_only=True)

    def variances(self, tau: Array) -> Array:
        scales = np.outer(tau, self.ratios)
        return np.asarray(scales / (1 + scales * self.eigenvalues))


@dataclass(frozen=True)
class Components(Spectrum):
    """The form whose directions are the factors in use, each scaled by its prior sd."""

    whole: Spectrum = field(kw_only=True)
    count: int = field(kw_only=True)  # k

    @classmethod
    def of(cls, spectrum: Spectrum, ratios: Array, sizes: Array | None = None) -> "Components":
        """`sizes` are those mean squares in units of τ/φ; by default the prior's, `ratios`."""
        every = np.append(ratios, np.zeros(spectrum.rank - len(ratios)))
        eigenvalues = every * spectrum.eigenvalues
        used = np.argsort(-eigenvalues, kind="stable")[: np.count_nonzero(every)]
        rss = spectrum.rss + sum_of_squares(spectrum.scores[every == 0])
        unseen_ratio = float((ratios if sizes is None else sizes).sum()) / spectrum.rank
        whole = _Stretched(**vars(replace(spectrum, unseen_ratio=unseen_ratio)), ratios=every)
        no_rows = np.empty((0, 0))
        return cls(
            eigenvalues[used], spectrum.scores[used], rss, no_rows, whole=whole, count=len(ratios)
        )

    @property
    def spectrum(self) -> Spectrum:
        return self.whole

    def mean(self, tau: Array, weights: Array) -> Array:
        return self.whole.mean(tau, weights)


class FlatFactors(FixedTau):
    """τ = ∞, with the evidence of a density of 1 on the factors' coefficients."""

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence, math.inf)

    @property
    def log_evidence(self) -> float:
        top = self.evidence.ceiling
        height = float(self.evidence.evaluate(np.array([top]))[0][0])
        return height + self.evidence.form.rank / 2 * math.log(top)


class FactorsEvidence:
    """A `ScalesEvidence` with a scale for each factor, so that every K_g is diagonal."""

    def __init__(self, equal: Evidence) -> None:
        self.traces, self._scores = equal.form.eigenvalues, equal.form.scores
        self._rest, self.df = equal.prior_squares + equal.form.rss, equal.df
        self.ranks = np.ones(len(self.traces))

    def __call__(self, scales: Array) -> tuple[float, Array]:
        growth, white, squares = self._whiten(scales)
        value = -(np.log(growth).sum() + self.df * math.log(squares)) / 2
        return value, self.traces / growth * (self.df * white**2 / squares - 1) / 2

    def alignments(self, scales: Array) -> Array:
        growth, white, squares = self._whiten(scales)
        return np.asarray(self.traces / growth * self.df * white**2 / squares)

    def information(self, scales: Array) -> Array:
        growth, white, squares = self._whiten(scales)
        root = np.diag(self.traces / growth * white)
        return deflated(root, white, squares) * math.sqrt(self.df / (2 * squares))

    def sizes(self, tau: float, ratios: Array) -> Array:
        """The posterior's E[θ²φ] / τ. Ratios at their mode would understate it."""
        if not 0 < tau < math.inf or not (self._rest or self._scores.any()):
            return ratios
        growth, white, squares = self._whiten(tau * ratios)
        return np.asarray(ratios * (1 + (growth - 1) * self.df * white**2 / squares) / growth)

    def _whiten(self, scales: Array) -> tuple[Array, Array, float]:
        growth = 1 + scales * self.traces
        white = self._scores / np.sqrt(growth)
        return growth, white, self._rest + sum_of_squares(white)


def promising_counts(evidence: Evidence) -> Iterator[tuple[int, float]]:
    """Each k with a bound on its log evidence under any prior on τ, from the highest bound down."""
    form, step = evidence.form, 0.1
    low, high = evidence.log_tau_range()
    squares = form.scores**2
    left_out = np.cumulative_sum(squares[:0:-1], include_initial=True)[::-1]
    left_out += evidence.prior_squares + form.rss
    # Leaving out factors that fit nothing can move the peak up by this much.
    high += math.log(max(squares.sum() / left_out[left_out > 0].min(initial=math.inf), 1.0))
    grid, best = np.exp(np.arange(low - 6, high + 6, step)), np.full(form.rank, -np.inf)
    for part in blocks(len(grid), 2**17 // form.rank):
        growth = 1 + np.outer(grid[part], form.eigenvalues)
        misfit = left_out + np.cumsum(squares / growth, axis=1)
        with np.errstate(divide="ignore"):
            heights = -(np.log(growth).cumsum(axis=1) + evidence.df * np.log(misfit)) / 2
        best = np.maximum(best, heights.max(axis=0))
    bounds = evidence.constant + best + 0.01 + step**2 * np.arange(1, form.rank + 1) / 8
    if evidence.decay < 0:
        bounds[-1] = math.inf
    for j in np.argsort(-bounds, kind="stable"):
        yield int(j) + 1, float(bounds[j])
