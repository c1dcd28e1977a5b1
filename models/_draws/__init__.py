"""Results from draws."""

from .convergence import Convergence, diagnose, worst
from .description import add_description
from .errors import StandardErrors, replicate
from .posterior import SampledPosterior

__all__ = [
    "Convergence",
    "SampledPosterior",
    "StandardErrors",
    "add_description",
    "diagnose",
    "replicate",
    "worst",
]
