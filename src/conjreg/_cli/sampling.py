"""`conjreg sample`."""

import sys
import warnings
from argparse import Namespace
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import conjreg

from .._base import ConvergenceWarning, log, require
from .._inputs import Shrinkage, integrates_tau
from .model_file import errors_in, model_file
from .regression import regression
from .results import STATUS, write
from .values import CONJUGATE_MODELS

_OWN_OPTIONS = {"literal": CONJUGATE_MODELS, "effects": ["horseshoe"], "nu": ["student_t"]}
_MOST_SCORES = 5e7  # draws × rows, beyond which leave-one-out would take most of the memory


def sample(options: Namespace) -> int:
    require("mcmc", "conjreg sample")
    if options.out:
        require("mcmc", "Writing netCDF", "h5netcdf", "h5py")
    arguments, models = regression(options), import_module("conjreg.models")
    matching = "hierarchical_tau" if integrates_tau(arguments["prior"]) else "normal_gamma"
    name = options.model or matching
    own = _own_options(options, name)
    scores = options.draws * options.chains * len(arguments["y"])
    scored = name not in CONJUGATE_MODELS and scores <= _MOST_SCORES
    settings = {"sampler": options.sampler, "log_likelihood": scored or bool(options.out)}
    if options.target_accept is not None:
        settings["target_accept"] = options.target_accept

    # PyMC's progress bar writes to standard output, and the verdict is printed below.
    with redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        if isinstance(name, Path):
            own = model_file(name)
            log.info(f"{name} gives the {' and the '.join(own)}.")
        with errors_in(name):
            model = getattr(models, name if isinstance(name, str) else "custom")(**arguments, **own)
        white = import_module("conjreg.models._building").WHITE_VARIABLES
        names = [each.name for each in model.unobserved_RVs if each.name not in white]
        counts = options.draws, options.chains, options.seed
        draws = models.sample(model, *counts, var_names=names, **settings)
    if options.out:
        write([(options.out, lambda path: draws.to_netcdf(path, engine="h5netcdf"))], private=True)
        log.info(f"a file of draws can reveal the data's rows, so only you can read {options.out}.")

    status = STATUS["pass" if draws.attrs["converged"] else "inconclusive"]
    if name not in CONJUGATE_MODELS:
        post = models.SampledPosterior(draws)
        lines = _beside_the_closed_form(post, arguments) if scored else []
        print(post._report(post.summary(), 0.95, lines), draws.attrs["convergence"], sep="\n\n")
    elif "group_tau" in names:
        print(
            draws.attrs["convergence"], "No check: with groups there is no closed form.", sep="\n\n"
        )
    else:
        result = conjreg.check(draws, conjreg.fit(**arguments), given_ratios=True)
        print(draws.attrs["convergence"], result, sep="\n\n")
        return status if result else STATUS[result.verdict]
    return status


def _own_options(options: Namespace, model: Path | str) -> dict[str, Any]:
    given = {flag: vars(options)[flag] for flag in _OWN_OPTIONS if vars(options)[flag] is not None}
    for flag in given:
        if model not in _OWN_OPTIONS[flag]:
            raise ValueError(f"--{flag} is only for --model {' or '.join(_OWN_OPTIONS[flag])}.")
    return given


def _beside_the_closed_form(post: Any, arguments: dict[str, Any]) -> list[str]:
    try:
        result = post.loo()
    except ValueError as error:
        log.info(f"no leave-one-out: {error}")
        return []
    lines, prior = list(result._lines(0.95, 3)), arguments["prior"]
    with suppress(ValueError):
        usual: Any = replace(prior, tau=None) if isinstance(prior, Shrinkage) else prior
        exact = conjreg.loo(**arguments | {"prior": usual})
        table = conjreg.compare(sampled=result, exact=exact).table
        gain = table["elpd_diff"]["sampled"] - table["elpd_diff"]["exact"]
        rest = f"(se {table['diff_se'].max():.2f}), RMSE {result.rmse - exact.rmse:+.3g}"
        lines.insert(2, f"  against the default fit: elpd {gain:+.2f} {rest}")
    return lines
