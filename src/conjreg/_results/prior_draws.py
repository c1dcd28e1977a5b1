"""Draws from the prior and its predictive, and why some priors have none."""

from itertools import compress
from typing import Any

import numpy as np

from .._base import listing, require_count, require_draws, require_values
from .._inference import ConjugatePosterior, draw_prior, quantile_function
from .._inputs import Integrated, new_levels_of, new_rows
from .._linalg import Array, product

_ARRAYS_OF_ROWS = 3  # arrays of draws × rows in memory while y is drawn


def sample_prior(
    conjugate: ConjugatePosterior, count: int, X_new: Any, rng: np.random.Generator
) -> dict[str, Array]:
    require_count("n", count, least=0)
    if obstacles := [*obstacles_to_draws(conjugate), *_flat_coefficients(conjugate)]:
        raise ValueError(" ".join(["There are no draws from this prior.", *obstacles]))
    columns, observations = conjugate.spec.columns, conjugate.spec.observations
    if X_new is None:
        require_draws(count, columns.width)
        return draw_prior(conjugate, int(count), rng)

    X, _, _ = new_rows(X_new, None, columns, observations.codes)
    if new_levels_of(X):
        raise ValueError(
            "X_new has levels of a random term that the fit did not see, and sample_prior draws "
            "effects only for those that it did. Leave those rows out, or give them known levels."
        )
    require_draws(count, columns.width + _ARRAYS_OF_ROWS * len(X))
    require_values(X.size, "A float64 copy of X_new", "Give a part of the rows at a time.")
    draws = draw_prior(conjugate, int(count), rng)
    weight = 1 / observations.mean_inverse_weight
    mean, inverse_sd = given_each_draw(draws, X.design(columns.width), weight)
    return draws | {"y": mean + rng.standard_normal(mean.shape) / inverse_sd}


def given_each_draw(
    draws: dict[str, Array], H: Array, weights: Array | float
) -> tuple[Array, Array]:
    """The mean of y, and the inverse of its sd, for each draw and each row of H."""
    return product(draws["beta"], H.T), np.sqrt(np.outer(draws["phi"], weights))


def obstacles_to_draws(conjugate: ConjugatePosterior) -> list[str]:
    """What keeps even φ, τ and the shrunk coefficients from being drawn, each with its remedy."""
    prior, obstacles = conjugate.spec.prior, []
    if not prior.noise.a:
        obstacles.append(
            "The noise has the improper prior 1/phi: give noise_df and noise_variance."
        )
    if prior.maximises_tau:
        obstacles.append("With 'mml', tau was chosen from y: fix it, or let it be integrated out.")
    on_tau = prior.tau.distribution if isinstance(prior.tau, Integrated) else None
    if on_tau is not None and not quantile_function(on_tau):
        obstacles.append("The prior on tau has no quantiles: give it a method ppf.")
    if prior.components == "mml":
        obstacles.append("Factors chose its number k from y: give a number.")
    if prior.components and prior.has_ratios:
        obstacles.append("With per_factor, Factors learns its shape from y: leave that out.")
    if prior.components and not prior.has_scale:
        obstacles.append("With an infinite tau, the factors are flat: give a finite one.")
    return obstacles


def _flat_coefficients(conjugate: ConjugatePosterior) -> list[str]:
    spec, is_flat = conjugate.spec, ~conjugate.base.basis.fixed_at_zero
    if not is_flat.any():
        return []
    if spec.prior.is_written_out:
        remedy = "give a precision that is positive definite"
    elif not spec.prior.terms:
        remedy = "in place of Reference, use NormalGamma with a positive precision for each"
    else:
        remedy = (
            "centre X and y, and fit with intercept=False and no keep; or use NormalGamma with a "
            "positive precision for every coefficient"
        )
    return [f"The prior is flat for {listing(compress(spec.columns.names, is_flat))}: {remedy}."]
