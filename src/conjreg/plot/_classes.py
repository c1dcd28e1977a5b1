"""The figures of predicted classes: the ROC curve, and the calibration of the probabilities."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from .._distributions import tails
from .._inputs import observed_values
from .._linalg import Array, Mask
from .._results import BinaryLoo, ClassPredictions, class_scores
from ._style import BLUE, GREY, LITERAL, axes_or_new, label, title_and_legend

_LIMITS = (-0.04, 1.04)
_FEWEST_BINS, _MOST_BINS, _ROWS_IN_A_BIN = 2, 10, 15
_MOST_TICKS = 500  # of the marks for single rows


class _Rows(NamedTuple):
    """Rows whose class is known, and was predicted without them."""

    probability: Array
    is_second: Mask
    classes: list[str]  # shortened
    subject: str
    origin: str  # how the rows were kept out of the fit

    @classmethod
    def of(cls, result: BinaryLoo | ClassPredictions, y: Any) -> _Rows:
        if isinstance(result, BinaryLoo) and y is None:
            observations, origin = result.posterior._observations, "left-out"
            probability, is_second = result.probability, result._is_second
        elif isinstance(result, ClassPredictions) and y is not None:
            observations, origin = result._observations, "new"
            labels = result._labels
            rows = pd.DataFrame(index=labels) if isinstance(labels, pd.Index) else None
            observed = observed_values(y, rows, len(labels), observations)
            is_known = ~np.isnan(observed)
            if not is_known.any():
                raise ValueError("There are no observed classes to plot the predictions against.")
            probability, is_second = result.mean()[is_known], observed[is_known] == 1
        else:
            raise ValueError(
                "This figure takes the result of loo for two classes, or that of predict together "
                "with the rows' observed classes."
            )
        classes = [label(name) for name in observations.classes]
        return cls(probability, is_second, classes, label(observations.subject), origin)


def roc(result: BinaryLoo | ClassPredictions, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the ROC curve: the true against the false positive rate, at every threshold.

    The second class is the positive one.

    Parameters
    ----------
    result : BinaryLoo or ClassPredictions
        The result of `conjreg.loo` for two classes, or the predictions of new rows.
    y : array_like, optional
        The observed classes of those new rows. Rows with a missing one are left out.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import conjreg as cr
    >>> result = cr.loo([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> cr.plot.roc(result).get_title(loc="left")
    'ROC for y = yes'
    """
    rows = _Rows.of(result, y)
    first, second = rows.classes
    if rows.is_second.all() or not rows.is_second.any():
        raise ValueError(f"An ROC curve needs rows of both {first!r} and {second!r}.")
    _, threshold = np.unique(-rows.probability, return_inverse=True)

    def share_called(of_class: Mask) -> Array:
        called = np.cumsum(np.bincount(threshold, weights=of_class))
        return np.append(0, called / called[-1])

    ax = _unit_square(ax)
    auc = class_scores(rows.probability, rows.is_second).auc
    key = f"AUC {auc:.3f}, over {len(threshold):,} {rows.origin} rows"
    ax.plot(share_called(~rows.is_second), share_called(rows.is_second), color=BLUE, label=key)
    ax.set_xlabel(f"false positive rate, in the class {first!r}", **LITERAL)
    ax.set_ylabel(f"true positive rate, in the class {second!r}", **LITERAL)
    title_and_legend(ax, f"ROC for {rows.subject}")
    return ax


def calibration(
    result: BinaryLoo | ClassPredictions,
    y: Any = None,
    *,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of the second class against its predicted probability, in groups of rows.

    If the probabilities are right, the points lie near the diagonal. The marks along the bottom and
    the top are single rows of the first and the second class.

    Parameters
    ----------
    result, y
        As for `roc`.
    level : float, default 0.95
        The probability inside each share's Jeffreys interval.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import conjreg as cr
    >>> result = cr.loo([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> cr.plot.calibration(result).get_xlabel()
    'predicted probability of y = yes'
    """
    rows, ends = _Rows.of(result, y), np.array(tails(level))
    count = len(rows.probability)
    bins = min(max(math.ceil(count / _ROWS_IN_A_BIN), _FEWEST_BINS), _MOST_BINS)
    # Rows with one probability stay together, so that their order in the table cannot matter.
    edges = np.quantile(rows.probability, np.arange(1, bins) / bins)
    table = pd.DataFrame({"predicted": rows.probability, "observed": rows.is_second})
    groups = table.groupby(np.searchsorted(edges, rows.probability))
    means, sizes, found = groups.mean(), groups.size(), groups["observed"].sum()
    lower, upper = (special.betaincinv(found + 0.5, sizes - found + 0.5, end) for end in ends)

    ax = _unit_square(ax)
    shown = table.sample(min(count, _MOST_TICKS), random_state=0)
    ax.plot(shown["predicted"], shown["observed"], "|", color=GREY, alpha=0.6, markersize=5)
    ax.vlines(means["predicted"], lower, upper, color=BLUE, alpha=0.5)
    scores = class_scores(rows.probability, rows.is_second)
    key = f"log loss {scores.log_loss:.3f}, Brier {scores.brier:.3f}; {count:,} {rows.origin} rows"
    ax.plot(means["predicted"], means["observed"], "o", color=BLUE, markersize=4, label=key)
    ax.set_xlabel(f"predicted probability of {rows.subject}", **LITERAL)
    ax.set_ylabel(f"observed share, {100 * level:g}% interval")
    title_and_legend(ax, f"Calibration for {rows.subject}")
    return ax


def _unit_square(ax: Axes | None) -> Axes:
    ax = axes_or_new(ax, width=4.8, height=4.8)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlim=_LIMITS, ylim=_LIMITS)
    return ax
