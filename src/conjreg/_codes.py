"""When a number such as -9 stands for a missing value: the rule, on a tally of the values.

Tallies add, so that data that come in parts are judged as if they had come whole.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._linalg import Array

# These are often real values too, and are taken to be so where they are common.
EVERYDAY_CODES = (-1.0, 9.0, 99.0)
COMMON_SHARE = 0.2
BED_READER_CODE = -127.0

_RUNS_OF_NINES = [sign * (10.0**digits - 1) for digits in range(1, 9) for sign in (-1, 1)]
_ENDS_OF_INTEGER_TYPES = [-128.0, 255.0, -32767.0, -32768.0, 65535.0, -(2.0**31)]
_WITH_DECIMALS = [-9.99, -99.9, -99.99, -999.9, -999.25, -9999.9]
CODES = frozenset(
    [-1.0, BED_READER_CODE, *_RUNS_OF_NINES, *_ENDS_OF_INTEGER_TYPES, *_WITH_DECIMALS]
) | frozenset(np.array(_WITH_DECIMALS, dtype=np.float32).tolist())
_SORTED_CODES = np.array(sorted(CODES))

LARGEST_DOSAGE = 2  # copies of an allele

_FEWEST_OTHERS = 5  # values; fewer do not show what is usual
_FEWEST_OTHERS_IF_EVERYDAY = 15
# Small whole numbers can run from -1 to 2 by chance, but not among so many, nor with so many -1.
_ENOUGH_DOSAGES, _ENOUGH_MINUS_ONES = 300, 8
_VALUES_FOR_STEP = 256
# The gap that sets a code apart, in ranges of the other values. It is smaller where something
# else makes a real value unlikely.
_GAP = 3.0
_GAP_IF_REPEATED = 1.0
_GAP_IF_ONLY_ROUND_VALUE = 0.5
_GAP_IF_ONLY_NEGATIVE_VALUE = 0.25


def is_code(values: Any) -> Any:
    """`numpy.isin`, without its overhead."""
    return _SORTED_CODES.take(np.searchsorted(_SORTED_CODES, values), mode="clip") == values


@dataclass(frozen=True)
class Tally:
    """The conventional codes among some values, and the range of the others."""

    size: int = 0
    low: float = math.inf
    high: float = -math.inf
    step: int | None = 0  # the others differ by multiples of it; None unless all are whole numbers
    counts: Counter[float] = field(default_factory=Counter)
    first: Mapping[float, Any] = field(default_factory=dict)  # where each code first occurs

    @classmethod
    def of(cls, values: Array, place: Callable[[int], Any] = int) -> "Tally":
        """For a vector. `place` turns a position in it into what `first` records."""
        if not (size := len(values)):
            return cls()
        low, high = float(values.min()), float(values.max())
        if low not in CODES and high not in CODES:  # then any code lies among other values
            return cls(size, low, high, _step(values))
        coded = is_code(values)
        others, positions = values[~coded], np.flatnonzero(coded)
        found, starts, counts = np.unique(values[coded], return_index=True, return_counts=True)
        return cls(
            size,
            float(others.min(initial=math.inf)),
            float(others.max(initial=-math.inf)),
            _step(others),
            Counter(dict(zip(found.tolist(), counts.tolist(), strict=True))),
            dict(zip(found.tolist(), map(place, positions[starts].tolist()), strict=True)),
        )

    def __add__(self, later: "Tally") -> "Tally":
        step = None
        if self.step is not None and later.step is not None:
            offset = self.low - later.low
            step = math.gcd(self.step, later.step, int(offset) if math.isfinite(offset) else 0)
        return Tally(
            self.size + later.size,
            min(self.low, later.low),
            max(self.high, later.high),
            step,
            self.counts + later.counts,
            {**later.first, **self.first},
        )

    def code_apart(self) -> float | None:
        """A code that stands apart from the other values, if any does."""
        if self.size - self.counts.total() < _FEWEST_OTHERS:
            return None
        low, high = self.low, self.high
        for code in sorted(self.counts, key=abs):
            if self._is_apart(code, low, high):
                return code
            low, high = min(low, code), max(high, code)  # it is a real value
        return None

    def has_code_among_dosages(self) -> bool:
        """Whether a matrix has -1 among 0, 1 and 2. Among only 0 and 1 it is an honest coding."""
        are_dosages = self.low >= 0 and self.high == LARGEST_DOSAGE
        count = self.counts[-1.0]
        is_enough = self.size >= _ENOUGH_DOSAGES or count >= _ENOUGH_MINUS_ONES
        return are_dosages and is_enough and 0 < count < COMMON_SHARE * self.size

    def _is_apart(self, code: float, low: float, high: float) -> bool:
        count, gap, width = self.counts[code], max(low - code, code - high), high - low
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
        needed = [_GAP]
        if count > 1:
            needed.append(_GAP_IF_REPEATED)
        if self.step is None:
            needed.append(_GAP_IF_REPEATED if is_everyday else _GAP_IF_ONLY_ROUND_VALUE)
        if is_only_negative and (count > 1 or not is_everyday):
            needed.append(_GAP_IF_ONLY_NEGATIVE_VALUE)
        return gap >= min(needed) * width


def _step(values: Array) -> int | None:
    some = values[:: len(values) // _VALUES_FOR_STEP + 1]
    if not len(some):
        return 0
    if (some != np.rint(some)).any() or np.abs(some).max() > 2**53:
        return None
    return int(np.gcd.reduce((some - some[0]).astype(np.int64)))
