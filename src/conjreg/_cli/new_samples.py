"""Reading rows for a saved model, which predicts them, leaves them out or adds them."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base import listing, log
from .._inputs import (
    Annotated,
    class_name,
    coded_as,
    incomplete_rows,
    like_the_fit,
    more_data,
    new_rows,
    treatment_of_more,
    with_labels_as_column,
)
from .._inputs.frames import named_like_labels
from .._linalg import Index
from .._readers import (
    Reader,
    are_words,
    as_labels,
    is_labelled,
    text_columns,
    with_columns,
)
from .._results import AnyFit, OutcomePosterior, Posteriors
from .annotated_files import is_annotated, read_annotated
from .dropped_rows import AllRows, complete_rows, numeric_columns
from .model_columns import FileColumns, find_model_columns
from .reading import (
    declared_codes,
    groups_in,
    name_of_labels,
    reader_for,
    with_namesakes_as_numbers,
)
from .replicates import averaged
from .saved_models import response_names


@dataclass(frozen=True)
class NewSamples:
    """A file's rows, with their columns under the model's names."""

    X: pd.DataFrame | Annotated
    weights: "pd.Series[Any] | None"
    observed: pd.DataFrame  # Those of the responses that the file has, which may be none.
    labels: "pd.Index[Any]"  # The rows' own labels, or else their numbers from 1.
    groups: "pd.Series[Any] | None" = None  # The column of --loo-by.

    @property
    def labelled_X(self) -> pd.DataFrame | Annotated:
        return self.X.set_axis(self.labels) if isinstance(self.X, pd.DataFrame) else self.X

    @property
    def has_observed(self) -> bool:
        return self.observed.shape[1] > 0


def read_new_samples(
    options: Namespace,
    fitted: AnyFit | Posteriors,
    needs_y: bool = False,
    all_responses: Sequence[str] = (),
) -> NewSamples:
    """Read the FILE, and drop and average its rows as the options ask.

    `all_responses` are the saved model's, if `fitted` is the one that --y chose from them.
    """
    reader, columns = _reader(options, fitted), fitted._columns
    treatment_of_more(columns, options.missing)  # This refuses what the model cannot do.
    if not is_annotated(options.file):
        table, _ = reader.read(options.file, options.samples)
        table = with_labels_as_column(table, columns.grouping)
        found = find_model_columns(options, fitted, table, list(columns.needed), all_responses)
        return _from_table(options, fitted, table, found, needs_y)[0]
    layer = columns.annotation.layer if columns.annotation else None
    X = like_the_fit(read_annotated(options, reader, layer), columns, "X_new")
    if _drops_incomplete(options):
        X = X._only(np.flatnonzero(~incomplete_rows(X, fitted._observations.codes)))
    found = find_model_columns(options, fitted, X.samples, list(X._covariates), all_responses)
    new, rows = _from_table(options, fitted, X.samples, found, needs_y)
    return replace(new, X=replace(X._only(rows), samples=new.X))


def _from_table(
    options: Namespace,
    fitted: AnyFit | Posteriors,
    table: pd.DataFrame,
    found: FileColumns,
    needs_y: bool,
) -> tuple[NewSamples, Index]:
    """Return the samples in a table, and the positions of the rows that they came from."""
    predictors, responses = list(found.predictors.values()), list(found.responses)
    absent = sorted(set(response_names(fitted)).difference(found.responses.values()))
    if needs_y and absent:
        has = f"It has {listing(table.columns)}" if table.shape[1] else "Give --samples"
        raise ValueError(f"The file lacks the response {listing(absent)}. {has}.")
    factors = {found.predictors[name] for name in fitted._columns.with_levels}
    factors.update(set(found.loo_by).difference(predictors))
    table = with_namesakes_as_numbers(table, {*factors, *found.average, *name_of_labels(table)})
    classes = fitted._observations.classes
    is_censored = isinstance(fitted, OutcomePosterior) and fitted.family == "survival"
    if not needs_y and not is_censored:
        table = with_columns(table, table[responses].apply(_as_observed, classes=classes))
    if classes or is_censored:  # These are never averaged, even if they are written as numbers.
        factors.update(responses)

    id_column = [name for name in [*found.average, *found.loo_by] if name in table.columns]
    needed = list(dict.fromkeys([*predictors, *found.weights, *id_column]))
    if is_labelled(table) or found.average:
        labels = table.index
    else:
        members = [found.predictors[name] for name in _in_pedigrees(fitted)]
        labels = _stand_in_labels(table, used={*needed, *responses}, ids=members)

    rows = np.arange(len(table))
    if options.drop_missing or _drops_incomplete(options):
        checked = needed + responses if needs_y else needed
        if options.missing != "drop":
            spared = {found.predictors.get(name) for name in fitted._columns.filled}
            checked = [name for name in checked if name not in spared]
        complete = complete_rows(table[checked])
        if options.command == "update" and not complete.all():
            numeric = numeric_columns(table, predictors, factors)
            AllRows.of(table, complete, responses[0], numeric, found.weights).refuse_totals()
        table = table[complete]
        labels, rows = labels[complete], rows[complete]

    if not found.average:
        return _samples(table, found, labels), rows
    means = averaged(table[needed + responses], found.average[0], factors, found.weights)
    _check_before_averaging(options, _samples(table, found, labels), fitted)
    return _samples(means, found, means.index), rows


def _samples(table: pd.DataFrame, found: FileColumns, labels: "pd.Index[Any]") -> NewSamples:
    """Take the columns that were `found` from the table, under the model's names."""
    return NewSamples(
        X=table[list(found.predictors.values())].set_axis(list(found.predictors), axis=1),
        weights=table[found.weights[0]] if found.weights else None,
        observed=table[list(found.responses)].rename(columns=found.responses),
        labels=labels.rename(labels.name or "sample"),
        groups=groups_in(table, found.loo_by[0] if found.loo_by else None),
    )


def _drops_incomplete(options: Namespace) -> bool:
    """Whether --missing drop is for the reader to do. An update takes it as an argument."""
    return bool(options.missing == "drop" and options.command != "update")


def _reader(options: Namespace, fitted: AnyFit | Posteriors) -> Reader:
    inputs = list(fitted._columns.needed)
    return reader_for(
        options,
        landmark=inputs[0] if inputs else None,
        reserved=[*inputs, *response_names(fitted)],
        factors=fitted._columns.with_levels,
        remembered=fitted._observations.codes,
    )


def _check_before_averaging(options: Namespace, rows: NewSamples, fitted: Any) -> None:
    """Check the rows as they were read, since a mean would hide a missing code such as -9."""
    if options.command == "update":
        more_data(
            rows.X,
            coded_as(rows.observed, fitted._observations.classes),
            rows.weights,
            fitted._columns,
            several=True,
            na=fitted._observations.codes.plus(declared_codes(options)),
            prior=fitted.prior,
            missing=options.missing,
        )
    elif options.command == "predict":
        new_rows(rows.X, rows.weights, fitted._columns, fitted._observations.codes)


def _in_pedigrees(fitted: AnyFit | Posteriors) -> list[str]:
    """The columns that are random terms with a matrix, whose levels are often the rows' IDs."""
    columns = fitted._columns
    return [
        columns.inputs[j]
        for j, factor in columns.factors.items()
        if factor.is_random and not factor.is_open and j not in columns.interactions
    ]


def _stand_in_labels(table: pd.DataFrame, used: Collection[str], ids: list[str]) -> "pd.Index[Any]":
    """Label rows that have no labels by a column that the model does not use, or by number.

    The best column is one that is named like labels, then one of words, then one of the model's
    own `ids` that tells the rows apart, and then the file's first. A column with fractions holds
    measurements, and will not do.
    """
    spare = [name for name in table.columns.tolist() if name not in used]
    candidates = [spare[j] for j in named_like_labels(spare)]
    if len(table) > 1:
        candidates += [name for name in text_columns(table[spare]) if are_words(table[name])]
    candidates += [name for name in ids if table[name].is_unique]
    candidates += [name for name in table.columns[:1] if name not in used]
    for name in candidates:
        has_fractions = table[name].dtype.kind == "f" and not (table[name] % 1 == 0).all()
        if not has_fractions:
            log.info(f"row labels are from column {name!r}.")
            return pd.Index(as_labels(table[name]), name=name)
    return pd.RangeIndex(1, len(table) + 1, name="row")


def _as_observed(column: "pd.Series[Any]", classes: Sequence[str]) -> "pd.Series[Any]":
    """Read a response as numbers or classes. Predictions do not need it, so a slip is only told."""
    if classes:
        names = column.map(class_name, na_action="ignore").astype(object)
        observed = names.where(names.isin(classes))
    else:
        observed = pd.to_numeric(column, errors="coerce").astype(float)
    others = column[observed.isna() & column.notna()].unique().tolist()
    if others:
        log.warning(f"{column.name!r} is taken as not observed where it has {listing(others)}.")
    return observed
