"""Whether leave-one-out's errors are those that the model expects.

Each row's PIT is the probability, given the other rows, of a value below its own. If the model is
right the PITs are uniform, and their normal quantiles, the residuals here, are standard normal.
"""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from .._linalg import Array, Index
from .._results import Loo, OutcomeLoo, row_name
from ._dots import dot_size, dots
from ._names import name_points
from ._style import (
    BLUE,
    GREY,
    PALE_BLUE,
    RED,
    axes_or_new,
    require_choices,
    require_kind,
    title_and_legend,
)

_FAR_TAIL = 1e-6  # smaller probabilities are found again without the table of T
_SMALLEST_TAIL = 1e-300
_ROUNDING = 1e-6  # the relative error that is allowed for in a binomial tail
_MARGIN = 1.2  # the vertical axis reaches this many times as far as anything that is drawn
_CELLS, _SIMULATIONS = 100, 4000  # for the band of the PITs


def residuals(result: Loo, *, most: int = 5, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Draw each row's standardised leave-one-out residual against its prediction.

    If the model is right, the residuals are standard normal at every prediction. A curve suggests
    a missing term, and a funnel a noise that grows with y.

    Parameters
    ----------
    result : Loo
        The result of `conjreg.loo`.
    most : int, default 5
        How many of the rows beyond the dashed lines to name.
    level : float, default 0.95
        Each row lies in the band with this probability. All rows together lie between the dashed
        lines with at least this probability.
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
    >>> cr.plot.residuals(cr.loo(X, y)).get_ylabel()
    'standardised residual'
    """
    require_choices(most, level=level)
    rows, scores = _normal_scores(result, "plot.residuals")
    centres = result.predictive._centre()[0][rows]
    # Bonferroni's bound holds however the rows depend on each other.
    for_one, for_all = -special.ndtri((1 - level) / 2 / np.array([1, len(rows)]))

    ax = axes_or_new(ax)
    percent = f"{100 * level:g}%"
    band = f"{percent} band for each row"
    ax.axhspan(-for_one, for_one, color=PALE_BLUE, alpha=0.3, lw=0, label=band)
    ax.axhline(
        for_all, color=GREY, linestyle="--", lw=0.8, label=f"{percent} limits for all rows at once"
    )
    ax.axhline(-for_all, color=GREY, linestyle="--", lw=0.8)
    ax.axhline(0, color=GREY, lw=0.8)
    reach = _MARGIN * max(for_all, np.abs(scores).max())
    ax.update_datalim([(centres.min(), 0), (centres.max(), 0)])
    ax.autoscale_view()
    ax.set_ylim(-reach, reach)

    places, size = np.column_stack([centres, scores]), dot_size(len(rows))
    is_beyond = np.abs(scores) > for_all
    ink = [dots(ax, places[~is_beyond], BLUE, size), dots(ax, places[is_beyond], RED, size)]
    worst = np.argsort(-np.abs(scores), kind="stable")[: min(most, np.count_nonzero(is_beyond))]
    labels = pd.Index(result._labels, tupleize_cols=False)
    names = [row_name(result._labels, label) for label in labels[rows[worst]]]
    name_points(ax, names, places[worst], np.vstack(ink))

    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"predicted from the other {'groups' if result._groups else 'rows'}")
    ax.set_ylabel("standardised residual")
    title_and_legend(ax, f"Residuals: {is_beyond.sum():,} of {len(rows):,} beyond chance")
    return ax


def pit(result: Loo, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Draw how far the rows' leave-one-out probabilities (PITs) are from uniform.

    At each u from 0 to 1, the curve is the share of the PITs that are below u, minus u. If it goes
    up and then down, the intervals are too narrow. If it goes down and then up, they are too wide.

    Parameters
    ----------
    result : Loo
        The result of `conjreg.loo`.
    level : float, default 0.95
        The probability that the whole curve is in the band, if the model is right. With `by`, the
        band allows for the rows of a group having the same error.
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
    >>> cr.plot.pit(cr.loo(X, y)).get_title(loc="left")
    'PIT: within chance'
    """
    require_choices(0, level=level)
    rows, scores = _normal_scores(result, "plot.pit")
    grid = np.linspace(0, 1, _CELLS + 1)
    shares = np.searchsorted(np.sort(scores), special.ndtri(grid), side="right") / len(rows)
    # If the rows of each group had one PIT, the shares would vary as those of fewer rows do.
    sizes = np.bincount(result._units[rows]).astype(np.float64)
    effective_rows = round(sizes.sum() ** 2 / (sizes**2).sum())
    lower, upper = _band(effective_rows, grid, level)
    is_outside = (shares < lower) | (shares > upper)

    ax = axes_or_new(ax)
    key = f"{100 * level:g}% band for the whole curve"
    ax.fill_between(grid, lower - grid, upper - grid, color=PALE_BLUE, alpha=0.3, lw=0, label=key)
    ax.axhline(0, color=GREY, lw=0.8)
    ax.plot(grid, shares - grid, color=BLUE, label=f"{len(rows):,} rows")
    ax.plot(grid[is_outside], (shares - grid)[is_outside], "o", color=RED, markersize=3)
    ax.set_xlim(0, 1)
    ax.set_xlabel("PIT: the probability of a value below the row's own")
    ax.set_ylabel("cumulative share of the PITs,\nminus that of a uniform")
    title_and_legend(ax, f"PIT: {'beyond' if is_outside.any() else 'within'} chance")
    return ax


def _normal_scores(result: Loo, job: str) -> tuple[Index, Array]:
    """The rows that the others can predict, and the normal quantiles of their PITs."""
    if isinstance(result, OutcomeLoo):
        raise ValueError(
            f"{job} does not support the family {result.posterior.family!r}, whose responses have "
            "no such residuals. Use plot.calibration for classes, and plot.survival for times."
        )
    require_kind(result, Loo, f"{job} takes the result of loo")
    rows = np.flatnonzero(~np.isnan(result.pointwise))
    if not len(rows):
        raise ValueError("No row can be predicted from the others, so there is nothing to plot.")
    predictive, tail = result.predictive, result._tail_probability[rows]
    if (is_far := tail < _FAR_TAIL).any():
        tail[is_far] = predictive.take(rows[is_far]).tail_probability(exact=True)
    sizes = -special.ndtri(np.maximum(tail, _SMALLEST_TAIL) / 2)
    return rows, np.copysign(sizes, predictive.cdf(result._observed)[rows] - 0.5)


def _band(count: int, grid: Array, level: float) -> tuple[Array, Array]:
    """Limits that the shares of `count` uniform values below the grid's points all stay within.

    Each share is binomial. The limits cut the same probability from each tail at every point, and
    simulation finds the probability at which a whole curve stays inside at the `level`.
    """
    from scipy import stats

    inner = grid[1:-1]
    cells = np.random.default_rng(0).multinomial(count, np.diff(grid), _SIMULATIONS)
    below = cells.cumsum(axis=1)[:, :-1]
    # Few counts occur at each point, so their tail probabilities are tabulated.
    fewest = below.min(axis=0)
    k = np.minimum(fewest + np.arange((below - fewest).max() + 1)[:, None], count)
    table = np.minimum(special.bdtr(k, count, inner), special.bdtrc(k - 1, count, inner))
    tails = np.take_along_axis(table, below - fewest, axis=0)
    cut = np.sort(tails.min(axis=1))[math.floor((1 - level) * _SIMULATIONS)]
    # A count whose tail is just the cut stays inside, whichever way the two routines round.
    cut *= 1 - _ROUNDING
    lower, upper = stats.binom.ppf([[cut], [1 - cut]], count, grid) / count
    return lower, upper
