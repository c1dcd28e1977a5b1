"""An exact posterior's single numbers: σ, τ, the functions of τ, and the Bayes factor."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._distributions import tails
from .._inference import ConjugatePosterior, explained_share, noise_distribution

if TYPE_CHECKING:
    import pandas as pd


def hyperparameter_table(conjugate: ConjugatePosterior, level: float) -> "pd.DataFrame":
    """Medians and intervals."""
    import pandas as pd

    has_scale = conjugate.spec.prior.has_scale
    tau, signal, parameters = conjugate.scale_quantiles(level)

    rows = {}
    if has_scale:
        rows["signal_share"] = signal / (1 + signal)
        rows["tau"] = tau
    rows["effective_parameters"] = conjugate.reduced.flat_count + parameters
    sigma = noise_distribution(conjugate, -0.5)  # σ = φ^(−1/2)
    rows["sigma"] = np.array([sigma.median(), *sigma.interval(level)])
    if has_scale:
        probabilities = np.array([0.5, *tails(level)])
        row_count = conjugate.spec.observations.used
        rows["explained_share"] = explained_share(conjugate, row_count, probabilities)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["median", "lower", "upper"])


def log_bayes_factor(conjugate: ConjugatePosterior) -> float:
    """The log evidence less that at τ = 0, or NaN if that comparison would mean nothing."""
    is_at_limit = not conjugate.integrates_tau and conjugate.marginal_tau.median() in (0, math.inf)
    if not conjugate.spec.prior.has_scale or is_at_limit or conjugate.maximised_over:
        return math.nan
    zero = np.zeros(1)
    evidence, _ = conjugate.accurate_at(zero)
    return conjugate.log_evidence - float(evidence.log_at(zero)[0])
