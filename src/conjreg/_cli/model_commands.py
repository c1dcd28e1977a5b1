"""The commands that start from saved models. Each prints its result and returns the exit status."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import conjreg

from .._base import counted, listing, log, printable, repeats
from .._inference import with_its_data
from .._readers import STANDARD_INPUT, naming, read_coefficients
from .._results import Loo, Posterior, Posteriors, json_rows, leave_one_out, name_far_rows
from .data import codes_of
from .new_samples import new_samples
from .present import long_table, present
from .results import as_csv, as_json, deliver
from .saved_models import chosen, holds_draws, load, load_draws, load_exact, single


def show(options: Namespace) -> int:
    return present(load(options.model, options), options)


def predict(options: Namespace) -> int:
    fitted = load(options.model, options)
    X, weights, observed, labels = new_samples(options, fitted)
    for doubt in getattr(fitted, "_doubts", ()):
        log.warning(doubt)
    kind = "new observation" if options.noise else "regression mean"
    tables = []
    for post in fitted if isinstance(fitted, Posteriors) else [fitted]:
        table = post.predict(X, options.noise, weights)._table(options.level).set_axis(labels)
        if observed.shape[1]:
            table["observed"] = np.asarray(observed.get(post.response or "y", np.nan))
        tables.append(table)
    name_far_rows(tables)
    table = long_table(fitted, tables)
    if options.noise and observed.shape[1] and (known := int(np.isfinite(table["observed"]).sum())):
        inside = np.count_nonzero(table["observed"].between(table["lower"], table["upper"]))
        log.info(f"the intervals cover {inside:,} of {counted(known, 'observed value')}.")

    def render(form: str) -> str:
        if form == "csv":
            return as_csv(table.assign(level=options.level, interval=kind))
        subject = (
            {"responses": fitted.responses}
            if isinstance(fitted, Posteriors)
            else {"response": fitted.response}
        )
        about = subject | {"interval": kind, "level": options.level}
        return as_json(about | {"predictions": json_rows(table.rename_axis("id"))})

    def draw() -> Any:
        post = single(fitted)
        if not observed.shape[1] or not options.noise:
            raise ValueError(
                f"--plot compares predictions with the observed {post.response or 'y'!r}: it needs "
                "that column, and intervals that include the noise."
            )
        y = observed.iloc[:, 0]
        rows = [each if each is None else each.set_axis(labels) for each in (X, y, weights)]
        return conjreg.plot.predictions(post, *rows, level=options.level).figure

    deliver(options, render, draw, None if options.out else lambda: render("csv"))
    return 0


def update(options: Namespace) -> int:
    old = load_exact(options.model)
    X, weights, y, _ = new_samples(options, old, needs_y=True)
    new = old.update(X, y, weights, na=codes_of(options))
    status = present(new, options)
    for j, before in old._columns.factors.items():
        levels, name = new._columns.factors[j].levels, old._columns.inputs[j]
        if gained := [level for level in levels if level not in before.levels]:
            moved = before.has_reference and levels[0] != before.levels[0]
            change = f"; its reference is now {levels[0]!r}, not {before.levels[0]!r}"
            log.warning(f"{name!r} has the new level {listing(gained)}{change if moved else ''}.")
    unsaved = "" if options.save else " The result is not saved; give --save for that."
    log.info(f"added {counted(new.rows - old.rows, 'row')} to {old.rows:,}.{unsaved}")
    return status


def loo(options: Namespace) -> int:
    if holds_draws(options.model) and (options.file or options.weights):
        raise ValueError("Draws have their own rows, so give no data. For new rows, use predict.")
    result, level = _left_out(options.model, options), options.level

    def render(form: str) -> str:
        table = result.summary(level)
        if form == "csv":
            for doubt in result._doubts:
                log.warning(printable(doubt))
            return as_csv(table.assign(level=level))
        about = {"response": result.posterior.response, "level": level}
        return as_json(about | result._record(level) | {"rows": json_rows(table.rename_axis("id"))})

    def draw() -> Any:
        return conjreg.plot.loo(result, level=level).figure

    deliver(options, render, draw, lambda: "\n".join(result._lines(level, 10)))
    return 0


def compare(options: Namespace) -> int:
    short = not repeats(path.stem for path in options.models)
    if len(set(options.models)) < max(len(options.models), 2):
        raise ValueError("Give two or more different models to compare.")
    if options.file == STANDARD_INPUT:
        raise ValueError("--data is read once for each model, so it must be a file.")
    models: dict[str, Posterior | Loo] = {}
    for path in options.models:
        with naming(path):
            model = (
                _left_out(path, options)
                if options.file or holds_draws(path)
                else single(load(path, options))
            )
        models[path.stem if short else str(path)] = model
    result = conjreg.compare(models)

    def render(form: str) -> str:
        if form == "csv":
            for note in result.notes:
                log.info(printable(note))
            return as_csv(result.table)
        return as_json({"models": json_rows(result.table), "notes": result.notes})

    deliver(options, render, None, result.__repr__)
    return 0


def risk(options: Namespace) -> int:
    post = single(chosen(load_exact(options.model), options.response))
    result = conjreg.risk(
        post, read_coefficients(options.beta, options.encoding, post.names), options.sigma
    )
    tables = {"coefficients": result.coefficients, "predictions": result.predictions}

    def render(form: str) -> str:
        if form == "csv":
            return as_csv(
                pd.concat([each.add_prefix(f"{name}_") for name, each in tables.items()], axis=1)
            )
        limits = json_rows(result.least_squares.rename_axis("of"))
        return as_json(
            {name: json_rows(each) for name, each in tables.items()} | {"least_squares": limits}
        )

    deliver(options, render, lambda: conjreg.plot.risk(result)[0].figure, result.__repr__)
    return 0


def _left_out(path: Path, options: Namespace) -> Loo:
    if holds_draws(path):
        result: Loo = load_draws(path, options).loo()
        return result
    if options.file is None:
        raise ValueError("A saved fit does not keep its rows. Give the FILE that it was fitted to.")
    fitted = load_exact(path)
    post = single(chosen(fitted, options.response))
    weighted = post._observations.weighted or post._observations.ignored
    if weighted and not options.weights:
        raise ValueError("The model was fitted with weights. Name their column with --weights.")
    X, weights, y, _ = new_samples(options, fitted, needs_y=True)
    conjugate, data = with_its_data(
        post._conjugate, X, y[post.response or "y"], weights if weighted else None
    )
    return leave_one_out(Posterior(conjugate), data)
