"""Anything array-like, converted to an array of floats or refused."""

from typing import Any

import numpy as np

from .._linalg import Array

NUMBER_KINDS = "biuf"  # NumPy's letters for booleans, signed and unsigned integers, and floats


def is_usable_type(dtype: np.dtype[Any]) -> bool:
    """Whether an array can stay in this type: it holds real numbers, no wider than float64."""
    return dtype.kind in NUMBER_KINDS and dtype.itemsize <= np.dtype(np.float64).itemsize


def numbers(values: Any, argument: str) -> Array:
    """The values as float64, with NaN for masked ones. `argument` names them in the error."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        if array.dtype.kind in NUMBER_KINDS or array.dtype.kind == "O":
            return array.astype(np.float64, copy=False)
        problem = f"its type is {array.dtype}"
    except (TypeError, ValueError) as error:
        problem = f"this {type(values).__name__} does not convert to one ({error})"
    raise ValueError(f"{argument} must be a dense array of real numbers, but {problem}.")
