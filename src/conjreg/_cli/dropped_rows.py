"""`--drop-missing`: which rows go, what is said of them, and the totals that they could hide."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import pandas as pd

from .._base import counted, listing, log
from .._inputs.screening import COLUMNS_AT_EACH_END, Ledger
from .._linalg import Mask
from .._linalg.sources import Source
from .._readers import columns_with_levels

_ROWS_NAMED = 5  # The note names this many of the rows that are dropped.
_LARGEST_VALUE = 1e70  # A fit refuses larger values, whose squares could overflow.


def complete_rows(table: pd.DataFrame) -> Mask:
    """Mark the rows that have no missing value, and report the others."""
    complete, gaps = find_gaps(table)
    gaps.report()
    return complete


def find_gaps(table: pd.DataFrame) -> tuple[Mask, "Gaps"]:
    """Mark the rows that have no missing value, and count the gaps in the others."""
    missing = table.isna().to_numpy()
    dropped: Mask = np.asarray(missing.any(axis=1), dtype=bool)
    counts = zip(table.columns.tolist(), missing.sum(axis=0).tolist(), strict=True)
    gaps = Gaps(
        rows=len(table),
        dropped=int(dropped.sum()),
        first_labels=table.index[dropped][:_ROWS_NAMED].tolist(),
        by_column=Counter({name: count for name, count in counts if count}),
    )
    return ~dropped, gaps


@dataclass(frozen=True)
class Gaps:
    """The missing values of a table. Those of a long file's parts are added in order."""

    rows: int = 0
    dropped: int = 0
    first_labels: Sequence[Any] = ()  # These name the first few rows that are dropped.
    by_column: Counter[str] = field(default_factory=Counter)

    def __add__(self, later: "Gaps") -> "Gaps":
        return Gaps(
            rows=self.rows + later.rows,
            dropped=self.dropped + later.dropped,
            first_labels=[*self.first_labels, *later.first_labels][:_ROWS_NAMED],
            by_column=self.by_column + later.by_column,
        )

    def report(self) -> None:
        """Say which rows are dropped, or refuse the table if none would be left."""
        columns = listing(name for name, _ in self.by_column.most_common())
        if self.dropped == self.rows:
            raise ValueError(f"Every row has a missing value. Fill in or --drop {columns}.")
        note = f"dropped {self.dropped:,} of {counted(self.rows, 'row')} with missing values"
        if self.dropped:
            rows = listing(self.first_labels, _ROWS_NAMED)
            if self.dropped > _ROWS_NAMED:
                rows += f" and {self.dropped - _ROWS_NAMED:,} more"
            note += f": {rows} (in {columns})"
        log.info(f"{note}.")


@dataclass(frozen=True)
class AllRows:
    """Ledgers of the rows before any is dropped, in which to look for a row of totals.

    A spreadsheet's totals cover the dropped rows too, so the fit would no longer recognise them.
    SUM skips a gap as if it held 0, and AVERAGE as if it held its column's mean. There is a
    ledger for each of those two fillings, or none if there are no rows.
    """

    ledgers: Sequence[Ledger] = ()

    @classmethod
    def of(
        cls, table: pd.DataFrame, complete: Mask, y: str, numeric: list[str], weights: list[str]
    ) -> "AllRows":
        """`y`, `numeric` and `weights` name the response, the numeric predictors and weights."""
        if not len(table):
            return cls()
        if len(numeric) > 2 * COLUMNS_AT_EACH_END:  # A ledger would read no others.
            numeric = numeric[:COLUMNS_AT_EACH_END] + numeric[-COLUMNS_AT_EACH_END:]
        cells = table[[y, *numeric]].apply(pd.to_numeric, errors="coerce")
        values = cells.to_numpy(dtype=float, na_value=np.nan)
        known = np.abs(values) < _LARGEST_VALUE
        with_zeros = np.where(known, values, 0)
        means = with_zeros.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        with_means = np.where(known, values, means)
        has_weight = table[weights].ne(0).all(axis=1).to_numpy(dtype=bool)
        ledgers = [
            Ledger.of(
                X=Source(filled[:, 1:]),
                numeric=np.arange(len(numeric)),
                y=filled[:, 0],
                labels=cast(Sequence[Any], table.index),
                mean=None,
                is_fitted=complete & has_weight,
            )
            for filled in (with_zeros, with_means)
        ]
        return cls(ledgers)

    def __add__(self, later: "AllRows") -> "AllRows":
        if not self.ledgers:
            return later
        if not later.ledgers:
            return self
        return AllRows([a + b for a, b in zip(self.ledgers, later.ledgers, strict=True)])

    def refuse_totals(self) -> None:
        for ledger in self.ledgers:
            ledger.refuse_totals()


def numeric_columns(table: pd.DataFrame, names: list[str], factors: Collection[str]) -> list[str]:
    """Return those of the named columns that are neither text nor among the factors."""
    with_levels = {*columns_with_levels(table[names]), *factors}
    return [name for name in names if name not in with_levels]
