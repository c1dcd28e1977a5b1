"""`conjreg fit`: read a file, whole or in parts, and fit the model that suits its response."""

from argparse import Namespace
from typing import Any

import pandas as pd

from .._base import log
from .._inputs import (
    Patterned,
    Prior,
    has_terms,
    is_all_words,
    many_data,
    refuse_terms_in_parts,
    training_data,
)
from .._readers import STANDARD_INPUT, Long, warn_of_row_numbers
from .._reduction import Training, scattered
from .._results import Posterior, Posteriors, fit_data, fit_many_data
from . import outcome_commands
from .annotated_files import is_annotated
from .column_choice import ColumnChoice, choose_columns
from .fit_arguments import arguments_from_table, read_fit_arguments, reader_for_fit
from .fit_report import report_fit
from .many_report import report_many
from .streaming import Workers, cluster, summarise_in_parts

# A fit of more multiplications than this takes a few seconds, and is announced.
_LONG_FIT = 1e11


def fit(options: Namespace) -> int:
    if options.moderate and (not options.reference or options.components or options.noise_df):
        raise ValueError(
            "--moderate is for --reference only, and cannot go with --components or a noise prior. "
            "Give just --reference, or leave --moderate out."
        )
    with cluster(options.scheduler) as workers:
        if _needs_all_rows(options):
            _fit_rows(options, read_fit_arguments(options), workers)
        else:
            _fit_table(options, workers)
    return 0


def _needs_all_rows(options: Namespace) -> bool:
    """Whether the options alone rule out reading the file in parts."""
    return bool(
        is_annotated(options.file)
        or options.samples
        or options.average
        or options.missing
        or options.random
        or options.loo
        or options.family not in (None, "normal")
    )


def _fit_table(options: Namespace, workers: Workers | None) -> None:
    """Fit a table, in parts if it is long and its model allows that."""
    # The head of a file that is not long is the whole table.
    table, long_file = reader_for_fit(options).read_head(options.file)
    choice = choose_columns(options, table)
    if long_file:
        if not (has_terms(choice.prior, choice.predictors) or _has_classes(table, choice)):
            _fit_in_parts(options, long_file, choice, table, workers)
            return
        if options.file == STANDARD_INPUT:
            raise ValueError(
                "This model needs all of the rows at once, and standard input cannot be read "
                "again for that. Give --loo, which reads it whole, or give a file."
            )
        table, _ = reader_for_fit(options).read(options.file, None)
    arguments = arguments_from_table(options, table, choice)
    del table  # The arguments may be copies, and the fit needs the room.
    _fit_rows(options, arguments, workers)


def _fit_in_parts(
    options: Namespace,
    long_file: Long,
    choice: ColumnChoice,
    head: pd.DataFrame,
    workers: Workers | None,
) -> None:
    head = choice.with_numbers_restored(head)
    warn_of_row_numbers(head[choice.predictors], but=choice.claimed)
    statistics = summarise_in_parts(options, long_file, choice, head, workers)
    fitted = _fitted(statistics, choice.prior, options.moderate)
    if options.loo is None:
        log.info(
            "there is no leave-one-out, since the file was read in parts. Give --loo to read it "
            "whole."
        )
    report_fit(fitted, options)


def _fit_rows(options: Namespace, arguments: dict[str, Any], workers: Workers | None) -> None:
    """Fit rows that are all at hand, given as the arguments of `conjreg.fit`."""
    family = outcome_commands.family_to_fit(options, arguments)
    if family != "normal":
        outcome_commands.fit(options, arguments, family)
        return
    prior = arguments["prior"]
    data = many_data(**arguments) if arguments["y"].ndim == 2 else training_data(**arguments)
    if isinstance(data, Patterned):
        if workers:
            raise ValueError(
                "--scheduler cannot take responses that are missing in different rows. Leave it "
                "out, or give --drop-missing in place of --missing."
            )
        report_many(fit_many_data(data, prior, options.moderate), options, data)
        return

    n, p = data.observations.used, data.columns.count
    if n * p * min(n, p) > _LONG_FIT:
        log.info(f"fitting {n:,} rows and {p:,} columns ...")
    training: Training = data
    if workers:
        refuse_terms_in_parts(prior, data.columns.needed)
        training = scattered(data.with_whole_values(prior), workers.threads)
    report_fit(_fitted(training, prior, options.moderate), options, data)


def _fitted(training: Training, prior: Prior, moderate: bool) -> Posterior | Posteriors:
    if training.responses:
        return fit_many_data(training, prior, moderate)
    if moderate:
        raise ValueError("--moderate learns from many responses. Give all of them to --y.")
    return fit_data(training, prior)


def _has_classes(head: pd.DataFrame, choice: ColumnChoice) -> bool:
    """Whether the response is a class, though the first rows may show only one."""
    y = head[choice.responses[0]]
    is_words = isinstance(y.dtype, pd.CategoricalDtype) or is_all_words(y)
    return bool(choice.chosen_levels) or (is_words and len(choice.responses) == 1)
