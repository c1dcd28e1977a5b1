"""Groups of columns, and the evidence as a function of their scales."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from .._base.limits import fits, require_values
from .._base.wording import listing, option
from .._inputs.columns import Columns
from .._inputs.priors import Shrinkage, column_keys
from .._linalg.panels import cholesky, cholesky_inverse
from .._linalg.products import (
    EPS,
    Array,
    Mask,
    checked,
    column_squares,
    product,
    row_products,
    sum_of_squares,
    with_rows,
)
from .._linalg.z import Lazy, kernel_of, row_triangle, squares_of, sweep, times
from .._reduction.problem import Reduction
from .ratios import deflated

OTHER = "other"

# A kernel is kept for each group if together they take no more than this many copies of Z.
_KERNEL_COPIES = 8

_SQUARES_HELD = 4  # beside those kernels, by the search and by the fit at the ratios that it finds


@dataclass(frozen=True)
class Groups:
    names: list[str]
    shares: Any  # sparse, coefficients × groups: a shrunk coefficient's τ is shares @ τ_g

    @property
    def sizes(self) -> Array:
        return np.asarray(np.diff(self.shares.indptr), dtype=np.float64)


def groups_of(prior: Shrinkage, columns: Columns, flat: Mask) -> Groups:
    shrunk = ~flat[columns.starts]
    if isinstance(prior.groups, str):
        inputs = np.flatnonzero(shrunk)
        names, owners = [columns.inputs[j] for j in inputs.tolist()], np.arange(len(inputs))
    else:
        given = {name: column_keys(keys, "groups") for name, keys in (prior.groups or {}).items()}
        names, keys = list(given), tuple(chain.from_iterable(given.values()))
        inputs = np.array(columns.locate(keys, "groups"), dtype=np.intp)
        owners = np.repeat(np.arange(len(names)), list(map(len, given.values())))
        if kept := [columns.inputs[j] for j in np.unique(inputs[~shrunk[inputs]])]:
            raise ValueError(
                f"A kept column is not shrunk, and so cannot be in a group: {listing(kept)}. "
                f"Take it out of {option('keep')}, or out of its group."
            )
        if len(rest := np.flatnonzero(shrunk & (np.bincount(inputs, minlength=len(shrunk)) == 0))):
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
        self._Z, self._y, self._shares = reduction.Z, reduction.y, groups.shares
        self._rest, self.df = prior_squares + reduction.rss, df
        self.traces: Array = groups.shares.T @ squares_of(self._Z)
        self.ranks = groups.sizes
        size, count = len(self._y), len(groups.names)
        rescaled = 0 if isinstance(self._Z, Lazy) else self._Z.size  # a copy of Z
        working = _SQUARES_HELD * size**2 + rescaled + 3 * size * count  # the last in `information`
        require_values(working, "Learning a scale for each group")
        self._kernels = None  # a row for each group's lower triangle
        worth_keeping = 0 < count * size <= _KERNEL_COPIES * len(reduction.scale)
        with_kernels = working + 2 * count * size**2  # twice, while partial sums are merged
        if worth_keeping and fits(8 * with_kernels):
            self._kernels = sweep(self._Z, partial(_add_kernels, size), self._shares.T)[0]

    def __call__(self, scales: Array) -> tuple[float, Array]:
        lower, white, squares = self._factorise(scales)
        value = -np.log(np.abs(lower.diagonal())).sum() - self.df / 2 * math.log(squares)
        # The slope is ½ tr((φαα' − P) K_g), where P = (I + K)⁻¹, α = Py and φ = a'/b'.
        dual = math.sqrt(self.df / squares) * blas.dtrsv(lower, white, lower=1, trans=1)
        if self._kernels is None or self._is_delicate(scales):
            each = sweep(self._Z, partial(_column_slopes, lower, dual))[1]
            return float(value), self._shares.T @ each / 2
        (inverse,) = checked(*cholesky_inverse(lower))
        excess = blas.dsyr(-1.0, dual, a=inverse, lower=1, overwrite_a=1)
        excess[np.diag_indices(len(excess))] /= 2
        return float(value), -product(self._kernels, excess.ravel(order="F"))

    def alignments(self, scales: Array) -> Array:
        lower, white, squares = self._factorise(scales)
        dual = np.zeros(len(self._Z))
        dual[-len(white) :] = blas.dtrsv(lower, white, lower=1, trans=1)
        return np.asarray(self._shares.T @ times(dual[None], self._Z)[0] ** 2 * self.df / squares)

    def information(self, scales: Array) -> Array:
        lower, white, squares = self._factorise(scales)
        dual = blas.dtrsv(lower, white, lower=1, trans=1)
        pulls = sweep(self._Z, partial(_add_pulls, dual), self._shares.T)[0]
        root = blas.dtrsm(1.0, lower, pulls, lower=1)
        return deflated(root, white, squares) * math.sqrt(self.df / (2 * squares))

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
            root = row_triangle(self._Z * np.sqrt(self._shares @ scales))[:, -size:]
            lower = with_rows(np.eye(size, order="F"), root).T
        else:
            if (kernel := self.kernel(scales)) is None:
                kernel = kernel_of(self._Z * np.sqrt(self._shares @ scales), size)
            kernel[np.diag_indices(size)] += 1
            (lower,) = checked(*cholesky(kernel))
        white = blas.dtrsv(lower, self._y, lower=1)
        return lower, white, self._rest + sum_of_squares(white)


# The steps of sweeps over Z. Their `shares` have a row for each group.


def _add_kernels(size: int, kernels: Array | None, block: Array, shares: Any) -> tuple[Array, None]:
    kernels = np.zeros((shares.shape[0], size**2)) if kernels is None else kernels
    block = block[-size:]
    for group in np.flatnonzero(np.diff(shares.indptr)).tolist():
        own = slice(*shares.indptr[group : group + 2])
        members = shares.indices[own]
        part = block.take(members, 1) if block.flags.c_contiguous else block[:, members]
        if (shares.data[own] < 1).any():
            part *= np.sqrt(shares.data[own])
        row_products(part, add_to=kernels[group].reshape(size, size, order="F"))
    return kernels, None


def _column_slopes(lower: Array, dual: Array, _: None, block: Array) -> tuple[None, Array]:
    block = block[-len(dual) :]
    whitened = blas.dtrsm(1.0, lower, block.T, side=1, lower=1, trans_a=1).T
    return None, product(block.T, dual) ** 2 - column_squares(whitened)


def _add_pulls(dual: Array, total: Array | None, block: Array, shares: Any) -> tuple[Array, None]:
    """K_g @ dual, in a column for each group."""
    block = block[-len(dual) :]
    term = (block * product(block.T, dual)) @ shares.T
    return term if total is None else total + term, None
