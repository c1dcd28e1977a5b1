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
# The same, given each row's linear predictor.
Family = Callable[[Any], Any]

NOT_A_DISTRIBUTION = (
    "likelihood must return a distribution without a name, with a value for each row, as in: "
    "return pm.Laplace.dist(mean, sigma)"
)
_A_FAMILY = "as in: def family(eta): return pm.Poisson.dist(pm.math.exp(eta))"
NOT_A_FAMILY = (
    f"family must return a distribution without a name, with a value for each row, {_A_FAMILY}"
)
_RESERVED = ("beta", "phi", "sigma", "y", "chain", "draw")


def observe(likelihood: Likelihood | None, mean: Any, sigma: Any, y: Array, **layout: Any) -> None:
    """Add the observed `y` to the model, given each row's mean and σ."""
    distribution = _distribution(likelihood or pm.Normal.dist, (mean, sigma), NOT_A_DISTRIBUTION)
    if is_discrete(distribution):
        raise ValueError(
            "likelihood returned a discrete distribution, but it must be continuous. For counts "
            f"and classes, give the function family in its place, {_A_FAMILY}"
        )
    pm.modelcontext(None).register_rv(distribution, "y", observed=y, **layout)


def observe_family(family: Family, eta: Any, y: Array, **layout: Any) -> None:
    """Add the observed `y` to the model, given each row's linear predictor."""
    distribution = _distribution(family, (eta,), NOT_A_FAMILY)
    if is_discrete(distribution) and (y % 1).any():  # PyMC would round y without a word
        raise ValueError(
            f"family returned a discrete distribution, but y has the value {y[y % 1 > 0][0]:g}. "
            "Give whole numbers, or a continuous distribution."
        )
    pm.modelcontext(None).register_rv(distribution, "y", observed=y, **layout)


def is_discrete(variable: Any) -> bool:
    return not variable.dtype.startswith("float")


def _distribution(function: Callable[..., Any], arguments: tuple[Any, ...], fault: str) -> Any:
    """Call the user's function, and refuse all but a distribution with a value for each row."""
    distribution: Any = None
    if not isinstance(function, type):  # a class such as pm.Laplace is refused below
        with refuse_reserved_names():
            distribution = function(*arguments)
    is_tensor = isinstance(distribution, pt.TensorVariable)
    if not is_tensor or distribution.name or distribution.ndim != 1:
        raise ValueError(fault)
    return distribution


@contextmanager
def refuse_reserved_names() -> Iterator[None]:
    """Explain a clash between the model's names and those that a user's function adds."""
    model = pm.modelcontext(None)
    before = set(model.named_vars)
    advice = "Give your variable another name, such as 'effect' or 'scale'."
    try:
        yield
    except ValueError as error:
        clashes = [f"name {name} already exists" for name in before] + ["existing dimension name"]
        if not any(clash in str(error) for clash in clashes):
            raise
        raise ValueError(f"{error} {advice}") from None
    added = set(model.named_vars) - before
    if taken := added.intersection(_RESERVED):
        raise ValueError(f"The results use the name {listing(sorted(taken))}. {advice}")
