"""Draws from any sampler, as arrays in the posterior's order."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arguments import numbers
from .._linalg import Array
from .._wording import counted, listing, repeats


class Draws(NamedTuple):
    """The arrays may be the caller's: never write to them."""

    beta: Array  # (chain, draw, coefficient)
    phi: Array  # (chain, draw)
    tau: Array | None  # None if τ is fixed

    def scalars(self) -> dict[str, Array]:
        return {"phi": self.phi} if self.tau is None else {"phi": self.phi, "tau": self.tau}


class Labelled(NamedTuple):
    """Draws of beta with the coefficients' names, where xarray may be absent."""

    values: Array
    columns: list[str]


def as_draws(source: Any, names: Sequence[str], with_tau: bool) -> Draws:
    variables = _variables(source)
    noise = "sigma" if "phi" not in variables and "sigma" in variables else "phi"
    for name in ("beta", noise, "tau")[: 2 + with_tau]:
        if name not in variables:
            raise ValueError(
                f"The draws have no {name!r}, only {listing(variables, 10) or 'nothing'}. They "
                "need 'beta', 'phi' or 'sigma', and 'tau' if the posterior integrates it out."
            )
    phi = _values(variables[noise], noise)
    if phi.ndim not in (1, 2):
        raise ValueError(f"{noise} must have the shape (chain, draw); got {phi.shape}.")
    shape = phi.shape

    def chains(name: str, trailing: int = 0) -> Array:
        values = _values(variables[name], name)
        if values.shape[: len(shape)] != shape or values.ndim > len(shape) + trailing:
            raise ValueError(
                f"{name} has the shape {values.shape}, but {noise} has {shape}. The axes must be "
                "(chain, draw), and for beta (chain, draw, coefficient)."
            )
        values = values[..., None] if values.ndim < len(shape) + trailing else values
        return values[None] if len(shape) == 1 else values

    beta, labels = chains("beta", trailing=1), _labels(variables["beta"])
    if "intercept" in variables and names[0] == "intercept" and beta.shape[2] == len(names) - 1:
        beta = np.concatenate([chains("intercept")[..., None], beta], axis=2)
        labels = labels and ["intercept", *labels]
    if noise == "sigma":
        with np.errstate(divide="ignore", over="ignore"):
            phi = np.copysign(1 / phi**2, phi)  # a negative σ stays impossible
    return Draws(
        _in_order(beta, labels, names), np.atleast_2d(phi), chains("tau") if with_tau else None
    )


def _variables(source: Any) -> Mapping[str, Any]:
    if isinstance(source, Mapping) and "posterior" in source:
        source = source["posterior"]
    if not isinstance(source, Mapping):
        raise ValueError(
            "draws must be ArviZ or xarray data, or a dict of arrays such as "
            f"{{'beta': ..., 'phi': ...}}; got {type(source).__name__}."
        )
    variables: Mapping[str, Any] = getattr(source, "data_vars", source)
    return variables


def _values(variable: Any, name: str) -> Array:
    if isinstance(variable, Labelled):
        return variable.values
    if hasattr(variable, "dims"):
        if "sample" in variable.indexes:  # from arviz.extract; a subset counts as one chain
            variable = variable.sortby(["chain", "draw"]).transpose("sample", ...)
            chains, draws = (len(set(variable[axis].data)) for axis in ("chain", "draw"))
            if variable.sizes["sample"] == chains * draws:
                variable = variable.unstack("sample")
        variable = variable.transpose("chain", "draw", ..., missing_dims="ignore")
    return numbers(variable, name)


def _labels(beta: Any) -> list[str] | None:
    """The coefficients' names in an xarray array or a data frame, unless they only count."""
    labels = getattr(beta, "columns", None)
    if hasattr(beta, "dims"):
        axes = [axis for axis in beta.dims if axis not in ("chain", "draw", "sample")]
        labels = beta.indexes.get(axes[0]) if axes else None
    if labels is None or all(isinstance(label, int | np.integer) for label in labels):
        return None
    return [label.decode() if isinstance(label, bytes) else str(label) for label in labels]


def _in_order(beta: Array, labels: list[str] | None, names: Sequence[str]) -> Array:
    if labels is None:
        if beta.shape[2] != len(names):
            raise ValueError(
                f"beta has {counted(beta.shape[2], 'coefficient')}, but the posterior has "
                f"{len(names):,}: {listing(names)}. Give them in that order, on the last axis. "
                "The intercept may be a variable named 'intercept' (--rename OLD=intercept)."
            )
        return beta
    if labels == names:
        return beta
    where, known = {label: j for j, label in enumerate(labels)}, set(names)
    differences = {
        "lacks": [name for name in names if name not in where],
        "has the unknown": [label for label in labels if label not in known],
        "repeats": repeats(labels),
    }
    if found := [f"{verb} {listing(which)}" for verb, which in differences.items() if which]:
        raise ValueError(
            f"beta is matched to the posterior by name, but {', and '.join(found)}. Label it "
            "with post.names, or give plain arrays in that order."
        )
    return beta.take([where[name] for name in names], axis=2)
