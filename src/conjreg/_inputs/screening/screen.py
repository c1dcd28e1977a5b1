"""Running the guards on codes for missing values and on totals, over the rows of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._linalg import Mask
from ..._linalg.sources import Source
from ..columns import Columns
from ..data import Data
from ..declared_codes import Codes, DeclaredCodes, declared
from ..prior_arguments import column_keys
from ..priors import Prior, Reference, ScaledPrior
from .declared import refuse_declared, refuse_declared_levels
from .matrix import refuse_unread_genotypes, tally_of_matrix
from .missing import Tallies, column_tallies
from .places import column_describer, response_describer
from .totals import Ledger

_SAMPLED_KEPT = 2**15  # About so many values of the kept columns are sampled.


@dataclass(frozen=True)
class Screening:
    """The evidence from some rows. That of several parts adds up, in their order."""

    tallies: Tallies
    ledger: Ledger

    def __add__(self, later: "Screening") -> "Screening":
        return Screening(self.tallies + later.tallies, self.ledger + later.ledger)

    def refuse(self, na: Codes) -> None:
        """Raise an error for a row of totals or, unless `na` turns that guard off, for a code."""
        self.ledger.refuse_totals()
        if declared(na).guarded:
            self.tallies.refuse_codes()


def screened(data: Data, prior: Prior | None, na: Codes, is_part: bool = False) -> Screening:
    """Gather the evidence from these rows. Only the codes declared in `na` are refused at once.

    Without a prior, no column counts as kept. If the rows are a part of the data, enough is
    recorded to add their evidence to that of the other parts.
    """
    X, columns, rows = data.X, data.columns, data.row_labels
    Y = Source(data.y.reshape(len(data.y), -1))
    in_X = column_describer("X", columns)
    in_y = response_describer([*data.responses] or [data.observations.response])
    may_have_codes = columns.may_have_codes

    codes = declared(na)
    if codes.numbers:
        refuse_declared(codes, Y, np.ones(Y.shape[1], dtype=bool), rows, in_y)
        if columns.fill is None:  # Otherwise no code is left, though a mean may equal one.
            refuse_declared(codes, X, may_have_codes, rows, in_X)
        refuse_declared_levels(codes.numbers, columns)

    if codes.guarded:
        kept = _kept(prior, columns, X.shape[1])
        covariates = (may_have_codes & kept).nonzero()[0]
        step = len(X) * len(covariates) // _SAMPLED_KEPT + 1
        alone = column_tallies(Y, np.arange(Y.shape[1]), rows, in_y, step=1, is_part=is_part)
        alone |= column_tallies(X, covariates, rows, in_X, step=step, is_part=is_part)
        shrunk = may_have_codes & ~kept
        matrix = tally_of_matrix(X, data.mean, shrunk, rows, in_X, is_part=is_part)
        tallies = Tallies(alone, matrix)
    else:
        tallies = Tallies()

    unweighted_mean = data.mean if data.weights is None else None
    ledger = Ledger.of(X, columns.numeric.nonzero()[0], Y.values[:, 0], rows, unweighted_mean)
    return Screening(tallies, ledger)


def screen_new_rows(X: Source, columns: Columns, rows: Sequence[Any], codes: DeclaredCodes) -> None:
    """Refuse the model's declared codes, and unread genotypes, in rows to predict."""
    describe = column_describer("X_new", columns)
    if codes.numbers and columns.fill is None:
        refuse_declared(codes, X, columns.may_have_codes, rows, describe)
    if codes.guarded:
        refuse_unread_genotypes(X, rows, describe)


def _kept(prior: Prior | None, columns: Columns, width: int) -> Mask:
    """The columns of the coded X that are not shrunk. Its entries for indicators mean nothing."""
    kept = np.full(width, isinstance(prior, Reference))
    if isinstance(prior, ScaledPrior) and prior.keep:
        positions = columns.locate(column_keys(prior.keep, "keep"), "keep")
        kept[columns.coded_starts[positions]] = True
    return kept
