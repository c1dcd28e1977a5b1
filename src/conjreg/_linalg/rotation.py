"""The projection of the flat columns, as a rotation of the rows.

Let √W H₀ = QR be the factorisation of the k flat columns. In Q'√W H those columns are zero below
row k. The first k rows then only determine the flat coefficients, and the other n − k rows are a
regression without them. Q is kept as k Householder reflectors, so applying it costs O(nk) a column.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from .products import Array, checked, reflect

_WORK_PER_COLUMN = 64  # LAPACK's block size


@dataclass(frozen=True)
class Rotation:
    """Q'√W. Its methods consume their argument."""

    reflectors: Array
    scalars: Array
    roots: Array | None = None  # of the weights, as a column
    first_sign: float = 1.0  # of Q's first column, which a reflector alone cannot choose

    @classmethod
    def of(cls, flat_columns: Array, roots: Array | None = None) -> tuple["Rotation", Array]:
        """The rotation for these columns, and their triangle R."""
        packed, scalars = flat_columns * (1.0 if roots is None else roots), np.empty(0)
        if k := packed.shape[1]:
            packed, scalars, _ = checked(*lapack.dgeqrf(packed, lwork=_WORK_PER_COLUMN * k))
        triangle = np.triu(packed[:k])
        np.fill_diagonal(packed, 1.0)  # as LAPACK would for a moment, so that threads can share it
        return cls(packed, scalars, roots), triangle

    @classmethod
    def of_intercept(cls, count: int, roots: Array | None) -> "Rotation":
        """That for a column of ones, with the sign that makes R positive."""
        unit = np.ones((count, 1)) if roots is None else roots
        unit = unit / np.sqrt((unit**2).sum())
        reflector = unit / (1 + unit[0])
        reflector[0] = 1.0
        return cls(reflector, 1 + unit[0], roots, first_sign=-1.0)

    @property
    def flat_count(self) -> int:
        return len(self.scalars)

    def followed_by(self, later: "Rotation") -> "Rotation":
        """`later` is for rows that have had this one, so its first reflectors do nothing."""
        done = self.flat_count
        reflectors = np.hstack([self.reflectors, later.reflectors[:, done:]])
        scalars = np.append(self.scalars, later.scalars[done:])
        return replace(self, reflectors=np.asfortranarray(reflectors), scalars=scalars)

    def apply(self, columns: Array) -> Array:
        """Q'√W @ columns."""
        if self.roots is not None:
            columns *= self.roots
        columns = reflect(self.reflectors, self.scalars, columns, "T")
        columns[:1] *= self.first_sign
        return columns

    def undo(self, columns: Array) -> Array:
        """Q @ columns, which are weighted rows in their own order."""
        columns[:1] *= self.first_sign
        return reflect(self.reflectors, self.scalars, columns, "N")

    def before(self, left: Array) -> Array:
        """left @ Q'√W. `left` is not consumed."""
        columns = self.undo(left.T.copy("K"))
        return (columns if self.roots is None else columns * self.roots).T
