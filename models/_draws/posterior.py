"""The results of `fit`, from a sampler's draws."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from conjreg._base import in_terms
from conjreg._distributions import Distribution, tails
from conjreg._linalg import Array, Mask, blocks, product, rows_at_once
from conjreg._linalg.sources import Source
from conjreg._results import Loo, Result, slope_notes

from .._building import WHITE_VARIABLES, Likelihood
from .description import Description
from .errors import CustomErrors, Errors, StandardErrors
from .loo import importance_sampled
from .marginals import Draws, Sampled, SampledPredictions
from .summaries import squared_lengths


class SampledPosterior(Result[Sampled, SampledPredictions]):
    """A `Posterior`'s tables, contrasts and predictions, from draws. Print it for an overview.

    Parameters
    ----------
    draws : what `sample` returned for one of these models, or that read back from netCDF.
    likelihood : the function given to `custom`, if any. `predict` needs it; draws hold no code.
    """

    def __init__(self, draws: Any, likelihood: Likelihood | None = None) -> None:
        self._description = about = Description.of(draws)
        self._draws, self._columns, self._observations = draws, about.columns, about.observations
        self._posterior = draws["posterior"].to_dataset()
        needed = ["beta", "phi", *["nu"] * (about.errors == "student_t")]
        if absent := [name for name in needed if name not in self._posterior]:
            remedy = in_terms("Keep it in var_names.", "Sample again.")
            raise ValueError(f"The draws lack {absent[0]!r}. {remedy}")
        beta = self._posterior["beta"]
        if beta.dims != ("chain", "draw", "coef") or beta["coef"].data.tolist() != self.names:
            raise ValueError(
                "beta must have the dimensions chain, draw and coef, with every coefficient in "
                "its place. To select one chain, give it in a list."
            )
        if likelihood and about.errors != "custom":
            raise ValueError("These draws are of a model without a custom likelihood. Give none.")
        self._likelihood = likelihood
        self._beta, self._sigma = self._by_draw(beta), self._by_draw(self._posterior["phi"]) ** -0.5

    @property
    def shrunk(self) -> Mask:
        """For each name, whether it has the model's prior; the others are flat."""
        return self._array("shrunk") > 0

    @property
    def coef(self) -> Sampled:
        """The marginal posteriors of the coefficients, in the order of `names`."""
        return self._marginals(self._beta, "coefficient", self.names)

    @property
    def sigma(self) -> Distribution:
        """The posterior of the noise's scale, for a row of weight 1."""
        return self._marginals(self._sigma, "parameter", ["sigma"], single=True)

    @property
    def notes(self) -> list[str]:
        """What the data could not determine, and whether the sampler failed."""
        slopes = slope_notes(self._columns, self._observations)
        return [*self._doubts, *self._description.notes, *slopes]

    def hyperparameters(self, level: float = 0.95) -> pd.DataFrame:
        """Medians and intervals of the model's single numbers, σ and the explained share.

        A number that the model fixes has no interval.
        """
        single = {
            name: values.to_numpy()
            for name, values in self._posterior.data_vars.items()
            if values.ndim == 2 and name not in ("phi", *WHITE_VARIABLES)
        }
        every = [*sorted(single.items()), ("sigma", self._sigma)]
        if (shares := self._explained_shares()) is not None:
            every.append(("explained_share", shares))
        table = pd.DataFrame(
            [np.quantile(values, [0.5, *tails(level)]) for _, values in every],
            index=[name for name, _ in every],
            columns=["median", "lower", "upper"],
        )
        table.loc[[np.ptp(values) == 0 for _, values in every], ["lower", "upper"]] = np.nan
        return table

    def loo(self) -> Loo:
        """Leave-one-out by importance sampling, which warns if ArviZ's Pareto k is too high."""
        errors = None if self._description.errors == "custom" else self._standard_errors()
        return importance_sampled(self, errors)

    @property
    def _doubts(self) -> list[str]:
        if self._draws.attrs.get("converged", True):
            return []
        return ["The chains have not converged, so none of these figures can be trusted."]

    def _hyperparameter_fields(self, level: float) -> dict[str, Any]:
        """A user's model may have a variable of any name, so theirs are kept apart."""
        fields = super()._hyperparameter_fields(level)
        ours = {name: fields.pop(name) for name in ("sigma", "explained_share") if name in fields}
        return ours | {"parameters": fields}

    @property
    def _pinned(self) -> Mask:
        return self._array("pinned") > 0

    @property
    def _prior_text(self) -> str:
        return self._description.prior_text

    @property
    def _column_sds(self) -> Array:
        return self._array("column_sd")

    @cached_property
    def _errors(self) -> Errors:
        if self._description.errors != "custom":
            return self._standard_errors()
        if self._likelihood is None:
            form = in_terms("SampledPosterior(draws, likelihood)", "--likelihood FILE.py")
            raise ValueError(
                "New rows' noise needs the model's own likelihood, and draws hold no code. Give it "
                f"again, as {form}."
            )
        errors = CustomErrors(self._likelihood, self._posterior)
        if "miss" in self._description.arrays:
            y = self._draws["observed_data"]["y"].to_numpy()
            mean = y - self._by_draw(self._description.arrays["miss"])
            sigma = self._sigma / np.sqrt(self._array("weight"))
            errors.verify(y, mean, sigma, self._by_draw(self._draws["log_likelihood"]["y"]))
        return errors

    def _standard_errors(self) -> StandardErrors:
        has_tails = self._description.errors == "student_t"
        return StandardErrors(self._by_draw(self._posterior["nu"]) if has_tails else None)

    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> Sampled:
        def draws_of(some: slice) -> Draws:
            return Draws(product(self._beta, L[some].T))

        return Sampled(() if single else (len(L),), "contrast", labels, len(self._beta), draws_of)

    def _predictions(
        self, X: Source, subject: str, labels: Sequence[Any], noise: Array | None
    ) -> SampledPredictions:
        draws_of = partial(self._draws_of, X, None if noise is None else (self._errors, noise))
        distances, binary = partial(self._distances, X), self._observations.is_binary
        return SampledPredictions(subject, labels, len(self._beta), draws_of, distances, binary)

    def _distances(self, X: Source) -> Array:
        """Draws have no spectrum, so this is a squared length over the longest training row's."""
        distances, width = np.full(len(X), np.nan), self._columns.width
        if edge := self._description.edge:
            means = self._array("column_mean")
            for some in blocks(len(X), rows_at_once(width)):
                distances[some] = squared_lengths(X.design(width, some), means, self) / edge
        return distances

    def _explained_shares(self) -> Array | None:
        """For each draw, if the draws record the fit's variance and the errors' is known."""
        about = self._description
        if "explained" not in about.arrays or about.errors == "custom":
            return None
        if about.arrays["explained"].shape != self._posterior["phi"].shape:
            return None  # only the posterior group was thinned, which the other rows allow
        explained, noise = self._by_draw(about.arrays["explained"]), self._sigma**2
        if about.errors == "student_t":
            nu = self._by_draw(self._posterior["nu"])
            if (nu <= 2).any():
                return None
            noise *= nu / (nu - 2)
        return np.asarray(explained / (explained + noise))

    def _draws_of(self, X: Source, noise: tuple[Errors, Array] | None, some: slice) -> Draws:
        mean = product(self._beta, X.design(self._columns.width, some).T)
        if noise is None:
            return Draws(mean)
        errors, sigma = noise[0], self._sigma * np.sqrt(noise[1][some])
        log_density = partial(errors.log_density, mean=mean, sigma=sigma)
        return Draws(errors.draw(mean, sigma), mean if errors.centred else None, None, log_density)

    def _marginals(
        self, values: Array, subject: str, labels: Sequence[Any], single: bool = False
    ) -> Sampled:
        shape = () if single else values.shape[1:]
        return Sampled(shape, subject, labels, len(values), Draws(values).take)

    def _by_draw(self, variable: Any) -> Array:
        """A row for each draw."""
        if variable.shape[:2] != (shape := self._posterior["phi"].shape):
            raise ValueError("The groups have different draws. Select from all of them at once.")
        return np.reshape(variable.to_numpy(), (math.prod(shape), -1))

    def _array(self, name: str) -> Array:
        return np.array(self._description.arrays[name])
