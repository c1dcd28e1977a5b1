"""The marginal posteriors of linear combinations: mixtures, over τ, of T distributions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._base import tuning
from .._distributions import EVERYWHERE, MixtureBlock, Mixtures, Values
from .._linalg import Array, Mask, blocks
from .._reduction import Combinations
from .conjugate import VarianceParts
from .posterior import ConjugatePosterior
from .small_rule import SmallRules
from .tau import IntegratedTau


class Marginals(Mixtures):
    """The posterior of each coefficient, contrast or prediction. `summary` tabulates them."""

    def __init__(
        self,
        posterior: ConjugatePosterior,
        combinations: Combinations,
        subject: str,
        labels: Sequence[Any],
        *,
        noise: Array | None = None,
        single: bool = False,
    ) -> None:
        """`noise` has the 1/w of new observations. With `single` there is one, and no vector."""
        self._noise = noise
        shape = () if single else (len(combinations),)
        super().__init__(
            shape,
            subject,
            labels,
            len(combinations) >= tuning.WORTH_A_TABLE and posterior.integrates_tau,
        )
        self._posterior, self._combinations = posterior, combinations

    def mean(self) -> Values:
        posterior = self._posterior
        mean = posterior.mean(self._combinations)
        if posterior.evidence.df <= 1:
            mean[np.ravel(self.var()) == np.inf] = np.inf
        elif posterior.tau_limits_moment(1):
            for rows in blocks(self._size, tuning.MARGINALS_AT_ONCE):
                mean[rows][posterior.lacks_moment(self._parts(rows), 1)] = np.inf
        return mean.reshape(self._shape)[()]

    def _blocks(self, exactly_at: Mask | None = None) -> Iterable[MixtureBlock]:
        """Blocks are kept if they are small, or small beside the data: then they were costly."""
        if exactly_at is not None and self._approximate:
            return self._build(exactly_at, approximate=False)
        if self._size <= max(tuning.MARGINALS_AT_ONCE, self._posterior.reduced.Z.size // 400):
            return self._kept_blocks
        return self._build(EVERYWHERE, self._approximate)

    @cached_property
    def _kept_blocks(self) -> list[MixtureBlock]:
        return list(self._build(EVERYWHERE, self._approximate))

    def _parts(self, rows: slice) -> VarianceParts:
        parts = self._parts_without_noise(rows)
        return parts if self._noise is None else parts._replace(flat=parts.flat + self._noise[rows])

    def _parts_without_noise(self, rows: slice) -> VarianceParts:
        return self._posterior.parts(self._combinations, rows)

    def _build(self, wanted: Mask, approximate: bool) -> Iterator[MixtureBlock]:
        posterior, tau, df = self._posterior, self._posterior.tau, self._posterior.evidence.df
        many = approximate and self._size >= tuning.WORTH_A_SMALL_RULE
        small = many and isinstance(tau, IntegratedTau) and SmallRules(posterior, tau.grid)
        for rows in blocks(self._size, min(tuning.MARGINALS_AT_ONCE, 2**19 // len(tau.nodes.tau))):
            chosen = np.flatnonzero(np.broadcast_to(wanted, self._size)[rows])
            if not len(chosen):
                continue
            parts = self._parts(rows)
            if len(chosen) < len(parts.flat):
                parts = parts.take(chosen)
            nodes = small.choose(parts) if small else tau.nodes
            yield MixtureBlock.of(
                rows.start + chosen,
                self._combinations.offset[rows][chosen],
                df,
                nodes.weight,
                *posterior.gamma.student_t(parts, nodes),
                posterior.mean_squared_scale(parts),
                approximate,
            )
