"""The response, the predictors and the prior that the options choose from a table's columns."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._base import listing, log
from .._inputs import Prior
from .._inputs.frames import refuse_two_spellings
from .._readers import as_label, as_number, find_column, match, matcher, with_columns
from .prior_options import prior_from
from .reading import factor_words, name_of_labels, with_namesakes_as_numbers
from .roles import IN_A_TERM, roles_of, split_level
from .terms import terms_of, words_in_terms

_MISSING = -1  # This is pandas' code for a missing level.
_IN_X = "--x", "--keep", IN_A_TERM
_LEVELS_NAMED = 10  # A message lists this many of a factor's levels.


@dataclass(frozen=True)
class ColumnChoice:
    """What the options make of a table's columns."""

    predictors: list[str]
    shrunk: list[str]  # The predictors that are not kept.
    responses: list[str]
    chosen_levels: dict[str, str]  # The level that --y COLUMN=LEVEL asks to model, by column.
    weights: list[str]  # The column of weights, or an empty list.
    average: str | None  # The column that gives each row's sample, for --average.
    loo_by: str | None  # The column that gives each row's group, for --loo-by.
    factors: dict[str, str]  # The reference level asked for each column of --factor, or "".
    factor_words: list[str]  # The reader left as text every column that one of these fits.
    claimed: set[str]  # The columns that an option names.
    prior: Prior

    @property
    def columns(self) -> list[str]:
        return [*self.responses, *self.weights, *self.predictors]

    def with_numbers_restored(self, table: pd.DataFrame) -> pd.DataFrame:
        """Restore the columns that were read as text for being spelt like a factor or an ID."""
        text_names = {*self.factors, *name_of_labels(table)}
        text_names.update(name for name in (self.average, self.loo_by) if name)
        return with_namesakes_as_numbers(table, text_names, self.factor_words)

    def split(self, table: pd.DataFrame, is_part: bool = False) -> tuple[pd.DataFrame, Any, Any]:
        """Return X, y and the weights. With several responses, y is a frame.

        A part of a long file need not have a factor's reference level, so there the choice of
        reference waits for `arrange_levels`.
        """
        X = table[self.predictors]
        factors = {
            name: _as_factor(X[name], "" if is_part else reference)
            for name, reference in self.factors.items()
            if name in X.columns
        }
        X = with_columns(X, pd.DataFrame(factors, X.index))
        chosen = {
            name: _with_second(table[name], level) for name, level in self.chosen_levels.items()
        }
        Y = with_columns(table[self.responses], pd.DataFrame(chosen, table.index))
        y = Y if len(self.responses) > 1 else Y[self.responses[0]]
        weights = table[self.weights[0]] if self.weights else None
        return X, y, weights

    def arrange_levels(self, name: str, levels: Sequence[Any]) -> tuple[Sequence[Any], bool] | None:
        """Return the levels in order and whether the user chose the first, for a --factor only."""
        if name not in self.factors:
            return None
        reference = self.factors[name]
        return _levels_in_order(name, levels, reference), bool(reference)


def choose_columns(
    options: Namespace, table: pd.DataFrame, from_sheet: Sequence[str] = ()
) -> ColumnChoice:
    """Give each column its role. Those `from_sheet` are used only if an option names them."""
    columns = table.columns.tolist()
    names = [*columns, *name_of_labels(table)]
    average = find_column(options.average, names, "--average") if options.average else None
    roles, factors = roles_of(options, table, average, from_sheet)

    if options.x:
        predictors = [name for name in columns if roles.get(name) in _IN_X]
    else:
        unused = [name for name in from_sheet if name not in roles]
        if unused:
            log.info(
                f"the sample sheet's {listing(unused)} not used; --keep or --x would add them."
            )
        roles |= dict.fromkeys(unused, "--drop")
        predictors = [name for name in columns if roles.get(name, "--x") in _IN_X]

    responses = [name for name, flag in roles.items() if flag == "--y"]
    takes_several = options.command == "fit" or options.family == "survival"
    if not responses or (len(responses) > 1 and not takes_several):
        raise ValueError(f"--y needs one column here; it has {listing(responses) or 'none'}.")
    keep = [name for name in columns if roles.get(name) == "--keep"]
    terms = terms_of(options, names)
    find = matcher(names)
    for word in words_in_terms(options)[1]:  # These were read as text, and are factors.
        if (name := find(word)) in terms.columns and name in columns:
            factors.setdefault(name, "")
    return ColumnChoice(
        predictors=predictors,
        shrunk=[name for name in predictors if roles.get(name) not in ("--keep", IN_A_TERM)],
        responses=responses,
        chosen_levels=_chosen_levels(options.y, names),
        weights=[name for name in columns if roles.get(name) == "--weights"],
        average=average,
        loo_by=find_column(options.loo_by, names, "--loo-by") if options.loo_by else None,
        factors=factors,
        factor_words=factor_words(options),
        claimed=set(roles),
        prior=prior_from(options, keep, terms, predictors, names),
    )


def _chosen_levels(words: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    find = matcher(names)
    pairs = (split_level(word, find) for word in words)
    return {find_column(column, names, "--y"): level for column, level in pairs if level}


def _with_second(column: "pd.Series[Any]", level: str) -> Any:
    """Return a response of two levels as a categorical, in which this one is the second."""
    factor = _as_factor(column, reference="")
    levels = factor.categories.tolist()
    second = match(level, levels)
    if second is None or len(levels) > 2:
        raise ValueError(
            f"--y: {column.name!r} must have the level {level!r} and one other, but it has "
            f"{listing(levels, _LEVELS_NAMED) or 'none'}."
        )
    return factor.reorder_categories([*(each for each in levels if each != second), second])


def _as_factor(column: "pd.Series[Any]", reference: str) -> Any:
    """Return the column as a categorical, which is marked as ordered if a reference was chosen."""
    codes, distinct = pd.factorize(column.to_numpy())
    labels = [as_label(value) for value in distinct.tolist()]
    levels = _levels_in_order(str(column.name), labels, reference)
    position = {level: i for i, level in enumerate(levels)}
    # The code of a missing value indexes the last entry, and so stays what it is.
    new_codes = np.array([*(position[label] for label in labels), _MISSING])
    return pd.Categorical.from_codes(
        new_codes[codes], pd.Index(levels, dtype=object), ordered=bool(reference), validate=False
    )


def _levels_in_order(name: str, labels: Sequence[str], reference: str) -> list[str]:
    """Sort a factor's levels, as numbers if they all are, and put any chosen reference first."""
    if all(as_number(label) is not None for label in labels):
        levels = sorted(set(labels), key=lambda label: (as_number(label), label))
    else:
        levels = sorted(set(labels))
        refuse_two_spellings(levels, name)
    if not reference:
        return levels
    first = match(reference, levels)
    if first is None:
        known = listing(levels, _LEVELS_NAMED)
        raise ValueError(f"--factor: {name!r} has no level {reference!r}, only {known}.")
    return [first, *(level for level in levels if level != first)]
