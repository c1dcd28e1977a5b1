"""What every layer uses: errors, wording, limits and output. It imports no numerics."""

from .errors import (
    BoundaryWarning,
    ConvergenceWarning,
    NoRowsError,
    TooLargeError,
    UnidentifiedError,
    warn,
)
from .extras import require
from .limits import (
    LINE_CHARACTERS,
    SAVED_BYTES,
    fits,
    require_draws,
    require_fit,
    require_memory,
    require_values,
    size,
)
from .output import (
    MODEL_DESCRIPTION,
    is_model,
    replacing,
    require_replaceable_by_model,
    require_writable,
)
from .version import __version__
from .wording import (
    command_line,
    counted,
    in_terms,
    listing,
    log,
    option,
    paragraph,
    printable,
    repeats,
    require_count,
    shortened,
    suggestion,
)

__all__ = [
    "LINE_CHARACTERS",
    "MODEL_DESCRIPTION",
    "SAVED_BYTES",
    "BoundaryWarning",
    "ConvergenceWarning",
    "NoRowsError",
    "TooLargeError",
    "UnidentifiedError",
    "__version__",
    "command_line",
    "counted",
    "fits",
    "in_terms",
    "is_model",
    "listing",
    "log",
    "option",
    "paragraph",
    "printable",
    "repeats",
    "replacing",
    "require",
    "require_count",
    "require_draws",
    "require_fit",
    "require_memory",
    "require_replaceable_by_model",
    "require_values",
    "require_writable",
    "shortened",
    "size",
    "suggestion",
    "warn",
]
