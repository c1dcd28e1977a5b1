"""The figures of observed against predicted values.

The prediction goes across, since right predictions scatter evenly about the diagonal at each
predicted value. At each observed value they do not: they lean towards the mean.
"""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._inputs import observed_values
from .._results import AnyLoo, AnyResult, BinaryLoo, OutcomePosterior, Result, SurvivalLoo
from ._classes import calibration
from ._style import (
    BLUE,
    GREY,
    LITERAL,
    RED,
    axes_or_new,
    headroom,
    label,
    points,
    raised,
    require_kind,
)
from ._survival import survival

_MOST_POINTS, _MOST_NAMED = 300, 4
_LABEL_WIDTH = 24  # letters
_ROUNDING = 1e-9  # an exact fit may miss by this share of the largest observed value


def predictions(
    post: AnyResult,
    X: Any,
    y: Any,
    weights: Any = None,
    *,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's observed y against its predictive mean and interval.

    The intervals are for a new observation. The rows furthest outside theirs are named.

    Parameters
    ----------
    post : Posterior, Selection or SampledPosterior
        The result of a fit.
    X : array_like or data frame
        Rows that the fit has not seen. Its own rows would make it look better than it is.
    y : array_like
        Their observed responses. Rows with a missing one are left out.
    weights : array_like, optional
        Their weights, as in `post.predict`.
    level : float, default 0.95
        The probability inside the intervals.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]], [1, 3, 2, 5, 4, 6]
    >>> ax = cr.plot.predictions(cr.fit(X, y), [[7, 1], [8, 0]], [6, 8])
    >>> ax.get_title(loc="left")
    'Observed against predicted'
    """
    if isinstance(post, OutcomePosterior):
        raise ValueError(
            f"plot.predictions does not support the family {post.family!r}. Give the result of "
            "predict to plot.roc, plot.calibration or plot.survival."
        )
    require_kind(post, Result, "plot.predictions takes one fit")
    predictive = post.predict(X, weights=weights)
    table = predictive.summary(level).assign(centre=predictive._centre()[0])
    table["observed"] = observed_values(y, X, len(table), post._observations)
    table = table[np.isfinite(table["observed"])]
    if table.empty:
        raise ValueError("There are no observed values to plot the predictions against.")
    rmse = np.sqrt(np.mean((table["centre"] - table["observed"]) ** 2))
    ax = _draw(table, rmse, level, post._observations.subject, "Observed against predicted", ax)
    ax.set_xlabel("predicted")
    return ax


def loo(result: AnyLoo, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Draw each training row's observed y against its prediction from the other rows.

    For two classes that is `calibration`, and for survival times it is `survival`.

    Parameters
    ----------
    result : Loo, BinaryLoo or SurvivalLoo
        The result of `conjreg.loo`.
    level : float, default 0.95
        The probability inside the intervals.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]], [1, 3, 2, 5, 4, 6]
    >>> cr.plot.loo(cr.loo(X, y)).get_xlabel()
    'predicted from the other rows'
    """
    require_kind(result, AnyLoo, "plot.loo takes the result of conjreg.loo")
    if isinstance(result, BinaryLoo):
        return calibration(result, level=level, ax=ax)
    if isinstance(result, SurvivalLoo):
        return survival(result, ax=ax)
    table = result.predictive.summary(level).assign(
        centre=result.predictive._centre()[0], observed=result._observed
    )
    table = table[np.isfinite(table["centre"])]
    subject = result.posterior._observations.subject
    unit, title = ("group", "Leave-one-group-out") if result._groups else ("row", "Leave-one-out")
    ax = _draw(table, result.rmse, level, subject, title, ax)
    ax.set_xlabel(f"predicted from the other {unit}s")
    return ax


def _draw(
    table: pd.DataFrame, rmse: float, level: float, subject: str, title: str, ax: Axes | None
) -> Axes:
    """Draw a table with the columns observed, centre, lower and upper. Misses are red."""
    beyond = np.maximum(table["lower"] - table["observed"], table["observed"] - table["upper"])
    beyond -= _ROUNDING * table["observed"].abs().max()
    table = table.assign(beyond=beyond)
    lines = [
        f"{np.mean(beyond <= 0):.1%} of {len(table):,} inside their {100 * level:g}% intervals",
        f"RMSE {rmse:.4g}",
    ]
    if len(table) > _MOST_POINTS:
        at_random = np.random.default_rng(0).permutation(len(table))[:_MOST_POINTS]
        worst = np.argsort(beyond.to_numpy())[-_MOST_NAMED:]
        table = table.iloc[np.union1d(at_random, worst)]
        lines[-1] += f"; showing {_MOST_POINTS} at random and the {_MOST_NAMED} worst"

    ax = axes_or_new(ax, width=4.8, height=4.8)
    missed = table[table["beyond"] > 0].sort_values("beyond", ascending=False)
    opacity = min(0.3, 1.8 / np.sqrt(len(table)))
    for rows, colour in ((table[table["beyond"] <= 0], BLUE), (missed, RED)):
        ax.vlines(rows["centre"], rows["lower"], rows["upper"], color=colour, alpha=opacity, lw=1)
        ax.plot(rows["centre"], rows["observed"], "o", color=colour, markersize=3)
    middle = float(table["centre"].median())
    ax.axline((middle, middle), slope=1, color=GREY, linewidth=0.8, zorder=0)
    ax.margins(y=0.15)
    ax.locator_params(axis="x", nbins=5)
    _name_rows(ax, missed.head(_MOST_NAMED))
    clearance = headroom(ax)
    ax.annotate(
        "\n".join(lines),
        xy=(0, 1),
        xytext=(0, clearance),
        xycoords="axes fraction",
        textcoords="offset points",
        va="bottom",
        fontsize="x-small",
    )
    ax.set_title(title, loc="left", y=1, pad=clearance + len(lines) * points("x-small"))
    ax.set_ylabel(textwrap.fill(f"observed {label(subject)}", _LABEL_WIDTH), **LITERAL)
    return ax


def _name_rows(ax: Axes, rows: pd.DataFrame) -> None:
    """List the rows' names in the two corners away from the diagonal, which are the emptiest."""
    high = rows["observed"] > rows["centre"]
    # The lists run down from the top left and up from the bottom right: `inwards` is −1 or 1.
    corners = [(rows[high], (0.02, 1), "left", -1), (rows[~high], (0.98, 0), "right", 1)]
    for some, corner, side, inwards in corners:
        outermost_first = some.sort_values("observed", ascending=inwards > 0)
        for line, (name, row) in enumerate(outermost_first.iterrows()):
            ax.annotate(
                label(name if isinstance(name, str) else f"{rows.index.name or 'row'} {name}"),
                xy=(row["centre"], row["observed"]),
                xytext=corner,
                textcoords=raised(ax, inwards * (line + 0.7) * points("x-small")),
                arrowprops={"arrowstyle": "-", "color": RED, "lw": 0.4, "alpha": 0.6},
                ha=side,
                va="center",
                size="x-small",
                color=RED,
                **LITERAL,
            )
