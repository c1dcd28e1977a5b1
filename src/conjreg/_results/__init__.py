"""The public functions and the objects that they return, with printing and saving.

Each public function has a file that takes the caller's data to the inference, and another for the
result. Start with `fitting` and `posterior`.

    fit          fitting, posterior    `result` is what it shares with every other kind of posterior
    fit_many     many_fitting, many    the other files that begin with `many_` serve its methods
    scan         scanning, scan_result
    select       selecting, selection  likewise `selection_`
    loo          left_out, loo_result
    compare      comparison, bayes_factors
    risk         risks, risk_formulas
    save, load   saved, loading        `saved_format` has the keys of the file

`report` formats what any result prints, and the files that end in `notes` word its notes. Classes
and survival times are in `outcomes`.
"""

from .._inference import Moderation
from .arviz import coordinates
from .coefficients import Coefficients
from .comparison import AnyLoo, Comparison, compare
from .data_notes import class_notes, column_notes, slope_notes
from .factor_posterior import FactorPosterior
from .fitting import fit, fit_data
from .left_out import leave_one_out, loo
from .loading import load
from .loo_result import Loo, row_name
from .many import Posteriors
from .many_fitting import fit_many, fit_many_data
from .many_predictions import ManyPredictions
from .many_report import overview, prior_of_all, ranking, ranking_notes
from .outcomes import (
    ApproximatePosterior,
    BinaryLoo,
    BinaryPosterior,
    ClassPredictions,
    ClassScores,
    OutcomeLoo,
    OutcomePosterior,
    SurvivalLoo,
    SurvivalPosterior,
    SurvivalPredictions,
    SurvivalScores,
    class_scores,
    coding_notes,
    fit_outcome,
    refuse_family,
)
from .posterior import Posterior
from .predictions import Predictions, name_far_rows
from .report import clearest_first, json_rows, json_value, response_fields
from .result import AnyFit, AnyResult, Fitted, Result
from .risks import Risk, risk
from .scan_result import Scan
from .scanning import scan
from .selecting import select
from .selection import Selection
from .textbook import JointTest, Textbook

__all__ = [
    "AnyFit",
    "AnyLoo",
    "AnyResult",
    "ApproximatePosterior",
    "BinaryLoo",
    "BinaryPosterior",
    "ClassPredictions",
    "ClassScores",
    "Coefficients",
    "Comparison",
    "FactorPosterior",
    "Fitted",
    "JointTest",
    "Loo",
    "ManyPredictions",
    "Moderation",
    "OutcomeLoo",
    "OutcomePosterior",
    "Posterior",
    "Posteriors",
    "Predictions",
    "Result",
    "Risk",
    "Scan",
    "Selection",
    "SurvivalLoo",
    "SurvivalPosterior",
    "SurvivalPredictions",
    "SurvivalScores",
    "Textbook",
    "class_notes",
    "class_scores",
    "clearest_first",
    "coding_notes",
    "column_notes",
    "compare",
    "coordinates",
    "fit",
    "fit_data",
    "fit_many",
    "fit_many_data",
    "fit_outcome",
    "json_rows",
    "json_value",
    "leave_one_out",
    "load",
    "loo",
    "name_far_rows",
    "overview",
    "prior_of_all",
    "ranking",
    "ranking_notes",
    "refuse_family",
    "response_fields",
    "risk",
    "row_name",
    "scan",
    "select",
    "slope_notes",
]
