"""From options and files to the keyword arguments of `conjreg.fit`."""

from argparse import Namespace
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from .._inputs import training_data
from .._readers import Reader, is_genotypes, warn_of_row_numbers
from .annotated_files import choose_annotated_columns, is_annotated, read_annotated, with_choice
from .column_choice import ColumnChoice, choose_columns
from .dropped_rows import AllRows, complete_rows, numeric_columns
from .reading import (
    declared_codes,
    factor_words,
    groups_in,
    possible_names,
    reader_for,
    without_level,
)
from .replicates import averaged
from .terms import words_in_terms


def read_fit_arguments(options: Namespace) -> dict[str, Any]:
    """Read the files whole, and return the arguments. With several responses, y is a frame."""
    return read_for_fit(options).arguments


class Reading(NamedTuple):
    """The arguments, with what a further option needs in order to name columns."""

    arguments: dict[str, Any]
    choice: ColumnChoice
    names: list[str]  # of all the files' columns, whatever their role


def read_for_fit(options: Namespace) -> Reading:
    reader = reader_for_fit(options)
    if is_annotated(options.file):
        X = read_annotated(options, reader)
        choice = choose_annotated_columns(options, X)
        chosen = with_choice(options, X, choice)
        of_samples = replace(choice, predictors=list(chosen._covariates))
        arguments = _arguments(options, chosen.samples, of_samples)
        arguments["X"] = replace(chosen, samples=arguments["X"])
        return Reading(arguments, choice, names=[*X.samples.columns, *X._names])
    table, from_sheet = reader.read(options.file, options.samples)
    choice = choose_columns(options, table, from_sheet)
    return Reading(arguments_from_table(options, table, choice), choice, table.columns.tolist())


def reader_for_fit(options: Namespace) -> Reader:
    if options.maf is not None and not is_genotypes(options.file):
        raise ValueError(f"--maf is for a genotype file, and {options.file} is not. Leave it out.")
    in_terms, groups = words_in_terms(options)
    factors = factor_words(options)
    responses = [without_level(word) for word in options.y]
    reserved = possible_names([*options.y, *responses, *options.x, *options.keep, *options.drop])
    return reader_for(
        options,
        landmark=responses[0],
        reserved=reserved + in_terms,
        factors=factors + groups,
        factor_patterns=factors,
    )


def arguments_from_table(
    options: Namespace, table: pd.DataFrame, choice: ColumnChoice
) -> dict[str, Any]:
    """Drop and average the table's rows as the options ask, and return the arguments."""
    table = choice.with_numbers_restored(table)
    codes = declared_codes(options)
    needed = choice.columns
    for name in choice.average, choice.loo_by:
        if name in table.columns and name not in needed:
            needed.append(str(name))

    if options.drop_missing:
        # --missing mean has its own ways with the responses and the shrunk columns.
        spared = {*choice.responses, *choice.shrunk} if options.missing == "mean" else set()
        complete = complete_rows(table[[name for name in needed if name not in spared]])
        if not complete.all():
            numeric = numeric_columns(table, choice.predictors, choice.factors)
            all_rows = AllRows.of(table, complete, choice.responses[0], numeric, choice.weights)
            all_rows.refuse_totals()
        table = table[complete]

    if choice.average:
        with_levels = {*choice.factors, *choice.chosen_levels}
        if choice.loo_by and choice.loo_by not in choice.predictors:
            with_levels.add(choice.loo_by)
        means = averaged(table[needed], choice.average, with_levels, choice.weights)
        # A mean would hide a missing code such as -9, so the rows are checked as they were read.
        X, y, weights = choice.split(table)
        if options.family == "survival" and y.ndim == 2:
            y = y.iloc[:, 0]  # The events may be words.
        several = y.ndim == 2
        training_data(
            X, y, weights, choice.prior, options.intercept, several, codes, options.missing
        )
        table = means

    return _arguments(options, table, choice)


def _arguments(options: Namespace, table: pd.DataFrame, choice: ColumnChoice) -> dict[str, Any]:
    X, y, weights = choice.split(table)
    warn_of_row_numbers(X, but=choice.claimed)
    # Only `fit` has --loo-by, and the other commands' functions take no such argument.
    by = {"by": groups_in(table, choice.loo_by)} if choice.loo_by else {}
    return {
        **by,
        "X": X,
        "y": y,
        "prior": choice.prior,
        "intercept": options.intercept,
        "weights": weights,
        "missing": options.missing,
        "na": declared_codes(options),
    }
