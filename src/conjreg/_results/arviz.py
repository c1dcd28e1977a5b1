"""Exact draws in ArviZ's layout, which the PyMC models share."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from .._base import require, require_draws
from .._inference import ConjugatePosterior, with_its_data
from .._inputs import Data
from .._linalg import product


def coordinates(data: Data) -> dict[str, list[Any]]:
    """Labels for the dimensions. Rows keep theirs if those are distinct numbers or texts."""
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
    require("mcmc", "to_arviz", "arviz")
    import arviz

    if not all(isinstance(count, Integral) and count > 0 for count in shape):
        raise ValueError(f"chains and draws must be whole numbers, at least 1; got {shape}.")
    conjugate.require_density()
    given = any(argument is not None for argument in (X, y, weights))
    data = with_its_data(conjugate, X, y, weights)[1] if given else None

    columns, rows = conjugate.spec.columns, conjugate.spec.observations.used
    require_draws(math.prod(shape), len(columns.names) + 5 * rows * given)
    draws = conjugate.draw(math.prod(shape), rng)
    if not conjugate.integrates_tau:
        del draws["tau"]  # ArviZ's summaries and plots warn of a constant
    groups = {"posterior": draws}
    if data is not None:
        mean = product(draws["beta"], data.design().T)
        root = np.sqrt(np.outer(draws["phi"], 1.0 if data.weights is None else data.weights))
        log_density = np.log(root / math.sqrt(2 * math.pi)) - (root * (data.y - mean)) ** 2 / 2
        groups["log_likelihood"] = {"y": log_density}
        groups["posterior_predictive"] = {"y": mean + rng.standard_normal(mean.shape) / root}
    groups = {
        group: {name: values.reshape(*shape, *values.shape[1:]) for name, values in arrays.items()}
        for group, arrays in groups.items()
    }
    if data is not None:
        groups["observed_data"] = {"y": data.y.copy()}
    coords = {"coef": columns.names} if data is None else coordinates(data)
    return arviz.from_dict(groups, coords=coords, dims={"beta": ["coef"], "y": ["obs"]})
