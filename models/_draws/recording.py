"""Add to a sampler's draws the description that makes them a model that can predict."""

import json
from typing import Any

import numpy as np
import xarray as xr

from conjreg._inference.loo import kept_only_misses, lone_scales_note
from conjreg._inputs import describe_columns, describe_observations
from conjreg._linalg import Array, blocks, column_squares, product, rows_at_once
from conjreg._linalg.sources import Source
from conjreg._results import column_notes

from .._building import Design, Recipe
from .description import GROUP, VERSION, squared_lengths

# The first readers of this version take no other keys for "observations".
_OBSERVATION_KEYS = (
    *("response", "used", "ignored", "digests"),
    *("mean_weight", "log_weight_sum", "mean_inverse_weight"),
)


def add_description(draws: Any, recipe: Recipe, left_out: dict[str, Array] | None) -> None:
    """Add the group "conjreg" to the draws.

    `left_out` is None if leave-one-out is not wanted. Otherwise it has the arrays that the sampler
    found for that, for the weighted rows; if it is empty, they are computed here.
    """
    design, posterior = recipe.design, draws["posterior"]
    shape = posterior["phi"].shape
    arrays = _data_arrays(design)
    if design.resolved.has_scale:
        beta = posterior["beta"].to_numpy().reshape(-1, design.H.shape[1])
        arrays["explained"] = ("chain", "draw"), _explained_variances(design, beta).reshape(shape)
    if left_out is not None:
        for name, values in (left_out or _left_out(posterior, recipe)).items():
            values /= np.sqrt(design.weights)
            arrays[name] = ("chain", "draw", "obs"), values.reshape(*shape, -1)
    coords = {name: posterior[name].to_numpy() for name in ("chain", "draw")}
    attrs = {"description": json.dumps(_fields(recipe), allow_nan=False)}
    draws[GROUP] = xr.Dataset(arrays, coords | design.coords, attrs)


def _fields(recipe: Recipe) -> dict[str, Any]:
    """The part of the description that is kept as JSON."""
    design, post = recipe.design, recipe.design.post
    observations = describe_observations(post._observations)
    notes = list(column_notes(design.conjugate.base, post._columns))
    if design.lone_columns:
        lone = lone_scales_note(np.sort(design.lone_columns), post._columns)
        notes.append(f"{lone} Leave-one-out from draws does not show that error.")
    return {
        "version": VERSION,
        "prior": recipe.prior_text,
        "errors": recipe.errors,
        "observations": {key: observations[key] for key in _OBSERVATION_KEYS},
        "notes": notes,
        "row_name": design.row_name,
        "whole_values": observations["whole_values"],
        "edge": float(squared_lengths(design.H, design.means, post).max()),
        **describe_columns(post._columns),
    }


def _data_arrays(design: Design) -> dict[str, tuple[Any, Array]]:
    """The arrays that do not depend on the draws, each with its dimension."""
    post = design.post
    X = Source(design.H[:, 1:] if design.intercept else design.H)
    arrays: dict[str, tuple[str, Any]] = {
        "shrunk": ("coef", post.shrunk),
        "pinned": ("coef", post._pinned),
        "column_sd": ("coef", post._column_sds),
        "column_mean": ("coef", design.means),
        "kept_miss": ("obs", kept_only_misses(design.conjugate, X, design.y, design.weights)),
        "weight": ("obs", design.weights),
        "alone": ("obs", design.alone),
    }
    return {name: (dim, values.astype(np.float64)) for name, (dim, values) in arrays.items()}


def _explained_variances(design: Design, beta: Array) -> Array:
    """‖Zγ‖² / (n − k) for each row of `beta`: the variance of the fit beyond the k flat columns."""
    roots = np.sqrt(design.weights)
    flat_basis = design.rows.flat * roots[:, None]  # which is orthonormal
    squares = np.empty(len(beta))
    for some in blocks(len(beta), rows_at_once(len(roots))):
        fitted = (design.fitted(beta[some]) - design.rows.offset) * roots
        fitted -= product(product(fitted, flat_basis), flat_basis.T)
        squares[some] = column_squares(fitted.T)
    return squares / max(len(roots) - flat_basis.shape[1], 1)


def _left_out(posterior: Any, recipe: Recipe) -> dict[str, Array]:
    """Each weighted row's miss, with β integrated out where that matters and can be done."""
    design = recipe.design
    if recipe.one_scale and design.has_few_rows:
        tau, phi = np.ravel(recipe.one_scale(posterior)), np.ravel(posterior["phi"])
        return design.gibbs_problem().left_out_with_one_scale(tau, phi)
    miss = design.y - design.fitted(posterior["beta"].to_numpy())
    return {"miss": miss * np.sqrt(design.weights)}
