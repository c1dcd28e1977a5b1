"""The figures of p-values: a scan's Manhattan plot, and the volcano plot."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._base import listing
from .._linalg import Array, Index, Mask
from .._results import Scan
from ._dots import dot_size, dots
from ._names import name_blocks, name_every_column, name_points, number_columns
from ._p_values import HEIGHT, PValues
from ._style import (
    BLUE,
    GREY,
    LITERAL,
    PALE_BLUE,
    RED,
    axes_or_new,
    label,
    require_choices,
    title_and_legend,
)

_ONE_PEAK = 0.02  # Columns of one label that are within this share of the axis have one name.
_HEADROOM = 1.15  # The axis is this much longer than the points need, to leave room for names.
# If a height is above the first, the axis is logarithmic from the second, so that the rest show.
_TOWERING, _LINEAR_UP_TO = 60, 10
_ALONG_A_THRESHOLD = 200  # points at which names are kept off the line


def scan(scan: Scan, *, most: int = 10, fdr: float = 0.05, ax: Axes | None = None) -> Axes:
    """Draw a Manhattan plot: each column's −log₁₀ p, in the columns' order.

    They are grouped by their `leave_out` labels, if they have any. The markers of a genotype file
    are drawn by chromosome and position.

    Parameters
    ----------
    scan : Scan
        The result of `scan`.
    most : int, default 10
        The most columns to name, among those that stand out. With chromosomes or other labels, only
        the top of each peak is named. If no column stands out, the three highest are named.
    fdr : float, default 0.05
        The false discovery rate at which a column stands out, and the level of Bonferroni's line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> ax = cr.plot.scan(cr.scan(X, y, cr.Shrinkage(keep=["genotype", "diet"])), most=1)
    >>> len(ax.texts)
    1
    """
    require_choices(most, fdr=fdr)
    if not isinstance(scan, Scan):
        raise ValueError("plot.scan takes the result of conjreg.scan. For a table, use volcano.")
    tests, names = PValues.of_scan(scan, fdr), scan.table.index
    _require_tests(tests)
    ax = axes_or_new(ax, width=7.2, height=3.4)
    ax.set_xlim(-0.5 - 0.01 * len(names), 1.01 * len(names) - 0.5)

    across, shaded = np.arange(len(names), dtype=float), np.zeros(len(names), dtype=bool)
    leaders = tests.leaders()
    markers = scan._markers
    if markers is not None or scan._labels is not None:
        by = pd.Series(scan._labels) if markers is None else markers["chromosome"]
        block, labels = by.factorize(use_na_sentinel=False)
        within = across if markers is None else _positions(markers["position"], block)
        across[np.lexsort((within, block))] = np.arange(len(names))
        ax.set_xlabel("" if markers is None else "chromosome")
        sizes = np.bincount(block)
        name_blocks(ax, list(labels), centres=sizes.cumsum() - (sizes + 1) / 2)
        shaded = block % 2 == 1
        leaders = _peaks(leaders, across, block, most)
    elif name_every_column(ax, names):
        leaders = leaders[:0]
    else:
        number_columns(ax)
    _draw(ax, tests, across, shaded, names, leaders[:most])
    title_and_legend(ax, f"Scan for {label(scan._spec.observations.subject)}: {tests.tally}")
    return ax


def volcano(
    table: pd.DataFrame, *, most: int = 10, fdr: float = 0.05, ax: Axes | None = None
) -> Axes:
    """Draw a volcano plot: each row's −log₁₀ p against its effect.

    A p too small for a float, which the table holds as 0, is a triangle above the rest.

    Parameters
    ----------
    table : pandas.DataFrame
        A whole `Scan.table`, or `Posteriors.summary(name)` under `Reference`. It needs the columns
        `p`, `q`, and `effect` or `mean`. Its index names the rows.
    most : int, default 10
        The most rows to name, among those that stand out. If none does, the three highest are.
    fdr : float, default 0.05
        The false discovery rate at which a row stands out, and the level of Bonferroni's line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> ax = cr.plot.volcano(cr.scan(X, y, cr.Shrinkage(keep=["genotype", "diet"])).table)
    >>> ax.get_xlabel()
    'effect'
    """
    require_choices(most, fdr=fdr)
    if not isinstance(table, pd.DataFrame):
        raise ValueError(
            "plot.volcano takes a table: a scan's .table, or fit_many's summary(name)."
        )
    size = "effect" if "effect" in table else "mean"
    if lacking := [name for name in (size, "p", "q") if name not in table]:
        raise ValueError(
            f"The table lacks {listing(lacking)}. Give a scan's .table, or summary(name) of a "
            "fit_many with the prior Reference(); no other prior has p-values."
        )
    effect, p, q = table[[size, "p", "q"]].to_numpy(float, na_value=np.nan).T
    if ((p < 0) | (p > 1)).any():
        raise ValueError("The table's p must be from 0 to 1. Give p itself, and not its logarithm.")
    drawn = np.isfinite(effect) & ~np.isnan(p)
    with np.errstate(divide="ignore"):
        tests = PValues(np.where(drawn, -np.log10(p), np.nan), drawn & (q <= fdr), fdr)
    _require_tests(tests)

    ax = axes_or_new(ax, width=5.5, height=4.5)
    reach = _HEADROOM * np.abs(effect[drawn]).max() or 1.0
    heading = str(table.columns.name or "")
    names_class = heading.startswith("effect on ")  # as a scan of two classes heads its table
    ax.set_xlim(-reach, reach)
    ax.set_xlabel(heading if names_class else "effect", **LITERAL)
    ax.locator_params(axis="x", nbins=6)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    _draw(ax, tests, effect, np.ones_like(drawn), table.index, tests.leaders()[:most])
    # A table of many responses is headed by its coefficient and its level, as in "sex[m], 95%".
    subject, _, _ = heading.rpartition(", ")
    title = f"Effects of {label(subject)}" if subject and not names_class else "Effects"
    title_and_legend(ax, f"{title}: {tests.tally}")
    return ax


def _require_tests(tests: PValues) -> None:
    if not tests.tested:
        raise ValueError("There is nothing to draw: every p is missing.")


def _positions(given: pd.Series, block: Index) -> Array:
    """A marker of unknown position, which has 0 or less, stays beside the one before it."""
    return given.where(given > 0).groupby(block).ffill().fillna(0).to_numpy(float)


def _peaks(leaders: Index, across: Array, block: Index, most: int) -> Index:
    """Pick the first few leaders, passing over those in the same peak as one that is picked."""
    picked: list[int] = []
    while len(leaders) and len(picked) < most:
        picked.append(top := leaders[0])
        is_near = np.abs(across[leaders] - across[top]) < _ONE_PEAK * len(across)
        leaders = leaders[~(is_near & (block[leaders] == block[top]))]
    return np.array(picked, dtype=np.intp)


def _draw(
    ax: Axes, tests: PValues, across: Array, pale: Mask, names: pd.Index, named: Index
) -> None:
    """Draw the tests at these places across the axes, with the thresholds and the names."""
    top, is_zero = tests.top, np.isinf(tests.height)
    if top > _TOWERING:
        ax.set_yscale("symlog", linthresh=_LINEAR_UP_TO)
        ax.yaxis.set_major_formatter("{x:,.0f}")
    else:
        ax.locator_params(axis="y", nbins=6, integer=True)
    scale = ax.yaxis.get_transform()

    def above(height: float) -> float:
        return float(scale.inverted().transform(_HEADROOM * scale.transform([height]))[0])

    if is_zero.any():
        top = above(top)
    ax.set(ylim=(0, above(top)), ylabel=HEIGHT)
    places = np.column_stack([across, np.minimum(tests.height, top)])

    size, finite = dot_size(tests.tested), np.isfinite(tests.height)
    rest = finite & ~tests.stands_out
    ink = [
        dots(ax, places[rest & pale], PALE_BLUE, size),
        dots(ax, places[rest & ~pale], BLUE, size),
        dots(ax, places[finite & tests.stands_out], RED, size),
    ]
    if is_zero.any():
        ink.append(dots(ax, places[is_zero], RED, 2 * size, marker="^", key="p rounds to 0"))
    along = np.linspace(*ax.get_xlim(), _ALONG_A_THRESHOLD)
    for height in tests.mark_thresholds(ax.axhline):
        ink.append(np.column_stack([along, np.full_like(along, height)]))
    name_points(ax, list(names[named]), places[named], np.vstack(ink))
