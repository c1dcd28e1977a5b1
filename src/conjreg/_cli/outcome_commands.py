"""What `fit`, `predict` and `loo` do if the response is a class or a survival time."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

import conjreg

from .._base import counted, listing, log
from .._inputs import family_of, outcome_data
from .._results import (
    BinaryPosterior,
    OutcomePosterior,
    class_scores,
    fit_outcome,
    json_rows,
    response_fields,
)
from .fit_report import report_fit
from .new_samples import NewSamples
from .outputs import deliver, naming_class

# The options of `predict` that suit only some models: each one's attribute, and its default.
_PREDICTION_OPTIONS = {
    "--no-noise": ("noise", True),
    "--weights": ("weights", None),
    "--calibrate": ("calibrate", None),
    "--times": ("times", None),
}
_TAKEN_BY = {
    "normal": ("--no-noise", "--weights"),
    "logit": ("--calibrate",),
    "probit": ("--calibrate",),
    "survival": ("--times",),
}


def family_to_fit(options: Namespace, arguments: dict[str, Any]) -> str:
    """The family of --family, or else the default for this response."""
    y = arguments["y"]
    family = family_of(arguments["X"], y, options.family)
    if family == "normal" and "=" in "".join(options.y) and _categorical_columns(y):
        raise ValueError(
            "--y COLUMN=LEVEL is for one response of two classes or, with --family survival, for "
            "the event that follows the time."
        )
    if options.family is None and _could_be_times_and_events(y):
        log.warning(
            f"{listing(y.columns)} are fitted as two responses. If they are a time and an event, "
            "add --family survival."
        )
    return family


def _could_be_times_and_events(y: Any) -> bool:
    if not isinstance(y, pd.DataFrame) or y.shape[1] != 2:
        return False
    time, event = y.iloc[:, 0].dropna(), y.iloc[:, 1].dropna()
    is_positive = time.dtype.kind in "iuf" and bool((time > 0).all())
    return is_positive and set(event.unique()) == {0, 1}


def chosen_event_level(options: Namespace, y: Any) -> str | None:
    """The level that --y TIME EVENT=LEVEL has chosen, and has put last among the categories."""
    events = _categorical_columns(y) if "=" in options.y[-1] else []
    return y[events[-1]].cat.categories[-1] if events else None


def _categorical_columns(y: Any) -> list[str]:
    return y.select_dtypes("category").columns.tolist() if isinstance(y, pd.DataFrame) else []


def fit(options: Namespace, arguments: dict[str, Any], family: str) -> None:
    for flag, given in ("--scheduler", options.scheduler), ("--moderate", options.moderate):
        if given:
            raise ValueError(f"A {family} model does not support {flag}. Leave it out.")
    event_level = chosen_event_level(options, arguments["y"]) if family == "survival" else None
    data, outcome = outcome_data(**arguments, family=family, event_level=event_level)
    report_fit(fit_outcome(data, outcome, arguments["prior"]), options, data)


def require_prediction_options(options: Namespace, fitted: Any) -> None:
    """Refuse an option that means nothing for this kind of model."""
    family = fitted.family if isinstance(fitted, OutcomePosterior) else "normal"
    for flag, (name, default) in _PREDICTION_OPTIONS.items():
        if getattr(options, name) != default and flag not in _TAKEN_BY[family]:
            raise ValueError(
                f"{flag} does not apply to a {family} model, which takes "
                f"{listing(_TAKEN_BY[family], show=str)}. Leave it out."
            )


def predict(options: Namespace, post: Any, new: NewSamples) -> int:
    """`post` is an approximate posterior, or one from draws."""
    X, observed = new.labelled_X, new.observed.set_axis(new.labels)
    if post._is_binary:
        return _predict_classes(options, post, X, observed)
    predictions = post.predict(X)
    table = predictions.summary(options.level, options.times or ())
    table = pd.concat([table, observed.add_prefix("observed_")], axis=1)

    def record() -> dict[str, Any]:
        rows = json_rows(table.rename_axis("id"))
        return {"response": post.response, "level": options.level, "predictions": rows}

    deliver(
        options,
        table=lambda: table.assign(level=options.level),
        record=record,
        figure=lambda: conjreg.plot.survival(predictions).figure,
    )
    return 0


def _predict_classes(options: Namespace, post: Any, X: Any, observed: pd.DataFrame) -> int:
    is_approximate = isinstance(post, BinaryPosterior)  # Draws are never recalibrated.
    calibrate = is_approximate if options.calibrate is None else options.calibrate
    predictions = post.predict(X, calibrate=calibrate)
    first, second = post.classes
    table = predictions.summary()
    table.insert(1, "predicted", np.where(table["probability"] > 0.5, second, first))
    how = "not recalibrated"
    if calibrate:
        how = f"recalibrated by a factor of {post.calibration_factor:.2f}"
    log.info(f"the probabilities are of {second!r}, and are {how}.")
    if observed.shape[1]:
        table["observed"] = observed.iloc[:, 0]
        _report_accuracy(table.dropna(subset="observed"), post)

    def record() -> dict[str, Any]:
        rows = json_rows(table.rename_axis("id"))
        return {**response_fields(post._observations), "calibrated": calibrate, "predictions": rows}

    def figure() -> Any:
        if "observed" not in table:
            raise ValueError(
                f"--plot compares predictions with the observed {post.response or 'y'!r}: it needs "
                "that column."
            )
        return conjreg.plot.roc(predictions, table["observed"]).figure

    deliver(
        options, table=lambda: naming_class(table, post._observations), record=record, figure=figure
    )
    return 0


def _report_accuracy(table: pd.DataFrame, post: BinaryPosterior) -> None:
    if table.empty:
        return
    is_second = (table["observed"] == post.classes[1]).to_numpy()
    scores = class_scores(table["probability"].to_numpy(), is_second)
    right = int((table["predicted"] == table["observed"]).sum())
    log.info(
        f"the more probable class is right for {right:,} of {counted(len(table), 'observed row')}; "
        f"the log loss is {scores.log_loss:.3f}."
    )
