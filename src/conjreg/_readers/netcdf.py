"""Opening the files in which ArviZ keeps draws."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._base import require

_SUFFIXES = (".nc", ".nc4", ".netcdf", ".cdf", ".h5")


def is_netcdf(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


@contextmanager
def open_netcdf(path: Path) -> Iterator[Any]:
    """Open a file as an xarray DataTree, and turn a failure to read it into a ValueError."""
    require("mcmc", "Reading netCDF", "xarray", "h5netcdf", "h5py")
    import xarray

    try:
        with xarray.open_datatree(path, engine="h5netcdf") as tree:
            yield tree
    except (OSError, RuntimeError, KeyError) as error:
        reason = "it is not a whole netCDF-4 file" if path.exists() else "there is no such file"
        raise ValueError(f"Cannot read {path}: {reason}.") from error
