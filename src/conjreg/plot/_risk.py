"""The figure of risk against τ."""

from __future__ import annotations

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from .._results import Risk
from ._style import BLUE, GREY, ORANGE, RED, TAU, axes_or_new, require_kind


def risk(result: Risk) -> list[Axes]:
    """Draw squared bias, variance and risk against τ, beside the risk of least squares.

    Parameters
    ----------
    result : Risk
        The result of `conjreg.risk`.

    Returns
    -------
    list of matplotlib.axes.Axes
        The axes for the coefficients, and those for the predictions.

    Raises
    ------
    ValueError
        If fewer than two values of τ are positive and finite.

    Examples
    --------
    >>> import conjreg as cr
    >>> X = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]]
    >>> axes = cr.plot.risk(cr.risk(X, [1, 0.5], 2))
    >>> [ax.get_title(loc="left") for ax in axes]
    ['Coefficients', 'Predictions']
    """
    require_kind(result, Risk, "plot.risk takes the result of conjreg.risk")
    shown = (result.tau > 0) & (result.tau < np.inf)
    if np.count_nonzero(shown) < 2:
        raise ValueError("This figure needs a prior that shrinks, and at least two values of tau.")
    _, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    panels = {
        "coefficients": (result.coefficients, "expected sum of squared errors"),
        "predictions": (result.predictions, "expected mean squared error, without noise"),
    }
    for ax, (name, (table, unit)) in zip(axes, panels.items(), strict=True):
        table = table[shown].sort_index()
        limit = result.least_squares["risk"][name]
        lowest = table["risk"].min()
        axes_or_new(ax)
        ax.plot(table["risk"], color=BLUE, linewidth=2, label="risk")
        ax.plot(table["squared_bias"], color=ORANGE, linewidth=1, label="squared bias")
        ax.plot(table["variance"], color=RED, linewidth=1, label="variance")
        ax.plot(table["bayes_risk"], color=BLUE, linewidth=1, linestyle=":", label="Bayes risk")
        ax.axhline(limit, color=GREY, linestyle="--", linewidth=1, label=result._least_squares_name)
        ax.plot(table["risk"].idxmin(), lowest, "o", color=BLUE, markersize=5)
        ax.set(xscale="log", xlim=table.index[[0, -1]], xlabel=TAU, ylabel=unit)
        if lowest > 0:
            ax.set(yscale="log", ylim=(lowest / 20, 2 * max(limit, table["risk"].max())))
        ax.set_title(name.capitalize(), loc="left")
    axes[0].figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return list(axes)
