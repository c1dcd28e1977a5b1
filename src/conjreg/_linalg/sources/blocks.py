"""Blocks of X, and folding a step over them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..._base import tuning
from ..products import Array, Index, blocks

Block = Any  # part of X: an array of any real type, or a SciPy sparse array
Which = slice | Index
ALL = slice(None)
ORIGIN_ROWS = 64  # an origin is the mean of about this many evenly spaced rows

# step(total so far or None, block, *the block's share of each per-column array) returns the new
# total, and None or an array whose last axis runs over the block's columns.
Step = Callable[..., tuple[Any, Array | None]]
Merge = Callable[[Any, Any], Any]


def is_sparse(values: object) -> bool:
    return hasattr(values, "tocsc")


def dense(block: Block) -> Array:
    return np.asarray(block.toarray() if is_sparse(block) else block, dtype=np.float64)


def canonical_rows(matrix: Any) -> Any:
    """Any sparse matrix as a CSR array with no repeated entries."""
    from scipy import sparse

    # Repeated entries are added in the matrix's own type, in which True and True make True.
    rows = sparse.csr_array(matrix)
    if not rows.has_canonical_format:  # SciPy would sort the caller's arrays in place
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def as_block(chunk: Any) -> Block:
    """Turn a chunk of a Dask array, which may be sparse or masked, into a block."""
    if is_sparse(chunk):
        return canonical_rows(chunk).astype(np.float64, copy=False)
    if np.ma.is_masked(chunk):
        return np.ma.filled(chunk.astype(np.float64), np.nan)
    return np.asarray(chunk)


def origin_in(block: Block) -> Array:
    """Return a point near the mean of the rows, which is exact for a constant column.

    Subtracting it keeps whole numbers whole, and a sparse block as sparse as it was.
    """
    sampled_rows = 1 if is_sparse(block) else ORIGIN_ROWS
    sample = dense(block[:: block.shape[0] // sampled_rows + 1])
    origin: Array = sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)
    if is_sparse(block):
        return np.where(block.count_nonzero(axis=0) == block.shape[0], origin, 0.0)
    return origin if block.dtype.kind == "f" else origin.round()


def shifted(block: Block, origin: Array) -> Block:
    """Return block − origin as a float64 copy. A sparse block needs an origin from `origin_in`."""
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


def block_length(breadth: int) -> int:
    """Return how many rows, or columns, to take at once if each has `breadth` values."""
    return max(tuning.BLOCK_VALUES // (breadth or 1), tuning.BLOCK_LINES)


def fold(
    step: Step, total: Any, pieces: Iterator[tuple[slice, Block]], per_column: Sequence[Any]
) -> tuple[Any, Array | None]:
    """Run a step over each piece in turn, and return the total and the per-column results."""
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
    """Join the per-column results of several blocks, or return None if the step gave none."""
    if not results or results[0] is None:
        return None
    return np.asarray(results[0] if len(results) == 1 else np.concatenate(results, axis=-1))
