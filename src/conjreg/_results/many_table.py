"""The table of one coefficient or contrast, with a row for each of many responses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._base import counted, in_terms, listing
from .._distributions import q_values
from .._inference import LeastSquaresMarginals, ManyMarginals, PatternPosteriors, contrast_marginals
from .._inputs import Columns, column_keys, locate, numbers

if TYPE_CHECKING:
    import pandas as pd


def weights_by_name(name: str | Mapping[str, float], columns: Columns) -> Mapping[str, float]:
    """A name as a contrast. A factor's own name will do if it has just one coefficient."""
    if not isinstance(name, str):
        if not hasattr(name, "keys"):
            raise ValueError(
                f"name must be a coefficient's name or a dict of weights; got {name!r}. The "
                f"coefficients are {listing(columns.names)}."
            )
        return _without_references(name, columns)
    for j in columns.factors:
        if columns.inputs[j] == name:
            own = list(columns.names[columns.span(j)])
            if len(own) != 1:
                raise ValueError(
                    f"The factor {name!r} has {counted(len(own), 'coefficient')}: {listing(own)}. "
                    "Choose one, or give weights for a contrast."
                )
            return {own[0]: 1.0}
    return _without_references({name: 1.0}, columns)


def _without_references(weights: Mapping[str, float], columns: Columns) -> Mapping[str, float]:
    """The same weights, unless one is for a reference level, which has no coefficient."""
    for j, factor in columns.factors.items():
        reference = f"{columns.inputs[j]}[{factor.levels[0]}]"
        if factor.has_reference and reference in weights:
            raise ValueError(
                f"{reference!r} is the reference level, so it has no coefficient. Leave it out: "
                f"each of {listing(columns.names[columns.span(j)])} is a difference from it."
            )
    return weights


def checked_contrast(weights: Mapping[str, float], names: Sequence[str]) -> dict[str, float]:
    """The weights that are not 0, under the names of their coefficients."""
    argument = in_terms("name", "--coef")
    keys = list(weights.keys())
    positions = locate(column_keys(keys, argument), names, argument)
    values = numbers([weights[key] for key in keys], argument)
    if not np.isfinite(values).all():
        raise ValueError(f"{argument} has missing or infinite values; use 0 to leave a name out.")
    if values.ndim != 1 or not values.any():
        raise ValueError("A contrast needs one weight for each name, and not all of them 0.")
    contrast: dict[str, float] = {}
    for j, value in zip(positions, values.tolist(), strict=True):
        contrast[names[j]] = contrast.get(names[j], 0.0) + value
    return {name: weight for name, weight in contrast.items() if weight}


def contrast_text(weights: Mapping[str, float]) -> str:
    """The contrast as a formula, such as diet[fish] - 0.5 diet[sun]."""
    terms = []
    for name, weight in weights.items():
        sign = "-" if weight < 0 else "+"
        terms.append(f"{sign} {name}" if abs(weight) == 1 else f"{sign} {abs(weight):g} {name}")
    return " ".join(terms).removeprefix("+ ")


def ranked_table(
    many: PatternPosteriors, weights: Mapping[str, float], level: float
) -> pd.DataFrame:
    """Summarise a contrast for each response, from the one whose sign is surest."""
    import pandas as pd

    subject = contrast_text(weights)
    parts = contrast_marginals(many, weights, subject)
    if not parts:
        raise ValueError(f"No response has the rows that {subject} needs. Choose another contrast.")
    tables = [_table_of(part, level) for part in parts]
    table = tables[0]
    if len(many.parts) > 1:
        table = pd.concat(tables).reindex(list(many.responses))
    other_sign = table.pop("other_sign").to_numpy()

    if not many.spec.prior.terms:
        # Under the reference prior, the posterior's tail is that of the t test.
        p = np.minimum(2 * other_sign, 1.0)
        table = table.assign(p=p, q=q_values(p))
    # Where the tails underflow, the effect's size beside its interval still ranks them.
    size = (table["upper"] + table["lower"]).abs() / (table["upper"] - table["lower"])
    return table.iloc[np.lexsort((-size, other_sign))]


def _table_of(marginals: ManyMarginals | LeastSquaresMarginals, level: float) -> pd.DataFrame:
    """The summary of h'β, and the probability that it has the other sign."""
    table = marginals.summary(level).rename_axis("response")
    # Each tail is found in its own right, since 1 less the other would lose a small one.
    other_sign = np.minimum(table["prob_positive"].to_numpy(), marginals.cdf(0.0))

    # An effect that is exactly 0, as in a constant response, has no sign to be sure of.
    is_zero = (table["sd"].to_numpy() == 0) & (abs(table["mean"].to_numpy()) <= marginals.rounding)
    if is_zero.any():  # With thousands of patterns, even empty assignments add up.
        table.loc[is_zero] = 0.0
        table.loc[is_zero, "prob_positive"] = np.nan
        other_sign[is_zero] = np.nan
    if marginals.is_of_constants:
        table[table.columns.drop("mean")] = np.nan
    return table.assign(other_sign=other_sign)
