"""X as a SciPy sparse array of float64, with no repeated entries."""

from functools import cached_property

import numpy as np

from .._linalg import Array, product
from ._array import Source
from ._blocks import Block


class Sparse(Source):
    """It is read by rows as CSR, and swept as CSC: in one piece, which a step may divide."""

    is_sparse = True

    def __init__(self, values: Block) -> None:
        super().__init__(values)
        self.values = values.astype(np.float64, copy=False)

    def copy(self, remedy: str) -> Source:
        return Sparse(self.values.copy()).with_resolution(self._resolution)

    def times(self, right: Array, origin: Array) -> Array:
        return np.asarray(self.values @ right - product(origin[None], right))

    def largest(self) -> float:
        return float(np.abs(self.values.data).max(initial=0))

    @cached_property
    def _spans(self) -> list[slice]:
        return [slice(0, self.shape[1])]

    def _piece(self, i: int) -> Block:
        return self.values
