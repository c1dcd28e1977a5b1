"""A wide Z that is never held whole, but formed from X a block of columns at a time.

A product with Z need not form it: the rotation is applied to the other, smaller factor instead.
That also centres a sparse X without making it dense.
"""

from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from .._base import require_memory
from .products import Array, product
from .rotation import Rotation
from .sources import Block, Merge, Source, Step, dense, in_blocks, is_sparse, joined, shifted
from .z import ColumnReader, ZMatrix, add_product


@dataclass(frozen=True)
class ImplicitZ(ZMatrix):
    """Z = Q'√W (H − origin) diag(scale), with its first k rows at 0, formed from X on demand."""

    source: Source
    rotation: Rotation
    origin: Array
    scale: Array
    squares: Array  # each column's sum of squares, before any mixing
    # The lower triangle of ZZ' without its first k rows and columns, if a sweep has found it.
    known_kernel: Array | None = None
    mixings: tuple[Array, ...] = ()  # matrices that multiply each block from the left, in turn

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.mixings[-1]) if self.mixings else len(self.source), len(self.scale)

    @property
    def values_held(self) -> int:
        return 0

    @property
    def is_sparse(self) -> bool:
        return self.source.is_sparse

    def sweep(self, step: Step, *per_column: Any, merge: Merge = add) -> tuple[Any, Any]:
        formed = partial(_on_formed, step, self.rotation, self.mixings)
        return self._sweep_source(partial(in_blocks, formed), *per_column, merge=merge)

    def times(self, left: Array) -> Array:
        if self.mixings:
            return np.asarray(self.sweep(lambda _, block: (None, product(left, block)))[1])
        step = _divided_if_dense(partial(_left_product, self._on_data_rows(left)))
        return np.asarray(self._sweep_source(step)[1])

    def times_transposed(self, left: Array) -> Array:
        if self.mixings:
            return np.asarray(self.sweep(add_product, left)[0].T)
        unrotated = self._sweep_source(_divided_if_dense(_add_shifted_product), left)[0]
        _, projected = self.rotation.project(unrotated)
        return projected.T

    def column_squares(self) -> Array:
        return self.squares

    def kernel(self, size: int) -> Array:
        return super().kernel(size) if self.known_kernel is None else self.known_kernel.copy("F")

    def scaled(self, factors: Array) -> "ImplicitZ":
        squares = self.squares * factors**2
        return replace(self, scale=self.scale * factors, squares=squares, known_kernel=None)

    def mixed(self, left: Array) -> "ImplicitZ":
        """Return left @ Z, which is rounded in the same way each time that it is formed."""
        return replace(self, mixings=(*self.mixings, left), known_kernel=None)

    def whole(self) -> Array:
        job = "This takes a float64 copy of X, which the fit did not, and"
        require_memory(16 * self.size, job, "Use fewer rows or columns.")
        return np.asarray(self.sweep(lambda _, block: (None, block))[1])

    def reader(self, left: Array | None = None) -> ColumnReader:
        return partial(self._columns, None if left is None else self._on_data_rows(left))

    def _columns(self, left: Array | None, wanted: slice) -> Array:
        """Return some columns of Z or, given a matrix from `_on_data_rows`, of its product."""
        first = len(self.scale) - self.source.shape[1]  # the position of X's first column in H
        start = wanted.start
        pieces = [np.ones((len(self.source), 1))] if start < first else []
        pieces += self.source.reread(slice(max(start - first, 0), wanted.stop - first))
        results = []
        for piece in pieces:
            span = slice(start, start + piece.shape[1])
            origin, scale = self.origin[span], self.scale[span]
            start = span.stop
            if left is None:
                results.append(_formed(self.rotation, self.mixings, piece, origin, scale))
            else:
                results.append(_left_product(left, None, piece, origin, scale)[1])
        return np.asarray(joined(results))

    def _sweep_source(self, step: Step, *per_column: Any, merge: Merge = add) -> tuple[Any, Any]:
        return sweep_design(self.source, step, (self.origin, self.scale, *per_column), merge)

    def _on_data_rows(self, left: Array) -> Array:
        """Return M such that left @ Z = M (H − origin) diag(scale)."""
        left = left.copy("K")
        left[:, : self.rotation.flat_count] = 0.0
        return self.rotation.before(left)


def sweep_design(
    source: Source, step: Step, per_column: tuple[Any, ...], merge: Merge = add
) -> tuple[Any, Any]:
    """Sweep over H: X's columns, and a column of ones if `per_column` has room for it."""
    first = per_column[0].shape[-1] - source.shape[1]
    total, each = source.sweep(step, [values[..., first:] for values in per_column], merge)
    if not first:
        return total, each
    total, own = step(total, np.ones((len(source), 1)), *(values[..., :1] for values in per_column))
    return total, joined([own, each])


# The steps hold only what they need, since Dask sends them to its workers.


def _divided_if_dense(step: Step) -> Step:
    """Return a step that takes a sparse piece whole, and a dense one in blocks."""

    def either(total: Any, piece: Block, *per_column: Any) -> tuple[Any, Array | None]:
        if is_sparse(piece):
            return step(total, piece, *per_column)
        return in_blocks(step, total, piece, *per_column)

    return either


def _formed(
    rotation: Rotation, mixings: tuple[Array, ...], block: Block, origin: Array, scale: Array
) -> Array:
    """Turn a block of H's columns into the same columns of Z."""
    _, Z = rotation.project(dense(shifted(block, origin)))
    Z *= scale
    for mixing in mixings:
        Z = product(mixing, Z)
    return Z


def _on_formed(
    step: Step, rotation: Rotation, mixings: tuple[Array, ...], total: Any, *arguments: Any
) -> tuple[Any, Array | None]:
    """Run a step that expects a block of Z on a block of H."""
    block, origin, scale, *per_column = arguments
    return step(total, _formed(rotation, mixings, block, origin, scale), *per_column)


def _left_product(
    left: Array, _: None, block: Block, origin: Array, scale: Array
) -> tuple[None, Array]:
    """The step of a sweep that finds left @ (block − origin) diag(scale)."""
    if is_sparse(block):
        result = left @ shifted(block, origin)
    elif len(left) > 1:
        result = product(left, shifted(block, origin))
    elif block.itemsize == 1:  # too small for the origin to cancel, so it need not be converted
        result = np.einsum("ki,ij->kj", left, block) - left.sum() * origin
    else:  # BLAS's second thread would only pull the block out of this core's cache
        result = np.einsum("ki,ij->kj", left, shifted(block, origin))
    result *= scale
    return None, result


def _add_shifted_product(
    total: Array | None, block: Block, origin: Array, scale: Array, left: Array
) -> tuple[Array, None]:
    """The step of a sweep that adds up (block − origin) diag(scale) left'."""
    return add_product(total, shifted(block, origin), left * scale)
