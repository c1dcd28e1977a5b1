"""Joining a sample sheet to a table, by sample ID."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._linalg import Index
from .._wording import counted, listing, log, repeats
from ._labels import are_words, as_labels, is_labelled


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

    plain_labels, plain_ids = plain(labels), plain(ids)
    if len(set(plain_labels)) == len(set(labels)) and len(set(plain_ids)) == len(set(ids)):
        labels, ids = plain_labels, plain_ids
    where = {text: i for i, text in enumerate(ids)}
    return np.array([where.get(label, -1) for label in labels], dtype=np.intp)
