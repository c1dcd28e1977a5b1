"""A data frame's columns, without converting them to one type."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..products import Index
from .array import Source
from .blocks import ALL, Block, Which


class Pieces(Source):
    """Arrays of different types side by side, which are joined only where they are read."""

    def __init__(self, pieces: Sequence[Block]) -> None:
        self._pieces = pieces
        self._ends = np.cumsum([piece.shape[1] for piece in pieces])
        self.shape = len(pieces[0]), int(self._ends[-1])
        self.dtype = np.result_type(*{piece.dtype for piece in pieces})
        self._resolution = np.concatenate([Source(piece).resolution() for piece in pieces])

    @property
    def values(self) -> Block:
        """All of the pieces joined, which makes a copy each time."""
        return self.take()

    def is_array_of(self, dtype: type) -> bool:
        return False

    @property
    def order(self) -> Literal["C", "F"]:
        return Source(max(self._pieces, key=np.size)).order

    @property
    def nbytes(self) -> int:
        return sum(piece.nbytes for piece in self._pieces)

    def take(self, rows: Which = ALL, columns: Which = ALL) -> Block:
        """Join the pieces' parts of these columns, which must be in ascending order."""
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
        return Pieces([piece[rows] for piece in self._pieces]).with_resolution(self._resolution)

    def copy(self, remedy: str) -> Source:
        copies = [Source(piece).copy(remedy).values for piece in self._pieces]
        return Pieces(copies).with_resolution(self._resolution)

    def largest(self) -> float:
        return float(np.max([Source(piece).largest() for piece in self._pieces]))
