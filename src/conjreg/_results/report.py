"""A posterior on one screen, or as a JSON-ready record."""

import math
from collections.abc import Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import counted, listing, paragraph, shortened
from .._inputs import Columns, Observations
from .._linalg import Mask

if TYPE_CHECKING:
    import pandas as pd

_LABEL_WIDTH = 28
_MOST_KEPT, _MOST_SHRUNK = 10, 8


def hyperparameter_lines(table: "pd.DataFrame", level: float) -> list[str]:
    table = table.sort_index(key=lambda names: names != "explained_share", kind="stable")
    table = table.rename(index=lambda name: name.replace("_", " "))
    return text_table(f"{100 * level:g}% intervals", table)


def coefficient_sections(table: "pd.DataFrame", shrunk: Mask) -> list[list[str]]:
    return [
        leading("Not shrunk", "first", table[~shrunk], _MOST_KEPT),
        leading("Shrunk", "clearest", clearest_first(table[shrunk])),
    ]


def note_lines(notes: Sequence[str]) -> list[str]:
    return [paragraph("Note: ", note) for note in notes]


def bayes_factor_line(log_factor: float) -> str:
    # A decimal has room for the exponent, where a float would overflow on strong evidence.
    factor = Decimal(log_factor).exp(Context(prec=3, Emax=MAX_EMAX, Emin=MIN_EMIN))
    return f"  Bayes factor against tau = 0: {factor:g} (log {log_factor:.2f})"


def size_text(observations: Observations, columns: Columns) -> str:
    rows = counted(observations.used, "row")
    if observations.ignored:
        rows += f" ({observations.ignored:,} more with weight 0)"
    return f"{rows}, {counted(columns.count, 'column')}"


def clearest_first(summary: "pd.DataFrame") -> "pd.DataFrame":
    """By the certainty of the sign. That ties for very clear effects, whose size then decides."""
    table = summary.dropna()
    distance = (table["mean"].abs() / (table["upper"] - table["lower"])).fillna(0)
    certainty = (table["prob_positive"] - 0.5).abs().round(6)
    return table.iloc[np.lexsort((-distance, -certainty))]


def model_lines(
    columns: Columns, shrunk: Mask, references: Mapping[str, object], prior: str
) -> list[str]:
    labels = list(columns.inputs)
    for j in columns.factors:
        if labels[j] in references:
            labels[j] += f" (reference {references[labels[j]]})"
    groups: dict[bool, list[str]] = {False: [], True: []}
    if columns.intercept:
        groups[bool(shrunk[0])].append("intercept")
    for label, any_shrunk in zip(
        labels, np.logical_or.reduceat(shrunk, columns.starts).tolist(), strict=True
    ):
        groups[any_shrunk].append(label)
    return [
        paragraph("Not shrunk: ", listing(groups[False], _MOST_KEPT, str) or "nothing"),
        paragraph("Shrunk:     ", listing(groups[True], 5, str) or "nothing"),
        paragraph("Prior:      ", prior),
    ]


def joined_sections(*sections: Sequence[str]) -> str:
    return "\n\n".join("\n".join(section) for section in sections if section)


def leading(
    heading: str, choice: str, table: "pd.DataFrame", most: int = _MOST_SHRUNK
) -> list[str]:
    if len(table) > most + 2:
        heading, table = f"{heading}: {choice} {most} of {len(table):,}", table.head(most)
    return (
        text_table(heading, table.rename(columns={"prob_positive": "P(>0)"})) if len(table) else []
    )


def text_table(heading: str, table: "pd.DataFrame") -> list[str]:
    lines = [heading.ljust(_LABEL_WIDTH) + "".join(f"{name:>10}" for name in table.columns)]
    for label, values in zip(table.index, table.to_numpy(), strict=True):
        name = f"  {shortened(label, _LABEL_WIDTH - 2)}"
        cells = map(_cell, values, table.columns)
        lines.append(name.ljust(_LABEL_WIDTH) + "".join(f" {cell:>9}" for cell in cells))
    return lines


def _cell(value: float, column: str) -> str:
    if math.isnan(value):
        return "-"
    if column == "P(>0)":
        return f"{value:.3f}"
    if column in ("columns", "factors"):
        return f"{value:,.0f}"
    return f"{value:.4g}" if value == 0 or 0.01 <= abs(value) < 9999.5 else f"{value:.3g}"


def json_rows(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """An object for each row, with its index."""
    table = table.reset_index()
    keys = table.columns.tolist()
    columns = (map(json_value, table[key].tolist()) for key in keys)
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def json_value(value: object) -> object:
    """JSON has no NaN or infinity. Python's float() and JavaScript's Number() read these back."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
