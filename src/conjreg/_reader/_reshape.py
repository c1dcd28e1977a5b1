"""Turning a table on its side, and joining a sample sheet to it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from .._linalg import Index
from .._wording import counted, listing, log, repeats
from ._cells import are_measurements, interpret, retyped, text_columns, with_columns
from ._labels import as_labels, is_labelled, refuse_summary_row


def transposed(table: pd.DataFrame, names_column: str, decimal: str) -> pd.DataFrame:
    """A row for each of the other columns. A line with words in it becomes a text column."""
    lines = table.index
    if (unnamed := table[names_column].isna()).any():
        raise ValueError(f"Line {lines[unnamed][0]} has values but no name. Name it.")
    names = as_labels(table[names_column])
    if are_measurements(names):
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
    if describes.any() and (values.notna().mean() > 0.5).any():
        annotations = list(compress(text, describes))
        log.warning(f"left out, as text and not samples: {listing(annotations)}.")
        table, values = table.drop(columns=annotations), values.drop(columns=annotations)
        is_word = is_word[:, ~describes]
    if table.empty:
        raise ValueError("The file has only one column, and so no samples to transpose.")
    refuse_summary_row(table.columns[-1], "The last column")

    result = pd.DataFrame(
        values.to_numpy(np.float64).T, pd.Index(table.columns, dtype=object), names, copy=False
    )
    has_words = is_word.any(axis=1)
    words = table[has_words].astype(object).set_axis(result.columns[has_words]).T
    return with_columns(result, retyped(words, decimal))


def joined(table: pd.DataFrame, sheet: pd.DataFrame, key: str | None) -> pd.DataFrame:
    """The sheet's other columns, then the table's, for each of the table's rows."""
    if not is_labelled(table):
        raise ValueError(
            "The data have no row labels to match with the sample sheet. Name their column with "
            "--id or, if the samples are in columns, give --transpose."
        )
    labels = table.index.tolist()
    key = _key_column(table, sheet) if key is None else key
    ids = as_labels(sheet[key])
    for where, each in (("data", labels), ("sample sheet", ids)):
        if repeated := repeats(each):
            raise ValueError(f"The IDs {listing(repeated)} repeat in the {where}. Give each once.")
    rows = _positions(labels, ids)
    if (rows < 0).all():
        raise ValueError(
            f"No sample ID matches: the data have {listing(labels, 3)}, and the sample sheet has "
            f"{listing(ids, 3)}. Check --id, and --transpose if the samples are in columns."
        )
    if absent := table.index[rows < 0].tolist():
        log.warning(f"{counted(len(absent), 'ID')} not in the sample sheet: {listing(absent, 20)}.")
    if unused := np.delete(np.array(ids, object), rows[rows >= 0]).tolist():
        log.warning(
            f"{counted(len(unused), 'ID')} only in the sample sheet, and left out: "
            f"{listing(unused, 20)}."
        )
    sheet = sheet.drop(columns=list({key, ""}), errors="ignore")
    if shared := sheet.columns.intersection(table.columns).tolist():
        raise ValueError(f"Both files have the column {listing(shared)}. Remove or rename one.")
    index = table.index.rename(table.index.name or key or None)
    sheet = sheet.reset_index(drop=True).reindex(rows)
    return pd.concat([sheet.set_axis(index), table.set_axis(index)], axis=1)


def _key_column(table: pd.DataFrame, sheet: pd.DataFrame) -> str:
    """The sheet's column that is named as the table's labels are, or else has most of them."""
    if table.index.name in sheet.columns:
        return str(table.index.name)
    labels = table.index.tolist()
    found = {name: _positions(labels, as_labels(sheet[name])) for name in sheet.columns[:100]}
    best = max(found, key=lambda name: np.count_nonzero(found[name] >= 0))
    most = np.count_nonzero(found[best] >= 0)
    for name, rows in found.items():
        if np.count_nonzero(rows >= 0) == most and (rows != found[best]).any():
            raise ValueError(
                f"The sample sheet's columns {best!r} and {name!r} could both hold the sample "
                "IDs. Choose one with --id."
            )
    return best


def _positions(labels: Sequence[str], ids: Sequence[str]) -> Index:
    """Each label's place among the IDs, or −1. Case and leading zeros count only if they must."""

    def plain(each: Sequence[str]) -> list[str]:
        return [text.lstrip("0") if text.isdecimal() else text.casefold() for text in each]

    if len(set(plain(labels))) == len(set(labels)) and len(set(plain(ids))) == len(set(ids)):
        labels, ids = plain(labels), plain(ids)
    where = {text: i for i, text in enumerate(ids)}
    return np.array([where.get(label, -1) for label in labels], dtype=np.intp)
