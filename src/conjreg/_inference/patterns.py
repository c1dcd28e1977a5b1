"""Many responses, in patterns. Those of one pattern have the same rows, and one factorisation.

Without missing responses there is just one pattern. The patterns are fitted apart, and meet only
in a moderated fit, where all of them tell of the noise prior. If no column is shrunk, most of
them are solved together, in `stacked`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import listing
from .._inputs import Data, Patterned, Prior, Specification, resolve
from .._linalg import Array, Index, Mask
from .._reduction import ReducedProblems, Responses, RowsAtHand, Training, rows_at_hand
from .conjugate import noise_of
from .fitting import specified_and_reduced
from .many import ManyPosteriors, least_squares_rss
from .moderation import Moderation, NoisePriors, learn_moderation, noise_priors
from .posterior import ConjugatePosterior
from .stacked import Stack, StackPosteriors, stack_of
from .update import extended

Part = ManyPosteriors | StackPosteriors


class Pattern(NamedTuple):
    """Responses that have the same rows, reduced but not yet solved."""

    members: Index  # their positions among all of the responses
    spec: Specification
    problems: ReducedProblems
    at_hand: RowsAtHand | None = None
    learned: Sequence[Array | None] | None = None
    merged: Sequence[int] | None = None

    @classmethod
    def of(cls, members: Index, training: Training, prior: Prior) -> "Pattern":
        return cls(members, *specified_and_reduced(training, prior), rows_at_hand(training))

    @property
    def rss(self) -> Array:
        """Each response's residual sum of squares, if no column is shrunk."""
        return least_squares_rss(self.problems)

    @property
    def df(self) -> float:
        return noise_of(self.spec, self.problems.first.flat_count).rows

    def only(self, some: Index) -> "Pattern":
        """The pattern with only the members at these places in it."""
        if len(some) == len(self.members):
            return self
        places = some.tolist()
        responses = Responses(*(field[some] for field in self.problems.responses))
        return Pattern(
            members=self.members[some],
            spec=replace(self.spec, observations=self.spec.observations.of_responses(places)),
            problems=ReducedProblems(self.problems[places[0]], responses),
            learned=self.learned and [self.learned[k] for k in places],
            merged=self.merged and [self.merged[k] for k in places],
        )

    def plus(self, data: Data) -> "Pattern":
        """The pattern with further rows, for which the ratios are learned again."""
        return Pattern(self.members, *extended(self.spec, self.problems, data), merged=self.merged)


class PatternPosteriors:
    """The posteriors of all of the responses. `spec` is that of the rows that have any.

    They are in `parts`, of which each is one pattern or a stack of them. For each part, `members`
    has the positions of its responses.
    """

    def __init__(
        self,
        spec: Specification,
        responses: Sequence[str],
        patterns: Iterable[Pattern | Stack],
        moderate: bool = False,
    ) -> None:
        self.spec, self.responses = spec, responses
        self.moderation: Moderation | None = None
        priors = None
        if moderate:
            patterns = list(patterns)
            rss, df = np.empty((2, len(responses)))
            for pattern in patterns:
                members = pattern.members
                rss[members], df[members] = pattern.rss, pattern.df
            self.moderation = learn_moderation(rss, df)
            priors = noise_priors(self.moderation, rss, df)

        self.members: list[Index] = []
        self.parts: list[Part] = []
        self._places = np.empty((len(responses), 2), dtype=np.intp)  # a part, and a place in it
        for pattern in patterns:
            members = pattern.members
            self._places[members, 0] = len(self.parts)
            self._places[members, 1] = np.arange(len(members))
            self.members.append(members)
            self.parts.append(self._solved(pattern, priors and priors.of(members)))

    @classmethod
    def of(cls, data: Training | Patterned, prior: Prior, moderate: bool) -> "PatternPosteriors":
        """Fit data that have been checked."""
        if not isinstance(data, Patterned):
            only = Pattern.of(np.arange(len(data.responses)), data, prior)
            return cls(only.spec, data.responses, [only], moderate)
        whole = data.whole
        spec = Specification(resolve(prior, whole.columns), whole.columns, whole.observations)
        return cls(spec, whole.responses, _reduced(data, spec), moderate)

    def _solved(self, pattern: Pattern | Stack, moderated: NoisePriors | None) -> Part:
        if isinstance(pattern, Stack):
            return StackPosteriors(pattern, moderated)
        return ManyPosteriors(
            pattern.spec,
            pattern.problems,
            [self.responses[j] for j in pattern.members.tolist()],
            pattern.at_hand,
            learned=pattern.learned,
            merged=pattern.merged,
            moderated=moderated,
        )

    def __getitem__(self, i: int) -> ConjugatePosterior:
        part, place = map(int, self._places[i])
        return self.parts[part][place]

    def patterns(self) -> Iterator[Pattern]:
        """The patterns with what was learned of each, as they are saved and updated."""
        for members, part in zip(self.members, self.parts, strict=True):
            if isinstance(part, ManyPosteriors):
                yield Pattern(
                    members, part.spec, part.problems, learned=part.learned, merged=part.merged
                )
                continue
            for some in part.stack.patterns:
                data = part.stack.rows.data_of(some)
                yield Pattern(some, *specified_and_reduced(data, self.spec.prior.given))

    @property
    def row_counts(self) -> list[int]:
        """The number of rows in each pattern."""
        counts = []
        for part in self.parts:
            if isinstance(part, ManyPosteriors):
                counts.append(part.spec.observations.used)
            else:
                counts += map(part.stack.rows.count_of, part.stack.patterns)
        return counts

    def gathered(self, by_part: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Each part's rows of results, put in the order of the responses."""
        if len(by_part) == 1:
            return by_part[0]
        return np.concatenate(by_part)[np.argsort(np.concatenate(self.members))]

    @property
    def at_boundary(self) -> Mask:
        return self.gathered([part.at_boundary for part in self.parts])

    @property
    def rss(self) -> Array:
        return self.gathered([part.rss for part in self.parts])

    @property
    def lacks_means(self) -> bool:
        return any(part.lacks_means for part in self.parts)

    @cached_property
    def names(self) -> list[str]:
        """The coefficients of any response. A pattern's rows may lack a level, or a rare marker."""
        columns = self.spec.columns
        others = [part.spec.columns.names for part in self.parts if part.spec.columns != columns]
        return list(dict.fromkeys(chain(columns.names, *others))) if others else columns.names

    def shared_names(self, part: Part) -> dict[str, int]:
        """The positions of those of a part's coefficients that mean the same as in the others.

        If its rows lack a factor's reference level, it has another. The intercept and that
        factor's coefficients are then of something else.
        """
        own, whole = part.spec.columns, self.spec.columns
        positions = dict(zip(own.names, range(own.width), strict=True))
        references = {whole.inputs[j]: factor.levels[0] for j, factor in whole.factors.items()}
        for j, factor in own.factors.items():
            if factor.has_reference and factor.levels[0] != references[own.inputs[j]]:
                # Without an intercept, the levels of the factor that stands in for it shift.
                in_full = [k for k, other in own.factors.items() if not other.has_reference]
                shifted = [slice(0, 1)] if own.intercept else map(own.span, in_full)
                for span in (own.span(j), *shifted):
                    for name in own.names[span]:
                        positions.pop(name, None)
        return positions

    def by_name(self, by_part: Sequence[Array]) -> Array:
        """Each part's coefficients in one matrix over `names`, with NaN where a part lacks one."""
        if all(part.spec.columns == self.spec.columns for part in self.parts):
            return self.gathered(by_part)
        column_of = dict(zip(self.names, range(len(self.names)), strict=True))
        matrix = np.full((len(self.responses), len(self.names)), np.nan)
        for members, part, values in zip(self.members, self.parts, by_part, strict=True):
            shared = self.shared_names(part)
            places = np.ix_(members, [column_of[name] for name in shared])
            matrix[places] = values[:, list(shared.values())]
        return matrix


def _reduced(data: Patterned, spec: Specification) -> Iterator[Pattern | Stack]:
    """Each pattern in turn, apart from those that can be stacked."""

    def pattern(members: Index) -> Pattern:
        with naming_pattern(data.whole.responses, members):
            return Pattern.of(members, data.data_of(members), spec.prior.given)

    first, *others = data.members
    yield pattern(first)  # This raises any error that the prior and the design share.
    is_stacked = np.zeros(len(data.whole.responses), dtype=bool)
    if data.gapped and (stack := stack_of(data.gapped, spec, others)):
        is_stacked[stack.members] = True
        yield stack
    yield from (pattern(members) for members in others if not is_stacked[members[0]])


@contextmanager
def naming_pattern(responses: Sequence[str], members: Index) -> Iterator[None]:
    """Say which responses an error is about, since the others have other rows."""
    try:
        yield
    except ValueError as error:
        if len(members) == len(responses):
            raise
        names = listing(responses[j] for j in members.tolist())
        those = "that response" if len(members) == 1 else "those responses"
        raise type(error)(f"In the rows that have {names}: {error} Or leave out {those}.") from None
