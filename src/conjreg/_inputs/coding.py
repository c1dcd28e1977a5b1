"""From paired rows to `Data`: X coded as numbers and filled in, and the values checked."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base import TooLargeError, require_fit
from .._linalg.sources import Source, filled
from .annotated import Annotated, coded_matrix, covariates_of
from .columns import Columns
from .data import Data
from .declared_codes import NO_CODES, Codes, DeclaredCodes, declared
from .missing_values import gap_codes, remedy_in_training, with_gaps_filled, without_coded_levels
from .observations import observations_of
from .priors import Prior
from .rows import Rows
from .screening import column_describer, screen_terms, screened
from .usable_values import check_responses, finite_mean, refuse_responses_in_X


def accepted(data: Data, prior: Prior | None, na: Codes) -> Data:
    """Screen rows that are all at hand, and record the codes that were declared for them."""
    codes = declared(na)
    screened(data, prior, codes).refuse(codes)
    return data if codes is data.observations.codes else data.noting(codes=codes)


def coded_rows(
    rows: Rows,
    columns_of: Callable[[Any], Columns],
    codes: DeclaredCodes = NO_CODES,
    prior: Prior | None = None,
    is_part: bool = False,
) -> Data:
    """Code the rows that a fit uses, fill them in if their columns say so, and check the values."""
    y, weights, labels = rows.y, rows.weights, rows.labels
    require_fit(len(y), rows.X.shape[1] + 1)  # This comes before X is coded.
    given = without_coded_levels(rows.X, codes)
    columns = columns_of(given)
    if columns.factors:
        _require_room_for_levels(len(y), columns)
    if not columns.width:
        raise ValueError("There is nothing to fit: X has no columns, and there is no intercept.")
    X, columns, count = coded(given, columns, codes, prior)
    if columns.has_terms:
        screen_terms(frame_of(given), columns, codes, is_new=False)

    Y = y.reshape(len(y), -1)
    names: Sequence[str | None] = [*rows.responses] or [rows.response]
    remedy = remedy_in_training(columns)
    check_responses(Y, names, labels, is_part, remedy)
    mean = finite_mean(X, weights, labels, column_describer("X", columns), is_part, remedy)
    refuse_responses_in_X(X, Y, names, columns)
    observations = observations_of(rows.response, y, weights, rows.ignored)
    return Data(
        X=X,
        y=y,
        weights=weights,
        mean=mean,
        columns=columns,
        row_labels=labels,
        observations=observations._replace(incomplete=rows.incomplete, filled=count),
        responses=rows.responses,
        groups=rows.groups and rows.groups.checked(labels),
    )


def frame_of(X: Any) -> Any:
    """The part of X that can have factors."""
    return covariates_of(X) if isinstance(X, Annotated) else X


def _require_room_for_levels(rows: int, columns: Columns) -> None:
    """Refuse a fit that its indicators make too large, and name the factor with the most."""
    try:
        require_fit(rows, columns.width)
    except TooLargeError as error:
        j = max(columns.factors, key=lambda j: len(columns.factors[j].levels))
        raise TooLargeError(
            f"{error} The factor {columns.inputs[j]!r} has {len(columns.factors[j].levels):,} "
            "levels, each with a column. Merge some or, if they are row labels, drop it."
        ) from None


def coded(
    given: Any, columns: Columns, codes: DeclaredCodes, prior: Prior | None = None
) -> tuple[Source, Columns, int]:
    """X as numbers, its columns with any fill values learned, and the number of values filled."""
    if isinstance(given, Source):
        X = given
    elif isinstance(given, Annotated):
        X = coded_matrix(given, columns)
    else:
        from .frames import encode

        X = encode(given, columns)
    if columns.missing == "mean":
        return with_gaps_filled(X, columns, gap_codes(given, columns.may_have_codes, codes), prior)
    if isinstance(given, Annotated) and given._missing_code is not None:
        # The code is made to read as NaN, so that it is refused.
        X = filled(
            X, np.full(X.shape[1], np.nan), gap_codes(given, columns.may_have_codes, NO_CODES)
        )
    return X, columns, 0
