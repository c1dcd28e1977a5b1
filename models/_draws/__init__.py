"""What is computed from draws: diagnostics, tables, predictions and leave-one-out."""

from .convergence import Convergence, diagnose, worst
from .errors import StandardErrors, replicate
from .marginals import SampledMarginals, SampledPredictions
from .posterior import SampledPosterior
from .recording import add_description

__all__ = [
    "Convergence",
    "SampledMarginals",
    "SampledPosterior",
    "SampledPredictions",
    "StandardErrors",
    "add_description",
    "diagnose",
    "replicate",
    "worst",
]
