"""Add the observed y to a model, and check what a user's functions add to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from conjreg._base import listing
from conjreg._linalg import Array

# Given each row's mean and σ, it returns the distribution of y.
Likelihood = Callable[[Any, Any], Any]

NOT_A_DISTRIBUTION = (
    "likelihood must return a distribution without a name, with a value for each row, as in: "
    "return pm.Laplace.dist(mean, sigma)"
)
_RESERVED = ("beta", "phi", "sigma", "y", "chain", "draw")


def observe(likelihood: Likelihood | None, mean: Any, sigma: Any, y: Array, **layout: Any) -> None:
    """Add the observed `y` to the model."""
    distribution: Any = None
    if not isinstance(likelihood, type):  # a class such as pm.Laplace is refused below
        with refuse_reserved_names():
            distribution = (likelihood or pm.Normal.dist)(mean, sigma)
    is_tensor = isinstance(distribution, pt.TensorVariable)
    if not is_tensor or distribution.name or distribution.ndim != 1:
        raise ValueError(NOT_A_DISTRIBUTION)
    if not distribution.dtype.startswith("float"):
        raise ValueError(
            "likelihood returned a discrete distribution, but these are linear models for a "
            "continuous y. Transform counts, as with a square root, and use a continuous one."
        )
    pm.modelcontext(None).register_rv(distribution, "y", observed=y, **layout)


@contextmanager
def refuse_reserved_names() -> Iterator[None]:
    """Explain a clash between the model's names and those that a user's function adds."""
    model = pm.modelcontext(None)
    before = set(model.named_vars)
    advice = "Give yours another name, such as 'effect' or 'scale'."
    try:
        yield
    except ValueError as error:
        clashes = [f"name {name} already exists" for name in before] + ["existing dimension name"]
        if not any(clash in str(error) for clash in clashes):
            raise
        raise ValueError(f"{error} {advice}") from None
    added = set(model.named_vars) - before
    if taken := added.intersection(_RESERVED):
        raise ValueError(f"The results already have {listing(sorted(taken))}. {advice}")
