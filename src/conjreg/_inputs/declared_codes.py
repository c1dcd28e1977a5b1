"""The codes for missing values that a user declares with `na`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real


@dataclass(frozen=True)
class DeclaredCodes:
    """What the user has said of missing values. A model remembers it for later rows."""

    numbers: tuple[float, ...] = ()
    words: tuple[str, ...] = ()  # such as ".", which only a file can hold
    guarded: bool = True  # whether other codes are looked for

    def plus(self, na: "Codes") -> "DeclaredCodes":
        more = declared(na)
        return DeclaredCodes(
            tuple(sorted({*self.numbers, *more.numbers})),
            tuple(sorted({*self.words, *more.words})),
            self.guarded and more.guarded,
        )


Codes = Iterable[float] | DeclaredCodes | None  # the numbers that stand for a missing value
NO_CODES = DeclaredCodes()


def declared(na: Codes) -> DeclaredCodes:
    """The caller's `na`, checked."""
    if na is None or isinstance(na, DeclaredCodes):
        return na or NO_CODES
    codes = list(na) if isinstance(na, Iterable) and not isinstance(na, str) else [na]
    if not all(isinstance(code, Real) and not isinstance(code, bool) for code in codes):
        raise ValueError(f"na must be a list of numbers, such as [-9], or (); got {na!r}.")
    finite = filter(math.isfinite, map(float, codes))  # the others are refused in any case
    return DeclaredCodes(tuple(finite), guarded=bool(codes))
