"""The group "conjreg" of a sampler's draws, which makes them a model that can predict.

docs/saved-models.md specifies it. Users keep it in netCDF files, so any change but an optional
array or key needs a new version.
"""

import json
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from conjreg._base import __version__, in_terms
from conjreg._inference.loo import kept_only_misses, lone_scales_note
from conjreg._inputs import (
    Columns,
    Observations,
    describe_columns,
    describe_observations,
    described_columns,
    described_observations,
)
from conjreg._linalg import Array
from conjreg._linalg.sources import Source
from conjreg._results import column_notes

from .._building import Recipe
from .._gibbs import Problem
from .summaries import explained_variances, squared_lengths

_GROUP, _VERSION = "conjreg", 1
# The first readers of this version take no other keys for "observations".
_OBSERVATION_KEYS = (
    *("response", "used", "ignored", "digests"),
    *("mean_weight", "log_weight_sum", "mean_inverse_weight"),
)


def add_description(draws: Any, recipe: Recipe, left_out: dict[str, Array] | None) -> None:
    """With `left_out`, which a sampler may leave empty, it has what leave-one-out needs."""
    design, post = recipe.design, recipe.design.post
    observations = describe_observations(post._observations)
    X = Source(design.H[:, int(design.intercept) :])
    notes = list(column_notes(design.conjugate.base, post._columns))
    if design.lone_columns:
        lone = lone_scales_note(np.sort(design.lone_columns), post._columns)
        notes.append(f"{lone} Leave-one-out from draws does not show that error.")
    fields = {
        "version": _VERSION,
        "prior": recipe.prior_text,
        "errors": recipe.errors,
        "observations": {key: observations[key] for key in _OBSERVATION_KEYS},
        "notes": notes,
        "row_name": design.row_name,
        "whole_values": observations["whole_values"],
        "edge": float(squared_lengths(design.H, design.means, post).max()),
        **describe_columns(post._columns),
    }
    arrays: dict[str, tuple[Any, Any]] = {
        "shrunk": ("coef", post.shrunk),
        "pinned": ("coef", post._pinned),
        "column_sd": ("coef", post._column_sds),
        "column_mean": ("coef", design.means),
        "kept_miss": ("obs", kept_only_misses(design.conjugate, X, design.y, design.weights)),
        "weight": ("obs", design.weights),
        "alone": ("obs", design.alone),
    }
    arrays = {name: (dim, values.astype(np.float64)) for name, (dim, values) in arrays.items()}
    shape, dims = draws["posterior"]["phi"].shape, ("chain", "draw", "obs")
    if design.resolved.has_scale:
        beta = draws["posterior"]["beta"].to_numpy().reshape(-1, design.H.shape[1])
        arrays["explained"] = dims[:2], explained_variances(design, beta).reshape(shape)
    if left_out is not None:
        for name, values in (left_out or _left_out(draws["posterior"], recipe)).items():
            values /= np.sqrt(design.weights)
            arrays[name] = dims, values.reshape(*shape, -1)
    coords = {name: draws["posterior"][name].to_numpy() for name in ("chain", "draw")}
    attrs = {"description": json.dumps(fields, allow_nan=False)}
    draws[_GROUP] = xr.Dataset(arrays, coords | design.coords, attrs)


def _left_out(posterior: Any, recipe: Recipe) -> dict[str, Array]:
    """For the weighted rows, with β integrated out where that matters and can be done."""
    design = recipe.design
    if recipe.one_scale and design.has_few_rows:
        tau, phi = np.ravel(recipe.one_scale(posterior)), np.ravel(posterior["phi"])
        return Problem(design).left_out_with_one_scale(tau, phi)
    miss = design.y - design.fitted(posterior["beta"].to_numpy())
    return {"miss": miss * np.sqrt(design.weights)}


class Description(NamedTuple):
    columns: Columns
    observations: Observations
    prior_text: str
    errors: str
    notes: list[str]
    row_name: str | None
    edge: float | None  # the largest of the training rows' `squared_lengths`
    arrays: Any

    @classmethod
    def of(cls, draws: Any) -> "Description":
        if not isinstance(draws, xr.DataTree) or not {_GROUP, "posterior", "observed_data"} <= {
            *draws.children
        }:
            wanted = in_terms(
                "all that conjreg's `sample` returns for a model of conjreg.models (not for a copy "
                "made by pm.do or the like)",
                "the file that `conjreg sample` writes",
            )
            raise ValueError(f"These draws do not say what model they are of. Give {wanted}.")
        fields = json.loads(draws[_GROUP].attrs["description"])
        if fields["version"] > _VERSION:
            raise ValueError(
                f"These draws have format version {fields['version']}, and conjreg {__version__} "
                f"reads only up to version {_VERSION}. Upgrade conjreg."
            )
        observations = described_observations(
            fields["observations"] | {"whole_values": fields.get("whole_values", ())}
        )
        y = draws["observed_data"]["y"].to_numpy()
        return cls(
            described_columns(fields),
            observations._replace(binary=[bool(np.isin(y, (0, 1)).all())]),
            fields["prior"],
            fields["errors"],
            fields["notes"],
            fields["row_name"],
            fields.get("edge"),
            draws[_GROUP].to_dataset(),
        )
