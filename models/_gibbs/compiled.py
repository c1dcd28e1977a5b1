"""Compile the samplers' inner loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from conjreg._linalg import Array

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, and cache the result.

    The function lets go of the GIL, since each chain has a thread. Its sums may be reordered, which
    lets them use vector instructions.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return cast(Function, njit(function, cache=True, **options))
    except RuntimeError:  # numba has no folder that it can write to, so each process compiles
        return cast(Function, njit(function, **options))


@compiled
def dot(left: Array, right: Array) -> float:
    """The inner product, over the length of `left`. At these lengths BLAS would cost more."""
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total
