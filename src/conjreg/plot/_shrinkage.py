"""Figures with τ along the bottom."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._inference import IntegratedTau
from .._linalg import Array, Index
from .._results import Posterior
from ._coefficients import ranked
from ._style import (
    BLUE,
    GREY,
    LITERAL,
    ORANGE,
    TAU,
    axes_or_new,
    column_units,
    label,
    lines_that_fit,
    title_and_legend,
    unit_text,
)

_MOST_PATHS = 200  # more are drawn as bands


def has_tau(post: Posterior) -> bool:
    return post._prior.has_scale and post._conjugate.spectrum.rank > 0


def tau(post: Posterior, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """The evidence p(y | τ) and, if τ is integrated out, the prior and posterior of log τ.

    Each curve is scaled to a peak of 1.
    """
    grid, posterior = _grid(post, 300), post.tau
    ax = axes_or_new(ax)
    if isinstance(posterior, IntegratedTau):
        grid = np.union1d(grid, np.geomspace(*posterior.interval(0.9999), 200).clip(*grid[[0, -1]]))
        density = _relative(posterior.logpdf(grid) + np.log(grid))
        prior = _relative(posterior.grid.prior.logpdf(grid) + np.log(grid))
        lower, upper = posterior.interval(level)
        ax.plot(grid, density, color=BLUE, label="posterior")
        inside = (grid >= lower) & (grid <= upper)
        ax.fill_between(grid, density, where=inside, color=BLUE, alpha=0.15, linewidth=0)
        ax.plot(grid, prior, color=GREY, linestyle="--", linewidth=1, label="prior")
    else:
        _mark(ax, post, grid, level)
    evidence = _relative(post._conjugate.evidence.log_at(grid))
    ax.plot(grid, evidence, color=ORANGE, zorder=1, label="evidence")
    ax.set(xscale="log", xlim=grid[[0, -1]], ylim=(0, 1.05), yticks=[0, 0.5, 1])
    ax.set(xlabel=TAU, ylabel="relative to the peak")
    title_and_legend(ax, "The shrinkage scale")
    return ax


def paths(post: Posterior, *, most: int = 10, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Each shrunk coefficient's posterior mean as a function of τ, ending at any least squares.

    They are multiplied by their columns' sds, but for factors' levels. Up to `most` are named: the
    ones that the printed fit lists first, as far as the axes have room.
    """
    grid, conjugate = _grid(post, 80), post._conjugate
    spectrum, shrunk = conjugate.spectrum, np.flatnonzero(conjugate.reduced.scale)
    unit = (conjugate.reduced.scale * column_units(post))[shrunk]
    means = spectrum.expand(conjugate.gamma.means(conjugate.gamma.variances(grid))).take(
        shrunk, axis=1
    )
    means *= unit

    ax = axes_or_new(ax, 6.5, max(4, 1.5 + 0.18 * min(most, len(shrunk))))
    room = lines_that_fit(ax, "x-small")
    most = min(most, int(room))
    order = _clearest_first(post, level, shrunk, means[0])
    named, others = order[:most], means.take(order[most:], axis=1)
    _mark(ax, post, grid, level)
    if others.shape[1] > _MOST_PATHS:
        others.sort(axis=1)
        for share, shade in ((1, "0.88"), (0.9, "0.75")):
            outside = round((1 - share) / 2 * others.shape[1])
            band = others[:, outside], others[:, -1 - outside]
            text = f"the other {others.shape[1]:,}" if share == 1 else "90% of them"
            ax.fill_between(grid, *band, color=shade, linewidth=0, label=text)
    else:
        lines = [np.column_stack([grid, path]) for path in others.T]
        ax.add_collection(LineCollection(lines, colors="0.8", linewidths=0.6))
    colours = [line.get_color() for line in ax.plot(grid, means[:, named], linewidth=1.4)]

    ends, x = means[-1], grid[-1]
    if spectrum.rank == len(shrunk):
        reduced = post._conjugate.reduced
        ends = spectrum.least_squares(spectrum.scores(reduced.y, reduced.rss).z)[shrunk] * unit
        x *= (grid[-1] / grid[0]) ** 0.03
        ax.plot(ends * 0 + x, ends, "ko", ms=3.5, mfc="none", clip_on=False, label="least squares")
    ax.set(xscale="log", xlim=(grid[0], x), xlabel=TAU)
    ax.autoscale(axis="y")
    names = post.names
    _name_ends(ax, [label(names[j]) for j in shrunk[named]], ends[named], colours, 1 / room)
    ax.set_ylabel(f"mean,\n{unit_text(post, shrunk)}".replace(", or", ",\nor"))
    title_and_legend(ax, "Shrinkage paths")
    return ax


def _clearest_first(post: Posterior, level: float, shrunk: Index, starts: Array) -> Index:
    """The paths in the printed fit's order. At τ = 0 it has none, and their `starts` decide."""
    place = np.full(len(post.names), np.inf)
    clearest = ranked(post, level)[1]
    place[clearest] = np.arange(len(clearest))
    return np.lexsort((-np.abs(starts), place[shrunk]))


def _grid(post: Posterior, size: int) -> Array:
    """From where everything is shrunk away to where nothing is, and over τ's own posterior."""
    if not isinstance(post, Posterior):
        raise ValueError("This figure needs the closed form. For draws, use ArviZ's plots of tau.")
    if not has_tau(post):
        raise ValueError("This figure needs a prior with a tau, and a shrunk column that varies.")
    smallest, largest = post._conjugate.evidence.form.extremes
    ends = [0.02 / largest, 100 / smallest]
    ends += [
        end * step for end in post.tau.interval(0.99) for step in (0.5, 2) if 0 < end < math.inf
    ]
    return np.geomspace(min(ends), max(ends), size)


def _relative(log_values: Array) -> Array:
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
    crowded = (ends[order] - low) / (high - low) - steps
    pushed = np.maximum.accumulate(crowded) + np.minimum.accumulate(crowded[::-1])[::-1]
    heights = (pushed / 2).clip(0, 1 - steps.max(initial=0)) + steps
    for j, height in zip(order, heights, strict=True):
        ax.annotate(
            names[j],
            (1, ends[j]),
            (1.06, height),
            xycoords=("axes fraction", "data"),
            textcoords="axes fraction",
            arrowprops={"arrowstyle": "-", "color": colours[j], "lw": 0.5, "relpos": (0, 0.5)},
            color=colours[j],
            fontsize="x-small",
            va="center",
            **LITERAL,
        )
