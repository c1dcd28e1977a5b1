"""Printing, drawing and saving a fit."""

from argparse import Namespace
from functools import cache
from typing import Any

import pandas as pd

import conjreg

from .._inputs import Data
from .._results import AnyFit, AnyLoo, Posteriors
from .many_report import report_many
from .outputs import deliver, naming_class
from .reported_loo import loo_if_possible, wants_loo

SURPRISING_ROWS = 3  # A printed fit names this many of the rows that leave-one-out missed most.


def report_fit(fitted: AnyFit | Posteriors, options: Namespace, data: Data | None = None) -> None:
    """Deliver the fit, with leave-one-out if it is from draws or its `data` are given."""
    if isinstance(fitted, Posteriors):
        report_many(fitted, options, data)
    elif options.coef:
        raise ValueError("--coef ranks several responses, and here there is one. Leave it out.")
    else:
        _report_one(fitted, options, data)


def _report_one(post: Any, options: Namespace, data: Data | None) -> None:
    level = options.level
    if data is not None and not wants_loo(options, post, data):
        data = None

    @cache
    def summary() -> Any:
        return post.summary(level)

    @cache
    def left_out() -> AnyLoo | None:
        return loo_if_possible(post, data)

    def record() -> dict[str, Any]:
        fields: dict[str, Any] = post._record(summary(), level)
        if loo := left_out():
            fields["loo"] = loo._record(level)
        return fields

    def table() -> pd.DataFrame:
        rows: pd.DataFrame = summary().rename_axis("name")
        return naming_class(rows.assign(shrunk=post.shrunk, level=level), post._observations)

    def overview() -> str:
        loo = left_out()
        loo_lines = list(loo._lines(level, SURPRISING_ROWS)) if loo else []
        return str(post._report(level, loo_lines))

    def figure() -> Any:
        return conjreg.plot._overview_page(post, left_out(), level)[0].figure

    deliver(
        options,
        table=table,
        record=record,
        overview=overview,
        figure=figure,
        save=getattr(post, "save", None),  # A posterior from draws has none.
        notes=lambda: post.notes,
    )
