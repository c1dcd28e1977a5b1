"""Z: the shrunk columns, with the flat ones projected out and the rest scaled by their prior.

Z keeps the shape of the design. Its first k rows and its flat columns are zero, and not removed.
`ExplicitZ` holds it in memory. `ImplicitZ` forms it from X a block at a time, which needs no copy
but costs about a third more.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from .products import Array, column_squares, product, row_products, with_rows
from .rotation import Rotation
from .sources import Block, Merge, Step, is_sparse

# From a slice of Z's columns to those columns of left @ Z. They are best asked for in order.
ColumnReader = Callable[[slice], Array]


class ZMatrix(ABC):
    """The operations on Z that a fit may use, however Z is held."""

    rotation: Rotation | None  # from the data's rows to Z's; None once they have been compressed

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    @abstractmethod
    def values_held(self) -> int:
        """The memory that another matrix like this would take, in float64 values."""

    @property
    def is_sparse(self) -> bool:
        """Whether a product with Z is far cheaper than forming its columns."""
        return False

    @abstractmethod
    def sweep(self, step: Step, *per_column: Any, merge: Merge = add) -> tuple[Any, Any]:
        """`Source.sweep` over dense blocks of Z's columns, to which the step must not write."""

    @abstractmethod
    def times(self, left: Array) -> Array:
        """left @ Z."""

    @abstractmethod
    def times_transposed(self, left: Array) -> Array:
        """left @ Z'."""

    @abstractmethod
    def column_squares(self) -> Array:
        """Each column's sum of squares."""

    @abstractmethod
    def scaled(self, factors: Array) -> "ZMatrix":
        """Z @ diag(factors)."""

    @abstractmethod
    def mixed(self, left: Array) -> "ZMatrix":
        """left @ Z, held in the same way as Z."""

    @abstractmethod
    def whole(self) -> Array:
        """Z as an array, for the few jobs that need one. Never write to it."""

    @abstractmethod
    def reader(self, left: Array | None = None) -> ColumnReader:
        """Return a function that reads columns of left @ Z, or of Z if `left` is None."""

    def kernel(self, size: int) -> Array:
        """A new array with the lower triangle of ZZ', for the last `size` rows."""
        total = self.sweep(lambda total, block: (row_products(block, total), None))[0]
        return np.asfortranarray(total[-size:, -size:])

    def row_triangle(self) -> Array:
        """R with R'R = ZZ', by QR, which does not square the condition number."""

        def step(triangle: Array | None, block: Array) -> tuple[Array, None]:
            start = np.zeros((len(block), len(block)), order="F") if triangle is None else triangle
            return with_rows(start, block.T), None

        return np.asarray(self.sweep(step, merge=lambda a, b: with_rows(a.copy("F"), b))[0])

    def squared_times(self, right: Array) -> Array:
        """The matrix of Z's squared entries, times a vector."""

        def step(total: Array | None, block: Array, own: Array) -> tuple[Array, None]:
            return add_product(total, block**2, own)

        return np.asarray(self.sweep(step, right)[0])


@dataclass(frozen=True)
class ExplicitZ(ZMatrix):
    """A Z that is held in memory, as one float64 array."""

    values: Array
    rotation: Rotation | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), self.values.shape[1]

    @property
    def values_held(self) -> int:
        return self.size

    def sweep(self, step: Step, *per_column: Any, merge: Merge = add) -> tuple[Any, Any]:
        return step(None, self.values, *per_column)

    def times(self, left: Array) -> Array:
        return product(left, self.values)

    def times_transposed(self, left: Array) -> Array:
        return product(left, self.values.T)

    def column_squares(self) -> Array:
        return column_squares(self.values)

    def scaled(self, factors: Array) -> "ExplicitZ":
        return replace(self, values=self.values * factors)

    def mixed(self, left: Array) -> "ExplicitZ":
        return ExplicitZ(product(left, self.values))

    def whole(self) -> Array:
        return self.values

    def reader(self, left: Array | None = None) -> ColumnReader:
        return partial(self._columns, left)

    def _columns(self, left: Array | None, wanted: slice) -> Array:
        columns = self.values[:, wanted]
        return columns if left is None else product(left, columns)


def add_product(total: Array | None, block: Block, left: Array) -> tuple[Array, None]:
    """The step of a sweep that adds up block @ left'."""
    term = block @ left.T if is_sparse(block) else product(block, left.T)
    return term if total is None else np.add(total, term, out=total), None
