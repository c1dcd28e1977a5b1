"""All of the probability. Start with `conjugate`, which is the model given τ.

`fitting` leads from checked data to `inferring`, which asks `tau_rules` for the posterior of τ and
returns a `ConjugatePosterior`. `marginals`, `noise`, `explained` and `distance` read answers from
that. `groups`, `components`, `modes` and `ratios` add several shrinkage scales, and `scales`
integrates up to three of them out, as a `mixture`. `caps` and `capped` do that for the capped
prior. `update`, `many` and `loo` reuse one factorisation for more rows, more responses, and rows
left out. `patterns` and `stacked` take responses that are missing in different rows.
`moderation` learns one noise prior from many responses.
"""

from .background import Background, Candidates, has_background, require_background
from .capped import log_factor_for_caps
from .components import factor_names
from .confounding import confounded_terms
from .conjugate import ShrunkCoefficients, VarianceParts
from .covariance import covariance
from .distance import Ruler
from .explained import explained_share
from .fitting import posterior_of, specified_and_reduced, with_its_data
from .groups import shares_of
from .inferring import infer
from .many import ManyPosteriors
from .many_marginals import LeastSquaresMarginals, ManyMarginals, contrast_marginals
from .marginals import Marginals
from .mixture import MixedPosterior
from .moderation import Moderation
from .modes import RIVAL_NATS
from .noise import noise_distribution
from .patterns import Part, Pattern, PatternPosteriors, naming_pattern
from .posterior import ConjugatePosterior
from .prior import draw_prior, log_prior, quantile_function
from .scale_priors import RATIO_SCALE
from .scales import ScalesPosterior
from .slab import Slab
from .tau import IntegratedTau
from .tau_priors import tau_prior
from .term_variances import mean_variances, variance_components
from .update import extended, updated

__all__ = [
    "RATIO_SCALE",
    "RIVAL_NATS",
    "Background",
    "Candidates",
    "ConjugatePosterior",
    "IntegratedTau",
    "LeastSquaresMarginals",
    "ManyMarginals",
    "ManyPosteriors",
    "Marginals",
    "MixedPosterior",
    "Moderation",
    "Part",
    "Pattern",
    "PatternPosteriors",
    "Ruler",
    "ScalesPosterior",
    "ShrunkCoefficients",
    "Slab",
    "VarianceParts",
    "confounded_terms",
    "contrast_marginals",
    "covariance",
    "draw_prior",
    "explained_share",
    "extended",
    "factor_names",
    "has_background",
    "infer",
    "log_factor_for_caps",
    "log_prior",
    "mean_variances",
    "naming_pattern",
    "noise_distribution",
    "posterior_of",
    "quantile_function",
    "require_background",
    "shares_of",
    "specified_and_reduced",
    "tau_prior",
    "updated",
    "variance_components",
    "with_its_data",
]
