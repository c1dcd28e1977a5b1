"""From options and files to the arguments of `fit`."""

import math
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._base import listing, log
from .._inputs import Factors, Prior, Reference, Shrinkage, training_data
from .._inputs.frames import refuse_two_spellings
from .._readers import (
    Reader,
    as_label,
    as_number,
    find_column,
    find_columns,
    match,
    matcher,
    read_groups,
    warn_of_row_numbers,
    with_columns,
)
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
from .roles import roles_of


@dataclass(frozen=True)
class Choice:
    """What the options make of a table's columns."""

    predictors: list[str]
    responses: list[str]
    weights: list[str]  # one, or none
    average: str | None  # the column that gives each row's sample
    references: dict[str, str]  # the factors, and any reference level that was asked for
    claimed: set[str]  # the columns that an option names
    prior: Prior

    @property
    def columns(self) -> list[str]:
        return [*self.responses, *self.weights, *self.predictors]

    def typed(self, table: pd.DataFrame) -> pd.DataFrame:
        averaged_by = [self.average] if self.average else []
        labels = {*self.references, *averaged_by, *name_of_labels(table)}
        return with_namesakes_as_numbers(table, labels)

    def split(self, table: pd.DataFrame, whole: bool = True) -> tuple[pd.DataFrame, Any, Any]:
        """X, y and the weights. A part of the table need not have a factor's reference level."""
        X, factors = table[self.predictors], {}
        for name in filter(X.columns.__contains__, self.references):
            factors[name] = _factor(X[name], self.references[name] if whole else "")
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
    table, needed = choice.typed(table), choice.columns
    if choice.average in table.columns:
        needed.append(str(choice.average))
    if options.drop_missing:
        complete = complete_rows(table[needed])
        if not complete.all():
            numeric = numeric_columns(table, choice.predictors, choice.references)
            Undropped.of(
                table, complete, choice.responses[0], numeric, choice.weights
            ).refuse_totals()
        table = table[complete]
    if choice.average:
        means = averaged(table[needed], choice.average, choice.references, choice.weights)
        # A mean would hide a missing code such as -9, so the rows are checked as they were read.
        X, y, weights = choice.split(table)
        several = len(choice.responses) > 1
        training_data(X, y, weights, choice.prior, options.intercept, several, na=codes_of(options))
        table = means
    X, y, weights = choice.split(table)
    warn_of_row_numbers(X, but=choice.claimed)
    return {
        "X": X,
        "y": y,
        "prior": choice.prior,
        "intercept": options.intercept,
        "weights": weights,
        "na": codes_of(options),
    }


def choose(options: Namespace, table: pd.DataFrame, from_sheet: Sequence[str] = ()) -> Choice:
    names = [*table.columns.tolist(), *name_of_labels(table)]
    average = find_column(options.average, names, "--average") if options.average else None
    roles, references = roles_of(options, table, average)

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
    keep = having("--keep")
    prior = _prior(options, keep, _groups(options, keep, predictors, names))
    return Choice(predictors, responses, weights, average, references, set(roles), prior)


def _pieces(words: Iterable[str]) -> list[str]:
    """Every name that the words could stand for, before the file's names are known."""
    return [piece.strip() for word in words for piece in (word, *word.split(","))]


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


def _prior(options: Namespace, keep: list[str], groups: Any) -> Prior:
    shared = {
        name: getattr(options, name) for name in ("standardize", "noise_df", "noise_variance")
    }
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


def _groups(options: Namespace, keep: list[str], predictors: list[str], names: list[str]) -> Any:
    """`names` are all of the table's, so that none is taken for a predictor that is spelt alike."""
    if options.groups == "each":
        if options.group:
            raise ValueError("--groups each leaves no columns for --group. Choose one.")
        return "each"
    kept = set(keep)
    shrunk = [name for name in predictors if name not in kept]
    groups = read_groups(options.groups, options.encoding, shrunk, names) if options.groups else {}
    find, is_predictor = matcher(names), set(predictors).__contains__
    is_shrunk = set(shrunk).__contains__
    for name, *words in options.group:
        if not words:
            raise ValueError(
                f"--group {name}: give a name and then columns, as in --group P450 'CYP*'."
            )
        if is_shrunk(find(name)):
            log.info(f"--group: {name!r} is taken as the group's name, not as one of its columns.")
        named, matched = find_columns(words, predictors, "--group", find)
        if others := [each for each in named if not is_predictor(each)]:
            raise ValueError(f"--group {name}: {listing(others)} is not among the predictors.")
        groups.setdefault(name, []).extend([*named, *filter(is_shrunk, matched)])
    return groups
