"""One prior of each kind, for a model with `size` coefficients."""

import math

import numpy as np
from scipy import stats

import conjreg as cr


def full_precision(size):
    root = np.random.default_rng(0).normal(size=(size - 1, size))
    return cr.NormalGamma(root.T @ root, np.arange(size), 3, 2)


PRIORS = {
    "default": lambda size: cr.Shrinkage(),
    "kept": lambda size: cr.Shrinkage(0.3, ["x1", 2], standardize=False),
    "mml": lambda size: cr.Shrinkage("mml", noise_df=np.int64(4), noise_variance=0.5),
    "scipy": lambda size: cr.Shrinkage(stats.truncnorm(0, np.inf, scale=0.1)),
    "diagonal": lambda size: cr.NormalGamma(np.arange(size), 1),
    "full": full_precision,
    "groups": lambda size: cr.Shrinkage(keep=0, groups={"a": [1, 2], "b": ["x2"]}),
    "each": lambda size: cr.Shrinkage(groups="each"),
    "factors": lambda size: cr.Factors("mml", per_factor=True),
    "flat factors": lambda size: cr.Factors(2, math.inf),
}
