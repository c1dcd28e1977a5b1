"""Time fits to classes and survival times, with leave-one-out, for docs/performance.md.

python -m benchmarks.outcomes
"""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import conjreg as cr
from benchmarks.timing import (
    censored,
    duration,
    gram,
    print_table,
    ratio,
    seconds,
    shape_text,
    simulate,
)

SHAPES = [(100, 6_000), (500, 20_000), (20_000, 100), (2_000, 10_000)]


def row(shape):
    X, z = simulate(*shape)
    y = z > np.median(z)
    peer = make_pipeline(StandardScaler(), LogisticRegressionCV(scoring="neg_log_loss"))
    jobs = {
        "product": partial(gram, X),
        "logit": partial(cr.loo, X, y, family="logit"),
        "probit": partial(cr.loo, X, y, family="probit"),
        "survival": partial(cr.loo, X, censored(z), family="survival"),
        "peer": partial(peer.fit, X, y),
    }
    times = {name: seconds(job) for name, job in jobs.items()}
    return shape_text(shape), *map(duration, times.values()), ratio(times["peer"], times["logit"])


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    warnings.simplefilter("ignore", ConvergenceWarning)
    names = ["shape", "Gram alone", "logit", "probit", "survival", "peer", "speed-up"]
    with threadpool_limits(1):  # The peer is far slower with more.
        print_table(names, map(row, SHAPES))
