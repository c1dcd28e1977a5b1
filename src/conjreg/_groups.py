"""Groups of columns, and the evidence as a function of their scales."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from ._columns import Columns, locate
from ._linalg import (
    EPS,
    Array,
    Mask,
    checked,
    column_squares,
    product,
    row_products,
    sum_of_squares,
)
from ._priors import Shrinkage, column_keys
from ._ratios import deflated
from ._reduction import Reduction
from ._wording import listing

OTHER = "other"

# A kernel is kept for each group if together they take no more than this many copies of Z.
_KERNEL_COPIES = 8


@dataclass(frozen=True)
class Groups:
    names: list[str]
    shares: Any  # sparse, coefficients × groups: a shrunk coefficient's τ is shares @ τ_g

    @property
    def sizes(self) -> Array:
        return np.asarray(np.diff(self.shares.indptr), dtype=np.float64)

    def members(self) -> Iterator[tuple[Any, Array]]:
        """Each group's coefficients, and its share in them."""
        cuts = self.shares.indptr[1:-1]
        yield from zip(
            np.split(self.shares.indices, cuts), np.split(self.shares.data, cuts), strict=True
        )


def groups_of(prior: Shrinkage, columns: Columns, flat: Mask) -> Groups:
    shrunk = ~flat[columns.starts]
    if isinstance(prior.groups, str):
        inputs = np.flatnonzero(shrunk)
        names, owners = [columns.inputs[j] for j in inputs.tolist()], np.arange(len(inputs))
    else:
        given = {name: column_keys(keys, "groups") for name, keys in (prior.groups or {}).items()}
        names, keys = list(given), tuple(chain.from_iterable(given.values()))
        inputs = np.array(locate(keys, columns.inputs, "groups"), dtype=np.intp)
        owners = np.repeat(np.arange(len(names)), list(map(len, given.values())))
        if kept := [columns.inputs[j] for j in np.unique(inputs[~shrunk[inputs]])]:
            raise ValueError(
                f"A kept column is not shrunk, and so cannot be in a group: {listing(kept)}. "
                "Take it out of keep, or out of groups."
            )
        if len(rest := np.setdiff1d(np.flatnonzero(shrunk), inputs)):
            names += [OTHER] * (OTHER not in names)
            inputs = np.append(inputs, rest)
            owners = np.append(owners, np.full(len(rest), names.index(OTHER)))
    pairs = np.ones(len(inputs), dtype=bool), (inputs, owners)
    member = sparse.csr_array(pairs, shape=(columns.count + 1, len(names)))  # and an empty row
    input_of = np.searchsorted(columns.starts, np.arange(columns.width), side="right") - 1
    member = member[input_of]
    return Groups(names, sparse.csc_array(member / np.maximum(member.sum(axis=1), 1)[:, None]))


class GroupsEvidence:
    """A `ScalesEvidence`, with K_g = Z diag(shares of g) Z'."""

    def __init__(
        self, reduction: Reduction, groups: Groups, df: float, prior_squares: float
    ) -> None:
        self._Z = reduction.Z[reduction.flat_count :]
        self._y, self._rest, self._df = reduction.y, prior_squares + reduction.rss, df
        self._shares = groups.shares
        self.traces: Array = groups.shares.T @ column_squares(self._Z)
        rows, width = self._Z.shape
        self._kernels = None  # a row for each group's lower triangle
        if 0 < len(groups.names) * rows <= _KERNEL_COPIES * width:
            self._kernels = np.zeros((len(groups.names), rows**2))
            for kernel, (members, shares) in zip(self._kernels, groups.members(), strict=True):
                part = (
                    self._Z.take(members, 1) if self._Z.flags.c_contiguous else self._Z[:, members]
                )
                if (shares < 1).any():
                    part *= np.sqrt(shares)
                row_products(part, add_to=kernel.reshape(rows, rows, order="F"))

    def __call__(self, scales: Array) -> tuple[float, Array]:
        lower, white, squares = self._factorise(scales)
        value = -np.log(np.abs(lower.diagonal())).sum() - self._df / 2 * math.log(squares)
        # The slope is ½ tr((φαα' − P) K_g), where P = (I + K)⁻¹, α = Py and φ = a'/b'.
        dual = math.sqrt(self._df / squares) * blas.dtrsv(lower, white, lower=1, trans=1)
        if self._kernels is None or self._is_delicate(scales):
            whitened = blas.dtrsm(1.0, lower, self._Z.T, side=1, lower=1, trans_a=1).T
            each = product(self._Z.T, dual) ** 2 - column_squares(whitened)
            return float(value), self._shares.T @ each / 2
        (inverse,) = checked(*lapack.dpotri(lower, lower=1, overwrite_c=1))
        excess = blas.dsyr(-1.0, dual, a=inverse, lower=1, overwrite_a=1)
        excess[np.diag_indices(len(excess))] /= 2
        return float(value), -product(self._kernels, excess.ravel(order="F"))

    def information(self, scales: Array) -> Array:
        lower, white, squares = self._factorise(scales)
        pull = product(self._Z.T, blas.dtrsv(lower, white, lower=1, trans=1))
        root = blas.dtrsm(1.0, lower, (self._Z * pull) @ self._shares, lower=1)
        return deflated(root, white, squares) * math.sqrt(self._df / (2 * squares))

    def kernel(self, scales: Array) -> Array | None:
        """The lower triangle of Σ τ_g K_g, if each K_g is at hand."""
        if self._kernels is None:
            return None
        return product(self._kernels.T, scales).reshape(len(self._y), -1, order="F")

    def _is_delicate(self, scales: Array) -> bool:
        """Whether the I in I + K would lose too many digits."""
        return bool(EPS * (scales * self.traces).sum() > 1e-7)

    def _factorise(self, scales: Array) -> tuple[Array, Array, float]:
        """L with LL' = I + K, then L⁻¹y and b'."""
        size = len(self._y)
        if self._is_delicate(scales):
            root = (self._Z * np.sqrt(self._shares @ scales)).T
            lower = checked(*lapack.dtpqrt(0, min(size, 16), np.eye(size), root))[0].T
        else:
            if (kernel := self.kernel(scales)) is None:
                kernel = row_products(self._Z * np.sqrt(self._shares @ scales))
            kernel[np.diag_indices(size)] += 1
            (lower,) = checked(*lapack.dpotrf(kernel, lower=1, overwrite_a=1))
        white = blas.dtrsv(lower, self._y, lower=1)
        return lower, white, self._rest + sum_of_squares(white)
