"""The format of saved models: a ZIP archive of one JSON description and some NumPy arrays.

The file holds the reduced problem, which is factorised again on loading. docs/saved-models.md
specifies it. A reader ignores keys and arrays that it does not know, so optional ones can be added.
Any other change needs a new version, and must go on reading the old ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

from .._inference import ConjugatePosterior
from .._inputs import Specification
from .._linalg import Array
from .._reduction import ReducedProblems
from .saved_selection import Selected

FORMAT = "conjreg model"
VERSION = 3

# Each key of the reduced problem, which is also its field's name, and a letter for each axis. There
# are p coefficients, k of them flat, and m reduced rows, of which r = m − k are beyond the flat.
REDUCTION = {
    "Z": "mp",
    "y": "r",
    "rss": "",
    "scale": "p",
    "active": "p",
    "total_variance": "",
    "flat_rows": "kp",
    "flat_inverse": "kk",
    "origin": "p",
    "baseline": "p",
    "level": "",
    "rounding": "p",
    "y_rounding": "",
}
# With several responses, these have a further, leading axis of length t.
FOR_EACH_RESPONSE = ("y", "rss", "baseline", "level", "y_rounding")
# Each key of the prior's basis, with the field of `PriorBasis` that it holds, and its shape.
BASIS = {
    "penalty_flat": ("flat", "p"),
    "penalty_precision": ("precision", "p"),
    "penalty_mean": ("mean", "p"),
    "penalty_rotation": ("root", "pp"),
}
MASKS = ("active", "penalty_flat")  # these are boolean, and the rest are float64


class SavedModel(NamedTuple):
    """All that a file holds. `learned` and `merged` have an entry for each response."""

    spec: Specification
    problems: ReducedProblems
    responses: Sequence[str] | None  # None for a single posterior
    learned: Sequence[Array | None]
    merged: Sequence[int]
    moderated: bool = False  # whether the responses learn their noise prior together
    selected: Selected | None = None  # what `select` adds to the fit

    @classmethod
    def of(cls, conjugate: ConjugatePosterior, selected: Selected | None = None) -> "SavedModel":
        """The model of a single response."""
        return cls(
            spec=conjugate.spec,
            problems=ReducedProblems.of(conjugate.base),
            responses=None,
            learned=[conjugate.learned],
            merged=[conjugate.spec.merged],
            selected=selected,
        )


class SavedPatterns(NamedTuple):
    """A file whose responses are missing in different rows has a model for each pattern."""

    spec: Specification  # of the rows that have any response
    responses: Sequence[str]
    models: Sequence[SavedModel]


def pattern_folder(number: int) -> str:
    """What comes before the names of a pattern's arrays."""
    return f"pattern{number}/"
