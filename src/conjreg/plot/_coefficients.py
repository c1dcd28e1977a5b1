"""The figure of coefficients and their intervals, for one fit or several side by side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, cycle, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from .._base import listing, require_count
from .._inputs import column_keys, locate
from .._results import AnyFit, Fitted
from ._ranking import ranked
from ._style import (
    BLUE,
    GREY,
    LITERAL,
    ORANGE,
    RED,
    Claim,
    axes_or_new,
    column_units,
    knows_sds,
    label,
    lines_that_fit,
    title_and_legend,
    unit_text,
    write_on_the_right,
)

_MOST_NAMED = 100
_UNLIKE_SDS = 10  # the ratio of sds beyond which coefficients cannot share an axis
_TIGHTEST = 1.3  # this many names fit in the height of a usual line, before they must shrink
_SPREAD = 0.6  # the share of a row over which several fits are spread
_ROW_HEIGHT, _BAR_HEIGHT = 0.24, 0.12  # inches, for a name and for each of its fits
_STYLES = [(BLUE, "o"), (ORANGE, "s"), (RED, "^"), ("0.2", "D"), ("#1b7837", "v")]
_ENDS = ["lower", "centre", "upper"]


class _Fit(NamedTuple):
    """The coefficients of one fit that are to be drawn."""

    table: pd.DataFrame  # a row for each name, with `_ENDS`, "shrunk" and the multiplier "unit"
    statistic: str  # whether the centre is the "mean" or the "median"
    level: float
    unit: str  # the multipliers in words, or "" if the summary's own numbers are drawn
    effect: str  # what the coefficients are effects on, or "" if that goes without saying
    total: int  # how many coefficients the fit has, without the intercept
    key: str | None = None  # the user's label for the fit

    @property
    def per_sd(self) -> bool:
        return self.unit != ""


class _Drawing(Claim):
    """What is on the axes, so that a further fit can be matched to it by name."""

    def __init__(self, fits: list[_Fit], parts: list[Artist]) -> None:
        super().__init__()
        self.fits = fits
        self.parts = parts


def coefficients(
    post: AnyFit | Mapping[str, AnyFit] | Sequence[AnyFit],
    names: Iterable[str | int] | str | int | None = None,
    *,
    most: int = 20,
    level: float = 0.95,
    per_sd: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw posterior means and intervals, with the numbers of `summary` on the right.

    Parameters
    ----------
    post : Posterior, Selection, SampledPosterior, BinaryPosterior or SurvivalPosterior
        The result of a fit. A list of them, or a dict from a label to each, is drawn side by side.
    names : str, int or iterable of them, optional
        Up to 100 coefficients, by name or position. By default: the kept columns, then the shrunk
        ones whose signs are clearest, without the intercept. Several fits take turns to choose.
    most : int, default 20
        How many to show if `names` is not given.
    level : float, default 0.95
        The probability inside the intervals.
    per_sd : bool, optional
        Whether to multiply each coefficient by its column's sd. A factor's levels are never
        multiplied. By default it is done only if the sds differ more than tenfold.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If it already shows the coefficients of other fits, this fit is drawn beside
        them, and `names` defaults to those of theirs that it has.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]], [1, 3, 2, 5, 4, 6]
    >>> fits = {"shrunk": cr.fit(X, y), "least squares": cr.fit(X, y, cr.Reference())}
    >>> ax = cr.plot.coefficients(fits)
    >>> ax.get_title(loc="left")
    'Coefficients of 2 fits'
    """
    require_count("most", most, least=0)
    keys, posts = _keys_and_fits(post)
    earlier = None if ax is None else _drawing_on(ax)
    fits = list(earlier.fits) if earlier else []
    if names is None:
        drawn = {name for fit in fits for name in fit.table.index}
        chosen = [name for name in _names_in(posts) if name in drawn]
        chosen = chosen or _default_names(posts, most, level)
    else:
        known = _names_in(posts)
        chosen = [known[j] for j in locate(column_keys(names, "names"), known, "names")]
    chosen = list(dict.fromkeys(chosen))
    if not 0 < len(chosen) <= _MOST_NAMED:
        raise ValueError(f"Choose from 1 to {_MOST_NAMED} coefficients, not {len(chosen):,}.")
    if fits and (level != fits[0].level or per_sd not in (None, fits[0].per_sd)):
        raise ValueError(
            f"The fits on one axes need the same level and per_sd. The first has "
            f"level={fits[0].level:g} and per_sd={fits[0].per_sd}."
        )

    for key, each in zip(keys, posts, strict=True):
        positions = pd.Index(each.names).get_indexer(pd.Index(chosen))
        if (positions < 0).all():
            raise ValueError(
                f"One of the fits has none of {listing(chosen)}. Give names, with some of its own."
            )
        in_sds = fits[0].per_sd if fits else per_sd
        fit = _tabulate(each, positions[positions >= 0].tolist(), level, in_sds)
        fits.append(fit._replace(key=key))
    if ax is None or earlier is None:
        row_height = max(_ROW_HEIGHT, _BAR_HEIGHT * len(fits))
        ax = axes_or_new(ax, width=7, height=1.6 + row_height * len(chosen))
    else:
        for part in [*earlier.parts, earlier]:
            part.remove()
    ax.add_artist(_Drawing(fits, _draw(ax, fits)))
    return ax


def _keys_and_fits(
    given: AnyFit | Mapping[str, AnyFit] | Sequence[AnyFit],
) -> tuple[list[str | None], list[AnyFit]]:
    if isinstance(given, Fitted):
        return [None], [given]
    several = given.values() if isinstance(given, Mapping) else given
    posts = list(several) if isinstance(several, Iterable) else []
    if not posts or not all(isinstance(each, Fitted) for each in posts):
        raise ValueError("plot.coefficients takes a fit, or a list or a dict of fits.")
    return [*map(str, given)] if isinstance(given, Mapping) else [None] * len(posts), posts


def _names_in(posts: list[AnyFit]) -> list[str]:
    """The first fit's names, and then any that only the others have."""
    return list(dict.fromkeys(name for post in posts for name in post.names))


def _default_names(posts: list[AnyFit], most: int, level: float) -> list[str]:
    """Each fit in turn adds its next choice."""
    choices = [
        [post._columns.names[j] for j in _default_positions(post, most, level)] for post in posts
    ]
    in_turn = dict.fromkeys(chain.from_iterable(zip_longest(*choices)))
    return [name for name in in_turn if name is not None][: max(most, len(posts))]


def _drawing_on(ax: Axes) -> _Drawing | None:
    return next((artist for artist in ax.artists if isinstance(artist, _Drawing)), None)


def _default_positions(post: AnyFit, most: int, level: float) -> list[int]:
    """Choose kept columns for half of the places, or more if spare, and then the clearest."""
    kept, shrunk = ranked(post, level)
    most_kept = max(most // 2, most - len(shrunk))
    positions = (kept[:most_kept] + shrunk)[:most]
    return positions or [0]  # the fit may have only an intercept


def _tabulate(post: AnyFit, positions: list[int], level: float, per_sd: bool | None) -> _Fit:
    names = post.names
    chosen = post.contrast(np.equal.outer(positions, range(len(names))))
    centre, statistic = post._centres(chosen)
    lower, upper = chosen.interval(level)
    units = column_units(post)[positions] if per_sd or knows_sds(post) else np.ones(len(positions))
    if per_sd is None:
        per_sd = bool(units.max() > _UNLIKE_SDS * units.min())
    table = pd.DataFrame(
        {"lower": lower, "centre": centre, "upper": upper, "shrunk": post.shrunk[positions]},
        index=[names[j] for j in positions],
    )
    table["unit"] = units if per_sd else 1.0
    unit = unit_text(post, positions) if per_sd else ""
    total = len(names) - post._columns.first_slope
    return _Fit(
        table=table,
        statistic=statistic,
        level=level,
        unit=unit,
        effect=post._effect_text,
        total=total,
    )


def _draw(ax: Axes, fits: list[_Fit]) -> list[Artist]:
    """Draw the fits, and return the artists that a further fit has to replace."""
    names = pd.Index([name for fit in fits for name in fit.table.index]).unique()
    parts: list[Artist] = [ax.axvline(0, color=GREY, linewidth=0.8)]

    def bars(table: pd.DataFrame, offset: float, colour: str, marker: str, key: str) -> None:
        rows = names.get_indexer(table.index) + offset
        lower, centre, upper = (table[end].to_numpy() * table["unit"].to_numpy() for end in _ENDS)
        parts.append(ax.hlines(rows, lower, upper, color=colour, linewidth=1.6))
        parts.extend(ax.plot(centre, rows, marker, color=colour, markersize=4, label=key))

    # In axes too short for all the rows, the text shrinks with them.
    squeeze = min(1.0, _TIGHTEST * lines_that_fit(ax, "small") / len(names))
    size = squeeze * FontProperties(size="small").get_size_in_points()
    first = fits[0]
    if len(fits) == 1:
        for shrunk, table in first.table.groupby("shrunk"):
            colour, key = (BLUE, "shrunk") if shrunk else (ORANGE, "not shrunk")
            bars(table, 0, colour, "o", key)
        parts.append(_numbers(ax, first.table, size))
        title = "Coefficients"
        if len(names) < first.total:
            title += f": {len(names)} of {first.total:,}"
    else:
        for i, (fit, (colour, marker)) in enumerate(zip(fits, cycle(_STYLES))):
            offset = _SPREAD * ((i + 0.5) / len(fits) - 0.5)
            key = f"fit {i + 1}" if fit.key is None else label(fit.key)
            # The space keeps matplotlib from hiding a label that starts with an underscore.
            bars(fit.table, offset, colour, marker, f" {key}" if key.startswith("_") else key)
        title = f"Coefficients of {len(fits)} fits"
    if len(fits) > 1 or first.table["shrunk"].nunique() > 1:
        title_and_legend(ax, title)
    else:
        ax.set_title(title, loc="left")

    ax.set_yticks(range(len(names)), [label(name) for name in names], fontsize=size, **LITERAL)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=3, min_n_ticks=2, steps=[1, 2, 5, 10])
    # A multiplier in the corner, such as 1e6, would run into the axis's label.
    ax.xaxis.set_major_formatter(lambda x, _: f"{x:.4g}".replace("-", "−").replace("e+0", "e"))
    ax.tick_params(axis="x", labelsize="small")
    ax.set_xlabel(_axis_text(fits), fontsize="small", **LITERAL)
    return parts


def _numbers(ax: Axes, table: pd.DataFrame, size: float) -> Artist:
    """Write each coefficient's centre and interval to the right of the axes."""
    texts = [
        f"{centre:.3g} ({lower:.3g}, {upper:.3g})" if lower < upper else f"{centre:.3g} (fixed)"
        for lower, centre, upper in table[_ENDS].to_numpy()
    ]
    return write_on_the_right(ax, texts, 0.85 * size)


def _axis_text(fits: list[_Fit]) -> str:
    text = " or ".join(dict.fromkeys(fit.statistic for fit in fits))
    if any((fit.table["lower"] < fit.table["upper"]).any() for fit in fits):
        text += f" and {100 * fits[0].level:g}% interval"
    if fits[0].per_sd:
        text += f",\n{max((fit.unit for fit in fits), key=len)}"
        if len(fits) == 1:
            text += "\n(the numbers are per unit)"
    effects = dict.fromkeys(fit.effect for fit in fits if fit.effect)
    return "\n".join([*effects, text])
