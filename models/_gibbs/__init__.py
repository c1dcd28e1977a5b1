"""Gibbs samplers for models that are conjugate once their local scales are given."""

from ._chain import Chain
from ._column_scales import ColumnScales, Slab
from ._problem import Problem
from ._row_scales import RowScales, Tails
from ._run import run_chains

__all__ = ["Chain", "ColumnScales", "Problem", "RowScales", "Slab", "Tails", "run_chains"]
