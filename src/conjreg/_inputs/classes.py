"""A response of two levels, coded as 0 and 1."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import in_terms, listing
from .arguments import in_memory, is_frame, name_of, table
from .conversion import NUMBER_KINDS
from .libraries import library
from .random_terms import level_text


def two_classes(y: Any) -> tuple[Any, Sequence[str]]:
    """y as 0 and 1, with its two levels. If it holds numbers, it is left as it is, with none.

    The levels have a factor's order: that of the categories, or else the alphabet's.
    """
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in NUMBER_KINDS:
        return y, ()
    holder = library(y)
    if holder == "dask" or not (holder or _may_be_text(y)):
        return y, ()
    import pandas as pd

    from .frames.levels import levels_of

    column = _as_series(y)
    if column is None:
        return y, ()
    if not isinstance(column.dtype, pd.CategoricalDtype) and not is_all_words(column):
        return y, ()
    name = name_of(column) or "y"
    classes = [class_name(level) for level in levels_of(column, name, kept=True) or ()]
    if len(classes) > 2:
        many = in_terms("; ConjugateClassifier takes more", "")
        raise ValueError(
            f"{name!r} must hold numbers, or have two levels, but it has {listing(classes)}. Code "
            f"it as numbers, or keep the rows of two levels{many}."
        )
    require_both_classes(name, classes)
    return coded_as(y, classes), classes


def _may_be_text(y: Any) -> bool:
    try:
        return np.asarray(y).dtype.kind in "OUT"
    except ValueError:  # Its rows differ in length, which the check of numbers explains.
        return False


def _as_series(y: Any) -> Any:
    """y as a pandas series, or None if it is not one column."""
    import pandas as pd

    from .frames.levels import as_categorical

    (values,) = in_memory(y)
    if library(values) == "polars":
        values = table(values if is_frame(values) else values.to_frame(), "y")
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = values.iloc[:, 0] if is_frame(values) else np.ravel(values)
    return as_categorical(pd.Series(values)) if np.ndim(values) == 1 else None


def is_all_words(column: Any) -> bool:
    """A word among numbers is a slip, which the check of a numeric response points out."""
    import pandas as pd

    is_text = pd.api.types.infer_dtype(column) == "string"
    return is_text and bool(pd.to_numeric(column.drop_duplicates(), errors="coerce").isna().all())


def require_both_classes(name: str, present: Sequence[str]) -> None:
    if len(present) < 2:
        found = f"only the class {present[0]!r}" if present else "only missing values"
        raise ValueError(
            f"{name!r} has {found} in the rows to be fitted, and needs two levels. Add rows of "
            "both classes."
        )


def class_name(level: object) -> str:
    """A level as text, in which 1.0 is "1": a column of whole numbers with a gap holds floats."""
    return level_text(level).strip()


def coded_as(y: Any, classes: Sequence[str], na: Sequence[float] = ()) -> Any:
    """y with these two levels as 0 and 1, and NaN where it is missing. Other values are refused.

    It keeps its name and its row labels, and gains none.
    """
    if not classes:
        return y
    import pandas as pd

    (values,) = in_memory([y] if np.isscalar(y) else y)
    column = _as_series(values)
    if column is None:  # Its shape is refused with that of any other response.
        return y
    code_of = dict.fromkeys(map(class_name, na), math.nan) | {classes[0]: 0.0, classes[1]: 1.0}
    which, levels = pd.factorize(column)
    names = [class_name(level) for level in levels]
    if unknown := [name for name in names if name not in code_of]:
        raise ValueError(
            f"{name_of(column) or 'y'!r} has {listing(unknown)}, but the model's classes are "
            f"{classes[0]!r} and {classes[1]!r}. Write them as they were for the fit."
        )
    # A missing value has the position -1, which picks the last entry.
    codes = np.array([*(code_of[name] for name in names), math.nan])[which]
    if library(values) == "polars":
        import polars

        return polars.Series(name_of(values), codes)
    return pd.Series(codes, column.index, name=column.name) if hasattr(values, "iloc") else codes
