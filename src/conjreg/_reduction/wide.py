"""Steps 1 and 2 for wide data that are not copied: one pass finds the scales and the kernel ZZ'.

A block of columns is rotated, scaled and multiplied in float64. Sparse columns, and small whole
numbers that need no scaling, are multiplied as they are, and only the n × n sum is rotated.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from .._base import tuning
from .._inputs import Data
from .._linalg import (
    Array,
    ImplicitZ,
    Mask,
    Rotation,
    blocks,
    column_squares,
    product,
    row_products,
    sparse_row_products,
    sweep_design,
)
from .._linalg.sources import (
    ALL,
    Block,
    Source,
    block_length,
    dense,
    in_blocks,
    is_sparse,
    origin_in,
    shifted,
    source_of,
)
from .basis import PriorBasis
from .compression import IN_PLACE, SPARSE_SHARE
from .problem import Projected
from .scaling import Scaler, resolution_of

_EXACT = 2**24  # single precision holds every whole number up to this
_UNCANCELLED = 0.1  # the least share of a column's squares that may be found by subtraction


def uncopied(data: Data, basis: PriorBasis) -> Source | None:
    """What a wide fit keeps in place of a float64 copy of X, if anything."""
    X = data.X
    if len(X) > data.columns.width or X.size <= tuning.ALWAYS_COPIED:
        return None
    if basis.root is not None or np.count_nonzero(basis.flat) >= len(X):
        return None
    if X.is_sparse:
        return source_of(X.values.tocsc(copy=True))
    if X.is_external:
        return X
    unscaled = basis.precision is not None and (basis.precision[~basis.flat] == 1).all()
    if unscaled and len(X) >= tuning.WORTH_NARROWING and (narrow := _as_int8(X)):
        return narrow
    return X.copy(IN_PLACE) if X.nbytes < 8 * X.size else None


def _as_int8(X: Source) -> Source | None:
    if X.nbytes == X.size:
        return None
    narrow = np.empty(X.shape, np.int8, X.order)
    for columns in blocks(X.shape[1], block_length(len(X))):
        block = X.take(ALL, columns)
        with np.errstate(invalid="ignore"):
            narrow[:, columns] = block
        if (narrow[:, columns] != block).any():
            return None
    return Source(narrow)


def project_in_blocks(
    X: Source, y: Array, data: Data, basis: PriorBasis, scaler: Scaler
) -> Projected:
    flat, first = basis.flat, int(data.columns.intercept)
    moved = (np.arange(len(flat)) >= first) & scaler.centred
    H = np.ones((len(X), np.count_nonzero(flat)))
    H[:, first and int(flat[0]) :] = X.floats(ALL, np.flatnonzero(flat[first:]))
    flat_origin, y_origin = H[0] * moved[flat], y[0] * scaler.centred
    roots = None if data.weights is None else np.sqrt(data.weights)[:, None]
    rotation, triangle = Rotation.of(H - flat_origin, roots)

    k = rotation.flat_count
    step = _FirstPass(rotation, rotation.before(np.eye(k, len(X))), scaler)
    resolution = resolution_of(data)
    precision = () if basis.precision is None else (basis.precision,)
    # A factor's scale depends on all of its levels, so they join the kernel after the sweep.
    is_level = np.zeros(len(flat), dtype=bool)
    for levels in basis.pooled:
        is_level[levels] = True
    sums, found = sweep_design(X, step, (moved, flat | is_level, resolution, *precision))
    origin, unexplained, flat_rows = found[0], found[1], found[2:]
    origin[flat], unexplained[flat], flat_rows[:, flat] = flat_origin, 0.0, triangle
    scaling = scaler(unexplained, flat_rows, origin, flat, resolution, basis.precision)
    scaling = scaling.pooled(basis.pooled)
    scale = scaling.multiplier
    squares, kernel = unexplained * scale**2, sums.kernel(rotation)
    if is_level.any():
        indicators = source_of(X.take(ALL, np.flatnonzero(is_level[first:])))
        own = origin[is_level], scale[is_level], squares[is_level]
        kernel += ImplicitZ(indicators, rotation, *own).kernel(len(kernel))
    Z = ImplicitZ(X, rotation, origin, scale, squares, kernel)
    rss = np.zeros(y.shape[1])
    return Projected(Z, flat_rows, scaling, rotation.apply(y - y_origin), rss, origin, y_origin)


@dataclass
class _Sums:
    """Lower triangles whose sum, once the last two are rotated, is the kernel."""

    rotated: Array | None = None
    raw: Array | None = None
    single: Any = None  # in single precision
    bound: float = 0.0  # on the entries of that

    def add_exactly(self, block: Any, bound: float) -> None:
        if self.bound + bound > _EXACT:
            self.raw, self.single, self.bound = _plus(self.raw, self.single), None, 0.0
        if self.single is None:
            self.single = np.zeros((len(block), len(block)), dtype=np.float32, order="F")
        self.single = row_products(block, add_to=self.single)
        self.bound += bound

    def __add__(self, other: "_Sums") -> "_Sums":
        raw = _plus(self.raw, self.single, other.raw, other.single)
        return _Sums(_plus(self.rotated, other.rotated), raw)

    def kernel(self, rotation: Rotation) -> Array:
        total, k = self.rotated, rotation.flat_count
        if (raw := _plus(self.raw, self.single)) is not None:
            raw = raw + raw.T
            raw[np.diag_indices(len(raw))] /= 2
            raw = rotation.apply(rotation.apply(raw).T)
            total = _plus(total, raw if np.isfortran(raw) else raw.T)
        size = len(rotation.reflectors) - k
        return np.zeros((size, size)) if total is None else total[k:, k:]


def _plus(*terms: Any) -> Array | None:
    given = [term for term in terms if term is not None]
    return reduce(np.add, given[1:], given[0].astype(np.float64, copy=False)) if given else None


@dataclass(frozen=True)
class _FirstPass:
    """The step of a sweep. For each column it finds the origin, `unexplained` and `flat_rows`."""

    rotation: Rotation
    flat_basis: Array  # the first k rows of Q'√W
    scaler: Scaler

    def __call__(self, sums: _Sums | None, piece: Block, *prior: Any) -> tuple[_Sums, Any]:
        if is_sparse(piece):
            return self._sparse(sums or _Sums(), piece.tocsc(), *prior)
        unscaled = piece.dtype.kind != "f" and len(prior) > 3
        return in_blocks(self._whole if unscaled else self._dense, sums or _Sums(), piece, *prior)

    def _dense(self, sums: _Sums, block: Block, moved: Mask, *prior: Any) -> tuple[_Sums, Array]:
        origin, k = origin_in(block) * moved, self.rotation.flat_count
        Z = self.rotation.apply(dense(shifted(block, origin)))
        flat_rows = Z[:k].copy()
        Z[:k] = 0.0
        unexplained = column_squares(Z)
        scaling = self.scaler(unexplained, flat_rows, origin, *prior)
        if scaling.active.any():
            Z *= scaling.multiplier
            sums.rotated = row_products(Z, sums.rotated)
        return sums, np.vstack([origin, unexplained, flat_rows])

    def _whole(
        self,
        sums: _Sums,
        block: Block,
        moved: Mask,
        flat: Mask,
        resolution: Array,
        precision: Array,
    ) -> tuple[_Sums, Array]:
        block = block.copy("K")  # the passes below are quicker over a contiguous one
        reach = max(int(block.max()), 0) - min(int(block.min()), 0)
        if (bound := reach**2 * max(block.shape)) > _EXACT:
            return self._dense(sums, block, moved, flat, resolution, precision)
        origin, roots = origin_in(block) * moved, self.rotation.roots
        single = block.astype(np.float32)
        single -= origin.astype(np.float32)
        if roots is None and self.rotation.flat_count == self.scaler.centred:  # exact sums again
            flat_rows = self.flat_basis[:, :1] * single.sum(axis=0)
            squares = column_squares(single).astype(np.float64)
        else:
            values = single.astype(np.float64)
            flat_rows = product(self.flat_basis, values)
            squares = column_squares(values if roots is None else values * roots)
        found = np.vstack([origin, squares - column_squares(flat_rows), flat_rows])
        rest = flat | (precision != 1) | (found[1] < _UNCANCELLED * squares)
        single[:, rest] = 0.0
        sums.add_exactly(single, bound)
        return self._the_rest(sums, found, rest, block, moved, flat, resolution, precision)

    def _sparse(self, sums: _Sums, piece: Block, moved: Mask, *prior: Any) -> tuple[_Sums, Array]:
        roots, origin = self.rotation.roots, np.zeros(piece.shape[1])
        flat_rows = self.flat_basis @ piece
        squares = (np.ones(piece.shape[0]) if roots is None else roots[:, 0] ** 2) @ piece.power(2)
        found = np.vstack([origin, squares - column_squares(flat_rows), flat_rows])
        rest = np.diff(piece.indptr) > SPARSE_SHARE * piece.shape[0]
        rest |= found[1] < _UNCANCELLED * squares
        scaling = self.scaler(np.maximum(found[1], 0), flat_rows, origin, *prior)
        light = piece[:, ~rest]
        light.data *= np.repeat(scaling.multiplier[~rest], np.diff(light.indptr))
        sums.raw = _plus(sums.raw, np.tril(sparse_row_products(light)))
        return self._the_rest(sums, found, rest, piece, moved, *prior)

    def _the_rest(
        self, sums: _Sums, found: Array, rest: Mask, block: Block, *prior: Any
    ) -> tuple[_Sums, Array]:
        if rest.any():
            sums, found[:, rest] = in_blocks(
                self._dense, sums, block[:, rest], *(each[rest] for each in prior)
            )
        return sums, found
