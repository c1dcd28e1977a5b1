"""The rows of a new fit: checked, and coded as numbers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .annotated import Annotated, annotated_columns, named_values, with_covariates
from .arguments import framed_for, in_memory, is_frame, table
from .classes import two_classes
from .coding import accepted, coded_rows
from .columns import Columns
from .data import Data, require_estimable_terms
from .declared_codes import Codes, DeclaredCodes, declared
from .missing_values import checked_missing
from .prior_arguments import require_switch
from .priors import Prior
from .row_groups import named_groups
from .rows import Rows


def training_data(
    X: Any,
    y: Any,
    weights: Any,
    prior: Prior,
    intercept: bool,
    several: bool = False,
    na: Codes = None,
    missing: str | None = None,
    by: Any = None,
) -> Data:
    """The rows of a new fit, checked, coded and screened. With `several`, y is a table.

    One response of two levels is coded as 0 and 1, and the observations record the levels.
    """
    require_prior(prior, intercept)
    codes = declared(na)
    X, y, weights = arguments_of(X, y, weights)
    X = framed_for(prior, X)
    y, classes = (y, ()) if several else two_classes(y)
    X, by = named_groups(X, by, prior)
    rows = Rows.of(X, y, weights, several).grouped(by)
    data = data_of_rows(rows, prior, bool(intercept), codes, treatment_of(X, missing))
    if data.observations.incomplete or data.observations.filled:
        rows.refuse_totals(codes)
    return data.noting(classes=classes) if classes else data


def arguments_of(X: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
    """X as a table, and y and the weights as values, if they were names in its samples' table."""
    X, y, weights = in_memory(X, y, weights)
    X = table(X, "X")
    if not isinstance(X, Annotated):
        return X[:, None] if X.ndim == 1 else X, y, weights
    return X, named_values(X, y, "y"), named_values(X, weights, "weights")


def treatment_of(X: Any, missing: object) -> str | None:
    """`missing` as it was given, or else the default for this kind of X."""
    return checked_missing(missing, X._default_missing if isinstance(X, Annotated) else None)


def data_of_rows(
    rows: Rows, prior: Prior, intercept: bool, codes: DeclaredCodes, missing: str | None
) -> Data:
    """Choose the rows and columns of a new fit, and code and screen them."""

    def with_chosen_columns(rows: Rows) -> Rows:
        return replace(rows, X=rows.X._for_fit(prior)) if isinstance(rows.X, Annotated) else rows

    if isinstance(rows.X, Annotated):
        rows = replace(rows, X=with_covariates(rows.X, prior))
    rows = with_chosen_columns(rows.usable(missing, codes))
    if missing == "drop":
        complete = rows.complete(codes)
        rows = rows if complete is rows else with_chosen_columns(complete)

    def columns_of(X: Any) -> Columns:
        columns = _learned_columns(X, prior, intercept)
        if missing is None and columns.annotation is None:
            return columns
        depends_on_rows = missing == "mean" or columns.annotation is not None
        return replace(
            columns, missing=missing, learned_from=len(rows.y) if depends_on_rows else None
        )

    data = coded_rows(rows, columns_of, codes, prior)
    require_estimable_terms(data)
    return accepted(data, prior, codes)


def _learned_columns(X: Any, prior: Prior, intercept: bool) -> Columns:
    if isinstance(X, Annotated):
        return annotated_columns(X, prior, intercept)
    if not is_frame(X):
        return Columns(X.shape[1], intercept)
    from .frames import learn_columns

    return learn_columns(X, prior, intercept)


def require_prior(prior: Prior, intercept: bool) -> None:
    if not isinstance(prior, Prior):
        raise ValueError(
            "prior must be Shrinkage(...), Factors(...), GPrior(...), NormalGamma(...) or "
            f"Reference(); got {prior!r}."
        )
    require_switch("intercept", intercept)


def checked_data(
    X: Any,
    y: Any,
    weights: Any,
    columns_of: Callable[[Any], Columns],
    several: bool,
    start: int | None = None,
) -> Data:
    """The rows with positive weight, coded as numbers and checked, but not yet screened.

    X is a `table` or a `Source`, and `columns_of` says how its columns are coded. If the rows are
    only a part of the data, `start` is the number of the first.
    """
    rows = Rows.of(X, y, weights, several, start or 0).usable()
    return coded_rows(rows, columns_of, is_part=start is not None)
