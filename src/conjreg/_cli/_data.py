"""From options and files to the arguments of `fit` and `predict`."""

from argparse import Namespace
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._frames import has_label_name, refuse_two_spellings
from .._linalg import Mask
from .._posterior import Posterior
from .._priors import Prior, Reference, Shrinkage
from .._reader import Reader
from .._reader._cells import as_number, with_columns
from .._reader._labels import as_label, as_labels, is_labelled, warn_of_row_numbers
from .._reader._names import find_column, find_columns, match
from .._wording import counted, listing, log


class NewSamples(NamedTuple):
    X: pd.DataFrame
    weights: "pd.Series[Any] | None"
    observed: "pd.Series[Any] | None"
    labels: "pd.Index[Any]"  # the rows' own, or their numbers from 1


def regression(options: Namespace) -> dict[str, Any]:
    """The arguments of `fit`."""
    factors = _pieces(word.rpartition("=")[0] or word for word in options.factor)
    reserved = _pieces([options.y, *options.x, *options.keep, *options.drop])
    table, from_sheet = _read(options, options.y, reserved, factors)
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
    X = with_columns(X, _factors(X, references))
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
    factors = [inputs[j] for j in columns.factors]
    table, _ = _read(options, next(iter(inputs), None), [*inputs, post.response or "y"], factors)
    names = table.columns.tolist()
    response = match(post.response or "y", names)
    weights = [find_column(options.weights, names, "--weights")] if options.weights else []
    if columns.labels is None and not set(inputs) <= set(names):
        found = [name for name in names if name not in (response, *weights)]
        log.info("the model was fitted without column names, so they are matched by position.")
    else:
        found = _spelt_as_in(inputs, names)
    labels = table.index if is_labelled(table) else _labels(table, {*found, *weights, response})
    if options.drop_missing:
        complete = _complete(table[found + weights])
        table, labels = table[complete], labels[complete]
    return NewSamples(
        table[found] if columns.labels is None else table[found].set_axis(inputs, axis=1),
        table[weights[0]] if weights else None,
        _observed(table[response]) if response and response not in found else None,
        labels.rename(labels.name or "sample"),
    )


def _read(
    options: Namespace, landmark: str | None, reserved: list[str], factors: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    reader = Reader(
        options.id,
        options.transpose,
        options.sheet,
        options.samples_sheet,
        options.encoding,
        options.decimal,
        landmark,
        {name.casefold() for name in reserved + factors},
        {name.casefold() for name in factors},
    )
    return reader.read(options.file, options.samples)


def _pieces(words: Iterable[str]) -> list[str]:
    """Every name that the words could stand for, before the file's names are known."""
    return [piece.strip() for word in words for piece in (word, *word.split(","))]


def _labels(table: pd.DataFrame, used: Collection[str | None]) -> "pd.Index[Any]":
    """For rows without labels: a column that the model has no use for may still tell them apart."""
    spare = [name for name in table.columns.tolist() if name not in used]
    for name in [*filter(has_label_name, spare), *set(table.columns[:1]).intersection(spare)]:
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
