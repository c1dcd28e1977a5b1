"""Checking the arguments of the priors, and putting each in one standard form."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain
from numbers import Integral, Real
from typing import Any, Protocol, runtime_checkable

import numpy as np

from .._base import in_terms, option
from .._linalg import Array
from .conversion import numbers

Keys = Iterable[str | int] | str | int  # one or several columns, by name or position

_LARGEST_G = 1e100  # It leaves room to multiply by a sum of squares.


@runtime_checkable
class ContinuousDistribution(Protocol):
    """What is needed of a scipy.stats distribution that serves as τ's prior."""

    def logpdf(self, x: Any, /) -> Any: ...
    def median(self) -> Any: ...
    def support(self) -> Any: ...


def finite_numbers(given: Any, argument: str) -> Array:
    """A read-only copy of a prior's mean or precision."""
    if isinstance(given, Mapping):
        raise ValueError(
            f"{argument} cannot be a dict. Give a number for every coefficient, the "
            "intercept first: as a list, or as a pandas Series, whose names are then checked."
        )
    values = numbers(given, argument).copy()
    if not np.isfinite(values).all():
        raise ValueError(f"{argument} has missing or infinite values; give finite numbers.")
    values.flags.writeable = False
    return values


def checked_factor_count(k: object) -> object:
    if k is None or (isinstance(k, str) and k == "mml"):
        return k
    if isinstance(k, Integral) and not isinstance(k, bool) and int(k) > 0:
        return int(k)
    raise ValueError(f"k must be a number of factors, None or 'mml'; got {k!r}.")


def column_keys(given: Keys, argument: str) -> tuple[str | int, ...]:
    """One or several names or positions, as a tuple."""
    if isinstance(given, tuple) and not given:
        return ()
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(given, Iterable) and not isinstance(given, str):
        several = tuple(given)
    else:
        several = (given,)
    if set(map(type, several)) <= {str, int}:  # For many keys, this is quicker than the loop.
        return several
    keys: list[str | int] = []
    for key in several:
        if isinstance(key, bool) or not isinstance(key, str | Integral):
            raise ValueError(
                f"{argument} takes column names or integer positions; got {key!r}. "
                "For a boolean mask, pass np.flatnonzero(mask)."
            )
        keys.append(str(key) if isinstance(key, str) else int(key))
    return tuple(keys)


def checked_groups(groups: Any) -> object:
    """None, "each", or a dict from each name, as text, to a tuple of columns."""
    if groups is None or (isinstance(groups, str) and groups == "each"):
        return groups
    if not isinstance(groups, Mapping):
        raise ValueError(
            "groups must be a dict of name: columns, such as {'liver': ['ACBP', 'AOX']}, or "
            f"'each'; got a {type(groups).__name__}."
        )
    checked = {str(name): column_keys(keys, "groups") for name, keys in groups.items()}
    if len(checked) < len(groups):
        raise ValueError("Two groups have the same name, once it is made text. Rename one.")
    if empty := [name for name, keys in checked.items() if not keys]:
        raise ValueError(f"The group {empty[0]!r} has no columns. Leave it out.")
    return checked or None


def keys_in_groups(prior: object) -> list[str | int]:
    """The names and positions that any prior has in `groups`, as `checked_groups` left them."""
    groups = getattr(prior, "groups", None)
    return list(chain.from_iterable(groups.values())) if isinstance(groups, Mapping) else []


def checked_tau(tau: object) -> object:
    if tau is None or (isinstance(tau, str) and tau == "mml"):
        return tau
    if isinstance(tau, Real) and not isinstance(tau, bool):
        if not 0 <= float(tau) < math.inf:
            raise ValueError(
                f"{_as_typed('tau')} must be finite and at least 0; got {tau}. For no shrinkage, "
                f"use {in_terms('Reference()', '--reference')}."
            )
        return float(tau)
    if isinstance(tau, ContinuousDistribution):
        try:
            lowest, _ = tau.support()
        except TypeError as error:
            raise ValueError(
                "tau's prior lacks its parameters; freeze it, as in scipy.stats.gamma(2)."
            ) from error
        if np.ndim(lowest) or not lowest >= 0:
            raise ValueError(
                "tau's prior must be one valid distribution on positive numbers, but its support "
                f"starts at {lowest}. Try scipy.stats.halfcauchy() or scipy.stats.lognorm(1)."
            )
        return tau
    raise ValueError(
        f"tau must be None, a number, 'mml' or a continuous scipy.stats distribution; got {tau!r}."
    )


def checked_g(g: object) -> float | str:
    if isinstance(g, str) and g in ("hyper-g", "zellner-siow"):
        return g
    if isinstance(g, Real) and not isinstance(g, bool) and 0 < float(g) <= _LARGEST_G:
        return float(g)
    raise ValueError(
        f"{_as_typed('g')} must be 'hyper-g', 'zellner-siow' or a positive number up to "
        f"{_LARGEST_G:g}; got {g!r}."
    )


def _as_typed(name: str) -> str:
    """An argument's name as the user gave it: noise_df, or --noise-df on the command line."""
    return option(name).removesuffix("=")


def require_switch(name: str, value: object) -> None:
    if not (isinstance(value, Integral | np.bool_) and value in (True, False)):
        shown = f"the type {type(value).__name__}" if getattr(value, "ndim", 0) else repr(value)
        raise ValueError(f"{name} must be True or False; got {shown}.")


def _is_number(value: Any) -> bool:
    """Whether it is a real number, or an array of no dimensions that holds one."""
    return isinstance(value[()] if isinstance(value, np.ndarray) else value, Real)


def require_noise_prior(df: float, variance: float | None) -> None:
    df_name, variance_name = _as_typed("noise_df"), _as_typed("noise_variance")
    if not (_is_number(df) and 0 <= df < math.inf):
        raise ValueError(f"{df_name} must be finite and at least 0; got {df!r}.")
    if variance is not None and not (_is_number(variance) and 0 < variance < math.inf):
        raise ValueError(f"{variance_name} must be finite and positive; got {variance!r}.")
    if (df > 0) != (variance is not None):
        raise ValueError(
            f"Give both {df_name} and {variance_name}, or neither: {variance_name} is a guess at "
            f"sigma squared, and {df_name} is how many observations that guess is worth."
        )
