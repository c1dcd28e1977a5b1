"""The scan: each column in turn is given an effect of its own, on top of the background."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._base import UnidentifiedError, option
from ..._distributions import q_values
from ..._linalg import Array, Index, blocks
from ..background import Background, Candidates
from ..posterior import ConjugatePosterior
from ..slab import Slab
from .column_evidence import ColumnEvidence
from .left_out import Others
from .reml import estimates, grid_for

_COLUMNS_AT_ONCE = 512  # whose values at every node stay in the cache
_SMALLEST_P = 1e-300  # below this, SciPy's tail loses digits and then underflows
_TAIL_TERMS = 6
_TIED = 1 - 1e-6  # Two values of |t| with this ratio may have the same p once it is rounded.
# With fewer rows, a learned τ is so poorly known that p can be several times too small.
_FEW_ROWS = 200
_WORTH_AVERAGING = 1.95  # A column with a smaller |t| has a p over 0.05, and cannot stand out.

# A background, and the candidates to test against it: their places and their W, in blocks.
Round = tuple[Background, Iterable[tuple[Index, Array]]]


class ColumnTests(NamedTuple):
    """An entry for each shrunk coefficient, in the user's units. One with no test has NaN."""

    effect: Array
    se: Array
    p: Array
    q: Array
    log_bf: Array
    log_p: Array  # finite where p underflows
    averaged_q: Array  # q, with p averaged over the posterior of τ if the rows are few


def score_columns(
    posterior: ConjugatePosterior, labels: Index | None = None, leaders: int | None = None
) -> ColumnTests:
    """Test every shrunk column, against them all or else against those with other labels.

    `labels` has a whole number for each shrunk coefficient. Bayes factors take most of the time, so
    `leaders` may ask for only those of so many columns with the smallest p. Others may then be NaN.
    """
    whole, candidates = Background.of(posterior, "scan"), Candidates.of(posterior)
    rows, reduced = posterior.spec.observations.used, posterior.reduced
    slab = Slab.for_rows(rows)
    doubts_tau = posterior.spec.prior.learns_tau and rows < _FEW_ROWS
    is_tested = reduced.active[~reduced.basis.flat]
    rounds: Iterable[Round]
    if labels is None:
        places = np.arange(len(candidates))
        rounds = [(whole, ((places[run], candidates.rotated(run)) for run in candidates.blocks()))]
    else:
        rounds = _each_label(Others(posterior, candidates), whole, labels[is_tested])

    effect, se, log_bf = np.full((3, len(candidates)), np.nan)
    largest_t = np.zeros(leaders or 0)  # so far, ascending
    averaged_p = np.ones(len(candidates))
    for background, rotated in rounds:
        grid = grid_for(background)
        evidence = ColumnEvidence(background, grid, slab)
        for at, W in _in_small_blocks(rotated):
            a, b = grid.sums(W)
            effect[at], se[at] = estimates(grid, a, b, background.df)
            t = np.abs(effect[at]) / se[at]
            if leaders is None:
                log_bf[at] = evidence.log_bayes_factors(W, a, b)
            else:
                largest_t = np.sort(np.append(largest_t, t))[-leaders:]
                if (leads := t >= _TIED * largest_t[0]).any():
                    log_bf[at[leads]] = evidence.log_bayes_factors(
                        W[:, leads], a[:, leads], b[:, leads]
                    )
            if doubts_tau:
                bold = t > _WORTH_AVERAGING
                averaged_p[at[bold]] = evidence.averaged_p(a[:, bold], b[:, bold])

    log_p = log_two_sided(effect / se, whole.df - 1)
    p = np.exp(log_p)
    q = q_values(p)
    tested = ColumnTests(
        effect=effect * candidates.units,
        se=se * candidates.units,
        p=p,
        q=q,
        log_bf=log_bf,
        log_p=log_p,
        averaged_q=q_values(np.maximum(averaged_p, p)) if doubts_tau else q,
    )
    every = np.full((len(tested), len(is_tested)), np.nan)
    every[:, is_tested] = tested
    return ColumnTests._make(every)


def _each_label(others: Others, whole: Background, labels: Index) -> Iterator[Round]:
    distinct = np.unique(labels)
    if len(distinct) < 2:
        raise UnidentifiedError(
            "Every column that can be tested has the same label, so leaving it out leaves no "
            f"background. Add columns with other labels, or do without {option('leave_out')}."
        )
    return (others.without(labels == label, whole) for label in distinct)


def _in_small_blocks(rotated: Iterable[tuple[Index, Array]]) -> Iterator[tuple[Index, Array]]:
    for places, W in rotated:
        for part in blocks(len(places), _COLUMNS_AT_ONCE):
            yield places[part], W[:, part]


def log_two_sided(t: Array, df: float) -> Array:
    """log P(|T| > |t|), which is finite however large t is.

    With x = df / (df + t²) and h = df/2, that chance is the incomplete beta function

        I_x(h, ½) = xʰ (1 − x)^(−½) F(½, 1; h + 1; −df/t²) / (h B(h, ½))

    (DLMF 8.17.9). Where it underflows t² is over 1,300, and each term of the hypergeometric series
    F is about 1/t² of the last.
    """
    p = 2 * special.stdtr(df, -np.abs(t))
    log_p = np.log(np.maximum(p, _SMALLEST_P))
    far = p < _SMALLEST_P
    h, odds, k = df / 2, t[far] ** 2 / df, np.arange(_TAIL_TERMS)[:, None]
    series = np.cumprod(-(k + 0.5) / (h + 1 + k) / odds, axis=0).sum(axis=0)
    powers = np.log1p(1 / odds) / 2 - h * np.log1p(odds)
    log_p[far] = powers + np.log1p(series) - math.log(h) - special.betaln(h, 0.5)
    return np.asarray(log_p)
