"""The squared bias, variance and Bayes risk of the posterior mean at each τ.

Along a principal axis with the singular value d, the posterior variance is σ²v with
v = 1 / (d² + 1/τ), and the estimate is v d z for y's score z. Since z has the variance σ², the
estimate has the variance σ² (v d)². If β is drawn from the prior, the expected squared error is
the posterior variance itself, which is σ²τ in the directions that the data do not see.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._inference import ConjugatePosterior
from .._linalg import Array, blocks, column_squares, product
from .._reduction import Combinations

_VALUES_AT_ONCE = 2**22  # of the biases, which are τ × coefficients
_ROWS_AT_ONCE = 1024
NEGLIGIBLE = 1e-20  # a sum of squares that is this small beside another is rounding


class Errors(NamedTuple):
    """The expected squared errors, each with a value for every τ."""

    squared_bias: Array
    variance: Array
    risk: Array
    bayes_risk: Array


@dataclass(frozen=True)
class Experiment:
    """y = Hβ + noise of the sd σ, after which the `targets` times β are estimated."""

    H: Array  # in the reduction's rotated rows, with the flat ones first
    beta: Array
    sigma: float
    targets: Array  # scaled so that a sum over its rows is the mean over the rows predicted

    def errors(self, conjugate: ConjugatePosterior, tau: Array) -> dict[str, Errors]:
        """The errors of the "coefficients" and of the "predictions"."""
        reduced = conjugate.reduced
        d = np.sqrt(conjugate.spectrum.eigenvalues)
        v = conjugate.gamma.variances(np.minimum(tau, conjugate.evidence.ceiling))

        def errors_of(combinations: Combinations, squared_bias: Array) -> Errors:
            flat, seen, unseen = _summed_variance_parts(conjugate, combinations)
            variance = self.sigma**2 * (flat + product((v * d) ** 2, seen))
            bayes_risk = self.sigma**2 * (flat + product(v, seen))
            # Rows in the data's span keep a trace of rounding outside it, which τ must not inflate.
            if self.sigma and unseen > NEGLIGIBLE * seen.sum():
                bayes_risk += tau * unseen * self.sigma**2
            return Errors(squared_bias, variance, squared_bias + variance, bayes_risk)

        of_coefficients, of_predictions = self._squared_biases(conjugate, d, v)
        return {
            "coefficients": errors_of(reduced.coefficients(), of_coefficients),
            "predictions": errors_of(reduced.combinations(self.targets.copy()), of_predictions),
        }

    def _squared_biases(
        self, conjugate: ConjugatePosterior, d: Array, v: Array
    ) -> tuple[Array, Array]:
        """The estimate is linear in y, so its expectation is the fit to a y without noise."""
        reduced, spectrum = conjugate.reduced, conjugate.spectrum
        k = reduced.flat_count
        coefficients = reduced.coefficients()
        prior_mean = reduced.basis.mean
        beyond_prior = self.beta if prior_mean is None else self.beta - prior_mean
        y = product(self.H, beyond_prior)
        dz = d * spectrum.scores(y[k:], 0.0).z
        bias_at_zero = product(coefficients.flat, y[:k]) - beyond_prior

        of_coefficients, of_predictions = np.empty((2, len(v)))
        for part in blocks(len(v), _VALUES_AT_ONCE // len(self.beta)):
            bias = bias_at_zero + coefficients.apply(spectrum.expand(v[part] * dz))
            of_coefficients[part] = column_squares(bias.T)
            of_predictions[part] = column_squares(product(self.targets, bias.T))
        return of_coefficients, of_predictions


def _summed_variance_parts(
    conjugate: ConjugatePosterior, combinations: Combinations
) -> tuple[float, Array, float]:
    """The combinations' total squares along the flat terms, each principal axis and the rest."""
    flat = unseen = 0.0
    seen = np.zeros(conjugate.spectrum.rank)
    for rows in blocks(len(combinations), _ROWS_AT_ONCE):
        parts = conjugate.parts(combinations, rows, any_tau=True)
        flat += parts.flat.sum()
        seen += column_squares(parts.seen)
        unseen += parts.unseen.sum()
    return flat, seen, unseen
