"""The codes for missing values that a user declares with `na`."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np

Codes = Iterable[float] | None  # the numbers that stand for a missing value


@dataclass(frozen=True)
class DeclaredCodes:
    """What the user has said of missing values. A model remembers it for later rows."""

    numbers: tuple[float, ...] = ()
    words: tuple[str, ...] = ()  # such as ".", which only a file can hold
    guarded: bool = True  # whether other codes are looked for

    def __iter__(self) -> Iterator[float]:
        """Yield the numbers, so that this record can be passed wherever a user's `na` can."""
        return iter(self.numbers)

    @property
    def in_either_precision(self) -> list[float]:
        """The numbers, and what they become if they are stored as float32, as 99.9 may be."""
        return [*self.numbers, *np.array(self.numbers, dtype=np.float32).tolist()]

    def plus(self, na: Codes) -> "DeclaredCodes":
        more = declared(na)
        return DeclaredCodes(
            numbers=tuple(sorted({*self.numbers, *more.numbers})),
            words=tuple(sorted({*self.words, *more.words})),
            guarded=self.guarded and more.guarded,
        )


NO_CODES = DeclaredCodes()


def declared(na: Codes) -> DeclaredCodes:
    """The caller's `na`, checked. An empty one turns off the search for other codes."""
    if na is None:
        return NO_CODES
    if isinstance(na, DeclaredCodes):
        return na
    codes = list(na) if isinstance(na, Iterable) and not isinstance(na, str) else [na]
    if not all(isinstance(code, Real) and not isinstance(code, bool) for code in codes):
        raise ValueError(f"na must be a list of numbers, such as [-9], or (); got {na!r}.")
    finite = filter(math.isfinite, map(float, codes))  # NaN and infinity are refused in any case.
    return DeclaredCodes(tuple(finite), guarded=bool(codes))
