"""The marginal posteriors of linear combinations: mixtures, over τ, of T distributions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._distributions.distribution import Values
from .._distributions.mixtures import EVERYWHERE, Block, Mixtures
from .._inputs.columns import Columns
from .._linalg.products import Mask, blocks
from .._reduction.combinations import Combinations
from .posterior import Parts, Solution
from .small_rule import SmallRules
from .tau import IntegratedTau

_BLOCK = 1024
# With this many combinations it pays to tabulate the T distribution, and to find a smaller rule.
_SEVERAL, _MANY = 4, 32


class Marginals(Mixtures):
    """The posterior of each coefficient, contrast or prediction. `summary` tabulates them."""

    def __init__(
        self,
        solution: Solution,
        combinations: Combinations,
        subject: str,
        labels: Sequence[Any] | Columns,
        *,
        single: bool = False,
    ) -> None:
        shape = () if single else (len(combinations),)
        super().__init__(
            shape, subject, labels, len(combinations) >= _SEVERAL and solution.integrates_tau
        )
        self._solution, self._combinations = solution, combinations

    def mean(self) -> Values:
        solution = self._solution
        mean = solution.mean(self._combinations)
        if solution.evidence.df <= 1:
            mean[np.ravel(self.var()) == np.inf] = np.inf
        elif solution.tau_limits_moment(1):
            for rows in blocks(self._size, _BLOCK):
                mean[rows][solution.lacks_moment(self._parts(rows), 1)] = np.inf
        return mean.reshape(self._shape)[()]

    def _blocks(self, exactly_at: Mask | None = None) -> Iterable[Block]:
        """Blocks are kept if they are small, or small beside the data: then they were costly."""
        if exactly_at is not None and self._approximate:
            return self._build(exactly_at, approximate=False)
        if self._size <= max(_BLOCK, self._solution.reduction.Z.size // 400):
            return self._kept_blocks
        return self._build(EVERYWHERE, self._approximate)

    @cached_property
    def _kept_blocks(self) -> list[Block]:
        return list(self._build(EVERYWHERE, self._approximate))

    def _parts(self, rows: slice) -> Parts:
        return self._solution.parts(self._combinations, rows)

    def _build(self, wanted: Mask, approximate: bool) -> Iterator[Block]:
        solution, tau, df = self._solution, self._solution.tau, self._solution.evidence.df
        many = approximate and self._size >= _MANY
        small = many and isinstance(tau, IntegratedTau) and SmallRules(solution, tau.grid)
        for rows in blocks(self._size, min(_BLOCK, 2**19 // len(tau.nodes.tau))):
            chosen = np.flatnonzero(np.broadcast_to(wanted, self._size)[rows])
            if not len(chosen):
                continue
            parts = self._parts(rows)
            if len(chosen) < len(parts.flat):
                parts = parts.take(chosen)
            nodes = small.choose(parts) if small else tau.nodes
            yield Block.of(
                rows.start + chosen,
                self._combinations.offset[rows][chosen],
                df,
                nodes.weight,
                *solution.conditionals(parts, nodes),
                solution.mean_squared_scale(parts),
                approximate,
            )
