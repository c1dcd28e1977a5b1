"""The public functions and the objects that they return, with printing and saving."""

from .arviz import coordinates
from .compare import Comparison, compare
from .fit import fit, fit_data
from .load import load
from .loo import Loo, leave_one_out, loo, row_name
from .many import Posteriors, fit_many, fit_many_data
from .notes import column_notes, slope_notes
from .posterior import Posterior
from .predictions import Predictions, name_far_rows
from .report import clearest_first, json_rows
from .result import AnyResult, Result
from .risk import Risk, risk

__all__ = [
    "AnyResult",
    "Comparison",
    "Loo",
    "Posterior",
    "Posteriors",
    "Predictions",
    "Result",
    "Risk",
    "clearest_first",
    "column_notes",
    "compare",
    "coordinates",
    "fit",
    "fit_data",
    "fit_many",
    "fit_many_data",
    "json_rows",
    "leave_one_out",
    "load",
    "loo",
    "name_far_rows",
    "risk",
    "row_name",
    "slope_notes",
]
