"""What the figures share."""

import math
from collections.abc import Iterable
from types import UnionType
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import ScaledTranslation, Transform

from .._base import require_count, shortened
from .._linalg import Array
from .._results import AnyFit, Posterior

BLUE, ORANGE, RED, GREY = "#2166ac", "#d9730d", "#b2182b", "0.55"
PALE_BLUE = "#92b8da"
TAU = "τ (larger shrinks less)"

# These options keep matplotlib from reading a user's names as mathematics or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_LINE = 1.5  # the height of a line of text and its gap, as a multiple of the font's size
_POINTS_PER_INCH = 72
_AFTER_LAYOUT = 0.8  # the share of the axes that is left if layout takes room for their text
_LONGEST_LABEL = 24  # letters


class Claim(Artist):
    """An invisible mark on axes that hold one of our figures. Clearing the axes removes it."""

    def __init__(self) -> None:
        super().__init__()
        self.set(visible=False, in_layout=False)


def axes_or_new(ax: Axes | None, width: float = 5.5, height: float = 4) -> Axes:
    """Claim `ax` for a figure, or else new axes of this size in inches."""
    if ax is None:
        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    if any(isinstance(artist, Claim) for artist in ax.artists):
        raise ValueError(
            "ax holds a figure already, and the labels of the two would be mixed up. Give each "
            "its own axes, or call ax.clear(). Only plot.coefficients draws several fits together."
        )
    ax.add_artist(Claim())
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def require_kind(given: object, kind: type | UnionType, takes: str) -> None:
    """Refuse the wrong kind of result. `takes` begins the error's sentence."""
    if not isinstance(given, kind):
        raise ValueError(f"{takes}; got the type {type(given).__name__}.")


def require_choices(most: int, **probabilities: float) -> None:
    """Check how many points are to be named, and any levels, before anything is drawn."""
    require_count("most", most, least=0)
    for name, value in probabilities.items():
        if not 0 < value < 1:
            raise ValueError(f"{name} must be between 0 and 1; got {value!r}.")


def points(size: str) -> float:
    """Return the height in points of a line of text, at a font size such as "small"."""
    return _LINE * FontProperties(size=size).get_size_in_points()


def lines_that_fit(ax: Axes, size: str) -> float:
    """Count the lines of text that are sure to fit the axes' height."""
    return float(_AFTER_LAYOUT * ax.bbox.height / ax.figure.dpi * _POINTS_PER_INCH / points(size))


def width_in_points(ax: Axes) -> float:
    """Return the width that the axes are sure to keep."""
    return float(_AFTER_LAYOUT * ax.bbox.width / ax.figure.dpi * _POINTS_PER_INCH)


def raised(ax: Axes, height: float) -> Transform:
    """Make a transform from fractions of the axes, moved up by `height` points."""
    shift = ScaledTranslation(0, height / _POINTS_PER_INCH, ax.figure.dpi_scale_trans)
    return ax.transAxes + shift


def headroom(ax: Axes) -> float:
    """Return the points to leave above the axes, where matplotlib may write a factor like 1e6."""
    formatter = ax.yaxis.get_major_formatter()
    formatter.set_locs(list(ax.get_yticks()))
    return points("medium") if formatter.get_offset() else 2


def title_and_legend(ax: Axes, title: str, columns: int = 3) -> None:
    """Put the title and the legend above the axes, where they can cover nothing."""
    entries = len(ax.get_legend_handles_labels()[1])
    clearance = headroom(ax)
    if entries:
        legend = ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            bbox_transform=raised(ax, clearance),
            ncols=columns,
            fontsize="x-small",
            frameon=False,
            borderaxespad=0,
            columnspacing=1,
        )
        plt.setp(legend.get_texts(), **LITERAL)
    legend_height = math.ceil(entries / columns) * points("x-small")
    ax.set_title(title, loc="left", y=1, pad=clearance + legend_height + 6, **LITERAL)


def write_on_the_right(ax: Axes, texts: list[str], size: float | str) -> Artist:
    """Write a line of numbers to the right of each row of the axes."""
    right = ax.secondary_yaxis("right")
    right.set_yticks(range(len(texts)), [text.replace("-", "−") for text in texts], fontsize=size)
    right.tick_params(length=0, labelcolor="0.3")
    right.spines[:].set_visible(False)
    return right


def knows_sds(post: AnyFit) -> bool:
    """A `NormalGamma`'s precision may mix the columns, so that its fit keeps no sd of each."""
    return not (isinstance(post, Posterior) and post._prior.is_written_out)


def column_units(post: AnyFit) -> Array:
    """Return each column's sd, but 1 for a factor's indicators, whose unit is the level."""
    if not knows_sds(post):
        raise ValueError("per_sd is not available under NormalGamma. Give per_sd=False.")
    units = np.array(post._column_sds)
    columns = post._columns
    for position in columns.factors:
        units[columns.span(position)] = 1
    return units


def unit_text(post: AnyFit, positions: Iterable[int]) -> str:
    """Say in words what `column_units` multiplies these coefficients by."""
    columns = post._columns
    levels: set[int] = set()
    for position in columns.factors:
        levels.update(range(columns.width)[columns.span(position)])
    shown = set(positions)
    if shown <= levels:
        return "per level"
    return "per sd of the column, or per level" if shown & levels else "per sd of the column"


def label(name: object) -> str:
    """Shorten a name to fit beside a figure."""
    return shortened(str(name), _LONGEST_LABEL)
