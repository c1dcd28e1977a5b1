"""Read draws together with their group "conjreg", which says what model they are of.

docs/saved-models.md specifies the group. Users keep it in netCDF files, so any change but an
optional array or key needs a new version.
"""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from conjreg._base import __version__, in_terms
from conjreg._inputs import Outcome, described_columns, described_observations
from conjreg._linalg import Array, Mask, column_squares

from .._building import ErrorKind
from .errors import StandardErrors

GROUP = "conjreg"
VERSION = 2


class DescribedDraws:
    """ArviZ data from `sample`, checked to be complete.

    Attributes
    ----------
    tree, posterior, arrays : all of the groups, the parameters' draws, and the group "conjreg".
    beta, sigma : these have a row for each draw. σ is 1 in a model without one.
    outcome, kept_only : for a family of `fit`, its record of y, and the kept columns' scores.
    edge : the largest of the training rows' `squared_lengths`, if the draws record it.
    """

    def __init__(self, tree: Any) -> None:
        fields = fields_of(tree)
        self.tree = tree
        self.posterior = tree["posterior"].to_dataset()
        self.arrays = tree[GROUP].to_dataset()
        self.y: Array = tree["observed_data"]["y"].to_numpy()

        self.columns = described_columns(fields)
        # Version 1 has the whole values beside the observations, and does not say if y is binary.
        outside = {"whole_values": fields.get("whole_values", ())}
        observations = described_observations(outside | fields["observations"])
        self.observations = observations._replace(binary=[bool(np.isin(self.y, (0, 1)).all())])
        self.prior_text: str = fields["prior"]
        self.errors: ErrorKind = fields["errors"]
        self.notes: list[str] = fields["notes"]
        self.row_name: str | None = fields["row_name"]
        self.edge: float | None = fields.get("edge")
        self.outcome = Outcome(**fields["outcome"]) if "outcome" in fields else None
        self.kept_only: dict[str, float | None] = fields.get("kept_only", {})

        self._require_parameters()
        self.beta = self.by_draw(self.posterior["beta"])
        self.sigma = np.ones((len(self.beta), 1))
        if self.has_noise:
            self.sigma = self.by_draw(self.posterior["phi"]) ** -0.5

    @property
    def has_noise(self) -> bool:
        """Whether the model has a σ."""
        return self.errors not in ("logit", "probit", "family")

    @property
    def has_link(self) -> bool:
        """Whether Hβ is on another scale than y."""
        return self.errors == "survival" or not self.has_noise

    @property
    def needs_code(self) -> bool:
        """Whether y's distribution is the user's own."""
        return self.errors in ("custom", "family")

    @property
    def is_discrete(self) -> bool:
        """PyMC records y as integers if its distribution is discrete."""
        return self.has_link and self.y.dtype.kind == "i"

    @property
    def row_labels(self) -> Any:
        return pd.Index(self.arrays["obs"].to_numpy().tolist(), name=self.row_name)

    @property
    def doubts(self) -> list[str]:
        """A note, if the sampler failed."""
        if self.tree.attrs.get("converged", True):
            return []
        return ["The chains have not converged, so none of these figures can be trusted."]

    def array(self, name: str) -> Array:
        """A copy of one of the description's arrays."""
        return np.array(self.arrays[name])

    def by_draw(self, variable: Any) -> Array:
        """A variable of any group, with a row for each draw."""
        shape = self.posterior["beta"].shape[:2]
        if variable.shape[:2] != shape:
            raise ValueError(
                "The groups of this ArviZ data have different numbers of draws. Select from the "
                "whole of it, as in draws.isel(draw=slice(100, None)), and not from one group."
            )
        return np.reshape(variable.to_numpy(), (math.prod(shape), -1))

    def training_rows(self) -> tuple[Array, Array]:
        """The mean and the σ of each training row in each draw, as leave-one-out recorded them."""
        mean = self.y - self.by_draw(self.arrays["miss"])
        return mean, self.sigma / np.sqrt(self.array("weight"))

    def standard_errors(self) -> StandardErrors:
        """The errors' distribution, for a model without a custom likelihood."""
        has_tails = self.errors == "student_t"
        return StandardErrors(self.by_draw(self.posterior["nu"]) if has_tails else None)

    def _require_parameters(self) -> None:
        needed = ["beta", "phi"] if self.has_noise else ["beta"]
        if self.errors == "student_t":
            needed.append("nu")
        if absent := [name for name in needed if name not in self.posterior]:
            remedy = in_terms("Sample again, with it in var_names.", "Sample again.")
            raise ValueError(f"The draws lack {absent[0]!r}. {remedy}")
        beta, names = self.posterior["beta"], list(self.columns.names)
        if beta.dims != ("chain", "draw", "coef") or beta["coef"].data.tolist() != names:
            raise ValueError(
                "beta must have the dimensions chain, draw and coef, with every coefficient in "
                "its place. To select one chain, give it in a list, as in draws.sel(chain=[0])."
            )


def fields_of(tree: Any) -> dict[str, Any]:
    """The part of the description that is kept as JSON, if this release can read it."""
    groups = set(tree.children) if isinstance(tree, xr.DataTree) else set()
    if not groups >= {GROUP, "posterior", "observed_data"}:
        wanted = in_terms(
            "all that conjreg's `sample` returns for a model of conjreg.models (not for a copy "
            "made by pm.do or the like)",
            "the file that `conjreg sample` writes",
        )
        raise ValueError(f"These draws do not say what model they are of. Give {wanted}.")
    fields: dict[str, Any] = json.loads(tree[GROUP].attrs["description"])
    if fields["version"] > VERSION:
        raise ValueError(
            f"These draws have format version {fields['version']}, and conjreg {__version__} "
            f"reads only up to version {VERSION}. Upgrade conjreg."
        )
    return fields


def squared_lengths(H: Array, means: Array, sds: Array, pinned: Mask) -> Array:
    """Each row's squared distance from the training rows' mean, in the varying columns' sds."""
    return column_squares(((H - means) / sds)[:, ~pinned].T)
