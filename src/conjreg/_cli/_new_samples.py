"""From options and files to rows for a saved model."""

from argparse import Namespace
from collections.abc import Collection
from typing import Any, NamedTuple

import pandas as pd

from .._fitted import AnyFitted
from .._many import Posteriors
from .._reader._cells import text_columns
from .._reader._labels import are_words, as_labels, is_labelled
from .._reader._names import find_column, match, matcher
from .._series import named_like_labels
from .._wording import counted, listing, log
from ._data import complete_rows, reader_for


class NewSamples(NamedTuple):
    X: pd.DataFrame
    weights: "pd.Series[Any] | None"
    observed: pd.DataFrame  # those of the responses that the file has, under the model's names
    labels: "pd.Index[Any]"  # the rows' own, or their numbers from 1


def new_samples(
    options: Namespace, fitted: AnyFitted | Posteriors, needs_y: bool = False
) -> NewSamples:
    columns = fitted._columns
    inputs = list(columns.inputs)
    factors = [inputs[j] for j in columns.factors]
    wanted = fitted.responses if isinstance(fitted, Posteriors) else [fitted.response or "y"]
    reader = reader_for(options, next(iter(inputs), None), [*inputs, *wanted], factors)
    table, _ = reader.read(options.file, options.samples)
    names = table.columns.tolist()
    responses = {spelt: name for name in wanted if (spelt := match(name, names))}
    if needs_y and (absent := [name for name in wanted if name not in responses.values()]):
        raise ValueError(f"The file lacks the response {listing(absent)}. It has {listing(names)}.")
    weights = [find_column(options.weights, names, "--weights")] if options.weights else []
    if columns.labels is None and not set(inputs) <= set(names):
        found = [name for name in names if name not in responses and name not in weights]
        log.info("the model was fitted without column names, so they are matched by position.")
    else:
        found = _spelt_as_in(inputs, names)
        responses = {name: responses[name] for name in responses if name not in found}
    labels = table.index if is_labelled(table) else _labels(table, {*found, *weights, *responses})
    if options.drop_missing:
        complete = complete_rows(table[found + weights + list(responses) * needs_y])
        table, labels = table[complete], labels[complete]
    observed = table[list(responses)].rename(columns=responses)
    return NewSamples(
        table[found] if columns.labels is None else table[found].set_axis(inputs, axis=1),
        table[weights[0]] if weights else None,
        observed if needs_y else observed.apply(_observed),
        labels.rename(labels.name or "sample"),
    )


def _spelt_as_in(wanted: list[str], names: list[str]) -> list[str]:
    """The file's spelling of each of the model's columns."""
    exact, find = set(names), matcher(list(set(names).difference(wanted)))
    found = [name if name in exact else find(name) for name in wanted]
    if absent := [name for name, spelt in zip(wanted, found, strict=True) if spelt is None]:
        raise ValueError(
            f"The file lacks {len(absent):,} of the model's {counted(len(wanted), 'column')}: "
            f"{listing(absent)}. It has {listing(names)}. Give --transpose and --samples as for "
            "fit, if the new samples are laid out in the same way."
        )
    return list(map(str, found))


def _labels(table: pd.DataFrame, used: Collection[str]) -> "pd.Index[Any]":
    """For rows without labels: a column that the model has no use for may still tell them apart."""
    spare = [name for name in table.columns.tolist() if name not in used]
    words = [
        name for name in text_columns(table[spare]) if len(table) > 1 and are_words(table[name])
    ]
    first = set(table.columns[:1]).intersection(spare)
    for name in [*(spare[j] for j in named_like_labels(spare)), *words, *first]:
        if table[name].dtype.kind != "f" or (table[name] % 1 == 0).all():
            log.info(f"row labels are from column {name!r}.")
            return pd.Index(as_labels(table[name]), name=name)
    return pd.RangeIndex(1, len(table) + 1, name="row")


def _observed(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Predictions do not need these, so a word among them is only reported."""
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if words := column[numbers.isna() & column.notna()].unique().tolist():
        log.warning(f"{column.name!r} is taken as not observed where it has {listing(words)}.")
    return numbers
