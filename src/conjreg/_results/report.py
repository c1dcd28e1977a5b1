"""Formatting for the sections of a result, as blocks of a report or as records for JSON."""

import math
from collections.abc import Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import Table, counted, listing, paragraph, printable, shortened
from .._inputs import JOIN, Columns, Observations
from .._linalg import Mask

if TYPE_CHECKING:
    import pandas as pd

_LABEL_WIDTH = 28
_LABEL_WIDTH_IN_HTML = 48
_CELL_WIDTH = 10
_MOST_KEPT = 10  # rows or names of unshrunk columns
_MOST_SHRUNK = 8  # rows of any other table
_MOST_SHRUNK_NAMES = 5
SPARE_ROWS = 2  # a table that is only so much too long is shown whole
_CERTAINTY_DECIMALS = 6  # probabilities that agree to so many decimals tie


def hyperparameter_lines(table: "pd.DataFrame", level: float) -> list[str]:
    """The table of σ, τ and the like, with the explained share moved to the top."""
    table = table.sort_index(key=lambda names: names != "explained_share", kind="stable")
    table = table.rename(index=lambda name: name.replace("_", " "))
    return text_table(f"{100 * level:g}% intervals", table)


def coefficient_sections(table: "pd.DataFrame", shrunk: Mask) -> list[list[str]]:
    return [
        kept_lines(table[~shrunk]),
        leading("Shrunk", "clearest", clearest_first(table[shrunk])),
    ]


def kept_lines(table: "pd.DataFrame") -> list[str]:
    return leading("Not shrunk", "first", table, _MOST_KEPT)


def note_lines(notes: Sequence[str]) -> list[str]:
    return [paragraph("Note: ", note) for note in notes]


def bayes_factor_line(log_factor: float, against: str = "tau = 0") -> str:
    return f"  Bayes factor against {against}: {factor_text(log_factor)} (log {log_factor:.2f})"


def factor_text(log_factor: float) -> str:
    # A decimal has room for the exponent, where a float would overflow on strong evidence.
    return f"{Decimal(log_factor).exp(Context(prec=3, Emax=MAX_EMAX, Emin=MIN_EMIN)):g}"


def size_text(observations: Observations, columns: Columns) -> str:
    rows = counted(observations.used, "row")
    if observations.ignored:
        rows += f" ({observations.ignored:,} more with weight 0)"
    return f"{rows}, {counted(len(columns.given or ()) or columns.count, 'column')}"


def clearest_first(summary: "pd.DataFrame") -> "pd.DataFrame":
    """Sort by the certainty of the sign, and ties by the centre's size in widths of its interval.

    A table with inclusion probabilities is sorted by those.
    """
    if "inclusion" in summary:  # A coefficient that may be exactly 0 has no such certainty.
        table = summary.dropna(subset=["lower"])
        return table.sort_values("inclusion", ascending=False, kind="stable")
    table = summary.dropna()
    centre = table["median" if "median" in table else "mean"]
    size = (centre.abs() / (table["upper"] - table["lower"])).fillna(0)
    certainty = (table["prob_positive"] - 0.5).abs().round(_CERTAINTY_DECIMALS)
    return table.iloc[np.lexsort((-size, -certainty))]


def model_lines(
    columns: Columns, shrunk: Mask, references: Mapping[str, object], prior: str
) -> list[str]:
    """Say which columns are shrunk and which are not, and under what prior."""
    labels = list(columns.inputs)
    for j in columns.factors:
        if labels[j] in references:
            labels[j] += f" (reference {references[labels[j]]})"
    # A factor has several coefficients, and counts as shrunk if any of them is.
    is_shrunk = np.logical_or.reduceat(shrunk, columns.starts)
    is_kept = ~is_shrunk
    random = [j for j, factor in columns.factors.items() if factor.is_random]
    is_shrunk[random] = is_kept[random] = False
    if columns.intercept:
        labels.insert(0, "intercept")
        is_shrunk, is_kept = np.append(shrunk[0], is_shrunk), np.append(~shrunk[0], is_kept)
    kept_names = listing(compress(labels, is_kept.tolist()), _MOST_KEPT, str)
    shrunk_names = listing(compress(labels, is_shrunk.tolist()), _MOST_SHRUNK_NAMES, str)
    lines = [
        paragraph("Not shrunk: ", kept_names or "nothing"),
        paragraph("Shrunk:     ", shrunk_names or "nothing"),
    ]
    if random:
        lines.append(paragraph("Random:     ", ", ".join(_random_text(columns, j) for j in random)))
    return [*lines, paragraph("Prior:      ", prior)]


def _random_text(columns: Columns, j: int) -> str:
    """A random term, with how its name was understood."""
    factor, interaction = columns.factors[j], columns.interactions.get(j)
    text = counted(len(factor.levels), "level")
    if interaction and interaction.numbers:
        text = f"slopes on {JOIN.join(interaction.numbers)} in {text}"
    return f"{columns.inputs[j]} ({text}{'' if factor.is_open else ', with covariances'})"


def leading(
    heading: str, choice: str, table: "pd.DataFrame", most: int = _MOST_SHRUNK
) -> list[str]:
    """The first rows of a table. If it is cut, the heading has the `choice`, such as "largest"."""
    if not len(table):
        return []
    if len(table) > most + SPARE_ROWS:
        heading = f"{heading}: {choice} {most} of {len(table):,}"
        table = table.head(most)
    return text_table(heading, table.rename(columns={"prob_positive": "P(>0)"}))


def text_table(heading: str, table: "pd.DataFrame") -> list[str]:
    """A section with one table, whose heading stands above the rows' labels."""
    names = [printable(str(name)) for name in table.columns]
    lines = [heading.ljust(_LABEL_WIDTH) + "".join(name.rjust(_CELL_WIDTH) for name in names)]
    rows = [[heading, *names]]
    for label, values in zip(table.index, table.to_numpy(), strict=True):
        cells = list(map(_cell, values, names))
        start = f"  {shortened(label, _LABEL_WIDTH - 2)}".ljust(_LABEL_WIDTH)
        lines.append(start + "".join(f" {cell}".rjust(_CELL_WIDTH) for cell in cells))
        rows.append([shortened(label, _LABEL_WIDTH_IN_HTML), *cells])
    return [Table("\n".join(lines), rows)]


def _cell(value: float, column: str) -> str:
    if math.isnan(value):
        return "-"
    if column in ("P(>0)", "inclusion"):
        return f"{value:.3f}"
    if column in ("columns", "factors"):
        return f"{value:,.0f}"
    if column in ("elpd", "log p(y)"):
        # These are read by their differences, which four digits of a large total would hide.
        return f"{value:.2f}" if abs(value) < 1e4 else f"{value:.0f}"
    # Leading zeros or an exponent leave room for only three digits.
    has_room = value == 0 or 0.01 <= abs(value) < 9999.5
    return f"{value:.4g}" if has_room else f"{value:.3g}"


def response_fields(observations: Observations) -> dict[str, Any]:
    """The response's name for JSON and, if it has two levels, the one that is modelled."""
    fields: dict[str, Any] = {"response": observations.response}
    if observations.classes:
        fields["other_class"], fields["modelled_class"] = observations.classes
    return fields


def json_rows(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """Turn each row, with its index, into an object for JSON."""
    table = table.reset_index()
    keys = table.columns.tolist()
    columns = (map(json_value, table[key].tolist()) for key in keys)
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def json_value(value: object) -> object:
    """JSON has no NaN or infinity, so they become null and texts that float() and Number() read."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    if math.isnan(value):
        return None
    return "Infinity" if value > 0 else "-Infinity"
