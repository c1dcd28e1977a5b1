"""What the commands do. Each prints its result and returns the exit status."""

import json
import sys
import warnings
from argparse import Namespace
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

import conjreg

from ._extras import require
from ._files import find_columns, read_table
from ._output import replacing, require_writable
from ._priors import Prior, Reference, Shrinkage, has_tau_prior
from ._report import json_number, record

_STATUS = {"pass": 0, "fail": 3, "inconclusive": 4}


def demo(options: Namespace) -> int:
    X, y = conjreg.data.nutrimouse()
    return _show(conjreg.fit(X, y, Shrinkage(keep=["genotype", "diet"])), options)


def fit(options: Namespace) -> int:
    return _show(conjreg.fit(**_regression(options)), options)


def sample(options: Namespace) -> int:
    require("mcmc", "conjreg sample")
    if options.out:
        require("mcmc", "Writing netCDF", "h5netcdf", "h5py")
        require_writable(options.out, [options.file])
    regression = _regression(options)
    post, models = conjreg.fit(**regression), import_module("conjreg.models")
    matching = "hierarchical_tau" if has_tau_prior(post.prior) else "normal_gamma"
    model = getattr(models, options.model or matching)(**regression, literal=options.literal)
    # PyMC's progress bar writes to standard output, and the verdict is printed below.
    with redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The chains have not converged")
        settings = options.draws, options.chains, options.seed
        draws = models.sample(
            model, *settings, log_likelihood=bool(options.out), var_names=["beta", "phi", "tau"]
        )
    if options.out:
        with replacing(options.out) as path:
            draws.to_netcdf(path, engine="h5netcdf")
    result = conjreg.check(draws, post)
    print(draws.attrs["convergence"], result, sep="\n\n")
    return _STATUS["inconclusive" if result and not draws.attrs["converged"] else result.verdict]


def check(options: Namespace) -> int:
    from ._checker._files import Roles, read_draws

    if options.plot:
        require("plot", "--plot")
        require_writable(options.plot, [options.file, *options.draws])
    post = conjreg.fit(**_regression(options))
    draws = read_draws(options.draws, Roles(dict(options.rename), post._solution.integrates_tau))
    result = conjreg.check(draws, post, options.alpha)
    if options.json:
        rows = result.table.reset_index().to_dict("records")
        tests = [
            {k: json_number(v) if isinstance(v, float) else v for k, v in r.items()} for r in rows
        ]
        print(json.dumps({"verdict": result.verdict, "findings": result.findings, "tests": tests}))
    else:
        print(result)
    if options.plot and result.table.empty:
        print("conjreg: these draws cannot be plotted.", file=sys.stderr)
    elif options.plot:
        with replacing(options.plot) as path:
            result.plot()[0, 0].figure.savefig(path, dpi=150)
    return _STATUS[result.verdict]


def _show(post: conjreg.Posterior, options: Namespace) -> int:
    print(json.dumps(record(post), allow_nan=False) if options.json else post)
    return 0


def _regression(options: Namespace) -> dict[str, Any]:
    """The arguments of `fit`."""
    table = read_table(options.file, options.y)
    names = table.columns.tolist()
    typed = {
        "--y": [options.y],
        "--id": [options.id] if options.id else [],
        "--weights": [options.weights] if options.weights else [],
        "--keep": options.keep,
        "--drop": options.drop,
    }
    chosen = {flag: find_columns(words, names, flag) for flag, words in typed.items()}
    roles: dict[str, str] = {}
    for flag, columns in chosen.items():
        for name in columns:
            if roles.setdefault(name, flag) != flag:
                raise ValueError(f"{name!r} is given to both {roles[name]} and {flag}. Choose one.")
    if chosen["--id"]:
        table = table.set_index(chosen["--id"])
    (response,) = chosen["--y"]
    return {
        "X": table.drop(columns=[response, *chosen["--weights"], *chosen["--drop"]]),
        "y": table[response],
        "prior": _prior(options, chosen["--keep"]),
        "intercept": options.intercept,
        "weights": table[chosen["--weights"]].squeeze(axis=1) if options.weights else None,
    }


def _prior(options: Namespace, keep: list[str]) -> Prior:
    shrinkage = Shrinkage(
        options.tau,
        keep,
        standardize=options.standardize,
        noise_df=options.noise_df,
        noise_variance=options.noise_variance,
    )
    if options.reference and shrinkage != Shrinkage(keep=keep):
        raise ValueError("--reference shrinks nothing and has no noise prior; drop those options.")
    return Reference() if options.reference else shrinkage
