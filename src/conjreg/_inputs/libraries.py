"""Other libraries' tables as pandas objects, so that their labels are matched and not dropped."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .._base import require_values
from .._linalg.sources import is_sparse

_NATIVE = {"pandas", "polars", "dask"}  # Their tables need no conversion here.
_LABEL_ATTRIBUTES = "columns", "column_names", "colnames"
_CONVERTERS = "to_pandas", "to_df"


def _packages_of(value: object) -> frozenset[str]:
    """The packages that define a value's type and its bases."""
    kind: type = type(value)
    return _packages_behind(kind)


@lru_cache
def _packages_behind(kind: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in kind.__mro__)


def library(value: object) -> str:
    """Which of "pandas", "polars" and "dask" a value comes from, or "" if none."""
    native = _packages_of(value) & _NATIVE
    return min(native) if native else ""


def is_anndata(value: object) -> bool:
    return "anndata" in _packages_of(value) and hasattr(value, "obs")


def with_labels(*values: Any) -> Sequence[Any]:
    """Apply `labelled` to arguments that share their rows. Unlabelled rows take others' labels."""
    converted = [labelled(value) for value in values]
    if all(new is old for new, old in zip(converted, values, strict=True)):
        return values
    import pandas as pd

    index = None
    unlabelled = []
    for i, (new, old) in enumerate(zip(converted, values, strict=True)):
        if not isinstance(new, pd.DataFrame | pd.Series):
            continue
        if _has_row_labels(old, new.index):
            index = new.index if index is None else index
        else:
            unlabelled.append(i)
    for i in unlabelled:
        if index is not None and len(index) == len(converted[i]):
            converted[i] = converted[i].set_axis(index)
    return converted


def _has_row_labels(given: Any, index: Any) -> bool:
    """Whether the index came with the value, and is not the numbering that pandas supplies."""
    import pandas as pd

    is_coordinate = index.name in getattr(given, "indexes", ())
    return hasattr(given, "iloc") or is_coordinate or not isinstance(index, pd.RangeIndex)


def labelled(value: Any) -> Any:
    """A pandas object if the value has labels, and is not already of a kind that is understood."""
    if value is None or (type(value) is np.ndarray and not value.dtype.names):
        return value
    rows = [value] if isinstance(value, tuple) and _is_named_row(value) else value
    if isinstance(rows, list | tuple) and rows and _is_named_row(rows[0]):
        import pandas as pd

        return pd.DataFrame(list(rows))
    packages = _packages_of(value)
    if packages & _NATIVE or is_anndata(value):
        return value
    if "xarray" in packages:
        return _from_xarray(value)
    if "formulaic" in packages and hasattr(value, "__wrapped__"):
        return _from_formulaic(value)
    if isinstance(value, np.ndarray | np.void):
        if value.dtype.names:
            return _from_records(np.atleast_1d(value))
        design = getattr(value, "design_info", None)  # The patsy package attaches this.
        return value if design is None else _named(value, design.column_names)
    if not any(hasattr(value, name) for name in _LABEL_ATTRIBUTES):
        return value
    for method in _CONVERTERS:
        if hasattr(value, method):
            return getattr(value, method)()
    raise ValueError(
        f"This {type(value).__name__} has named columns, which conjreg cannot read. Convert it to "
        "a pandas frame or, to take its columns by position, to a NumPy array."
    )


def _is_named_row(row: Any) -> bool:
    """Whether it is a named tuple or a pandas series."""
    return hasattr(row, "_fields") or (hasattr(row, "iloc") and row.ndim == 1)


def _named(matrix: Any, names: Sequence[str]) -> Any:
    """A design matrix as a frame with these column names."""
    import pandas as pd

    if is_sparse(matrix):
        remedy = "To keep it sparse, and take its columns by position, pass its tocsr()."
        require_values(matrix.shape[0] * matrix.shape[1], "This design matrix", remedy)
        matrix = matrix.toarray()
    return pd.DataFrame(np.asarray(matrix), columns=list(names), copy=False)


def _from_formulaic(matrix: Any) -> Any:
    inner = matrix.__wrapped__
    if library(inner) or not matrix.model_spec:
        return inner
    return _named(inner, matrix.model_spec.column_names)


def _from_records(records: Any) -> Any:
    import pandas as pd

    if records.ndim > 1 or any(records.dtype[name].shape for name in records.dtype.names):
        raise ValueError(
            "A structured array must have one dimension, and one value in each field. Convert it "
            "to a data frame."
        )
    return pd.DataFrame({name: records[name] for name in records.dtype.names})


def _from_xarray(value: Any) -> Any:
    if hasattr(value, "data_vars"):
        if len(value.dims) != 1:
            raise ValueError(
                "An xarray Dataset must have one dimension, the samples. Select one variable, "
                "with the samples along its first dimension."
            )
        return value.reset_coords(drop=True).to_dataframe()
    if not getattr(value, "indexes", None) or value.ndim > 2:
        return np.asarray(value)
    converted = value.to_pandas()
    if value.ndim == 2 and value.dims[1] not in value.indexes:
        return converted.add_prefix("x")  # as an array's columns are named
    return converted
