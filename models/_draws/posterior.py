"""The results of `fit`, from a sampler's draws."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from conjreg._base import in_terms, option
from conjreg._distributions import Distribution, tails
from conjreg._inputs import new_levels_of
from conjreg._linalg import Array, Index, Mask, blocks, product, rows_at_once
from conjreg._linalg.sources import Source
from conjreg._results import (
    ClassPredictions,
    Loo,
    OutcomePosterior,
    Result,
    SurvivalPredictions,
    class_notes,
    slope_notes,
)

from .._building import WHITE_VARIABLES
from .description import DescribedDraws, fields_of, squared_lengths
from .errors import CustomErrors, Errors, FamilyErrors
from .loo import importance_sampled
from .marginals import Draws, SampledMarginals, SampledPredictions
from .outcomes import INVERSE_LINKS, left_out_classes, left_out_times


class SampledPosterior(Result[SampledMarginals, SampledPredictions]):
    """A `Posterior`'s tables, contrasts and predictions, from draws. Print it for an overview.

    For `logit`, `probit` and `survival`, its `summary`, `predict` and `loo` give what those of
    `fit` give for that family.

    Parameters
    ----------
    draws : xarray.DataTree
        What `sample` returned for a model of `conjreg.models`, or that read back from netCDF.
    likelihood : callable, optional
        The `likelihood` or `family` that was given to `custom`. `predict` needs it, since draws
        hold no code.

    Raises
    ------
    ValueError
        If the draws are not from `sample`, or lack `beta`, `phi` or a T model's `nu`.

    Examples
    --------
    >>> import conjreg as cr
    >>> from conjreg.models import SampledPosterior, sample, student_t
    >>> X, y = cr.data.nutrimouse()
    >>> post = SampledPosterior(sample(student_t(X[["G6PDH", "AOX"]], y), draws=500))
    >>> post.summary().shape
    (3, 5)
    >>> post.hyperparameters().index.tolist()
    ['nu', 'tau', 'sigma', 'explained_share']
    """

    def __new__(cls, draws: Any = None, *_: Any, **__: Any) -> "SampledPosterior":
        """Return a `SampledOutcome` for draws of `logit`, `probit` or `survival`."""
        is_outcome = draws is not None and "outcome" in fields_of(draws)
        return super().__new__(SampledOutcome if is_outcome else cls)

    def __init__(self, draws: Any, likelihood: Callable[..., Any] | None = None) -> None:
        self._draws = DescribedDraws(draws)
        if likelihood and not self._draws.needs_code:
            raise ValueError(
                "These draws are of a model without a custom likelihood or family, so they need no "
                f"function. Leave out {option('likelihood')}."
            )
        self._likelihood = likelihood
        self._columns = self._draws.columns
        self._observations = self._draws.observations

    @property
    def shrunk(self) -> Mask:
        """For each name, whether it has the model's prior; the others are flat."""
        return self._draws.array("shrunk") > 0

    @property
    def sigma(self) -> Distribution:
        """The posterior of the noise's scale, for a row of weight 1."""
        if not self._draws.has_noise:
            raise AttributeError("A model of classes, or with your own family, has no sigma.")
        return self._marginals(self._draws.sigma, "parameter", ["sigma"], single=True)

    @property
    def notes(self) -> list[str]:
        """What the data could not determine, and whether the sampler failed."""
        slopes = slope_notes(self._columns, self._observations)
        as_numbers = () if self._draws.has_link else class_notes(self._observations)
        return [*self._doubts, *self._draws.notes, *as_numbers, *slopes]

    def hyperparameters(self, level: float = 0.95) -> pd.DataFrame:
        """Medians and intervals of σ, the explained share and the model's own scalar variables.

        Parameters
        ----------
        level : float
            The probability inside each interval.

        Returns
        -------
        pandas.DataFrame
            The columns are `median`, `lower` and `upper`. A fixed number has no interval.
        """
        single = {
            name: values.to_numpy()
            for name, values in self._draws.posterior.data_vars.items()
            if values.ndim == 2 and name not in ("phi", *WHITE_VARIABLES)
        }
        every = sorted(single.items())
        if self._draws.has_noise:
            every.append(("sigma", self._draws.sigma))
        if (shares := self._explained_shares()) is not None:
            every.append(("explained_share", shares))
        table = pd.DataFrame(
            [np.quantile(values, [0.5, *tails(level)]) for _, values in every],
            index=[name for name, _ in every],
            columns=["median", "lower", "upper"],
        )
        is_fixed = [np.ptp(values) == 0 for _, values in every]
        table.loc[is_fixed, ["lower", "upper"]] = np.nan
        return table

    def loo(self) -> Loo:
        """Leave-one-out by importance sampling, which warns if ArviZ's Pareto k is too high.

        Returns
        -------
        Loo
            Its `pareto_k` has each row's diagnostic.

        Raises
        ------
        ValueError
            If the draws lack the log likelihood, or are fewer than 100.
        """
        return importance_sampled(self._draws, self)

    @property
    def _doubts(self) -> list[str]:
        return self._draws.doubts

    @property
    def _takes_y_as(self) -> str:
        return "a whole number" if self._draws.is_discrete else super()._takes_y_as

    @property
    def _noiseless_name(self) -> str:
        return "linear predictor" if self._draws.has_link else super()._noiseless_name

    def _predict(
        self, X: Source, noise: bool, weights: Array | None, labels: Sequence[Any]
    ) -> SampledPredictions:
        if weights is not None and self._draws.has_link:
            raise ValueError(f"This model does not support {option('weights')}. Leave them out.")
        return super()._predict(X, noise, weights, labels)

    def _hyperparameter_fields(self, level: float) -> dict[str, Any]:
        """Put the model's own variables under one key, since a user can give them any name."""
        fields = super()._hyperparameter_fields(level)
        ours = {name: fields.pop(name) for name in ("sigma", "explained_share") if name in fields}
        return ours | {"parameters": fields}

    @property
    def _pinned(self) -> Mask:
        return self._draws.array("pinned") > 0

    @property
    def _prior_text(self) -> str:
        return self._draws.prior_text

    @property
    def _column_sds(self) -> Array:
        return self._draws.array("column_sd")

    @cached_property
    def _errors(self) -> Errors:
        """The distribution of new rows' noise. A custom one is first checked against the draws."""
        draws = self._draws
        if not draws.needs_code:
            return draws.standard_errors()
        if self._likelihood is None:
            form = in_terms("SampledPosterior(draws, likelihood)", "--likelihood FILE.py")
            raise ValueError(
                "Predictions with noise need the model's own likelihood or family, and draws hold "
                f"no code. Give the function again, as {form}."
            )
        errors = (
            FamilyErrors(self._likelihood, draws.posterior, draws.is_discrete)
            if draws.has_link
            else CustomErrors(self._likelihood, draws.posterior)
        )
        if "miss" in draws.arrays:
            mean, sigma = draws.training_rows()
            errors.verify(draws.y, mean, sigma, draws.by_draw(draws.tree["log_likelihood"]["y"]))
        return errors

    @property
    def _coef(self) -> SampledMarginals:
        return self._marginals(self._draws.beta, "coefficient", self.names)

    def _covariance(self, positions: Index) -> Array:
        return np.atleast_2d(np.cov(self._draws.beta[:, positions], rowvar=False, bias=True))

    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> SampledMarginals:
        def draws_of(some: slice) -> Draws:
            return Draws(product(self._draws.beta, L[some].T))

        return SampledMarginals(
            () if single else (len(L),), "contrast", labels, len(self._draws.beta), draws_of
        )

    def _predictions(
        self, X: Source, subject: str, labels: Sequence[Any], noise: Array | None
    ) -> SampledPredictions:
        if new_levels_of(X):
            raise ValueError(
                "Some rows have a new level of a random term, and the draws have no effect for it. "
                "Predict those rows with fit, which gives a new level its prior."
            )
        errors = None if noise is None else self._errors
        return SampledPredictions(
            subject,
            labels,
            count=len(self._draws.beta),
            draws_of=partial(self._draws_of, X, errors, noise),
            distances=partial(self._distances, X),
            binary=self._observations.is_binary,
        )

    def _distances(self, X: Source) -> Array:
        """Each row's squared length over the longest training row's, as draws have no spectrum."""
        distances = np.full(len(X), np.nan)
        width = self._columns.width
        if edge := self._draws.edge:
            means = self._draws.array("column_mean")
            for some in blocks(len(X), rows_at_once(width)):
                H = X.design(width, some)
                distances[some] = squared_lengths(H, means, self._column_sds, self._pinned) / edge
        return distances

    def _explained_shares(self) -> Array | None:
        """Each draw's share, if the draws record the fit's variance and the errors' is known."""
        draws = self._draws
        if "explained" not in draws.arrays or draws.errors == "custom":
            return None
        if draws.arrays["explained"].shape != draws.posterior["phi"].shape:
            return None  # the user thinned the posterior group alone, which other figures allow
        explained = draws.by_draw(draws.arrays["explained"])
        noise = draws.sigma**2
        if draws.errors == "student_t":
            nu = draws.by_draw(draws.posterior["nu"])
            if (nu <= 2).any():
                return None
            noise *= nu / (nu - 2)
        return np.asarray(explained / (explained + noise))

    def _draws_of(
        self, X: Source, errors: Errors | None, noise: Array | None, some: slice
    ) -> Draws:
        """Some new rows' means or, given each row's noise variance over σ², their observations."""
        mean = product(self._draws.beta, X.design(self._columns.width, some).T)
        if errors is None or noise is None:
            return Draws(mean)
        sigma = self._draws.sigma * np.sqrt(noise[some])
        return Draws(
            errors.draw(mean, sigma),
            means=mean if errors.centred else None,
            log_density=partial(errors.log_density, mean=mean, sigma=sigma),
        )

    def _marginals(
        self, values: Array, subject: str, labels: Sequence[Any], single: bool = False
    ) -> SampledMarginals:
        shape = () if single else values.shape[1:]
        return SampledMarginals(shape, subject, labels, len(values), Draws(values).take)


class SampledOutcome(OutcomePosterior, SampledPosterior):
    """The same for draws of `logit`, `probit` or `survival`."""

    def __init__(self, draws: Any, likelihood: Callable[..., Any] | None = None) -> None:
        super().__init__(draws, likelihood)
        assert self._draws.outcome is not None
        self._outcome = self._draws.outcome

    @property
    def classes(self) -> tuple[str, ...]:
        """y's two levels, of which the second is modelled. Survival times have none."""
        return tuple(self._observations.classes)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the coefficients. For classes, means and sds can be infinite, and are absent."""
        if self._is_binary:
            return self._link_table(level)
        return self._link_table(level, mean=self.coef.mean(), sd=self.coef.std())

    def predict(
        self, X_new: Any, noise: bool = True, weights: Any = None, *, calibrate: bool = False
    ) -> Any:
        """Find each new row's probability of the second class, or the distribution of its time.

        With `noise=False`, find that of its log odds, probit or mean log time.
        """
        if calibrate:
            raise ValueError(
                f"Draws give the posterior's own probabilities. Leave out {option('calibrate')}."
            )
        on_link_scale: Any = super().predict(X_new, noise and not self._is_binary, weights)
        if not noise:
            return on_link_scale
        common = {"observations": self._observations, "distances": on_link_scale._distances}
        if self._is_binary:
            probability = on_link_scale._mean_of(INVERSE_LINKS[self.family])
            return ClassPredictions(probability, link=on_link_scale, **common)
        return SurvivalPredictions(on_link_scale, outcome=self._outcome, **common)

    def loo(self) -> Any:
        """Leave-one-out by importance sampling, as a `BinaryLoo` or a `SurvivalLoo`."""
        return (left_out_classes if self._is_binary else left_out_times)(self._draws, self)
