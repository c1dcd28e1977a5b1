"""The arguments of `fit`, as the arrays that a PyMC model is written in."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from conjreg._base import option, require_values
from conjreg._inference import shares_of
from conjreg._inference.loo import ALONE, lone_scales
from conjreg._inputs import (
    Codes,
    Factors,
    Fixed,
    Prior,
    Shrinkage,
    integrates_tau,
    refuse_random,
    training_data,
)
from conjreg._linalg import Array, Mask, column_squares, product, sum_of_squares
from conjreg._reduction import Combinations
from conjreg._results import fit_data

from .._gibbs import Problem
from .rows import Rows

_FEW_ROWS = 10  # for each coefficient


class Design(Rows):
    """The data and the prior, in the user's units.

    It fits the closed form too, so that a model refuses what `fit` refuses: for those data the
    posterior is improper, and a sampler would return nonsense.

    Attributes
    ----------
    y, weights : those of H's rows.
    resolved : the prior.
    post, conjugate : the closed form's result, and the conjugate posterior inside it.
    flat, shrunk, pinned : whether each coefficient has a flat prior, is shrunk, and is fixed at 0.
    shares : with groups, the sparse matrix that turns their scales into the coefficients'.
    ratios : each coefficient's τ_j / τ, as the closed form estimates it.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        prior: Prior,
        intercept: bool,
        weights: Any,
        na: Codes = None,
        missing: str | None = None,
    ) -> None:
        if isinstance(prior, Factors):
            raise ValueError(
                "There is no PyMC model for Factors. Take post.factors.scores(X) as the columns, "
                "with Shrinkage(standardize=False)."
            )
        if isinstance(prior, Shrinkage) and prior.capped:
            raise ValueError(
                f"There is no PyMC model for {option('capped')}. Leave it out, or use fit, whose "
                "answer is exact and needs no sampler."
            )
        self._check_terms(prior)
        data = training_data(X, y, weights, prior, intercept, na=na, missing=missing)
        self.post = fit_data(data, prior)
        self.conjugate = self.post._conjugate
        self.spec, self.resolved = self.conjugate.spec, self.conjugate.spec.prior
        self.conjugate.require_density()
        if self.conjugate.spec.merged:
            raise ValueError(
                "Some rows are duplicates, in both X and y, so a sampler's sigma would collapse to "
                "0. Keep one row of each set, with the set's size as its weight, or give a noise "
                f"prior ({option('noise_df')} and {option('noise_variance')})."
            )
        # One row supplies nearly all of the variance of each of these columns.
        self.lone_columns = [
            j for row in lone_scales(data, self.conjugate.base).values() for j in row.columns
        ]

        super().__init__(data)
        self.y = data.y.copy()
        self.weights = np.ones(len(self.y)) if data.weights is None else data.weights.copy()

        self.flat = self.conjugate.reduced.basis.flat
        self.shrunk, self.pinned = self.post.shrunk, self.post._pinned
        self.sds = self.post._column_sds
        self.shares: Any = None
        self.ratios = np.ones(len(self.flat))
        if self.conjugate.ratios:
            self.shares = shares_of(self.resolved.terms, len(self.flat))
            self.ratios = np.where(self.flat, 1.0, self.shares @ self.conjugate.ratios.values)

    def _check_terms(self, prior: Prior) -> None:
        refuse_random(prior, "A PyMC model other than hierarchical_tau")

    def fixed_tau(self) -> float:
        """The value of τ, for a prior that fixes it or maximises the evidence."""
        if self.resolved.integrates_tau:
            raise ValueError(
                "This prior integrates tau out, so its model is hierarchical_tau. For "
                f"normal_gamma, set {option('tau')} to a number or to 'mml'."
            )
        return float(self.conjugate.tau.mean())

    @property
    def usual_tau(self) -> float:
        """The closed form's median, from which a sampler can start."""
        return float(self.conjugate.tau.median())

    @property
    def null_phi(self) -> float:
        """φ if the columns explain nothing, from which a sampler can start."""
        return float(1 / (self.y_mean_square * self.weights.mean()))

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
        leverage = self.weights * column_squares(self.rows.flat.T)
        return np.asarray(1 - leverage <= ALONE)

    @property
    def has_few_rows(self) -> bool:
        """Whether leaving one row out can move the coefficients far."""
        return len(self.y) <= _FEW_ROWS * len(self.flat)

    @cached_property
    def y_mean(self) -> float:
        """The weighted mean of y, or 0 if there is no intercept to absorb it."""
        return float(np.average(self.y, weights=self.weights)) if self.intercept else 0.0

    @cached_property
    def y_mean_square(self) -> float:
        """The weighted mean square of y about `y_mean`, or 1 if y is constant."""
        return float(np.average((self.y - self.y_mean) ** 2, weights=self.weights)) or 1.0

    @cached_property
    def y_sd(self) -> float:
        """The sd of what the unshrunk columns leave of y, for a row of weight 1.

        If they leave nothing, the noise prior's guess at σ stands in for it.
        """
        base = self.conjugate.base
        squares = base.rss + sum_of_squares(base.y)
        if squares:
            return math.sqrt(squares / (len(self.y) - base.flat_count))
        a, b = self.resolved.noise
        return math.sqrt(b / a) if a else 1.0

    @cached_property
    def means(self) -> Array:
        """The weighted means of H's columns, or zeros if there is no intercept to absorb them."""
        if not self.intercept:
            return np.zeros(self.H.shape[1])
        first_row = self.H[0]  # averaging about it is exact for a constant column
        means: Array = first_row + np.average(self.H - first_row, axis=0, weights=self.weights)
        means[0] = 0.0  # the intercept's own column is not centred
        return means

    @cached_property
    def variances(self) -> Array:
        """The weighted variances of H's columns, about `means`."""
        squares: Array = self.weights @ (self.H - self.means) ** 2
        df = len(self.y) - 1 if self.intercept else len(self.y)
        return squares / max(df, 1)

    @cached_property
    def precision(self) -> Array:
        """The prior precision C at τ = 1 and equal ratios, as a diagonal or a matrix."""
        if self.resolved.from_design:
            weighted = (self.H - self.means) * np.sqrt(self.weights)[:, None]
            Q, _ = np.linalg.qr(weighted[:, self.flat])
            beyond_flat = np.where(self.flat, 0.0, weighted - product(Q, product(Q.T, weighted)))
            return product(beyond_flat.T, beyond_flat)
        for term in self.resolved.terms:
            if isinstance(term.precision, np.ndarray):  # it was written out for every coefficient
                return term.precision
        precision = np.where(self.flat, 0.0, self.variances if self.resolved.standardises else 1.0)
        for levels in self.conjugate.base.basis.pooled:
            precision[levels] = precision[levels].mean()
        return precision

    @property
    def total_variance(self) -> float:
        """The v for which τv / (1 + τv) is the signal share.

        It is computed from H, so that the literal form does not rely on the closed form's value.
        """
        if self.precision.ndim == 2 or (self.intercept and not self.flat[0]):
            return self._total_variance_in_general()
        shrunk = ~self.flat & ~self.conjugate.base.pinned
        return float((self.variances[shrunk] / self.precision[shrunk]).sum())

    def _total_variance_in_general(self) -> float:
        """The trace of C⁻ times the columns' covariance, with C inverted on a unit diagonal."""
        C = self.precision if self.precision.ndim == 2 else np.diag(self.precision)
        used = C.diagonal() > 0
        D = np.sqrt(C.diagonal()[used])
        values, vectors = np.linalg.eigh(C[np.ix_(used, used)] / np.outer(D, D))
        proper = slice(np.count_nonzero(self.flat[used]), None)
        centred = self.conjugate.base.basis.leaves_first_free and self.intercept
        H = (self.H - self.means if centred else self.H)[:, used] / D
        squares = self.weights @ product(H, vectors[:, proper]) ** 2
        return float((squares / values[proper]).sum()) / (len(H) - 1 if centred else len(H))

    def gibbs_problem(self) -> Problem:
        """The weighted rows and the priors of τ and φ, as the Gibbs samplers take them."""
        rows, conjugate = self.rows, self.conjugate
        # The weighted columns, and three matrices no larger on the way to their basis.
        require_values(4 * rows.shrunk.size, "Setting up the Gibbs sampler")
        root_weights = np.sqrt(self.weights)
        tau = self.resolved.tau if self.free.any() else Fixed(1.0)
        return Problem(
            flat=rows.flat * root_weights[:, None],
            shrunk=rows.shrunk[:, self.free] * root_weights[:, None],
            residual=(self.y - rows.offset) * root_weights,
            alone=self.alone,
            df=conjugate.evidence.df,
            prior_squares=self.resolved.noise.b,
            tau=tau,
            usual_tau=tau.value if isinstance(tau, Fixed) else self.usual_tau,
            total_variance=conjugate.base.total_variance,
        )


class MixedDesign(Design):
    """The same for a prior with random terms, which only `mixed_form` can state."""

    def _check_terms(self, prior: Prior) -> None:
        if not integrates_tau(prior):
            raise ValueError(
                f"With {option('random')}, the PyMC model samples every scale, so tau cannot be "
                f"fixed. Leave out {option('tau')}."
            )
