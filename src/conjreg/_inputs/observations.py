"""What a posterior keeps of its rows, once the rows themselves are gone."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._linalg import Array, blocks, rows_at_once
from .declared_codes import NO_CODES, DeclaredCodes

SHOWN_ROWS = 24  # So many of the first rows show how the values were rounded.
FEW_VALUES = 12  # A column with no more whole numbers than this may be codes, such as of months.

_DIGEST_MODULUS = 2**52  # Any JSON reader holds smaller whole numbers exactly.
_DROPPED_BITS = 28  # Without so many of a float's 52 bits, about seven digits are left.


class Observations(NamedTuple):
    """Counts and summaries of a fit's responses and weights. Those of further rows can be added."""

    response: str | None  # its name
    used: int  # rows with a positive weight
    ignored: int  # rows with weight 0
    mean_weight: float
    log_weight_sum: float
    mean_inverse_weight: float
    # Older saved files may lack any of the following.
    digests: Sequence[int] = ()  # a checksum of each response, whatever the order of the rows
    binary: Sequence[bool] = ()  # for each response, whether every value is 0 or 1
    weight_bound: float | None = None  # the largest weight, rounded up to a power of 2
    # By position in X, the values of each kept column that has only a few whole numbers.
    whole_values: Mapping[int, Sequence[int]] = {}
    # For each response, its distinct values if it has only one or two, and otherwise none.
    two_values: Sequence[Sequence[float]] = ()
    codes: DeclaredCodes = NO_CODES
    incomplete: int = 0  # rows left out for a missing value
    filled: int = 0  # missing values that were filled in
    classes: Sequence[str] = ()  # the levels of y that stand for 0 and 1, if it was coded

    @property
    def subject(self) -> str:
        """What is modelled, for a title: y's name and, if y has two levels, the one that is 1."""
        name = self.response or "y"
        return f"{name} = {self.classes[1]}" if self.classes else name

    @property
    def weighted(self) -> bool:
        return (self.mean_weight, self.mean_inverse_weight) != (1, 1)

    @property
    def is_binary(self) -> bool:
        """Whether y is two classes that 0 does not lie midway between, as it does for -1 and 1."""
        if self.binary and all(self.binary):
            return True
        if not self.two_values or self.used <= 2:
            return False
        return all(len(values) == 2 and sum(values) != 0 for values in self.two_values)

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
        """The record of these rows and further ones. What either lacks is left out."""
        used = self.used + more.used

        def pooled(own_mean: float, their_mean: float) -> float:
            return float(own_mean * self.used + their_mean * more.used) / used

        weight_bound = None
        if self.weight_bound and more.weight_bound:
            weight_bound = max(self.weight_bound, more.weight_bound)
        whole_values = {}
        for j in sorted(self.whole_values.keys() & more.whole_values.keys()):
            values = sorted({*self.whole_values[j], *more.whole_values[j]})
            if len(values) <= FEW_VALUES:
                whole_values[j] = values
        digests = zip(self.digests, more.digests, strict=False)
        return Observations(
            response=self.response,
            used=used,
            ignored=self.ignored + more.ignored,
            mean_weight=pooled(self.mean_weight, more.mean_weight),
            log_weight_sum=self.log_weight_sum + more.log_weight_sum,
            mean_inverse_weight=pooled(self.mean_inverse_weight, more.mean_inverse_weight),
            digests=[(a + b) % _DIGEST_MODULUS for a, b in digests],
            binary=[a and b for a, b in zip(self.binary, more.binary, strict=False)],
            weight_bound=weight_bound,
            whole_values=whole_values,
            two_values=list(map(_two_values_of_both, self.two_values, more.two_values)),
            codes=self.codes.plus(more.codes),
            incomplete=self.incomplete + more.incomplete,
            filled=self.filled + more.filled,
            classes=self.classes,
        )


def _two_values_of_both(first: Sequence[float], second: Sequence[float]) -> list[float]:
    both = sorted({*first, *second})
    return both if first and second and len(both) <= 2 else []


def observations_of(
    response: str | None, y: Array, weights: Array | None, ignored: int
) -> Observations:
    """The record of rows with positive weights, beside which `ignored` others had weight 0."""
    Y = y.reshape(len(y), -1)
    two_values = _two_values(Y)
    unweighted = Observations(
        response=response,
        used=len(y),
        ignored=ignored,
        mean_weight=1.0,
        log_weight_sum=0.0,
        mean_inverse_weight=1.0,
        digests=_digests(Y),
        binary=[bool(values) and set(values) <= {0, 1} for values in two_values],
        weight_bound=1.0,
        two_values=two_values,
    )
    if weights is None:
        return unweighted
    return unweighted._replace(
        mean_weight=float(weights.mean()),
        log_weight_sum=float(np.log(weights).sum()),
        mean_inverse_weight=float(np.mean(1 / weights)),
        weight_bound=2.0 ** math.ceil(math.log2(weights.max())),
    )


def _digests(Y: Array) -> list[int]:
    """For each column, the sum of the squares of its values' bits, read as whole numbers.

    The values are rounded first, so that a trip through a text file makes no difference.
    """
    bits = (Y + 0.0).view(np.uint64)  # Adding 0 makes a copy, and turns -0 into 0.
    bits += 2 ** (_DROPPED_BITS - 1)
    bits >>= _DROPPED_BITS
    digests: list[int] = (np.einsum("ij,ij->j", bits, bits) % _DIGEST_MODULUS).tolist()
    return digests


def _two_values(Y: Array) -> list[Sequence[float]]:
    """For each column, its distinct values if it has only one or two, and otherwise none."""
    # Three distinct values in the first rows rule most responses out.
    a, b, c = Y.take([0, 1, 2], axis=0, mode="clip")
    (candidates,) = ((a == b) | (a == c) | (b == c)).nonzero()
    found: list[Sequence[float]] = [[]] * Y.shape[1]
    for part in blocks(len(candidates), rows_at_once(len(Y))):
        some = Y[:, candidates[part]]
        low, high = some.min(axis=0), some.max(axis=0)
        for k in np.flatnonzero(((some == low) | (some == high)).all(axis=0)).tolist():
            found[candidates[part][k]] = sorted({float(low[k]), float(high[k])})
    return found
