"""The table of an exact posterior's single numbers: σ, τ and the functions of τ."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._distributions import tails
from .._inference import ConjugatePosterior, explained_share, noise_distribution

if TYPE_CHECKING:
    import pandas as pd


def hyperparameter_table(conjugate: ConjugatePosterior, level: float) -> "pd.DataFrame":
    """Medians and intervals. Those of a function that increases with τ follow from τ's own."""
    import pandas as pd

    has_scale = conjugate.spec.prior.has_scale
    ends = conjugate.tau.interval(level) if conjugate.integrates_tau else (math.nan, math.nan)
    tau = np.array([conjugate.tau.median(), *ends])
    finite_tau = np.minimum(tau, conjugate.evidence.ceiling)

    rows = {}
    if has_scale:
        signal = finite_tau * conjugate.signal_variance
        rows["signal_share"] = signal / (1 + signal)
        rows["tau"] = tau
    parameters = conjugate.reduced.flat_count + conjugate.gamma.effective_parameters(finite_tau)
    parameters[np.isnan(tau)] = np.nan  # if nothing is shrunk, the NaN does not carry through
    rows["effective_parameters"] = parameters
    sigma = noise_distribution(conjugate.tau, -0.5)  # σ = φ^(−1/2)
    rows["sigma"] = np.array([sigma.median(), *sigma.interval(level)])
    if has_scale:
        probabilities = np.array([0.5, *tails(level)])
        row_count = conjugate.spec.observations.used
        rows["explained_share"] = explained_share(conjugate, row_count, probabilities)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["median", "lower", "upper"])
