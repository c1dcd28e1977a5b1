"""The result of a fit."""

import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.limits import require_draws
from .._distributions.distribution import Distribution, Values, tails
from .._inference.explained import explained_share
from .._inference.marginals import Marginals
from .._inference.noise import noise_distribution
from .._inference.posterior import Solution
from .._inference.tau import FixedTau
from .._inference.tau_rules import Model
from .._inputs.arguments import numbers
from .._inputs.intake import Codes
from .._inputs.priors import Prior, has_scale
from .._linalg.products import Array, Mask, column_squares
from .._linalg.sources import Source
from .._linalg.z import squares_of
from .._reduction.new_rows import NewRows
from .factor_posterior import FactorPosterior
from .notes import maximised_over, notes
from .predictions import ExactPredictions
from .report import describe
from .result import Fitted
from .textbook import Textbook

if TYPE_CHECKING:
    import pandas as pd


class Posterior(Fitted[Marginals, ExactPredictions]):
    """The exact posterior of a regression, as returned by `fit`. Print it for an overview.

    It is immutable, and reports in the data's units. It keeps no reference to the caller's arrays,
    except to a wide X that is memory-mapped or held by Dask, which it checks for changes.
    """

    def __init__(self, solution: Solution, model: Model) -> None:
        self._solution, self._model = solution, model
        self._prior, self._columns, self._observations = (
            model.prior,
            model.columns,
            model.observations,
        )

    @property
    def prior(self) -> Prior:
        """The prior that was given to `fit`."""
        return self._prior

    @property
    def shrunk(self) -> Mask:
        """For each name, whether its prior has any precision; the others are flat."""
        penalty = self._solution.reduction.penalty
        if penalty.rotation is None:
            return ~penalty.flat
        return np.asarray(penalty.rotation[:, ~penalty.flat].any(axis=1))

    @property
    def coef(self) -> Marginals:
        """The marginal posteriors of the coefficients, in the order of `names`."""
        return self._coef

    @property
    def phi(self) -> Distribution:
        """The posterior of the noise precision φ = 1/σ²."""
        return noise_distribution(self._solution.tau, 1.0)

    @property
    def sigma(self) -> Distribution:
        """The posterior of the noise's standard deviation, for a row of weight 1."""
        return noise_distribution(self._solution.tau, -0.5)

    @property
    def tau(self) -> Distribution:
        """The posterior of τ. It is fixed at 1 for `NormalGamma`, and infinite for `Reference`."""
        return self._solution.tau

    @property
    def group_tau(self) -> "pd.DataFrame | None":
        """A row for each group or factor with its own τ, or None.

        It has `tau`, the `lower` and `upper` ends of an approximate 95% interval that allows for
        the ratios' uncertainty, the `ratio` to the common scale, and the number of `columns`.
        """
        return self._solution.ratios.table(0.95) if self._solution.ratios else None

    @cached_property
    def factors(self) -> FactorPosterior | None:
        """The principal components and their coefficients; None unless the prior is `Factors`."""
        solution = self._solution
        return FactorPosterior(solution, self._columns) if solution.factor_count else None

    @property
    def df(self) -> float:
        """The degrees of freedom of every T distribution: a' = noise_df + rows − flat terms."""
        return self._solution.evidence.df

    @property
    def log_evidence(self) -> float:
        """log p(y), with τ integrated out unless it is fixed or maximised.

        Two evidences compare only if their rows, flat terms and improper noise priors agree.
        """
        return self._solution.tau.log_evidence

    @property
    def log_bayes_factor(self) -> float:
        """The log evidence less that at τ = 0, where the shrunk columns explain nothing.

        It is NaN if the prior has no τ, if τ is 0 or infinite, or if the evidence was maximised
        over τ, ratios or the number of factors, which would flatter it.
        """
        prior, solution = self._prior, self._solution
        at_limit = not solution.integrates_tau and self.tau.median() in (0, math.inf)
        if not has_scale(prior) or at_limit or maximised_over(prior):
            return math.nan
        return self.log_evidence - float(self.log_evidence_at(0.0))

    @property
    def notes(self) -> list[str]:
        """What the data could not determine, in plain words."""
        return list(notes(self._solution, self._model))

    def log_evidence_at(self, tau: ArrayLike) -> Values:
        """log p(y | τ), for one τ or an array of them. 0 and infinity give the limits."""
        values = numbers(tau, "tau")
        if not (values >= 0).all():
            raise ValueError(f"tau must be at least 0; got {tau!r}.")
        evidence = self._solution.evidence_for(values.ravel())
        return evidence.log_at(values.ravel()).reshape(values.shape)[()]

    def hyperparameters(self, level: float = 0.95) -> "pd.DataFrame":
        """Medians and intervals of σ, the effective number of parameters, τ and two shares.

        The last three are there only if the prior has a τ. `explained_share` is the part of y's
        variance, beyond the unshrunk columns, that the shrunk ones explain in these rows.
        `signal_share` is τv / (1 + τv), a ratio of prior variances. If τ is fixed or "mml", then
        τ and the functions of it have no interval, and show NaN.
        """
        import pandas as pd

        solution, sigma = self._solution, self.sigma
        ends = self.tau.interval(level) if solution.integrates_tau else (math.nan, math.nan)
        tau = np.array([self.tau.median(), *ends])
        finite = np.minimum(tau, solution.evidence.ceiling)
        rows = {}
        if has_scale(self._prior):
            signal = finite * solution.signal_variance
            rows = {"signal_share": signal / (1 + signal), "tau": tau}
        effective_rank = solution.spectrum.effective_rank(finite)
        rows["effective_parameters"] = solution.reduction.flat_count + effective_rank
        rows["effective_parameters"][np.isnan(tau)] = np.nan  # also if nothing is shrunk
        rows["sigma"] = np.array([sigma.median(), *sigma.interval(level)])
        if has_scale(self._prior):
            probabilities = np.array([0.5, *tails(level)])
            rows["explained_share"] = explained_share(solution, self.rows, probabilities)
        return pd.DataFrame.from_dict(rows, orient="index", columns=["median", "lower", "upper"])

    def update(
        self, X_more: Any, y_more: Any, weights: Any = None, *, na: Codes = None
    ) -> "Posterior":
        """The posterior given these rows too, as one `fit` to all of the rows would give it.

        τ and the standardisation are learned again, and a factor may gain levels. `weights` are
        on the scale of the earlier ones, and must be given if those were.
        """
        from .._inference.update import update

        return update(self, X_more, y_more, weights, na)

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> dict[str, Array]:
        """n exact, independent draws: {"beta": (n, p), "phi": (n,), "tau": (n,)}.

        `rng` is a NumPy generator or a seed.
        """
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number of draws; got {n!r}.")
        require_draws(int(n), self._columns.width)
        return self._solution.draw(int(n), np.random.default_rng(rng))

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
        """Exact, independent draws as ArviZ data. Needs the mcmc extra.

        Given the data of the fit, it adds the pointwise log likelihood, for `arviz.loo` and
        `arviz.compare`, and posterior predictive draws.
        """
        from .arviz import to_arviz

        return to_arviz(self, X, y, weights, (chains, draws), np.random.default_rng(rng))

    def textbook(self, tau: float | None = None) -> Textbook:
        """b̄, B, q, a', b', s and joint tests, at the fit's fixed τ or at the one given."""
        solution = self._solution
        if tau is None and solution.integrates_tau:
            raise ValueError(
                "These quantities hold for one tau, and this fit integrates it out. Choose one, "
                "as in post.textbook(post.tau.median())."
            )
        if tau is not None:
            if not has_scale(self._prior) or not 0 <= tau < math.inf:
                raise ValueError("tau must be finite and at least 0, and the prior must have one.")
            evidence = solution.evidence_for(np.array([tau], dtype=np.float64))
            solution = Solution(solution.reduction, FixedTau(evidence, float(tau)))
        return Textbook(solution, self._columns)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whole or not at all, from which `load` gives these answers again.

        It depends on the rows only through their means and cross-products. Where even those can
        reveal a row, the `conjreg` logger says so, and only the owner can read the file.
        """
        from .saved import save

        save(self, path)

    @property
    def _exact(self) -> "Posterior":
        return self

    @property
    def _pinned(self) -> Mask:
        return self._solution.base.pinned

    @property
    def _prior_text(self) -> str:
        return describe(self._prior)

    @property
    def _column_sds(self) -> Array:
        base, rows, centred = self._solution.base, self._observations, self._columns.intercept
        squares = squares_of(base.Z) / np.where(base.scale > 0, base.scale, 1) ** 2
        squares += column_squares(base.flat_rows[int(centred) :])
        variances = squares / (max(rows.used - centred, 1) * rows.mean_weight)
        return np.sqrt(np.where(squares > base.rounding**2, variances, 1))

    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> Marginals:
        contrasts = self._solution.reduction.combinations(L)
        return Marginals(self._solution, contrasts, "contrast", labels, single=single)

    def _predictions(
        self, X: Source, subject: str, labels: Sequence[Any], noise: Array | None
    ) -> ExactPredictions:
        rows = NewRows.of(X, self._solution.reduction)
        return ExactPredictions(self._solution, self._model, rows, subject, labels, noise)

    @cached_property
    def _coef(self) -> Marginals:
        coefficients = self._solution.reduction.coefficients()
        return Marginals(self._solution, coefficients, "coefficient", self._columns)
