"""The rows of a fit, and what a posterior keeps of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._columns import Columns
from ._limits import require_memory
from ._linalg import Array
from ._sources import Source

if TYPE_CHECKING:
    from ._rows import Rows

SHOWN_ROWS = 24  # the first few, which show how the values were rounded

_MODULUS = 2**52  # any JSON reader holds these exactly


class Observations(NamedTuple):
    """What a posterior keeps of its rows. The field names are part of the saved format."""

    response: str | None
    used: int  # rows with a positive weight
    ignored: int  # and with weight 0
    mean_weight: float
    log_weight_sum: float
    mean_inverse_weight: float
    digests: Sequence[int] = ()  # of each response's values, in any order; version 1 has none

    @property
    def weighted(self) -> bool:
        return (self.mean_weight, self.mean_inverse_weight) != (1, 1)

    def plus(self, more: "Observations") -> "Observations":
        used = self.used + more.used

        def pooled(name: str) -> float:
            return float(getattr(self, name) * self.used + getattr(more, name) * more.used) / used

        return Observations(
            self.response,
            used,
            self.ignored + more.ignored,
            pooled("mean_weight"),
            self.log_weight_sum + more.log_weight_sum,
            pooled("mean_inverse_weight"),
            [(a + b) % _MODULUS for a, b in zip(self.digests, more.digests, strict=False)],
        )


@dataclass(frozen=True)
class Data:
    """The rows with positive weight. The arrays may be the caller's: never write to them."""

    X: Source  # without the intercept's column
    y: Array  # a vector or, for several responses, a column for each
    weights: Array | None
    mean: Array | None  # of X's columns, weighted, if X is a plain array
    columns: Columns
    row_labels: Sequence[Any]
    observations: Observations
    responses: Sequence[str] = ()  # their names, if there are several
    # For data that were read in parts. The arrays above then hold only the first few rows.
    summary: "Rows | None" = None

    @property
    def is_whole(self) -> bool:
        return self.summary is None

    def design(self) -> Array:
        """H: a copy of X, behind the intercept's column."""
        job = "A float64 copy of {:,} × {:,} values".format(*self.X.shape)
        require_memory(8 * self.X.size, job, "Only the closed form can do without one.")
        return np.ascontiguousarray(self.X.design(self.columns.width))


def observations_of(
    response: str | None, y: Array, weights: Array | None, ignored: int
) -> Observations:
    each = np.ones(1) if weights is None else weights
    mean, logs, inverse = map(float, (each.mean(), np.log(each).sum(), np.mean(1 / each)))
    # Only seven digits count, so that a trip through a text file does not make another response.
    bits = (y.reshape(len(y), -1) + 0.0).view(np.uint64)
    bits += 2**27
    bits >>= 28
    digests = np.einsum("ij,ij->j", bits, bits) % _MODULUS
    return Observations(response, len(y), ignored, mean, logs, inverse, digests.tolist())
