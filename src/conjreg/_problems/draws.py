"""What a sampler returns for a problem, in the forms that `check` takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from .._base import listing
from .._checker import ROLES, split_name
from .._linalg import Array

_ARGUMENTS = ("draws", "log_weights", "ancestors", "rename")


def unpacked(returned: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Gather the draws and the other `arguments` of a check, which a dict may hold with them."""
    if not (isinstance(returned, dict) and "draws" in returned):
        return {"draws": returned, **arguments}
    if unknown := [key for key in returned if key not in _ARGUMENTS]:
        raise ValueError(
            f"A dict with 'draws' may also have {listing(_ARGUMENTS[1:])}, but not "
            f"{listing(unknown)}. Give any weights as their logarithms."
        )
    given = {name: value for name, value in arguments.items() if value is not None}
    if twice := [name for name in given if name in returned]:
        raise ValueError(f"The dict of draws has {listing(twice)} already. Give it only once.")
    return returned | given


def text_labels(draws: Any) -> list[str]:
    """Those of a frame's columns. Integers are not taken as names."""
    return [label for label in getattr(draws, "columns", []) if isinstance(label, str)]


def by_name(theta: Any, names: Sequence[str]) -> Any:
    """Take θ's columns, in order, from a frame that has text for labels."""
    labels = set(text_labels(theta))
    if not labels:
        return theta
    if absent := [name for name in names if name not in labels]:
        raise ValueError(
            f"theta has no column {listing(absent)}. Label it with problem.names, or give "
            "a plain array in that order."
        )
    return theta[list(names)]


def with_variables(
    frame: pd.DataFrame, names: Sequence[str], variables: Mapping[str, Array]
) -> pd.DataFrame:
    """Put the model's variables in the place of θ's columns, which are `names`.

    The index and the other columns stay, since they may hold the chains, weights and divergences.
    """
    others = [
        label
        for label in text_labels(frame)
        if label not in names and split_name(label)[0].casefold() not in ROLES
    ]
    beta = pd.DataFrame(variables["beta"], frame.index).add_prefix("beta.")
    scalars = {name: values for name, values in variables.items() if name != "beta"}
    return pd.concat([beta, frame[others].assign(**scalars)], axis=1)
