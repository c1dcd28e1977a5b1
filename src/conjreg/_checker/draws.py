"""Draws from any sampler, as arrays in the posterior's order."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base import counted, in_terms, listing, repeats
from .._inputs import numbers
from .._linalg import Array, Mask
from .._results import Posterior
from .dependence import Dependence, Families, of_chains
from .variables import Labelled, require_equal_lengths

_IDENTIFYING_COEFFICIENTS = 4  # φ and this many coefficients tell one draw from another


class Particles(NamedTuple):
    """What weighted draws have besides their values."""

    families: Families
    distinct_weight: Array  # of each distinct draw, with all its copies
    given_count: int  # of draws, before those of no weight were dropped
    may_hide_relatives: bool


class Draws(NamedTuple):
    """Draws in the posterior's order. The arrays may be the caller's: never write to them."""

    beta: Array  # (chain, draw, coefficient)
    phi: Array  # (chain, draw)
    tau: Array | None  # None if τ is fixed
    particles: Particles | None = None  # None for Markov chains

    @staticmethod
    def exact(post: Posterior, shape: tuple[int, ...], rng: int | np.random.Generator) -> "Draws":
        """Draw from the posterior itself, in the `shape` (chain, draw)."""
        flat = post.sample(shape[0] * shape[1], rng)
        chains = {name: values.reshape(*shape, *values.shape[1:]) for name, values in flat.items()}
        return as_draws(chains, post.names, post._conjugate.integrates_tau)

    def scalars(self) -> dict[str, Array]:
        """Return the draws of φ, and of τ if it varies, by name."""
        return {"phi": self.phi} if self.tau is None else {"phi": self.phi, "tau": self.tau}

    def dependence(self) -> Dependence:
        return of_chains(*self.phi.shape) if self.particles is None else self.particles.families

    def fingerprints(self) -> Array:
        """Return a few values of each draw, which only its copies share."""
        some = np.dstack([self.phi, self.beta[..., :_IDENTIFYING_COEFFICIENTS]])
        return some.reshape(self.phi.size, -1)


def as_draws(variables: Mapping[str, Any], names: Sequence[str], with_tau: bool) -> Draws:
    """Check the user's draws, and arrange them by chain, draw and the coefficients' `names`.

    `with_tau` says whether the posterior integrates τ out, so that the draws have it.
    """
    noise = _noise_name(variables)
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


def for_each_draw(variables: Mapping[str, Any], name: str) -> Array | None:
    """Read a variable that has one value for each draw, or one for all, if it is there."""
    if name not in variables:
        return None
    noise = _noise_name(variables)
    axes = _sampling_axes(variables[noise])
    values = _values(variables[name], name, axes)
    shape = _values(variables[noise], noise, axes).shape
    if values.shape not in ((), shape):
        raise ValueError(
            f"{name} has the shape {values.shape}, but {noise} has {shape}. Give one value for "
            "each draw."
        )
    return np.broadcast_to(values, shape)


def unused_tau(variables: Mapping[str, Any]) -> Array:
    """Return the values of any variable "tau", for a fit that fixes τ and does not need them."""
    tau = variables.get("tau", [])
    values = np.ravel(tau.values if isinstance(tau, Labelled) else tau)
    return values.astype(np.float64) if values.dtype.kind in "iuf" else np.empty(0)


def divergences(variables: Mapping[str, Any]) -> Mask:
    """Say whether each transition diverged. The mask is empty if the sampler does not say."""
    return np.asarray(np.ravel(variables.get("diverging", [])) == 1)


def as_chains(values: Any, name: str) -> Array:
    """Convert draws to an array. They may be a list of chains, if those are of one length."""
    if isinstance(values, list | tuple):
        chains = [each for each in values if isinstance(each, list) or np.ndim(each)]
        require_equal_lengths([len(chain) for chain in chains])
    return numbers(values, name)


def _noise_name(variables: Mapping[str, Any]) -> str:
    return "phi" if "phi" in variables else "sigma"


def _sampling_axes(noise: Any) -> list[str]:
    """The dimensions that count draws, whatever their names, are those of φ. Chains come first."""
    axes = getattr(noise, "dims", ())
    return sorted(axes, key=lambda axis: (axis != "chain", axis == "draw"))


def _values(variable: Any, name: str, sampling_axes: Sequence[str]) -> Array:
    """Convert a variable to an array, with the axes that count draws first if they have names."""
    if isinstance(variable, Labelled):
        return variable.values
    if not hasattr(variable, "dims"):
        return as_chains(variable, name)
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
