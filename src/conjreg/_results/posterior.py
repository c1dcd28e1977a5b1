"""`Posterior`, the result of a fit: the public face of a `ConjugatePosterior`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import BoundaryWarning, NoRowsError, require_count, require_draws, warn
from .._distributions import Distribution, MarginalVector
from .._inference import (
    ConjugatePosterior,
    Marginals,
    covariance,
    noise_distribution,
    variance_components,
)
from .._inputs import (
    CoefficientNames,
    Factors,
    GPrior,
    NormalGamma,
    Reference,
    Shrinkage,
    as_generator,
    numbers,
    prior_text,
)
from .._linalg import Array, Index, Mask
from .._linalg.sources import Source
from .._reduction import NewRows
from . import posterior_report as report
from .arviz import data_if_given, to_arviz
from .coefficients import column_sds
from .factor_posterior import FactorPosterior
from .hyperparameters import hyperparameter_table, log_bayes_factor
from .notes import boundary_note, notes
from .predictions import ExactPredictions
from .prior_draws import sample_prior
from .random_effects import random_effects
from .result import Result
from .saved import write_model
from .saved_format import SavedModel
from .scan_result import Scan, scan_in_place_of_intervals
from .textbook import Textbook, at_one_tau
from .updating import updated_one

if TYPE_CHECKING:
    import pandas as pd


class Posterior(Result[MarginalVector, ExactPredictions]):
    """The exact posterior of a regression, as returned by `fit`. Print it for an overview.

    It is immutable, and reports in the data's units. It keeps no reference to the caller's arrays,
    except to a wide X that is memory-mapped or held by Dask, which it checks for changes.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> post = cr.fit(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
    >>> post.rows, post.names[:2], post.reference_levels
    (40, ['intercept', 'genotype[ppar]'], {'genotype': 'wt', 'diet': 'ref'})
    """

    def __init__(self, conjugate: ConjugatePosterior) -> None:
        spec = conjugate.spec
        self._conjugate = conjugate
        self._prior = spec.prior
        self._columns = spec.columns
        self._observations = spec.observations

    @property
    def prior(self) -> Shrinkage | Factors | GPrior | NormalGamma | Reference:
        """The prior that was given to `fit`."""
        return self._prior.given

    @property
    def shrunk(self) -> NDArray[np.bool_]:
        """For each name, whether its prior has any precision; the others are flat."""
        basis = self._conjugate.reduced.basis
        if basis.root is None:
            return ~basis.flat
        return np.asarray(basis.root[:, ~basis.flat].any(axis=1))

    @property
    def phi(self) -> Distribution:
        """The posterior of the noise precision φ = 1/σ²."""
        return noise_distribution(self._conjugate, 1.0)

    @property
    def sigma(self) -> Distribution:
        """The posterior of the noise's standard deviation, for a row of weight 1."""
        return noise_distribution(self._conjugate, -0.5)

    @property
    def tau(self) -> Distribution:
        """The posterior of τ. It is g for `GPrior`, and infinite for `Reference`."""
        return self._conjugate.marginal_tau

    @property
    def group_tau(self) -> pd.DataFrame | None:
        """A row for each group or factor with its own τ, or None.

        It has `tau`, the `lower` and `upper` ends of a 95% interval, the `ratio` to the common
        scale, and the number of `columns`. Unless the ratios are integrated out, the interval is
        approximate.
        """
        return self._conjugate.scales_table(0.95)

    @cached_property
    def factors(self) -> FactorPosterior | None:
        """The principal components and their coefficients; None unless the prior is `Factors`."""
        conjugate = self._conjugate
        return FactorPosterior(conjugate) if conjugate.factor_count else None

    @property
    def df(self) -> float:
        """The degrees of freedom of every T distribution: a' = noise_df + rows − flat terms."""
        return self._conjugate.evidence.df

    @property
    def log_evidence(self) -> float:
        """log p(y), with τ integrated out unless it is fixed or maximised.

        Two evidences compare only if their rows, flat terms and improper noise priors agree.
        """
        return self._conjugate.log_evidence

    @property
    def log_bayes_factor(self) -> float:
        """The log evidence less that at τ = 0, where the shrunk columns explain nothing.

        It is NaN if the prior has no τ, if τ is 0 or infinite, or if the evidence was maximised
        over τ, ratios or the number of factors, which would flatter it.
        """
        return log_bayes_factor(self._conjugate)

    @property
    def notes(self) -> list[str]:
        """What the data could not determine, in plain words."""
        return list(notes(self._conjugate))

    def log_evidence_at(self, tau: ArrayLike) -> Any:
        """Find log p(y | τ). Under the capped prior, the cap is at its posterior median.

        Parameters
        ----------
        tau : float or array_like
            Values of at least 0. At 0 and infinity the result is the limit.

        Returns
        -------
        float or numpy.ndarray
            The log evidence, in the shape of `tau`.
        """
        values = numbers(tau, "tau")
        if not (values >= 0).all():
            raise ValueError(f"tau must be at least 0; got {tau!r}.")
        evidence, _ = self._conjugate.accurate_at(values.ravel())
        return evidence.log_at(values.ravel()).reshape(values.shape)[()]

    def hyperparameters(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate σ, the effective number of parameters and any τ, with its two shares.

        `explained_share` is the part of y's variance, beyond the unshrunk columns, that the shrunk
        ones explain in these rows. `signal_share` is τv / (1 + τv), a ratio of prior variances.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            The `median`, `lower` and `upper` of each. If τ is fixed or "mml", then τ and the
            functions of it have no interval, and show NaN.

        Examples
        --------
        >>> import conjreg as cr
        >>> X, y = cr.data.nutrimouse()
        >>> post = cr.fit(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
        >>> post.hyperparameters().index.tolist()
        ['signal_share', 'tau', 'effective_parameters', 'sigma', 'explained_share']
        """
        return hyperparameter_table(self._conjugate, level)

    def variance_components(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the variance of each term and of the noise, and their shares.

        A random term's `variance` is τ_t σ². The shrunk columns are one term, "shrunk", whose
        variance is τvσ². A `share` is of the variance that the model expects among these rows.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            A row for each term, and then "noise". `variance` and `share` are medians, with the
            columns `variance_lower` and so on. If τ is fixed or "mml", the intervals are NaN.

        Examples
        --------
        >>> import conjreg as cr
        >>> X, y = cr.data.nutrimouse()
        >>> post = cr.fit(X[["diet"]], y, cr.Shrinkage(random="diet"))
        >>> post.variance_components().index.tolist()
        ['diet', 'noise']
        """
        return variance_components(self._conjugate, level)

    def random_effects(self, name: str, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the effects of a random term's levels, including any that have no rows.

        Parameters
        ----------
        name : str
            The term, as in `variance_components`.
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            A row for each level, under its text, with the columns of `summary` and `reliability`:
            the share of the effect's prior variance that the data have removed.

        Examples
        --------
        >>> import conjreg as cr
        >>> X, y = cr.data.nutrimouse()
        >>> post = cr.fit(X[["diet"]], y, cr.Shrinkage(random="diet"))
        >>> post.random_effects("diet").shape
        (5, 6)
        """
        return random_effects(self._conjugate, name, level)

    def update(
        self,
        X_more: Any,
        y_more: Any,
        weights: Any = None,
        *,
        missing: str | None = None,
        na: Any = None,
    ) -> Posterior:
        """Add rows, with the result of one `fit` to all of them.

        τ and the standardisation are learned again, and a factor may gain levels.

        Parameters
        ----------
        X_more : array_like or data frame, shape (m, p)
            The further rows. A frame is matched to the fit's columns by name.
        y_more : array_like, shape (m,)
            Their responses.
        weights : array_like, shape (m,), optional
            Their precisions, on the scale of the earlier ones. They are needed if those were given.
        missing : {"mean", "drop"}, optional
            By default missing values are treated as in the fit, whose fill values are kept.
        na : iterable of float, optional
            Codes for missing values, beside those that the fit remembers.

        Returns
        -------
        Posterior
            The new posterior. This one is left as it was.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], cr.Reference())
        >>> post.update([[5.0]], [5.1]).rows
        5
        """
        try:
            conjugate = updated_one(self._conjugate, X_more, y_more, weights, missing, na)
        except NoRowsError:
            return self
        return warned(Posterior(conjugate))

    def sample(
        self, n: int, rng: np.random.Generator | int | None = None
    ) -> dict[str, NDArray[np.float64]]:
        """Draw exactly and independently from the joint posterior.

        Parameters
        ----------
        n : int
            The number of draws.
        rng : numpy.random.Generator or int, optional
            A generator, or a seed for one.

        Returns
        -------
        dict of numpy.ndarray
            "beta", with a row for each draw and a column for each of `names`; "phi"; and "tau".

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], cr.Reference())
        >>> post.sample(100, rng=0)["beta"].shape
        (100, 2)
        """
        require_count("n", n, least=0)
        require_draws(int(n), self._columns.width)
        return self._conjugate.draw(int(n), as_generator(rng))

    def sample_prior(
        self, n: int, X_new: Any = None, rng: np.random.Generator | int | None = None
    ) -> dict[str, NDArray[np.float64]]:
        """Draw exactly and independently from the prior, and from its predictive distribution.

        The prior must be proper: it needs `noise_df`, and no flat coefficient. Its scale may
        depend on the fit's X, through the standardisation, but never on y.

        Parameters
        ----------
        n : int
            The number of draws.
        X_new : array_like or data frame, shape (m, p), optional
            Rows at which to draw y too, with the training rows' average noise variance.
        rng : numpy.random.Generator or int, optional
            A generator, or a seed for one.

        Returns
        -------
        dict of numpy.ndarray
            What `sample` gives and, with `X_new`, "y", with a column for each of its rows.

        Raises
        ------
        ValueError
            If the prior is improper, or was chosen from y. The message says what to change.

        Examples
        --------
        >>> import conjreg as cr
        >>> prior = cr.NormalGamma([0.01, 1], noise_df=4, noise_variance=0.1)
        >>> post = cr.fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], prior)
        >>> post.sample_prior(100, [[0.0], [5.0], [9.0]], rng=0)["y"].shape
        (100, 3)
        """
        return sample_prior(self._conjugate, n, X_new, as_generator(rng))

    def to_arviz(
        self,
        X: Any = None,
        y: Any = None,
        weights: Any = None,
        *,
        draws: int = 1000,
        chains: int = 4,
        rng: np.random.Generator | int | None = 0,
    ) -> Any:
        """Give exact, independent draws as ArviZ data. This needs the mcmc extra.

        Parameters
        ----------
        X, y, weights : optional
            The data of the fit. With them the result has posterior predictive draws, and the
            pointwise log likelihood that `arviz.loo` and `arviz.compare` need.
        draws : int, default 1000
            The number of draws in each chain.
        chains : int, default 4
            The number of chains.
        rng : numpy.random.Generator, int or None, default 0
            A generator, or a seed for one.

        Returns
        -------
        xarray.DataTree
            Its posterior has `beta`, `phi` and, if τ is integrated out, `tau`. `log_prior` has
            their log densities, up to constants, unless a cap or several scales are integrated
            out. With `noise_df`, and nothing chosen from y, `prior` has draws of all but the flat
            coefficients. If none is flat, the data also give `prior_predictive`.
        """
        generator = as_generator(rng)
        return to_arviz(self._conjugate, X, y, weights, (chains, draws), generator)

    def textbook(
        self, tau: float | None = None, X: Any = None, y: Any = None, weights: Any = None
    ) -> Textbook:
        """Give b̄, B, q, a', b', s, residuals and joint tests, all of which hold for one τ.

        Parameters
        ----------
        tau : float, optional
            A finite τ of at least 0. It is needed if the fit integrates τ out, and is otherwise
            the fit's own by default.
        X, y, weights : optional
            The data of the fit, which only the residuals need.

        Returns
        -------
        Textbook
            The normal-gamma posterior at that τ.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], cr.Reference())
        >>> round(post.textbook().noise_variance, 3)
        0.041
        """
        conjugate = at_one_tau(self._conjugate, tau)
        return Textbook(conjugate, data_if_given(self._conjugate, X, y, weights))

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whole or not at all, from which `load` gives these answers again.

        It depends on the rows only through their means and cross-products. Where even those can
        reveal a row, the `conjreg` logger says so, and only the owner can read the file.

        Parameters
        ----------
        path : str or path-like
            The file. If one is there already, it is replaced only if it is a saved model.

        Raises
        ------
        ValueError
            If the file cannot be written, or the model is too large to save.

        See Also
        --------
        load : Reads the file, and has an example.
        """
        write_model(SavedModel.of(self._conjugate), path)

    @cached_property
    def _scan(self) -> Scan | None:
        """The scan that the report and the overview show, if they show one."""
        return scan_in_place_of_intervals(self._conjugate)

    def _coefficient_sections(self, level: float) -> list[list[str]]:
        return report.on_coefficients(self, self._conjugate, self._scan, level)

    def _hyperparameter_sections(self, level: float) -> list[list[str]]:
        return report.on_hyperparameters(self._conjugate, self.factors, level)

    def _hyperparameter_fields(self, level: float) -> dict[str, Any]:
        further = report.further_fields(self._conjugate, self.factors, level)
        return super()._hyperparameter_fields(level) | further

    @property
    def _pinned(self) -> Mask:
        return self._conjugate.base.pinned

    @property
    def _prior_text(self) -> str:
        return prior_text(self.prior)

    @property
    def _column_sds(self) -> Array:
        return column_sds(self._conjugate)

    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> Marginals:
        contrasts = self._conjugate.reduced.combinations(L)
        return Marginals(self._conjugate, contrasts, "contrast", labels, single=single)

    def _covariance(self, positions: Index) -> Array:
        return covariance(self._conjugate, self._conjugate.reduced.coefficients().select(positions))

    def _predictions(
        self, X: Source, subject: str, labels: Sequence[Any], noise: Array | None
    ) -> ExactPredictions:
        rows = NewRows.of(X, self._conjugate.reduced)
        return ExactPredictions(self._conjugate, rows, subject, labels, noise)

    @cached_property
    def _coef(self) -> Marginals:
        coefficients = self._conjugate.reduced.coefficients()
        return Marginals(
            self._conjugate, coefficients, "coefficient", CoefficientNames(self._columns)
        )


def warned(post: Posterior) -> Posterior:
    """The posterior, after a warning if τ is at 0 or infinity."""
    if post._conjugate.is_at_boundary:
        warn(BoundaryWarning(boundary_note(post._conjugate)))
    return post
