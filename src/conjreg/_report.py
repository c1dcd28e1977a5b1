"""A posterior on one screen, or as a JSON-ready record."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ._columns import Columns
from ._priors import NormalGamma, Prior, Reference
from ._wording import counted, listing, paragraph, printable

if TYPE_CHECKING:
    import pandas as pd

    from ._posterior import Posterior

_LABEL_WIDTH = 28
_MOST_KEPT, _MOST_SHRUNK = 10, 8


def report(post: "Posterior", columns: Columns, ignored_rows: int) -> str:
    table, shrunk = post.summary(), post.shrunk
    rows = counted(post.rows, "row")
    if ignored_rows:
        rows += f" ({ignored_rows:,} more with weight 0)"
    title = f"Posterior for {post.response or 'y'}: {rows}, {counted(columns.count, 'column')}"

    # Probabilities tie at 0 or 1 for very clear effects; the distance from zero breaks the ties.
    candidates = table[shrunk].dropna()
    distance = (candidates["mean"].abs() / (candidates["upper"] - candidates["lower"])).fillna(0)
    certainty = (candidates["prob_positive"] - 0.5).abs().round(6)
    clearest = candidates.iloc[np.lexsort((-distance, -certainty))]

    hyperparameters = post.hyperparameters().rename(index=lambda name: name.replace("_", " "))
    sections = [
        [printable(title), *_model(post, columns)],
        _table("95% intervals", hyperparameters),
        _coefficients("Not shrunk", "first", table[~shrunk], _MOST_KEPT),
        _coefficients("Shrunk", "clearest", clearest, _MOST_SHRUNK),
        [paragraph("Note: ", note) for note in post.notes],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def record(post: "Posterior") -> dict[str, Any]:
    """Everything in the report, and every coefficient."""
    table = post.summary()
    return {
        "response": post.response,
        "rows": post.rows,
        "prior": describe(post.prior),
        "df": post.df,
        "log_evidence": json_number(post.log_evidence),
        **dict(zip(*_json_rows(post.hyperparameters()), strict=True)),
        "reference_levels": {name: str(level) for name, level in post.reference_levels.items()},
        "coef": [
            {"name": name, **values, "shrunk": shrunk}
            for name, values, shrunk in zip(*_json_rows(table), post.shrunk.tolist(), strict=True)
        ],
        "notes": post.notes,
    }


def describe(prior: Prior) -> str:
    if isinstance(prior, Reference):
        return "reference, which gives least squares"
    if isinstance(prior, NormalGamma):
        on_beta = "normal-gamma with the given precision"
    else:
        if prior.tau is None:
            on_beta = "tau integrated out (uniform signal share)"
        elif isinstance(prior.tau, str):
            on_beta = "tau fixed where the evidence is highest"
        elif isinstance(prior.tau, float | int):
            on_beta = f"tau fixed at {prior.tau:g}"
        else:
            on_beta = f"tau integrated out ({_distribution_name(prior.tau)})"
        on_beta += ", standardised" if prior.standardize else ", not standardised"
    if not prior.noise_df:
        return on_beta
    return f"{on_beta}; noise variance near {prior.noise_variance:g} on {prior.noise_df:g} df"


def _distribution_name(distribution: Any) -> str:
    if not hasattr(distribution, "dist"):
        return str(getattr(distribution, "name", distribution))
    keywords = (f"{key}={value}" for key, value in distribution.kwds.items())
    return f"{distribution.dist.name}({', '.join([*map(str, distribution.args), *keywords])})"


def _model(post: "Posterior", columns: Columns) -> list[str]:
    shrunk, references = post.shrunk, post.reference_levels
    groups: dict[bool, list[str]] = {False: [], True: []}
    if columns.intercept:
        groups[bool(shrunk[0])].append("intercept")
    for position, label in enumerate(columns.inputs):
        if label in references:
            label += f" (reference {references[label]})"
        groups[bool(shrunk[columns.span(position)].any())].append(label)
    return [
        paragraph("Not shrunk: ", listing(groups[False], _MOST_KEPT, str) or "nothing"),
        paragraph("Shrunk:     ", listing(groups[True], 5, str) or "nothing"),
        paragraph("Prior:      ", describe(post.prior)),
    ]


def _coefficients(title: str, choice: str, table: "pd.DataFrame", most: int) -> list[str]:
    if len(table) > most + 2:
        title, table = f"{title}: {choice} {most} of {len(table):,}", table.head(most)
    return _table(title, table.rename(columns={"prob_positive": "P(>0)"})) if len(table) else []


def _table(title: str, table: "pd.DataFrame") -> list[str]:
    lines = [title.ljust(_LABEL_WIDTH) + "".join(f"{name:>10}" for name in table.columns)]
    for label, values in zip(table.index, table.to_numpy(), strict=True):
        name = printable(f"  {label}")
        if len(name) > _LABEL_WIDTH:  # the end of a long name is what tells levels apart
            name = f"{name[:14]}...{name[17 - _LABEL_WIDTH :]}"
        cells = map(_cell, values, table.columns)
        lines.append(name.ljust(_LABEL_WIDTH) + "".join(f" {cell:>9}" for cell in cells))
    return lines


def _cell(value: float, column: str) -> str:
    if column == "P(>0)":
        return f"{value:.3f}"
    return f"{value:.4g}" if value == 0 or 0.01 <= abs(value) < 9999.5 else f"{value:.3g}"


def _json_rows(table: "pd.DataFrame") -> tuple[list[str], list[dict[str, float | str | None]]]:
    keys = table.columns.tolist()
    rows = table.to_numpy().tolist()
    return table.index.tolist(), [dict(zip(keys, map(json_number, r), strict=True)) for r in rows]


def json_number(value: float) -> float | str | None:
    """JSON has no NaN or infinity. Python's float() and JavaScript's Number() read these back."""
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return None if math.isnan(value) else value
