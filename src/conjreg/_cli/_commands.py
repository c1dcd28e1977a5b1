"""What the commands do. Each prints its result and returns the exit status."""

import sys
import warnings
from argparse import Namespace
from contextlib import redirect_stdout, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import conjreg

from .._extras import require
from .._priors import Shrinkage, has_tau_prior
from .._report import json_rows, record, report
from .._wording import counted, log, printable
from ._new_samples import new_samples
from ._regression import regression
from ._results import (
    as_csv,
    as_json,
    figure_writer,
    print_table,
    table_writer,
    write,
)

_STATUS = {"pass": 0, "fail": 3, "inconclusive": 4}
_LONG_FIT = 1e11  # multiplications: a few seconds' work


def demo(options: Namespace) -> int:
    if options.files:
        return _write_practice_files(options.files)
    X, y = conjreg.data.nutrimouse()
    post = conjreg.fit(X, y, Shrinkage(keep=["genotype", "diet"]))
    return _present(post, options, {"X": X, "y": y})


def fit(options: Namespace) -> int:
    arguments = regression(options)
    rows, columns = arguments["X"].shape
    if rows * columns * min(rows, columns) > _LONG_FIT:
        log.info(f"fitting {rows:,} rows and {columns:,} columns ...")
    post = conjreg.fit(**arguments)
    return _present(post, options, {name: arguments[name] for name in ("X", "y", "weights")})


def show(options: Namespace) -> int:
    return _present(conjreg.load(options.model), options, {})


def predict(options: Namespace) -> int:
    post = conjreg.load(options.model)
    X, weights, observed, labels = new_samples(options, post)
    table = post.predict(X, options.noise, weights).summary(options.level).set_axis(labels)
    kind = "new observation" if options.noise else "regression mean"
    if observed is not None:
        table["observed"] = y = observed.to_numpy()
        if options.noise and (known := int(np.isfinite(y).sum())):
            inside = np.count_nonzero((table["lower"] <= y) & (y <= table["upper"]))
            log.info(f"the intervals cover {inside:,} of {counted(known, 'observed value')}.")

    def render(form: str) -> str:
        if form == "csv":
            return as_csv(table.assign(level=options.level, interval=kind))
        about = {"response": post.response, "interval": kind, "level": options.level}
        return as_json(about | {"predictions": json_rows(table.rename_axis("id"))})

    def draw() -> Any:
        if observed is None or not options.noise:
            raise ValueError(
                f"--plot compares predictions with the observed {post.response or 'y'!r}: it needs "
                "that column, and intervals that include the noise."
            )
        rows = [each if each is None else each.set_axis(labels) for each in (X, observed, weights)]
        return conjreg.plot.predictions(post, *rows, level=options.level).figure

    write([(options.out, table_writer(render)), (options.plot, figure_writer(draw))])
    if options.form or not options.out:
        print_table(render(options.form or "csv"))
    return 0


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
        settings = options.draws, options.chains, options.seed
        draws = models.sample(
            model, *settings, log_likelihood=bool(options.out), var_names=["beta", "phi", "tau"]
        )
    write([(options.out, lambda path: draws.to_netcdf(path, engine="h5netcdf"))])
    result = conjreg.check(draws, post)
    print(draws.attrs["convergence"], result, sep="\n\n")
    return _STATUS["inconclusive" if result and not draws.attrs["converged"] else result.verdict]


def check(options: Namespace) -> int:
    from .._checker._files import Roles, read_draws

    post = conjreg.fit(**regression(options))
    draws = read_draws(options.draws, Roles(dict(options.rename), post._solution.integrates_tau))
    result = conjreg.check(draws, post, options.alpha)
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


def _present(post: conjreg.Posterior, options: Namespace, training: dict[str, Any]) -> int:
    table = post.summary(options.level)

    def render(form: str) -> str:
        if form == "json":
            return as_json(record(post, table, options.level))
        return as_csv(table.rename_axis("name").assign(shrunk=post.shrunk, level=options.level))

    def draw() -> Any:
        return conjreg.plot.overview(post, **training, level=options.level)[0].figure

    save = getattr(options, "save", None)
    write(
        [
            (save, post.save),
            (options.out, table_writer(render)),
            (options.plot, figure_writer(draw)),
        ]
    )
    if options.form:
        print_table(render(options.form))
    else:
        print(report(post, table, options.level))
    for note in post.notes if options.form == "csv" else ():
        log.info(printable(note))
    return 0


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
