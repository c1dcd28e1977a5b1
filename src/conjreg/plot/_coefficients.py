"""Coefficients and their intervals."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes

from .._columns import locate
from .._fitted import AnyFitted
from .._priors import NormalGamma, column_keys
from .._report import clearest_first
from ._style import BLUE, GREY, LITERAL, ORANGE, axes_or_new, label

_MOST_NAMED = 100


def coefficients(
    post: AnyFitted,
    names: Iterable[str | int] | str | int | None = None,
    *,
    most: int = 20,
    level: float = 0.95,
    per_sd: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Posterior means and intervals.

    Without `names`, it shows up to `most`: the kept columns, then the shrunk ones whose signs are
    clearest. The intercept is left out. With `per_sd`, each is multiplied by its column's sd; by
    default that is done only if those differ more than tenfold.
    """
    shrunk = post.shrunk
    if names is None:
        kept, others = ranked(post, level)
        positions = (kept[: max(most // 2, most - len(others))] + others)[:most] or [0]
    else:
        positions = locate(column_keys(names, "names"), post.names, "names")
    if not 0 < len(positions) <= _MOST_NAMED:
        raise ValueError(f"Choose from 1 to {_MOST_NAMED} coefficients, not {len(positions):,}.")
    chosen = post.contrast(np.equal.outer(positions, range(len(shrunk))))
    (centre, statistic), ends = chosen._centre(), chosen.interval(level)
    scalable = not (post._exact and isinstance(post._exact.prior, NormalGamma))
    if per_sd and not scalable:
        raise ValueError("per_sd needs a Shrinkage or Reference prior.")
    sds = post._column_sds[positions] if scalable else np.ones(1)
    per_sd = bool(sds.max() > 10 * sds.min()) if per_sd is None else per_sd
    centre, lower, upper = np.array([centre, *ends]) * (sds if per_sd else 1)

    ax = axes_or_new(ax, 7, 1.3 + 0.24 * len(positions))
    rows = np.arange(len(positions))
    ax.axvline(0, color=GREY, linewidth=0.8)
    for kind, colour, which in (
        ("not shrunk", ORANGE, ~shrunk[positions]),
        ("shrunk", BLUE, shrunk[positions]),
    ):
        if which.any():
            ax.hlines(rows[which], lower[which], upper[which], color=colour, linewidth=1.6)
            ax.plot(centre[which], rows[which], "o", color=colour, markersize=4, label=kind)
    every = post.names
    ax.set_yticks(rows, [label(every[j]) for j in positions], fontsize="small", **LITERAL)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"{statistic} and {100 * level:g}% interval" + "\nper sd of the column" * per_sd)

    figures = map("{:.3g} ({:.3g}, {:.3g})".format, centre, lower, upper)
    right = ax.secondary_yaxis("right")
    right.set_yticks(rows, [text.replace("-", "−") for text in figures], fontsize="x-small")
    right.tick_params(length=0, labelcolor="0.3")
    right.spines[:].set_visible(False)

    total = len(every) - post._columns.intercept
    part = f": {len(rows)} of {total:,}" if len(rows) < total else ""
    ax.set_title(f"Coefficients{part}", loc="left")
    if len(set(shrunk[positions])) > 1:
        ax.legend(loc="best", fontsize="small", frameon=False, handletextpad=0)
    return ax


def ranked(post: AnyFitted, level: float) -> tuple[list[int], list[int]]:
    """The positions of the kept coefficients, and of the shrunk ones from clearest to least."""
    table = post.summary(level).reset_index(drop=True).iloc[int(post._columns.intercept) :]
    shrunk = post.shrunk[table.index]
    return table.index[~shrunk].tolist(), clearest_first(table[shrunk]).index.tolist()
