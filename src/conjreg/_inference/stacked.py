"""Least squares for thousands of patterns of gaps at once, as a proteomics table needs.

Such a table has a few columns in its design, and a pattern for nearly every response. Reducing
each pattern in turn would spend nearly all of its time in Python, so they are solved in stacks.

Let √W H = QR over all of the rows, and let the diagonal matrix M be 1 in the rows that a response
has, and 0 in its gaps. In the coordinates θ = Rβ, its normal equations are

    Gθ = Q'M√W y,   G = Q'MQ,   and   h'B⁻¹h = (R⁻ᵀh)' G⁻¹ (R⁻ᵀh).

G's eigenvalues are the shares of the design's information that the gaps leave. So G is well
conditioned unless the gaps take away nearly all of some direction, such as a level of a factor.
Those patterns, and any other that needs care, are left to the usual route.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._inputs import GappedData, Specification
from .._linalg import (
    EPS,
    ROUTE_TOLERANCE,
    SMALLEST_SQUARE,
    Array,
    Index,
    blocks,
    column_squares,
    product,
    rows_at_once,
)
from .._linalg.sources import Source
from .._reduction import rows_at_hand
from .fitting import specified_and_reduced
from .many import ManyPosteriors
from .moderation import NoisePriors
from .posterior import ConjugatePosterior

# With a larger design, the arithmetic of a pattern costs as much as the calls that a stack saves.
_MOST_ROWS, _MOST_COLUMNS = 5000, 50
_LEAST_SHARE = EPS / ROUTE_TOLERANCE  # a difference that is this small has lost too many digits


class StudentTs(NamedTuple):
    """One linear combination, for some responses, if no column is shrunk. Each has a single T."""

    responses: Sequence[str]
    location: Array
    squared_scale: Array
    df: Array
    rounding: Array  # how far the rounding of y alone could take the location from 0


@dataclass(frozen=True)
class Stack:
    """The least squares of the responses in some patterns. It keeps its own copy of the rows."""

    rows: GappedData
    spec: Specification  # of the rows that have any response
    patterns: list[Index]  # the responses of each, by their positions among all of them
    R: Array
    G_inverse: Array  # for each pattern
    # These have an entry for each response, a pattern after another.
    coef_mean: Array
    rss: Array
    df: Array  # n − k

    @property
    def members(self) -> Index:
        return np.concatenate(self.patterns)

    def spreads(self, h: Array) -> Array:
        """h'B⁻¹h for each response."""
        on_theta = linalg.solve_triangular(self.R, h, trans="T")
        of_patterns = np.einsum("i,pij,j->p", on_theta, self.G_inverse, on_theta)
        return np.repeat(of_patterns, list(map(len, self.patterns)))


def stack_of(rows: GappedData, spec: Specification, patterns: Sequence[Index]) -> Stack | None:
    """Solve those of the patterns for which the normal equations are accurate, if there are any."""
    whole = rows.whole
    n, k = len(whole.y), whole.columns.width
    if not (k < n <= _MOST_ROWS and k <= _MOST_COLUMNS):
        return None
    roots = np.ones((n, 1)) if whole.weights is None else np.sqrt(whole.weights)[:, None]
    Q, R = linalg.qr(whole.design() * roots, mode="economic")
    is_used = ~rows.gaps[:, [members[0] for members in patterns]].T
    df = np.count_nonzero(is_used, axis=1) - k
    G = np.empty((len(patterns), k, k))
    for part in blocks(len(patterns), rows_at_once(n * k, fewest=1)):
        G[part] = (Q.T * is_used[part, None, :]) @ Q
    is_conditioned = np.linalg.eigvalsh(G)[:, 0] * _independence(R) > _LEAST_SHARE
    is_regular = is_conditioned & (df > 1)  # With one degree of freedom there are no means.
    G_inverse = np.zeros_like(G)
    G_inverse[is_regular] = np.linalg.inv(G[is_regular])

    sizes = list(map(len, patterns))
    members, pattern_of = np.concatenate(patterns), np.repeat(np.arange(len(patterns)), sizes)
    theta, rss = np.empty((len(members), k)), np.empty(len(members))
    has_noise = np.empty(len(members), dtype=bool)
    for part in blocks(len(members), rows_at_once(n + k * k)):
        mask = is_used[pattern_of[part]]
        y = whole.y.T[members[part]] * roots.T * mask
        theta[part] = np.einsum("tij,tj->ti", G_inverse[pattern_of[part]], product(y, Q))
        rss[part] = column_squares(((y - product(theta[part], Q.T)) * mask).T)
        squares = column_squares(y.T)
        has_noise[part] = (rss[part] > _LEAST_SHARE**2 * squares) & (squares < 1 / SMALLEST_SQUARE)

    # The usual route refuses a response that is a column of X too.
    in_X = set(whole.columns.labels or ())
    has_name_in_X = np.array([name in in_X for name in whole.responses])[members]
    is_regular[pattern_of[~has_noise | has_name_in_X]] = False
    if not is_regular.any():
        return None
    is_solved = is_regular[pattern_of]
    return Stack(
        rows=rows.copy(),
        spec=spec,
        patterns=[patterns[i] for i in np.flatnonzero(is_regular).tolist()],
        R=R,
        G_inverse=G_inverse[is_regular],
        coef_mean=linalg.solve_triangular(R, theta[is_solved].T).T,
        rss=rss[is_solved],
        df=df[pattern_of[is_solved]].astype(float),
    )


def _independence(R: Array) -> float:
    """The least singular value of the design, once each column has the length 1."""
    lengths = np.sqrt(column_squares(R))
    return float(linalg.svdvals(R / lengths)[-1]) if lengths.all() else 0.0


class StackPosteriors:
    """The posteriors of a stack, which answer as `ManyPosteriors` do."""

    lacks_means = False

    def __init__(self, stack: Stack, moderated: NoisePriors | None) -> None:
        self.stack, self._members, self._moderated = stack, stack.members, moderated
        self.spec, self.coef_mean, self.rss = stack.spec, stack.coef_mean, stack.rss
        self.responses = [stack.rows.whole.responses[j] for j in self._members.tolist()]
        self.at_boundary = np.zeros(len(self.responses), dtype=bool)

    def __getitem__(self, i: int) -> ConjugatePosterior:
        """One response's own posterior, by the usual route."""
        data = self.stack.rows.data_of(self._members[[i]])
        spec, problems = specified_and_reduced(data, self.spec.prior.given)
        moderated = self._moderated and self._moderated.of(np.array([i]))
        at_hand = rows_at_hand(data)
        return ManyPosteriors(spec, problems, data.responses, at_hand, moderated=moderated)[0]

    def predictive_means(self, X: Source) -> Array:
        """A row for each of X's, and a column for each response."""
        return product(X.design(self.spec.columns.width), self.coef_mean.T)

    def student_ts(self, h: Array) -> StudentTs:
        a, b = self._moderated or self.spec.prior.noise
        df = a + self.stack.df
        return StudentTs(
            responses=self.responses,
            location=product(self.coef_mean, h),
            squared_scale=(b + self.rss) / df * self.stack.spreads(h),
            df=df,
            rounding=np.zeros(len(df)),  # It matters only in an exact fit, and a stack has none.
        )
