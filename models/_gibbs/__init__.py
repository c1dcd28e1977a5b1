"""Gibbs samplers for models that are conjugate once their local scales are given."""

from .chain import Chain
from .horseshoe import HorseshoeChain, Slab
from .lasso import LassoChain
from .problem import Problem
from .student_t import StudentChain, Tails

__all__ = [
    "Chain",
    "HorseshoeChain",
    "LassoChain",
    "Problem",
    "Slab",
    "StudentChain",
    "Tails",
]
