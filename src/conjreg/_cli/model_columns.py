"""Finding a saved model's columns among those of a file."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from .._base import counted, listing, log
from .._readers import find_column, spellings
from .._results import AnyFit, Posteriors
from .reading import name_of_labels
from .saved_models import response_names


@dataclass(frozen=True)
class FileColumns:
    """The file's own name for the column of each role."""

    predictors: dict[str, str]  # This maps the model's names, in its order, to the file's.
    responses: dict[str, str]  # This maps the file's names to the model's.
    weights: list[str]  # The column of --weights, or an empty list.
    average: list[str]  # The column of --average, or an empty list.
    loo_by: list[str]  # The column of --loo-by, or an empty list.


def find_model_columns(
    options: Namespace,
    fitted: AnyFit | Posteriors,
    table: pd.DataFrame,
    inputs: list[str],
    all_responses: Sequence[str],
) -> FileColumns:
    """Match all roles at once, so that no column is taken for another that is spelt like it.

    `all_responses` are the saved model's, of which --y may have chosen one.
    """
    wanted_responses = response_names(fitted)
    typed = [name for name in (options.weights, options.average) if name]
    columns = table.columns.tolist()
    columns_and_labels = columns + name_of_labels(table)
    sought = [*inputs, *wanted_responses, *typed, *all_responses]
    in_file = spellings(sought, columns_and_labels)

    def column_for(name: str | None, flag: str, among: list[str]) -> list[str]:
        if not name:
            return []
        column = find_column(name, among, flag)
        if name not in in_file:
            raise ValueError(
                f"{flag}: there is no column {name!r}, and {column!r} may be one of the model's. "
                "Give the name exactly as the file has it."
            )
        return [column]

    weights = column_for(options.weights, "--weights", columns)
    average = column_for(options.average, "--average", columns_and_labels)
    # Unlike those two, the groups may be one of the model's own columns.
    loo_by = [find_column(options.loo_by, columns_and_labels, "--loo-by")] if options.loo_by else []
    column_of = {name: column for name, column in in_file.items() if column in table.columns}
    responses = {column_of[name]: name for name in wanted_responses if name in column_of}
    absent = [name for name in inputs if name not in column_of]
    if not absent:
        predictors = [column_of[name] for name in inputs]
        # A response without a name is called y, which a predictor may be too.
        for name in set(predictors).intersection(responses):
            del responses[name]
    elif fitted._columns.labels is None:
        taken = {*responses, *weights, *average, *loo_by}
        predictors = _by_position(columns, len(inputs), taken)
    else:
        raise ValueError(
            f"The file lacks {len(absent):,} of the model's {counted(len(inputs), 'column')}: "
            f"{listing(absent)}. It has {listing(columns)}. Give --transpose and --samples as for "
            "fit, if the new samples are laid out in the same way."
        )
    if set(average).intersection([*predictors, *responses, *weights]):
        raise ValueError(f"--average: the model uses {average[0]!r}. Give a column of sample IDs.")
    if set(loo_by).intersection(responses):
        raise ValueError(f"--loo-by: {loo_by[0]!r} is the response. Give a column of groups.")
    return FileColumns(
        predictors=dict(zip(inputs, predictors, strict=True)),
        responses=responses,
        weights=weights,
        average=average,
        loo_by=loo_by,
    )


def _by_position(columns: list[str], count: int, taken: Collection[str]) -> list[str]:
    """Take the columns that have no other role as the model's `count` predictors, in order."""
    log.info("the model was fitted without column names, so they are matched by position.")
    predictors = [name for name in columns if name not in taken]
    if len(predictors) != count:
        raise ValueError(
            f"The model has {counted(count, 'column')}, but the file has "
            f"{len(predictors):,}: {listing(predictors)}. Give just the model's, in order."
        )
    return predictors
