"""Products and factorisations, which know nothing of priors."""

from .implicit_z import ImplicitZ, sweep_design
from .kernel import by_kernel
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
from .rotation import Rotation
from .spectrum import Eigenvalues, KernelForm, Scores, SpectralForm, Spectrum, rounding_error
from .svd import by_svd, thin_svd
from .triangle import gram_sums, triangle_by_gram, triangle_by_qr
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
    "by_kernel",
    "by_svd",
    "checked",
    "cholesky",
    "cholesky_inverse",
    "column_squares",
    "gram_sums",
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
    "with_rows",
]
