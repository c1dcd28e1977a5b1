"""Settings that make the command start sooner, and would disturb a program that hosted it."""

import gc
import os
import sys
from importlib.util import LazyLoader, find_spec, module_from_spec

# At Python's usual threshold, searching the libraries' new objects for garbage takes a tenth of
# a run.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000

# As SciPy loads, it looks up each of NumPy's attributes, and that would import these.
_UNUSED_IN_NUMPY = ("f2py", "testing")


def prepare_process() -> None:
    """Call this before any numerical library is imported."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # Arrow's own allocator reserves a gigabyte at once, which a cap on memory would count.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def import_numpy_lightly() -> None:
    """Import NumPy, and have the parts that no command needs load only if they are ever used."""
    import numpy

    for name in _UNUSED_IN_NUMPY:
        if f"numpy.{name}" in sys.modules:
            continue
        spec = find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
