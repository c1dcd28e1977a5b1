"""The reduced problem: y ~ N(Zγ, I/φ) with γ ~ N(0, τI/φ), whatever the prior was."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._base import tuning
from .._linalg import (
    Array,
    Mask,
    SpectralForm,
    Spectrum,
    ZMatrix,
    by_kernel,
    by_svd,
    column_squares,
    product,
    subtract_product,
)
from .._linalg.sources import ALL
from .basis import PriorBasis
from .combinations import Coefficients, Combinations
from .compression import CompressedData
from .scaling import Scaling

FEWEST_KERNEL_ROWS = 3  # a smaller kernel is tridiagonal already, and the SVD is used


class Projected(NamedTuple):
    """`CompressedData` with the flat columns projected out, and the others scaled."""

    Z: ZMatrix
    flat_rows: Array
    scaling: Scaling
    y: Array
    rss: Array
    origin: Array
    y_origin: Array


@dataclass(frozen=True)
class ReducedProblem:
    """The reduced problem, and the way back from γ to the user's coefficients.

    Z keeps its place in memory: its first k rows and the flat columns are zeroed, not removed.
    """

    basis: PriorBasis
    Z: ZMatrix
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
        return np.asarray(~self.basis.flat & (self.scale == 0) & ~self.basis.is_random)

    @property
    def suits_a_kernel(self) -> bool:
        """Whether ZZ' is quicker to factorise than Z."""
        rows, columns = len(self.y), np.count_nonzero(self.active)
        return bool(rows >= FEWEST_KERNEL_ROWS and rows * columns > tuning.ALWAYS_SVD)

    def factorisations(
        self, known: SpectralForm | None = None, kernel: Array | None = None
    ) -> Iterator[SpectralForm]:
        """Yield the fast factorisation if there is one, and then the accurate one.

        The caller stops at the first that is accurate enough. `known` is a fast one that was found
        earlier, and `kernel` is ZZ', which is overwritten.
        """
        fast = known
        if fast is None and self.suits_a_kernel:
            fast = by_kernel(self.Z, len(self.y), kernel)
        if fast is not None:
            yield fast
        yield self.svd

    @cached_property
    def svd(self) -> Spectrum:
        return by_svd(self.Z, len(self.y), self.rounding * self.scale * self.active)

    def accurate_spectrum(self) -> Spectrum:
        """Return the first spectrum that is accurate in every direction, whatever y is."""
        spectra = (form.spectrum for form in self.factorisations())
        return next(spectrum for spectrum in spectra if spectrum.orthonormal)

    def stretched(self, ratios: Array) -> "ReducedProblem":
        """The same data, with each column's prior variance multiplied by its ratio."""
        root = np.sqrt(ratios)
        return replace(
            self, Z=self.Z.scaled(root), scale=self.scale * root, active=self.active & (root > 0)
        )

    def unexplained_squares(self) -> Array:
        """Each column's sum of squares outside the flat columns' span, before it was scaled."""
        divisors = np.where(self.scale > 0, self.scale, 1.0)
        return np.asarray(self.Z.column_squares() / divisors**2)

    def centred_squares(self, first_slope: int) -> Array:
        """Each scaled column's sum of squares, less the part that an intercept explains."""
        along_flat = column_squares(self.flat_rows[first_slope:]) * self.scale**2
        return np.asarray(self.Z.column_squares() + along_flat)

    def design(self) -> Array:
        """Compact rows with the inner products of the weighted H."""
        H = self.shifted_design()
        H += np.outer(H[:, 0], self.origin)
        return H

    def shifted_design(self) -> Array:
        """The compact rows of H − origin, with the prior's scaling and rotation undone."""
        H = self.Z.whole() / np.where(self.scale > 0, self.scale, 1.0)
        H[: self.flat_count] = self.flat_rows
        return self.basis.on_beta(H)

    def combinations(self, L: Array) -> Combinations:
        """Lβ, in terms of γ and of independent noise in the flat directions. L is consumed."""
        subtract_product(L, L[:, :1].copy(), self.origin[None])
        offset = product(L, np.append(self.level, self.baseline[1:]))
        L = self.basis.on_theta(L)
        flat = product(L.compress(self.basis.flat, axis=1), self.flat_inverse)
        return Combinations(offset, flat, self.shrunk_part(L, flat))

    def shrunk_part(self, L: Array, flat: Array, span: slice = ALL) -> Array:
        """Return the weights that the combinations Lθ give to γ.

        Given the shrunk coordinates θ₁, the flat ones have the mean R⁻¹(y₀ − Sθ₁), where S is
        `flat_rows`. So Lθ weighs θ₁ by L₁ − L₀R⁻¹S. Here `flat` is L₀R⁻¹, and L has only the
        columns in `span`, and is overwritten.
        """
        if self.scale[span].any():
            subtract_product(L, flat, self.flat_rows[:, span])
        L *= self.scale[span]
        return L

    def coefficients(self) -> Combinations:
        """β itself, with nothing p × p unless the prior was."""
        size = len(self.scale)
        if self.basis.root is not None:
            return replace(self.combinations(np.eye(size)), offset=self.baseline)
        positions = np.flatnonzero(self.basis.flat)
        L = np.zeros((len(positions), size))
        L[np.arange(len(positions)), positions] = 1.0
        kept = self.combinations(L)
        flat = np.zeros((size, len(positions)))
        flat[positions] = kept.flat
        roots = [(span, root * self.scale[span]) for span, root in self.basis.blocks]
        return Coefficients(self.baseline, flat, kept.shrunk, positions, self.scale, roots)


class Responses(NamedTuple):
    """The fields of a `ReducedProblem` that depend on y, with a row for each response."""

    y: Array
    rss: Array
    baseline: Array
    level: Array
    y_rounding: Array

    def fields(self, i: int) -> dict[str, Any]:
        """Return one response's values, as keyword arguments of `ReducedProblem`."""
        named = zip(self._fields, self, strict=True)
        return {name: each[i] if each.ndim > 1 else float(each[i]) for name, each in named}


@dataclass(frozen=True)
class ReducedProblems:
    """One or more responses that share a design. Indexing gives the `ReducedProblem` of each."""

    first: ReducedProblem
    responses: Responses

    @classmethod
    def of(cls, only: ReducedProblem) -> "ReducedProblems":
        return cls(only, Responses(*(np.array([getattr(only, f)]) for f in Responses._fields)))

    def __len__(self) -> int:
        return len(self.responses.y)

    def __getitem__(self, i: int) -> ReducedProblem:
        return replace(self.first, **self.responses.fields(i))

    def rows(self, intercept: bool) -> CompressedData:
        """Return compressed rows that reduce to these problems, as the data did."""
        first, responses = self.first, self.responses
        H = first.shifted_design()
        prior_mean = 0.0 if first.basis.mean is None else first.basis.mean
        flat_fit = responses.baseline - prior_mean
        y_origin = np.zeros(len(self))
        if intercept and first.basis.leaves_first_free:
            flat_fit[:, 0] = 0.0
            y_origin = responses.level - first.basis.mean_at(first.origin)
        top = product(H[: first.flat_count], flat_fit.T)
        y = np.vstack([top, responses.y.T])
        return CompressedData(H, y, responses.rss, first.origin, y_origin)
