"""Leaving rows out in the literal way: fit the others, and predict."""

from dataclasses import replace

import numpy as np

from ..._inputs import Data, observations_of
from ..._linalg import Index
from ..._linalg.sources import Source
from ..._reduction import NewRows, PriorBasis, project
from ..inferring import infer
from ..marginals import Marginals
from ..posterior import ConjugatePosterior
from .lone_columns import LoneScales
from .predictive import LeftOutRows


def held_scales(posterior: ConjugatePosterior, lone: LoneScales | None) -> PriorBasis:
    """The prior with each column's scale held as it was, but for those in `lone`."""
    base = posterior.base
    precision = np.divide(1, base.scale**2, out=np.zeros_like(base.scale), where=base.scale > 0)
    if lone:
        precision[lone.coefficients] = lone.variances
    return replace(base.basis, precision=precision, pooled=())


def refitted(
    whole: ConjugatePosterior, data: Data, leaving: Index | list[int], basis: PriorBasis
) -> ConjugatePosterior:
    """The posterior without these rows. τ keeps the prior that the whole data gave it."""
    X = data.X.only(np.delete(np.arange(len(data.y)), leaving))
    y = np.delete(data.y, leaving)
    weights = None if data.weights is None else np.delete(data.weights, leaving)
    mean = np.average(X.values, axis=0, weights=weights) if X.is_plain else None
    observations = observations_of(None, y, weights, ignored=0)
    others = replace(data, X=X, y=y, weights=weights, mean=mean, observations=observations)

    reduced = replace(project(others, basis).first, total_variance=whole.base.total_variance)
    twins = len(leaving) - 1
    spec = replace(whole.spec, observations=observations, merged=max(whole.spec.merged - twins, 0))
    return infer(spec, reduced)


def predicted(posterior: ConjugatePosterior, data: Data, i: int) -> LeftOutRows:
    weight = np.ones(1) if data.weights is None else data.weights[[i]]
    row = NewRows.of(Source(data.X.floats(slice(i, i + 1))), posterior.reduced)
    predictive = Marginals(posterior, row, "left out", [i], noise=1 / weight)
    (block,) = predictive._blocks()
    mixtures = block.mixtures
    return LeftOutRows(
        rows=np.array([i]),
        df=mixtures.df,
        log_density=predictive.logpdf(data.y[i]),
        weight=mixtures.weight[:, None],
        miss=data.y[i] - block.centre - block.unit * mixtures.location,
        squared_scale=(block.unit / mixtures.inverse_scale) ** 2,
    )
