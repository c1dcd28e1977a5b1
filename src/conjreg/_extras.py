"""Optional dependencies, and what to say when one is missing."""

import sys
from importlib.util import find_spec

_PACKAGES = {
    "dask": ("dask", "distributed"),
    "mcmc": ("pymc", "arviz"),
    "plot": ("matplotlib",),
    "parquet": ("pyarrow",),
    "sklearn": ("sklearn",),
}


def require(extra: str, purpose: str, *packages: str) -> None:
    """Raise ImportError with the remedy, unless these packages (or the extra's main ones) exist."""
    too_old = extra == "mcmc" and sys.version_info < (3, 12)
    if not too_old and all(map(find_spec, packages or _PACKAGES[extra])):
        return
    python = "With Python 3.12 or later (this is 3.11), run" if too_old else "Run"
    raise ImportError(
        f"{purpose} needs the {extra} extra. {python} this in conjreg's clone: "
        f'pip install ".[{extra}]"'
    )
