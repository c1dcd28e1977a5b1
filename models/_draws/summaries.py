"""What a file of draws records of X, so that its results can say what the closed form's do."""

import numpy as np

from conjreg._linalg import Array, blocks, column_squares, product, rows_at_once
from conjreg._results import AnyResult

from .._building import Design


def explained_variances(design: Design, beta: Array) -> Array:
    """‖Zγ‖² / (n − k) for each row of `beta`: the variance of the fit beyond the flat columns."""
    roots = np.sqrt(design.weights)
    flat_basis = design.rows.flat * roots[:, None]  # which is orthonormal
    squares = np.empty(len(beta))
    for some in blocks(len(beta), rows_at_once(len(roots))):
        fitted = (design.fitted(beta[some]) - design.rows.offset) * roots
        fitted -= product(product(fitted, flat_basis), flat_basis.T)
        squares[some] = column_squares(fitted.T)
    return squares / max(len(roots) - flat_basis.shape[1], 1)


def squared_lengths(H: Array, means: Array, post: AnyResult) -> Array:
    """Each row's squared distance from the training rows' mean, in the varying columns' sds."""
    varies = ~post._pinned
    return column_squares(((H - means) / post._column_sds)[:, varies].T)
