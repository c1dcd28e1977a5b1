"""From options and files to the arguments of `fit` and `predict`."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._frames import refuse_two_spellings
from .._linalg import Mask
from .._posterior import Posterior
from .._priors import Prior, Reference, Shrinkage
from .._reader import Reader
from .._reader._cells import with_columns
from .._reader._labels import as_labels, is_labelled, warn_of_row_numbers
from .._reader._names import find_column, find_columns, match
from .._wording import counted, listing, log


class NewSamples(NamedTuple):
    X: pd.DataFrame
    weights: "pd.Series[Any] | None"
    observed: "pd.Series[Any] | None"
    labels: "pd.Index[Any]"  # the rows' own, or their numbers from 1


def regression(options: Namespace) -> dict[str, Any]:
    """The arguments of `fit`."""
    typed = [options.y, *options.x, *options.keep, *options.drop, *options.factor]
    reserved = typed + [word.partition("=")[0] for word in options.factor]
    table, from_sheet = _read(options, options.y, reserved)
    roles, references = _roles(options, table)

    def having(*wanted: str | None) -> list[str]:
        return [name for name in table.columns.tolist() if roles.get(name) in wanted]

    for name in references:
        roles.setdefault(name, "--x")
    if not options.x:
        if unused := [name for name in from_sheet if name not in roles]:
            log.info(
                f"the sample sheet's {listing(unused)} not used; --keep or --x would add them."
            )
        roles |= dict.fromkeys(unused, "--drop")
    predictors = having("--x", "--keep", "--x" if options.x else None)
    (response,), weights = having("--y"), having("--weights")
    if options.drop_missing:
        table = table[_complete(table[[response, *weights, *predictors]])]
    X = table[predictors]
    factors = {name: _factor(X[name], references[name]) for name in references if name in X}
    X = with_columns(X, pd.DataFrame(factors))
    warn_of_row_numbers(X, but=roles)
    return {
        "X": X,
        "y": table[response],
        "prior": _prior(options, having("--keep")),
        "intercept": options.intercept,
        "weights": table[weights[0]] if weights else None,
    }


def new_samples(options: Namespace, post: Posterior) -> NewSamples:
    columns = post._columns
    inputs = list(columns.inputs)
    table, _ = _read(options, next(iter(inputs), None), [*inputs, post.response or "y"])
    names = table.columns.tolist()
    response = match(post.response or "y", names)
    weights = [find_column(options.weights, names, "--weights")] if options.weights else []
    if columns.labels is None and not set(inputs) <= set(names):
        found = [name for name in names if name not in (response, *weights)]
        log.info("the model was fitted without column names, so they are matched by position.")
    else:
        found = _spelt_as_in(inputs, names)
    labels = table.index if is_labelled(table) else pd.RangeIndex(1, len(table) + 1, name="row")
    if options.drop_missing:
        complete = _complete(table[found + weights])
        table, labels = table[complete], labels[complete]
    return NewSamples(
        table[found] if columns.labels is None else table[found].set_axis(inputs, axis=1),
        table[weights[0]] if weights else None,
        table[response] if response and response not in found else None,
        labels.rename(labels.name or "sample"),
    )


def _read(
    options: Namespace, landmark: str | None, reserved: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    reader = Reader(
        options.id, options.transpose, options.sheet, options.encoding, landmark, reserved
    )
    return reader.read(options.file, options.samples)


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
    return roles, references


def _row_names(table: pd.DataFrame) -> list[str]:
    return list(map(str, table.index.tolist() if is_labelled(table) else table.iloc[:, 0].tolist()))


def _factor(column: "pd.Series[Any]", reference: str) -> "pd.Series[Any]":
    present = column.dropna()
    labels = as_labels(present)
    numeric = column.dtype.kind in "iuf"
    levels = sorted(set(labels), key=float if numeric else str)
    if reference:
        if (first := match(reference, levels)) is None:
            raise ValueError(
                f"--factor: {column.name!r} has no level {reference!r}, only {listing(levels, 10)}."
            )
        levels.sort(key=first.__ne__)
    if not numeric:
        refuse_two_spellings(levels, str(column.name))
    values = np.full(len(column), None)
    values[column.notna().to_numpy()] = labels
    return pd.Series(pd.Categorical(values, levels), column.index)


def _complete(table: pd.DataFrame) -> Mask:
    """The rows with no missing value. The others are counted, with the columns most to blame."""
    missing = table.isna().to_numpy()
    dropped, counts = missing.any(axis=1), missing.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    culprits = listing(table.columns[worst].tolist())
    if dropped.all():
        raise ValueError(f"Every row has a missing value. Fill in or --drop {culprits}.")
    which = f": {listing(table.index[dropped].tolist())} (in {culprits})" if dropped.any() else ""
    log.info(
        f"dropped {dropped.sum():,} of {counted(len(table), 'row')} with missing values{which}."
    )
    return np.asarray(~dropped)


def _spelt_as_in(wanted: list[str], names: list[str]) -> list[str]:
    """The file's spelling of each of the model's columns."""
    exact, by_case = set(names), dict[str, list[str]]()
    for name in exact.difference(wanted):
        by_case.setdefault(name.casefold(), []).append(name)
    found = [[name] if name in exact else by_case.get(name.casefold(), []) for name in wanted]
    if absent := [name for name, alike in zip(wanted, found, strict=True) if len(alike) != 1]:
        raise ValueError(
            f"The file lacks {len(absent):,} of the model's {counted(len(wanted), 'column')}: "
            f"{listing(absent)}. It has {listing(names)}. Give --transpose and --samples as for "
            "fit, if the new samples are laid out in the same way."
        )
    return [name for (name,) in found]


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
