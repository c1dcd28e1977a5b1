"""What `missing` does: it finds the rows to drop, or fills each shrunk column with its mean."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base import in_terms, option
from .._linalg import Array, Mask
from .._linalg.sources import GapCodes, Source, filled, observed, rows_with_gaps
from .annotated import Annotated, covariates_of
from .arguments import is_frame
from .columns import Columns
from .declared_codes import DeclaredCodes
from .priors import Prior
from .specification import resolve

TREATMENTS = "mean", "drop"


def checked_missing(missing: object, default: str | None = None) -> str | None:
    if missing is None:
        return default
    if not isinstance(missing, str) or missing not in TREATMENTS:
        raise ValueError(f"missing must be 'mean', 'drop' or None; got {missing!r}.")
    return missing


def is_missing(values: Array, codes: DeclaredCodes) -> Mask:
    return np.asarray(np.isnan(values) | np.isin(values, codes.in_either_precision))


def incomplete_rows(X: Any, codes: DeclaredCodes) -> Mask:
    """The rows of a frame, a `Source` or an `Annotated` that have a missing value."""
    if is_frame(X):
        lacking = X.isna().to_numpy().any(axis=1)
        if codes.numbers:
            lacking |= X.isin(codes.in_either_precision).to_numpy(bool).any(axis=1)
        return np.asarray(lacking, dtype=bool)
    source = X._source if isinstance(X, Annotated) else X
    has_own_code = isinstance(X, Annotated) and X._missing_code is not None
    may_have_codes = np.full(source.shape[1], not has_own_code)
    lacking = rows_with_gaps(source, gap_codes(X, may_have_codes, codes))
    return lacking | incomplete_rows(covariates_of(X), codes) if source is not X else lacking


def gap_codes(X: Any, numeric: Mask, codes: DeclaredCodes) -> GapCodes:
    """The codes that mark gaps in the coded X. Only its `numeric` columns can have any."""
    source = X._source if isinstance(X, Annotated) else X
    if 0 in codes.numbers and isinstance(source, Source) and source.is_sparse:
        raise ValueError(
            f"{option('na')} cannot make 0 a missing value in a sparse matrix, which does not "
            "store its zeros. Store NaN for the missing values, or make the matrix dense."
        )
    found = dict.fromkeys(codes.numbers, numeric)
    if isinstance(X, Annotated) and X._missing_code is not None:
        in_matrix = np.arange(len(numeric)) >= len(numeric) - source.shape[1]
        found[X._missing_code] = in_matrix | found.get(X._missing_code, False)
    return found


def without_coded_levels(X: Any, codes: DeclaredCodes) -> Any:
    """X with NaN for each declared code in its categorical columns, so that none is a level."""
    if isinstance(X, Annotated):
        return replace(X, samples=without_coded_levels(X.samples, codes))
    if not (codes.numbers and is_frame(X)):
        return X
    X = X.copy(deep=False)
    for j, dtype in enumerate(X.dtypes):
        coded = [level for level in getattr(dtype, "categories", ()) if level in codes.numbers]
        if coded:
            X.isetitem(j, X.iloc[:, j].cat.remove_categories(coded))
    return X


def with_gaps_filled(
    X: Source, columns: Columns, codes: GapCodes, prior: Prior | None
) -> tuple[Source, Columns, int]:
    """The coded X filled in, columns that know the fill values, and the number of values filled.

    Columns that have no fill values yet learn them from these rows, under this prior.
    """
    mean, gaps = observed(X, codes)
    if columns.fill is None:
        assert prior is not None
        resolved = resolve(prior, columns)
        is_never_filled = resolved.flat.copy()
        for term in resolved.random_terms:
            is_never_filled[term.span] = True
        fill = np.where(is_never_filled[columns.first_slope :], np.nan, mean)
        columns = replace(columns, fill=fill)
    assert columns.fill is not None
    # A factor's missing level is a gap in each of its indicators, and counts once.
    count = int(gaps[columns.coded_starts].sum())
    return (filled(X, columns.fill, codes) if gaps.any() else X), columns, count


def remedy_in_training(columns: Columns) -> str:
    """What else can be done about a missing value that is left in the rows of a fit."""
    if columns.missing == "mean":
        return in_terms(
            "A kept column is never filled; a weight of 0 leaves a row out.",
            "A kept column is never filled.",
        )
    return in_terms(
        'missing="drop" does that; missing="mean" drops only the rows without y, and fills in each '
        "shrunk column with its mean.",
        "--missing mean drops only the rows without y, and fills in each shrunk column with its "
        "mean.",
    )


def remedy_in_new_rows(columns: Columns) -> str:
    if columns.missing == "mean":
        return "A kept column is never filled."
    fill = in_terms('missing="mean"', "--missing mean")
    return f"A model that was fitted with {fill} fills in its shrunk columns."
