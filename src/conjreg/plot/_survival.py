"""The figure of survival curves: those of new rows, or leave-one-out's beside the observed ones."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from .._base import counted
from .._results import SurvivalLoo, SurvivalPredictions, row_name
from ._style import BLUE, GREY, LITERAL, ORANGE, RED, axes_or_new, label, title_and_legend

_POINTS = 60  # on a predicted curve
_FEWEST_AT_RISK = 0.1  # a curve stops when only this share of its rows is left
_THIRDS = {"longest": BLUE, "middle": ORANGE, "shortest": RED}
_MOST_NAMED, _MOST_CURVES = 6, 200


def survival(result: SurvivalLoo | SurvivalPredictions, *, ax: Axes | None = None) -> Axes:
    """Draw the probability of having had no event, against time.

    For leave-one-out, the rows are split into thirds by their predicted median time. Each third has
    its Kaplan-Meier curve and, dashed, the mean of its rows' predicted curves. Both stop when only
    a tenth of its rows are still at risk. For predictions, each new row has a curve, which runs to
    the longest time in the training data.

    Parameters
    ----------
    result : SurvivalLoo or SurvivalPredictions
        The result of `conjreg.loo` for survival times, or the predictions of new rows.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import conjreg as cr
    >>> days, died = [30, 45, 80, 70, 200, 260], [1, 1, 1, 0, 1, 0]
    >>> post = cr.fit([1, 2, 3, 4, 5, 6], (days, died), family="survival")
    >>> cr.plot.survival(post.predict([2, 5])).get_title(loc="left")
    'Predicted survival'
    """
    if not isinstance(result, SurvivalLoo | SurvivalPredictions):
        raise ValueError("plot.survival takes the result of loo or of predict, for survival times.")
    ax = axes_or_new(ax)
    if isinstance(result, SurvivalLoo):
        _draw_thirds(ax, result)
        title = f"Leave-one-out: concordance {result.concordance:.3f}"
        observations = result.posterior._observations
    else:
        title = _draw_rows(ax, result)
        observations = result._observations
    ax.set_xlabel(label(observations.subject), **LITERAL)
    ax.set(ylabel="share with no event", xlim=(0, None), ylim=(0, 1.02))
    title_and_legend(ax, title, columns=2)
    return ax


def _draw_thirds(ax: Axes, result: SurvivalLoo) -> None:
    thirds = np.array_split(np.argsort(-result._medians, kind="stable"), len(_THIRDS))
    drawn = [(name, rows) for name, rows in zip(_THIRDS, thirds, strict=True) if len(rows)]
    ends = np.empty(len(result._time))  # where each row's third stops
    for _, rows in drawn:
        ends[rows] = np.sort(result._time[rows])[-math.ceil(_FEWEST_AT_RISK * len(rows))]
    grids = np.linspace(0, ends, _POINTS)
    predicted = result._times.survival(grids)

    for name, rows in drawn:
        colour, grid = _THIRDS[name], grids[:, rows[0]]
        time, is_event = result._time[rows], result._is_event[rows]
        curve = stats.ecdf(stats.CensoredData.right_censored(time, ~is_event)).sf
        steps = np.append(0, curve.quantiles[curve.quantiles <= grid[-1]])
        key = f"{name} third: {counted(int(is_event.sum()), 'event')}"
        ax.step(steps, curve.evaluate(steps), where="post", color=colour, linewidth=1.3, label=key)
        ax.plot(grid, predicted[:, rows].mean(axis=1), "--", color=colour, linewidth=0.9)
    ax.plot([], [], "--", color=GREY, linewidth=0.9, label="mean of the predicted curves")


def _draw_rows(ax: Axes, predictions: SurvivalPredictions) -> str:
    """Draw a curve for each row, or for some of very many, and return the title."""
    grid = np.linspace(0, predictions._longest_time, _POINTS)
    curves, labels = predictions.survival(grid[:, None]), predictions._labels
    if len(labels) <= _MOST_NAMED:
        for name, curve in zip(labels, curves.T, strict=True):
            # A legend skips a label that starts with an underscore.
            ax.plot(grid, curve, label=f" {label(row_name(labels, name))}")
        return "Predicted survival"
    shown = np.random.default_rng(0).permutation(len(labels))[:_MOST_CURVES]
    ax.plot(grid, curves[:, shown], color=BLUE, linewidth=0.7, alpha=0.4)
    part = f"{len(shown):,} of " if len(shown) < len(labels) else ""
    return f"Predicted survival: {part}{len(labels):,} rows"
