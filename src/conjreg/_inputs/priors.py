"""The priors, as users state them. In each, φ ~ Gamma(shape a/2, rate b/2) with a = noise_df and
b = noise_df × noise_variance; the default a = b = 0 is p(φ) ∝ 1/φ."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from .._base import in_terms, option
from .conversion import numbers
from .labelled import labelled

Keys = Iterable[str | int] | str | int  # one or several columns, by name or position


@runtime_checkable
class ContinuousDistribution(Protocol):
    """What is needed of a scipy.stats distribution that serves as τ's prior."""

    def logpdf(self, x: Any, /) -> Any: ...
    def median(self) -> Any: ...
    def support(self) -> Any: ...


@dataclass(frozen=True)
class Shrinkage:
    """Shrink the coefficients towards zero: β_j | φ, τ ~ N(0, τ / (c_j φ)).

    The intercept and the kept columns have flat priors.

    Parameters
    ----------
    tau : None integrates τ out, with a uniform prior on the signal share. A number fixes it
        (1/τ is the ridge penalty); "mml" fixes it where the evidence is highest; a frozen
        scipy.stats distribution is its prior.
    keep : names or positions of X's columns that are not shrunk.
    groups : {name: columns}, or "each" for a group per column. Group g has τ_g = τ r_g; the
        ratios r are estimated, and the result is conditional on them. A column in several groups
        has the mean of their τ_g, and those in none form the group "other".
    standardize : c_j is column j's variance if true, and 1 if not. Results are in the columns'
        own units either way.
    noise_df, noise_variance : the weight, in observations, of a prior guess at σ², and that
        guess. Give both or neither.

    >>> Shrinkage(keep="sex").keep
    ('sex',)
    """

    tau: float | Literal["mml"] | ContinuousDistribution | None = None
    keep: Keys = ()
    groups: Mapping[str, Keys] | Literal["each"] | None = field(default=None, hash=False)
    _: KW_ONLY
    standardize: bool = True
    noise_df: float = 0
    noise_variance: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "tau", _checked_tau(self.tau))
        object.__setattr__(self, "keep", column_keys(self.keep, "keep"))
        object.__setattr__(self, "groups", _checked_groups(self.groups))
        _require_switch("standardize", self.standardize)
        _check_noise_prior(self.noise_df, self.noise_variance)


@dataclass(frozen=True)
class Factors:
    """Regress on principal components of the columns that are not kept, and map back to X.

    Each factor's coefficient has the prior N(0, τ/φ). With all of them, this is `Shrinkage`.

    Parameters
    ----------
    k : how many, from the largest down. None takes all; "mml" the number of highest evidence.
    tau : as in `Shrinkage`, or `math.inf` for flat priors: principal-component regression.
    per_factor : whether each has its own τ, estimated as those of `Shrinkage`'s groups are.
    keep, standardize, noise_df, noise_variance : as in `Shrinkage`.
    """

    k: int | Literal["mml"] | None = None
    tau: float | Literal["mml"] | ContinuousDistribution | None = None
    keep: Keys = ()
    _: KW_ONLY
    per_factor: bool = False
    standardize: bool = True
    noise_df: float = 0
    noise_variance: float | None = None

    def __post_init__(self) -> None:
        _require_switch("per_factor", self.per_factor)
        _require_switch("standardize", self.standardize)
        if isinstance(self.k, Integral) and not isinstance(self.k, bool) and int(self.k) > 0:
            object.__setattr__(self, "k", int(self.k))
        elif not (self.k is None or (isinstance(self.k, str) and self.k == "mml")):
            raise ValueError(f"k must be a number of factors, None or 'mml'; got {self.k!r}.")
        if not (isinstance(self.tau, float) and self.tau == math.inf):
            object.__setattr__(self, "tau", _checked_tau(self.tau))
        elif self.k == "mml" or self.per_factor:
            raise ValueError(
                "With flat priors there is no tau for each factor, and no evidence to choose k by. "
                "Give a number for k, or let tau be learned."
            )
        object.__setattr__(self, "keep", column_keys(self.keep, "keep"))
        _check_noise_prior(self.noise_df, self.noise_variance)


@dataclass(frozen=True, eq=False)
class NormalGamma:
    """The conjugate prior in full: β | φ ~ N(mean, precision⁻¹ / φ).

    Parameters
    ----------
    precision : C, as a diagonal or a positive semi-definite matrix, in the order of
        `Posterior.names` (the intercept first) and the columns' own units. Vague is small, and
        zero is flat.
    mean : one number, or one for each coefficient.
    noise_df, noise_variance : as in `Shrinkage`.
    """

    precision: ArrayLike
    mean: ArrayLike = 0
    noise_df: float = 0
    noise_variance: float | None = None
    _labels: list[list[Any]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("precision", "mean"):
            # A pandas object's names are kept, so that `fit` can refuse another order.
            given = labelled(getattr(self, name))
            axes = getattr(given, "axes", [])
            self._labels.extend(list(axis) for axis in axes if axis.dtype.kind != "i")
            values = _prior_numbers(given, name)
            if not np.isfinite(values).all():
                raise ValueError(
                    f"NormalGamma's {name} has missing or infinite values; give finite numbers."
                )
            values.flags.writeable = False
            object.__setattr__(self, name, values)
        _check_noise_prior(self.noise_df, self.noise_variance)


@dataclass(frozen=True)
class Reference:
    """p(β, φ) ∝ 1/φ: least squares with its t intervals. Needs more rows than coefficients."""

    noise_df: ClassVar[float] = 0
    noise_variance: ClassVar[None] = None


ScaledPrior = Shrinkage | Factors  # those with a τ
Prior = ScaledPrior | NormalGamma | Reference


def _prior_numbers(given: Any, name: str) -> Any:
    if isinstance(given, Mapping):
        raise ValueError(
            f"NormalGamma's {name} cannot be a dict. Give a number for every coefficient, the "
            "intercept first: as a list, or as a pandas Series, whose names are then checked."
        )
    return numbers(given, f"NormalGamma's {name}").copy()


def column_keys(given: Keys, argument: str) -> tuple[str | int, ...]:
    """One or several names or positions, as a tuple."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    several = (
        tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    )
    if set(map(type, several)) <= {str, int}:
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


def _checked_groups(groups: Any) -> object:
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


def _checked_tau(tau: object) -> object:
    if tau is None or (isinstance(tau, str) and tau == "mml"):
        return tau
    if isinstance(tau, Real) and not isinstance(tau, bool):
        if not 0 <= float(tau) < math.inf:
            raise ValueError(
                f"{_argument('tau')} must be finite and at least 0; got {tau}. For no shrinkage, "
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


def _argument(name: str) -> str:
    return option(name).removesuffix("=")


def _require_switch(name: str, value: object) -> None:
    if not (isinstance(value, Integral | np.bool_) and value in (True, False)):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def _is_number(value: Any) -> bool:
    return isinstance(value[()] if isinstance(value, np.ndarray) else value, Real)


def _check_noise_prior(df: float, variance: float | None) -> None:
    df_name, variance_name = _argument("noise_df"), _argument("noise_variance")
    if not (_is_number(df) and 0 <= df < math.inf):
        raise ValueError(f"{df_name} must be finite and at least 0; got {df!r}.")
    if variance is not None and not (_is_number(variance) and 0 < variance < math.inf):
        raise ValueError(f"{variance_name} must be finite and positive; got {variance!r}.")
    if (df > 0) != (variance is not None):
        raise ValueError(
            f"Give both {df_name} and {variance_name}, or neither: {variance_name} is a guess at "
            f"sigma squared, and {df_name} is how many observations that guess is worth."
        )


DEFAULT_PRIOR = Shrinkage()
