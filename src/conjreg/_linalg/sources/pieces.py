"""A data frame's columns, without converting them to one type."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..products import Index
from .array import Source
from .blocks import ALL, Block, Which


class Pieces(Source):
    """Arrays side by side. `values` only stands in for their shape."""

    is_plain = False

    def __init__(self, pieces: Sequence[Block]) -> None:
        self._pieces, self._ends = pieces, np.cumsum([piece.shape[1] for piece in pieces])
        super().__init__(np.broadcast_to(0.0, (len(pieces[0]), self._ends[-1])))
        self._resolution = np.concatenate([Source(piece).resolution() for piece in pieces])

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
        return Pieces([piece[rows] for piece in self._pieces]).with_resolution(self._resolution)

    def copy(self, remedy: str) -> Source:
        copies = [Source(piece).copy(remedy).values for piece in self._pieces]
        return Pieces(copies).with_resolution(self._resolution)

    def largest(self) -> float:
        return float(np.max([Source(piece).largest() for piece in self._pieces]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Pieces, (self._pieces,), {"_resolution": self._resolution}
