"""Draws from any sampler, as arrays in the posterior's order."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base import counted, in_terms, listing, repeats
from .._inputs import numbers
from .._linalg import Array, Mask

DIVERGENCE_FLAGS = ("diverging", "divergent__")  # ArviZ's name and Stan's


class Draws(NamedTuple):
    """Draws in the posterior's order. The arrays may be the caller's: never write to them."""

    beta: Array  # (chain, draw, coefficient)
    phi: Array  # (chain, draw)
    tau: Array | None  # None if τ is fixed

    def scalars(self) -> dict[str, Array]:
        """Return the draws of φ, and of τ if it varies, by name."""
        return {"phi": self.phi} if self.tau is None else {"phi": self.phi, "tau": self.tau}


class Labelled(NamedTuple):
    """Draws of beta with the coefficients' names, where xarray may be absent."""

    values: Array
    columns: list[str]


def as_draws(source: Any, names: Sequence[str], with_tau: bool) -> Draws:
    """Check the user's draws, and arrange them by chain, draw and the coefficients' `names`.

    `with_tau` says whether the posterior integrates τ out, so that the draws must have it.
    """
    variables = _variables(source)
    noise = "sigma" if "phi" not in variables and "sigma" in variables else "phi"
    needed = ["beta", noise, "tau"] if with_tau else ["beta", noise]
    for name in needed:
        if name not in variables:
            raise ValueError(
                f"The draws have no {name!r}, only {listing(variables, 10) or 'nothing'}. They "
                "need 'beta', 'phi' or 'sigma', and 'tau' if the posterior integrates it out."
            )
    axes = _sampling_axes(variables[noise])
    phi = _values(variables[noise], noise, axes)
    if phi.ndim not in (1, 2):
        raise ValueError(f"{noise} must have the shape (chain, draw); got {phi.shape}.")
    shape = phi.shape

    def chains(name: str, trailing: int = 0) -> Array:
        """Read a variable with the axes (chain, draw), and `trailing` more after those."""
        values = _values(variables[name], name, axes)
        if values.shape[: len(shape)] != shape or values.ndim > len(shape) + trailing:
            raise ValueError(
                f"{name} has the shape {values.shape}, but {noise} has {shape}. The axes must be "
                "(chain, draw), and for beta (chain, draw, coefficient)."
            )
        values = values[..., None] if values.ndim < len(shape) + trailing else values
        return values[None] if len(shape) == 1 else values

    beta = chains("beta", trailing=1)
    labels = _labels(variables["beta"], axes)
    if "intercept" in variables and names[0] == "intercept" and beta.shape[2] == len(names) - 1:
        beta = np.concatenate([chains("intercept")[..., None], beta], axis=2)
        if labels:
            labels = ["intercept", *labels]
    if noise == "sigma":
        with np.errstate(divide="ignore", over="ignore"):
            phi = np.copysign(1 / phi**2, phi)  # a negative σ stays impossible
    return Draws(
        beta=_in_order(beta, labels, names),
        phi=np.atleast_2d(phi),
        tau=chains("tau") if with_tau else None,
    )


def unused_tau(source: Any) -> Array:
    """Return the values of any variable "tau", for a fit that fixes τ and does not need them."""
    values = np.ravel(_variables(source).get("tau", []))
    return values.astype(np.float64) if values.dtype.kind in "iuf" else np.empty(0)


def divergences(source: Any) -> Mask:
    """Say whether each transition diverged. The mask is empty if the sampler does not say."""
    groups = [_variables(source)]
    if "sample_stats" in source:
        groups.append(source["sample_stats"])
    flags = [group[name] for group in groups for name in DIVERGENCE_FLAGS if name in group]
    return np.ravel(flags[0]) == 1 if flags else np.zeros(0, dtype=bool)


def _variables(source: Any) -> Mapping[str, Any]:
    """Find the mapping from variables' names to their draws."""
    if isinstance(source, Mapping) and "posterior" in source:
        source = source["posterior"]
    if not isinstance(source, Mapping):
        raise ValueError(
            "draws must be ArviZ or xarray data, or a dict of arrays such as "
            f"{{'beta': ..., 'phi': ...}}; got {type(source).__name__}."
        )
    variables: Mapping[str, Any] = getattr(source, "data_vars", source)
    return variables


def _sampling_axes(noise: Any) -> list[str]:
    """The dimensions that count draws, whatever their names, are those of φ. Chains come first."""
    axes = getattr(noise, "dims", ())
    return sorted(axes, key=lambda axis: (axis != "chain", axis == "draw"))


def _values(variable: Any, name: str, sampling_axes: Sequence[str]) -> Array:
    """Convert a variable to an array, with the axes that count draws first if they have names."""
    if isinstance(variable, Labelled):
        return variable.values
    if not hasattr(variable, "dims"):
        return numbers(variable, name)
    variable = variable.transpose(*sampling_axes, ..., missing_dims="ignore")
    values = numbers(variable, name)
    stacked = all(
        axis in variable.coords and variable[axis].dims == variable.dims[:1]
        for axis in ("chain", "draw")
    )
    return _unstacked(values, variable["chain"].data, variable["draw"].data) if stacked else values


def _unstacked(values: Array, chain: Array, draw: Array) -> Array:
    """Separate the chains of draws that lie along one dimension, as those of `arviz.extract` do.

    Chains of unequal lengths are left end to end, and count as one.
    """
    values = values[np.lexsort((draw, chain))]
    lengths = np.unique(chain, return_counts=True)[1]
    if len(set(lengths)) != 1 or len(np.unique(draw)) != lengths[0]:
        return values
    return values.reshape(len(lengths), lengths[0], *values.shape[1:])


def _labels(beta: Any, sampling_axes: Sequence[str]) -> list[str] | None:
    """Read the coefficients' names from xarray or pandas. Integers are not taken as names."""
    labels = getattr(beta, "columns", None)
    if hasattr(beta, "dims"):
        axes = [axis for axis in beta.dims if axis not in sampling_axes]
        labels = beta.indexes.get(axes[0]) if axes else None
    if labels is None or all(isinstance(label, int | np.integer) for label in labels):
        return None
    return [label.decode() if isinstance(label, bytes) else str(label) for label in labels]


def _in_order(beta: Array, labels: list[str] | None, names: Sequence[str]) -> Array:
    """Put the coefficients in the order of `names`. Without labels they must be in it already."""
    if labels is None:
        if beta.shape[2] != len(names):
            raise ValueError(
                f"beta has {counted(beta.shape[2], 'coefficient')}, but the posterior has "
                f"{len(names):,}: {listing(names)}. Give them in that order, on the last axis. "
                "The intercept may be a variable of its own"
                + in_terms(", named 'intercept'.", ": give --rename OLD=intercept.")
            )
        return beta
    if labels == names:
        return beta
    where = {label: j for j, label in enumerate(labels)}
    known = set(names)
    differences = {
        "lacks": [name for name in names if name not in where],
        "has the unknown": [label for label in labels if label not in known],
        "repeats": repeats(labels),
    }
    found = [f"{verb} {listing(which)}" for verb, which in differences.items() if which]
    if found:
        raise ValueError(
            f"beta is matched to the posterior by name, but {', and '.join(found)}. Label it "
            "with post.names, or give plain arrays in that order."
        )
    return beta.take([where[name] for name in names], axis=2)
