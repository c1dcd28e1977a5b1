"""The other figures, on one page."""

import textwrap
from contextlib import suppress
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec

from .._base import printable
from .._inference import with_its_data
from .._results import AnyResult, Loo, Posterior, leave_one_out
from ._coefficients import coefficients, ranked
from ._predictions import loo
from ._shrinkage import has_tau, paths, tau
from ._style import LITERAL

_MOST_KEPT, _MOST_ROWS = 10, 30
_LETTERS_PER_INCH = 11


def overview(
    post: AnyResult, X: Any = None, y: Any = None, weights: Any = None, *, level: float = 0.95
) -> list[Axes]:
    """Coefficients, τ and the paths and, given the data of the fit, leave-one-out predictions."""
    left_out = None
    if X is not None or y is not None:
        if not isinstance(post, Posterior):
            raise ValueError("Draws need no data for leave-one-out: use plot.loo(post.loo()).")
        same, data = with_its_data(post._conjugate, X, y, weights)
        with suppress(ValueError):  # an exact fit, or too few rows
            left_out = leave_one_out(Posterior(same), data)
    return page(post, left_out, level)


def page(post: AnyResult, left_out: Loo | None, level: float) -> list[Axes]:
    scaled = post if isinstance(post, Posterior) and has_tau(post) else None
    panels = 2 * bool(scaled) + (left_out is not None)
    width = 11 if panels else 7
    figure = plt.figure(figsize=(width, max(7, 1 + 2.8 * panels)), layout="constrained")
    lines = post._title, f"Prior: {printable(post._prior_text)}"
    text = "\n".join(textwrap.fill(line, _LETTERS_PER_INCH * width) for line in lines)
    figure.suptitle(text, fontsize="medium", **LITERAL)
    sides = figure.add_gridspec(1, 1 + bool(panels), width_ratios=[1, 1.2][: 1 + bool(panels)])

    kept, shrunk = ranked(post, level)
    most_kept = _MOST_KEPT if shrunk else _MOST_ROWS
    shown = kept[:most_kept]
    groups = [
        ("Not shrunk", "first", shown, len(kept)),
        ("Shrunk", "clearest", shrunk[: _MOST_ROWS - len(shown)], len(shrunk)),
    ]
    groups = [group for group in groups if group[2]] or [("Intercept", "", [0], 1)]
    heights = [len(group[2]) + 1 for group in groups]
    axes, names = _stacked(sides[0], heights), post.names
    for ax, (heading, choice, positions, total) in zip(axes, groups, strict=True):
        coefficients(post, [names[j] for j in positions], level=level, ax=ax)
        part = f": {choice} {len(positions)} of {total:,}" if len(positions) < total else ""
        ax.set_title(heading + part, loc="left")
    if not panels:
        return axes

    right = _stacked(sides[1], [1] * panels)
    if scaled:
        tau(scaled, level=level, ax=right[0])
        paths(scaled, level=level, ax=right[1])
    if left_out is not None:
        loo(left_out, level=level, ax=right[-1])
    return axes + right


def _stacked(place: SubplotSpec, heights: list[int]) -> list[Axes]:
    grid = place.subgridspec(len(heights), 1, height_ratios=heights)
    return list(grid.subplots(squeeze=False)[:, 0])
