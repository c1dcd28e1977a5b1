"""The commands that start from data. Each prints its result and returns the exit status."""

import sys
import warnings
from argparse import Namespace
from contextlib import redirect_stdout, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import conjreg

from .._extras import require
from .._fit import fit_data
from .._inputs import training_data
from .._many import fit_many_data
from .._priors import Shrinkage, has_tau_prior
from .._report import json_rows
from .._wording import log
from ._present import present
from ._regression import regression
from ._results import (
    as_json,
    figure_writer,
    print_table,
    write,
)

_STATUS = {"pass": 0, "fail": 3, "inconclusive": 4}
_LONG_FIT = 1e11  # multiplications: a few seconds' work


def demo(options: Namespace) -> int:
    if options.files:
        return _write_practice_files(options.files)
    X, y = conjreg.data.nutrimouse()
    prior = Shrinkage(keep=["genotype", "diet"])
    data = training_data(X, y, None, prior, intercept=True)
    return present(fit_data(data, prior), options, data)


def fit(options: Namespace) -> int:
    arguments = regression(options)
    rows, columns = arguments["X"].shape
    if rows * columns * min(rows, columns) > _LONG_FIT:
        log.info(f"fitting {rows:,} rows and {columns:,} columns ...")
    data = training_data(**arguments, several=arguments["y"].ndim == 2)
    return present(
        (fit_many_data if data.responses else fit_data)(data, arguments["prior"]), options, data
    )


def sample(options: Namespace) -> int:
    require("mcmc", "conjreg sample")
    if options.out:
        require("mcmc", "Writing netCDF", "h5netcdf", "h5py")
    arguments = regression(options)
    post, models = conjreg.fit(**arguments), import_module("conjreg.models")
    matching = "hierarchical_tau" if has_tau_prior(post.prior) else "normal_gamma"
    model = getattr(models, options.model or matching)(**arguments, literal=options.literal)
    # PyMC's progress bar writes to standard output, and the verdict is printed below.
    with redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The chains have not converged")
        names = [name for name in ("beta", "phi", "tau", "group_tau") if name in model.named_vars]
        settings = options.draws, options.chains, options.seed
        draws = models.sample(model, *settings, log_likelihood=bool(options.out), var_names=names)
    write([(options.out, lambda path: draws.to_netcdf(path, engine="h5netcdf"))])
    if "group_tau" in names:
        print(
            draws.attrs["convergence"], "No check: with groups there is no closed form.", sep="\n\n"
        )
        return _STATUS["pass" if draws.attrs["converged"] else "inconclusive"]
    result = conjreg.check(draws, post, given_ratios=True)
    print(draws.attrs["convergence"], result, sep="\n\n")
    return _STATUS["inconclusive" if result and not draws.attrs["converged"] else result.verdict]


def check(options: Namespace) -> int:
    from .._checker._files import Roles, read_draws

    post = conjreg.fit(**regression(options))
    draws = read_draws(options.draws, Roles(dict(options.rename), post._solution.integrates_tau))
    result = conjreg.check(draws, post, options.alpha, given_ratios=options.given_ratios)
    if options.json:
        tests = json_rows(result.table)
        print_table(
            as_json({"verdict": result.verdict, "findings": result.findings, "tests": tests})
        )
    else:
        print(result)
    if options.plot and result.table.empty:
        log.warning("these draws cannot be plotted.")
    else:
        write([(options.plot, figure_writer(lambda: result.plot()[0, 0].figure))])
    return _STATUS[result.verdict]


def _write_practice_files(folder: Path) -> int:
    """An expression matrix and a sample sheet, with the last mouse of each group held out."""
    X, y = conjreg.data.nutrimouse()
    X = X.set_axis([f"m{i:02}" for i in range(1, len(X) + 1)]).rename_axis("mouse")
    sheet, genes = X.iloc[:, :2].assign(acid=y.to_numpy()), X.iloc[:, 2:]
    new = ~sheet.duplicated(["genotype", "diet"], keep="last")
    texts = {}
    for prefix, rows in (("", ~new), ("new_", new)):
        matrix = genes[rows].T.rename_axis("gene").to_csv(sep="\t", lineterminator="\n")
        texts[folder / f"{prefix}expression.tsv"] = matrix
        texts[folder / f"{prefix}samples.csv"] = sheet[rows].to_csv(lineterminator="\n")
    if existing := [path for path in texts if path.exists()]:
        raise ValueError(f"{existing[0]} exists already. Choose another folder.")
    with suppress(OSError):  # writing there then says what is wrong
        folder.mkdir(parents=True)
    write((path, partial(Path.write_text, data=text)) for path, text in texts.items())
    print(*texts, sep="\n")
    return 0
