"""When a number such as -9 stands for a missing value: the rule, on a tally of the values.

Tallies add, so that data that come in parts are judged as if they had come whole.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._linalg import Array, Mask

# These are often real values too, and are taken to be so where they are common.
EVERYDAY_CODES = (-1.0, 9.0, 99.0, 99.9, 99.99, float(np.float32(99.9)), float(np.float32(99.99)))
COMMON_SHARE = 0.2
BED_READER_CODE = -127.0  # The bed-reader package gives this for a missing genotype in int8.

_RUNS_OF_NINES = [sign * (10.0**digits - 1) for digits in range(1, 9) for sign in (-1, 1)]
_ENDS_OF_INTEGER_TYPES = [-128.0, 255.0, -32767.0, -32768.0, 65535.0, -(2.0**31)]
_WITH_DECIMALS = [
    -9.99,
    -99.9,
    -99.99,
    -999.9,
    -999.25,
    -9999.9,
    99.9,
    99.99,
    999.9,
    999.99,
    9999.9,
]
# Rasters mark a gap with an end of float32, which programs print to more or fewer digits.
_ENDS_OF_FLOAT32 = [
    sign * end for end in (3.4e38, 3.40282e38, 3.402823e38, 3.4028235e38) for sign in (-1, 1)
]
_INEXACT = [*_WITH_DECIMALS, *_ENDS_OF_FLOAT32]
# Surveys give other reasons for a gap the numbers next to a run of nines: 998 or 888 beside 999.
# Each maps to that run, and counts as a code only if the run occurs too.
_COMPANIONS = {
    companion: nines
    for nines in _RUNS_OF_NINES
    for digit in (7, 8)
    for companion in (nines / 9 * digit, nines - math.copysign(9 - digit, nines))
    if nines != 9  # 7 and 8 show that a scale runs up to 9
}
CODES = frozenset(
    [-1.0, BED_READER_CODE, *_RUNS_OF_NINES, *_COMPANIONS, *_ENDS_OF_INTEGER_TYPES, *_INEXACT]
) | frozenset(np.array(_INEXACT, dtype=np.float32).tolist())
_SORTED_CODES = np.array(sorted(CODES))

LARGEST_DOSAGE = 2  # copies of an allele
DOSAGE_CODE = 5.0  # It is a code only among dosages. Counts that reached it would have 3 and 4.

_FEWEST_OTHERS = 5  # Fewer values than this do not show what is usual.
_FEWEST_OTHERS_IF_EVERYDAY = 15
# Small whole numbers can run from -1 to 2 by chance, but not among so many, nor with so many -1.
_ENOUGH_DOSAGES = 300
_ENOUGH_CODES = 8
_VALUES_FOR_STEP = 256  # About so many values are sampled to find the step between them.
_LARGEST_EXACT_INTEGER = 2**53  # in float64
_TOP_SCORE = 9.0
_SKEWED = 0.4  # Scores whose mean is below this share of their range thin out towards the top.
# The gap that sets a code apart, in ranges of the other values. It is smaller where something
# else makes a real value unlikely.
_GAP = 3.0
_GAP_IF_REPEATED = 1.0
_GAP_IF_ONLY_ROUND_VALUE = 0.5
_GAP_IF_ONLY_NEGATIVE_VALUE = 0.25


def is_code(values: Any) -> Any:
    """Which values are conventional codes. This is `numpy.isin` without its overhead."""
    return _SORTED_CODES.take(_SORTED_CODES.searchsorted(values), mode="clip") == values


def column_ends(values: Array) -> Array:
    """A row of the columns' least values, and a row of their greatest."""
    if len(values) > values.shape[1]:  # NumPy is quickest when the longer axis is contiguous.
        values = np.asfortranarray(values)
    return np.array([values.min(axis=0), values.max(axis=0)])


@dataclass(frozen=True)
class Tally:
    """The conventional codes among some values, and the range of the others."""

    size: int = 0
    low: float = math.inf
    high: float = -math.inf
    step: int | None = 0  # The others differ by multiples of it. It is None unless they are whole.
    counts: Counter[float] = field(default_factory=Counter)
    first: Mapping[float, Any] = field(default_factory=dict)  # where each code first occurs
    # The mean of the others is estimated as total / summed.
    total: float = 0.0
    summed: int = 0

    @classmethod
    def of(cls, values: Array, place: Callable[[int], Any] = int) -> "Tally":
        """The tally of a vector. `place` turns a position in it into what `first` records."""
        size = len(values)
        if not size:
            return cls()
        low, high = float(values.min()), float(values.max())
        if low not in CODES and high not in CODES:  # Any code then lies among other values.
            total = float(values.sum())
            return cls(size=size, low=low, high=high, step=_step(values), total=total, summed=size)
        is_coded = is_code(values)
        others = values[~is_coded]
        codes, firsts, counts = np.unique(values[is_coded], return_index=True, return_counts=True)
        first_positions = np.flatnonzero(is_coded)[firsts].tolist()
        return cls(
            size=size,
            low=float(others.min(initial=math.inf)),
            high=float(others.max(initial=-math.inf)),
            step=_step(others),
            counts=Counter(dict(zip(codes.tolist(), counts.tolist(), strict=True))),
            first=dict(zip(codes.tolist(), map(place, first_positions), strict=True)),
            total=float(others.sum()),
            summed=len(others),
        )

    def __add__(self, later: "Tally") -> "Tally":
        step = None
        if self.step is not None and later.step is not None:
            offset = self.low - later.low
            step = math.gcd(self.step, later.step, int(offset) if math.isfinite(offset) else 0)
        return Tally(
            size=self.size + later.size,
            low=min(self.low, later.low),
            high=max(self.high, later.high),
            step=step,
            counts=self.counts + later.counts,
            first={**later.first, **self.first},
            total=self.total + later.total,
            summed=self.summed + later.summed,
        )

    def is_outside(self, values: Any) -> Mask:
        """Which of these values lie outside the range of the others."""
        outside: Mask = (values < self.low) | (values > self.high)
        return outside

    def code_apart(self) -> float | None:
        """A code that stands apart from the other values, if any does."""
        if not self.counts or self.size - self.counts.total() < _FEWEST_OTHERS:
            return None
        low, high = self.low, self.high
        for value in sorted(self.counts, key=abs):
            code = _COMPANIONS.get(value, value)
            if code in CODES and code in self.counts and self._is_apart(code, value, low, high):
                return code
            low, high = min(low, value), max(high, value)  # It is a real value.
        return None

    def code_among_dosages(self) -> float | None:
        """The code -1 or 5, if it is among 0, 1 and 2. Among only 0 and 1 it is a real value."""
        if self.low < 0 or self.high != LARGEST_DOSAGE:
            return None
        if self.counts[DOSAGE_CODE] >= _ENOUGH_CODES:
            return DOSAGE_CODE
        count = self.counts[-1.0]
        is_enough = self.size >= _ENOUGH_DOSAGES or count >= _ENOUGH_CODES
        return -1.0 if is_enough and 0 < count < COMMON_SHARE * self.size else None

    def _is_apart(self, code: float, nearest: float, low: float, high: float) -> bool:
        """Whether a code is too far from the real values, `low` to `high`, to be one of them.

        `nearest` is the code itself, or a companion between it and those values.
        """
        count = sum(self.counts[value] for value in {code, nearest})
        gap = max(low - nearest, nearest - high)
        width = high - low
        is_everyday = code in EVERYDAY_CODES
        is_rare = count < COMMON_SHARE * self.size and self.size > _FEWEST_OTHERS_IF_EVERYDAY
        if width <= 0 or (is_everyday and not is_rare):
            return False
        # A scale such as 1, 3, 5, 7, 9 may lack one of its values by chance.
        if gap <= (2 * self.step if self.step else 1):
            return False
        is_only_negative = code < 0 <= low
        if is_only_negative and count > 1 and not is_everyday:
            return True
        sufficient_gaps = [_GAP]
        # A skewed score from 1 to 9 often lacks the values just below its top.
        is_skewed = self.total < self.summed * (low + _SKEWED * width)
        may_be_top_score = code == _TOP_SCORE and self.step is not None and is_skewed
        if count > 1 and not may_be_top_score:
            sufficient_gaps.append(_GAP_IF_REPEATED)
        if self.step is None:
            sufficient_gaps.append(_GAP_IF_REPEATED if is_everyday else _GAP_IF_ONLY_ROUND_VALUE)
        if is_only_negative and (count > 1 or not is_everyday):
            sufficient_gaps.append(_GAP_IF_ONLY_NEGATIVE_VALUE)
        return gap >= min(sufficient_gaps) * width


def _step(values: Array) -> int | None:
    """The greatest common divisor of a sample's differences; None unless its values are whole."""
    some = values[:: len(values) // _VALUES_FOR_STEP + 1]
    if not len(some):
        return 0
    if (some != np.rint(some)).any() or np.abs(some).max() > _LARGEST_EXACT_INTEGER:
        return None
    return int(np.gcd.reduce((some - some[0]).astype(np.int64)))
