"""The arguments of `fit`, as the arrays that a PyMC model is written in."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from conjreg._base import option
from conjreg._inference import shares_of
from conjreg._inference.loo import ALONE, lone_scales
from conjreg._inputs import Codes, Factors, NormalGamma, Prior, Shrinkage, training_data
from conjreg._linalg import Array, Mask, column_squares, product, sum_of_squares
from conjreg._reduction import Combinations
from conjreg._results import coordinates, fit_data


class Design:
    """The data and the prior, in the user's units.

    It fits the closed form too, so that a model refuses what `fit` refuses: for those data the
    posterior is improper, and a sampler would return nonsense.
    """

    def __init__(
        self, X: Any, y: Any, prior: Prior, intercept: bool, weights: Any, na: Codes = None
    ) -> None:
        if isinstance(prior, Factors):
            raise ValueError(
                "There is no PyMC model for Factors. Take post.factors.scores(X) as the columns, "
                "with Shrinkage(standardize=False)."
            )
        data = training_data(X, y, weights, prior, intercept, na=na)
        self.post = fit_data(data, prior)
        self.conjugate = self.post._conjugate
        self.resolved = self.conjugate.spec.prior
        self.conjugate.require_density()
        if self.conjugate.spec.merged:
            raise ValueError(
                "Some rows repeat another in X and in y, so a sampler's sigma would collapse to 0. "
                "Replace each set by one row, with their number as its weight, or give a noise "
                f"prior ({option('noise_df')} and {option('noise_variance')})."
            )
        self.lone_columns = [
            j for row in lone_scales(data, self.conjugate.base).values() for j in row.columns
        ]
        self.prior, self.intercept = prior, data.columns.intercept
        self.coords = coordinates(data)
        name = getattr(data.row_labels, "name", None)
        labelled = name is not None and self.coords["obs"] == list(data.row_labels)
        self.row_name = str(name) if labelled else None
        self.H, self.y = data.design(), data.y.copy()
        self.weights = np.ones(len(self.y)) if data.weights is None else data.weights.copy()
        self.level = self.intercept * float(np.average(self.y, weights=self.weights))
        self.spread = float(np.average((self.y - self.level) ** 2, weights=self.weights)) or 1.0
        self.flat = self.conjugate.reduced.basis.flat
        self.shares, self.ratios = None, np.ones(len(self.flat))  # τ_j / τ, as estimated
        if self.conjugate.ratios:
            self.shares = shares_of(self.resolved.terms, len(self.flat))
            self.ratios = self.shares @ self.conjugate.ratios.values + self.flat

    def fixed_tau(self) -> float:
        if self.resolved.integrates_tau:
            raise ValueError(
                "This prior integrates tau out, so its model is hierarchical_tau. For "
                "normal_gamma, fix tau at a number or with 'mml'."
            )
        return float(self.conjugate.tau.mean())

    @cached_property
    def free(self) -> Mask:
        """The shrunk coefficients, but for those of constant columns, which are fixed at 0."""
        return np.asarray(self.conjugate.base.scale > 0)

    @cached_property
    def rows(self) -> Combinations:
        """Hβ, in terms of the standardised shrunk coefficients and the flat directions."""
        return self.conjugate.base.combinations(self.H.copy())

    @cached_property
    def alone(self) -> Mask:
        """The rows that alone determine an unshrunk coefficient."""
        return np.asarray(1 - self.weights * column_squares(self.rows.flat.T) <= ALONE)

    @property
    def has_few_rows(self) -> bool:
        """Whether leaving one out can move the coefficients far."""
        return len(self.y) <= 10 * len(self.flat)

    @cached_property
    def y_sd(self) -> float:
        """The sd of what the unshrunk columns leave of y, for a row of weight 1."""
        base = self.conjugate.base
        if squares := base.rss + sum_of_squares(base.y):
            return math.sqrt(squares / (len(self.y) - base.flat_count))
        return math.sqrt(self.prior.noise_variance or 1.0)

    def fitted(self, beta: Array) -> Array:
        """Hβ, for draws of any shape."""
        return product(beta.reshape(-1, beta.shape[-1]), self.H.T).reshape(*beta.shape[:-1], -1)

    @cached_property
    def means(self) -> Array:
        """Of H's columns, if an intercept can absorb them."""
        first = self.H[0]  # averaging about it is exact for a constant column
        means: Array = self.intercept * (first + np.average(self.H - first, 0, self.weights))
        means[0] = 0.0
        return means

    @cached_property
    def variances(self) -> Array:
        squares: Array = self.weights @ (self.H - self.means) ** 2
        return squares / max(len(self.y) - self.intercept, 1)

    @cached_property
    def precision(self) -> Array:
        """C at τ = 1 and equal ratios, as a diagonal or a matrix."""
        if isinstance(self.prior, NormalGamma):
            return np.asarray(self.prior.precision)
        standardize = isinstance(self.prior, Shrinkage) and self.prior.standardize
        precision = np.where(self.flat, 0.0, self.variances if standardize else 1.0)
        for levels in self.conjugate.base.basis.pooled:
            precision[levels] = precision[levels].mean()
        return precision

    @property
    def total_variance(self) -> float:
        """v, which turns τ into the signal share."""
        shrunk = ~self.flat & ~self.conjugate.base.pinned
        return float((self.variances[shrunk] / self.precision[shrunk]).sum())
