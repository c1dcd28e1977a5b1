"""Exact draws in ArviZ's layout, which the PyMC models share."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from .._base import require, require_draws
from .._inference import ConjugatePosterior, with_its_data
from .._inputs import Data
from .._linalg import Array, product

_ARRAYS_OF_ROWS = 5  # arrays of draws × rows in memory while the groups for the rows are made


def coordinates(data: Data) -> dict[str, list[Any]]:
    """Label ArviZ's dimensions. Rows keep their labels if those are distinct integers or texts."""
    import pandas as pd

    rows = pd.Index(data.row_labels, tupleize_cols=False)
    usable = rows.is_unique and rows.inferred_type in ("integer", "string") and not rows.hasnans
    return {"coef": data.columns.names, "obs": rows.tolist() if usable else list(range(len(rows)))}


def to_arviz(
    conjugate: ConjugatePosterior,
    X: Any,
    y: Any,
    weights: Any,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Any:
    """Draw in the `shape` (chains, draws), and add the groups for any rows that are given."""
    require("mcmc", "to_arviz", "arviz")
    import arviz

    if not all(isinstance(count, Integral) and count > 0 for count in shape):
        raise ValueError(f"chains and draws must be whole numbers, at least 1; got {shape}.")
    conjugate.require_density()
    data = None
    if any(argument is not None for argument in (X, y, weights)):
        _, data = with_its_data(conjugate, X, y, weights)

    names, count = conjugate.spec.columns.names, math.prod(shape)
    values_per_draw = len(names)
    if data is not None:
        values_per_draw += _ARRAYS_OF_ROWS * conjugate.spec.observations.used
    require_draws(count, values_per_draw)
    draws = conjugate.draw(count, rng)
    if not conjugate.integrates_tau:
        del draws["tau"]  # ArviZ's summaries and plots warn of a constant

    def in_chains(values: Array) -> Array:
        return values.reshape(*shape, *values.shape[1:])

    groups = {"posterior": {name: in_chains(values) for name, values in draws.items()}}
    coords = {"coef": names}
    if data is not None:
        log_density, replicates = _at_the_rows(draws, data, rng)
        groups["log_likelihood"] = {"y": in_chains(log_density)}
        groups["posterior_predictive"] = {"y": in_chains(replicates)}
        groups["observed_data"] = {"y": data.y.copy()}
        coords = coordinates(data)
    return arviz.from_dict(groups, coords=coords, dims={"beta": ["coef"], "y": ["obs"]})


def _at_the_rows(
    draws: dict[str, Array], data: Data, rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each draw and row, the log density of the observed y, and a replicate of it."""
    mean = product(draws["beta"], data.design().T)
    inverse_sd = np.sqrt(np.outer(draws["phi"], 1.0 if data.weights is None else data.weights))
    log_constant = np.log(inverse_sd / math.sqrt(2 * math.pi))
    log_density = log_constant - (inverse_sd * (data.y - mean)) ** 2 / 2
    return log_density, mean + rng.standard_normal(mean.shape) / inverse_sd
