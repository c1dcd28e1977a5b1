"""What the figures of p-values share: their heights, thresholds and leaders."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._linalg import Array, Index, Mask
from .._results import Scan

HEIGHT = "−log₁₀ p"
_NAMED_ANYWAY = 3  # If no test stands out, so many of the highest are named.


class PValues(NamedTuple):
    """The p-values of one figure."""

    height: Array  # −log₁₀ p: NaN where there is no test, and infinite where p is 0
    stands_out: Mask  # whether q is at most `fdr`
    fdr: float

    @classmethod
    def of_scan(cls, scan: Scan, fdr: float) -> PValues:
        return cls(-scan._log_p / math.log(10), scan.table["q"].to_numpy() <= fdr, fdr)

    @property
    def tested(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.height)))

    @property
    def tally(self) -> str:
        found = np.count_nonzero(self.stands_out)
        return f"{f'{found:,}' if found else 'none'} of {self.tested:,} with q ≤ {self.fdr:g}"

    @property
    def thresholds(self) -> list[tuple[float, str, str]]:
        """The height, style and name of each line. With under two discoveries, one line serves."""
        bonferroni = math.log10(self.tested / self.fdr)
        lines = [(bonferroni, "--", f"Bonferroni, {100 * self.fdr:g}%")]
        if (found := np.count_nonzero(self.stands_out)) > 1:
            name = f"false discovery rate, {100 * self.fdr:g}%"
            lines.append((bonferroni - math.log10(found), ":", name))
        return lines

    def mark_thresholds(self, line_at: Callable[..., object]) -> list[float]:
        """Draw the thresholds with an axes' `axhline` or `axvline`, and return their heights."""
        for height, style, name in self.thresholds:
            line_at(height, color="0.3", linestyle=style, linewidth=0.8, label=name)
        return [height for height, _, _ in self.thresholds]

    @property
    def top(self) -> float:
        """The greatest finite height, of a test or a threshold."""
        return float(self.height.max(where=np.isfinite(self.height), initial=self.thresholds[0][0]))

    def leaders(self) -> Index:
        """The positions of the tests that stand out, highest first, or else of the highest few."""
        chosen = np.flatnonzero(self.stands_out)
        if not len(chosen):
            count = min(_NAMED_ANYWAY, self.tested)
            chosen = np.argpartition(-self.height, count - 1)[:count]
        return chosen[np.argsort(-self.height[chosen], kind="stable")]
