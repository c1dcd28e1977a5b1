"""The distribution of y given its mean and σ, for each of a sampler's draws."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from scipy import special, stats

from conjreg._base import in_terms, listing
from conjreg._linalg import Array

from .._building import observe, observe_family

_NODES = 64  # steps of the trapezoid rule over a T error's precision
_TAIL = 1e-7  # the probability that the rule leaves out at each end
_TOLERANCE = 1e-5  # for a log likelihood that is computed again
_ROW_INPUTS = ("row_mean", "row_sigma")


class StandardErrors:
    """Normal errors or, given each draw's ν, T errors. Arrays have a row for each draw."""

    centred = True  # whether y's mean is the regression mean

    def __init__(self, nu: Array | None) -> None:
        self._nu = None if nu is None else nu.reshape(-1, 1)
        self._standard = stats.norm() if nu is None else stats.t(self._nu)

    def draw(self, mean: Array, sigma: Array) -> Array:
        """Draw y, with errors at evenly spaced quantiles.

        Every row has the same errors, so its result does not depend on which rows come with it.
        """
        places = np.random.default_rng(0).permutation(len(mean))[:, None]
        return np.asarray(mean + sigma * self._standard.ppf((places + 0.5) / len(mean)))

    def log_density(self, y: Array, mean: Array, sigma: Array) -> Array:
        return np.asarray(self._standard.logpdf((y - mean) / sigma) - np.log(sigma))

    def log_density_with_spread(self, miss: Array, sigma: Array, spread: Array) -> Array:
        """The log density at `miss` of an error plus N(0, spread²).

        A T error is normal given its Gamma(ν/2, ν/2) precision, which the trapezoid rule integrates
        out on the log scale. An outlier's precision is low, so the range reaches down to it.
        """
        nu = self._nu
        if nu is None:
            return self.log_density(miss, np.zeros(()), np.hypot(sigma, spread))
        half = nu / 2
        squares = (miss / sigma) ** 2
        extra_variance = (spread / sigma) ** 2
        lowest = np.log(special.gammaincinv(half, _TAIL) / half) - np.log1p(squares / nu)
        highest = np.log(special.gammainccinv(half, _TAIL) / half)
        step = (highest - lowest) / _NODES
        total = np.full(miss.shape, -np.inf)
        for node in range(_NODES + 1):
            log_precision = lowest + node * step
            precision = np.exp(log_precision)
            variance = extra_variance + 1 / precision
            term = half * (log_precision - precision) - (np.log(variance) + squares / variance) / 2
            total = np.logaddexp(total, term)
        constant = half * np.log(half) - special.gammaln(half) - np.log(2 * np.pi) / 2
        return np.asarray(total + constant + np.log(step / sigma))


class CustomErrors:
    """The user's likelihood or family, in a model of its own, with the draws' other variables."""

    centred = False

    def __init__(self, likelihood: Callable[..., Any], posterior: Any) -> None:
        self._likelihood, self._posterior = likelihood, posterior

    def _observe(self, mean: Any, sigma: Any, y: Array) -> None:
        observe(self._likelihood, mean, sigma, y)

    def _model(self, y: Array) -> pm.Model:
        """The likelihood alone, with free variables for the rows' means and σs."""
        with pm.Model() as model:
            mean, sigma = (pm.Flat(name, shape=len(y)) for name in _ROW_INPUTS)
            self._observe(mean, sigma, y)
        return model

    def draw(self, mean: Array, sigma: Array) -> Array:
        model, draws = self._given(np.zeros(mean.shape[1]), mean, sigma)
        return np.reshape(replicate(draws, model)["y"].to_numpy(), mean.shape)

    def log_density(self, y: Array, mean: Array, sigma: Array) -> Array:
        model, draws = self._given(y, mean, sigma)
        values = pm.compute_log_likelihood(draws, model=model, progressbar=False)
        return np.asarray(values["log_likelihood"]["y"]).reshape(mean.shape)

    def verify(self, y: Array, mean: Array, sigma: Array, log_likelihood: Array) -> None:
        """Refuse a likelihood that is not the draws' own, or that suits only the training rows."""
        again = self.log_density(y, mean, sigma)
        if not np.allclose(again, log_likelihood, rtol=_TOLERANCE, atol=_TOLERANCE):
            raise ValueError(
                "This is not the likelihood that the draws were sampled with: it gives the "
                "training rows other densities. Give the same function, unchanged."
            )
        if self._is_tied_to_rows(y):
            without_noise = in_terms("noise=False", "--no-noise")
            raise ValueError(
                "The likelihood has values for each training row, so it cannot give the noise of "
                f"new rows. Predict their means, with {without_noise}."
            )

    def _is_tied_to_rows(self, y: Array) -> bool:
        """Whether twice as many rows break the likelihood, or change its variables' shapes."""

        def shapes(rows: Array) -> list[Any]:
            return [each.type.shape for each in _own_variables(self._model(rows))]

        try:
            return shapes(y) != shapes(np.tile(y, 2))
        except (ValueError, TypeError):
            return True

    def _given(self, y: Array, mean: Array, sigma: Array) -> tuple[pm.Model, Any]:
        """A model of these rows, and draws of all of its free variables."""
        rows = {"row_mean": mean, "row_sigma": np.broadcast_to(sigma, mean.shape)}
        model = self._model(y)
        own = [variable.name for variable in _own_variables(model)]
        if absent := [name for name in own if name not in self._posterior]:
            raise ValueError(
                f"The draws lack {listing(absent)}, which this likelihood needs. Give the one that "
                "they were sampled with" + in_terms(", and keep its variables in var_names.", ".")
            )
        shape = (*self._posterior["beta"].shape[:2], len(y))
        given = {name: (("chain", "draw", "row"), v.reshape(shape)) for name, v in rows.items()}
        posterior = self._posterior[["beta", *own]].assign(given)
        return model, xr.DataTree.from_dict({"posterior": posterior})


class FamilyErrors(CustomErrors):
    """The user's family. What the methods call the mean is its linear predictor."""

    def __init__(self, family: Callable[..., Any], posterior: Any, is_discrete: bool) -> None:
        super().__init__(family, posterior)
        self._is_discrete = is_discrete

    def _observe(self, mean: Any, sigma: Any, y: Array) -> None:
        observe_family(self._likelihood, mean, y)

    def log_density(self, y: Array, mean: Array, sigma: Array) -> Array:
        if not self._is_discrete:
            return super().log_density(y, mean, sigma)
        return np.where(y % 1 == 0, super().log_density(np.round(y), mean, sigma), -np.inf)


def _own_variables(model: pm.Model) -> list[Any]:
    """The free variables that the user's likelihood added."""
    return [variable for variable in model.free_RVs if variable.name not in _ROW_INPUTS]


def replicate(draws: Any, model: pm.Model) -> Any:
    """The posterior predictive draws, without PyMC's announcement of them."""
    logger = logging.getLogger("pymc.sampling.forward")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        result = pm.sample_posterior_predictive(draws, model, random_seed=0, progressbar=False)
    finally:
        logger.setLevel(level)
    return result["posterior_predictive"]


Errors = StandardErrors | CustomErrors
