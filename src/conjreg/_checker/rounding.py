"""Whether the rounding of stored draws could explain why they fail.

Where coefficients are nearly collinear, some combination of them is known far better than any one,
and six digits can be too few. To tell that from a bug, exact draws are tested twice: as they are,
and rounded as the user's were. A failure is excused only if rounding does as much to those.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from .._base import counted
from .._linalg import EPS, Array, Mask
from .draws import Draws
from .tests import INDEX

_VALUES_INSPECTED = 2000
_FEWEST_DISTINCT = 5  # a few round numbers are a stuck chain, and tell nothing of the format
_MOST_DIGITS = 14  # with more, float64's own rounding would pass for the format's
_FLOAT32_BITS = 24
_FLOAT_NAMES = {8: "bfloat16", 11: "float16", _FLOAT32_BITS: "float32"}  # by significant bits
_SAME_VALUE = 8 * EPS  # the relative error that rounding a value again may add
_FINEST_STEP = 100 * EPS  # any float64 would seem to fit a format with finer relative steps
# Rounding's effect is measured on one set of exact draws, so up to twice that is allowed.
_MARGIN = 2
_NEAR_ZERO = 0.25  # of a step: midway among the positive values that are rounded to 0


class Format(NamedTuple):
    """How many digits of a number are stored."""

    digits: int
    unit: Literal["significant digit", "bit", "decimal place"]

    def step(self, values: Array) -> Array:
        """The distance from each value to the next one that can be stored."""
        if self.unit == "decimal place":
            return np.full(values.shape, 10.0**-self.digits)
        sizes = np.where(values == 0, 1.0, np.abs(values))
        if self.unit == "bit":
            return np.asarray(2.0 ** (np.floor(np.log2(sizes)) + 1 - self.digits))
        return np.asarray(10.0 ** (np.floor(np.log10(sizes)) + 1 - self.digits))

    def rounded(self, values: Array) -> Array:
        step = self.step(values)
        return np.asarray(np.round(values / step) * step)

    def __str__(self) -> str:
        if self.unit == "bit":
            return _FLOAT_NAMES[self.digits]
        return counted(self.digits, self.unit)


def format_of(values: Array) -> Format | None:
    """The coarsest format that holds these values, or None if they have float64's precision."""
    sample = values.flat[np.random.default_rng(0).integers(values.size, size=_VALUES_INSPECTED)]
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if len(np.unique(sample)) < _FEWEST_DISTINCT:
        return None
    candidates = [Format(count, "significant digit") for count in range(1, _MOST_DIGITS + 1)]
    candidates += [Format(count, "bit") for count in _FLOAT_NAMES]
    candidates += [Format(count, "decimal place") for count in range(_MOST_DIGITS + 1)]
    fitting = [form for form in candidates if _equal(form.rounded(sample), sample)]
    # Text holds a float32 as the shortest decimal that identifies it.
    if _equal(sample.astype(np.float32).astype(str).astype(np.float64), sample):
        fitting.append(Format(_FLOAT32_BITS, "bit"))
    coarse = [form for form in fitting if (form.step(sample) > _FINEST_STEP * abs(sample)).any()]
    return max(coarse, key=lambda form: np.log(form.step(sample)).mean(), default=None)


def _equal(first: Array, second: Array) -> bool:
    return np.allclose(first, second, rtol=_SAME_VALUE, atol=0)


def formats_of(draws: Draws) -> dict[str, Format]:
    """The format of each variable that is rounded. The noise may have been stored as σ."""
    of_beta = format_of(draws.beta)
    scales = {"sigma": draws.phi**-0.5} | draws.scalars()
    formats = {name: _format_of_scale(values, of_beta) for name, values in scales.items()}
    return {name: form for name, form in ({"beta": of_beta} | formats).items() if form}


def _format_of_scale(values: Array, of_beta: Format | None) -> Format | None:
    """Find the format of φ, σ or τ. If its values are too few to show one, try that of β."""
    # The smallest value may be one that `with_zeros_restored` put in.
    if form := format_of(np.where(values == values.min(), 0, values)):
        return form
    if of_beta is None or of_beta.unit != "decimal place":
        return None
    stored = np.where(np.isclose(values, _NEAR_ZERO * of_beta.step(values), atol=0), 0, values)
    return of_beta if _equal(of_beta.rounded(stored), stored) else None


def rounded_like(exact: Draws, formats: dict[str, Format]) -> Draws:
    """Round exact draws to the `formats` in which the user's were stored."""

    def stored(name: str, values: Array) -> Array:
        if name not in formats:
            return values
        rounded = formats[name].rounded(values)
        return rounded if name == "beta" else _restored(rounded, formats[name])

    phi = stored("phi", stored("sigma", exact.phi**-0.5) ** -2.0)
    tau = None if exact.tau is None else stored("tau", exact.tau)
    return Draws(stored("beta", exact.beta), phi, tau)


@np.errstate(all="ignore")  # impossible values are reported later
def with_zeros_restored(draws: Draws) -> Draws:
    """Replace a φ, σ or τ that was rounded to 0.000, and would seem impossible, by a small one."""

    def restored(values: Array) -> Array:
        if values.all():
            return values
        return _restored(values, _format_of_scale(values, format_of(draws.beta)))

    phi = restored(draws.phi)
    if np.isposinf(phi).any():
        phi = restored(phi**-0.5) ** -2.0
    return draws._replace(phi=phi, tau=None if draws.tau is None else restored(draws.tau))


def _restored(values: Array, form: Format | None) -> Array:
    """Replace zeros by a fraction of the step, in a format that can round a value to zero."""
    if form is None or form.unit != "decimal place":
        return values
    return np.where(values == 0, _NEAR_ZERO * form.step(values), values)


def explained(tests: pd.DataFrame, exact: pd.DataFrame, rounded: pd.DataFrame) -> Mask:
    """For each of the user's tests, whether its result is what rounding alone might give.

    `exact` and `rounded` are the tests of the same exact draws, before and after rounding.
    """
    own = tests.set_index(INDEX)
    before = exact.set_index(INDEX)
    after = rounded.set_index(INDEX)
    effect = after["series_mean"] - before["series_mean"].reindex(after.index)

    # Take from each series' mean as much as rounding could have put there, and test the rest.
    reach = _MARGIN * effect.reindex(own.index)
    from_rounding = own["series_mean"].clip(np.minimum(reach, 0), np.maximum(reach, 0))
    unexplained_z = own["z"] * (1 - from_rounding / own["series_mean"])
    within_chance = unexplained_z.abs() < own["critical_z"]
    # The series are made of ranks, which cannot tell a large error from a huge one.
    allowed = _MARGIN * after["error"].abs().reindex(own.index) + own["detectable"]
    excused = (within_chance & (own["error"].abs() <= allowed)).to_numpy(copy=True)

    # An extreme draw is excused if rounding could have thrown an exact draw about as far.
    disturbed = effect.abs() > after["standard_error"]
    for i in np.flatnonzero(tests["statistic"] == "extreme").tolist():
        test = tests.iloc[i]
        errors = after["error"].loc[test["quantity"]]
        farthest = abs(errors.get("extreme", 0))
        if disturbed.loc[test["quantity"]].any():
            # An extreme draw's `detectable` is the most sds that chance allows.
            by_chance = test["detectable"] * (1 + max(errors["sd"], 0))
            farthest = max(farthest, abs(errors["mean"]) + by_chance)
        excused[i] = abs(test["error"]) <= _MARGIN * farthest
    return excused


def finding(formats: dict[str, Format]) -> str:
    """Say how the draws are rounded, and what to do about it."""
    names: dict[Format, list[str]] = {}
    for name, form in formats.items():
        names.setdefault(form, []).append(name)
    how = "; ".join(f"{', '.join(which)} to {form}" for form, which in names.items())
    return (
        f"The draws are rounded ({how}). That is too coarse for this posterior: exact draws fail "
        "in the same way when so rounded, and those failures are not counted. Keep the draws as "
        "float64 with all their digits (in CmdStan, sig_figs=17), or centre X and y."
    )
