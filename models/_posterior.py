"""The results of `fit`, from a sampler's draws."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conjreg._distribution import Distribution, tails
from conjreg._fitted import Fitted
from conjreg._linalg import Array, Mask, product
from conjreg._loo import Loo

from ._description import Description
from ._errors import CustomErrors, Errors, Likelihood, StandardErrors
from ._loo import importance_sampled
from ._sampled import Draws, Sampled
from ._variables import WHITE_VARIABLES


class SampledPosterior(Fitted[Sampled]):
    """A `Posterior`'s tables, contrasts and predictions, from draws. Print it for an overview.

    Parameters
    ----------
    draws : what `sample` returned for one of these models, or that read back from netCDF.
    likelihood : the function given to `custom`, if any. Predictions need it; draws hold no code.
    """

    def __init__(self, draws: Any, likelihood: Likelihood | None = None) -> None:
        self._description = about = Description.of(draws)
        self._draws, self._columns, self._observations = draws, about.columns, about.observations
        self._posterior = draws["posterior"].to_dataset().transpose("chain", "draw", ...)
        needed = ["beta", "phi", *["nu"] * (about.errors == "student_t")]
        if absent := [name for name in needed if name not in self._posterior]:
            raise ValueError(f"The draws lack {absent[0]!r}. Keep it in var_names.")
        if self._posterior["coef"].to_numpy().tolist() != self.names:
            raise ValueError("The draws have only some coefficients, or another order. Give all.")
        if likelihood and about.errors != "custom":
            raise ValueError("These draws are of a model without a custom likelihood. Give none.")
        self._likelihood = likelihood
        self._beta, self._sigma = self._values("beta"), self._values("phi") ** -0.5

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
        failed = not self._draws.attrs.get("converged", True)
        doubt = "The chains have not converged, so none of these figures can be trusted yet."
        return [doubt] * failed + self._description.notes

    def hyperparameters(self, level: float = 0.95) -> pd.DataFrame:
        """Medians and intervals of σ, and of each of the model's variables that is one number."""
        single = {
            name: values.to_numpy()
            for name, values in self._posterior.data_vars.items()
            if values.ndim == 2 and name not in ("phi", *WHITE_VARIABLES)
        }
        every = [*sorted(single.items()), ("sigma", self._sigma)]
        return pd.DataFrame(
            [np.quantile(values, [0.5, *tails(level)]) for _, values in every],
            index=[name for name, _ in every],
            columns=["median", "lower", "upper"],
        )

    def loo(self) -> Loo:
        """Leave-one-out by importance sampling, which warns if ArviZ's Pareto k is too high."""
        return importance_sampled(self, self._description, self._sigma, self._errors)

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
        kind = self._description.errors
        if kind != "custom":
            return StandardErrors(self._values("nu") if kind == "student_t" else None)
        if self._likelihood is None:
            raise ValueError(
                "This needs the model's own likelihood, and draws hold no code. Give it again, as "
                "SampledPosterior(draws, likelihood) or --likelihood FILE.py."
            )
        return CustomErrors(self._likelihood, self._posterior)

    def _combinations(
        self,
        L: Array,
        subject: str,
        labels: Sequence[Any],
        *,
        noise: Array | None = None,
        single: bool = False,
    ) -> Sampled:
        errors = None if noise is None else self._errors

        def draws_of(some: slice) -> Draws:
            mean = product(self._beta, L[some].T)
            if errors is None or noise is None:
                return Draws(mean)
            sigma = self._sigma * np.sqrt(noise[some])
            return Draws(
                errors.draw(mean, sigma),
                mean if errors.centred else None,
                log_density=lambda y: errors.log_density(y, mean, sigma),
            )

        return Sampled(() if single else (len(L),), subject, labels, len(self._beta), draws_of)

    def _marginals(
        self, values: Array, subject: str, labels: Sequence[Any], single: bool = False
    ) -> Sampled:
        shape = () if single else values.shape[1:]
        return Sampled(shape, subject, labels, len(values), lambda some: Draws(values[:, some]))

    def _values(self, name: str) -> Array:
        """A row for each draw."""
        return np.reshape(self._posterior[name].to_numpy(), (self._posterior["phi"].size, -1))

    def _array(self, name: str) -> Array:
        return np.array(self._description.arrays[name])
