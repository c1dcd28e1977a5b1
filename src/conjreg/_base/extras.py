"""Optional dependencies, and what to say when one is missing or too old."""

import re
import sys
from importlib.util import find_spec

# Each extra's main packages, by the names under which they are imported.
_PACKAGES = {
    "anndata": ("anndata", "h5py"),
    "dask": ("dask", "distributed"),
    "mcmc": ("pymc", "arviz", "numba"),
    "plot": ("matplotlib",),
    "parquet": ("pyarrow",),
    "sklearn": ("sklearn",),
}

# pip enforces pyproject.toml's bounds only on the extras that it was asked for, so a package that
# was there already may be older. A test holds this table to those bounds.
_OLDEST = {
    "anndata": "0.11",
    "arviz": "1.1",
    "dask": "2025.1",
    "bed-reader": "1.1",
    "cyvcf2": "0.31.1",
    "pgenlib": "0.94",
    "h5netcdf": "1.8",
    "h5py": "3.11",
    "matplotlib": "3.9",
    "numba": "0.66",
    "pyarrow": "16",
    "pymc": "6.2",
    "scikit-learn": "1.6",
}
_INSTALLED_AS = {"bed_reader": "bed-reader", "sklearn": "scikit-learn"}


def require(extra: str, purpose: str, *packages: str) -> None:
    """Raise ImportError unless these packages (or the extra's main ones) are here and recent."""
    packages = packages or _PACKAGES[extra]
    old_python = extra == "mcmc" and sys.version_info < (3, 12)
    run = "With Python 3.12 or later (this is 3.11), run" if old_python else "Run"
    remedy = f'{run} this in conjreg\'s clone: pip install ".[{extra}]"'
    if old_python or not all(map(find_spec, packages)):
        raise ImportError(f"{purpose} needs the {extra} extra. {remedy}")
    for package in packages:
        name = _INSTALLED_AS.get(package, package)
        found = _version(package, name) if name in _OLDEST else None
        if found and _release(found) < _release(_OLDEST[name]):
            raise ImportError(
                f"{purpose} needs {name} {_OLDEST[name]} or later, but this is {found}. {remedy}"
            )


def _version(package: str, name: str) -> str | None:
    """The version in use, which an upgrade does not change once the package has been imported."""
    # The module's own entry is read, since anndata warns when it is asked for the attribute.
    if imported := getattr(sys.modules.get(package), "__dict__", {}).get("__version__"):
        return str(imported)
    from importlib import metadata  # This is slow to import, and most runs need no extra.

    return next((installed.version for installed in metadata.distributions(name=name)), None)


def _release(version: str) -> list[int]:
    """A version's numbers, for comparing: [1, 8, 0] for 1.8.0, 1.8.0rc1 or 1.8.0.dev3."""
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
