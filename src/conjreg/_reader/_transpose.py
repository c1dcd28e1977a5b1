"""Turning a table that has its samples in columns."""

from itertools import compress

import numpy as np
import pandas as pd

from .._linalg import Mask
from .._wording import listing, log, repeats
from ._cells import are_measurements, interpret, retyped, text_columns, with_columns
from ._labels import as_label, refuse_summaries

# What tools such as featureCounts and PLINK write between the genes and the samples.
_ANNOTATIONS = {"chr", "chrom", "chromosome", "start", "end", "pos", "position", "length", "width"}


def transposed(table: pd.DataFrame, chosen: str | None, decimal: str) -> pd.DataFrame:
    """A row for each column but that of the names. A line with words becomes a text column."""
    lines, names_column = table.index, chosen or table.columns[0]
    refuse_summaries(pd.Series(table.columns, range(1, table.shape[1] + 1)), "Column")
    names = list(map(as_label, table[names_column].fillna("").tolist()))
    if "" in names:
        raise ValueError(f"Line {lines[names.index('')]} has values but no name. Name it.")
    if not chosen and are_measurements(names):
        raise ValueError(
            f"Column {names_column!r} holds measurements ({listing(names, 2)}), not the rows' "
            "names. Give the column that does to --id."
        )
    if repeated := repeats(names):
        places = lines[[name == repeated[0] for name in names]].tolist()
        raise ValueError(
            f"The row names repeat {listing(repeated)} (lines {listing(places)}). Give each row "
            "its own name or, if another column has such names, give that to --id."
        )
    table = table.drop(columns=list({names_column, ""}), errors="ignore")
    text = text_columns(table)
    cells, numbers = interpret(table[text], decimal)
    is_word = np.isnan(numbers) & pd.notna(cells)
    values = with_columns(table, pd.DataFrame(numbers, lines, text))

    # A few columns with words and hardly a number describe the rows, as gene symbols do.
    describes = is_word.sum(axis=0) > 9 * np.isfinite(numbers).sum(axis=0)
    describes &= bool(text) and (values.notna().mean() > 0.5).any()
    described = set(compress(text, describes))
    if left_out := [
        n for n in table.columns.tolist() if n in described or n.casefold() in _ANNOTATIONS
    ]:
        log.warning(f"left out, as annotations and not samples: {listing(left_out, 10)}.")
        table, values = table.drop(columns=left_out), values.drop(columns=left_out)
        is_word = is_word[:, [name not in left_out for name in text]]
    if table.empty:
        raise ValueError("The file has only one column, and so no samples to transpose.")

    result = pd.DataFrame(
        values.to_numpy(np.float64).T, pd.Index(table.columns, dtype=object), names, copy=False
    )
    log.info(f"row labels are from the header: {listing(result.index.tolist(), 3)}.")
    has_words: Mask = np.asarray(is_word.any(axis=1))
    words = table[has_words].astype(object).set_axis(result.columns[has_words]).T
    return with_columns(result, retyped(words, decimal))
