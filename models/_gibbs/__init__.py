"""Gibbs samplers for models that are conjugate once their local scales are given."""

from .chain import Chain, DefaultTau
from .horseshoe import HorseshoeChain, Slab
from .lasso import LassoChain
from .problem import Problem
from .student_t import StudentChain, Tails

__all__ = [
    "Chain",
    "DefaultTau",
    "HorseshoeChain",
    "LassoChain",
    "Problem",
    "Slab",
    "StudentChain",
    "Tails",
]
