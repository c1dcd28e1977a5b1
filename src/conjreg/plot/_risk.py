"""Risk against τ."""

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from ._style import BLUE, GREY, ORANGE, RED, TAU, axes_or_new

if TYPE_CHECKING:
    from .._results import Risk


def risk(result: "Risk") -> list[Axes]:
    """Squared bias, variance and risk beside least squares: for coefficients, then predictions."""
    shown = (result.tau > 0) & (result.tau < np.inf)
    if np.count_nonzero(shown) < 2:
        raise ValueError("This figure needs a prior that shrinks, and at least two values of tau.")
    _, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    panels = {
        "coefficients": (result.coefficients, "expected sum of squared errors"),
        "predictions": (result.predictions, "expected mean squared error, without noise"),
    }
    for ax, (name, (table, unit)) in zip(axes, panels.items(), strict=True):
        table, limit = table[shown].sort_index(), result.least_squares["risk"][name]
        axes_or_new(ax)
        ax.plot(table["risk"], color=BLUE, linewidth=2, label="risk")
        ax.plot(table["squared_bias"], color=ORANGE, linewidth=1, label="squared bias")
        ax.plot(table["variance"], color=RED, linewidth=1, label="variance")
        ax.plot(table["bayes_risk"], color=BLUE, linewidth=1, linestyle=":", label="Bayes risk")
        ax.axhline(limit, color=GREY, linestyle="--", linewidth=1, label=result._least_squares_name)
        ax.plot(table["risk"].idxmin(), table["risk"].min(), "o", color=BLUE, markersize=5)
        ax.set(xscale="log", xlim=table.index[[0, -1]], xlabel=TAU, ylabel=unit)
        if (lowest := table["risk"].min()) > 0:
            ax.set(yscale="log", ylim=(lowest / 20, 2 * max(limit, table["risk"].max())))
        ax.set_title(name.capitalize(), loc="left")
    axes[0].figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return list(axes)
