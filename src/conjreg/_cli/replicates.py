"""`--average`: the rows that are replicates of one sample become one row."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._base import counted, listing, log
from .._inputs.frames import floats, holds_numbers
from .._linalg import Array, Index
from .._readers import as_label


@dataclass(frozen=True)
class _Samples:
    """Which rows belong to which sample. The samples are in the order of their first rows."""

    labels: "pd.Index[Any]"
    of_row: Index  # Each row's sample, as a position in `labels`.
    first_rows: Index

    @classmethod
    def of(cls, ids: "pd.Series[Any]") -> "_Samples":
        if ids.hasnans:
            row = ids.index[ids.isna()].tolist()[0]
            raise ValueError(
                f"--average: {ids.name!r} is missing in row {row!r}. "
                "Fill it in, or give --drop-missing."
            )
        if ids.dtype.kind == "f" and (ids % 1 != 0).any():
            raise ValueError(
                f"--average: {ids.name!r} holds fractions, so the IDs 1.1 and 1.10 would be one "
                "sample. Give the IDs as a column of text, in the data or in a sample sheet."
            )
        as_text = np.array([as_label(each) for each in ids.tolist()], dtype=object)
        of_row, labels = pd.factorize(as_text)
        _, first_rows = np.unique(of_row, return_index=True)
        return cls(pd.Index(labels, dtype=object, name=ids.name), of_row, first_rows)


def averaged(
    table: pd.DataFrame, by: str, factors: Collection[str], weights: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each sample, with the mean of each column of numbers that is not a factor.

    `by` is the column that gives each row's sample, or the name of the row labels.
    Replicates share one measurement of the response, so their weights are averaged and not added.
    A row of weight 0 is left out, as it is in a fit. A missing value makes its sample's missing.
    """
    for name in weights:
        table = table[_has_weight(table[name])]
    samples = _Samples.of(table[by] if by in table.columns else table.index.to_series())
    table = table.drop(columns=by, errors="ignore")
    dtypes = zip(table.columns.tolist(), table.dtypes.tolist(), strict=True)
    with_levels = [
        name
        for name, dtype in dtypes
        if name in factors or not (dtype.kind in "biuf" or holds_numbers(table[name]))
    ]
    numbers = table.drop(columns=with_levels)
    means = pd.DataFrame(_means(floats(numbers), samples), samples.labels, numbers.columns)
    levels = {name: _shared_value(table[name], samples) for name in with_levels}
    shared = pd.DataFrame(levels, samples.labels)
    log.info(f"averaged {counted(len(table), 'row')} into {counted(len(means), 'sample')}.")
    return pd.concat([means, shared], axis=1).reindex(columns=table.columns)


def _has_weight(weights: "pd.Series[Any]") -> Any:
    """Mark the rows whose weight is not 0. Refuse a negative one, which a mean would hide."""
    numbers = pd.to_numeric(weights, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    negative = weights.index[numbers < 0].tolist()
    if negative:
        raise ValueError(f"--weights: {weights.name!r} is negative in row {listing(negative)}.")
    return numbers != 0


def _means(values: Array, samples: _Samples) -> Array:
    """Average about each sample's first row, so that a value which its rows share stays exact."""
    first = np.nan_to_num(values[samples.first_rows], nan=0, posinf=0, neginf=0)
    sums = np.zeros_like(first)
    with np.errstate(invalid="ignore"):  # Opposite infinities give NaN, which the fit refuses.
        np.add.at(sums, samples.of_row, values - first[samples.of_row])
    means: Array = first + sums / np.bincount(samples.of_row)[:, None]
    return means


def _shared_value(column: "pd.Series[Any]", samples: _Samples) -> "pd.Series[Any]":
    """Return each sample's one level, and refuse a sample whose rows have different ones."""
    by_sample = column.groupby(samples.of_row)
    mixed = np.flatnonzero(by_sample.nunique() > 1)
    if len(mixed):
        values = column[samples.of_row == mixed[0]].dropna().unique().tolist()
        raise ValueError(
            f"--average: {column.name!r} is text or a factor, and has {listing(values)} within the "
            f"sample {samples.labels[mixed[0]]!r}. Correct it, leave it out of the model, or "
            "average by a column that tells those rows apart."
        )
    complete = (by_sample.count() == by_sample.size()).to_numpy()
    return column.iloc[samples.first_rows].set_axis(samples.labels).where(complete)
