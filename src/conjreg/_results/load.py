"""`load`."""

from dataclasses import replace
from os import PathLike
from typing import Any

from .._inference import ManyPosteriors, infer
from .many import Posteriors
from .posterior import Posterior
from .saved import read_model


def load(path: str | PathLike[str]) -> Any:
    """What `save` or `conjreg fit --save` wrote: a `Posterior`, or the `Posteriors` of several.

    No code in the file is run.

    Raises
    ------
    ValueError : if the file is damaged, is not a saved model, or needs a newer conjreg.
    """
    spec, problems, responses, learned, merged = read_model(path)
    if responses is None:
        return Posterior(infer(replace(spec, merged=merged[0]), problems.first, ratios=learned[0]))
    return Posteriors(ManyPosteriors(spec, problems, responses, learned=learned, merged=merged))
