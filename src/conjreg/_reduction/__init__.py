"""From the data and the prior to y ~ N(Zγ, I/φ), and back to the coefficients."""

from .at_hand import RowsAtHand, rows_at_hand
from .basis import PriorBasis, basis_for, shrunk_factors
from .canonical import canonical
from .combinations import Coefficients, Combinations
from .compression import merged, with_new_coding
from .dask import distributed_data, scattered
from .exact_fit import (
    EXACT_AT_MOST,
    Relations,
    describe_relations,
    may_fit_falsely,
    shared_relations,
    without_rounding,
)
from .new_rows import NewRows
from .problem import ReducedProblem, ReducedProblems, Responses
from .projection import compressed_for, project, project_compressed
from .rare import SAME_SUM, carriers
from .replicates import Ties, describe_ties, find_ties
from .sufficient import PartialStatistics, SufficientStatistics, Training, summarise

__all__ = [
    "EXACT_AT_MOST",
    "SAME_SUM",
    "Coefficients",
    "Combinations",
    "NewRows",
    "PartialStatistics",
    "PriorBasis",
    "ReducedProblem",
    "ReducedProblems",
    "Relations",
    "Responses",
    "RowsAtHand",
    "SufficientStatistics",
    "Ties",
    "Training",
    "basis_for",
    "canonical",
    "carriers",
    "compressed_for",
    "describe_relations",
    "describe_ties",
    "distributed_data",
    "find_ties",
    "may_fit_falsely",
    "merged",
    "project",
    "project_compressed",
    "rows_at_hand",
    "scattered",
    "shared_relations",
    "shrunk_factors",
    "summarise",
    "with_new_coding",
    "without_rounding",
]
