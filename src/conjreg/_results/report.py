"""A posterior on one screen, or as a JSON-ready record."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.wording import counted, in_terms, listing, paragraph, printable, shortened
from .._inputs.priors import Factors, NormalGamma, Prior, Reference

if TYPE_CHECKING:
    import pandas as pd

    from .loo import Loo
    from .many import Posteriors
    from .posterior import Posterior
    from .result import AnyFitted

_LABEL_WIDTH = 28
_MOST_KEPT, _MOST_SHRUNK = 10, 8
_MOST_RESPONSES = 25


def report(
    post: "AnyFitted", table: "pd.DataFrame", level: float, further: Sequence[str] = ()
) -> str:
    """`table` is the posterior's summary at this level, and `further` lines go below τ's."""
    shrunk = post.shrunk
    hyperparameters = post.hyperparameters(level)
    hyperparameters = hyperparameters.sort_index(  # the explained share leads
        key=lambda names: names != "explained_share", kind="stable"
    ).rename(index=lambda name: name.replace("_", " "))
    return _joined(
        [title(post), *_model(post)],
        [*text_table(f"{100 * level:g}% intervals", hyperparameters), *_bayes_factor(post)],
        *(_structure(post._exact, level) if post._exact else ()),
        further,
        _leading("Not shrunk", "first", table[~shrunk], _MOST_KEPT),
        _leading("Shrunk", "clearest", clearest_first(table[shrunk]), _MOST_SHRUNK),
        [paragraph("Note: ", note) for note in post.notes],
    )


def report_many(
    many: "Posteriors", level: float, left_out: Callable[[int], "Loo | None"] = lambda _: None
) -> str:
    """A line for each of the first responses, and the notes that they all have."""
    import pandas as pd

    shown, rows, notes = list(islice(many, _MOST_RESPONSES)), [], []
    for i, post in enumerate(shown):
        table, result = post.hyperparameters(level), left_out(i)
        main = "explained_share" if "explained_share" in table.index else "sigma"
        row = dict(
            zip([main.removesuffix("_share"), "lower", "upper"], table.loc[main], strict=True)
        )
        row["sigma"] = table.loc["sigma", "median"]
        row |= {"factors": len(post.factors.names)} if post.factors else {}
        row |= {"log BF": post.log_bayes_factor}
        rows.append(row | ({"LOO RMSE": result.rmse, "LOO R2": result.r_squared} if result else {}))
        notes.append(post.notes + (result.notes if result else []))
    shared = [note for note in notes[0] if all(note in each for each in notes)]
    if any(len(each) > len(shared) for each in notes):
        remedy = in_terms("index the result by a name", "save the model, and use show --y")
        shared.append(f"Some responses have notes of their own. To see them, {remedy}.")
    part = f": first {len(shown)} of {len(many):,}" if len(shown) < len(many) else ""
    table = pd.DataFrame(rows, [post.response for post in shown]).dropna(axis=1, how="all")
    return _joined(
        [f"Posteriors for {counted(len(many), 'response')}: {_size(shown[0])}", *_model(shown[0])],
        text_table(f"Medians, {100 * level:g}%{part}", table),
        [paragraph("Note: ", note) for note in shared],
    )


def record(post: "AnyFitted", table: "pd.DataFrame", level: float) -> dict[str, Any]:
    """Everything in the report, and every coefficient."""
    rows = json_rows(post.hyperparameters(level).rename_axis("name"))
    hyperparameters: dict[str, Any] = {row.pop("name"): row for row in rows}
    if not post._exact:  # a user's model may have a variable of any name
        ours = [name for name in ("sigma", "explained_share") if name in hyperparameters]
        fields = {name: hyperparameters.pop(name) for name in ours}
        hyperparameters = fields | {"parameters": hyperparameters}
    return {
        "response": post.response,
        "rows": post.rows,
        "prior": post._prior_text,
        "level": level,
        **hyperparameters,
        **(_exact_record(post._exact, level) if post._exact else {}),
        "reference_levels": {name: str(first) for name, first in post.reference_levels.items()},
        "coef": json_rows(table.rename_axis("name").assign(shrunk=post.shrunk)),
        "notes": post.notes,
    }


def _exact_record(post: "Posterior", level: float) -> dict[str, Any]:
    fields = {"df": post.df, "log_evidence": json_value(post.log_evidence)}
    fields["log_bayes_factor"] = json_value(post.log_bayes_factor)
    if ratios := post._solution.ratios:
        fields["groups"] = json_rows(ratios.table(level).rename_axis("name"))
    if post.factors:
        fields["factors"] = json_rows(post.factors.summary(level).rename_axis("name"))
    return fields


def _bayes_factor(post: "AnyFitted") -> list[str]:
    if not post._exact or math.isnan(log_factor := post._exact.log_bayes_factor):
        return []
    # A decimal has room for the exponent, where a float would overflow on strong evidence.
    factor = Decimal(log_factor).exp(Context(prec=3, Emax=MAX_EMAX, Emin=MIN_EMIN))
    return [f"  Bayes factor against tau = 0: {factor:g} (log {log_factor:.2f})"]


def title(post: "AnyFitted") -> str:
    return printable(f"Posterior for {post.response or 'y'}: {_size(post)}")


def _size(post: "AnyFitted") -> str:
    rows, columns = counted(post.rows, "row"), counted(post._columns.count, "column")
    if ignored := post._observations.ignored:
        rows += f" ({ignored:,} more with weight 0)"
    return f"{rows}, {columns}"


def clearest_first(summary: "pd.DataFrame") -> "pd.DataFrame":
    """By the certainty of the sign. That ties for very clear effects, whose size then decides."""
    table = summary.dropna()
    distance = (table["mean"].abs() / (table["upper"] - table["lower"])).fillna(0)
    certainty = (table["prob_positive"] - 0.5).abs().round(6)
    return table.iloc[np.lexsort((-distance, -certainty))]


def describe(prior: Prior) -> str:
    if isinstance(prior, Reference):
        return "reference, which gives least squares"
    if isinstance(prior, NormalGamma):
        on_beta = "normal-gamma with the given precision"
    else:
        if prior.tau == math.inf:
            on_beta = "flat"
        elif prior.tau is None:
            on_beta = "tau integrated out (uniform signal share)"
        elif isinstance(prior.tau, str):
            on_beta = "tau fixed where the evidence is highest"
        elif isinstance(prior.tau, float | int):
            on_beta = f"tau fixed at {prior.tau:g}"
        else:
            on_beta = f"tau integrated out ({distribution_name(prior.tau)})"
        on_beta += ", standardised" if prior.standardize else ", not standardised"
        if isinstance(prior, Factors):
            count = "the best number of" if prior.k == "mml" else prior.k or "all"
            each = ", with a ratio for each" * prior.per_factor
            on_beta = f"{count} principal component{'s' * (count != 1)}{each}; {on_beta}"
        elif prior.groups:
            on_beta += ", with a ratio for each " + (
                "column" if prior.groups == "each" else "group"
            )
    return on_beta + describe_noise(prior)


def describe_noise(prior: Prior) -> str:
    if not prior.noise_df:
        return ""
    return f"; noise variance near {prior.noise_variance:g} on {prior.noise_df:g} df"


def distribution_name(distribution: Any) -> str:
    if not hasattr(distribution, "dist"):
        return str(getattr(distribution, "name", distribution))
    keywords = (f"{key}={value}" for key, value in distribution.kwds.items())
    return f"{distribution.dist.name}({', '.join([*map(str, distribution.args), *keywords])})"


def _model(post: "AnyFitted") -> list[str]:
    columns, shrunk, references = post._columns, post.shrunk, post.reference_levels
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
        paragraph("Prior:      ", post._prior_text),
    ]


def _structure(post: "Posterior", level: float) -> Iterator[list[str]]:
    if post.factors:
        table = post.factors.coef.summary(level)
        yield _leading("Factors", "first", table, _MOST_SHRUNK)
    if ratios := post._solution.ratios:
        table = ratios.table(level).sort_values("ratio", ascending=False, kind="stable")
        yield _leading("Scales", "largest", table, _MOST_SHRUNK)


def _joined(*sections: Sequence[str]) -> str:
    return "\n\n".join("\n".join(section) for section in sections if section)


def _leading(heading: str, choice: str, table: "pd.DataFrame", most: int) -> list[str]:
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
