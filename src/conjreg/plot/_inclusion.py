"""The figure of inclusion probabilities and credible sets."""

from __future__ import annotations

from itertools import cycle, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._base import counted
from .._results import Selection
from ._dots import dot_size, dots
from ._names import name_every_column, name_points, number_columns
from ._style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    axes_or_new,
    label,
    require_choices,
    require_kind,
    title_and_legend,
)

# Each set has its own pair of a filling and a shape, so that it can be told apart without colour.
_SHAPES = list(product(["full", "none", "left"], "s^DvP<X>*p"))
_COLOURS = [BLUE, ORANGE, RED, "#1b7837", "#762a83", "0.15", "#35978f"]
_WORTH_A_NAME = 0.1  # the least inclusion probability, unless the column leads a set
_LEGEND_COLUMNS = 4


def inclusion(
    found: Selection, *, most: int = 10, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw each column's probability of a large effect, with a marker for each credible set.

    Parameters
    ----------
    found : Selection
        The result of `select`.
    most : int, default 10
        How many columns to name. The most probable of each set comes first, and then any other
        with a probability of at least 0.1.
    level : float, default 0.95
        The probability that a credible set holds a column with a large effect.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import conjreg as cr
    >>> X, noise = np.split(np.random.default_rng(0).normal(size=(40, 7)), [6], axis=1)
    >>> ax = cr.plot.inclusion(cr.select(X, 2 * X[:, 3] + noise[:, 0], background=False))
    >>> ax.get_title(loc="left")
    'Large effects on y: 1 credible set at 95%'
    """
    require_choices(most, level=level)
    require_kind(found, Selection, "plot.inclusion takes the result of conjreg.select")
    names, probability = found.inclusion.index, found.inclusion.to_numpy()
    members = found.credible_sets(level)
    members = members.assign(position=names.get_indexer(pd.Index(members["column"])))
    sets = members.groupby("set", sort=False)["position"]
    places = np.column_stack([np.arange(len(names)), probability])

    ax = axes_or_new(ax, width=7.2, height=3.4 + 0.15 * (sets.ngroups // _LEGEND_COLUMNS))
    ax.set(xlim=(-0.5 - 0.01 * len(names), 1.01 * len(names) - 0.5), ylim=(-0.03, 1.12))
    ax.set(ylabel="inclusion probability", yticks=[0, 0.25, 0.5, 0.75, 1])
    in_no_set = np.isfinite(probability)
    in_no_set[members["position"]] = False
    ink = [dots(ax, places[in_no_set], GREY, dot_size(len(names))), places[members["position"]]]
    leaders = []
    for (number, positions), (filling, shape), colour in zip(sets, cycle(_SHAPES), cycle(_COLOURS)):
        key = f"set {number}: {counted(len(positions), 'column')}"
        ax.plot(*places[positions].T, shape, color=colour, fillstyle=filling, ms=5, label=key)
        leaders.append(positions.iloc[probability[positions].argmax()])

    if not name_every_column(ax, names):
        number_columns(ax)
        likely = np.flatnonzero(probability >= _WORTH_A_NAME)
        likely = likely[np.argsort(-probability[likely], kind="stable")]
        named = np.array(list(dict.fromkeys([*leaders, *likely]))[:most], dtype=np.intp)
        name_points(ax, list(names[named]), places[named], np.vstack(ink))
    tally = counted(sets.ngroups, "credible set") if sets.ngroups else "no credible set"
    title = f"Large effects on {label(found._observations.subject)}: {tally} at {100 * level:g}%"
    title_and_legend(ax, title, _LEGEND_COLUMNS)
    return ax
