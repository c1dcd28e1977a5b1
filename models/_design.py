"""The arguments of `fit`, as the arrays that a PyMC model is written in."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from conjreg._base.wording import option
from conjreg._inference.groups import groups_of
from conjreg._inference.loo.lone_scales import lone_scales
from conjreg._inference.loo.rows import ALONE
from conjreg._inputs.intake import Codes, training_data
from conjreg._inputs.priors import Factors, NormalGamma, Prior, Shrinkage, has_tau_prior
from conjreg._linalg.products import Array, Mask, column_squares, product, sum_of_squares
from conjreg._reduction.combinations import Combinations
from conjreg._results.arviz import coordinates
from conjreg._results.fit import fit_data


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
        self.solution = self.post._solution
        self.solution.require_density()
        if self.post._model.merged:
            raise ValueError(
                "Some rows repeat another in X and in y, so a sampler's sigma would collapse to 0. "
                "Replace each set by one row, with their number as its weight, or give a noise "
                f"prior ({option('noise_df')} and {option('noise_variance')})."
            )
        self.lone_columns = [
            j for row in lone_scales(data, self.solution.base).values() for j in row.columns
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
        self.flat = self.solution.reduction.penalty.flat
        self.groups, self.ratios = None, np.ones(len(self.flat))  # τ_j / τ, as estimated
        if isinstance(prior, Shrinkage) and self.solution.ratios:
            self.groups = groups_of(prior, data.columns, self.flat)
            self.ratios = self.groups.shares @ self.solution.ratios.values + self.flat

    def fixed_tau(self) -> float:
        if has_tau_prior(self.prior):
            raise ValueError(
                "This prior integrates tau out, so its model is hierarchical_tau. For "
                "normal_gamma, fix tau at a number or with 'mml'."
            )
        return float(self.solution.tau.mean())

    @cached_property
    def free(self) -> Mask:
        """The shrunk coefficients, but for those of constant columns, which are fixed at 0."""
        return np.asarray(self.solution.base.scale > 0)

    @cached_property
    def rows(self) -> Combinations:
        """Hβ, in terms of the standardised shrunk coefficients and the flat directions."""
        return self.solution.base.combinations(self.H.copy())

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
        base = self.solution.base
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
        for levels in self.solution.base.penalty.pooled:
            precision[levels] = precision[levels].mean()
        return precision

    @property
    def total_variance(self) -> float:
        """v, which turns τ into the signal share."""
        shrunk = ~self.flat & ~self.solution.base.pinned
        return float((self.variances[shrunk] / self.precision[shrunk]).sum())
