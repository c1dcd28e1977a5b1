"""The coefficients of a model with a link function, in coordinates that suit NUTS.

A coefficient with the prior N(0, sd²) is best sampled in units of sd if the data say little of it,
and in its own units if they say much. A `Guide` is a guess at which is so. It supplies only a
change of variables, so the posterior is the same whatever the guess.
"""

from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._inference.latent import Binary
from conjreg._linalg import Array, product, safe_threads

from .link_design import FamilyDesign, LinkDesign
from .recipe import Recipe, settings_text
from .tau_prior import global_scale
from .variables import constant

# As the noise vanishes, classes and events become walls, at which longer steps diverge.
TARGET_ACCEPT = 0.95
# A class tells of its probit about what a normal observation of this precision would.
_CLASS_PRECISION = 0.3


class Guide(NamedTuple):
    """A normal likelihood for the linear predictor that roughly stands for the true one."""

    weights: Array  # of the rows; 0 for those that only bound their predictor
    precision: Any = 1.0  # of a row of weight 1
    response: Any = None  # less the predictor's prior mean; None if it is not known


def link_tau(design: LinkDesign) -> Any:
    """Add `tau` and, if it is learned, the signal share."""
    if not design.free.any():
        return constant("tau", 0.0)
    tau = global_scale(design)
    if design.resolved.integrates_tau:
        odds = tau * design.total_variance
        pm.Deterministic("signal_share", odds / (1 + odds))
    return tau


def class_predictor(design: FamilyDesign, noise: Any) -> Any:
    """Add the prior of a model in which y is 1 if z = h'β + noise is positive, and return Hβ.

    Wide data can be separated, and as τ grows their likelihood becomes a wall, at which NUTS
    diverges. So there z is sampled too, and given z there is no wall (Albert and Chib, JASA, 1993).
    z gets its distribution given β and y, which leaves the posterior of the rest as it was.
    """
    assert issubclass(design.latent.likelihood, Binary)
    noise_sd = design.latent.likelihood.link_sd
    tau = link_tau(design)
    shrunk_sd = noise_sd * pt.sqrt(tau)
    total_sd = noise_sd * pt.sqrt(1 + tau * design.total_variance)
    sign = 2 * design.y - 1
    if not design.is_wide:
        # Classes that the columns can separate say nothing of the coefficients' size.
        weights = np.full(len(sign), _CLASS_PRECISION if design.latent.decay else 0.0)
        return normal_predictor(design, total_sd, shrunk_sd, Guide(weights, noise_sd**-2))

    size = pm.HalfNormal("white_liability", dims="obs")
    z = sign * size * total_sd
    guide = Guide(np.ones(len(sign)), noise_sd**-2, response=z)
    predictor = normal_predictor(design, total_sd, shrunk_sd, guide)
    given_the_rest = pm.logp(noise, z - predictor) - pm.logcdf(noise, sign * predictor)
    # The half-normal only gives prior draws a source, so its density is taken out again.
    of_size = given_the_rest + pt.log(total_sd) - pm.logp(pm.HalfNormal.dist(), size)
    pm.Potential("liability", of_size.sum())
    return predictor


def normal_predictor(design: LinkDesign, kept_sd: Any, shrunk_sd: Any, guide: Guide) -> Any:
    """Add `beta`, with a ~ N(0, kept_sd²) and γ ~ N(0, shrunk_sd²), and return Hβ."""
    a = kept_coefficients(design, kept_sd, guide)
    if not design.free.any():
        return link_predictor(design, a, pt.zeros(0), 0.0)

    # The data see only V'γ. It is turned to the axes along which the guide makes it independent.
    B, V = design.axes
    with safe_threads(B.shape[1]):
        eigenvalues, turn = np.linalg.eigh(product(B.T * guide.weights, B))
    B, V = product(B, turn), product(V, turn)
    pull = 0.0
    if guide.response is not None:
        pull = guide.precision * pt.dot(guide.weights * (guide.response - pt.dot(design.A, a)), B)
    information = guide.precision * np.maximum(eigenvalues, 0)
    seen = _guided_normal("white_seen", shrunk_sd, information, pull)

    gamma = pt.dot(V, seen)
    if V.shape[1] < len(V):
        unseen = shrunk_sd * pm.Normal("white_unseen", shape=len(V))
        gamma += unseen - pt.dot(V, pt.dot(unseen, V))
    return link_predictor(design, a, gamma, pt.dot(B, seen))


def kept_coefficients(design: LinkDesign, sd: Any, guide: Guide) -> Any:
    """Add a ~ N(0, sd²)."""
    roots = np.sqrt(guide.weights)
    A, pull = design.A * roots[:, None], 0.0
    if guide.response is not None:
        # γ follows a, so the response holds a only through what the shrunk columns cannot fit.
        B = design.axes[0] * roots[:, None]
        with safe_threads(B.shape[1]):
            A -= product(B, np.linalg.lstsq(B, A)[0])
        pull = guide.precision * pt.dot(roots * guide.response, A)
    return _guided_normal("white_flat", sd, guide.precision * np.sum(A**2, axis=0), pull)


def link_predictor(design: LinkDesign, a: Any, gamma: Any, fitted: Any) -> Any:
    """Add `beta`, in the columns' own units, and return Hβ. `fitted` is Zγ."""
    beta = pt.zeros(len(design.flat))[np.flatnonzero(design.flat)].set(a)
    beta = beta[np.flatnonzero(design.free)].set(gamma) * design.scale
    beta = beta[0].inc(design.origin - pt.dot(design.means, beta))
    named = pm.Deterministic("beta", beta, dims="coef")
    # The last term compiles to nothing, unless `beta` has been set by hand, as with pm.do.
    return design.origin + pt.dot(design.A, a) + fitted + pt.dot(design.H, named - beta)


def family_recipe(design: FamilyDesign) -> Recipe:
    """The recipe of a model that `fit` approximates."""
    family: Any = design.outcome.family
    text = "normal coefficients" + settings_text(design.resolved)
    return Recipe(
        design, text, errors=family, one_scale=itemgetter("tau"), target_accept=TARGET_ACCEPT
    )


def _guided_normal(name: str, sd: Any, information: Any, pull: Any) -> Any:
    """Add x ~ N(0, sd²), through a variable that the guide's posterior makes standard normal.

    The guide's log likelihood is pull × x − information × x² / 2.
    """
    growth = 1 + sd**2 * information  # the posterior precision over the prior's
    posterior_sd = sd / pt.sqrt(growth)
    mean_in_sds = posterior_sd * pull
    return posterior_sd * (mean_in_sds + pm.Normal(name, -mean_in_sds, pt.sqrt(growth)))
