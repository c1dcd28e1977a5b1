"""The way from checked data to a latent posterior."""

import math

import numpy as np

from ..._base import option
from ..._inputs import Data, Fixed, Integrated, Prior, Specification, resolve
from ..._reduction import LiabilityDesign, TallRows, WideRows, liability_rows
from ..tau_priors import tau_prior
from .check import self_check
from .family import Binary, Family, Scales
from .integration import TOLERANCE, Solved, integrated
from .left_out import LeftOutClasses, left_out
from .logit import Logit
from .node import Node
from .posterior import LatentPosterior
from .probit import Probit
from .propagation import converged
from .refusals import refuse_replicates, refuse_unsupported
from .share import WIDEST_LOGIT, ShareGrid, logit_at
from .survival import Survival

FAMILIES: dict[str, type[Binary | Survival]] = {
    "logit": Logit,
    "probit": Probit,
    "survival": Survival,
}

_LEVEL = 0.25  # an evidence that falls more slowly than τ to minus this power is levelling off


def latent_posterior(data: Data, prior: Prior, family: str) -> LatentPosterior:
    """`data.y` is 0 or 1 or, for survival, has the times and then 1 for each event."""
    refuse_unsupported(data, prior, family)
    data = data.with_whole_values(prior)
    spec = Specification(resolve(prior, data.columns), data.columns, data.observations)
    likelihood = FAMILIES[family](data.y)
    refuse_replicates(data, spec)
    design, rows = liability_rows(data, spec.prior, likelihood.intercept_sd)

    null = _fixed(TallRows(rows.A, rows.A), likelihood, -math.inf)
    grid, solved = _nodes(spec, design, rows, likelihood)
    scales = [_scales(likelihood, node) for node in solved]
    each_row = left_out(likelihood, solved, scales)
    cavity_variances = (n.weight * n.state.system.variance / n.state.system.slack for n in solved)
    return LatentPosterior(
        spec=spec,
        likelihood=type(likelihood),
        design=design,
        nodes=list(map(Node.of, solved, scales)),
        grid=grid,
        decay=0.0 if grid is None else _decay(design, rows, solved),
        centre=likelihood.centre if isinstance(likelihood, Survival) else 0.0,
        log_evidence=solved[0].state.log_evidence if grid is None else grid.log_evidence,
        kept_only_log_evidence=null.state.log_evidence,
        edge=float(np.max(sum(cavity_variances))),
        check=self_check(likelihood, solved, design),
        calibration=each_row.calibration if isinstance(each_row, LeftOutClasses) else None,
        left_out=each_row,
        kept_only=left_out(likelihood, [null], [_scales(likelihood, null)]),
    )


def _nodes(
    spec: Specification, design: LiabilityDesign, rows: WideRows | TallRows, family: Family
) -> tuple[ShareGrid | None, list[Solved]]:
    rule, v = spec.prior.tau, design.total_variance
    if v and isinstance(rule, Integrated):
        prior = tau_prior(rule.distribution, v)
        if abs(logit_at(prior, v, np.array(prior.middle))) >= WIDEST_LOGIT:
            raise ValueError(
                "The prior on tau puts the signal share too near 0 or 1 to compute with. Here "
                f"tau = {1 / v:.3g} is a share of one half. Move the prior, or leave it out."
            )
        return integrated(rows, family, prior, v, rank=int(np.count_nonzero(~design.pinned)))
    odds = rule.value * v if isinstance(rule, Fixed) else 0.0
    if odds > math.exp(WIDEST_LOGIT):
        raise ValueError(
            f"tau = {odds / v:g} is too large to compute with in a {family.name} model. To leave "
            f"columns unshrunk, name them in {option('keep')}."
        )
    return None, [_fixed(rows, family, math.log(odds) if odds else -math.inf)]


def _fixed(rows: WideRows | TallRows, family: Family, u: float) -> Solved:
    return Solved(u, 1.0, converged(rows, family, u, None, TOLERANCE))


def _scales(family: Family, node: Solved) -> Scales:
    return family.scales(node.state.system, node.state.nu, node.state.mu)


def _decay(design: LiabilityDesign, rows: WideRows | TallRows, nodes: list[Solved]) -> float:
    """The power of τ by which the evidence falls in the end.

    If the columns can fit every response, the evidence levels off. If not, each coefficient's
    posterior narrows as √(1 − ρ) on the scale of the liability, and costs that factor.
    """
    varying = int(np.count_nonzero(~design.pinned))
    before, last = nodes[-2:]
    fall = before.state.log_evidence - last.state.log_evidence
    is_level = varying >= len(rows.A) or fall < _LEVEL * (last.u - before.u)
    return 0.0 if is_level else varying / 2
