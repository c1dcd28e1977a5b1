"""From options and files to the arguments of `fit`."""

import math
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._levels import refuse_two_spellings
from .._priors import Factors, Prior, Reference, Shrinkage
from .._reader import Reader
from .._reader._cells import as_number, with_columns
from .._reader._labels import as_label, is_labelled, warn_of_row_numbers
from .._reader._names import find_column, find_columns, match
from .._wording import listing, log
from ._data import complete_rows, reader_for
from ._side_files import read_groups


@dataclass(frozen=True)
class Choice:
    """What the options make of a table's columns."""

    predictors: list[str]
    responses: list[str]
    weights: list[str]  # one, or none
    references: dict[str, str]  # the factors, and any reference level that was asked for
    claimed: set[str]  # the columns that an option names
    prior: Prior

    @property
    def columns(self) -> list[str]:
        return [*self.responses, *self.weights, *self.predictors]

    def split(self, table: pd.DataFrame, whole: bool = True) -> tuple[pd.DataFrame, Any, Any]:
        """X, y and the weights. A part of the table need not have a factor's reference level."""
        X, factors = table[self.predictors], {}
        for name in filter(X.columns.__contains__, self.references):
            factors[name] = _factor(X[name], self.references[name] * whole)
        return (
            with_columns(X, pd.DataFrame(factors, X.index)),
            table[self.responses if len(self.responses) > 1 else self.responses[0]],
            table[self.weights[0]] if self.weights else None,
        )

    def arranged(self, name: str, levels: Sequence[Any]) -> tuple[Sequence[Any], bool] | None:
        if name not in self.references:
            return None
        return _in_order(name, levels, self.references[name]), bool(self.references[name])


def regression(options: Namespace) -> dict[str, Any]:
    """The arguments of `fit`. With several responses, y is a frame."""
    table, from_sheet = reader(options).read(options.file, options.samples)
    return arguments(options, table, choose(options, table, from_sheet))


def reader(options: Namespace) -> Reader:
    factors = _pieces(word.rpartition("=")[0] or word for word in options.factor)
    reserved = _pieces([*options.y, *options.x, *options.keep, *options.drop])
    return reader_for(options, options.y[0], reserved, factors)


def arguments(options: Namespace, table: pd.DataFrame, choice: Choice) -> dict[str, Any]:
    if options.drop_missing:
        table = table[complete_rows(table[choice.columns])]
    X, y, weights = choice.split(table)
    warn_of_row_numbers(X, but=choice.claimed)
    return {
        "X": X,
        "y": y,
        "prior": choice.prior,
        "intercept": options.intercept,
        "weights": weights,
    }


def choose(options: Namespace, table: pd.DataFrame, from_sheet: Sequence[str] = ()) -> Choice:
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
    responses, weights = [name for name in roles if roles[name] == "--y"], having("--weights")
    if len(responses) != 1 and (options.command != "fit" or not responses):
        raise ValueError(f"--y needs one column here; it has {listing(responses) or 'none'}.")
    prior = _prior(options, having("--keep"), predictors)
    return Choice(predictors, responses, weights, references, set(roles), prior)


def _pieces(words: Iterable[str]) -> list[str]:
    """Every name that the words could stand for, before the file's names are known."""
    return [piece.strip() for word in words for piece in (word, *word.split(","))]


def _roles(options: Namespace, table: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    """The option that claims each column, and the factors with any reference level asked for."""
    roles = {str(table.index.name): "--id"} if is_labelled(table) and table.index.name else {}
    names = [*table.columns.tolist(), *roles]
    if match(options.y[0], names) is None and (row := match(options.y[0], _row_names(table))):
        raise ValueError(
            f"--y: {row!r} is a row, not a column. If the samples are in the file's columns, give "
            "--transpose; if not, leave it out."
        )

    def claim(name: str, flag: str) -> None:
        if roles.setdefault(name, flag) != flag:
            raise ValueError(f"{name!r} is given to both {roles[name]} and {flag}. Choose one.")

    responses, like_responses = find_columns(options.y, names, "--y")
    for name in responses:
        claim(name, "--y")
    if options.weights:
        claim(find_column(options.weights, names, "--weights"), "--weights")
    # A name typed in full outranks any pattern, and patterns rank --drop, --y, --keep, --x.
    lists = {"--drop": options.drop, "--keep": options.keep, "--x": options.x}
    found = {flag: find_columns(words, names, flag) for flag, words in lists.items()}
    for flag, (named, _) in found.items():
        for name in named:
            if (roles.get(name), flag) not in [("--keep", "--x"), ("--id", "--drop")]:
                claim(name, flag)
    patterns = {"--drop": found["--drop"][1], "--y": like_responses}
    for flag, matched in (patterns | {flag: each[1] for flag, each in found.items()}).items():
        for name in matched:
            roles.setdefault(name, flag)

    references: dict[str, str] = {}
    for word in options.factor:
        column, _, level = (word, "", "") if match(word, names) else word.partition("=")
        named, matched = find_columns([column], names, "--factor")
        references |= dict.fromkeys(named + matched, level)
        roles = dict.fromkeys(named, "--x") | roles
    return roles, references


def _row_names(table: pd.DataFrame) -> list[str]:
    return list(map(str, table.index.tolist() if is_labelled(table) else table.iloc[:, 0].tolist()))


def _factor(column: "pd.Series[Any]", reference: str) -> Any:
    codes, distinct = pd.factorize(column.to_numpy())
    labels = list(map(as_label, distinct.tolist()))
    levels = _in_order(str(column.name), labels, reference)
    places = np.array([*map({level: i for i, level in enumerate(levels)}.get, labels), -1])
    return pd.Categorical.from_codes(
        places[codes], pd.Index(levels, dtype=object), bool(reference), validate=False
    )


def _in_order(name: str, labels: Sequence[str], reference: str) -> list[str]:
    """A factor's levels, sorted, but with any chosen reference first."""
    if None not in map(as_number, labels):
        levels = sorted(set(labels), key=lambda text: (as_number(text), text))
    else:
        refuse_two_spellings(levels := sorted(set(labels)), name)
    if reference:
        if (first := match(reference, levels)) is None:
            raise ValueError(
                f"--factor: {name!r} has no level {reference!r}, only {listing(levels, 10)}."
            )
        levels.sort(key=first.__ne__)
    return levels


def _prior(options: Namespace, keep: list[str], predictors: list[str]) -> Prior:
    shared = {
        name: getattr(options, name) for name in ("standardize", "noise_df", "noise_variance")
    }
    groups = _groups(options, keep, predictors)
    if options.components is not None:
        if groups:
            raise ValueError("--components cannot be combined with groups. Choose one.")
        if options.reference and options.tau is not None:
            raise ValueError("--reference shrinks nothing, and has no use for --tau.")
        k, tau = None if options.components == "all" else options.components, options.tau
        return Factors(
            k, math.inf if options.reference else tau, keep, per_factor=options.per_factor, **shared
        )
    if options.per_factor:
        raise ValueError("--per-factor is about principal components. Give --components too.")
    shrinkage = Shrinkage(options.tau, keep, groups, **shared)
    if options.reference and shrinkage != Shrinkage(keep=keep):
        raise ValueError("--reference shrinks nothing and has no noise prior; drop those options.")
    return Reference() if options.reference else shrinkage


def _groups(options: Namespace, keep: list[str], predictors: list[str]) -> Any:
    if options.groups == "each":
        if options.group:
            raise ValueError("--groups each leaves no columns for --group. Choose one.")
        return "each"
    kept = set(keep)
    shrunk = [name for name in predictors if name not in kept]
    groups = read_groups(options.groups, options.encoding, shrunk) if options.groups else {}
    for name, *words in options.group:
        if not words:
            raise ValueError(
                f"--group {name}: give a name and then columns, as in --group P450 'CYP*'."
            )
        if match(name, shrunk):
            log.info(f"--group: {name!r} is taken as the group's name, not as one of its columns.")
        named, matched = find_columns(words, predictors, "--group, among the predictors")
        groups.setdefault(name, []).extend(named + [each for each in matched if each not in kept])
    return groups
