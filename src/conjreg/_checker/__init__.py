"""The checker, which tests whether a sampler's draws come from the exact posterior.

`files`, `variables`, `draws` and `particles` turn what the user has into weighted arrays. `pivots`
and `marginal_pivots` transform each draw into quantities whose distributions are known. `tests`
compares those with their distributions, with standard errors from `dependence` and
`autocorrelation`. `judgement` weighs the tests against other causes of failure (`defects` and
`rounding`), and `findings` puts the result into words. `distance` measures how far off the draws
are, `plot` shows them, and `verdict` is the public face of it all.
"""

from .draws import as_chains
from .files import read_draws
from .variables import ROLES, as_frame, split_name
from .verdict import Check, check, require_alpha

__all__ = [
    "ROLES",
    "Check",
    "as_chains",
    "as_frame",
    "check",
    "read_draws",
    "require_alpha",
    "split_name",
]
