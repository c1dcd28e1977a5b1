"""The figure of coefficients along an axis, such as a spectrum's wavelengths."""

from __future__ import annotations

import re
from collections.abc import Mapping
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._base import counted, listing
from .._inputs import locate, numbers
from .._linalg import Array, Index
from .._results import AnyResult, Fitted
from ._style import BLUE, GREY, axes_or_new, column_units, require_kind, title_and_legend, unit_text

# A name such as "900", "900.5 nm" or "nm900": one number, and the text on either side of it.
_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d*)?)(\D*)")
_GAP = 5  # a step this many times the median one is a stretch that was left out
_REMEDY = "Give wavelengths=, with a number for each shrunk column, or as {name: wavelength}."


def spectrum(
    post: AnyResult,
    wavelengths: Any = None,
    *,
    level: float = 0.95,
    per_sd: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the coefficients along a wavelength axis, with a band through their intervals.

    The band holds for each wavelength by itself, and not for the curve as a whole. Both break
    where a stretch of wavelengths is absent.

    Parameters
    ----------
    post : Posterior, Selection or SampledPosterior
        The result of a fit.
    wavelengths : array_like, dict or pandas.Series, optional
        A number for each shrunk column, in order. A dict or a labelled Series is matched by name,
        and only its columns are drawn. By default the numbers are read from the shrunk columns'
        names, such as "900", "902" or "900 nm", "902 nm".
    level : float, default 0.95
        The probability inside the band.
    per_sd : bool, default False
        Whether to multiply each coefficient by its column's sd.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If the columns do not each have a wavelength of their own.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]], [1, 3, 2, 5, 4, 6]
    >>> ax = cr.plot.spectrum(cr.fit(X, y), wavelengths=[900, 902])
    >>> ax.lines[0].get_xdata().tolist()
    [900.0, 902.0]
    """
    require_kind(post, Fitted, "plot.spectrum takes one fit")
    positions, axis = _axis(post, wavelengths)
    order = np.argsort(axis)
    positions, axis = positions[order], axis[order]
    centre, statistic = post.coef._centre()
    curves = np.array([centre, *post.coef.interval(level)])[:, positions]
    if per_sd:
        curves *= column_units(post)[positions]

    steps = np.diff(axis)
    gaps = 1 + np.flatnonzero(steps > _GAP * np.median(steps))
    x, centre, lower, upper = np.insert(np.vstack([axis, curves]), gaps, np.nan, axis=1)
    ax = axes_or_new(ax, width=7, height=3.5)
    ax.plot(x, centre, color=BLUE, linewidth=1.2, label=statistic)
    band = f"{100 * level:g}% interval"
    ax.fill_between(x, lower, upper, color=BLUE, alpha=0.2, linewidth=0, label=band)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    unit = f",\n{unit_text(post, positions)}" if per_sd else ""
    ax.set(xlim=axis[[0, -1]], xlabel="wavelength", ylabel=f"coefficient{unit}")
    title_and_legend(ax, "Coefficients along the spectrum")
    return ax


def _axis(post: AnyResult, wavelengths: Any) -> tuple[Index, Array]:
    """The positions of the coefficients to draw, and the wavelength of each."""
    names = post.names
    positions = np.flatnonzero(post.shrunk)
    if not len(positions):  # as under the reference prior
        positions = np.arange(post._columns.first_slope, len(names))
    is_labelled = isinstance(wavelengths, pd.Series) and not wavelengths.index.equals(
        pd.RangeIndex(len(wavelengths))
    )
    if is_labelled or isinstance(wavelengths, Mapping):
        keys = tuple(map(str, wavelengths.keys()))
        positions = np.array(locate(keys, names, "wavelengths"), dtype=np.intp)
        wavelengths = [value for _, value in wavelengths.items()]
    elif wavelengths is None:
        if post._columns.labels is None:
            raise ValueError(f"The columns have no names to read wavelengths from. {_REMEDY}")
        wavelengths = _numbers_in([names[j] for j in positions])

    axis = numbers(wavelengths, "wavelengths")
    if axis.shape != positions.shape:
        columns = counted(len(positions), "column")
        raise ValueError(f"wavelengths has the shape {axis.shape}, for {columns}. {_REMEDY}")
    if len(axis) < 2 or not np.isfinite(axis).all() or len(np.unique(axis)) < len(axis):
        raise ValueError("This figure needs two or more wavelengths, all finite and all different.")
    return positions, axis


def _numbers_in(names: list[str]) -> list[float]:
    """Each name's number, if the names differ in nothing else."""
    matches = {name: match for name in names if (match := _NUMBERED.fullmatch(name))}
    around = {name: match.group(1, 3) for name, match in matches.items()}
    usual = mode(around.values()) if around else ("", "")
    if odd := [name for name in names if around.get(name) != usual]:
        raise ValueError(f"No wavelength can be read from the name of {listing(odd)}. {_REMEDY}")
    return [float(matches[name][2]) for name in names]
