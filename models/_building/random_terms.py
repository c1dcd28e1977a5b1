"""A model with random terms, as a textbook states it. Nothing is computed from the posterior.

Each term's effects are √(τ_t/φ) times a root of its covariance, times standard normal variables.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._inference import RATIO_SCALE
from conjreg._inputs import Term
from conjreg._linalg import Array, column_squares, product, safe_threads

from .design import Design
from .variables import improper, noise_precision

_NULL = 1e-12  # an eigenvalue of a covariance below this share of the largest is 0


def mixed_form(design: Design) -> tuple[Any, Any]:
    """Add the scales, `phi` and `beta` to the model, and return φ and Hβ."""
    model, random = pm.modelcontext(None), design.resolved.random_terms
    groups = [term for term in design.resolved.terms if not term.is_random]
    is_shrunk = np.zeros(len(design.flat), dtype=bool)
    for group in groups:
        is_shrunk[group.coefficients] = True
    shrunk = np.flatnonzero(is_shrunk & design.free)
    sds, roots = design.precision[shrunk] ** -0.5, [_root(term) for term in random]

    centred = (design.H - design.means) * np.sqrt(design.weights)[:, None]
    # Each term's v is the variance that it adds to a row, in units of its τ σ².
    pieces = [centred[:, shrunk] * sds] if len(shrunk) else []
    pieces += [product(centred[:, t.coefficients], L) for t, L in zip(random, roots, strict=True)]
    v = np.array([column_squares(piece).sum() for piece in pieces])
    v /= len(centred) - 1 if design.intercept else len(centred)
    if not v.all():
        raise ValueError("A random term does not vary between these rows. Leave it out.")

    names = (["shrunk"] if len(shrunk) else []) + [term.name for term in random]
    model.add_coords({"term": names, "part": [*names, "noise"]})
    share = pm.Dirichlet("share", np.ones(len(v) + 1), dims="part")
    term_tau = pm.Deterministic("term_tau", share[:-1] / share[-1] / v, dims="term")
    column_taus = term_tau[0]
    tau = pt.dot(term_tau, v) / v.sum()
    if len(groups) > 1 and len(shrunk):
        model.add_coord("group", [group.name for group in groups])
        ratio = pt.exp(pm.Logistic("log_ratio", 0, RATIO_SCALE, dims="group"))
        group_tau = pm.Deterministic("group_tau", term_tau[0] * ratio, dims="group")
        shares = design.shares.tocsr()[shrunk][:, : len(groups)].toarray()
        column_taus = pt.dot(shares, group_tau)
        tau = term_tau[0]
    pm.Deterministic("tau", tau)

    phi = noise_precision("phi", design.resolved, start=design.null_phi)
    white = pm.Normal("white_shrunk", shape=len(shrunk) + sum(root.shape[1] for root in roots))
    beta = pt.zeros(len(design.flat))[shrunk].set(
        pt.sqrt(column_taus / phi) * sds * white[: len(shrunk)]
    )
    used = len(shrunk)
    for term, root in zip(random, roots, strict=True):
        own = white[used : used + root.shape[1]]
        used += root.shape[1]
        sd = pt.sqrt(term_tau[names.index(term.name)] / phi)
        beta = beta[term.coefficients].set(sd * pt.dot(root, own))
    beta = pm.Deterministic("beta", _with_flat(design, beta), dims="coef")
    return phi, pt.dot(design.H, beta)


def _root(term: Term) -> Array:
    """L with LL' = A, and no column for a direction in which A is null."""
    if term.covariance is None:
        return np.eye(len(term.coefficients))
    with safe_threads(len(term.coefficients)):
        values, vectors = np.linalg.eigh(term.covariance.values)
    kept = values > _NULL * values[-1]
    return np.asarray(vectors[:, kept] * np.sqrt(values[kept]))


def _with_flat(design: Design, beta: Any) -> Any:
    """Add the flat coefficients, which the sampler sees as those of centred and scaled data."""
    flat = np.flatnonzero(design.flat)
    if not len(flat):
        return beta
    variances = design.variances[flat] / design.weights.mean()
    unit = np.sqrt(design.y_mean_square / np.where(variances > 0, variances, 1.0))
    start = np.zeros(len(flat))
    white = improper("white_flat", pt.zeros_like, start=start, shape=start.shape)
    beta = beta[flat].set(unit * white)
    return beta[0].inc(design.y_mean - pt.dot(design.means, beta)) if design.intercept else beta
