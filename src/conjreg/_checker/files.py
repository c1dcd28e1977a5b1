"""Files of draws: netCDF as ArviZ writes it, and CSV as CmdStan does."""

import math
import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .._base import in_terms, listing, repeats
from .._linalg import Array
from .._readers import BROKEN_CELL, is_netcdf, naming, open_netcdf, parse_table, read_lines, typed
from .variables import LOG_WEIGHTS, ROLES, split_chains, split_name

# A comment begins with #, but so does a spreadsheet's broken cell, such as #N/A.
_COMMENT = re.compile(f' *"?(?!{BROKEN_CELL.pattern})#')
_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\w+)")
_SIGNED_NAN = re.compile(r"[-+]nan\b(\(ind\))?")  # as C++ prints it
_METHODS_WITHOUT_DRAWS = ("optimize", "diagnose", "log_prob")
_ON, _OFF = ("1", "true"), ("0", "false")
# By method, the columns of the log densities of the posterior and of the approximation.
_LOG_DENSITIES = {
    "variational": ["log_p__", "log_g__"],
    "laplace": ["log_p__", "log_q__"],
    "pathfinder": ["lp__", "lp_approx__"],
}


def read_draws(paths: str | PathLike[str] | Iterable[str | PathLike[str]]) -> Any:
    """Read a sampler's draws as `conjreg check` does, in a form that `check` takes.

    Parameters
    ----------
    paths : path, or iterable of paths
        One netCDF file, as ArviZ writes it, or CSV files, as CmdStan does. A CSV file holds one
        chain, unless it has a column "chain".

    Returns
    -------
    pandas.DataFrame or xarray.Dataset
        For CSV, a frame indexed by chain and by line of the file, without a saved warm-up or the
        row of a variational mean. If CmdStan's variational, Laplace or Pathfinder method implies
        importance weights, they are in a column "log_weights", which `check` uses only if asked.
        For netCDF, the posterior's variables with the sampler's statistics.

    Raises
    ------
    ValueError
        If a file is damaged, holds no draws or is given twice, or the files' columns differ.

    Examples
    --------
    >>> import conjreg as cr, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "chain.csv")
    ...     _ = path.write_text("beta.1,beta.2,sigma\\n0.1,0.9,1.2\\n0.3,0.8,1.1\\n")
    ...     cr.read_draws(path)["sigma"].tolist()
    [1.2, 1.1]
    """
    files = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
    if not files:
        raise ValueError("paths is empty. Give one netCDF file, or a CSV file for each chain.")
    if repeated := repeats(str(path.resolve()) for path in files):
        raise ValueError(f"The file {listing(repeated)} is given twice. Give each chain once.")
    if not any(map(is_netcdf, files)):
        return _joined([_read_csv(path) for path in files])
    if len(files) > 1:
        raise ValueError("Give one netCDF file with all the chains, or CSV files alone.")
    return _read_netcdf(files[0])


def _read_netcdf(path: Path) -> Any:
    with open_netcdf(path) as tree:
        draws = tree.children.get("posterior", tree).to_dataset()
        statistics = tree.children.get("sample_stats", tree).data_vars
        # ArviZ's groups need not have the same draws, and then the statistics cannot be paired.
        paired = {
            name: values.variable
            for name, values in statistics.items()
            if name not in draws and values.sizes.items() <= draws.sizes.items()
        }
        return draws.assign(paired).load()


def _read_csv(path: Path) -> pd.DataFrame:
    """Read the draws in a file, indexed by line number."""
    with naming(path):
        lines = _lines_of_text(path)
        settings = {match[1]: match[2] for match in map(_SETTING.match, lines) if match}
        if settings.get("method") in _METHODS_WITHOUT_DRAWS:
            raise ValueError(
                f"CmdStan's method = {settings['method']} makes no draws. Use method = sample."
            )
        # Comments become blank lines, so that the rows keep their line numbers.
        rows = ["\n" if _COMMENT.match(line) else _SIGNED_NAN.sub("nan", line) for line in lines]
        table, layout, _ = parse_table(rows, _has_elements)
    table = table.iloc[_rows_before_draws(table, lines, settings) :]
    table = typed(table.drop(columns="", errors="ignore"), layout.form.decimal)
    log_weights = None if LOG_WEIGHTS in table else _implied_log_weights(table, settings)
    if log_weights is None:
        return table
    return pd.concat([table, pd.Series(log_weights, table.index, name=LOG_WEIGHTS)], axis=1)


def _lines_of_text(path: Path) -> list[str]:
    try:
        return read_lines(path)
    except UnicodeError:
        remedy = in_terms(" Load any other format yourself, and give check a dict of arrays.", "")
        raise ValueError(
            f"Draws must be CSV in UTF-8, or netCDF with the suffix .nc; this is neither.{remedy}"
        ) from None


def _rows_before_draws(table: pd.DataFrame, lines: list[str], settings: dict[str, str]) -> int:
    """Count the rows at the top of CmdStan's table that are not draws.

    They are any saved warm-up, or the mean of a variational approximation. The table is indexed by
    line number.
    """
    if settings.get("method") == "variational":
        return 1
    if "log_g__" in table:
        # If a variational file has lost its comments, the mean's row is the one with no density.
        return 1 if table["log_g__"].iloc[0] == 0 else 0
    for number, line in enumerate(lines, 1):
        if "# Adaptation terminated" in line:
            return int(np.count_nonzero(table.index < number))
    if settings.get("save_warmup") in _ON and settings.get("algorithm") != "fixed_param":
        return math.ceil(int(settings.get("num_warmup", 0)) / int(settings.get("thin", 1)))
    return 0


def _implied_log_weights(table: pd.DataFrame, settings: dict[str, str]) -> Array | None:
    """Find the log weights that take an approximation's draws to the posterior, if there are any.

    They are scaled to a mean weight of 1, since each file's densities omit a constant of its own.
    """
    method = settings.get("method", "")
    columns = _LOG_DENSITIES.get(method)
    if columns is None or not set(columns) <= set(table.select_dtypes("number")):
        return None
    # Without the Jacobian, log_p__ is not a density in the space where the draws were made.
    if settings.get("calculate_lp") in _OFF or settings.get("jacobian") in _OFF:
        return None
    several_paths = method == "pathfinder" and settings.get("num_paths") != "1"
    if several_paths and settings.get("psis_resample") not in _OFF:
        return np.zeros(len(table))  # resampling has used the weights up
    log_p, log_q = table[columns].to_numpy(np.float64).T
    log_weights = log_p - log_q
    finite = log_weights[np.isfinite(log_weights)]
    if not finite.size:
        return None
    return np.asarray(log_weights - special.logsumexp(finite, b=1 / len(table)))


def _has_elements(names: Sequence[str]) -> bool:
    """Say whether a line looks like the header: it names a variable, or an element of one."""
    return any(
        split_name(name)[1] or name.casefold() in ROLES for name in names if name[:1].isalpha()
    )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack the files' tables, with the chains numbered from 0 across all of them."""
    parts, chain_count = [], 0
    for table in tables:
        chain, draws = split_chains(table)
        index = [chain + chain_count, draws.index]
        parts.append(draws.set_axis(pd.MultiIndex.from_arrays(index, names=["chain", "line"])))
        chain_count += chain.max(initial=0) + 1
    if any(set(part.columns) != set(parts[0].columns) for part in parts):
        raise ValueError("The files differ in their columns. Give the chains of one run.")
    return pd.concat(parts)
