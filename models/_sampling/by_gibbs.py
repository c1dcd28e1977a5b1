"""A Gibbs sampler's draws, as the ArviZ data that NUTS would give for the same model."""

import math
import time
from collections.abc import Collection
from typing import Any

import arviz as az
import numpy as np
import pymc as pm

from conjreg._base import in_terms, listing, option, require_count
from conjreg._linalg import Array, blocks

from .._building import Design, Recipe
from .._draws import StandardErrors
from .._gibbs import Chain
from .thinning import run_chains

_LEAST = {"tune": 0, "thin": 1, "cores": 1}  # the smallest value of each option that is a count
_DRAWN = ("beta", "tau", "nu", "group_tau")  # the deterministics that the chains supply
_BLOCK_VALUES = 2**20  # log likelihoods computed at once


def by_gibbs(
    model: pm.Model,
    recipe: Recipe,
    shape: tuple[int, int],
    seed: Any,
    names: Collection[str],
    log_likelihood: bool,
    options: dict[str, Any],
) -> tuple[Any, dict[str, Array]]:
    """Return the draws of at least `names`, and `Chain.left_out` if leave-one-out needs it."""
    options = {name: value for name, value in options.items() if value is not None}
    _check_options(options)
    started = time.perf_counter()
    design = recipe.design
    assert isinstance(design, Design)
    chain_count, draw_count = shape
    problem = design.gibbs_problem()
    assert recipe.gibbs
    chains = [recipe.gibbs(problem, rng) for rng in np.random.default_rng(seed).spawn(chain_count)]

    # A user's deterministics may depend on any variable. Diagnostics need the single numbers.
    added = [v.name for v in model.deterministics if v.name not in _DRAWN]
    wanted = {v.name for v in model.unobserved_RVs if added or v.name in names or not v.ndim}
    coefficients = design.conjugate.base.coefficients()

    def record(chain: Chain) -> dict[str, Any]:
        """One draw, with β in the data's units."""
        drawn = chain.draw()
        gamma = np.zeros((1, len(coefficients)))
        gamma[0, design.free] = drawn["gamma"]
        flat = coefficients.flat @ drawn["white_flat"] / math.sqrt(drawn["phi"])
        beta = coefficients.offset + coefficients.apply(gamma)[0] + flat
        kept = {"beta": beta} | {name: drawn[name] for name in drawn if name in wanted}
        if log_likelihood and design.has_few_rows:
            kept |= chain.left_out()
        return kept

    kept, thinning = run_chains(chains, record, draw_count, **options)
    left_out = {name: kept.pop(name) for name in list(kept) if name in ("miss", "spread")}
    groups = {"posterior": kept, "observed_data": {"y": design.y.copy()}}
    seconds = time.perf_counter() - started
    if log_likelihood:
        groups["log_likelihood"] = {"y": _log_likelihood(design, kept)}
    dims = {name: list(dims) for name, dims in model.named_vars_to_dims.items()}
    coords = {name: list(labels) for name, labels in model.coords.items()}
    result = az.from_dict(groups, coords=coords, dims=dims)
    if added:
        posterior = result["posterior"].to_dataset()
        more = pm.compute_deterministics(posterior, var_names=added, model=model, progressbar=False)
        result["posterior"] = posterior.assign(more)
    result["posterior"].attrs.update(
        inference_library="conjreg", sampler="gibbs", thinning=thinning, sampling_time=seconds
    )
    return result, left_out


def _log_likelihood(design: Design, kept: dict[str, Array]) -> Array:
    """Each row's log likelihood in each draw. To save memory it overwrites the fitted values."""
    values = design.fitted(kept["beta"])
    phi = kept["phi"].ravel()
    by_draw = values.reshape(len(phi), -1)
    for some in blocks(len(phi), _BLOCK_VALUES // len(design.y)):
        errors = StandardErrors(kept["nu"].ravel()[some] if "nu" in kept else None)
        sigma = np.outer(phi[some], design.weights) ** -0.5
        by_draw[some] = errors.log_density(design.y, by_draw[some], sigma)
    return values


def _check_options(options: dict[str, Any]) -> None:
    if unknown := [name for name in options if name not in (*_LEAST, "progressbar")]:
        given = listing(map(option, unknown), show=str)
        nuts = in_terms("sampler='nuts'", "--sampler nuts")
        raise ValueError(
            f"This model has a Gibbs sampler, which does not take {given}. Leave that out, or give "
            f"{nuts} to use NUTS."
        )
    for name, least in _LEAST.items():
        require_count(name, options.get(name, least), least)
