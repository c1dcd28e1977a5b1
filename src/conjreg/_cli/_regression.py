"""From options and files to the arguments of `fit`."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._frames import refuse_two_spellings
from .._priors import Prior, Reference, Shrinkage
from .._reader._cells import as_number, with_columns
from .._reader._labels import as_label, is_labelled, warn_of_row_numbers
from .._reader._names import find_column, find_columns, match
from .._wording import listing, log
from ._data import complete_rows, read


def regression(options: Namespace) -> dict[str, Any]:
    """The arguments of `fit`."""
    factors = _pieces(word.rpartition("=")[0] or word for word in options.factor)
    reserved = _pieces([options.y, *options.x, *options.keep, *options.drop])
    table, from_sheet = read(options, options.y, reserved, factors)
    roles, references = _roles(options, table)

    def having(*wanted: str | None) -> list[str]:
        return [name for name in table.columns.tolist() if roles.get(name) in wanted]

    if not options.x:
        if unused := [name for name in from_sheet if name not in roles]:
            log.info(
                f"the sample sheet's {listing(unused)} not used; --keep or --x would add them."
            )
        roles |= dict.fromkeys(unused, "--drop")
    predictors = having("--x", "--keep", "--x" if options.x else None)
    (response,), weights = having("--y"), having("--weights")
    if options.drop_missing:
        table = table[complete_rows(table[[response, *weights, *predictors]])]
    X = table[predictors]
    X = with_columns(X, _factors(X, references))
    warn_of_row_numbers(X, but=roles)
    return {
        "X": X,
        "y": table[response],
        "prior": _prior(options, having("--keep")),
        "intercept": options.intercept,
        "weights": table[weights[0]] if weights else None,
    }


def _pieces(words: Iterable[str]) -> list[str]:
    """Every name that the words could stand for, before the file's names are known."""
    return [piece.strip() for word in words for piece in (word, *word.split(","))]


def _roles(options: Namespace, table: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    """The option that claims each column, and the factors with any reference level asked for."""
    roles = {str(table.index.name): "--id"} if is_labelled(table) and table.index.name else {}
    names = [*table.columns.tolist(), *roles]
    if match(options.y, names) is None and (row := match(options.y, _row_names(table))):
        raise ValueError(
            f"--y: {row!r} is a row, not a column. If the samples are in the file's columns, give "
            "--transpose; if not, leave it out."
        )

    def claim(name: str, flag: str) -> None:
        if roles.setdefault(name, flag) != flag:
            raise ValueError(f"{name!r} is given to both {roles[name]} and {flag}. Choose one.")

    claim(find_column(options.y, names, "--y"), "--y")
    if options.weights:
        claim(find_column(options.weights, names, "--weights"), "--weights")
    # A name typed in full outranks any pattern, and patterns rank in this order.
    lists = {"--drop": options.drop, "--keep": options.keep, "--x": options.x}
    found = {flag: find_columns(words, names, flag) for flag, words in lists.items()}
    for flag, (named, _) in found.items():
        for name in named:
            if (roles.get(name), flag) not in [("--keep", "--x"), ("--id", "--drop")]:
                claim(name, flag)
    for flag, (_, matched) in found.items():
        roles = dict.fromkeys(matched, flag) | roles

    references: dict[str, str] = {}
    for word in options.factor:
        column, _, level = (word, "", "") if match(word, names) else word.partition("=")
        named, matched = find_columns([column], names, "--factor")
        references |= dict.fromkeys(named + matched, level)
        roles = dict.fromkeys(named, "--x") | roles
    return roles, references


def _row_names(table: pd.DataFrame) -> list[str]:
    return list(map(str, table.index.tolist() if is_labelled(table) else table.iloc[:, 0].tolist()))


def _factors(table: pd.DataFrame, references: dict[str, str]) -> pd.DataFrame:
    """Categorical columns, with their levels in order but any chosen reference first."""
    factors = {}
    for name in filter(table.columns.__contains__, references):
        codes, distinct = pd.factorize(table[name].to_numpy())
        labels = list(map(as_label, distinct.tolist()))
        if None not in map(as_number, labels):
            levels = sorted(set(labels), key=lambda text: (as_number(text), text))
        else:
            refuse_two_spellings(levels := sorted(set(labels)), name)
        if reference := references[name]:
            if (first := match(reference, levels)) is None:
                raise ValueError(
                    f"--factor: {name!r} has no level {reference!r}, only {listing(levels, 10)}."
                )
            levels.sort(key=first.__ne__)
        places = np.array([*map({level: i for i, level in enumerate(levels)}.get, labels), -1])
        factors[name] = pd.Categorical.from_codes(
            places[codes], pd.Index(levels, dtype=object), validate=False
        )
    return pd.DataFrame(factors, table.index)


def _prior(options: Namespace, keep: list[str]) -> Prior:
    shrinkage = Shrinkage(
        options.tau,
        keep,
        standardize=options.standardize,
        noise_df=options.noise_df,
        noise_variance=options.noise_variance,
    )
    if options.reference and shrinkage != Shrinkage(keep=keep):
        raise ValueError("--reference shrinks nothing and has no noise prior; drop those options.")
    return Reference() if options.reference else shrinkage
