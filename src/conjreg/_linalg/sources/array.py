"""X as an array in memory, of any real type. The other sources override what differs."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any, Literal, Self, TypeVar

import numpy as np

from ..._base import require_memory
from ..products import Array, Index, Mask, blocks, product
from ..threads import in_threads, shares_of
from .blocks import (
    ALL,
    Block,
    Merge,
    Step,
    Which,
    block_length,
    dense,
    fold,
    is_sparse,
    joined,
    shifted,
)

_SCANNED = 2**19  # the values in a block that is read once
_CACHED = 2**17  # the values in a block that is read twice, and so should stay in the cache
_CACHED_COLUMNS = 2**11  # the fewest columns in such a block
_LARGEST_INTEGER = 2.0**64

T = TypeVar("T")


def epsilon(dtype: np.dtype[Any]) -> float:
    """The relative rounding of a value that is stored in this type and then read as float64."""
    is_coarser = dtype.kind == "f" and dtype.itemsize < np.dtype(float).itemsize
    return float(np.finfo(dtype if is_coarser else float).eps)


def _is_within(block: Block, least: float, greatest: float) -> bool:
    """Whether every value is in this range, which is much quicker to find than each column's."""
    if least == 0 and block.dtype == float:
        # Read as unsigned integers, positive floats keep their order and negative ones come last.
        return bool(block.view(np.uint64).max() <= np.float64(greatest).view(np.uint64))
    return bool(block.min() >= least and block.max() <= greatest)


class Source:
    """A matrix that is read in blocks, so that it need never be converted whole to float64."""

    is_external = False  # whether X is outside this process's memory, and so is never copied
    is_sparse = False
    _latest: tuple[int, Block] = (-1, None)  # the last piece that `reread` read, and its number

    def __init__(self, values: Block) -> None:
        self._values = values
        self.shape = values.shape
        self.dtype = values.dtype  # that of `take()`
        self._resolution: Array | float = epsilon(values.dtype)

    @property
    def values(self) -> Block:
        """The array behind this source. `take` is the way to read a part of any source."""
        return self._values

    def __len__(self) -> int:
        return int(self.shape[0])

    @property
    def size(self) -> int:
        return len(self) * int(self.shape[1])

    @property
    def nbytes(self) -> int:
        return int(self.size * self.dtype.itemsize)

    @property
    def is_plain(self) -> bool:
        """Whether `values` is a float64 array in memory."""
        return self.is_array_of(float) and not (self.is_external or self.is_sparse)

    def is_array_of(self, dtype: type) -> bool:
        """Whether X is stored as one array of this type, so that `values` costs nothing."""
        return bool(self.dtype == dtype)

    @property
    def order(self) -> Literal["C", "F"]:
        """The layout that blocks should have, to be copied quickly."""
        strides = getattr(self.values, "strides", (0, 0))
        return "F" if abs(strides[0]) < abs(strides[1]) else "C"

    def resolution(self) -> Array:
        """The machine epsilon of the type in which the caller stored each column."""
        return np.full(self.shape[1], self._resolution)

    def with_resolution(self, resolution: Array | float) -> Self:
        """Record the epsilon of the caller's types, in a new source whose values were widened."""
        each = np.atleast_1d(resolution)
        is_uniform = each.size > 0 and each.min() == each.max()  # and then one number will do
        self._resolution = float(each[0]) if is_uniform else resolution
        return self

    def take(self, rows: Which = ALL, columns: Which = ALL) -> Block:
        """Return some rows and columns in X's own type. They may be a view: never write to them."""
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self.values[rows, columns]
        return self.values[:, columns][rows]

    def floats(self, rows: Which = ALL, columns: Which = ALL) -> Array:
        """Return some rows and columns as dense float64. They too may be a view of X."""
        return dense(self.take(rows, columns))

    def design(self, width: int, rows: Which = ALL, columns: Which = ALL) -> Array:
        """A new matrix of these values, behind a column of ones if the width has room for it."""
        block = self.take(rows, columns)
        H = np.empty((block.shape[0], width), order=self.order)
        H[:, : width - block.shape[1]] = 1.0
        H[:, width - block.shape[1] :] = dense(block) if is_sparse(block) else block
        return H

    def only(self, rows: Index) -> "Source":
        """Return a source that has only these rows."""
        return type(self)(self.take(rows)).with_resolution(self._resolution)

    def picked(self, columns: Index) -> "Source":
        """Return a source that has only these columns, in this order."""
        return Source(self.take(ALL, columns)).with_resolution(self.resolution()[columns])

    def copy(self, remedy: str) -> "Source":
        """Copy X into memory in its own type. If there is no room, the error suggests `remedy`."""
        require_memory(self.nbytes, "A copy of {:,} × {:,} values".format(*self.shape), remedy)
        return Source(self.take().copy("K")).with_resolution(self._resolution)

    def times(self, right: Array, origin: Array) -> Array:
        """(X − origin) @ right."""
        if len(self) < self.shape[1]:
            spans = blocks(self.shape[1], block_length(len(self)))
            terms = (product(shifted(self.take(ALL, s), origin[s]), right[s]) for s in spans)
            return np.asarray(sum(terms))
        result = np.empty((len(self), right.shape[1]))
        for rows in blocks(len(self), block_length(self.shape[1])):
            result[rows] = product(shifted(self.take(rows), origin), right)
        return result

    def largest(self) -> float:
        """A bound on the values' sizes; NaN if one is missing."""
        if self.dtype.kind != "f" or not self.size:
            return _LARGEST_INTEGER
        parts = self._row_blocks()
        if self.order == "F":
            parts = (self.take(ALL, span) for span in blocks(self.shape[1], _SCANNED // len(self)))
        return float(np.max([(part.max(), -part.min()) for part in parts]))

    def cells(self, rows: Index, columns: Index) -> Array:
        """Some rows of some columns, picked first along the axis that leaves less to copy."""
        if len(self) * len(columns) <= len(rows) * self.shape[1]:
            return dense(self.take(ALL, columns)[rows])
        return dense(self.take(rows)[:, columns])

    def ranges(self, least: float, greatest: float) -> tuple[Array, Array]:
        """Return each column's least and greatest value, or these limits where they are wider."""
        low, high = np.full(self.shape[1], least), np.full(self.shape[1], greatest)
        for span in blocks(self.shape[1], max(_CACHED // len(self), _CACHED_COLUMNS)):
            for rows in blocks(len(self), _CACHED // (span.stop - span.start)):
                block = self.take(rows, span)
                if not _is_within(block, least, greatest):
                    np.minimum(low[span], block.min(axis=0), out=low[span])
                    np.maximum(high[span], block.max(axis=0), out=high[span])
        return low, high

    def survey(self, look: Callable[["Source", Mask], T], wanted: Mask) -> list[tuple[int, T]]:
        """Call `look` on each part of X where it is held, with that part's share of `wanted`.

        Each result is returned with the position of its part's first column.
        """
        return [(0, look(self, wanted))]

    def indicators(self) -> Iterator[tuple[slice, Block]]:
        """The columns of each factor that is held as a sparse array, and that array."""
        return iter(())

    def distinct_rows(self) -> int:
        """Count the different rows, by their hashes."""
        # Adding 0.0 turns −0.0 into 0.0, so that equal rows have equal bytes.
        rows = (row for block in self._row_blocks() for row in dense(block) + 0.0)
        return len({hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows})

    def sweep(self, step: Step, per_column: Sequence[Any], merge: Merge) -> tuple[Any, Any]:
        """Run a step over the pieces of X's columns, and return its total and its per-column
        results.

        Each array in `per_column` is cut as X is. `merge` joins totals that different workers
        found.
        """
        numbers = range(len(self._spans))

        def share(own: slice) -> tuple[Any, Any]:
            pieces = ((self._spans[i], self._piece(i)) for i in numbers[own])
            return fold(step, None, pieces, per_column)

        if self.is_external:  # The reader of a file may serve only one thread.
            return share(ALL)
        totals, results = zip(*in_threads(share, shares_of(len(numbers), self.size)), strict=True)
        return None if totals[0] is None else reduce(merge, totals), joined(results)

    def reread(self, wanted: slice) -> Iterator[Block]:
        """These columns, in one or more blocks, as a sweep would see them."""
        first = bisect_right(self._spans, wanted.start, key=lambda span: span.stop)
        for i in range(first, len(self._spans)):
            start = self._spans[i].start
            if start >= wanted.stop:
                break
            number, piece = self._latest
            if number != i:
                piece = self._piece(i)
                self._latest = i, piece
            yield piece[:, max(wanted.start - start, 0) : wanted.stop - start]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_latest"}

    @cached_property
    def _spans(self) -> list[slice]:
        """The columns of each piece that a sweep reads."""
        return list(blocks(self.shape[1], block_length(len(self))))

    def _piece(self, i: int) -> Block:
        return self.take(ALL, self._spans[i])

    def _row_blocks(self) -> Iterator[Block]:
        return map(self.take, blocks(len(self), _SCANNED // (self.shape[1] or 1)))
