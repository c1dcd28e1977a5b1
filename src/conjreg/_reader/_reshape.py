"""Turning a table on its side, and joining a sample sheet to it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from .._linalg import Index
from .._wording import counted, listing, log, repeats
from ._cells import are_measurements, interpret, retyped, text_columns, with_columns
from ._labels import are_words, as_labels, is_labelled, refuse_summaries

# What tools such as featureCounts and PLINK write between the genes and the samples.
_ANNOTATIONS = {"chr", "chrom", "chromosome", "start", "end", "pos", "position", "length", "width"}


def transposed(table: pd.DataFrame, chosen: str | None, decimal: str) -> pd.DataFrame:
    """A row for each column but that of the names. A line with words becomes a text column."""
    lines, names_column = table.index, chosen or table.columns[0]
    refuse_summaries(pd.Series(table.columns, range(1, table.shape[1] + 1)), "Column")
    if (unnamed := table[names_column].isna()).any():
        raise ValueError(f"Line {lines[unnamed][0]} has values but no name. Name it.")
    names = as_labels(table[names_column])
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
    log.info(f"joined by the sample sheet's column {repr(key) if key else 'without a name'}.")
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
    matches = {name: np.count_nonzero(rows >= 0) for name, rows in found.items()}
    best = max(matches, key=matches.__getitem__)
    # Numbers match by chance: row numbers and ranks look just like numeric IDs.
    by_chance = matches[best] and all(map(str.isdecimal, labels))
    for name, rows in found.items():
        rival = 2 * matches[name] > matches[best] or (by_chance and are_words(sheet[name]))
        if rival and (rows != found[best]).any():
            raise ValueError(
                f"The sample sheet's columns {best or 'unnamed'!r} and {name or 'unnamed'!r} could "
                "both hold the sample IDs. Choose one with --id."
            )
    if by_chance and not best and not table.index.name:
        raise ValueError(
            "Only unnamed columns of numbers match, and those may be row numbers. Name the "
            "sample sheet's column of IDs with --id."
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
