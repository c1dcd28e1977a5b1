"""The reduced problem: y ~ N(Zγ, I/φ) with γ ~ N(0, τI/φ), whatever the prior was."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._linalg.products import Array, Mask, product, solve, subtract_product
from .._linalg.spectrum import Spectrum
from .._linalg.svd import by_svd
from .._linalg.z import Matrix, whole
from .basis import Penalty
from .combinations import Coefficients, Combinations
from .compression import Rows
from .scaling import Scaling


class Projected(NamedTuple):
    """`Rows` with the flat columns projected out, and the others scaled."""

    Z: Matrix
    flat_rows: Array
    scaling: Scaling
    y: Array
    rss: Array
    origin: Array
    y_origin: Array


@dataclass(frozen=True)
class Reduction:
    """The reduced problem, and the way back from γ to the user's coefficients.

    Z keeps its place in memory: its first k rows and the flat columns are zeroed, not removed.
    """

    penalty: Penalty
    Z: Matrix
    y: Array  # the part of y that Z's rows from the k-th on can fit
    rss: float  # the part that no column can
    scale: Array  # θ_j = scale_j γ_j; 0 for flat columns and for pinned ones
    active: Mask  # shrunk columns that the flat ones do not explain
    total_variance: float  # v, which turns τ into the signal share
    flat_rows: Array  # Q'H, where QR is the factorisation of the flat columns
    flat_inverse: Array  # R⁻¹
    origin: Array
    baseline: Array  # the posterior mean of β at τ = 0
    level: float  # the fitted value at the origin, at τ = 0
    rounding: Array  # the norm of the rounding error in each column of H
    y_rounding: float

    @property
    def flat_count(self) -> int:
        return len(self.flat_inverse)

    @property
    def pinned(self) -> Mask:
        """Constant columns, whose coefficients standardising fixes at 0."""
        return np.asarray(~self.penalty.flat & (self.scale == 0))

    @cached_property
    def svd(self) -> Spectrum:
        return by_svd(self.Z, self.y, self.rss, self.rounding * self.scale * self.active)

    def stretched(self, ratios: Array) -> "Reduction":
        """The same data, with each column's prior variance multiplied by its ratio."""
        root = np.sqrt(ratios)
        return replace(
            self, Z=self.Z * root, scale=self.scale * root, active=self.active & (root > 0)
        )

    def design(self) -> Array:
        """Compact rows with the inner products of the weighted H."""
        H = self.shifted_design()
        H += np.outer(H[:, 0], self.origin)
        return H

    def shifted_design(self) -> Array:
        """The compact rows of H − origin, with the prior's scaling and rotation undone."""
        H = whole(self.Z) / np.where(self.scale > 0, self.scale, 1.0)
        H[: self.flat_count] = self.flat_rows
        rotation = self.penalty.rotation
        return H if rotation is None else solve(rotation.T, H.T).T

    def combinations(self, L: Array) -> Combinations:
        """Lβ, in terms of γ and of independent noise in the flat directions. L is consumed."""
        subtract_product(L, L[:, :1].copy(), self.origin[None])
        offset = product(L, np.append(self.level, self.baseline[1:]))
        if self.penalty.rotation is not None:
            L = product(L, self.penalty.rotation)
        flat = product(L.compress(self.penalty.flat, axis=1), self.flat_inverse)
        if self.scale.any():
            subtract_product(L, flat, self.flat_rows)
        L *= self.scale
        return Combinations(offset, flat, L)

    def coefficients(self) -> Combinations:
        """β itself, with nothing p × p unless the prior was."""
        size = len(self.scale)
        if self.penalty.rotation is not None:
            return replace(self.combinations(np.eye(size)), offset=self.baseline)
        positions = np.flatnonzero(self.penalty.flat)
        L = np.zeros((len(positions), size))
        L[np.arange(len(positions)), positions] = 1.0
        kept = self.combinations(L)
        flat = np.zeros((size, len(positions)))
        flat[positions] = kept.flat
        return Coefficients(self.baseline, flat, kept.shrunk, positions, self.scale)


class Responses(NamedTuple):
    """The fields of a `Reduction` that depend on y, with a row for each response."""

    y: Array
    rss: Array
    baseline: Array
    level: Array
    y_rounding: Array

    def fields(self, i: int) -> dict[str, Any]:
        named = zip(self._fields, self, strict=True)
        return {name: each[i] if each.ndim > 1 else float(each[i]) for name, each in named}


@dataclass(frozen=True)
class Reductions:
    """One or more responses that share a design. Indexing gives the `Reduction` of each."""

    first: Reduction
    responses: Responses

    @classmethod
    def of(cls, only: Reduction) -> "Reductions":
        return cls(only, Responses(*(np.array([getattr(only, f)]) for f in Responses._fields)))

    def __len__(self) -> int:
        return len(self.responses.y)

    def __getitem__(self, i: int) -> Reduction:
        return replace(self.first, **self.responses.fields(i))

    def rows(self, intercept: bool) -> Rows:
        """Rows that reduce to this again, as the data did."""
        first, (y, rss, baseline, level, _) = self.first, self.responses
        H, mean = first.shifted_design(), first.penalty.mean
        flat_fit, y_origin = baseline - (0.0 if mean is None else mean), np.zeros(len(y))
        if intercept and first.penalty.leaves_first_free:
            flat_fit[:, 0], y_origin = 0.0, level - first.penalty.mean_at(first.origin)
        top = product(H[: first.flat_count], flat_fit.T)
        return Rows(H, np.vstack([top, y.T]), rss, first.origin, y_origin)
