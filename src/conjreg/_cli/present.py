"""Showing and saving a fit, of one response or several."""

from argparse import Namespace
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import pandas as pd

from .._base import log, printable
from .._inference.loo import needs_refits
from .._inputs import Data
from .._results import AnyResult, Loo, Posterior, Posteriors, leave_one_out
from .results import as_csv, as_json, deliver

# Leave-one-out by n refits is left for --loo beyond this many rows, or multiplications in all.
_MOST_REFITS, _MOST_REFIT_WORK = 100, 2e9


def present(fitted: AnyResult | Posteriors, options: Namespace, data: Data | None = None) -> int:
    """For draws, or given the data of the fit, this includes leave-one-out."""
    level, several = options.level, isinstance(fitted, Posteriors)
    posts: Any = fitted if isinstance(fitted, Posteriors) else [fitted]
    if several and options.plot:
        raise ValueError("--plot draws one response. Save the model, then use show with --y.")
    post_of = lru_cache(1)(posts.__getitem__)  # indexing several solves that response again
    summary = cache(lambda i: post_of(i).summary(level))
    if data is not None and not _wants_loo(options, post_of(0), data):
        data = None

    @cache
    def left_out(i: int) -> Loo | None:
        try:
            if data is None:
                return None if isinstance(post_of(i), Posterior) else post_of(i).loo()
            return leave_one_out(post_of(i), replace(data, y=data.y[:, i]) if several else data)
        except ValueError as error:
            log.info(f"no leave-one-out for {post_of(i).response!r}: {error}")
            return None

    def as_record(i: int) -> dict[str, Any]:
        result = left_out(i)
        fields: dict[str, Any] = post_of(i)._record(summary(i), level)
        return fields | ({"loo": result._record(level)} if result else {})

    def render(form: str) -> str:
        each = range(len(posts))
        if form == "json":
            return as_json({"responses": list(map(as_record, each))} if several else as_record(0))
        shrunk = post_of(0).shrunk
        tables = [summary(i).rename_axis("name").assign(shrunk=shrunk, level=level) for i in each]
        return as_csv(long_table(fitted, tables))

    def overview() -> str:
        if isinstance(fitted, Posteriors):
            return fitted._report(level, left_out)
        result = left_out(0)
        return fitted._report(summary(0), level, list(result._lines(level, 3)) if result else ())

    def draw() -> Any:
        from ..plot._overview import page

        return page(post_of(0), left_out(0), level)[0].figure

    deliver(options, render, draw, overview, getattr(fitted, "save", None))
    if options.form == "csv":
        for post in posts:
            for note in post.notes:
                log.info(printable(f"{post.response}: {note}" if several else note))
    return 0


def long_table(fitted: AnyResult | Posteriors, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The one response's table or, for several, theirs end to end with a column of their names."""
    if not isinstance(fitted, Posteriors):
        return tables[0]
    table = pd.concat(tables)[max((each.columns for each in tables), key=len)]  # some lack one
    table.insert(0, "response", pd.Index(fitted.responses).repeat(len(tables[0])))
    return table


def _wants_loo(options: Namespace, post: Posterior, data: Data) -> bool:
    if (asked := getattr(options, "loo", None)) is not None:
        return bool(asked)
    refits = data.y.size
    work = refits * data.X.size * min(data.X.shape)
    if needs_refits(post._prior) and (refits > _MOST_REFITS or work > _MOST_REFIT_WORK):
        log.info(f"leave-one-out would take {refits:,} refits with this prior; --loo does them.")
        return False
    return True
