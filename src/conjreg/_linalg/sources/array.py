"""X as an array in memory, of any real type. The other sources override what differs."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np

from ..._base import require_memory
from ..products import Array, Index, Mask, blocks, product
from .blocks import ALL, Block, Merge, Step, Which, block_length, dense, fold, is_sparse, shifted

_SCANNED = 2**19  # values at a time
_CACHED = 2**17  # values of a block that is read twice
_CACHED_COLUMNS = 2**11  # at least

T = TypeVar("T")


def epsilon(dtype: np.dtype[Any]) -> float:
    """The relative rounding of a value that is stored in this type and then read as float64."""
    is_coarser = dtype.kind == "f" and dtype.itemsize < np.dtype(float).itemsize
    return float(np.finfo(dtype if is_coarser else float).eps)


def _is_within(block: Block, least: float, greatest: float) -> bool:
    """This is much quicker to find than each column's range."""
    if least == 0 and block.dtype == float:
        # Read as unsigned integers, positive floats keep their order and negative ones come last.
        return bool(block.view(np.uint64).max() <= np.float64(greatest).view(np.uint64))
    return bool(block.min() >= least and block.max() <= greatest)


class Source:
    is_external = False  # to this process's memory, so that it is watched instead of copied
    is_sparse = False

    def __init__(self, values: Block) -> None:
        self.values, self.shape = values, values.shape
        self._latest: tuple[int, Block] = -1, None
        self._resolution: Array | float = epsilon(values.dtype)

    def __len__(self) -> int:
        return int(self.shape[0])

    @property
    def size(self) -> int:
        return len(self) * int(self.shape[1])

    @property
    def nbytes(self) -> int:
        return int(self.size * self.values.dtype.itemsize)

    @property
    def is_plain(self) -> bool:
        """Whether `values` is a float64 array in memory."""
        return self.values.dtype == float and not (self.is_external or self.is_sparse)

    @property
    def order(self) -> Literal["C", "F"]:
        """The layout that blocks should have, to be copied quickly."""
        strides = getattr(self.values, "strides", (0, 0))
        return "F" if abs(strides[0]) < abs(strides[1]) else "C"

    def resolution(self) -> Array:
        """The machine epsilon of the type in which the caller stored each column."""
        return np.broadcast_to(self._resolution, self.shape[1])

    def with_resolution(self, resolution: Array | float) -> Self:
        """Record that of the caller's types, for a new source whose values have been widened."""
        self._resolution = resolution
        return self

    def take(self, rows: Which = ALL, columns: Which = ALL) -> Block:
        """In X's own type. Here and in `floats` they may be the caller's: never write to them."""
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self.values[rows, columns]
        return self.values[:, columns][rows]

    def floats(self, rows: Which = ALL, columns: Which = ALL) -> Array:
        return dense(self.take(rows, columns))

    def design(self, width: int, rows: Which = ALL, columns: Which = ALL) -> Array:
        """A new matrix of these values, behind a column of ones if the width has room for it."""
        block = self.take(rows, columns)
        H = np.empty((block.shape[0], width), order=self.order)
        H[:, : width - block.shape[1]] = 1.0
        H[:, width - block.shape[1] :] = dense(block) if is_sparse(block) else block
        return H

    def only(self, rows: Index) -> "Source":
        return type(self)(self.take(rows)).with_resolution(self._resolution)

    def copy(self, remedy: str) -> "Source":
        """In the same type, and in memory."""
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
        if self.values.dtype.kind != "f" or not self.size:
            return 2.0**64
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
        """For each column, this range widened as far as its values need."""
        low, high = np.full(self.shape[1], least), np.full(self.shape[1], greatest)
        for span in blocks(self.shape[1], max(_CACHED // len(self), _CACHED_COLUMNS)):
            for rows in blocks(len(self), _CACHED // (span.stop - span.start)):
                block = self.take(rows, span)
                if not _is_within(block, least, greatest):
                    np.minimum(low[span], block.min(axis=0), out=low[span])
                    np.maximum(high[span], block.max(axis=0), out=high[span])
        return low, high

    def survey(self, look: Callable[["Source", Mask], T], wanted: Mask) -> list[tuple[int, T]]:
        """`look` at the wanted columns where they are: each part's first column, and its result."""
        return [(0, look(self, wanted))]

    def distinct_rows(self) -> int:
        rows = (row for block in self._row_blocks() for row in dense(block) + 0.0)
        return len({hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows})

    def sweep(self, step: Step, per_column: Sequence[Any], merge: Merge) -> tuple[Any, Any]:
        """One pass over the columns. `merge` joins totals that were reached apart."""
        pieces = ((span, self._piece(i)) for i, span in enumerate(self._spans))
        return fold(step, None, pieces, per_column)

    def reread(self, wanted: slice) -> Iterator[Block]:
        """These columns, in one or more blocks, as a sweep would see them."""
        first = bisect_right(self._spans, wanted.start, key=lambda span: span.stop)
        for i in range(first, len(self._spans)):
            if (start := self._spans[i].start) >= wanted.stop:
                break
            if (latest := self._latest)[0] != i:
                latest = self._latest = i, self._piece(i)
            yield latest[1][:, max(wanted.start - start, 0) : wanted.stop - start]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": (-1, None)}

    @cached_property
    def _spans(self) -> list[slice]:
        """The columns of each piece that a sweep reads."""
        return list(blocks(self.shape[1], block_length(len(self))))

    def _piece(self, i: int) -> Block:
        return self.take(ALL, self._spans[i])

    def _row_blocks(self) -> Iterator[Block]:
        return map(self.take, blocks(len(self), _SCANNED // (self.shape[1] or 1)))
