"""The overview, which puts the other figures of a fit on one page."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec

from .._base import printable
from .._inference import with_its_data
from .._results import (
    AnyFit,
    AnyLoo,
    BinaryLoo,
    BinaryPosterior,
    Fitted,
    Posterior,
    Selection,
    SurvivalPosterior,
    leave_one_out,
)
from ._classes import roc
from ._coefficients import coefficients
from ._inclusion import inclusion
from ._leaders import leaders
from ._predictions import loo
from ._ranking import listed, random_levels, shown_scan
from ._shares import shares
from ._shrinkage import has_tau, paths, tau
from ._style import LITERAL, require_kind

_MOST_KEPT, _MOST_ROWS = 10, 30
_LETTERS_PER_INCH = 11


class _Group(NamedTuple):
    """Coefficients that share one axes."""

    title: str
    positions: list[int]


def overview(
    post: AnyFit, X: Any = None, y: Any = None, weights: Any = None, *, level: float = 0.95
) -> list[Axes]:
    """Draw the coefficients, τ, the paths and leave-one-out predictions on one page.

    A panel that does not apply to the fit is left out, and some fits have other panels:

    - If the printed fit lists a scan's leading columns, these replace the shrunk coefficients.
    - Random terms have their shares of the variance, in place of τ and the paths.
    - A selection has its inclusion probabilities there.
    - Classes have the ROC curve and the calibration, and survival times have their curves. These
      panels need the data only if the fit came from `load`.

    Parameters
    ----------
    post : Posterior, Selection, SampledPosterior, BinaryPosterior or SurvivalPosterior
        The result of a fit.
    X, y, weights : array_like, optional
        The data of the fit, as they were given to `fit`. Only leave-one-out needs them.
    level : float, default 0.95
        The probability inside the intervals.

    Returns
    -------
    list of matplotlib.axes.Axes
        The axes of the coefficients, then those of τ, the paths and leave-one-out.

    Raises
    ------
    ValueError
        If the data are not those of the fit, or are given with a fit from draws.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]], [1, 3, 2, 5, 4, 6]
    >>> axes = cr.plot.overview(cr.fit(X, y), X, y)
    >>> [ax.get_title(loc="left") for ax in axes]
    ['Shrunk', 'The shrinkage scale', 'Shrinkage paths', 'Leave-one-out']
    """
    require_kind(post, Fitted, "plot.overview takes one fit")
    left_out: AnyLoo | None = None
    has_data = X is not None or y is not None
    if isinstance(post, BinaryPosterior | SurvivalPosterior):
        left_out = post.loo(X, y, weights) if has_data or post._has_rows else None
    elif has_data and isinstance(post, Selection):
        left_out = post.loo(X, y, weights)
    elif has_data:
        if not isinstance(post, Posterior):
            raise ValueError(
                "For a fit from draws, leave out X and y, and use plot.loo(post.loo())."
            )
        same, data = with_its_data(post._conjugate, X, y, weights)
        with suppress(ValueError):  # an exact fit, or too few rows
            left_out = leave_one_out(Posterior(same), data)
    return page(post, left_out, level)


def page(post: AnyFit, left_out: AnyLoo | None, level: float) -> list[Axes]:
    """Draw the overview, with the coefficients on the left and any other panels on the right."""
    panels: list[Callable[..., Axes]] = []
    if isinstance(post, Posterior) and post._prior.random_terms:
        # Each term has its own variance, so neither a common τ nor paths along it would say much.
        panels.append(partial(shares, post))
    elif isinstance(post, Posterior) and has_tau(post):
        panels += [partial(tau, post), partial(paths, post)]
    if isinstance(post, Selection):
        panels.append(partial(inclusion, post))
    if isinstance(left_out, BinaryLoo):
        panels.append(lambda level, ax: roc(left_out, ax=ax))
    if left_out is not None:
        panels.append(partial(loo, left_out))

    width = 11 if panels else 7
    figure = plt.figure(figsize=(width, max(7, 1 + 2.8 * len(panels))), layout="constrained")
    lines = post._title, f"Prior: {printable(post._prior_text)}"
    text = "\n".join(textwrap.fill(line, _LETTERS_PER_INCH * width) for line in lines)
    figure.suptitle(text, fontsize="medium", **LITERAL)
    width_ratios = [1, 1.2] if panels else [1]
    sides = figure.add_gridspec(1, len(width_ratios), width_ratios=width_ratios)

    names, scan = post.names, shown_scan(post)
    groups = _groups(post, level)
    left = _stacked(sides[0], heights=[len(group.positions) + 1 for group in groups])
    for ax, group in zip(left, groups, strict=True):
        if scan is not None and post.shrunk[group.positions[0]]:
            rows = np.searchsorted(np.flatnonzero(post.shrunk), group.positions)
            leaders(scan, rows.tolist(), ax)
        else:
            coefficients(post, [names[j] for j in group.positions], level=level, ax=ax)
            ax.set_title(group.title, loc="left")
    if not panels:
        return left

    right = _stacked(sides[1], heights=[1] * len(panels))
    for ax, draw in zip(right, panels, strict=True):
        draw(level=level, ax=ax)
    return left + right


def _groups(post: AnyFit, level: float) -> list[_Group]:
    """Choose the kept and the shrunk coefficients to show, or else the intercept."""
    kept, shrunk = listed(post, level)
    levels = random_levels(post)
    if columns := [j for j in shrunk if j not in levels]:
        heading, shrunk = "Shrunk", columns
    else:
        heading = "Random effects"
    shown_kept = kept[: _MOST_KEPT if shrunk else _MOST_ROWS]
    shown_shrunk = shrunk[: _MOST_ROWS - len(shown_kept)]
    groups = []
    if shown_kept:
        part = f": first {len(shown_kept)} of {len(kept):,}" if shown_kept != kept else ""
        groups.append(_Group(f"Not shrunk{part}", shown_kept))
    if shown_shrunk:
        if shown_shrunk != shrunk:
            heading += f": clearest {len(shown_shrunk)} of {len(shrunk):,}"
        groups.append(_Group(heading, shown_shrunk))
    return groups or [_Group("Intercept", [0])]


def _stacked(place: SubplotSpec, heights: list[int]) -> list[Axes]:
    """Divide a place in the figure into axes one above another, of these relative heights."""
    grid = place.subgridspec(len(heights), 1, height_ratios=heights)
    return list(grid.subplots(squeeze=False)[:, 0])
