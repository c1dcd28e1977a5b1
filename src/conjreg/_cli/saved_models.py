"""The models that commands are given: saved fits, and files of draws."""

from argparse import Namespace
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import conjreg

from .._base import listing
from .._readers import find_column, is_netcdf, open_netcdf
from .._results import Posterior, Posteriors
from .model_file import errors_in, model_file


def holds_draws(path: Path) -> bool:
    return is_netcdf(path) and not is_zipfile(path)


def load_exact(path: Path) -> Posterior | Posteriors:
    if holds_draws(path):
        raise ValueError(f"{path} holds draws, and this needs a model from fit --save.")
    fitted: Posterior | Posteriors = conjreg.load(path)
    return fitted


def load_draws(path: Path, options: Namespace) -> Any:
    with open_netcdf(path) as tree:
        draws = tree.load()
    build = import_module("conjreg.models").SampledPosterior
    if not (source := getattr(options, "likelihood", None)):
        return chosen(build(draws), options.response)
    if not (likelihood := model_file(source).get("likelihood")):
        raise ValueError(f"--likelihood: {source} does not define likelihood(mean, sigma).")
    with errors_in(source):
        post = build(draws, likelihood)
        _ = post._errors  # which first calls it
    return chosen(post, options.response)


def load(path: Path, options: Namespace) -> Any:
    if holds_draws(path):
        return load_draws(path, options)
    if getattr(options, "likelihood", None):
        raise ValueError(f"--likelihood is for draws, and {path} is a saved fit.")
    return chosen(load_exact(path), options.response)


def chosen(fitted: Any, response: str | None) -> Any:
    """The posterior of that response or, if none is named, all that the model has."""
    if response is None:
        return fitted
    name = find_column(response, response_names(fitted), "--y")
    return fitted[name] if isinstance(fitted, Posteriors) else fitted


def response_names(fitted: Any) -> list[str]:
    return list(fitted.responses) if isinstance(fitted, Posteriors) else [fitted.response or "y"]


def other_responses(options: Namespace) -> list[str]:
    """All of the saved model's, where `predict --y` has kept only one. Their names are taken."""
    if options.command != "predict" or not options.response or holds_draws(options.model):
        return []
    return response_names(load_exact(options.model))


def single(fitted: Any) -> Any:
    if isinstance(fitted, Posteriors):
        raise ValueError(
            f"The model has several responses. Choose one with --y: {listing(fitted.responses)}."
        )
    return fitted
