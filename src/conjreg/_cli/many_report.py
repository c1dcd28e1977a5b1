"""Printing, drawing and saving a fit of several responses."""

from argparse import Namespace
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import pandas as pd

import conjreg

from .._base import as_text, log
from .._inputs import Data, Patterned, data_of_response
from .._readers import as_number, match
from .._results import (
    AnyResult,
    Loo,
    Posterior,
    Posteriors,
    json_rows,
    json_value,
    overview,
    prior_of_all,
    ranking,
    ranking_notes,
)
from .outputs import deliver
from .reported_loo import loo_if_possible, wants_loo

_MANY_RESPONSES = 500  # From this many, it takes seconds to tabulate each response's own fit.


def report_many(posts: Posteriors, options: Namespace, data: Data | Patterned | None) -> None:
    """Deliver the table of --coef or, without that, each response's own fit."""
    if options.coef:
        _report_ranking(posts, options)
    elif options.plot:
        raise ValueError(
            "--plot draws one response, or one coefficient as a volcano. Give --coef, or save the "
            "model and use show with --y."
        )
    else:
        _report_each(posts, options, data)


def _report_ranking(posts: Posteriors, options: Namespace) -> None:
    if options.loo:
        raise ValueError("--coef gives one table, which has no leave-one-out. Leave out --loo.")
    level, many = options.level, posts._many
    table = posts.summary(_contrast(options.coef, posts), level)

    def record() -> dict[str, Any]:
        fields = {
            "coef": str(table.columns.name).rpartition(", ")[0],
            "rows": posts.rows,
            "prior": prior_of_all(many),
            "level": level,
        }
        if posts.moderation:
            learned = posts.moderation._asdict()
            fields["moderation"] = {name: json_value(value) for name, value in learned.items()}
        return fields | {"responses": json_rows(table), "notes": ranking_notes(many)}

    deliver(
        options,
        table=lambda: table.assign(level=level),
        record=record,
        overview=lambda: ranking(many, table),
        figure=lambda: conjreg.plot.volcano(table).figure,
        save=posts.save,
        notes=lambda: ranking_notes(many),
    )


def _contrast(words: Sequence[str], posts: Posteriors) -> str | dict[str, float]:
    """Read --coef, whose words are one NAME, or NAME=WEIGHT for each term of a contrast."""
    names = [*posts.names, *posts._columns.inputs]
    if len(words) == 1 and (match(words[0], names) or "=" not in words[0]):
        return match(words[0], names) or words[0]
    weights: dict[str, float] = {}
    for word in words:
        typed, _, number = word.rpartition("=")
        weight = as_number(number)
        if not typed or weight is None:
            raise ValueError(
                f"--coef takes one name, or NAME=WEIGHT for each term of a contrast, but {word!r} "
                "has no weight."
            )
        name = match(typed, names) or typed
        weights[name] = weights.get(name, 0.0) + weight
    return weights


def _report_each(posts: Posteriors, options: Namespace, data: Data | Patterned | None) -> None:
    """Deliver each response's fit, with leave-one-out if the `data` are given."""
    if len(posts) >= _MANY_RESPONSES and (options.form or options.out):
        log.info(f"solving {len(posts):,} responses in turn; --coef gives one table far sooner.")
    level = options.level
    responses = range(len(posts))

    @lru_cache(maxsize=1)  # Indexing `Posteriors` solves for that response again.
    def post_of(i: int) -> Posterior:
        return posts[i]

    @cache
    def summary_of(i: int) -> pd.DataFrame:
        return post_of(i).summary(level)

    whole = data.whole if isinstance(data, Patterned) else data
    if whole is not None and not wants_loo(options, post_of(0), whole):
        data = None

    @cache
    def loo_of(i: int) -> Loo | None:
        left_out = loo_if_possible(post_of(i), data_of_response(data, i)) if data else None
        assert left_out is None or isinstance(left_out, Loo)  # Many responses are all normal.
        return left_out

    def record_of(i: int) -> dict[str, Any]:
        fields = post_of(i)._record(summary_of(i), level)
        if loo := loo_of(i):
            fields["loo"] = loo._record(level)
        return fields

    def table() -> pd.DataFrame:
        tables = [
            summary_of(i).rename_axis("name").assign(shrunk=post_of(i).shrunk, level=level)
            for i in responses
        ]
        return stacked_by_response(posts, tables)

    deliver(
        options,
        table=table,
        record=lambda: {"responses": [record_of(i) for i in responses]},
        overview=lambda: as_text(overview(posts._many, level, loo_of)),
        save=posts.save,
        notes=lambda: (f"{post.response}: {note}" for post in posts for note in post.notes),
    )


def stacked_by_response(fitted: AnyResult | Posteriors, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return the one response's table, or several end to end with a column of their names."""
    if not isinstance(fitted, Posteriors):
        return tables[0]
    # Some of the tables may lack a column, so the fullest gives the order.
    columns = max((each.columns for each in tables), key=len)
    table = pd.concat(tables)[columns]
    table.insert(0, "response", pd.Index(fitted.responses).repeat([len(each) for each in tables]))
    return table
