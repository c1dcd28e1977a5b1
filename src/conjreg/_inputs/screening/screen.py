"""What is not data, though it looks like numbers: codes for missing values, and rows of totals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._linalg import Mask
from ..._linalg.sources import Source
from ..columns import Columns
from ..data import Data
from ..declared_codes import Codes, DeclaredCodes, declared
from ..priors import Prior, Reference, ScaledPrior, column_keys
from .missing import (
    Describer,
    Tallies,
    column_tallies,
    first_declared,
    label_of,
    refuse_unread_genotypes,
    tally_of_matrix,
)
from .totals import Ledger

_SAMPLED_KEPT = 2**15  # values of the kept columns


@dataclass(frozen=True)
class Screening:
    """The evidence from some rows. That of several parts adds up, in their order."""

    tallies: Tallies
    ledger: Ledger

    def __add__(self, later: "Screening") -> "Screening":
        return Screening(self.tallies + later.tallies, self.ledger + later.ledger)

    def refuse(self, na: Codes) -> None:
        self.ledger.refuse_totals()
        if declared(na).guarded:
            self.tallies.refuse_codes()


def screened(data: Data, prior: Prior | None, na: Codes, is_part: bool = False) -> Screening:
    """The codes in `na` are refused at once. Without a prior, no column counts as kept."""
    X, columns, rows = data.X, data.columns, data.row_labels
    Y = Source(data.y.reshape(len(data.y), -1))
    in_X = column_describer("X", columns)
    in_y = response_describer([*data.responses] or [data.observations.response])
    numeric, every_response = _numeric(columns), np.ones(Y.shape[1], dtype=bool)

    codes, tallies = declared(na), Tallies()
    if codes.numbers:
        _refuse_declared(codes.numbers, Y, every_response, rows, in_y)
        _refuse_declared(codes.numbers, X, numeric, rows, in_X)
        _refuse_declared_levels(codes.numbers, columns)
    if codes.guarded:
        kept = _kept(prior, columns, X.shape[1])
        covariates = np.flatnonzero(numeric & kept)
        every = len(X) * len(covariates) // _SAMPLED_KEPT + 1
        alone = column_tallies(Y, np.arange(Y.shape[1]), rows, in_y, 1, is_part)
        alone |= column_tallies(X, covariates, rows, in_X, every, is_part)
        tallies = Tallies(alone, tally_of_matrix(X, data.mean, numeric & ~kept, rows, in_X))
    mean = data.mean if data.weights is None else None
    return Screening(tallies, Ledger.of(X, np.flatnonzero(numeric), Y.values[:, 0], rows, mean))


def screen_new_rows(X: Source, columns: Columns, rows: Sequence[Any], codes: DeclaredCodes) -> None:
    """Rows to predict are searched for the model's own codes."""
    describe = column_describer("X_new", columns)
    if codes.numbers:
        _refuse_declared(codes.numbers, X, _numeric(columns), rows, describe)
    if codes.guarded:
        refuse_unread_genotypes(X, rows, describe)


def _numeric(columns: Columns) -> Mask:
    """The columns of the coded X that are not indicators."""
    numeric = np.ones(columns.width, dtype=bool)
    for j in columns.factors:
        numeric[columns.span(j)] = False
    return numeric[1:] if columns.intercept else numeric


def _kept(prior: Prior | None, columns: Columns, width: int) -> Mask:
    """It is right for the columns that are not indicators."""
    kept = np.full(width, isinstance(prior, Reference))
    if isinstance(prior, ScaledPrior) and prior.keep:
        positions = columns.locate(column_keys(prior.keep, "keep"), "keep")
        kept[columns.starts[positions] - columns.intercept] = True
    return kept


def _refuse_declared(
    codes: Sequence[float], X: Source, wanted: Mask, rows: Sequence[Any], describe: Describer
) -> None:
    if place := first_declared(codes, X, wanted):
        i, j = place
        code = X.floats(slice(i, i + 1), slice(j, j + 1))[0, 0]
        raise ValueError(
            f"{describe(j)} has a missing value, {code:g}, in row {label_of(rows, i)!r}. Fill in "
            "the missing values, or drop the rows with any."
        )


def _refuse_declared_levels(codes: Sequence[float], columns: Columns) -> None:
    for j, factor in columns.factors.items():
        for level in factor.levels:
            if level in codes:
                raise ValueError(
                    f"Column {columns.inputs[j]!r} of X has a missing value, {level}. Fill in the "
                    "missing values, or drop the rows with any."
                )


def column_describer(argument: str, columns: Columns) -> Callable[[int], str]:
    def describe(j: int) -> str:
        position = int(np.searchsorted(columns.starts, j + columns.intercept, side="right")) - 1
        label = f"x{position}" if columns.labels is None else columns.labels[position]
        return f"Column {label!r} of {argument}"

    return describe


def response_describer(names: Sequence[str | None]) -> Callable[[int], str]:
    return lambda j: f"y ({names[j]!r})" if names[j] else "y"
