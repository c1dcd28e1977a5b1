"""A wide Z that is never held whole."""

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
    squares: Array  # of the columns
    known_kernel: Array | None = (
        None  # the lower triangle of ZZ', less the first k rows and columns
    )
    mixings: tuple[Array, ...] = ()  # which then multiply each block, in turn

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
        step = _unless_sparse(partial(_left_product, self._pulled(left)))
        return np.asarray(self._sweep_source(step)[1])

    def times_transposed(self, left: Array) -> Array:
        if self.mixings:
            return np.asarray(self.sweep(add_product, left)[0].T)
        unrotated = self._sweep_source(_unless_sparse(_add_shifted_product), left)[0]
        result = self.rotation.apply(unrotated)
        result[: self.rotation.flat_count] = 0.0
        return result.T

    def column_squares(self) -> Array:
        return self.squares

    def kernel(self, size: int) -> Array:
        return super().kernel(size) if self.known_kernel is None else self.known_kernel.copy("F")

    def scaled(self, factors: Array) -> "ImplicitZ":
        squares = self.squares * factors**2
        return replace(self, scale=self.scale * factors, squares=squares, known_kernel=None)

    def mixed(self, left: Array) -> "ImplicitZ":
        """It is rounded the same way whenever it is formed. Its `squares` are still Z's own."""
        return replace(self, mixings=(*self.mixings, left), known_kernel=None)

    def whole(self) -> Array:
        job = "This takes a float64 copy of X, which the fit did not, and"
        require_memory(16 * self.size, job, "Use fewer rows or columns.")
        return np.asarray(self.sweep(lambda _, block: (None, block))[1])

    def reader(self, left: Array | None = None) -> ColumnReader:
        return partial(self._columns, None if left is None else self._pulled(left))

    def _columns(self, pulled: Array | None, wanted: slice) -> Array:
        first, start = len(self.scale) - self.source.shape[1], wanted.start
        pieces = [np.ones((len(self.source), 1))] if start < first else []
        pieces += self.source.reread(slice(max(start - first, 0), wanted.stop - first))
        results = []
        for piece in pieces:
            span = slice(start, start + piece.shape[1])
            origin, scale, start = self.origin[span], self.scale[span], span.stop
            if pulled is None:
                results.append(_formed(self.rotation, self.mixings, piece, origin, scale))
            else:
                results.append(_left_product(pulled, None, piece, origin, scale)[1])
        return np.asarray(joined(results))

    def _sweep_source(self, step: Step, *per_column: Any, merge: Merge = add) -> tuple[Any, Any]:
        return sweep_design(self.source, step, (self.origin, self.scale, *per_column), merge)

    def _pulled(self, left: Array) -> Array:
        """M with left @ Z = M (H − origin) diag(scale). For a sparse X that centres implicitly."""
        left = left.copy("K")
        left[:, : self.rotation.flat_count] = 0.0
        return self.rotation.before(left)


def sweep_design(
    source: Source, step: Step, per_column: tuple[Any, ...], merge: Merge = add
) -> tuple[Any, Any]:
    """`Source.sweep`, and the intercept's column too if the arrays have an entry for it."""
    first = per_column[0].shape[-1] - source.shape[1]
    total, each = source.sweep(step, [values[..., first:] for values in per_column], merge)
    if not first:
        return total, each
    total, own = step(total, np.ones((len(source), 1)), *(values[..., :1] for values in per_column))
    return total, joined([own, each])


# The steps hold only what they need, since Dask sends them to its workers.


def _unless_sparse(step: Step) -> Step:
    def either(total: Any, piece: Block, *per_column: Any) -> tuple[Any, Array | None]:
        return (step if is_sparse(piece) else partial(in_blocks, step))(total, piece, *per_column)

    return either


def _formed(
    rotation: Rotation, mixings: tuple[Array, ...], block: Block, origin: Array, scale: Array
) -> Array:
    Z = rotation.apply(dense(shifted(block, origin)))
    Z[: rotation.flat_count] = 0.0
    Z *= scale
    for mixing in mixings:
        Z = product(mixing, Z)
    return Z


def _on_formed(
    step: Step, rotation: Rotation, mixings: tuple[Array, ...], total: Any, *arguments: Any
) -> tuple[Any, Array | None]:
    return step(total, _formed(rotation, mixings, *arguments[:3]), *arguments[3:])


def _left_product(
    left: Array, _: None, block: Block, origin: Array, scale: Array
) -> tuple[None, Array]:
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
    return add_product(total, shifted(block, origin), left * scale)
