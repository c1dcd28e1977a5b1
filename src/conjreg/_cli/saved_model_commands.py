"""The commands that start from saved models: show, predict, update, loo, compare and risk."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import conjreg

from .._base import counted, listing, log, printable, repeats
from .._inference import with_its_data
from .._inputs import Columns, coded_as
from .._readers import STANDARD_INPUT, naming, read_coefficients
from .._results import (
    AnyLoo,
    BinaryPosterior,
    Loo,
    OutcomePosterior,
    Posterior,
    Posteriors,
    Selection,
    SurvivalPosterior,
    class_notes,
    json_rows,
    leave_one_out,
    name_far_rows,
    response_fields,
)
from . import outcome_commands
from .fit_report import report_fit
from .many_report import stacked_by_response
from .new_samples import NewSamples, read_new_samples
from .outputs import deliver, naming_class
from .reading import declared_codes
from .saved_models import (
    holds_draws,
    load_draws,
    load_exact,
    load_model,
    response_name,
    response_names,
    select_response,
    single_response,
)

_SURPRISING_ROWS = 10  # `loo` names this many of the rows that it missed most.
_ONLY_BY_ROW = "{} can leave out only a row at a time. --loo-by needs a model from fit --save."


def show(options: Namespace) -> int:
    saved = load_model(options.model, options)
    report_fit(select_response(saved, options.response), options)
    return 0


def predict(options: Namespace) -> int:
    saved = load_model(options.model, options)
    fitted = select_response(saved, options.response)
    outcome_commands.require_prediction_options(options, fitted)
    new = read_new_samples(options, fitted, all_responses=response_names(saved))
    if isinstance(new.X, pd.DataFrame):
        gaps = new.X.isna().to_numpy()[:, new.X.columns.isin(fitted._columns.filled)].sum()
        if gaps:
            log.info(f"filled in {counted(int(gaps), 'missing value')} with the model's means.")
    for doubt in getattr(fitted, "_doubts", ()):  # An exact posterior has none.
        log.warning(doubt)
    if isinstance(fitted, OutcomePosterior):
        return outcome_commands.predict(options, fitted, new)
    if fitted._observations.classes:
        log.info(printable(*class_notes(fitted._observations)))
    posts = fitted if isinstance(fitted, Posteriors) else [fitted]
    tables = [_predictions(post, new, options) for post in posts]
    name_far_rows(tables)
    predictions = stacked_by_response(fitted, tables)
    if options.noise and new.has_observed:
        _report_coverage(predictions)
    interval = "new observation" if options.noise else next(iter(posts))._noiseless_name

    def table() -> pd.DataFrame:
        described = predictions.assign(level=options.level, interval=interval)
        return naming_class(described, fitted._observations)

    def record() -> dict[str, Any]:
        if isinstance(fitted, Posteriors):
            subject: dict[str, Any] = {"responses": fitted.responses}
        else:
            subject = response_fields(fitted._observations)
        rows = json_rows(predictions.rename_axis("id"))
        return {**subject, "interval": interval, "level": options.level, "predictions": rows}

    def figure() -> Any:
        return _predicted_against_observed(single_response(fitted), new, options)

    deliver(options, table=table, record=record, figure=figure)
    return 0


def _predictions(post: Any, new: NewSamples, options: Namespace) -> pd.DataFrame:
    predictive = post.predict(new.X, options.noise, new.weights)
    table: pd.DataFrame = predictive._table(options.level).set_axis(new.labels)
    if new.has_observed:
        observed = new.observed.get(response_name(post), np.nan)
        table["observed"] = np.asarray(coded_as(observed, post._observations.classes))
    return table


def _report_coverage(predictions: pd.DataFrame) -> None:
    observed = predictions["observed"]
    known = int(np.isfinite(observed).sum())
    if known:
        inside = np.count_nonzero(observed.between(predictions["lower"], predictions["upper"]))
        log.info(f"the intervals cover {inside:,} of {counted(known, 'observed value')}.")


def _predicted_against_observed(post: Any, new: NewSamples, options: Namespace) -> Any:
    if not (new.has_observed and options.noise):
        raise ValueError(
            f"--plot compares predictions with the observed {response_name(post)!r}: it needs "
            "that column, and intervals that include the noise."
        )
    y = new.observed.iloc[:, 0].set_axis(new.labels)
    weights = None if new.weights is None else new.weights.set_axis(new.labels)
    return conjreg.plot.predictions(post, new.labelled_X, y, weights, level=options.level).figure


def update(options: Namespace) -> int:
    old = load_exact(options.model)
    added = read_new_samples(options, old, needs_y=True)
    new = old.update(
        added.X, added.observed, added.weights, missing=options.missing, na=declared_codes(options)
    )
    report_fit(new, options)
    _report_new_levels(old._columns, new._columns)
    unsaved = "" if options.save else " The result is not saved; give --save for that."
    log.info(f"added {counted(new.rows - old.rows, 'row')} to {old.rows:,}.{unsaved}")
    return 0


def _report_new_levels(old: Columns, new: Columns) -> None:
    for j, before in old.factors.items():
        levels = new.factors[j].levels
        known = set(before.levels)
        gained = [level for level in levels if level not in known]
        if not gained:
            continue
        note = f"{old.inputs[j]!r} has the new level {listing(gained)}"
        if before.has_reference and levels[0] != before.levels[0]:
            note += f"; its reference is now {levels[0]!r}, not {before.levels[0]!r}"
        log.warning(f"{note}.")


def loo(options: Namespace) -> int:
    if holds_draws(options.model) and (options.file or options.weights):
        raise ValueError(
            "A file of draws holds its own rows, so give no data. For new rows, use predict."
        )
    result = _loo_of_saved(options.model, options)
    level, observations = options.level, result.posterior._observations

    def record() -> dict[str, Any]:
        rows = json_rows(result.summary(level).rename_axis("id"))
        return {
            **response_fields(observations),
            "level": level,
            **result._record(level),
            "rows": rows,
        }

    deliver(
        options,
        table=lambda: naming_class(result.summary(level).assign(level=level), observations),
        record=record,
        overview=lambda: "\n".join(result._lines(level, _SURPRISING_ROWS)),
        figure=lambda: conjreg.plot.loo(result, level=level).figure,
        notes=lambda: result._doubts,
    )
    return 0


def _loo_of_saved(path: Path, options: Namespace) -> AnyLoo:
    """Leave out each row: those in a file of draws, or those of the FILE for a saved fit."""
    if holds_draws(path):
        if options.loo_by:
            raise ValueError(_ONLY_BY_ROW.format("Draws"))
        result: Loo = select_response(load_draws(path, options), options.response).loo()
        return result
    if options.file is None:
        raise ValueError("A saved fit does not keep its rows. Give the FILE that it was fitted to.")
    fitted = conjreg.load(path)
    post = single_response(fitted, options.response)
    had_weights = post._observations.weighted or post._observations.ignored
    if had_weights and not options.weights:
        raise ValueError("The model was fitted with weights. Name their column with --weights.")
    rows = read_new_samples(options, fitted, needs_y=True)
    y = rows.observed[response_name(post)]
    weights = rows.weights if had_weights else None
    if isinstance(post, BinaryPosterior | SurvivalPosterior):
        if options.loo_by:
            raise ValueError(f"A {post.family} model does not support --loo-by. Leave it out.")
        return post.loo(rows.X, rows.observed[response_names(post)], weights)
    if isinstance(post, Selection):
        if options.loo_by:
            raise ValueError(_ONLY_BY_ROW.format("Selections"))
        return post.loo(rows.X, y, weights)
    conjugate, data = with_its_data(post._conjugate, rows.X, y, weights, rows.groups)
    return leave_one_out(Posterior(conjugate), data)


def compare(options: Namespace) -> int:
    paths = options.models
    if len(paths) < 2 or len(set(paths)) < len(paths):
        raise ValueError("Give two or more different models to compare.")
    if options.file == STANDARD_INPUT:
        raise ValueError("--data is read once for each model, so it must be a file.")
    if options.loo_by and not options.file:
        raise ValueError("--loo-by needs the models' rows. Give them with --data.")
    stems_differ = not repeats(path.stem for path in paths)
    models: dict[str, Posterior | AnyLoo] = {}
    for path in paths:
        name = path.stem if stems_differ else str(path)
        with naming(path):
            if options.file or holds_draws(path):
                models[name] = _loo_of_saved(path, options)
            else:
                models[name] = single_response(load_model(path, options), options.response)
            if isinstance(models[name], Selection):
                raise ValueError("A selection is compared by leave-one-out. Give --data too.")
    result = conjreg.compare(models)

    def record() -> dict[str, Any]:
        return {"models": json_rows(result.table), "notes": result.notes}

    deliver(
        options,
        table=lambda: result.table,
        record=record,
        overview=lambda: repr(result),
        notes=lambda: result.notes,
    )
    return 0


def risk(options: Namespace) -> int:
    post = single_response(load_exact(options.model), options.response)
    beta = read_coefficients(options.beta, options.encoding, post.names)
    result = conjreg.risk(post, beta, options.sigma)

    def table() -> pd.DataFrame:
        coefficients = result.coefficients.add_prefix("coefficients_")
        predictions = result.predictions.add_prefix("predictions_")
        return pd.concat([coefficients, predictions], axis=1)

    def record() -> dict[str, Any]:
        return {
            "coefficients": json_rows(result.coefficients),
            "predictions": json_rows(result.predictions),
            "least_squares": json_rows(result.least_squares.rename_axis("of")),
        }

    deliver(
        options,
        table=table,
        record=record,
        overview=lambda: repr(result),
        figure=lambda: conjreg.plot.risk(result)[0].figure,
    )
    return 0
