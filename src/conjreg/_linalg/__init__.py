"""Products and factorisations, which know nothing of priors.

A fit passes through the modules in this order. The letters are those of docs/model.md.

    sources     reads X a block at a time, however the caller stores it
    triangle    compresses tall data to R with R'R = H'H
    rotation    projects out the flat columns
    z           holds what is left, Z, in memory; implicit_z forms it from X on demand
    kernel      factorises ZZ' quickly, at the price of squaring the condition number
    svd         factorises Z accurately, when that price is too high
    spectrum    states what both factorisations offer, which is all that inference uses

Beneath them, `products` wraps BLAS and LAPACK, and `panels` keeps huge matrices away from the
routines that crash on them. `threads` shares out the work that BLAS would not. `triangular` serves
the factorisations that change at every step.
"""

from .implicit_z import ImplicitZ, sweep_design
from .kernel import by_kernel, tridiagonal
from .panels import cholesky, cholesky_inverse, safe_threads
from .products import (
    EPS,
    ROUTE_TOLERANCE,
    SMALLEST_SQUARE,
    THREADS,
    Array,
    Index,
    Mask,
    blocks,
    checked,
    column_squares,
    product,
    row_products,
    rows_at_once,
    solve,
    sparse_row_products,
    subtract_product,
    sum_of_squares,
    with_rows,
)
from .rotation import Rotation, intercept_shift
from .spectrum import Eigenvalues, KernelForm, Scores, SpectralForm, Spectrum, rounding_error
from .svd import by_svd, thin_svd
from .threads import by_columns, in_threads, one_thread, own_threads
from .triangle import gram_sums, triangle_by_gram, triangle_by_qr
from .triangular import inverse_factor, triangular_product
from .z import ExplicitZ, ZMatrix

__all__ = [
    "EPS",
    "ROUTE_TOLERANCE",
    "SMALLEST_SQUARE",
    "THREADS",
    "Array",
    "Eigenvalues",
    "ExplicitZ",
    "ImplicitZ",
    "Index",
    "KernelForm",
    "Mask",
    "Rotation",
    "Scores",
    "SpectralForm",
    "Spectrum",
    "ZMatrix",
    "blocks",
    "by_columns",
    "by_kernel",
    "by_svd",
    "checked",
    "cholesky",
    "cholesky_inverse",
    "column_squares",
    "gram_sums",
    "in_threads",
    "intercept_shift",
    "inverse_factor",
    "one_thread",
    "own_threads",
    "product",
    "rounding_error",
    "row_products",
    "rows_at_once",
    "safe_threads",
    "solve",
    "sparse_row_products",
    "subtract_product",
    "sum_of_squares",
    "sweep_design",
    "thin_svd",
    "triangle_by_gram",
    "triangle_by_qr",
    "triangular_product",
    "tridiagonal",
    "with_rows",
]
