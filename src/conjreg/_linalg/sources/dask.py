"""X as a wide Dask array, whose sweeps run on the workers and merge in a tree."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from operator import add
from typing import Any

import numpy as np

from ..products import Array, Index, Mask
from .array import Source, T
from .blocks import ALL, Block, Merge, Step, Which, as_block, is_sparse, joined
from .choice import source_of
from .mapped import Watched, checksum

_FAN_IN = 4  # the results that one task merges


def tree(tasks: Sequence[Any], merge: Merge) -> Any:
    """Return a task that merges the results of these, in order and a few at a time."""
    import dask

    task = dask.delayed(partial(_merge, merge), name="merge")
    while len(tasks) > 1:
        tasks = [task(*tasks[i : i + _FAN_IN]) for i in range(0, len(tasks), _FAN_IN)]
    return tasks[0]


def _merge(merge: Merge, *totals: Any) -> Any:
    return None if totals[0] is None else reduce(merge, totals)


class DaskSource(Watched):
    """A wide array, each of whose partitions has every row."""

    def __init__(self, values: Any) -> None:
        super().__init__(values)
        cuts = pairwise(accumulate(values.chunks[1], initial=0))
        self._spans = [slice(start, stop) for start, stop in cuts]

    def take(self, rows: Which = ALL, columns: Which = ALL) -> Block:
        if not isinstance(columns, slice) and not len(columns):
            return np.empty((len(self), 0))[rows]
        return as_block(self.values[:, columns][rows].compute())

    def only(self, rows: Index) -> Source:
        return DaskSource(split(self.values[rows], 1)).with_resolution(self._resolution)

    def times(self, right: Array, origin: Array) -> Array:
        return np.asarray(self.sweep(_times, (right.T, origin), add)[0])

    def largest(self) -> float:
        return float(self.sweep(_largest, (), np.maximum)[0])

    def survey(self, look: Callable[[Source, Mask], T], wanted: Mask) -> list[tuple[int, T]]:
        import dask

        task = dask.delayed(partial(_surveyed, look), name="survey")
        pieces = zip(self._spans, self.values.to_delayed().ravel(), strict=True)
        results = self._computed(*(task(piece, wanted[span]) for span, piece in pieces))
        return [(span.start, result) for span, result in zip(self._spans, results, strict=True)]

    def distinct_rows(self) -> int:
        """Return the number of rows as an upper bound, since comparing them would gather them."""
        return len(self)

    def sweep(
        self, step: Step, per_column: Sequence[Any], merge: Merge
    ) -> tuple[Any, Array | None]:
        import dask

        shared = dask.delayed(step, traverse=False)  # sent once to each worker
        task = dask.delayed(_swept, nout=3)
        totals, each, checksums = zip(
            *(
                task(shared, piece, *(values[..., span] for values in per_column))
                for span, piece in zip(self._spans, self.values.to_delayed().ravel(), strict=True)
            ),
            strict=True,
        )
        total, each, checksums = self._computed(tree(totals, merge), each, checksums)
        for i, found in enumerate(checksums):
            self._verify(i, found)
        return total, joined(each)

    def _piece(self, i: int) -> Block:
        piece = _by_columns(*self._computed(self.values.blocks[0, i]))
        self._verify(i, checksum(piece, "C"))
        return piece

    def _computed(self, *tasks: Any) -> Any:
        """Compute the tasks, and explain a failure to read data that could be read before."""
        import dask

        try:
            return dask.compute(*tasks)
        except Exception as error:
            if not self._checksums or isinstance(error, MemoryError):
                raise
            raise ValueError(
                f"X has to be read again, and Dask no longer can ({error!r}). Keep the "
                "cluster and the data until the results are taken, or save the posterior first."
            ) from error


def _by_columns(piece: Any) -> Block:
    piece = as_block(piece)
    return piece.tocsc() if is_sparse(piece) else piece


def _swept(step: Step, piece: Any, *per_column: Any) -> tuple[Any, Array | None, int]:
    piece = _by_columns(piece)
    return *step(None, piece, *per_column), checksum(piece, "C")


def _surveyed(look: Callable[[Source, Mask], T], piece: Any, wanted: Mask) -> T:
    return look(source_of(as_block(piece)), wanted)


def _times(_: None, piece: Block, left: Array, origin: Array) -> tuple[Array, None]:
    return source_of(piece).times(left.T, origin), None


def _largest(_: None, piece: Block) -> tuple[float, None]:
    return source_of(piece).largest(), None


def split(X: Any, axis: int) -> Any:
    """Rechunk X so that it is cut only along `axis`.

    The partitions keep about the size that they had, but are at least as long as they are broad.
    """
    breadth = X.shape[1 - axis]
    if X.numblocks[1 - axis] == 1 and X.chunksize[axis] >= breadth and all(X.chunks[axis]):
        return X
    return X.rechunk({1 - axis: -1, axis: max(math.prod(X.chunksize) // breadth, breadth)})
