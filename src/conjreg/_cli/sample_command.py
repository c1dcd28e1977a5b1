"""`conjreg sample`: draw from a model, and hold the draws against the closed form."""

import sys
import warnings
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import conjreg

from .._base import ConvergenceWarning, log, require
from .._inputs import integrates_tau
from .._results import BinaryLoo, Loo, OutcomePosterior
from .fit_arguments import read_fit_arguments
from .fit_report import SURPRISING_ROWS
from .model_file import errors_in, run_model_file
from .option_types import CONJUGATE_MODELS, FAMILY_MODELS
from .outcome_commands import chosen_event_level, family_to_fit
from .outputs import VERDICT_STATUS, write_files

# Each of these options is an argument of the listed models, and of no others.
_MODELS_WITH_OPTION = {
    "literal": CONJUGATE_MODELS,
    "effects": ["horseshoe"],
    "nu": ["student_t"],
    "r2_mean": ["r2d2"],
    "r2_precision": ["r2d2"],
    "concentration": ["r2d2"],
}
# Beyond this many values, draws × rows, leave-one-out would take most of the memory.
_MOST_LOG_LIKELIHOODS = 5e7
_LEVEL = 0.95  # The printed intervals have this level.
_HEADLINE_LINES = 2  # Leave-one-out's report starts with a title and a line of scores.


def sample(options: Namespace) -> int:
    require("mcmc", "conjreg sample")
    if options.out:
        require("mcmc", "Writing netCDF", "h5netcdf", "h5py")
    if options.model in FAMILY_MODELS:
        options.family = options.family or options.model
    arguments = read_fit_arguments(options)
    name = _model_name(options, arguments)
    is_conjugate = name in CONJUGATE_MODELS
    log_likelihoods = options.draws * options.chains * len(arguments["y"])
    with_loo = not is_conjugate and log_likelihoods <= _MOST_LOG_LIKELIHOODS

    draws = _draw(name, arguments, options, log_likelihood=with_loo or bool(options.out))
    if options.out:
        writer = {options.out: lambda path: draws.to_netcdf(path, engine="h5netcdf")}
        write_files(writer, private=True)
        log.info(f"a file of draws can reveal the data's rows, so only you can read {options.out}.")

    if is_conjugate:
        verdict = _check(draws, arguments)
        if verdict and verdict != "pass":
            return VERDICT_STATUS[verdict]
    else:
        post = import_module("conjreg.models").SampledPosterior(draws)
        loo_lines = _loo_lines(post, arguments, options) if with_loo else []
        print(post._report(_LEVEL, loo_lines), draws.attrs["convergence"], sep="\n\n")
    return VERDICT_STATUS["pass" if draws.attrs["converged"] else "inconclusive"]


def _check(draws: Any, arguments: dict[str, Any]) -> str | None:
    """Print how the draws compare with the closed form, if there is one, and give the verdict."""
    convergence = draws.attrs["convergence"]
    exact = conjreg.fit(**arguments, family="normal")
    moves_ratios = "group_tau" in draws["posterior"] or "term_tau" in draws["posterior"]
    if moves_ratios and exact._conjugate.held_fixed:
        print(convergence, "No check: with these scales there is no closed form.", sep="\n\n")
        return None
    result = conjreg.check(draws, exact, given_ratios=not moves_ratios)
    print(convergence, result, sep="\n\n")
    return result.verdict


def _model_name(options: Namespace, arguments: dict[str, Any]) -> str | Path:
    """The model of --model, or else the one that `fit` would use."""
    model: str | Path | None = options.model
    family = family_to_fit(options, arguments)
    if model is None and family == "normal":
        return "hierarchical_tau" if integrates_tau(arguments["prior"]) else "normal_gamma"
    if model and options.family not in (None, model if model in FAMILY_MODELS else "normal"):
        raise ValueError(
            f"--model {model} cannot go with --family {family}. Give one of them. For another "
            "prior with a link, write a model file that defines coefficients and family."
        )
    return model or family


def _draw(
    name: str | Path, arguments: dict[str, Any], options: Namespace, log_likelihood: bool
) -> Any:
    """Build the model, and return draws of all but the variables that only serve the sampler."""
    models = import_module("conjreg.models")
    white_variables = import_module("conjreg.models._building").WHITE_VARIABLES
    settings = {"sampler": options.sampler, "log_likelihood": log_likelihood}
    if options.target_accept is not None:
        settings["target_accept"] = options.target_accept

    # PyMC's progress bar writes to standard output, and the command reports convergence itself.
    with redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        model = _build(models, name, arguments, options)
        names = [each.name for each in model.unobserved_RVs if each.name not in white_variables]
        return models.sample(
            model, options.draws, options.chains, options.seed, var_names=names, **settings
        )


def _build(models: Any, name: str | Path, arguments: dict[str, Any], options: Namespace) -> Any:
    """Build the PyMC model that has this name, or the one in the user's file."""
    own_arguments = _own_arguments(options, name)
    if name == "survival":
        own_arguments["event_level"] = chosen_event_level(options, arguments["y"])
    if isinstance(name, str):
        return getattr(models, name)(**arguments, **own_arguments)
    functions = run_model_file(name)
    log.info(f"{name} gives the {' and the '.join(functions)}.")
    with errors_in(name):
        return models.custom(**arguments, **functions)


def _own_arguments(options: Namespace, name: str | Path) -> dict[str, Any]:
    """Return the options that only this model takes, and refuse those of other models."""
    own = {}
    for option, models in _MODELS_WITH_OPTION.items():
        value = getattr(options, option)
        if value is None:
            continue
        if name not in models:
            flag = option.replace("_", "-")
            raise ValueError(f"--{flag} is only for --model {' or '.join(models)}.")
        own[option] = value
    return own


def _loo_lines(post: Any, arguments: dict[str, Any], options: Namespace) -> list[str]:
    """Report the draws' leave-one-out, and how it compares with that of the default fit."""
    try:
        sampled = post.loo()
    except ValueError as error:
        log.info(f"no leave-one-out: {error}")
        return []
    lines = list(sampled._lines(_LEVEL, SURPRISING_ROWS))
    prior = arguments["prior"]
    try:
        default_prior = prior if options.reference or options.g else replace(prior, tau=None)
        family = post.family if isinstance(post, OutcomePosterior) else "normal"
        default = conjreg.loo(**arguments | {"prior": default_prior}, family=family)
        table = conjreg.compare(sampled=sampled, default=default).table
    except ValueError:  # `fit` may refuse these data, or take y in another way.
        return lines
    gain = table["elpd_diff"]["sampled"] - table["elpd_diff"]["default"]
    other = "the recalibrated fit" if isinstance(default, BinaryLoo) else "the default fit"
    comparison = f"  against {other}: elpd {gain:+.2f} (se {table['diff_se'].max():.2f})"
    if isinstance(default, Loo):
        comparison += f", RMSE {sampled.rmse - default.rmse:+.3g}"
    lines.insert(_HEADLINE_LINES, comparison)
    return lines
