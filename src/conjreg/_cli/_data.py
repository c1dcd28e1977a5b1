"""Reading the data that the options name."""

from argparse import Namespace

import numpy as np
import pandas as pd

from .._linalg import Mask
from .._reader import Reader
from .._wording import counted, listing, log


def read(
    options: Namespace, landmark: str | None, reserved: list[str], factors: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    reader = Reader(
        options.id,
        options.transpose,
        options.sheet,
        options.samples_sheet,
        options.encoding,
        options.decimal,
        landmark,
        {name.casefold() for name in reserved + factors},
        {name.casefold() for name in factors},
    )
    return reader.read(options.file, options.samples)


def complete_rows(table: pd.DataFrame) -> Mask:
    """The rows with no missing value. The others are counted, with the columns most to blame."""
    missing = table.isna().to_numpy()
    dropped: Mask = np.asarray(missing.any(axis=1))
    counts = missing.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    culprits = listing(table.columns[worst].tolist())
    if dropped.all():
        raise ValueError(f"Every row has a missing value. Fill in or --drop {culprits}.")
    which = f": {listing(table.index[dropped].tolist())} (in {culprits})" if dropped.any() else ""
    log.info(
        f"dropped {dropped.sum():,} of {counted(len(table), 'row')} with missing values{which}."
    )
    return ~dropped
