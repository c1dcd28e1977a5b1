"""What a selection says in words, and its table of single numbers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from .._base import counted, in_terms, listing, option, paragraph
from .._distributions import tails
from .._inference import Background, ConjugatePosterior, Slab
from .._inference.selection import (
    GivenStates,
    SetPosterior,
    States,
    explained_quantiles,
    sigma_distribution,
    size_quantiles,
    tau_quantiles,
)
from .._inputs import Prior, g_text, noise_text
from .._inputs import prior_text as background_text
from .._linalg import Mask
from .data_notes import data_notes
from .report import clearest_first, kept_lines, leading
from .saved_selection import Selected

if TYPE_CHECKING:
    import pandas as pd

_MODELS = {
    "sparse": "a few large effects",
    "uniform": "large effects, with all sets alike",
    "sizes": "large effects, with all sizes of set alike",
}
_MOST_SETS = 6
_PRESSED = 0.9  # the weight at the largest g, beyond which the data ask for a larger one
_FEW_COLUMNS = 30  # so few that the background can absorb effects of any size


def prior_text(prior: Prior, selected: Selected) -> str:
    effects = _MODELS[selected.models]
    if (g := selected.sets.zellners_g) is not None:
        return f"{effects}; Zellner's prior on each set, with {g_text(g)}{noise_text(prior)}"
    if selected.background:
        return f"{effects}, on a background with {background_text(prior)}"
    return f"{effects}, and no background{noise_text(prior)}"


def method_line(sets: SetPosterior) -> str:
    """Whether the result is exact or sampled, and if so whether it can be trusted."""
    if sets.exact:
        return paragraph("Method:     ", "exact, by enumerating every set of columns")
    verdict = "converged" if sets.converged else "NOT CONVERGED"
    error = f"Monte Carlo error {sets.error:.3f}, goal {sets.error_goal:g}"
    return paragraph("Method:     ", f"sampled; {verdict} ({error})")


def none_line(sets: SetPosterior) -> str:
    bound = "at most " if sets.none_is_bound else ""
    return f"  Probability of no large effect: {bound}{sets.none_probability:.3g}"


def hyperparameter_table(given: GivenStates, selected: Selected, level: float) -> "pd.DataFrame":
    import pandas as pd

    probabilities = np.array([0.5, *tails(level)])
    rows = {"large_effects": size_quantiles(given, probabilities)}
    if selected.background:
        tau = tau_quantiles(given, probabilities)
        if not given.posterior.integrates_tau:
            tau[1:] = np.nan
        odds = tau * given.posterior.reduced.total_variance
        rows |= {"signal_share": odds / (1 + odds), "tau": tau}
    rows["sigma"] = sigma_distribution(given).ppf(probabilities)
    rows["explained_share"] = explained_quantiles(given, probabilities)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["median", "lower", "upper"])


def coefficient_sections(
    table: "pd.DataFrame", shrunk: Mask, sets: "pd.DataFrame", selected: Selected, level: float
) -> list[list[str]]:
    """The kept columns, the likeliest large effects with what that means, and the credible sets."""
    likeliest = clearest_first(table[shrunk])[["inclusion", "mean", "sd", "lower", "upper"]]
    columns = leading("Columns", "top", likeliest)
    meaning = "a column's effect is not 0, given the others"
    if selected.background:
        meaning = "a column stands out from the rest, which all have small effects"
    columns.append(paragraph("  ", f"Inclusion is the probability that {meaning}."))
    kept = kept_lines(table[~shrunk].drop(columns="inclusion"))
    return [kept, columns, list(_set_lines(sets, level))]


def _set_lines(sets: "pd.DataFrame", level: float) -> Iterator[str]:
    heading, count = f"{100 * level:g}% credible sets", sets["set"].nunique()
    if not count:
        yield (
            f"{heading}: none. No column or correlated group is that likely to have a large effect."
        )
        return
    part = f": first {_MOST_SETS} of {count:,}" if count > _MOST_SETS else ""
    yield f"{heading}, each likely to hold a large effect{part}"
    for number, members in sets[sets["set"] <= _MOST_SETS].groupby("set"):
        yield paragraph(f"  {number}: ", listing(members["column"], show=str))


def doubts(sets: SetPosterior) -> list[str]:
    """The notes that every use of the result should repeat."""
    if sets.converged:
        return []
    return [
        "The sampler did not converge: an inclusion probability has a Monte Carlo error of "
        f"{sets.error:.2f}, where the goal is {sets.error_goal:g}. Do not rely on differences of "
        f"less than twice that. Run it again with another {option('rng')} to see which answers "
        "hold. Dropping nearly identical columns would help."
    ]


def notes(conjugate: ConjugatePosterior, selected: Selected) -> Iterator[str]:
    sets = selected.sets
    yield from data_notes(conjugate)
    if sets.reached_limit:
        note = (
            f"The data suggest more large effects than the {sets.size_limit} that the model "
            "allows, so some may be missed."
        )
        if not selected.background:
            note += " With the background, small effects would not count towards that limit."
        yield note
    has_slab_alone = not selected.background and sets.zellners_g is None
    if has_slab_alone and _presses_largest_g(conjugate, sets.states):
        yield (
            "Relative to the noise, the effects are larger than the prior allows, so sigma is "
            "overstated and the intervals are too wide. With the background there is no such limit."
        )
    if selected.background and len(sets.inclusion) <= _FEW_COLUMNS:
        yield (
            f"With only {counted(len(sets.inclusion), 'column')}, the background can absorb even "
            "large effects, so a low inclusion does not show that a column is irrelevant. To ask "
            f"which effects are not 0, give {in_terms('background=False', '--no-background')}."
        )


def _presses_largest_g(conjugate: ConjugatePosterior, states: States) -> bool:
    rows = conjugate.spec.observations.used
    slab = Slab.without_background(rows, Background.of(conjugate, "select"))
    return bool(states.weight[states.g >= slab.g[-1]].sum() > _PRESSED)
