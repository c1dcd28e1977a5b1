"""X as the caller keeps it (any real type, sparse or memory-mapped), read a block at a time."""

import hashlib
import mmap
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ._limits import require_memory
from ._linalg import Array, Index, blocks, product

Block = Any  # part of X: an array of any real type, or a SciPy sparse array
Which = slice | Index
ALL = slice(None)

# step(total so far or None, block, *the block's share of each per-column array) returns the new
# total, and None or an array whose last axis runs over the block's columns.
Step = Callable[..., tuple[Any, Array | None]]
Merge = Callable[[Any, Any], Any]

_BLOCK_VALUES, _BLOCK_LINES = 2**19, 512  # a block has this many values, rows or columns at least


def is_sparse(values: object) -> bool:
    return hasattr(values, "tocsc")


def dense(block: Block) -> Array:
    return np.asarray(block.toarray() if is_sparse(block) else block, dtype=np.float64)


def origin_in(block: Block) -> Array:
    """A point near the mean, exact for a constant column, and in the block's own terms.

    Subtracting it keeps whole numbers whole, and a sparse block as sparse as it was.
    """
    sample = dense(block[:: block.shape[0] // (1 if is_sparse(block) else 64) + 1])
    origin: Array = sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)
    if is_sparse(block):
        return np.where(block.count_nonzero(axis=0) == block.shape[0], origin, 0.0)
    return origin if block.dtype.kind == "f" else origin.round()


def shifted(block: Block, origin: Array) -> Block:
    """A float64 copy less the origin, which for a sparse block is one from `origin_in`."""
    if not is_sparse(block):
        if block.dtype == float:
            return block - origin
        values = block.astype(np.float64)  # quicker than converting within the subtraction
        values -= origin
        return values
    if not origin.any():
        return block.copy()
    values = block.tocoo(copy=True)
    values.data -= origin[values.col]
    return values.asformat(block.format)


def checksum(block: Block, order: Any) -> int:
    parts = (block.data, block.indices, block.indptr) if is_sparse(block) else [block.ravel(order)]
    return sum(map(zlib.crc32, parts))


class Source:
    """`used` picks rows, where a copy of them would be too large."""

    def __init__(self, values: Block, used: Index | None = None) -> None:
        self.values, self.used = values, used
        self.shape: tuple[int, int] = (
            values.shape[0] if used is None else len(used),
            values.shape[1],
        )
        self._checksums: dict[int, int] = {}
        self._latest: tuple[int, Block] = -1, None

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def is_external(self) -> bool:
        """Whether it is outside this process's memory, and so is watched instead of copied."""
        return self._map is not None

    @property
    def is_plain(self) -> bool:
        """Whether it is a float64 array in memory."""
        values = self.values
        return isinstance(values, np.ndarray) and values.dtype == float and not self.is_external

    @property
    def order(self) -> Literal["C", "F"]:
        """The layout that blocks should have, to be copied quickly."""
        strides = getattr(self.values, "strides", (0, 0))
        return "F" if abs(strides[0]) < abs(strides[1]) else "C"

    @property
    def nbytes(self) -> int:
        return int(self.size * self.values.dtype.itemsize)

    def take(self, rows: Which = ALL, columns: Which = ALL) -> Block:
        rows = rows if self.used is None else self.used[rows]
        if isinstance(columns, slice):
            return self.values[rows, columns]
        return (
            self.values[rows, columns] if isinstance(rows, slice) else self.values[:, columns][rows]
        )

    def floats(self, rows: Which = ALL, columns: Which = ALL) -> Array:
        """These may be the caller's own: never write to them."""
        return dense(self.take(rows, columns))

    def design(self, width: int, rows: Which = ALL, columns: Which = ALL) -> Array:
        """A new matrix of these values, behind a column of ones if the width has room for it."""
        block = self.take(rows, columns)
        H = np.empty((block.shape[0], width), order=self.order)
        H[:, : width - block.shape[1]] = 1.0
        H[:, width - block.shape[1] :] = dense(block) if is_sparse(block) else block
        return H

    def only(self, rows: Index) -> "Source":
        if not self.is_external:
            return Source(self.take(rows))
        return type(self)(self.values, rows if self.used is None else self.used[rows])

    def copy(self, remedy: str) -> "Source":
        """In the same type, and in memory."""
        if is_sparse(self.values):
            return Source(self.values.copy())
        require_memory(self.nbytes, "A copy of {:,} × {:,} values".format(*self.shape), remedy)
        return Source(self.take().copy("K"))

    def row_blocks(self) -> Iterator[tuple[slice, Block]]:
        for rows in blocks(len(self), _BLOCK_VALUES // (self.shape[1] or 1)):
            yield rows, self.take(rows)

    def times(self, right: Array, origin: Array) -> Array:
        """(X − origin) @ right."""
        if is_sparse(self.values):
            return np.asarray(self.values @ right - product(origin[None], right))
        if len(self) < self.shape[1]:
            spans = blocks(self.shape[1], block_length(len(self) or 1))
            terms = (product(shifted(self.take(ALL, s), origin[s]), right[s]) for s in spans)
            return np.asarray(sum(terms))
        result = np.empty((len(self), right.shape[1]))
        for rows in blocks(len(self), block_length(self.shape[1] or 1)):
            result[rows] = product(shifted(self.take(rows), origin), right)
        return result

    def largest(self) -> float:
        """A bound on the values' sizes; NaN if one is missing."""
        if is_sparse(self.values):
            return float(np.abs(self.values.data).max(initial=0))
        if self.values.dtype.kind != "f":
            return 2.0**64
        turned = self.used is None and self.order == "F"
        parts = (Source(self.values.T) if turned else self).row_blocks()
        ends = [(part.max(initial=0), -part.min(initial=0)) for _, part in parts]
        return float(np.max(ends, initial=0))

    def distinct_rows(self) -> int:
        rows = (row for _, block in self.row_blocks() for row in dense(block) + 0.0)
        return len({hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows})

    def sweep(
        self, step: Step, per_column: Sequence[Any], merge: Merge
    ) -> tuple[Any, Array | None]:
        """One pass over the columns. `merge` joins totals that were reached apart."""
        pieces = ((span, self._piece(i)) for i, span in enumerate(self._spans))
        return fold(step, None, pieces, per_column)

    def reread(self, wanted: slice) -> Iterator[Block]:
        """These columns, in one or more blocks, as they were in the first sweep."""
        for i in range(
            bisect_right(self._spans, wanted.start, key=lambda s: s.stop), len(self._spans)
        ):
            if (start := self._spans[i].start) >= wanted.stop:
                break
            if (latest := self._latest)[0] != i:
                latest = self._latest = i, self._piece(i)
            yield latest[1][:, max(wanted.start - start, 0) : wanted.stop - start]

    @cached_property
    def _spans(self) -> list[slice]:
        width = self.shape[1]
        return list(blocks(width, width if is_sparse(self.values) else block_length(len(self))))

    def _piece(self, i: int) -> Block:
        if is_sparse(self.values):
            return self.values
        if self._map is None:
            return self.take(ALL, self._spans[i])
        if self._map.closed or self._file_size > _file_size(self._map):
            raise _changed()  # reading past the end of a mapped file would end the process
        piece = np.array(self.take(ALL, self._spans[i]))
        self._verify(i, checksum(piece, "K"))
        return piece

    def _verify(self, i: int, found: int) -> None:
        if self._checksums.setdefault(i, found) != found:
            raise _changed()

    @cached_property
    def _map(self) -> mmap.mmap | None:
        owner = self.values
        while isinstance(owner, np.ndarray):
            owner = owner.base
        return owner if isinstance(owner, mmap.mmap) else None

    @cached_property
    def _file_size(self) -> int:
        return 0 if self._map is None else _file_size(self._map)

    def __getstate__(self) -> dict[str, Any]:
        """Pickling copies a mapped array, so the copy has to be found unchanged."""
        for i in self._checksums if self._map is not None else ():
            self._piece(i)
        return {k: v for k, v in vars(self).items() if k != "_map"} | {"_latest": (-1, None)}


class Pieces(Source):
    """Arrays of different types side by side, as a data frame has them."""

    def __init__(self, pieces: Sequence[Block]) -> None:
        self._pieces, self._ends = pieces, np.cumsum([piece.shape[1] for piece in pieces])
        super().__init__(np.broadcast_to(0.0, (len(pieces[0]), self._ends[-1])))

    is_plain = False

    @property
    def order(self) -> Literal["C", "F"]:
        return Source(max(self._pieces, key=np.size)).order

    @property
    def nbytes(self) -> int:
        return sum(piece.nbytes for piece in self._pieces)

    def take(self, rows: Which = ALL, columns: Which = ALL) -> Block:
        """The columns must be in order."""
        parts = []
        for piece, end in zip(self._pieces, self._ends.tolist(), strict=True):
            start = end - piece.shape[1]
            if isinstance(columns, slice):
                low, high, _ = columns.indices(self.shape[1])
                own: Which = slice(max(low - start, 0), max(high - start, 0))
            else:
                own = columns[(start <= columns) & (columns < end)] - start
            parts.append(Source(piece).take(rows, own))
        parts = [part for part in parts if part.shape[1]] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        shape = len(parts[0]), sum(part.shape[1] for part in parts)
        return np.concatenate(parts, 1, np.empty(shape, np.result_type(*parts), self.order))

    def only(self, rows: Index) -> Source:
        return Pieces([piece[rows] for piece in self._pieces])

    def copy(self, remedy: str) -> Source:
        return Pieces([Source(piece).copy(remedy).values for piece in self._pieces])

    def largest(self) -> float:
        return float(np.max([Source(piece).largest() for piece in self._pieces]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Pieces, (self._pieces,)


def block_length(breadth: int) -> int:
    """How many rows, or columns, to take at once."""
    return max(_BLOCK_VALUES // breadth, _BLOCK_LINES)


def fold(
    step: Step, total: Any, pieces: Iterator[tuple[slice, Block]], per_column: Sequence[Any]
) -> tuple[Any, Array | None]:
    results = []
    for span, piece in pieces:
        total, each = step(total, piece, *(values[..., span] for values in per_column))
        results.append(each)
    return total, joined(results)


def in_blocks(step: Step, total: Any, piece: Block, *per_column: Any) -> tuple[Any, Array | None]:
    """A step over a piece of any size, in blocks that are small enough to be made dense."""
    spans = blocks(piece.shape[1], block_length(piece.shape[0]))
    return fold(step, total, ((span, piece[:, span]) for span in spans), per_column)


def joined(results: Sequence[Any]) -> Array | None:
    if not results or results[0] is None:
        return None
    return np.asarray(results[0] if len(results) == 1 else np.concatenate(results, axis=-1))


def _file_size(mapped: mmap.mmap) -> int:
    try:
        return mapped.size()
    except (OSError, ValueError):  # shared memory has no file
        return 0


def _changed() -> ValueError:
    return ValueError(
        "X has changed since the fit, and this posterior has to read it again. Restore the file "
        "or array, or fit again. To make a posterior that stands alone, save and load it."
    )
