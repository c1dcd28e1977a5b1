"""Finding the variables that a check needs, in whatever holds the user's draws."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._base import in_terms, listing, option, repeats
from .._inputs.frames import as_numbers
from .._linalg import Array
from .._readers import find_column

ROLES = ("beta", "intercept", "phi", "sigma", "tau")
DIVERGENCE_FLAGS = ("diverging", "divergent__")  # ArviZ's name and Stan's
LOG_WEIGHTS = "log_weights"
_CHAIN_COLUMNS = ("chain", ".chain", "chain__")
_ELEMENT = re.compile(r"(?P<variable>.+?)(\[(?P<name>.+)\]|\.(?P<number>\d+)\.?)?", re.DOTALL)


class Labelled(NamedTuple):
    """Draws of beta with the coefficients' names, where xarray may be absent."""

    values: Array
    columns: list[str]


class Table(Mapping[str, Any]):
    """A frame with a row for each draw, as arrays by variable. Each is converted when asked for."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if repeated := repeats(frame.columns):
            raise ValueError(f"The draws have more than one column {listing(repeated)}.")
        chain, self._frame = split_chains(frame)
        lengths = np.bincount(chain, minlength=1)
        require_equal_lengths(lengths.tolist())
        self._rows = np.argsort(chain, kind="stable").reshape(len(lengths), lengths[0])
        self._columns: dict[str, dict[str, str]] = {}  # by variable and element
        for column in self._frame.columns:
            variable, element = split_name(column)
            self._columns.setdefault(variable, {})[element] = column

    def __getitem__(self, variable: str) -> Array | Labelled:
        columns = self._columns[variable]
        numbered = all(element.isdecimal() for element in columns)
        order = sorted(columns, key=int) if numbered else list(columns)
        chosen = self._frame[[columns[element] for element in order]]
        for name in chosen.select_dtypes(exclude=["number", "bool"]):
            as_numbers(chosen[name], f"Column {name!r} of the draws")  # names the bad cell
        values = chosen.to_numpy(np.float64, na_value=np.nan)[self._rows]
        if not numbered and order != [""]:
            return Labelled(values, order)
        return values[..., 0] if len(order) == 1 else values

    def __contains__(self, variable: object) -> bool:
        return variable in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def by_chain(self, values: Any, argument: str) -> Any:
        """Arrange values that are given for the frame's rows as its variables are arranged."""
        if np.shape(values) != (self._rows.size,):
            raise ValueError(
                f"{argument} has the shape {np.shape(values)}, but needs a value for each of the "
                f"frame's {self._rows.size:,} rows."
            )
        return np.asanyarray(values)[self._rows]


def require_equal_lengths(lengths: Sequence[int]) -> None:
    if len(set(lengths)) > 1:
        raise ValueError(
            f"The chains differ in length: {listing(lengths, 8)} draws. Cut them to one length, or "
            "leave out the unfinished ones."
        )


def split_chains(frame: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
    """Number each row's chain from 0, and take the chain's column or index level off the frame."""
    for name in frame.columns:
        if name.casefold() in _CHAIN_COLUMNS:
            return pd.factorize(frame[name], use_na_sentinel=False)[0], frame.drop(columns=name)
    for level, label in enumerate(frame.index.names):
        if str(label).casefold() in _CHAIN_COLUMNS:
            chain = pd.factorize(frame.index.get_level_values(level), use_na_sentinel=False)[0]
            return chain, frame.reset_index(level=level, drop=True)
    return np.zeros(len(frame), dtype=int), frame


def split_name(column: str) -> tuple[str, str]:
    """Split a name such as "beta.2", "beta[2]" or "beta[age]" into variable and element."""
    match = _ELEMENT.fullmatch(column)
    return (match["variable"], match["name"] or match["number"] or "") if match else (column, "")


def find_variables(
    source: Any,
    names: Sequence[str],
    with_tau: bool,
    rename: Mapping[str, str],
    per_draw: Mapping[str, Any],
) -> dict[str, Any]:
    """Gather the draws' variables under the names of `ROLES`, with any flags of divergence.

    `per_draw` has the arguments that give a value for each draw, or name a variable that does.
    Those that are not None are gathered too. Log weights that are there but were not asked for go
    under "unused_weights".
    """
    variables, statistics = _groups(source, names)
    roles = _roles([str(name) for name in variables], rename, with_tau)
    found = {role: variables[name] for role, name in roles.items()}
    holders = dict.fromkeys(statistics, statistics) | dict.fromkeys(variables, variables)
    for name in DIVERGENCE_FLAGS:
        if name in holders:
            found["diverging"] = holders[name][name]
    if per_draw[LOG_WEIGHTS] is None and LOG_WEIGHTS in holders:
        found["unused_weights"] = LOG_WEIGHTS

    noise = found.get("phi", found.get("sigma"))
    for argument, given in per_draw.items():
        if isinstance(given, str):
            label = in_terms(argument, option(argument))
            name = find_column(given, [str(name) for name in holders], label)
            found[argument] = holders[name][name]
        elif isinstance(variables, Table) and np.ndim(given):
            _require_same_labels(given, source, argument)
            found[argument] = variables.by_chain(given, argument)
        elif given is not None:
            _require_same_labels(given, noise, argument)
            found[argument] = given
    return found


def _groups(source: Any, names: Sequence[str]) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Find the draws of the parameters, and the sampler's statistics, by name."""
    if hasattr(source, "columns") and not isinstance(source, Mapping):
        return Table(_with_beta(as_frame(source), names)), {}
    if not isinstance(source, Mapping):
        raise ValueError(
            "draws must be ArviZ or xarray data, a data frame, or a dict of arrays such as "
            f"{{'beta': ..., 'phi': ...}}; got {type(source).__name__}. For files, use "
            "conjreg.read_draws."
        )
    variables: Any = source.get("posterior", source)
    statistics: Any = source.get("sample_stats", {})
    return getattr(variables, "data_vars", variables), getattr(statistics, "data_vars", statistics)


def as_frame(source: Any) -> pd.DataFrame:
    """Convert any library's frame."""
    if not isinstance(source, pd.DataFrame):
        columns = getattr(source, "column_names", source.columns)
        source = pd.DataFrame({name: np.asarray(source[name]) for name in columns})
    return pd.DataFrame(source)


def _with_beta(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Label the columns with text. If there is one for each coefficient, those are beta."""
    frame = frame.rename(columns=str)
    if set(names) <= set(frame.columns) and "beta" not in (split_name(c)[0] for c in frame.columns):
        return frame.rename(columns={name: f"beta[{name}]" for name in names})
    return frame


def _roles(names: Sequence[str], rename: Mapping[str, str], with_tau: bool) -> dict[str, str]:
    """Map each variable of `check` to its name among the draws' `names`."""
    argument = in_terms("rename", "--rename")
    if not isinstance(rename, Mapping) or any(new not in ROLES for new in rename.values()):
        raise ValueError(
            f"{argument} maps old names to new, and a new name must be one of {listing(ROLES)}."
        )
    if repeated := repeats(rename.values()):
        raise ValueError(f"{argument} makes more than one variable {listing(repeated)}.")
    chosen = {new: find_column(str(old), names, argument) for old, new in rename.items()}
    others = [name for name in names if name not in chosen.values()]
    roles: dict[str, str] = {}
    # Names match in any case, but an exact match wins, and `rename` wins over both.
    for stronger in {n.casefold(): n for n in others}, {n: n for n in others}, chosen:
        if "sigma" in stronger:
            roles.pop("phi", None)
        roles |= stronger

    for needed in [["beta"], ["phi", "sigma"], *([["tau"]] if with_tau else [])]:
        if not roles.keys() & needed:
            renaming = in_terms(f"rename={{'OLD': {needed[-1]!r}}}", f"--rename OLD={needed[-1]}")
            fixing = f"; if tau was fixed, give {in_terms('Shrinkage(tau=...)', '--tau')}"
            raise ValueError(
                f"The draws have no {' or '.join(map(repr, needed))}, only "
                f"{listing(names, 12) or 'nothing'}. If it has another name, give {renaming}"
                f"{fixing if 'tau' in needed else ''}."
            )
    return {role: roles[role] for role in ROLES if role in roles}


def _require_same_labels(given: Any, draws: Any, argument: str) -> None:
    """Refuse values whose pandas or xarray labels would pair them with other draws."""
    if isinstance(given, pd.Series) and isinstance(draws, pd.Series | pd.DataFrame):
        pairs = [(given.index, draws.index)]
    else:
        own, theirs = getattr(given, "indexes", {}), getattr(draws, "indexes", {})
        pairs = [(own[axis], theirs[axis]) for axis in own if axis in theirs]
    if not all(first.equals(second) for first, second in pairs):
        raise ValueError(
            f"{argument} is not labelled as the draws are. Give it their labels, in their order."
        )
