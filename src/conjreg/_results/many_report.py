"""The printed forms of many responses. Only the first few are solved one by one."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import Section, as_text, counted, in_terms, listing, paragraph
from .._distributions import FALSE_DISCOVERY_RATE
from .._inference import PatternPosteriors
from .._inputs import prior_text
from .loo_result import Loo
from .posterior import Posterior
from .report import leading, model_lines, note_lines, size_text, text_table

if TYPE_CHECKING:
    import pandas as pd

_MOST_RESPONSES = 25  # in the printed overview
_MOST_RANKED = 10  # in the printed table of one coefficient


def overview(
    many: PatternPosteriors, level: float, left_out: Callable[[int], Loo | None]
) -> list[Section]:
    """A line for each of the first responses, and the notes that they all have."""
    import pandas as pd

    shown, total = _first(many), len(many.responses)
    rows, notes = [], []
    for i, post in enumerate(shown):
        result = left_out(i)
        rows.append(_overview_row(post, result, level))
        notes.append(post.notes + result.notes if result else post.notes)
    remarks = [*_shared_notes(notes), *_on_patterns(many), *_on_exact_fits(many)]
    part = ""
    if len(shown) < total:
        part = f": first {len(shown)}"
        remedy = in_terms("use summary(name)", "give --coef NAME")
        remarks.append(f"To rank the responses by a coefficient, {remedy}.")
    table = pd.DataFrame(rows, [post.response for post in shown]).dropna(axis=1, how="all")
    return [
        _heading(many, shown[0]),
        text_table(f"Medians, {100 * level:g}%{part}", table),
        note_lines(remarks),
    ]


def ranking(many: PatternPosteriors, table: pd.DataFrame) -> str:
    """The top of one coefficient's table, and a count of the responses that stand out."""
    if "q" in table:
        found = table["q"] <= FALSE_DISCOVERY_RATE
        criterion = f"q is at most {FALSE_DISCOVERY_RATE:g}"
        shown = table[["mean", "lower", "upper", "p", "q"]]
    else:
        found = (table["lower"] > 0) | (table["upper"] < 0)
        criterion = "with no correction for multiple testing, the interval excludes 0"
        shown = table
    up = int((found & (table["prob_positive"] > 0.5)).sum())
    count = f"{criterion} for {counted(int(found.sum()), 'response')}"
    return as_text(
        [
            _heading(many, Posterior(many[0])),
            [paragraph("", f"{table.columns.name}: {count}, {up:,} of them positive.")],
            leading("Clearest responses", "first", shown.head(_MOST_RANKED), _MOST_RANKED),
            note_lines(ranking_notes(many)),
        ]
    )


def ranking_notes(many: PatternPosteriors) -> list[str]:
    """The notes that the first responses share, which are those on the design."""
    shared = _in_all([post.notes for post in _first(many)])
    return [*shared, *_on_patterns(many), *_on_exact_fits(many)]


def prior_of_all(many: PatternPosteriors) -> str:
    """The prior in words, with what was learned of the noise."""
    if not many.moderation:
        return prior_text(many.spec.prior.given)
    df, variance = many.moderation
    if df == math.inf:
        return f"reference, moderated: the responses share one noise variance, near {variance:.4g}"
    return f"reference, moderated: noise variance near {variance:.4g} on {df:.4g} df"


def _first(many: PatternPosteriors) -> list[Posterior]:
    return [Posterior(many[i]) for i in range(min(len(many.responses), _MOST_RESPONSES))]


def _heading(many: PatternPosteriors, first: Posterior) -> list[str]:
    columns = many.spec.columns
    size = size_text(many.spec.observations, columns)
    return [
        f"Posteriors for {counted(len(many.responses), 'response')}: {size}",
        *model_lines(columns, first.shrunk, first.reference_levels, prior_of_all(many)),
    ]


def _on_patterns(many: PatternPosteriors) -> list[str]:
    if len(many.parts) == 1:
        return []
    used = many.row_counts
    rows = f"{min(used):,}" if min(used) == max(used) else f"{min(used):,} to {max(used):,}"
    return [
        f"The responses are missing in different rows, in {len(used):,} patterns. Each is fitted "
        f"to its own {rows} rows."
    ]


def _on_exact_fits(many: PatternPosteriors) -> list[str]:
    if not many.moderation or not (is_exact := many.rss == 0).any():
        return []
    return [
        f"Constant or fitted exactly: {np.count_nonzero(is_exact):,} of the responses "
        f"({listing(compress(many.responses, is_exact), 3)}). They count in the noise prior, as "
        "in limma, and weaken it. If they were not measured or not expressed, leave them out."
    ]


def _overview_row(post: Posterior, left_out: Loo | None, level: float) -> dict[str, Any]:
    """One response's line. The interval is of the explained share if there is one, else of σ."""
    table = post.hyperparameters(level)
    main = "explained_share" if "explained_share" in table.index else "sigma"
    median, lower, upper = table.loc[main].to_numpy()
    row = {main.removesuffix("_share"): median, "lower": lower, "upper": upper}
    row["sigma"] = table.loc["sigma", "median"]
    if post.factors:
        row["factors"] = len(post.factors.names)
    row["log BF"] = post.log_bayes_factor
    if left_out:
        row |= {"LOO RMSE": left_out.rmse, "LOO R2": left_out.r_squared}
    return row


def _in_all(notes: Sequence[list[str]]) -> list[str]:
    return [note for note in notes[0] if all(note in own for own in notes)]


def _shared_notes(notes: Sequence[list[str]]) -> list[str]:
    """The notes that every response has, and a pointer to any others."""
    shared = _in_all(notes)
    if any(len(own) > len(shared) for own in notes):
        remedy = in_terms("index the result by a name", "save the model, and use show --y")
        shared.append(f"Some responses have notes of their own. To see them, {remedy}.")
    return shared
