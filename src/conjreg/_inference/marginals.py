"""The marginal posteriors of linear combinations: mixtures, over τ, of T distributions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import starmap
from typing import Any, TypeVar

import numpy as np

from .._base import tuning
from .._distributions import EVERYWHERE, MixtureBlock, Mixtures, Values
from .._linalg import Array, ExplicitZ, Index, Mask, blocks, in_threads, own_threads
from .._reduction import Combinations
from .conjugate import VarianceParts
from .mixture import Component, MixedPosterior
from .posterior import ConjugatePosterior
from .small_rule import SmallRules
from .tau import IntegratedTau

_VALUES_AT_ONCE = 2**19  # of marginals times nodes
_VALUES_IN_A_PASS = 5 * 2**20  # the same, for one pass over a mixture's components
_VALUES_PER_MARGINAL = 400  # about what a kept block holds for each, in float64 values

T = TypeVar("T")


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
        approximate = len(combinations) >= tuning.WORTH_A_TABLE and posterior.integrates_tau
        super().__init__(shape, subject, labels, approximate)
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
        if exactly_at is not None and self._approximate:
            return self._build(exactly_at, approximate=False)
        if self._keeps_blocks:
            return self._kept_blocks
        return self._build(EVERYWHERE, self._approximate)

    def _visit(self, use: Callable[[MixtureBlock], None], exactly_at: Mask | None = None) -> None:
        if not self._suits_threads:
            return super()._visit(use, exactly_at)
        with own_threads(*self._posterior.reduced.Z.shape):
            if exactly_at is not None:
                super()._visit(use, exactly_at)
            elif self._keeps_blocks:
                in_threads(use, self._kept_blocks)
            else:
                self._in_threads(use)

    @property
    def _keeps_blocks(self) -> bool:
        """Blocks are kept for the next call if they are few, or take less memory than Z."""
        as_large_as_z = self._posterior.reduced.Z.size // _VALUES_PER_MARGINAL
        return self._size <= max(tuning.MARGINALS_AT_ONCE, as_large_as_z)

    @cached_property
    def _kept_blocks(self) -> list[MixtureBlock]:
        if self._suits_threads:
            return self._in_threads(lambda block: block)
        return list(self._build(EVERYWHERE, self._approximate))

    @property
    def _suits_threads(self) -> bool:
        """A mixture's components are found in turn, and an implicit Z is read in order."""
        if isinstance(self._posterior, MixedPosterior) or not self._combinations.suits_threads:
            return False
        return isinstance(self._posterior.reduced.Z, ExplicitZ)

    def _in_threads(self, use: Callable[[MixtureBlock], T]) -> list[T]:
        block = self._block_maker(self._approximate)
        spans = list(self._wanted_blocks(EVERYWHERE, self._block_length))
        return in_threads(lambda span: use(block(*span)), spans)

    def _parts(self, rows: slice) -> VarianceParts:
        return self._with_noise(self._parts_without_noise(rows), rows)

    def _with_noise(self, parts: VarianceParts, rows: slice) -> VarianceParts:
        return parts if self._noise is None else parts._replace(flat=parts.flat + self._noise[rows])

    def _parts_without_noise(self, rows: slice) -> VarianceParts:
        return self._posterior.parts(self._combinations, rows)

    def _build(self, wanted: Mask, approximate: bool) -> Iterator[MixtureBlock]:
        if isinstance(self._posterior, MixedPosterior):
            return self._over_components(self._posterior, wanted, approximate)
        spans = self._wanted_blocks(wanted, self._block_length)
        # Unlike a loop, this frees each block's parts before the next ones are made.
        return starmap(self._block_maker(approximate), spans)

    def _wanted_blocks(self, wanted: Mask, at_once: int) -> Iterator[tuple[slice, Index]]:
        """The blocks that have marginals which are wanted, and the places of those in each."""
        for rows in blocks(self._size, at_once):
            chosen = np.flatnonzero(np.broadcast_to(wanted, self._size)[rows])
            if len(chosen):
                yield rows, chosen

    @property
    def _block_length(self) -> int:
        """Each block has a fixed cost, so blocks are longer than usual if the axes are few.

        They then stop at half of the marginals, since fresh memory costs more than a second block.
        """
        with_few_axes = tuning.COORDINATES_AT_ONCE // (self._posterior.spectrum.rank + 1)
        length = max(tuning.MARGINALS_AT_ONCE, min(with_few_axes, (self._size + 1) // 2))
        return min(length, _VALUES_AT_ONCE // len(self._posterior.tau.nodes.tau))

    def _block_maker(self, approximate: bool) -> Callable[[slice, Index], MixtureBlock]:
        """A function that mixes over τ, for some rows and the places of those that are wanted."""
        posterior, tau, df = self._posterior, self._posterior.tau, self._posterior.evidence.df
        small_rules = None
        are_many = self._size >= tuning.WORTH_A_SMALL_RULE
        if approximate and are_many and isinstance(tau, IntegratedTau):
            small_rules = SmallRules(posterior, tau.grid)

        def block(rows: slice, chosen: Index) -> MixtureBlock:
            parts = self._parts(rows)
            if len(chosen) < len(parts.flat):
                parts = parts.take(chosen)
            nodes = small_rules.choose(parts) if small_rules else tau.nodes
            location, squared_scale = posterior.gamma.student_t(parts, nodes)
            return MixtureBlock.of(
                rows.start + chosen,
                self._combinations.offset[rows][chosen],
                df,
                nodes.weight,
                location,
                squared_scale,
                posterior.mean_squared_scale(parts),
                approximate,
            )

        return block

    def _over_components(
        self, mixture: MixedPosterior, wanted: Mask, approximate: bool
    ) -> Iterator[MixtureBlock]:
        """A component may cost a factorisation, so each pass over them serves many blocks."""
        spans = list(self._wanted_blocks(wanted, tuning.MARGINALS_AT_ONCE))
        in_a_pass = _VALUES_IN_A_PASS // (mixture.node_count * tuning.MARGINALS_AT_ONCE)
        are_many = approximate and self._size >= tuning.WORTH_A_SMALL_RULE
        components = mixture.few_components if are_many else mixture.components
        for some in blocks(len(spans), max(in_a_pass, 1)):
            weight, found = self._one_pass(components(), spans[some])
            for rows, chosen in spans[some]:
                locations, squared_scales, mean_squared_scales = zip(*found.pop(0), strict=True)
                yield MixtureBlock.of(
                    rows.start + chosen,
                    self._combinations.offset[rows][chosen],
                    mixture.evidence.df,
                    weight,
                    np.concatenate(locations),
                    np.concatenate(squared_scales),
                    np.sum(mean_squared_scales, axis=0),
                    approximate,
                )

    def _one_pass(
        self, components: Iterator[Component], spans: Sequence[tuple[slice, Index]]
    ) -> tuple[Array, list[list[tuple[Array, Array, Array]]]]:
        """The weights of all nodes, and for each block what every component gives to it."""
        weights, shared = [], None
        found: list[list[tuple[Array, Array, Array]]] = [[] for _ in spans]
        for component in components:
            given, combinations = component.posterior, component.restated(self._combinations)
            weights.append(component.weight * component.nodes.weight)
            if given.spectrum is not shared:  # components on one spectrum have the same parts
                shared = given.spectrum
                parts = [
                    self._with_noise(given.parts(combinations, rows), rows).take(chosen)
                    for rows, chosen in spans
                ]
            for own, of_block in zip(parts, found, strict=True):
                mean_squared_scale = component.weight * given.mean_squared_scale(own)
                of_block.append((*given.gamma.student_t(own, component.nodes), mean_squared_scale))
        return np.concatenate(weights), found
