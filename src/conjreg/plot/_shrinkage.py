"""The figures with τ along the bottom: its own distribution, and the coefficients' paths."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._inference import IntegratedTau
from .._linalg import Array, Index
from .._results import Fitted, Posterior, Selection, refuse_family
from ._ranking import listed
from ._style import (
    BLUE,
    GREY,
    LITERAL,
    ORANGE,
    TAU,
    axes_or_new,
    column_units,
    knows_sds,
    label,
    lines_that_fit,
    require_choices,
    require_kind,
    title_and_legend,
    unit_text,
)

_MOST_PATHS = 200  # more are drawn as bands
# The grid of τ runs from where every direction keeps under 2% of its least-squares estimate to
# where every one keeps over 99%. These are the values of τ × eigenvalue at those two ends.
_ALL_SHRUNK, _NONE_SHRUNK = 0.02, 100


def has_tau(post: Posterior) -> bool:
    """Say whether the fit has a τ that makes a difference, and so can be drawn against it."""
    return post._prior.has_scale and post._conjugate.spectrum.rank > 0


def tau(post: Posterior, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Draw the evidence p(y | τ) and, if τ is integrated out, the prior and posterior of log τ.

    Each curve is scaled to a peak of 1.

    Parameters
    ----------
    post : Posterior
        The result of `fit`, with a prior that has a τ.
    level : float, default 0.95
        The probability inside the shaded interval of τ.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If the prior has no τ, no shrunk column varies, or the fit is from draws.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]], [1, 3, 2, 5, 4, 6]
    >>> cr.plot.tau(cr.fit(X, y)).get_legend_handles_labels()[1]
    ['posterior', 'prior', 'evidence']
    """
    grid = _grid(post, size=300)
    posterior = post.tau
    ax = axes_or_new(ax)
    if post._conjugate.integrates_tau:
        # A narrow posterior needs points of its own. The density of log τ is τ times that of τ.
        bulk = np.geomspace(*posterior.interval(0.9999), num=200)
        grid = np.union1d(grid, bulk.clip(grid[0], grid[-1]))
        density = _relative(posterior.logpdf(grid) + np.log(grid))
        lower, upper = posterior.interval(level)
        ax.plot(grid, density, color=BLUE, label="posterior")
        inside = (grid >= lower) & (grid <= upper)
        ax.fill_between(grid, density, where=inside, color=BLUE, alpha=0.15, linewidth=0)
        if isinstance(posterior, IntegratedTau):  # in a mixture, each component has its own
            prior = _relative(posterior.grid.prior.logpdf(grid) + np.log(grid))
            ax.plot(grid, prior, color=GREY, linestyle="--", linewidth=1, label="prior")
    else:
        _mark(ax, post, grid, level)
    evidence = _relative(post._conjugate.evidence.log_at(grid))
    ax.plot(grid, evidence, color=ORANGE, zorder=1, label=_at_one_cap("evidence", post))
    ax.set(xscale="log", xlim=grid[[0, -1]], ylim=(0, 1.05), yticks=[0, 0.5, 1])
    ax.set(xlabel=TAU, ylabel="relative to the peak")
    title_and_legend(ax, "The shrinkage scale")
    return ax


def paths(post: Posterior, *, most: int = 10, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Draw each shrunk coefficient's posterior mean as a function of τ.

    Each is multiplied by its column's sd, unless it is a factor's level or the prior is a
    `NormalGamma`. The paths end at least squares, if that exists.

    Parameters
    ----------
    post : Posterior
        The result of `fit`, with a prior that has a τ.
    most : int, default 10
        How many paths to name, as far as the axes have room. They are the ones that the printed
        fit lists first.
    level : float, default 0.95
        The probability inside the shaded interval of τ.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If the prior has no τ, no shrunk column varies, or the fit is from draws.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]], [1, 3, 2, 5, 4, 6]
    >>> ax = cr.plot.paths(cr.fit(X, y), most=1)
    >>> [text.get_text() for text in ax.texts]
    ['x0']
    """
    require_choices(most, level=level)
    grid = _grid(post, size=80)
    conjugate = post._conjugate
    spectrum, reduced, gamma = conjugate.spectrum, conjugate.reduced, conjugate.gamma
    shrunk = np.flatnonzero((reduced.scale > 0) | reduced.basis.is_random)
    per_sd = knows_sds(post)
    units = column_units(post)[shrunk] if per_sd else np.ones(len(shrunk))
    unit = unit_text(post, shrunk) if per_sd else "per unit of the column"

    def in_units(rows: Array) -> Array:
        rows *= reduced.scale
        return np.asarray(reduced.basis.to_beta(rows).take(shrunk, axis=1) * units)

    # There is a row of means for each τ, and a column for each shrunk coefficient.
    means = in_units(spectrum.expand(gamma.means(gamma.variances(grid))))

    ax = axes_or_new(ax, width=6.5, height=max(4, 1.5 + 0.18 * min(most, len(shrunk))))
    room = lines_that_fit(ax, "x-small")
    most = min(most, int(room))
    order = _clearest_first(post, level, shrunk, starts=means[0])
    named = order[:most]
    _mark(ax, post, grid, level)
    _draw_unnamed(ax, grid, means.take(order[most:], axis=1))
    lines = ax.plot(grid, means[:, named], linewidth=1.4)

    ends = means[-1]
    right_edge = grid[-1]
    if spectrum.rank == len(shrunk):
        # Least squares exists. It is the limit as τ → ∞, and is marked just beyond the grid.
        (ends,) = in_units(spectrum.least_squares(spectrum.scores(reduced.y, reduced.rss).z)[None])
        right_edge *= (grid[-1] / grid[0]) ** 0.03
        across = np.full(len(ends), right_edge)
        ax.plot(across, ends, "ko", ms=3.5, mfc="none", clip_on=False, label="least squares")
    ax.set(xscale="log", xlim=(grid[0], right_edge), xlabel=TAU)
    ax.autoscale(axis="y")
    names = post.names
    labels = [label(names[j]) for j in shrunk[named]]
    _name_ends(ax, labels, ends[named], [line.get_color() for line in lines], gap=1 / room)
    ax.set_ylabel(f"mean,\n{unit}".replace(", or", ",\nor"))
    title_and_legend(ax, _at_one_cap("Shrinkage paths", post))
    return ax


def _draw_unnamed(ax: Axes, grid: Array, means: Array) -> None:
    """Draw paths in grey: each one or, if they are many, their range. `means` may be reordered."""
    count = means.shape[1]
    if count <= _MOST_PATHS:
        lines = [np.column_stack([grid, path]) for path in means.T]
        ax.add_collection(LineCollection(lines, colors="0.8", linewidths=0.6))
        return
    means.sort(axis=1)
    for share, shade, text in (1, "0.88", f"the other {count:,}"), (0.9, "0.75", "90% of them"):
        outside = round((1 - share) / 2 * count)
        lower, upper = means[:, outside], means[:, -1 - outside]
        ax.fill_between(grid, lower, upper, color=shade, linewidth=0, label=text)


def _clearest_first(post: Posterior, level: float, shrunk: Index, starts: Array) -> Index:
    """Order the paths as the printed fit does. Ties, as at τ = 0, go by the size of `starts`."""
    place = np.full(len(post.names), np.inf)
    clearest = listed(post, level)[1]
    place[clearest] = np.arange(len(clearest))
    return np.lexsort((-np.abs(starts), place[shrunk]))


def _grid(post: Posterior, size: int) -> Array:
    """Choose values of τ from full shrinkage to none, reaching past τ's own posterior too."""
    require_kind(post, Fitted, "This figure takes one fit")
    refuse_family(post, "This figure")
    if isinstance(post, Selection):
        raise ValueError(
            "This figure needs the closed form of fit. For a selection, use plot.inclusion, or "
            "read its hyperparameters()."
        )
    if not isinstance(post, Posterior):
        raise ValueError("This figure needs the closed form of fit. For draws, use ArviZ's plots.")
    if not has_tau(post):
        raise ValueError("This figure needs a prior with a tau, and a shrunk column that varies.")
    smallest, largest = post._conjugate.evidence.form.extremes
    ends = [_ALL_SHRUNK / largest, _NONE_SHRUNK / smallest]
    for end in post.tau.interval(0.99):
        if 0 < end < math.inf:
            ends += [end / 2, 2 * end]
    return np.geomspace(min(ends), max(ends), size)


def _at_one_cap(text: str, post: Posterior) -> str:
    """Add to a curve's name that it holds the cap at its median, if the prior has a cap."""
    return f"{text} at the median cap" if post._prior.capped else text


def _relative(log_values: Array) -> Array:
    """Turn the logs of a curve into its values relative to its peak."""
    finite = np.nan_to_num(log_values, posinf=1e300, neginf=-1e300)
    return np.asarray(np.exp(finite - finite.max()))


def _mark(ax: Axes, post: Posterior, grid: Array, level: float) -> None:
    """Show where τ is. A limit of 0 or infinity goes on the edge."""
    median = post.tau.median()
    if post._conjugate.integrates_tau:
        text = f"τ: median, {100 * level:g}%"
        ax.axvspan(*post.tau.interval(level), color=BLUE, alpha=0.08, linewidth=0, zorder=0)
    else:
        text = f"τ = {median:.3g}"
    ax.axvline(
        np.clip(median, *grid[[0, -1]]), color=BLUE, linestyle=":", clip_on=False, label=text
    )


def _name_ends(ax: Axes, names: list[str], ends: Array, colours: list[Any], gap: float) -> None:
    """Write names to the right of the axes, moved apart to at least `gap` of the axes' height."""
    low, high = ax.get_ylim()
    order = np.argsort(ends)
    steps = gap * np.arange(len(names))
    # The names are far enough apart if their heights less these steps never decrease. That holds
    # if they are pushed up, or if they are pushed down, and so for the mean of the two.
    crowded = (ends[order] - low) / (high - low) - steps
    pushed_up = np.maximum.accumulate(crowded)
    pushed_down = np.minimum.accumulate(crowded[::-1])[::-1]
    heights = ((pushed_up + pushed_down) / 2).clip(0, 1 - steps.max(initial=0)) + steps
    for j, height in zip(order, heights, strict=True):
        ax.annotate(
            names[j],
            xy=(1, ends[j]),
            xytext=(1.06, height),
            xycoords=("axes fraction", "data"),
            textcoords="axes fraction",
            arrowprops={"arrowstyle": "-", "color": colours[j], "lw": 0.5, "relpos": (0, 0.5)},
            color=colours[j],
            fontsize="x-small",
            va="center",
            **LITERAL,
        )
