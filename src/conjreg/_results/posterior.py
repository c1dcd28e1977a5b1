"""The result of a fit."""

import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._base import BoundaryWarning, NoRowsError, require_draws, warn
from .._distributions import Distribution, Values, tails
from .._inference import ConjugatePosterior, Marginals, explained_share, noise_distribution, updated
from .._inputs import Codes, CoefficientNames, Prior, more_data, numbers, prior_text
from .._linalg import Array, Mask, column_squares
from .._linalg.sources import Source
from .._reduction import NewRows, ReducedProblems
from .arviz import to_arviz
from .factor_posterior import FactorPosterior
from .notes import boundary_note, notes
from .predictions import ExactPredictions
from .report import bayes_factor_line, json_rows, json_value, leading
from .result import Result
from .saved import SavedModel, write_model
from .textbook import Textbook

if TYPE_CHECKING:
    import pandas as pd


class Posterior(Result[Marginals, ExactPredictions]):
    """The exact posterior of a regression, as returned by `fit`. Print it for an overview.

    It is immutable, and reports in the data's units. It keeps no reference to the caller's arrays,
    except to a wide X that is memory-mapped or held by Dask, which it checks for changes.
    """

    def __init__(self, conjugate: ConjugatePosterior) -> None:
        spec = conjugate.spec
        self._conjugate, self._prior = conjugate, spec.prior
        self._columns, self._observations = spec.columns, spec.observations

    @property
    def prior(self) -> Prior:
        """The prior that was given to `fit`."""
        return self._prior.given

    @property
    def shrunk(self) -> Mask:
        """For each name, whether its prior has any precision; the others are flat."""
        basis = self._conjugate.reduced.basis
        if basis.root is None:
            return ~basis.flat
        return np.asarray(basis.root[:, ~basis.flat].any(axis=1))

    @property
    def coef(self) -> Marginals:
        """The marginal posteriors of the coefficients, in the order of `names`."""
        return self._coef

    @property
    def phi(self) -> Distribution:
        """The posterior of the noise precision φ = 1/σ²."""
        return noise_distribution(self._conjugate.tau, 1.0)

    @property
    def sigma(self) -> Distribution:
        """The posterior of the noise's standard deviation, for a row of weight 1."""
        return noise_distribution(self._conjugate.tau, -0.5)

    @property
    def tau(self) -> Distribution:
        """The posterior of τ. It is fixed at 1 for `NormalGamma`, and infinite for `Reference`."""
        return self._conjugate.tau

    @property
    def group_tau(self) -> "pd.DataFrame | None":
        """A row for each group or factor with its own τ, or None.

        It has `tau`, the `lower` and `upper` ends of an approximate 95% interval that allows for
        the ratios' uncertainty, the `ratio` to the common scale, and the number of `columns`.
        """
        return self._conjugate.ratios.table(0.95) if self._conjugate.ratios else None

    @cached_property
    def factors(self) -> FactorPosterior | None:
        """The principal components and their coefficients; None unless the prior is `Factors`."""
        conjugate = self._conjugate
        return FactorPosterior(conjugate, self._columns) if conjugate.factor_count else None

    @property
    def df(self) -> float:
        """The degrees of freedom of every T distribution: a' = noise_df + rows − flat terms."""
        return self._conjugate.evidence.df

    @property
    def log_evidence(self) -> float:
        """log p(y), with τ integrated out unless it is fixed or maximised.

        Two evidences compare only if their rows, flat terms and improper noise priors agree.
        """
        return self._conjugate.tau.log_evidence

    @property
    def log_bayes_factor(self) -> float:
        """The log evidence less that at τ = 0, where the shrunk columns explain nothing.

        It is NaN if the prior has no τ, if τ is 0 or infinite, or if the evidence was maximised
        over τ, ratios or the number of factors, which would flatter it.
        """
        prior, conjugate = self._prior, self._conjugate
        at_limit = not conjugate.integrates_tau and self.tau.median() in (0, math.inf)
        if not prior.has_scale or at_limit or prior.maximised_over:
            return math.nan
        return self.log_evidence - float(self.log_evidence_at(0.0))

    @property
    def notes(self) -> list[str]:
        """What the data could not determine, in plain words."""
        return list(notes(self._conjugate))

    def log_evidence_at(self, tau: ArrayLike) -> Values:
        """log p(y | τ), for one τ or an array of them. 0 and infinity give the limits."""
        values = numbers(tau, "tau")
        if not (values >= 0).all():
            raise ValueError(f"tau must be at least 0; got {tau!r}.")
        evidence, _ = self._conjugate.accurate_at(values.ravel())
        return evidence.log_at(values.ravel()).reshape(values.shape)[()]

    def hyperparameters(self, level: float = 0.95) -> "pd.DataFrame":
        """Medians and intervals of σ, the effective number of parameters, τ and two shares.

        The last three are there only if the prior has a τ. `explained_share` is the part of y's
        variance, beyond the unshrunk columns, that the shrunk ones explain in these rows.
        `signal_share` is τv / (1 + τv), a ratio of prior variances. If τ is fixed or "mml", then
        τ and the functions of it have no interval, and show NaN.
        """
        import pandas as pd

        conjugate, sigma = self._conjugate, self.sigma
        ends = self.tau.interval(level) if conjugate.integrates_tau else (math.nan, math.nan)
        tau = np.array([self.tau.median(), *ends])
        finite = np.minimum(tau, conjugate.evidence.ceiling)
        rows = {}
        if self._prior.has_scale:
            signal = finite * conjugate.signal_variance
            rows = {"signal_share": signal / (1 + signal), "tau": tau}
        effective_rank = conjugate.gamma.effective_parameters(finite)
        rows["effective_parameters"] = conjugate.reduced.flat_count + effective_rank
        rows["effective_parameters"][np.isnan(tau)] = np.nan  # also if nothing is shrunk
        rows["sigma"] = np.array([sigma.median(), *sigma.interval(level)])
        if self._prior.has_scale:
            probabilities = np.array([0.5, *tails(level)])
            rows["explained_share"] = explained_share(conjugate, self.rows, probabilities)
        return pd.DataFrame.from_dict(rows, orient="index", columns=["median", "lower", "upper"])

    def update(
        self, X_more: Any, y_more: Any, weights: Any = None, *, na: Codes = None
    ) -> "Posterior":
        """The posterior given these rows too, as one `fit` to all of the rows would give it.

        τ and the standardisation are learned again, and a factor may gain levels. `weights` are
        on the scale of the earlier ones, and must be given if those were.
        """
        na = self._observations.codes.plus(na)
        try:
            data = more_data(
                X_more, y_more, weights, self._columns, several=False, na=na, prior=self.prior
            )
        except NoRowsError:
            return self
        name = data.observations.response
        if name and self.response and name != self.response:
            raise ValueError(
                f"The fit is of {self.response!r}, but y_more is named {name!r}. Give the same "
                "response, or rename it."
            )
        return warned(Posterior(updated(self._conjugate, data)))

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> dict[str, Array]:
        """n exact, independent draws: {"beta": (n, p), "phi": (n,), "tau": (n,)}.

        `rng` is a NumPy generator or a seed.
        """
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number of draws; got {n!r}.")
        require_draws(int(n), self._columns.width)
        return self._conjugate.draw(int(n), np.random.default_rng(rng))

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
        generator = np.random.default_rng(rng)
        return to_arviz(self._conjugate, X, y, weights, (chains, draws), generator)

    def textbook(self, tau: float | None = None) -> Textbook:
        """b̄, B, q, a', b', s and joint tests, at the fit's fixed τ or at the one given."""
        conjugate = self._conjugate
        if tau is None and conjugate.integrates_tau:
            raise ValueError(
                "These quantities hold for one tau, and this fit integrates it out. Choose one, "
                "as in post.textbook(post.tau.median())."
            )
        if tau is not None:
            if not self._prior.has_scale or not 0 <= tau < math.inf:
                raise ValueError("tau must be finite and at least 0, and the prior must have one.")
            conjugate = conjugate.given(float(tau))
        return Textbook(conjugate, self._columns)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whole or not at all, from which `load` gives these answers again.

        It depends on the rows only through their means and cross-products. Where even those can
        reveal a row, the `conjreg` logger says so, and only the owner can read the file.
        """
        conjugate = self._conjugate
        problems, spec = ReducedProblems.of(conjugate.base), conjugate.spec
        write_model(SavedModel(spec, problems, None, [conjugate.learned], [spec.merged]), path)

    def _hyperparameter_sections(self, level: float) -> list[list[str]]:
        sections = super()._hyperparameter_sections(level)
        if not math.isnan(log_factor := self.log_bayes_factor):
            sections[0].append(bayes_factor_line(log_factor))
        if self.factors:
            sections.append(leading("Factors", "first", self.factors.coef.summary(level)))
        if ratios := self._conjugate.ratios:
            table = ratios.table(level).sort_values("ratio", ascending=False, kind="stable")
            sections.append(leading("Scales", "largest", table))
        return sections

    def _hyperparameter_fields(self, level: float) -> dict[str, Any]:
        fields = super()._hyperparameter_fields(level) | {
            "df": self.df,
            "log_evidence": json_value(self.log_evidence),
            "log_bayes_factor": json_value(self.log_bayes_factor),
        }
        if ratios := self._conjugate.ratios:
            fields["groups"] = json_rows(ratios.table(level).rename_axis("name"))
        if self.factors:
            fields["factors"] = json_rows(self.factors.summary(level).rename_axis("name"))
        return fields

    @property
    def _pinned(self) -> Mask:
        return self._conjugate.base.pinned

    @property
    def _prior_text(self) -> str:
        return prior_text(self.prior)

    @property
    def _column_sds(self) -> Array:
        base, rows, centred = self._conjugate.base, self._observations, self._columns.intercept
        squares = base.Z.column_squares() / np.where(base.scale > 0, base.scale, 1) ** 2
        squares += column_squares(base.flat_rows[int(centred) :])
        variances = squares / (max(rows.used - centred, 1) * rows.mean_weight)
        return np.sqrt(np.where(squares > base.rounding**2, variances, 1))

    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> Marginals:
        contrasts = self._conjugate.reduced.combinations(L)
        return Marginals(self._conjugate, contrasts, "contrast", labels, single=single)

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
