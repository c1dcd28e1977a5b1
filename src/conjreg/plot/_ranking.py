"""The order in which the figures choose coefficients to show."""

import numpy as np

from .._results import AnyFit, Posterior, Scan, clearest_first


def ranked(post: AnyFit, level: float) -> tuple[list[int], list[int]]:
    """List the positions of the kept coefficients, and of the shrunk ones, clearest sign first.

    The levels of random terms come last, so that they do not crowd out the columns.
    """
    table = post.summary(level).reset_index(drop=True).iloc[post._columns.first_slope :]
    shrunk = post.shrunk[table.index]
    clearest = clearest_first(table[shrunk]).index.tolist()
    return table.index[~shrunk].tolist(), sorted(clearest, key=random_levels(post).__contains__)


def random_levels(post: AnyFit) -> set[int]:
    """The positions of the random terms' levels."""
    columns = post._columns
    spans = [columns.span(j) for j, factor in columns.factors.items() if factor.is_random]
    return {position for span in spans for position in range(span.start, span.stop)}


def listed(post: AnyFit, level: float) -> tuple[list[int], list[int]]:
    """List them as `ranked` does, but in the scan's order if the printed fit shows a scan."""
    scan = shown_scan(post)
    if scan is None:
        return ranked(post, level)
    kept, shrunk = np.flatnonzero(~post.shrunk), np.flatnonzero(post.shrunk)
    return kept[post._columns.first_slope :].tolist(), shrunk[scan._order].tolist()


def shown_scan(post: AnyFit) -> Scan | None:
    return post._scan if isinstance(post, Posterior) else None
