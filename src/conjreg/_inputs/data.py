"""The rows of a fit, and what a posterior keeps of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._base import require_memory
from .._linalg import Array
from .._linalg.sources import Source
from .columns import Columns
from .declared_codes import NO_CODES, Codes, DeclaredCodes, declared
from .priors import Prior, ScaledPrior, column_keys

SHOWN_ROWS = 24  # the first few, which show how the values were rounded

_MODULUS = 2**52  # any JSON reader holds these exactly
_FEW_VALUES = 12  # a column with no more whole numbers than this may be codes, such as of months
_SAMPLED_ROWS = 4096  # the most that are searched for such codes


class Observations(NamedTuple):
    """What a posterior keeps of its rows."""

    response: str | None
    used: int  # rows with a positive weight
    ignored: int  # and with weight 0
    mean_weight: float
    log_weight_sum: float
    mean_inverse_weight: float
    digests: Sequence[int] = ()  # of each response's values, in any order; version 1 has none
    # Older files record none of the following.
    binary: Sequence[bool] = ()  # for each response, whether every value is 0 or 1
    weight_bound: float | None = None  # the largest weight, rounded up to a power of 2
    # By position in X, the values of each kept column that has only a few whole numbers.
    whole_values: Mapping[int, Sequence[int]] = {}
    # For each response, its distinct values if it has only one or two, and otherwise none.
    two_values: Sequence[Sequence[float]] = ()
    codes: DeclaredCodes = NO_CODES

    @property
    def weighted(self) -> bool:
        return (self.mean_weight, self.mean_inverse_weight) != (1, 1)

    @property
    def is_binary(self) -> bool:
        """Whether y is two classes that 0 does not lie midway between, as it does for -1 and 1."""
        are_classes = [len(each) == 2 < self.used and sum(each) != 0 for each in self.two_values]
        return any(each and all(each) for each in (self.binary, are_classes))

    @property
    def repeated_values(self) -> dict[int, Sequence[int]]:
        """Those of `whole_values` that repeat as codes do, and are not few for want of rows."""
        return {j: each for j, each in self.whole_values.items() if 2 * len(each) <= self.used}

    def of_responses(self, positions: Sequence[int]) -> "Observations":
        """The same rows, with only these responses and in this order."""
        return self._replace(
            digests=[self.digests[j] for j in positions] if self.digests else (),
            binary=[self.binary[j] for j in positions] if self.binary else (),
            two_values=[self.two_values[j] for j in positions] if self.two_values else (),
        )

    def plus(self, more: "Observations") -> "Observations":
        used = self.used + more.used

        def pooled(name: str) -> float:
            return float(getattr(self, name) * self.used + getattr(more, name) * more.used) / used

        in_both = self.whole_values.keys() & more.whole_values.keys()
        values = {j: sorted({*self.whole_values[j], *more.whole_values[j]}) for j in in_both}
        bounds = self.weight_bound, more.weight_bound
        return Observations(
            self.response,
            used,
            self.ignored + more.ignored,
            pooled("mean_weight"),
            self.log_weight_sum + more.log_weight_sum,
            pooled("mean_inverse_weight"),
            [(a + b) % _MODULUS for a, b in zip(self.digests, more.digests, strict=False)],
            [a and b for a, b in zip(self.binary, more.binary, strict=False)],
            max(filter(None, bounds)) if all(bounds) else None,
            {j: values[j] for j in sorted(values) if len(values[j]) <= _FEW_VALUES},
            list(map(_two_values_of_both, self.two_values, more.two_values)),
            self.codes.plus(more.codes),
        )


def _two_values_of_both(first: Sequence[float], second: Sequence[float]) -> list[float]:
    both = sorted({*first, *second})
    return both if first and second and len(both) <= 2 else []


@dataclass(frozen=True)
class Data:
    """The rows with positive weight. The arrays may be the caller's: never write to them."""

    X: Source  # without the intercept's column
    y: Array  # a vector or, for several responses, a column for each
    weights: Array | None
    mean: Array | None  # of X's columns, weighted, if X is a plain array
    columns: Columns
    row_labels: Sequence[Any]
    observations: Observations
    responses: Sequence[str] = ()  # their names, if there are several

    def declaring(self, na: Codes) -> "Data":
        """The same, with a record of the codes for missing values."""
        return replace(self, observations=self.observations._replace(codes=declared(na)))

    def with_whole_values(self, prior: Prior) -> "Data":
        """The same, with a record of the kept columns that have only a few whole numbers."""
        if not isinstance(prior, ScaledPrior) or prior.keep == ():
            return self
        columns, found = self.columns, {}
        kept = columns.locate(column_keys(prior.keep, "keep"), "keep")
        numeric = sorted(set(kept) - set(columns.factors))
        sample = self.X.floats(
            _spread_rows(len(self.X)), columns.starts[numeric] - columns.intercept
        )
        for j, column in zip(numeric, sample.T, strict=True):
            if not (column % 1).any() and len(values := np.unique(column)) <= _FEW_VALUES:
                found[j] = [int(value) for value in values]
        return replace(self, observations=self.observations._replace(whole_values=found))

    def design(self) -> Array:
        """H: a copy of X, behind the intercept's column."""
        job = "A float64 copy of {:,} × {:,} values".format(*self.X.shape)
        require_memory(8 * self.X.size, job, "Only the closed form can do without one.")
        return np.ascontiguousarray(self.X.design(self.columns.width))


def _spread_rows(count: int) -> slice:
    """All rows, or enough of them, at a step that cannot fall in with a short cycle of codes."""
    step = math.ceil(count / _SAMPLED_ROWS)
    while math.gcd(step, math.factorial(_FEW_VALUES)) > 1:
        step += 1
    return slice(0, count, step)


def observations_of(
    response: str | None, y: Array, weights: Array | None, ignored: int
) -> Observations:
    each = np.ones(1) if weights is None else weights
    mean, logs, inverse = map(float, (each.mean(), np.log(each).sum(), np.mean(1 / each)))
    # Only seven digits count, so that a trip through a text file does not make another response.
    Y = y.reshape(len(y), -1)
    bits = (Y + 0.0).view(np.uint64)
    bits += 2**27
    bits >>= 28
    digests = np.einsum("ij,ij->j", bits, bits) % _MODULUS
    two_values = _two_values(Y)
    binary = [bool(values) and set(values) <= {0, 1} for values in two_values]
    bound = 2.0 ** math.ceil(math.log2(each.max()))
    return Observations(
        response,
        len(y),
        ignored,
        mean,
        logs,
        inverse,
        digests.tolist(),
        binary,
        bound,
        two_values=two_values,
    )


def _two_values(Y: Array) -> list[Sequence[float]]:
    def has_only_ends(rows: Array) -> Any:
        return ((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all(axis=0)

    found: list[Sequence[float]] = [[] for _ in range(Y.shape[1])]
    for j in np.flatnonzero(has_only_ends(Y[:SHOWN_ROWS])):  # which rules most responses out
        if has_only_ends(y := Y[:, j]):
            found[j] = sorted({float(y.min()), float(y.max())})
    return found
