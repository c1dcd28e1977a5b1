"""Files of draws: netCDF as ArviZ writes it, and CSV as CmdStan does."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._base import listing, repeats
from .._inputs.frames import as_numbers
from .._linalg import Array
from .._readers import (
    BROKEN_CELL,
    find_column,
    is_netcdf,
    naming,
    open_netcdf,
    parse_table,
    read_lines,
    typed,
)
from .draws import DIVERGENCE_FLAGS, Labelled

_VARIABLES = ("beta", "intercept", "phi", "sigma", "tau")
_CHAIN_COLUMNS = ("chain", ".chain", "chain__")
_ELEMENT = re.compile(r"(?P<variable>.+?)(\[(?P<name>.+)\]|\.(?P<number>\d+)\.?)?", re.DOTALL)
# A comment begins with #, but so does a spreadsheet's broken cell, such as #N/A.
_COMMENT = re.compile(f' *"?(?!{BROKEN_CELL.pattern})#')
_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\w+)")
_SIGNED_NAN = re.compile(r"[-+]nan\b(\(ind\))?")  # as C++ prints it
_METHODS_WITHOUT_DRAWS = ("optimize", "diagnose", "log_prob")


class Roles(NamedTuple):
    """Which of a file's variables `check` is to read."""

    renamed: Mapping[str, str]  # from the file's names to those of `check`
    with_tau: bool

    def among(self, names: Sequence[str]) -> dict[str, str]:
        """Map each variable of `check` to its name among the file's `names`."""
        if any(new not in _VARIABLES for new in self.renamed.values()):
            raise ValueError(f"--rename: the new name must be one of {listing(_VARIABLES)}.")
        chosen = {new: find_column(old, names, "--rename") for old, new in self.renamed.items()}
        others = [name for name in names if name not in chosen.values()]
        # Names match in any case, but an exact match wins, and --rename wins over both.
        roles = {name.casefold(): name for name in others} | {name: name for name in others}
        if "sigma" in chosen:
            roles.pop("phi", None)
        roles |= chosen
        alternatives = [["beta"], ["phi", "sigma"]]
        if self.with_tau:
            alternatives.append(["tau"])
        for needed in alternatives:
            if not roles.keys() & needed:
                raise ValueError(
                    f"The draws have no {' or '.join(map(repr, needed))}, only "
                    f"{listing(names, 12) or 'nothing'}. If it has another name, give "
                    f"--rename OLD={needed[-1]}; if tau was fixed, give --tau."
                )
        return {role: roles[role] for role in _VARIABLES if role in roles}


def read_draws(paths: Sequence[Path], roles: Roles) -> dict[str, Any]:
    """Read one netCDF file, or CSV files of one or more chains each, as `check` takes them."""
    if repeated := repeats(str(path.resolve()) for path in paths):
        raise ValueError(f"The file {listing(repeated)} is given twice. Give each chain once.")
    if not any(map(is_netcdf, paths)):
        return _from_chains([chain for path in paths for chain in _read_csv(path)], roles)
    if len(paths) > 1:
        raise ValueError("Give one netCDF file with all the chains, or CSV files alone.")
    return _read_netcdf(paths[0], roles)


def _read_netcdf(path: Path, roles: Roles) -> dict[str, Any]:
    with open_netcdf(path) as tree:
        variables = tree.children.get("posterior", tree).data_vars
        names = roles.among(list(map(str, variables)))
        draws = {role: variables[name].load() for role, name in names.items()}
        statistics = tree.children.get("sample_stats", tree).data_vars
        flags = {name: statistics[name].load() for name in DIVERGENCE_FLAGS if name in statistics}
        return draws | flags


def _read_csv(path: Path) -> list[pd.DataFrame]:
    """Read a table for each chain in the file, without the warm-up."""
    with naming(path):
        lines = read_lines(path)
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
    for name in table.columns:
        if name.casefold() in _CHAIN_COLUMNS:
            return [chain for _, chain in table.groupby(name, sort=False, dropna=False)]
    return [table]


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
    if settings.get("save_warmup") in ("1", "true") and settings.get("algorithm") != "fixed_param":
        return math.ceil(int(settings.get("num_warmup", 0)) / int(settings.get("thin", 1)))
    return 0


def _has_elements(names: Sequence[str]) -> bool:
    """Say whether a line looks like the header: it names a variable, or an element of one."""
    return any(
        _split(name)[1] or name.casefold() in _VARIABLES for name in names if name[:1].isalpha()
    )


def _split(column: str) -> tuple[str, str]:
    """Split a name such as "beta.2", "beta[2]" or "beta[age]" into variable and element."""
    match = _ELEMENT.fullmatch(column)
    assert match is not None
    return match["variable"], match["name"] or match["number"] or ""


def _from_chains(chains: list[pd.DataFrame], roles: Roles) -> dict[str, Any]:
    """Gather the columns of the chains' tables into an array for each variable."""
    if len({len(chain) for chain in chains}) > 1:
        lengths = listing(map(len, chains), 8)
        raise ValueError(
            f"The chains differ in length: {lengths} draws. Leave out unfinished ones."
        )
    if any(set(chain.columns) != set(chains[0].columns) for chain in chains):
        raise ValueError("The files differ in their columns. Give the chains of one run.")
    elements: dict[str, dict[str, str]] = {}  # by variable and element, the column's name
    for column in chains[0].columns:
        variable, element = _split(column)
        elements.setdefault(variable, {})[element] = column

    def values(columns: Sequence[str]) -> Array:
        for chain in chains:
            for name in chain[list(columns)].select_dtypes(exclude="number"):
                as_numbers(chain[name], f"Column {name!r} of the draws")  # names the bad cell
        return np.array([chain[list(columns)].to_numpy(np.float64) for chain in chains])

    draws: dict[str, Any] = {}
    for role, variable in roles.among(list(elements)).items():
        columns = elements[variable]
        numbered = all(element.isdecimal() for element in columns)
        order = sorted(columns, key=int) if numbered else list(columns)
        array = values([columns[element] for element in order])
        if role != "beta":
            draws[role] = array[..., 0] if len(order) == 1 else array
        elif numbered or order == [""]:
            draws[role] = array
        else:
            draws[role] = Labelled(array, order)
    for name in DIVERGENCE_FLAGS:
        if name in chains[0]:
            draws[name] = np.array([chain[name] for chain in chains])
    return draws
