"""Gibbs samplers for models that are conjugate once their local scales are given."""

from ._chain import Chain
from ._horseshoe import HorseshoeChain, Slab
from ._lasso import LassoChain
from ._problem import Problem
from ._run import run_chains
from ._student_t import StudentChain, Tails

__all__ = [
    "Chain",
    "HorseshoeChain",
    "LassoChain",
    "Problem",
    "Slab",
    "StudentChain",
    "Tails",
    "run_chains",
]
