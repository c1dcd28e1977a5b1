"""Printing, drawing and saving a fit, of one response or several."""

from argparse import Namespace
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import pandas as pd

import conjreg

from .._base import log, printable
from .._inference.loo import needs_refits
from .._inputs import Data
from .._results import AnyResult, Loo, Posterior, Posteriors, leave_one_out
from .outputs import deliver

# Leave-one-out by refitting waits for --loo beyond this many refits, or multiplications in all.
_MOST_REFITS = 100
_MOST_REFIT_WORK = 2e9

SURPRISING_ROWS = 3  # A printed fit names this many of the rows that leave-one-out missed most.


def report_fit(
    fitted: AnyResult | Posteriors, options: Namespace, data: Data | None = None
) -> None:
    """Deliver the fit, with leave-one-out if it is from draws or its `data` are given."""
    several = isinstance(fitted, Posteriors)
    if several and options.plot:
        raise ValueError("--plot draws one response. Save the model, then use show with --y.")
    level = options.level
    posts: Any = fitted if several else [fitted]
    responses = range(len(posts))

    @lru_cache(maxsize=1)  # Indexing `Posteriors` solves for that response again.
    def post_of(i: int) -> Any:
        return posts[i]

    @cache
    def summary_of(i: int) -> Any:
        return post_of(i).summary(level)

    if data is not None and not _wants_loo(options, post_of(0), data):
        data = None

    @cache
    def loo_of(i: int) -> Loo | None:
        if data is not None and several:
            return _loo_if_possible(post_of(i), replace(data, y=data.y[:, i]))
        return _loo_if_possible(post_of(i), data)

    def record_of(i: int) -> dict[str, Any]:
        loo = loo_of(i)
        fields: dict[str, Any] = post_of(i)._record(summary_of(i), level)
        if loo:
            fields["loo"] = loo._record(level)
        return fields

    def record() -> dict[str, Any]:
        return {"responses": [record_of(i) for i in responses]} if several else record_of(0)

    def table() -> pd.DataFrame:
        shrunk = post_of(0).shrunk
        tables = [
            summary_of(i).rename_axis("name").assign(shrunk=shrunk, level=level) for i in responses
        ]
        return stacked_by_response(fitted, tables)

    def overview() -> str:
        if isinstance(fitted, Posteriors):
            return fitted._report(level, loo_of)
        loo = loo_of(0)
        loo_lines = list(loo._lines(level, SURPRISING_ROWS)) if loo else []
        return fitted._report(summary_of(0), level, loo_lines)

    def figure() -> Any:
        return conjreg.plot._overview_page(post_of(0), loo_of(0), level)[0].figure

    save = getattr(fitted, "save", None)  # A posterior from draws has none.
    deliver(options, table=table, record=record, overview=overview, figure=figure, save=save)
    if options.form == "csv":  # The other forms hold the notes themselves.
        for post in posts:
            for note in post.notes:
                log.info(printable(f"{post.response}: {note}" if several else note))


def stacked_by_response(fitted: AnyResult | Posteriors, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return the one response's table, or several end to end with a column of their names."""
    if not isinstance(fitted, Posteriors):
        return tables[0]
    # Some of the tables may lack a column, so the fullest gives the order.
    columns = max((each.columns for each in tables), key=len)
    table = pd.concat(tables)[columns]
    table.insert(0, "response", pd.Index(fitted.responses).repeat(len(tables[0])))
    return table


def _wants_loo(options: Namespace, post: Posterior, data: Data) -> bool:
    """Follow --loo or --no-loo. By default, leave rows out unless that takes many refits."""
    if options.loo is not None:
        return bool(options.loo)
    refits = data.y.size
    work = refits * data.X.size * min(data.X.shape)
    if needs_refits(post._prior) and (refits > _MOST_REFITS or work > _MOST_REFIT_WORK):
        log.info(f"leave-one-out would take {refits:,} refits with this prior; --loo does them.")
        return False
    return True


def _loo_if_possible(post: Any, data: Data | None) -> Loo | None:
    """Leave out each row. An exact posterior needs its `data` for that, but draws have theirs."""
    try:
        if data is not None:
            return leave_one_out(post, data)
        return None if isinstance(post, Posterior) else post.loo()
    except ValueError as error:
        log.info(f"no leave-one-out for {post.response!r}: {error}")
        return None
