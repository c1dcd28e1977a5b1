"""The commands that start from data. Each prints its result and returns the exit status."""

from argparse import Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path

import conjreg

from .._base.wording import log
from .._inputs.data import Data
from .._inputs.intake import training_data
from .._inputs.priors import Prior, Shrinkage
from .._readers.labels import warn_of_row_numbers
from .._results.fit import fit_data
from .._results.many import fit_many_data
from .._results.report import json_rows
from .present import present
from .regression import arguments, choose, reader, regression
from .results import STATUS, as_json, figure_writer, print_table, write
from .streaming import Workers, cluster, streamed

_LONG_FIT = 1e11  # multiplications: a few seconds' work


def demo(options: Namespace) -> int:
    if options.files:
        return _write_practice_files(options.files)
    X, y = conjreg.data.nutrimouse()
    prior = Shrinkage(keep=["genotype", "diet"])
    data = training_data(X, y, None, prior, intercept=True)
    return present(fit_data(data, prior), options, data)


def fit(options: Namespace) -> int:
    with cluster(options.scheduler) as workers:
        data, prior = _data_to_fit(options, workers)
        rows, columns = data.observations.used, data.columns.count
        if data.is_whole and rows * columns * min(rows, columns) > _LONG_FIT:
            log.info(f"fitting {rows:,} rows and {columns:,} columns ...")
        held = data
        if workers and data.is_whole:
            from .._reduction.dask import scattered

            # The cluster gets a bare array, in which the prior's names would find no column.
            held = scattered(data.with_whole_values(prior), Shrinkage(), workers.threads)
        return present((fit_many_data if data.responses else fit_data)(held, prior), options, data)


def _data_to_fit(options: Namespace, workers: Workers | None) -> tuple[Data, Prior]:
    """A long file is summarised in parts, unless an option needs all of its rows at once."""
    if options.samples or options.average or options.loo:
        given = regression(options)
    else:
        table, long = reader(options).read_head(options.file)
        choice = choose(options, table)
        if long:
            table = choice.typed(table)
            warn_of_row_numbers(table[choice.predictors], but=choice.claimed)
            return streamed(options, long, choice, table, workers), choice.prior
        given = arguments(options, table, choice)
    return training_data(**given, several=given["y"].ndim == 2), given["prior"]


def check(options: Namespace) -> int:
    from .._checker.files import Roles, read_draws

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
    return STATUS[result.verdict]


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
