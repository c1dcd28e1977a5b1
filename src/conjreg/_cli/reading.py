"""Setting up the reader from the options that every command has for its files."""

import math
from argparse import Namespace
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd

from .._inputs import NO_CODES, DeclaredCodes
from .._readers import (
    Reader,
    as_number,
    as_numbers,
    fitting_any,
    is_h5ad,
    is_labelled,
    text_columns,
    with_columns,
)


def declared_codes(options: Namespace) -> DeclaredCodes:
    """Return the codes for missing values that --na declares, as numbers and as words."""
    numbers, words = set(), []
    for code in dict.fromkeys(options.na):
        number = as_number(code)
        if number is not None and math.isfinite(number):
            numbers.add(number)
        else:
            words.append(code)
    return DeclaredCodes(tuple(sorted(numbers)), tuple(words), guarded=options.guard_codes)


def reader_for(
    options: Namespace,
    landmark: str | None,
    reserved: list[str],
    factors: list[str],
    factor_patterns: Collection[str] = (),
    remembered: DeclaredCodes = NO_CODES,
) -> Reader:
    """Return a reader that knows which columns the command will use.

    `landmark` is a name that marks the header. The `reserved` columns are data, even if they look
    like row labels, and the `factors` stay as they are written, even if they look like numbers.
    So do the columns that fit the `factor_patterns`.
    `remembered` are a saved model's codes, which count as if --na gave them again.
    """
    if options.layer and not is_h5ad(options.file):
        raise ValueError(f"--layer is for an .h5ad file, and {options.file} is not. Leave it out.")
    remembered_numbers = [repr(number).removesuffix(".0") for number in remembered.numbers]
    data_columns = [*reserved, *factors]
    as_written = list(factors)
    if options.weights:
        data_columns.append(options.weights)
    if options.loo_by and options.loo_by.casefold() not in map(str.casefold, data_columns):
        as_written.append(options.loo_by)  # It is no predictor, so its values are only labels.
    if options.loo_by and options.loo_by not in (options.id, options.average):
        data_columns.append(options.loo_by)
    if options.average:
        as_written.append(options.average)
        if options.transpose:  # Otherwise the column of --average may well be the row labels.
            data_columns.append(options.average)
    return Reader(
        id=options.id,
        transpose=options.transpose,
        sheet=options.sheet,
        samples_sheet=options.samples_sheet,
        encoding=options.encoding,
        decimal=options.decimal,
        na=[*options.na, *remembered.words, *remembered_numbers],
        samples_encoding=options.samples_encoding,
        landmark=landmark,
        reserved={name.casefold() for name in data_columns},
        factors={name.casefold() for name in as_written},
        factor_patterns=factor_patterns,
    )


def without_level(word: str) -> str:
    """The column in a word of --factor or --y, which is COLUMN or COLUMN=LEVEL."""
    return word.partition("=")[0] or word


def possible_names(words: Iterable[str]) -> list[str]:
    """List every name that the words could stand for, before the file's own names are known.

    A word with commas may be one name, or several.
    """
    return [name.strip() for word in words for name in (word, *word.split(","))]


def factor_words(options: Namespace) -> list[str]:
    """The names and patterns that --factor may mean. A name may itself have an equals sign."""
    return [*options.factor, *possible_names(map(without_level, options.factor))]


def name_of_labels(table: pd.DataFrame) -> list[str]:
    """List the name of the row labels, if they have one. An option may give it as a column's."""
    return [str(table.index.name)] if is_labelled(table) and table.index.name else []


def groups_in(table: pd.DataFrame, name: str | None) -> "pd.Series[Any] | None":
    """Return the column of --loo-by, which may be the row labels."""
    if name is None:
        return None
    return table[name] if name in table.columns else table.index.to_series()


def with_namesakes_as_numbers(
    table: pd.DataFrame, text_names: Collection[str], patterns: Collection[str] = ()
) -> pd.DataFrame:
    """Restore the numbers in columns that were read as text only because of their names.

    `text_names` are the columns of levels or IDs, which the reader leaves as text. It goes by
    their names in any letter case, and by the `patterns` of --factor, since it cannot know the
    roles. So beside a factor "batch", a predictor "BATCH" has come as text too.
    """
    others = [name for name in text_columns(table) if name not in text_names]
    folded = {name.casefold() for name in text_names}
    alike = [name for name in others if name.casefold() in folded] + fitting_any(patterns, others)
    numbers = {name: values for name in alike if (values := as_numbers(table[name])) is not None}
    return with_columns(table, pd.DataFrame(numbers, table.index))
