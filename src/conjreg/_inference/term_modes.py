"""The scales of random terms: at their posterior's mode, or where the evidence is highest (REML).

There are few of them, and each value of the evidence costs a factorisation. So the search is by
Newton's method with the average information (Gilmour, Thompson and Cullis, Biometrics, 1995),
which takes under ten steps.
"""

import math
from collections.abc import Callable

import numpy as np

from .._linalg import Array, product
from .local_maximum import Objective, Peak, local_maximum
from .modes import REACH, Mode, ScalesEvidence
from .scale_priors import (
    RATIO_SCALE,
    ScalesPrior,
    log_ratio_prior,
    log_simplex,
    ratio_prior_slopes,
    simplex_derivatives,
)

_MOST_STEPS, _MOST_HALVINGS = 60, 20
# Distances from the peak, in standard errors: where the search ends, and where it is a parabola.
_TOLERANCE, _NEAR = 1e-7, 1.0
_RIPPLE = 1e-12  # the rounding of a height, beside its size
_LONGEST_LOG_STEP = 2.0
_FEW = 50  # with more scales than this, a matrix of them costs more than it saves


def nearest_term_mode(
    evidence: ScalesEvidence, prior: ScalesPrior, ratios: Array, start: float
) -> Mode:
    """The search moves each term's log scale, and then the log ratio of each group."""
    terms, groups = prior.terms, np.flatnonzero(prior.is_group)
    count = terms.shape[1]

    def scales_at(point: Array) -> Array:
        log_scales = terms @ point[:count]
        log_scales[groups] += point[count:]
        return np.asarray(np.exp(log_scales))

    def of_prior(point: Array) -> Array:
        """The gradient of the log prior."""
        of_terms, _ = simplex_derivatives(point[:count] + prior.log_term_variances)
        return np.append(of_terms, ratio_prior_slopes(point[count:]))

    def objective(point: Array) -> tuple[float, Array]:
        scales, log_signals = scales_at(point), point[:count] + prior.log_term_variances
        value, slopes = evidence(scales)
        value += float(log_simplex(list(log_signals)) + log_ratio_prior(point[count:]).sum())
        return value, prior.along_directions(slopes * scales) + of_prior(point)

    def curvature(point: Array, gradient: Array) -> Array:
        tau = float(np.exp(point[0]))
        return curvature_at(
            evidence, prior, tau, scales_at(point) / tau, gradient - of_prior(point)
        )

    first = np.append(np.log(start * prior.term_ratios(ratios)), np.log(ratios[groups]))
    peak = _newton(objective, curvature, first, longest_step=_LONGEST_LOG_STEP)
    if peak is None:
        shift, height = local_maximum(lambda by: objective(first + by), 0 * first, -REACH, REACH)
        peak = Peak(first + shift, height)
    scales = scales_at(peak.point)
    tau = np.exp(peak.point[0]) if len(groups) else np.average(scales, weights=prior.variances)
    return Mode(scales / tau, float(tau), peak.height)


def curvature_at(
    evidence: ScalesEvidence,
    prior: ScalesPrior,
    tau: float,
    ratios: Array,
    slopes: Array | None = None,
) -> Array:
    """About minus the Hessian of the log posterior, along `prior.directions`.

    `slopes` are the evidence's along those, if they are known.
    """
    scales, count = tau * ratios, prior.terms.shape[1]
    if slopes is None:
        slopes = prior.along_directions(evidence(scales)[1] * scales)
    root = prior.along_directions(evidence.information(scales) * scales)
    # Where a scale is nearly 0, the logarithm supplies the curvature that the data do not.
    own = np.maximum(-slopes, 0)
    own[count:] += (
        1 / RATIO_SCALE**2 - ratio_prior_slopes(np.log(ratios[prior.is_group])) ** 2
    ) / 2
    matrix = product(root.T, root) + np.diag(own)
    matrix[:count, :count] += simplex_derivatives(prior.log_signals(tau, ratios))[1]
    return np.asarray(matrix)


def reml_scales(evidence: ScalesEvidence, start: Array) -> Array | None:
    """The nearest peak of the evidence, where scales may be 0. None if it was not reached."""

    def curvature(scales: Array, _: Array) -> Array:
        root = evidence.information(scales)
        return np.asarray(root.T @ root)

    peak = _newton(evidence, curvature, start, lowest=0.0)
    return None if peak is None else peak.point


def _newton(
    objective: Objective,
    curvature: Callable[[Array, Array], Array],
    point: Array,
    lowest: float = -np.inf,
    longest_step: float = np.inf,
) -> Peak | None:
    """None if the search fails.

    From a point and its gradient, `curvature` gives a stand-in for minus the Hessian.
    """
    if len(point) > _FEW:
        return None
    height, gradient = objective(point)
    moved, fall = np.zeros((2, len(point)))  # the last step, and the gradient's fall over it
    last_distance = math.inf
    for _ in range(_MOST_STEPS):
        matrix, step = curvature(point, gradient), np.zeros(len(point))
        if last_distance < _NEAR:
            matrix = _with_secant(matrix, moved, fall)
        is_free = (matrix.diagonal() > 0) & ((point > lowest) | (gradient > 0))
        unit = matrix.diagonal()[is_free] ** -0.5
        correlations = matrix[np.ix_(is_free, is_free)] * np.outer(unit, unit)
        step[is_free] = unit * np.linalg.lstsq(correlations, unit * gradient[is_free])[0]
        distance = math.sqrt(max(float(step @ gradient), 0.0))
        # This step is expected to leave no larger a share of the distance than the last one did.
        share_left = distance / last_distance if distance < last_distance < _NEAR else 1.0
        if share_left * distance < _TOLERANCE:
            return Peak(np.maximum(point + step, lowest), height)
        step *= min(1.0, longest_step / np.abs(step).max())
        for _ in range(_MOST_HALVINGS):
            trial = np.maximum(point + step, lowest)
            trial_height, trial_gradient = objective(trial)
            if trial_height >= height - _RIPPLE * abs(height):
                break
            step /= 2
        else:
            return None
        moved, fall, last_distance = trial - point, gradient - trial_gradient, distance
        point, height, gradient = trial, trial_height, trial_gradient
    return None


def _with_secant(matrix: Array, moved: Array, fall: Array) -> Array:
    """BFGS's correction, after which the matrix predicts the gradient's fall over the last move.

    The average information is not quite the Hessian, so alone it converges only linearly.
    """
    predicted = matrix @ moved
    if min(moved @ fall, moved @ predicted) <= 0:
        return matrix
    seen = np.outer(fall, fall) / (moved @ fall)
    return np.asarray(matrix + seen - np.outer(predicted, predicted) / (moved @ predicted))
