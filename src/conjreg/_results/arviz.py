"""Exact draws in ArviZ's layout, which the PyMC models share."""

import math
from itertools import compress
from typing import Any

import numpy as np

from .._base import log, require, require_count, require_draws
from .._inference import ConjugatePosterior, MixedPosterior, draw_prior, log_prior, with_its_data
from .._inputs import Data
from .._linalg import Array
from .prior_draws import given_each_draw, obstacles_to_draws

# The arrays that are in memory at once, each with a row for each draw.
_ARRAYS_OF_COEFFICIENTS, _ARRAYS_OF_ROWS = 2, 6


def coordinates(data: Data) -> dict[str, list[Any]]:
    """Label ArviZ's dimensions. Rows keep their labels if those are distinct integers or texts."""
    import pandas as pd

    rows = pd.Index(data.row_labels, tupleize_cols=False)
    usable = rows.is_unique and rows.inferred_type in ("integer", "string") and not rows.hasnans
    return {"coef": data.columns.names, "obs": rows.tolist() if usable else list(range(len(rows)))}


def data_if_given(conjugate: ConjugatePosterior, X: Any, y: Any, weights: Any) -> Data | None:
    """A posterior keeps no rows, so they are given again, and are checked to be its own."""
    if X is None and y is None and weights is None:
        return None
    _, data = with_its_data(conjugate, X, y, weights)
    return data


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

    require_count("chains", shape[0])
    require_count("draws", shape[1])
    conjugate.require_density()
    data = data_if_given(conjugate, X, y, weights)

    names, count = conjugate.spec.columns.names, math.prod(shape)
    values_per_draw = _ARRAYS_OF_COEFFICIENTS * len(names)
    if data is not None:
        values_per_draw += _ARRAYS_OF_ROWS * conjugate.spec.observations.used
    require_draws(count, values_per_draw)
    draws = conjugate.draw(count, rng)
    groups, coords = {"posterior": draws}, {"coef": names}
    if data is not None:
        log_density, replicates = _at_the_rows(draws, data, rng)
        groups |= {"log_likelihood": {"y": log_density}, "posterior_predictive": {"y": replicates}}
        coords = coordinates(data)
    groups |= _prior_groups(conjugate, draws, data, rng)

    def in_chains(variables: dict[str, Array]) -> dict[str, Array]:
        """A fixed τ is left out, since ArviZ's summaries and plots warn of a constant."""
        return {
            name: values.reshape(*shape, *values.shape[1:])
            for name, values in variables.items()
            if name != "tau" or conjugate.integrates_tau
        }

    def as_tree(groups: dict[str, Any], **dims: list[str]) -> Any:
        return arviz.from_dict(groups, coords=coords, dims=dims)

    groups = {name: in_chains(variables) for name, variables in groups.items()}
    if data is not None:
        groups["observed_data"] = {"y": data.y.copy()}
    densities = groups.pop("log_prior", None)
    tree = as_tree(groups, beta=["coef"], y=["obs"])
    if densities is not None:  # It has one number for all of β.
        tree["log_prior"] = as_tree({"log_prior": densities})["log_prior"]
    if "prior" in groups and not (is_proper := conjugate.base.basis.fixed_at_zero).all():
        tree["prior"] = tree["prior"].sel(coef=list(compress(names, is_proper)))
    return tree


def _prior_groups(
    conjugate: ConjugatePosterior,
    draws: dict[str, Array],
    data: Data | None,
    rng: np.random.Generator,
) -> dict[str, dict[str, Array]]:
    """Those that exist, of the log prior at these draws, the prior's draws and its predictive."""
    groups = {}
    if isinstance(conjugate, MixedPosterior):
        is_capped = conjugate.spec.prior.capped
        lacking = "cap of capped=True" if is_capped else "scales of groups or random"
        log.warning(
            f"There is no log_prior, since the draws do not hold the {lacking}. To see how much "
            "the prior matters, fit another, and compare the two."
        )
    else:
        groups["log_prior"] = log_prior(conjugate, draws)
    if not obstacles_to_draws(conjugate):
        groups["prior"] = draw_prior(conjugate, len(draws["phi"]), rng)
        if data is not None and not conjugate.base.flat_count:
            _, replicates = _at_the_rows(groups["prior"], data, rng)
            groups["prior_predictive"] = {"y": replicates}
    return groups


def _at_the_rows(
    draws: dict[str, Array], data: Data, rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each draw and row, the log density of the observed y, and a replicate of it."""
    weights = 1.0 if data.weights is None else data.weights
    mean, inverse_sd = given_each_draw(draws, data.design(), weights)
    log_constant = np.log(inverse_sd / math.sqrt(2 * math.pi))
    log_density = log_constant - (inverse_sd * (data.y - mean)) ** 2 / 2
    return log_density, mean + rng.standard_normal(mean.shape) / inverse_sd
