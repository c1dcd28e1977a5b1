"""How X's columns map to coefficients: names, factors and the intercept."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._base import counted, suggestion
from .._linalg import Array, Index


@dataclass(frozen=True)
class Categorical:
    """A text or categorical column, coded as one indicator for each level but the reference."""

    levels: tuple[object, ...]
    has_reference: bool
    ordered: bool = False  # by the user, so that a new level must not become the reference

    @property
    def coded_levels(self) -> tuple[object, ...]:
        return self.levels[self.has_reference :]


@dataclass(frozen=True)
class Columns:
    """X's columns as `fit` saw them; `predict` codes new rows with the same object."""

    count: int
    intercept: bool
    labels: Sequence[str] | None = None  # None for an array
    factors: Mapping[int, Categorical] = field(default_factory=dict)  # by position in X

    @cached_property
    def inputs(self) -> Sequence[str]:
        return [f"x{j}" for j in range(self.count)] if self.labels is None else self.labels

    @cached_property
    def names(self) -> list[str]:
        """The coefficients' names."""
        names = list(self.inputs)
        for j in sorted(self.factors, reverse=True):
            names[j : j + 1] = [f"{names[j]}[{level}]" for level in self.factors[j].coded_levels]
        return ["intercept", *names] if self.intercept else names

    @property
    def width(self) -> int:
        """The number of coefficients."""
        extra = sum(len(factor.coded_levels) - 1 for factor in self.factors.values())
        return self.intercept + self.count + extra

    @cached_property
    def starts(self) -> Index:
        """Where the coefficients of each of X's columns begin."""
        widths = np.ones(self.count, dtype=np.intp)
        widths[list(self.factors)] = [len(factor.coded_levels) for factor in self.factors.values()]
        return np.asarray(self.intercept + widths.cumsum() - widths)

    @property
    def coded_starts(self) -> Index:
        """Where each of X's columns begins in the coded X, which has none for the intercept."""
        return self.starts - 1 if self.intercept else self.starts

    def locate(self, keys: tuple[str | int, ...], argument: str) -> list[int]:
        """The positions in X of the given names or positions."""
        numbers: list[Any] = list(keys)
        inside = set(map(type, keys)) == {int} and 0 <= min(numbers) <= max(numbers) < self.count
        if inside and not any(map(str.isdecimal, self.labels or ())):
            return numbers
        return locate(keys, self.inputs, argument)

    def coefficients_of(self, positions: Index) -> Index:
        """Those of these columns of X."""
        if not self.factors:
            return self.starts[positions]
        spans = map(self.span, positions.tolist())
        return np.concatenate([np.arange(span.start, span.stop) for span in spans])

    def span(self, position: int) -> slice:
        start, factor = int(self.starts[position]), self.factors.get(position)
        return slice(start, start + (len(factor.coded_levels) if factor else 1))


class CoefficientNames(Sequence[str]):
    """`Columns.names`, which are not spelt out until something reads them. A mean needs none."""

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
    result, first = np.zeros((len(table), new.width)), int(old.intercept)
    plain = np.delete(np.arange(old.count), list(old.factors))
    result[:, :first], result[:, new.starts[plain]] = table[:, :first], table[:, old.starts[plain]]
    whole = next((j for j, factor in old.factors.items() if not factor.has_reference), 0)
    ones = table[:, 0] if old.intercept else table[:, old.span(whole)].sum(axis=1)
    for j, factor in old.factors.items():
        each = dict(zip(factor.coded_levels, table[:, old.span(j)].T, strict=True))
        if factor.has_reference:
            each[factor.levels[0]] = ones - table[:, old.span(j)].sum(axis=1)
        for place, level in enumerate(new.factors[j].coded_levels, int(new.starts[j])):
            result[:, place] = each.get(level, 0.0)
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
