"""A wide Z that is never held whole, and the products that treat it and an array alike."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, TypeAlias

import numpy as np

from .._base.limits import require_memory
from .products import Array, column_squares, product, reflect, row_products, with_rows
from .sources import Block, Merge, Source, Step, dense, in_blocks, is_sparse, joined, shifted


@dataclass(frozen=True)
class Rotation:
    """Q'√W, where the Householder reflectors Q leave the flat columns in the first k rows."""

    reflectors: Array
    scalars: Array
    roots: Array | None  # of the weights, as a column

    @property
    def flat_count(self) -> int:
        return len(self.scalars)

    def apply(self, columns: Array) -> Array:
        """The argument is consumed, here and in `undo`."""
        if self.roots is not None:
            columns *= self.roots
        return reflect(self.reflectors, self.scalars, columns, "T")

    def undo(self, columns: Array) -> Array:
        """Q @ columns, which are weighted rows in their own order."""
        return reflect(self.reflectors, self.scalars, columns, "N")

    def before(self, left: Array) -> Array:
        """left @ Q'√W."""
        columns = self.undo(left.T.copy("K"))
        return (columns if self.roots is None else columns * self.roots).T


@dataclass(frozen=True)
class Lazy:
    """Z = Q'√W (H − origin) diag(scale), with its first k rows at 0, formed from X on demand."""

    source: Source
    rotation: Rotation
    origin: Array
    scale: Array
    squares: Array  # of Z's columns
    kernel: Array | None  # the lower triangle of ZZ', without the first k rows and columns
    mixings: tuple[Array, ...] = ()  # which then multiply each block, in turn

    def __len__(self) -> int:
        return len(self.mixings[-1]) if self.mixings else len(self.source)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.scale)

    @property
    def size(self) -> int:
        return len(self) * len(self.scale)

    def __mul__(self, factors: Array) -> "Lazy":
        squares = self.squares * factors**2
        return replace(self, scale=self.scale * factors, squares=squares, kernel=None)

    def mixed(self, left: Array) -> "Lazy":
        """left @ Z, rounded the same way whenever it is formed."""
        return replace(self, mixings=(*self.mixings, left), kernel=None)

    def _sweep(self, step: Step, *per_column: Any, merge: Merge = add) -> tuple[Any, Any]:
        return sweep_design(self.source, step, (self.origin, self.scale, *per_column), merge)

    def _pulled(self, left: Array) -> Array:
        """M with left @ Z = M (H − origin) diag(scale). For a sparse X that centres implicitly."""
        left = left.copy("K")
        left[:, : self.rotation.flat_count] = 0.0
        return self.rotation.before(left)


Matrix: TypeAlias = Array | Lazy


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


def sweep(Z: Matrix, step: Step, *per_column: Any, merge: Merge = add) -> tuple[Any, Any]:
    """`Source.sweep` over dense blocks of Z, to which the step must not write."""
    if not isinstance(Z, Lazy):
        return step(None, Z, *per_column)
    formed = partial(_on_formed, step, Z.rotation, Z.mixings)
    return Z._sweep(partial(in_blocks, formed), *per_column, merge=merge)


def times(left: Array, Z: Matrix) -> Array:
    """left @ Z."""
    if isinstance(Z, Lazy) and not Z.mixings:
        return np.asarray(Z._sweep(_unless_sparse(partial(_left_product, Z._pulled(left))))[1])
    return np.asarray(sweep(Z, lambda _, block: (None, product(left, block)))[1])


def times_transposed(left: Array, Z: Matrix) -> Array:
    """left @ Z'."""
    if not isinstance(Z, Lazy):
        return np.asarray(product(left, Z.T))
    if Z.mixings:
        return np.asarray(sweep(Z, _add_product, left)[0].T)
    result: Array = Z.rotation.apply(Z._sweep(_unless_sparse(_add_shifted_product), left)[0])
    result[: Z.rotation.flat_count] = 0.0
    return np.asarray(result.T)


def kernel_of(Z: Matrix, size: int) -> Array:
    """A new array with the lower triangle of ZZ', for the last `size` rows."""
    if isinstance(Z, Lazy) and Z.kernel is not None:
        return Z.kernel.copy("F")
    whole = sweep(Z, lambda total, block: (row_products(block, total), None))[0]
    return np.asfortranarray(whole[-size:, -size:])


def row_triangle(Z: Matrix) -> Array:
    """R with R'R = ZZ', by QR."""

    def step(triangle: Array | None, block: Array) -> tuple[Array, None]:
        start = np.zeros((len(block), len(block)), order="F") if triangle is None else triangle
        return with_rows(start, block.T), None

    return np.asarray(sweep(Z, step, merge=lambda a, b: with_rows(a.copy("F"), b))[0])


def times_squared(Z: Matrix, right: Array) -> Array:
    """Z's squared entries, times a vector."""
    return np.asarray(
        sweep(Z, lambda total, block, own: _add_product(total, block**2, own), right)[0]
    )


def squares_of(Z: Matrix) -> Array:
    return Z.squares if isinstance(Z, Lazy) else column_squares(Z)


def whole(Z: Matrix) -> Array:
    """Z as an array, for the few jobs that need one. It may be Z itself."""
    if not isinstance(Z, Lazy):
        return Z
    job = "This takes a float64 copy of X, which the fit did not, and"
    require_memory(16 * Z.size, job, "Use fewer rows or columns.")
    return np.asarray(sweep(Z, lambda _, block: (None, block))[1])


class ColumnReader:
    """Slices of the columns of left @ Z, which are best asked for in order."""

    def __init__(self, Z: Lazy, left: Array | None = None) -> None:
        self._Z, self._pulled = Z, None if left is None else Z._pulled(left)

    def __getitem__(self, wanted: slice) -> Array:
        Z, pulled = self._Z, self._pulled
        first, start = len(Z.scale) - Z.source.shape[1], wanted.start
        pieces = [np.ones((len(Z.source), 1))] if start < first else []
        pieces += Z.source.reread(slice(max(start - first, 0), wanted.stop - first))
        results = []
        for piece in pieces:
            span = slice(start, start := start + piece.shape[1])
            own = piece, Z.origin[span], Z.scale[span]
            results.append(
                _formed(Z.rotation, Z.mixings, *own)
                if pulled is None
                else _left_product(pulled, None, *own)[1]
            )
        return np.asarray(joined(results))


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


def _add_product(total: Array | None, block: Block, left: Array) -> tuple[Array, None]:
    term = block @ left.T if is_sparse(block) else product(block, left.T)
    return term if total is None else np.add(total, term, out=total), None


def _add_shifted_product(
    total: Array | None, block: Block, origin: Array, scale: Array, left: Array
) -> tuple[Array, None]:
    return _add_product(total, shifted(block, origin), left * scale)
