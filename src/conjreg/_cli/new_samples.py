"""From options and files to rows for a saved model."""

from argparse import Namespace
from collections.abc import Collection
from typing import Any, NamedTuple

import pandas as pd

from .._base import counted, listing, log
from .._inputs import more_data, new_rows
from .._inputs.frames import named_like_labels
from .._readers import (
    are_words,
    as_labels,
    find_column,
    is_labelled,
    spellings,
    text_columns,
    with_columns,
)
from .._results import AnyResult, Posteriors
from .data import (
    Undropped,
    codes_of,
    complete_rows,
    name_of_labels,
    numeric_columns,
    reader_for,
    with_namesakes_as_numbers,
)
from .replicates import averaged
from .saved_models import other_responses, response_names


class NewSamples(NamedTuple):
    X: pd.DataFrame
    weights: "pd.Series[Any] | None"
    observed: pd.DataFrame  # those of the responses that the file has, under the model's names
    labels: "pd.Index[Any]"  # the rows' own, or their numbers from 1


class _Found(NamedTuple):
    """The file's own name for the column of each role."""

    predictors: list[str]
    responses: dict[str, str]  # from the file's names to the model's
    weights: list[str]  # one, or none
    average: list[str]  # likewise


def new_samples(
    options: Namespace, fitted: AnyResult | Posteriors, needs_y: bool = False
) -> NewSamples:
    columns = fitted._columns
    inputs, wanted = list(columns.inputs), response_names(fitted)
    factors = [inputs[j] for j in columns.factors]
    reader = reader_for(
        options, next(iter(inputs), None), [*inputs, *wanted], factors, fitted._observations.codes
    )
    table, _ = reader.read(options.file, options.samples)
    found = _find(options, fitted, table)
    responses = list(found.responses)
    if needs_y and (absent := sorted(set(wanted).difference(found.responses.values()))):
        raise ValueError(
            f"The file lacks the response {listing(absent)}. It has {listing(table.columns)}."
        )
    levels = {found.predictors[j] for j in columns.factors}
    table = with_namesakes_as_numbers(table, {*levels, *found.average, *name_of_labels(table)})
    if not needs_y:
        table = with_columns(table, table[responses].apply(_observed))

    by_column = [name for name in found.average if name in table.columns]
    needed = list(dict.fromkeys([*found.predictors, *found.weights, *by_column]))
    labels = table.index
    if not (is_labelled(table) or found.average):
        labels = _labels(table, {*needed, *responses})
    if options.drop_missing:
        complete = complete_rows(table[needed + responses if needs_y else needed])
        if options.command == "update" and not complete.all():
            numeric = numeric_columns(table, found.predictors, levels)
            Undropped.of(table, complete, responses[0], numeric, found.weights).refuse_totals()
        table, labels = table[complete], labels[complete]
    if found.average:
        means = averaged(table[needed + responses], found.average[0], levels, found.weights)
        _check_as_read(options, _arranged(table, found, inputs, labels), fitted)
        table, labels = means, means.index
    return _arranged(table, found, inputs, labels)


def _arranged(
    table: pd.DataFrame, found: _Found, inputs: list[str], labels: "pd.Index[Any]"
) -> NewSamples:
    return NewSamples(
        table[found.predictors].set_axis(inputs, axis=1),
        table[found.weights[0]] if found.weights else None,
        table[list(found.responses)].rename(columns=found.responses),
        labels.rename(labels.name or "sample"),
    )


def _check_as_read(options: Namespace, rows: NewSamples, fitted: Any) -> None:
    """Before they are averaged, since a mean would hide a missing code such as -9."""
    if options.command == "update":
        more_data(
            rows.X,
            rows.observed,
            rows.weights,
            fitted._columns,
            several=True,
            na=fitted._observations.codes.plus(codes_of(options)),
            prior=fitted.prior,
        )
    elif options.command == "predict":
        new_rows(rows.X, rows.weights, fitted._columns, fitted._observations.codes)


def _find(options: Namespace, fitted: AnyResult | Posteriors, table: pd.DataFrame) -> _Found:
    """All roles are matched at once, so that no column is taken for one that is spelt like it."""
    inputs, wanted = list(fitted._columns.inputs), response_names(fitted)
    typed = [name for name in (options.weights, options.average) if name]
    names, of_labels = table.columns.tolist(), name_of_labels(table)
    spelt = spellings([*inputs, *wanted, *typed, *other_responses(options)], names + of_labels)

    def column_for(name: str | None, flag: str, among: list[str]) -> list[str]:
        if not name:
            return []
        column = find_column(name, among, flag)
        if name not in spelt:
            raise ValueError(
                f"{flag}: there is no column {name!r}, and {column!r} may be one of the model's. "
                "Give the name exactly as the file has it."
            )
        return [column]

    weights = column_for(options.weights, "--weights", names)
    average = column_for(options.average, "--average", names + of_labels)
    spelt = {name: column for name, column in spelt.items() if column in table.columns}
    absent = [name for name in inputs if name not in spelt]
    responses = {spelt[name]: name for name in wanted if name in spelt}
    if absent and fitted._columns.labels is None:
        log.info("the model was fitted without column names, so they are matched by position.")
        taken = {*responses, *weights, *average}
        predictors = [name for name in names if name not in taken]
        if len(predictors) != len(inputs):
            raise ValueError(
                f"The model has {counted(len(inputs), 'column')}, but the file has "
                f"{len(predictors):,}: {listing(predictors)}. Give just the model's, in order."
            )
    elif absent:
        raise ValueError(
            f"The file lacks {len(absent):,} of the model's {counted(len(inputs), 'column')}: "
            f"{listing(absent)}. It has {listing(names)}. Give --transpose and --samples as for "
            "fit, if the new samples are laid out in the same way."
        )
    else:
        predictors = [spelt[name] for name in inputs]
        # A response without a name is called y, which a predictor may be too.
        for name in set(predictors).intersection(responses):
            del responses[name]
    if set(average).intersection([*predictors, *responses, *weights]):
        raise ValueError(f"--average: the model uses {average[0]!r}. Give a column of sample IDs.")
    return _Found(predictors, responses, weights, average)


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
