"""What the figures share."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from .._linalg import Array, column_squares
from .._posterior import Posterior
from .._wording import shortened

BLUE, ORANGE, RED, GREY = "#2166ac", "#d9730d", "#b2182b", "0.55"
TAU = "τ (larger shrinks less)"

# For users' names, which must be neither mathematics nor TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None, width: float = 5.5, height: float = 4) -> Axes:
    if ax is None:
        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def column_sds(post: Posterior) -> Array:
    """Each coefficient's column's sd (root mean square without an intercept); 1 if it has none."""
    reduction, rows, centred = post._solution.base, post._observations, post._columns.intercept
    squares = column_squares(reduction.Z) / np.where(reduction.scale > 0, reduction.scale, 1) ** 2
    squares += column_squares(reduction.flat_rows[int(centred) :])
    variances = squares / (max(rows.used - centred, 1) * rows.mean_weight)
    return np.sqrt(np.where(squares > reduction.rounding**2, variances, 1))


def label(name: object) -> str:
    return shortened(str(name), 24)
