"""The commands that start from data. Each prints its result and returns the exit status."""

from argparse import Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path

import conjreg

from .._base import log
from .._inputs import Data, Prior, Shrinkage, training_data
from .._readers import warn_of_row_numbers
from .._reduction import Training, scattered
from .._results import fit_data, fit_many_data, json_rows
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
        training, prior = _data_to_fit(options, workers)
        fitter = fit_many_data if training.responses else fit_data
        if not isinstance(training, Data):
            if options.loo is None:
                log.info(
                    "a file read in parts gets no leave-one-out; --loo reads it whole for that."
                )
            return present(fitter(training, prior), options)
        rows, columns = training.observations.used, training.columns.count
        if rows * columns * min(rows, columns) > _LONG_FIT:
            log.info(f"fitting {rows:,} rows and {columns:,} columns ...")
        held: Training = training
        if workers:
            held = scattered(training.with_whole_values(prior), workers.threads)
        return present(fitter(held, prior), options, training)


def _data_to_fit(options: Namespace, workers: Workers | None) -> tuple[Training, Prior]:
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
    from .._checker import Roles, read_draws

    post = conjreg.fit(**regression(options))
    draws = read_draws(options.draws, Roles(dict(options.rename), post._conjugate.integrates_tau))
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
