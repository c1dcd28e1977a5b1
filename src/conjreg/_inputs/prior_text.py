"""A prior in words."""

import math
from typing import Any

from .priors import Factors, NormalGamma, Prior, Reference


def prior_text(prior: Prior) -> str:
    if isinstance(prior, Reference):
        return "reference, which gives least squares"
    if isinstance(prior, NormalGamma):
        on_beta = "normal-gamma with the given precision"
    else:
        if prior.tau == math.inf:
            on_beta = "flat"
        elif prior.tau is None:
            on_beta = "tau integrated out (uniform signal share)"
        elif isinstance(prior.tau, str):
            on_beta = "tau fixed where the evidence is highest"
        elif isinstance(prior.tau, float | int):
            on_beta = f"tau fixed at {prior.tau:g}"
        else:
            on_beta = f"tau integrated out ({distribution_name(prior.tau)})"
        on_beta += ", standardised" if prior.standardize else ", not standardised"
        if isinstance(prior, Factors):
            count = "the best number of" if prior.k == "mml" else prior.k or "all"
            each = ", with a ratio for each" * prior.per_factor
            on_beta = f"{count} principal component{'s' * (count != 1)}{each}; {on_beta}"
        elif prior.groups:
            on_beta += ", with a ratio for each " + (
                "column" if prior.groups == "each" else "group"
            )
    return on_beta + noise_text(prior)


def noise_text(prior: Prior) -> str:
    if not prior.noise_df:
        return ""
    return f"; noise variance near {prior.noise_variance:g} on {prior.noise_df:g} df"


def distribution_name(distribution: Any) -> str:
    if not hasattr(distribution, "dist"):
        return str(getattr(distribution, "name", distribution))
    keywords = (f"{key}={value}" for key, value in distribution.kwds.items())
    return f"{distribution.dist.name}({', '.join([*map(str, distribution.args), *keywords])})"
