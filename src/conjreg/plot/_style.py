"""What the figures share."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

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


def label(name: object) -> str:
    return shortened(str(name), 24)
