"""The projection of the flat columns, as a rotation of the rows.

Let √W H₀ = QR be the factorisation of the k flat columns. In Q'√W H those columns are zero below
row k. The first k rows then only determine the flat coefficients, and the other n − k rows are a
regression without them. Q is kept as k Householder reflectors, so applying it costs O(nk) a column.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from .products import Array, checked, reflect

_WORK_PER_COLUMN = 64  # LAPACK's block size


@dataclass(frozen=True)
class Rotation:
    """The map Q'√W from the data's rows to the rotated ones.

    Its methods may overwrite their argument, unless they say otherwise.
    """

    reflectors: Array
    scalars: Array
    roots: Array | None = None  # √w as a column, or None for equal weights
    first_sign: float = 1.0  # multiplies Q's first column, whose sign a reflector cannot choose

    @classmethod
    def of(cls, flat_columns: Array, roots: Array | None = None) -> tuple["Rotation", Array]:
        """Return the rotation that projects out these columns, and their triangle R."""
        packed = flat_columns * (1.0 if roots is None else roots)
        scalars = np.empty(0)
        k = packed.shape[1]
        if k:
            packed, scalars, _ = checked(*lapack.dgeqrf(packed, lwork=_WORK_PER_COLUMN * k))
        triangle = np.triu(packed[:k])
        # LAPACK writes ones here while it works. If they are there already, threads can share it.
        np.fill_diagonal(packed, 1.0)
        return cls(packed, scalars, roots), triangle

    @classmethod
    def of_intercept(cls, count: int, roots: Array | None) -> "Rotation":
        """Return the rotation for a column of ones, with the sign that makes R positive."""
        unit = np.ones((count, 1)) if roots is None else roots
        unit = unit / np.sqrt((unit**2).sum())
        reflector = unit / (1 + unit[0])
        reflector[0] = 1.0
        return cls(reflector, 1 + unit[0], roots, first_sign=-1.0)

    @property
    def flat_count(self) -> int:
        return len(self.scalars)

    def followed_by(self, later: "Rotation") -> "Rotation":
        """Return the rotation that applies this one and then `later`.

        `later` was found from rows that had this rotation already, so its first reflectors do
        nothing and are dropped.
        """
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

    def project(self, columns: Array) -> tuple[Array, Array]:
        """Split Q'√W @ columns into its first k rows, and the whole with those rows set to 0."""
        rotated = self.apply(columns)
        flat_rows = rotated[: self.flat_count].copy()
        rotated[: self.flat_count] = 0.0
        return flat_rows, rotated

    def undo(self, columns: Array) -> Array:
        """Q @ columns, which restores the data's rows but leaves them weighted."""
        columns[:1] *= self.first_sign
        return reflect(self.reflectors, self.scalars, columns, "N")

    def before(self, left: Array) -> Array:
        """left @ Q'√W. `left` is not consumed."""
        columns = self.undo(left.T.copy("K"))
        return (columns if self.roots is None else columns * self.roots).T


def intercept_shift(first_row: Array, mean: Array, first_share: float) -> Array:
    """Return the point c for which `Rotation.of_intercept` takes row i > 1 to √w_i (x_i − c).

    With u = √(w/Σw), the reflection is I − (u + e₁)(u + e₁)'/(1 + u₁). Multiplying out gives
    c = x₁ + (x̄ − x₁)/(1 + u₁), where x̄ is the weighted mean and `first_share` is u₁². So X can be
    rotated by the subtraction that copies it. The first row becomes √Σw x̄.
    """
    pull = 1 / (1 + math.sqrt(first_share))
    return first_row + pull * (mean - first_row)
