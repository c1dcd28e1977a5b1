"""Loading the models that commands are given: saved fits, and files of draws."""

from argparse import Namespace
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import conjreg

from .._base import listing
from .._readers import find_column, is_netcdf, open_netcdf
from .._results import ApproximatePosterior, OutcomePosterior, Posterior, Posteriors, Selection
from .model_file import errors_in, run_model_file


def holds_draws(path: Path) -> bool:
    """Tell a file of draws from a saved fit, which is a ZIP archive whatever its name."""
    return is_netcdf(path) and not is_zipfile(path)


def load_model(path: Path, options: Namespace) -> Any:
    """Load a saved fit or a file of draws."""
    if holds_draws(path):
        return load_draws(path, options)
    if options.likelihood:
        raise ValueError(f"--likelihood is for draws, and {path} is a saved fit.")
    return conjreg.load(path)


def load_exact(path: Path) -> Posterior | Posteriors:
    if holds_draws(path):
        raise ValueError(f"{path} holds draws, and this needs a model from fit --save.")
    fitted: Posterior | Posteriors | Selection | ApproximatePosterior = conjreg.load(path)
    if isinstance(fitted, ApproximatePosterior):
        raise ValueError(
            f"{path} is a {fitted.family} model, and update and risk take only normal ones. To add "
            "rows, run fit on all of them."
        )
    if isinstance(fitted, Selection):
        raise ValueError(
            f"{path} is from select, and this needs a model from fit --save. To add rows to a "
            "selection, run select on all of them."
        )
    return fitted


def load_draws(path: Path, options: Namespace) -> Any:
    """Load a `SampledPosterior`, with the user's own likelihood if --likelihood gives one."""
    with open_netcdf(path) as tree:
        draws = tree.load()
    models = import_module("conjreg.models")
    if not options.likelihood:
        return models.SampledPosterior(draws)

    source = options.likelihood
    functions = run_model_file(source)
    likelihood = functions.get("likelihood") or functions.get("family")
    if not likelihood:
        raise ValueError(f"--likelihood: {source} does not define likelihood or family.")
    with errors_in(source):
        post = models.SampledPosterior(draws, likelihood)
        _ = post._errors  # This calls the likelihood now, while its faults are traced to the file.
    return post


def select_response(fitted: Any, response: str | None) -> Any:
    """Return the posterior of that response or, if none is named, all that the model has."""
    if response is None:
        return fitted
    name = find_column(response, response_names(fitted), "--y")
    return fitted[name] if isinstance(fitted, Posteriors) else fitted


def single_response(fitted: Any, response: str | None = None) -> Any:
    """As `select_response`, for a command that cannot take several responses."""
    fitted = select_response(fitted, response)
    if isinstance(fitted, Posteriors):
        raise ValueError(
            f"The model has several responses. Choose one with --y: {listing(fitted.responses)}."
        )
    return fitted


def response_name(post: Any) -> str:
    """Return the name of the response's column, which is y if the fit gave it none."""
    return str(post.response or "y")


def response_names(fitted: Any) -> list[str]:
    if isinstance(fitted, OutcomePosterior):
        return fitted._response_columns
    return list(fitted.responses) if isinstance(fitted, Posteriors) else [response_name(fitted)]
