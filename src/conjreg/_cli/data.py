"""Reading the data that the options name."""

import math
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import pandas as pd

from .._base import counted, listing, log
from .._inputs import NO_CODES, DeclaredCodes
from .._inputs.screening import COLUMNS_AT_EACH_END, Ledger
from .._linalg import Mask
from .._linalg.sources import Source
from .._readers import (
    Reader,
    as_number,
    columns_with_levels,
    is_labelled,
    text_columns,
    with_columns,
)

_NAMED = 5  # of the rows that are dropped
_LARGEST = 1e70  # a fit refuses larger values, whose squares could overflow


def codes_of(options: Namespace) -> DeclaredCodes:
    """What --na declares."""
    read = {code: as_number(code) for code in options.na}
    numbers = {each for each in read.values() if each is not None and math.isfinite(each)}
    words = [code for code, number in read.items() if number not in numbers]
    return DeclaredCodes(tuple(sorted(numbers)), tuple(words), guarded=options.numeric_na is None)


def reader_for(
    options: Namespace,
    landmark: str | None,
    reserved: list[str],
    factors: list[str],
    remembered: DeclaredCodes = NO_CODES,
) -> Reader:
    """`remembered` are a saved model's codes, which count as if --na gave them again."""
    numbers = [repr(number).removesuffix(".0") for number in remembered.numbers]
    as_written = [*factors, options.average] if options.average else factors
    claimed = [*reserved, *factors, *filter(None, [options.weights])]
    if options.transpose:  # otherwise the column of --average may well be the row labels
        claimed += as_written
    return Reader(
        options.id,
        options.transpose,
        options.sheet,
        options.samples_sheet,
        options.encoding,
        options.decimal,
        [*options.na, *remembered.words, *numbers],
        options.samples_encoding,
        landmark,
        {name.casefold() for name in claimed},
        {name.casefold() for name in as_written},
    )


def name_of_labels(table: pd.DataFrame) -> list[str]:
    """The name of the row labels, if they have one. An option may give it as that of a column."""
    return [str(table.index.name)] if is_labelled(table) and table.index.name else []


def with_namesakes_as_numbers(table: pd.DataFrame, labels: Collection[str]) -> pd.DataFrame:
    """`labels` are the columns of levels or IDs, which the reader leaves as text.

    It goes by their names in any letter case, since it cannot know the roles. So beside a factor
    "batch", a predictor "BATCH" has come as text too.
    """
    folded = {name.casefold() for name in labels}
    numbers = {}
    for name in text_columns(table) if labels else ():
        if name.casefold() in folded and name not in labels:
            values = table[name].map(lambda cell: as_number(str(cell)), na_action="ignore")
            if values.count() == table[name].count():
                numbers[name] = values.astype(float)
    return with_columns(table, pd.DataFrame(numbers, table.index))


def complete_rows(table: pd.DataFrame) -> Mask:
    """The rows with no missing value. The others are reported."""
    complete, gaps = Gaps.of(table)
    gaps.report()
    return complete


@dataclass(frozen=True)
class Undropped:
    """The rows before --drop-missing, which are those that a spreadsheet's totals cover.

    SUM and AVERAGE skip a gap, as if it held 0 or its column's mean. Each has a ledger.
    """

    ledgers: Sequence[Ledger] = ()

    @classmethod
    def of(
        cls, table: pd.DataFrame, complete: Mask, y: str, numeric: list[str], weights: list[str]
    ) -> "Undropped":
        if not len(table):
            return cls()
        if len(numeric) > 2 * COLUMNS_AT_EACH_END:
            numeric = numeric[:COLUMNS_AT_EACH_END] + numeric[-COLUMNS_AT_EACH_END:]
        cells = table[[y, *numeric]].apply(pd.to_numeric, errors="coerce")
        values = cells.to_numpy(dtype=float, na_value=np.nan)
        known = np.abs(values) < _LARGEST
        with_zeros = np.where(known, values, 0)
        means = with_zeros.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        is_fitted = complete & table[weights].ne(0).all(axis=1).to_numpy(dtype=bool)
        columns, labels = np.arange(len(numeric)), cast(Sequence[Any], table.index)
        return cls(
            [
                Ledger.of(Source(rows[:, 1:]), columns, rows[:, 0], labels, None, is_fitted)
                for rows in (with_zeros, np.where(known, values, means))
            ]
        )

    def __add__(self, later: "Undropped") -> "Undropped":
        both = [a + b for a, b in zip(self.ledgers, later.ledgers, strict=False)]
        return Undropped(both or self.ledgers or later.ledgers)

    def refuse_totals(self) -> None:
        for ledger in self.ledgers:
            ledger.refuse_totals()


def numeric_columns(table: pd.DataFrame, names: list[str], factors: Collection[str]) -> list[str]:
    with_levels = {*columns_with_levels(table[names]), *factors}
    return [name for name in names if name not in with_levels]


@dataclass(frozen=True)
class Gaps:
    """The missing values of a table, or of several parts of one."""

    rows: int = 0
    dropped: int = 0
    first: Sequence[Any] = ()  # the labels of those
    by_column: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, table: pd.DataFrame) -> tuple[Mask, "Gaps"]:
        missing = table.isna().to_numpy()
        dropped: Mask = np.asarray(missing.any(axis=1), dtype=bool)
        counts = Counter(
            dict(zip(table.columns.tolist(), missing.sum(axis=0).tolist(), strict=True))
        )
        first = table.index[dropped][:_NAMED].tolist()
        return ~dropped, cls(len(table), int(dropped.sum()), first, +counts)

    def __add__(self, later: "Gaps") -> "Gaps":
        first, by_column = [*self.first, *later.first][:_NAMED], self.by_column + later.by_column
        return Gaps(self.rows + later.rows, self.dropped + later.dropped, first, by_column)

    def report(self) -> None:
        culprits = listing(name for name, _ in self.by_column.most_common())
        if self.dropped == self.rows:
            raise ValueError(f"Every row has a missing value. Fill in or --drop {culprits}.")
        rows = listing([*self.first, *[None] * (self.dropped - len(self.first))], _NAMED)
        which = f": {rows} (in {culprits})" if self.dropped else ""
        log.info(
            f"dropped {self.dropped:,} of {counted(self.rows, 'row')} with missing values{which}."
        )
