"""Which rows of X are close together."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._linalg import Array, Index, blocks, product, row_products, sparse_row_products
from .._linalg.sources import ALL, Source, block_length, dense

# Squared distances, as a share of the mean, that are only the rounding of their own computation.
_IDENTICAL = 1e-10
_UNNAMED_BATCHES = 3  # principal components that may be batches, or the baselines of spectra


class Links(NamedTuple):
    """Each row but the last, with the nearest of the rows after it. The shortest come first.

    If the rows fall into tight sets, the short links are those that join up each set.
    """

    later: Index
    earlier: Index
    lengths: Array  # squared distances, relative to that of two typical rows

    @property
    def identical(self) -> int:
        """How many of the links join identical rows."""
        return int(np.count_nonzero(self.lengths <= _IDENTICAL))

    def sets(self, chosen: Index) -> list[Index]:
        """The sets of rows that the chosen links join up."""
        last_of: dict[int, int] = {}
        members: dict[int, list[int]] = {}
        pairs = zip(self.earlier[chosen].tolist(), self.later[chosen].tolist(), strict=True)
        for earlier, later in sorted(pairs, reverse=True):
            last = last_of[earlier] = last_of.get(later, later)
            members.setdefault(last, [last]).append(earlier)
        return [np.array(rows) for rows in sorted(map(sorted, members.values()))]


def nearest_later(X: Source, columns: Index, batches: Array | None = None) -> Links:
    """Link each row to the nearest later one, by Euclidean distance over these columns,
    standardised.

    With `batches`, those columns and then the largest principal components are taken out first.
    """
    products = _standardised_products(X, columns)
    if batches is not None:
        products = _without_batches(products, batches)
    products = products.T  # the upper triangle, in row order
    squares = products.diagonal().copy()
    # ‖a − b‖² = ‖a‖² − 2(a·b − ‖b‖²/2), so the nearest b has the largest bracket.
    products -= squares / 2
    np.copyto(products, -np.inf, where=np.tri(len(X), dtype=bool))
    earlier = np.arange(len(X) - 1)
    later = products[:-1].argmax(axis=1)
    lengths = (squares[earlier] - 2 * products[earlier, later]) / (2 * squares.mean() or 1.0)
    order = np.argsort(lengths, kind="stable")
    return Links(later[order], earlier[order], np.maximum(lengths[order], _IDENTICAL))


def _without_batches(lower: Array, batches: Array) -> Array:
    """Take the batches, and then the largest components, out of the rows' inner products.

    This is not the fit's projection: it ignores the weights, and the batches may be collinear.
    """
    products = np.tril(lower) + np.tril(lower, -1).T
    basis = linalg.orth(np.column_stack([np.ones(len(batches)), batches]))
    products -= product(basis, product(basis.T, products))
    products -= product(product(products, basis), basis.T)
    count = len(products)
    values, vectors = linalg.eigh(products, subset_by_index=[count - _UNNAMED_BATCHES, count - 1])
    return np.asarray(products - product(vectors * values, vectors.T))


def _standardised_products(X: Source, columns: Index) -> Array:
    """Return the lower triangle of the rows' inner products, over standardised columns."""
    if X.is_sparse:  # centring changes no distance, and would make it dense
        block = X.take(ALL, columns)
        variances = block.power(2).mean(axis=0) - block.mean(axis=0) ** 2
        return sparse_row_products(block.multiply(_inverse_root(variances)))
    products = None
    for part in blocks(len(columns), block_length(len(X))):
        block = dense(X.take(ALL, columns[part]))
        block = block - block[0]  # which leaves a constant column exactly 0
        block -= block.mean(axis=0)
        block *= _inverse_root(np.einsum("ij,ij->j", block, block))
        products = row_products(block, products)
    assert products is not None
    return products


def _inverse_root(variances: Array) -> Array:
    return 1 / np.sqrt(np.where(variances > 0, variances, np.inf))
