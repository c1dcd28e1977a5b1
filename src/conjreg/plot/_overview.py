"""The other figures, on one page."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec

from .._posterior import Posterior
from .._report import describe, title
from ._coefficients import coefficients, ranked
from ._predictions import predictions
from ._shrinkage import has_tau, paths, tau
from ._style import LITERAL

_MOST_KEPT, _MOST_ROWS = 10, 30


def overview(
    post: Posterior, X: Any = None, y: Any = None, weights: Any = None, *, level: float = 0.95
) -> list[Axes]:
    """Coefficients, τ and the paths and, given the data of the fit, fitted against observed."""
    if (X is None) != (y is None):
        raise ValueError("Give both X and y, as they were given to fit, or neither.")
    panels = 2 * has_tau(post) + (X is not None)
    figure = plt.figure(
        figsize=(11 if panels else 7, 3.6 + 1.6 * max(panels, 1)), layout="constrained"
    )
    figure.suptitle(f"{title(post)}\nPrior: {describe(post.prior)}", fontsize="medium", **LITERAL)
    sides = figure.add_gridspec(1, 1 + bool(panels), width_ratios=[1, 1.3][: 1 + bool(panels)])

    kept, shrunk = ranked(post, level)
    most_kept = _MOST_KEPT if shrunk else _MOST_ROWS
    shown = kept[:most_kept]
    groups = [
        ("Not shrunk", "first", shown, len(kept)),
        ("Shrunk", "clearest", shrunk[: _MOST_ROWS - len(shown)], len(shrunk)),
    ]
    groups = [group for group in groups if group[2]] or [("Intercept", "", [0], 1)]
    heights = [len(group[2]) + 1 for group in groups]
    axes = _stacked(sides[0], heights)
    for ax, (heading, choice, positions, total) in zip(axes, groups, strict=True):
        coefficients(post, positions, level=level, ax=ax)
        part = f": {choice} {len(positions)} of {total:,}" if len(positions) < total else ""
        ax.set_title(heading + part, loc="left")
    if not panels:
        return axes

    right = _stacked(sides[1], [1] * panels)
    if has_tau(post):
        tau(post, level=level, ax=right[0])
        paths(post, level=level, ax=right[1])
    if X is not None:
        if weights is not None:
            used = np.ravel(weights) > 0
            X, y, weights = (_rows(each, used) for each in (X, y, weights))
        predictions(post, X, y, weights, level=level, ax=right[-1])
        right[-1].set_title("Fitted against observed (training rows: optimistic)", loc="left")
        right[-1].set_ylabel(f"fitted, {100 * level:g}% with noise")
    return axes + right


def _stacked(place: SubplotSpec, heights: list[int]) -> list[Axes]:
    grid = place.subgridspec(len(heights), 1, height_ratios=heights)
    return list(grid.subplots(squeeze=False)[:, 0])


def _rows(values: Any, used: Any) -> Any:
    if hasattr(values, "iloc"):
        return values[used]
    return values.filter(used) if hasattr(values, "filter") else np.asarray(values)[used]
