"""Predicted against observed."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._fitted import AnyFitted
from .._inputs import observed_values
from .._linalg import Array
from .._loo import Loo
from ._style import BLUE, GREY, LITERAL, RED, axes_or_new, label

_MOST_POINTS, _MOST_NAMED = 300, 4


def predictions(
    post: AnyFitted,
    X: Any,
    y: Any,
    weights: Any = None,
    *,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Each row's predictive mean and interval, noise included, against its observed y.

    Give rows that the fit has not seen: its own look better than new ones will. Rows with a
    missing y are left out, and the furthest outside their intervals are named.
    """
    predictive = post.predict(X, weights=weights)
    table = predictive.summary(level).assign(centre=predictive._centre()[0])
    table["observed"] = observed_values(y, X, len(table))
    ax = _draw(table, post.response, ax)
    ax.set_ylabel(f"predicted, {100 * level:g}% for a new observation")
    ax.set_title("Predicted against observed", loc="left")
    return ax


def loo(result: Loo, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """The same figure for the training rows, each predicted from the others."""
    table = result.predictive.summary(level).assign(
        centre=result.predictive._centre()[0], observed=result._observed
    )
    ax = _draw(table[np.isfinite(table["centre"])], result.posterior.response, ax)
    ax.set_ylabel(f"predicted from the others, {100 * level:g}%")
    ax.set_title("Leave-one-out against observed", loc="left")
    return ax


def _draw(table: pd.DataFrame, response: str | None, ax: Axes | None) -> Axes:
    table = table[np.isfinite(table["observed"])]
    if table.empty:
        raise ValueError("There are no observed values to plot the predictions against.")
    beyond = np.maximum(table["lower"] - table["observed"], table["observed"] - table["upper"])
    beyond -= 1e-9 * table["observed"].abs().max()  # an exact fit misses only by rounding
    table["beyond"] = beyond
    error = np.sqrt(np.mean((table["centre"] - table["observed"]) ** 2))
    text = f"{np.mean(beyond <= 0):.0%} of {len(table):,} covered; RMSE {error:.3g}"
    if len(table) > _MOST_POINTS:
        order = np.random.default_rng(0).permutation(len(table))[:_MOST_POINTS]
        table = table.iloc[np.union1d(order, np.argsort(beyond.to_numpy())[-_MOST_NAMED:])]
        text += f"\nshown: {_MOST_POINTS} at random, and the furthest out"

    ax = axes_or_new(ax, 4.8, 4.5)
    missed = table[table["beyond"] > 0].sort_values("beyond", ascending=False)
    faint = min(0.6, 3.6 / np.sqrt(len(table)))
    for rows, colour in ((table[table["beyond"] <= 0], BLUE), (missed, RED)):
        ax.vlines(rows["observed"], rows["lower"], rows["upper"], color=colour, alpha=faint, lw=1)
        ax.plot(rows["observed"], rows["centre"], "o", color=colour, markersize=3)
    named: list[Array] = []
    room = np.ptp(table[["observed", "lower"]].to_numpy(), axis=0) * [0.15, 0.1]
    for name, row in missed.head(_MOST_NAMED).iterrows():
        place = row["observed"], row["centre"]
        if all((np.abs(other - place) > room).any() for other in named):
            named.append(np.array(place))
            name = name if isinstance(name, str) else f"{table.index.name or 'row'} {name}"
            ax.annotate(
                label(name), place, (4, -3), textcoords="offset points", size="x-small", **LITERAL
            )
    centre = float(table["observed"].median())
    ax.axline((centre, centre), slope=1, color=GREY, linewidth=0.8, zorder=0)
    ax.text(0.03, 0.98, text, transform=ax.transAxes, va="top", fontsize="small")
    ax.margins(y=0.12)
    ax.set_xlabel(f"observed {label(response or 'y')}", **LITERAL)
    return ax
