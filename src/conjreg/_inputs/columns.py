"""How X's columns map to coefficients: names, factors, interactions and the intercept."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._base import counted, suggestion
from .._linalg import Array, Index, Mask
from .interactions import JOIN


@dataclass(frozen=True)
class Categorical:
    """A text or categorical column, coded as one indicator for each level but the reference."""

    levels: tuple[object, ...]
    has_reference: bool
    ordered: bool = False  # If the user ordered the levels, no new one may become the reference.
    is_random: bool = False
    is_open: bool = False  # whether a level that the fit did not see can be predicted, by its prior
    implied: tuple[object, ...] = ()  # an interaction's levels that other kept terms stand for

    @cached_property
    def coded_levels(self) -> tuple[object, ...]:
        if implied := set(self.implied):
            return tuple(level for level in self.levels if level not in implied)
        return self.levels[1:] if self.has_reference else self.levels


class Interaction(NamedTuple):
    """A product of X's columns. Its levels, such as "F:fish", combine those of its factors."""

    parts: tuple[str, ...]
    factors: tuple[str, ...]

    @property
    def numbers(self) -> tuple[str, ...]:
        return tuple(part for part in self.parts if part not in self.factors)

    def split(self, level: object) -> list[str]:
        """Each factor's own level."""
        return str(level).split(JOIN, len(self.factors) - 1)

    def name_at(self, level: object) -> str:
        """A coefficient's name, such as "sex[F]:age"."""
        own = dict(zip(self.factors, self.split(level), strict=True))
        return JOIN.join(f"{part}[{own[part]}]" if part in own else part for part in self.parts)


class Markers(NamedTuple):
    """Each genetic marker's place and alleles. A column of X counts the copies of `allele`."""

    chromosome: Sequence[str]
    position: Sequence[int]
    allele: Sequence[str]
    other_allele: Sequence[str]


@dataclass(frozen=True)
class Annotation:
    """What a model remembers of an annotated matrix."""

    covariates: int  # So many of the first columns came from its samples' table.
    notes: Sequence[str] = ()  # for the printed fit, such as which columns were left out
    layer: str | None = None  # of an AnnData, unless it was the main matrix
    markers: Markers | None = None  # what the matrix's columns are, if they are genotypes
    left_out: Sequence[str] = ()  # columns that a group names, and the fit found too rare to use


@dataclass(frozen=True)
class Columns:
    """X's columns as `fit` saw them; `predict` codes new rows with the same object.

    Each interaction counts as a column, after X's own. One that only serves them does not count.
    """

    count: int
    intercept: bool
    labels: Sequence[str] | None = None  # None for an array
    factors: Mapping[int, Categorical] = field(default_factory=dict)  # by position in X
    interactions: Mapping[int, Interaction] = field(default_factory=dict)  # likewise
    given: Sequence[str] | None = None  # the caller's columns, if there are interactions
    annotation: Annotation | None = None
    missing: str | None = None  # "mean" or "drop"; None refuses missing values
    # With "mean", what fills a gap in each column of the coded X. It is NaN for a kept column.
    fill: Array | None = field(default=None, compare=False)
    # The rows that gave the fill values, or chose an annotated matrix's columns. Otherwise None.
    learned_from: int | None = field(default=None, compare=False)

    @cached_property
    def inputs(self) -> Sequence[str]:
        """The names of X's columns. Those of an array are x0, x1 and so on."""
        return [f"x{j}" for j in range(self.count)] if self.labels is None else self.labels

    @property
    def needed(self) -> Sequence[str]:
        """The columns that new rows must have."""
        return self.inputs if self.given is None else self.given

    @property
    def has_terms(self) -> bool:
        """Whether any column is an interaction or a random term."""
        return bool(self.interactions or self.grouping)

    @property
    def grouping(self) -> list[str]:
        """The caller's columns that name the groups of a random term or an interaction."""
        plain = (j for j, factor in self.factors.items() if factor.is_random)
        names = [self.inputs[j] for j in plain if j not in self.interactions]
        return names + [name for term in self.interactions.values() for name in term.factors]

    @property
    def with_levels(self) -> list[str]:
        """The caller's columns that have levels: the factors, and those of `grouping`."""
        plain = [self.inputs[j] for j in self.factors if j not in self.interactions]
        return list(dict.fromkeys([*plain, *self.grouping]))

    @cached_property
    def names(self) -> list[str]:
        """The coefficients' names."""
        names = list(self.inputs)
        for j in sorted(self.factors, reverse=True):
            factor = self.factors[j]
            if j in self.interactions and not factor.is_random:
                names[j : j + 1] = map(self.interactions[j].name_at, factor.coded_levels)
            else:
                names[j : j + 1] = [f"{names[j]}[{level}]" for level in factor.coded_levels]
        return ["intercept", *names] if self.intercept else names

    @property
    def first_slope(self) -> int:
        """The position of the first coefficient that is not the intercept."""
        return 1 if self.intercept else 0

    @cached_property
    def width(self) -> int:
        """The number of coefficients."""
        extra = sum(len(factor.coded_levels) - 1 for factor in self.factors.values())
        return self.first_slope + self.count + extra

    @cached_property
    def starts(self) -> Index:
        """Where the coefficients of each of X's columns begin."""
        widths = np.ones(self.count, dtype=np.intp)
        widths[list(self.factors)] = [len(factor.coded_levels) for factor in self.factors.values()]
        return np.asarray(self.first_slope + widths.cumsum() - widths)

    @property
    def coded_starts(self) -> Index:
        """Where each of X's columns begins in the coded X, which has none for the intercept."""
        return self.starts - self.first_slope

    @property
    def numeric(self) -> Mask:
        """The columns of the coded X that are not indicators."""
        numeric = np.ones(self.width, dtype=bool)
        for j in self.factors:
            numeric[self.span(j)] = False
        return numeric[self.first_slope :]

    @property
    def may_have_codes(self) -> Mask:
        """The columns of the coded X in which a number could stand for a missing value.

        A genotype file has its own way to say that, so a code of 0 for a trait loses no calls.
        """
        found = self.numeric
        if self.annotation and self.annotation.markers:
            found[len(found) - len(self.annotation.markers.allele) :] = False
        return found

    @property
    def filled(self) -> set[str]:
        """The names of the columns that have a fill value."""
        if self.fill is None:
            return set()
        return set(compress(self.inputs, ~np.isnan(self.fill[self.coded_starts])))

    def locate(self, keys: tuple[str | int, ...], argument: str) -> list[int]:
        """The positions in X of the given names or positions."""
        if self.given is not None:  # A position counts the caller's columns.
            places = tuple(key for key in keys if isinstance(key, int))
            found = dict(zip(places, locate(places, self.given, argument), strict=True))
            keys = tuple(self.given[found[key]] if isinstance(key, int) else key for key in keys)
        # Plain positions need no table of names, unless a name could be mistaken for one.
        given: list[Any] = list(keys)
        are_positions = set(map(type, keys)) == {int} and 0 <= min(given) <= max(given) < self.count
        if are_positions and not any(map(str.isdecimal, self.labels or ())):
            return given
        return locate(keys, self.inputs, argument)

    def coefficients_of(self, positions: Index) -> Index:
        """The positions of the coefficients that belong to these columns of X."""
        if not self.factors:
            return self.starts[positions]
        spans = map(self.span, positions.tolist())
        return np.concatenate([np.arange(span.start, span.stop) for span in spans])

    def span(self, position: int) -> slice:
        """The coefficients that belong to one column of X."""
        start = int(self.starts[position])
        factor = self.factors.get(position)
        return slice(start, start + (len(factor.coded_levels) if factor else 1))


class CoefficientNames(Sequence[str]):
    """`Columns.names`, made only when something reads them, since there may be millions."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns

    def __len__(self) -> int:
        return self._columns.width

    def __getitem__(self, key: Any) -> Any:
        return self._columns.names[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns.names)


def recoded(table: Array, old: Columns, new: Columns) -> Array:
    """Rows of H, or any combinations of them, for factors with more levels or another reference."""
    result = np.zeros((len(table), new.width))
    numeric = np.delete(np.arange(old.count), list(old.factors))
    result[:, new.starts[numeric]] = table[:, old.starts[numeric]]
    if old.intercept:
        ones = table[:, 0]
        result[:, 0] = ones
    else:  # The indicators of a factor without a reference add up to the column of ones.
        plain = ((j, factor) for j, factor in old.factors.items() if j not in old.interactions)
        complete = next((j for j, each in plain if not (each.has_reference or each.is_random)), 0)
        ones = table[:, old.span(complete)].sum(axis=1)
    for j, factor in old.factors.items():
        indicators = table[:, old.span(j)]
        by_level = dict(zip(factor.coded_levels, indicators.T, strict=True))
        if factor.has_reference:
            by_level[factor.levels[0]] = ones - indicators.sum(axis=1)
        for place, level in enumerate(new.factors[j].coded_levels, int(new.starts[j])):
            result[:, place] = by_level.get(level, 0.0)
    return result


def locate(keys: tuple[str | int, ...], names: Sequence[str], argument: str) -> list[int]:
    """The positions among `names` of the given names or positions."""
    if keys == ():
        return []
    where = dict(zip(names, range(len(names)), strict=True))
    positions = []
    for key in keys:
        if isinstance(key, str):
            if key not in where:
                raise ValueError(
                    f"{argument} names {key!r}, but there is no such column. "
                    + suggestion(key, names)
                )
            positions.append(where[key])
        elif where.get(str(key), key) != key:
            raise ValueError(
                f"{argument} has {key}, which is the name of a column, but numbers stand for "
                f"positions. Give the name as text: {str(key)!r}."
            )
        elif -len(names) <= key < len(names):
            positions.append(key % len(names))
        else:
            raise ValueError(
                f"{argument} has position {key}, but there are only "
                f"{counted(len(names), 'column')}; positions start at 0."
            )
    return positions
