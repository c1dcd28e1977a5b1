"""The checker, which tests whether a sampler's draws come from the exact posterior.

`draws` and `files` turn what the user has into arrays. `pivots` transforms each draw into
quantities whose distributions are known, and `tests` compares those with their distributions.
`judgement` weighs the tests against other causes of failure (`defects` and `rounding`), `findings`
puts the result into words, and `verdict` is the public face of it all.
"""

from .files import Roles, read_draws
from .verdict import Check, check

__all__ = ["Check", "Roles", "check", "read_draws"]
