"""A small posterior and its exact draws, which the checker's tests distort in various ways."""

from oracle import simulate

import conjreg as cr

STRICT = 1e-4  # so that many checks of right draws can all be expected to pass


def chains(post, length=1000, seed=0):
    """Exact draws, arranged as four chains."""
    draws = post.sample(4 * length, seed)
    return {name: values.reshape(4, length, *values.shape[1:]) for name, values in draws.items()}


def text(result):
    return " ".join(result.findings)


X, y = simulate(40, 6)
POST = cr.fit(X, y)
DRAWS = chains(POST)


def each(function):
    """DRAWS, with a function applied to every variable."""
    return {name: function(values) for name, values in DRAWS.items()}
