"""The argument `rng`."""

import numpy as np


def as_generator(rng: np.random.Generator | int | None) -> np.random.Generator:
    """The generator itself, or a new one from a seed."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(
            "rng must be a numpy.random.Generator, a whole number that is not negative, or None; "
            f"got {rng!r}."
        ) from None
