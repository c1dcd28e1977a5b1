"""y given its mean and σ: in a PyMC model, and for each of a sampler's draws."""

import logging
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from scipy import special, stats

from conjreg._base import listing
from conjreg._linalg import Array

from .._building import Likelihood, observe

_NODES = 64


class StandardErrors:
    """Normal errors or, given each draw's ν, T errors. Arrays have a row for each draw."""

    centred = True  # on the regression mean

    def __init__(self, nu: Array | None) -> None:
        self._nu = None if nu is None else nu.reshape(-1, 1)
        self._standard = stats.norm() if nu is None else stats.t(self._nu)

    def draw(self, mean: Array, sigma: Array) -> Array:
        """Evenly spread errors, and the same ones for every row, whatever rows come with it."""
        places = np.random.default_rng(0).permutation(len(mean))[:, None]
        return np.asarray(mean + sigma * self._standard.ppf((places + 0.5) / len(mean)))

    def log_density(self, y: Array, mean: Array, sigma: Array) -> Array:
        return np.asarray(self._standard.logpdf((y - mean) / sigma) - np.log(sigma))

    def log_density_with_spread(self, miss: Array, sigma: Array, spread: Array) -> Array:
        """Of an error plus N(0, spread²). A T error is normal given its Gamma precision."""
        if (nu := self._nu) is None:
            return self.log_density(miss, np.zeros(()), np.hypot(sigma, spread))
        # The trapezoid rule in the log precision, from below an outlier's to above any.
        half, squares, extra = nu / 2, (miss / sigma) ** 2, (spread / sigma) ** 2
        lowest = np.log(special.gammaincinv(half, 1e-7) / half) - np.log1p(squares / nu)
        step = (np.log(special.gammainccinv(half, 1e-7) / half) - lowest) / _NODES
        total = np.full(miss.shape, -np.inf)
        for node in range(_NODES + 1):
            precision = np.exp(place := lowest + node * step)
            variance = extra + 1 / precision
            term = half * (place - precision) - (np.log(variance) + squares / variance) / 2
            total = np.logaddexp(total, term)
        constant = half * np.log(half) - special.gammaln(half) - np.log(2 * np.pi) / 2
        return np.asarray(total + constant + np.log(step / sigma))


class CustomErrors:
    """The user's likelihood, in a model of its own whose other variables come from the draws."""

    centred = False

    def __init__(self, likelihood: Likelihood, posterior: Any) -> None:
        self._likelihood, self._posterior = likelihood, posterior

    def draw(self, mean: Array, sigma: Array) -> Array:
        model, draws = self._given(np.zeros(mean.shape[1]), mean, sigma)
        return np.reshape(replicate(draws, model)["y"].to_numpy(), mean.shape)

    def log_density(self, y: Array, mean: Array, sigma: Array) -> Array:
        model, draws = self._given(y, mean, sigma)
        values = pm.compute_log_likelihood(draws, model=model, progressbar=False)
        return np.asarray(values["log_likelihood"]["y"]).reshape(mean.shape)

    def verify(self, y: Array, mean: Array, sigma: Array, log_likelihood: Array) -> None:
        """Refuse another likelihood than the draws' own, and one that fits only their rows."""
        if not np.allclose(self.log_density(y, mean, sigma), log_likelihood, 1e-5, 1e-5):
            raise ValueError("This is not the likelihood that the draws were sampled with.")
        try:
            shapes = [
                [variable.type.shape for variable in _model(self._likelihood, rows).free_RVs[2:]]
                for rows in (y, np.tile(y, 2))
            ]
        except (ValueError, TypeError):
            shapes = [[], [None]]
        if shapes[0] != shapes[1]:
            raise ValueError(
                "The likelihood has values for each training row, so it cannot give the noise of "
                "new rows. Predict their means, with noise=False (--no-noise)."
            )

    def _given(self, y: Array, mean: Array, sigma: Array) -> tuple[pm.Model, Any]:
        rows = {"row_mean": mean, "row_sigma": np.broadcast_to(sigma, mean.shape)}
        model = _model(self._likelihood, y)
        own = [variable.name for variable in model.free_RVs if variable.name not in rows]
        if absent := [name for name in own if name not in self._posterior]:
            raise ValueError(
                f"The draws lack {listing(absent)}. Give the likelihood that they were sampled "
                "with, and keep its variables in var_names."
            )
        shape = (*self._posterior["phi"].shape, len(y))
        given = {name: (("chain", "draw", "row"), v.reshape(shape)) for name, v in rows.items()}
        posterior = self._posterior[["phi", *own]].assign(given)
        return model, xr.DataTree.from_dict({"posterior": posterior})


def _model(likelihood: Likelihood, y: Array) -> pm.Model:
    with pm.Model() as model:
        observe(
            likelihood, pm.Flat("row_mean", shape=len(y)), pm.Flat("row_sigma", shape=len(y)), y
        )
    return model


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
