"""Slow, literal versions of the formulas in docs/model.md. They share no code with conjreg."""

from types import SimpleNamespace

import mpmath
import numpy as np
from numpy.testing import assert_allclose
from scipy import linalg, optimize, special, stats

SHAPES = {"tall": (40, 6), "square": (13, 12), "nearly square": (13, 11), "wide": (12, 34)}


def simulate(rows, columns, seed=0, noise=3.0):
    """Correlated columns with their own means and units."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    y = 10 + X @ rng.normal(size=columns) * 2 * noise / np.sqrt(max(columns, 1))
    X = X * rng.uniform(0.3, 3, columns) + rng.normal(size=columns)
    return X, y + noise * rng.normal(size=rows)


def design(X, intercept=True):
    return np.column_stack([np.ones(len(X)), X]) if intercept else np.asarray(X)


def shrinkage(X, keep=(), standardize=True, intercept=True, weights=None):
    """The diagonal of C at τ = 1, and v."""
    w = np.ones(len(X)) if weights is None else weights
    variances = w @ (X - intercept * (w @ X) / w.sum()) ** 2 / (len(X) - intercept)
    c = variances.copy() if standardize else np.ones(X.shape[1])
    c[list(keep)] = 0
    return np.append([0.0] * intercept, c), (variances[c > 0] / c[c > 0]).sum()


def conjugate(H, y, C, m=0, a=0, b=0, weights=None, L=None):
    """The posterior for one C, in 80-digit arithmetic. `location` and `scale` are those of Lβ."""
    n, p = H.shape
    C = np.diag(C) if C.ndim == 1 else C
    L = np.eye(p) if L is None else L
    w = np.ones(n) if weights is None else weights
    with mpmath.workdps(80):
        if np.count_nonzero(C) == np.count_nonzero(C.diagonal()):
            eigenvalues = [mpmath.mpf(c) for c in C.diagonal() if c]
        else:
            eigenvalues = [e for e in mpmath.eigsy(mpmath.matrix(C))[0] if e > 1e-60]
        k = p - len(eigenvalues)
        H, y, C, m, L = (mpmath.matrix(v.tolist()) for v in (H, y, C, m * np.ones(p), L))
        W = mpmath.diag(w.tolist())
        B = C + H.T * W * H
        inverse = B**-1
        mean = inverse * (H.T * W * y + C * m)
        e = y - H * mean
        q = (e.T * W * e + (mean - m).T * C * (mean - m))[0]
        df = a + n - k
        log_evidence = (
            -(n - k) / 2 * mpmath.log(2 * mpmath.pi)
            + sum(map(mpmath.log, [*eigenvalues, *w.tolist()])) / 2
            - mpmath.log(mpmath.det(B)) / 2
            + mpmath.loggamma(df / 2)
            - df / 2 * mpmath.log((b + q) / 2)
            + (a / 2 * mpmath.log(b / 2) - mpmath.loggamma(a / 2) if a else 0)
        )
        s = (b + q) / df
        scale_matrix = np.array((s * L * inverse * L.T).tolist(), dtype=float)
        return SimpleNamespace(
            location=np.array(mpmath.chop(L * mean, 1e-45).tolist(), dtype=float)[:, 0],
            scale=np.sqrt(scale_matrix.diagonal()),
            scale_matrix=scale_matrix,
            B=np.array(B.tolist(), dtype=float),
            q=float(q),
            df=df,
            s=float(s),
            log_evidence=float(log_evidence),
        )


def uniform_share(v):
    """τ's distribution when τv / (1 + τv) is uniform."""
    return stats.lomax(1, scale=1 / v)


def dense_log_evidence(H, y, c, a=0, b=0):
    """For the diagonal precision c, in floating point and up to a constant."""
    R = np.linalg.qr(np.block([[H, y[:, None]], [np.diag(np.sqrt(c)), 0 * c[:, None]]]), mode="r")
    df, diagonal = a + len(y) - np.sum(c == 0), np.abs(R.diagonal())
    return (
        np.log(c[c > 0]).sum() / 2
        - np.log(diagonal[:-1]).sum()
        - df / 2 * np.log(b + diagonal[-1] ** 2)
    )


def assert_same_posterior(post, expected, X, rtol=1e-8):
    """Differences are measured in posterior sds."""
    assert (post.names, post.rows, post.df) == (expected.names, expected.rows, expected.df)
    for ours, theirs in (post.coef, expected.coef), (post.predict(X), expected.predict(X)):
        lower, upper = theirs.interval()
        unit = np.where(upper > lower, upper - lower, 1)
        assert_allclose((np.array(ours.interval()) - [lower, upper]) / unit, 0, atol=rtol)
    assert_allclose(post.hyperparameters(), expected.hyperparameters(), rtol=10 * rtol)
    assert_allclose(post.log_evidence, expected.log_evidence, rtol=0, atol=10 * rtol)


class BruteForce:
    """A separate dense fit at each of some thousands of τ, and Gauss-Legendre in log τ."""

    def __init__(self, H, y, c, prior, edges, a=0, b=0, weights=None, L=None, new_noise=0):
        root = np.sqrt(np.ones(len(y)) if weights is None else weights)
        L = np.eye(H.shape[1]) if L is None else L
        points, shares = np.polynomial.legendre.leggauss(10)
        half = np.diff(edges)[:, None] / 2
        self.edges = np.exp(edges)
        self.tau = np.exp(edges[:-1, None] + half * (1 + points)).ravel()
        room = len(y) - np.sum(c == 0)
        self.df = a + room
        constant = np.log(root).sum() - room / 2 * np.log(2 * np.pi) + special.gammaln(self.df / 2)
        constant += a / 2 * np.log(b / 2) - special.gammaln(a / 2) if a else 0
        fits = []
        for tau in self.tau:
            # B = A'A, and q is the residual sum of squares of the stacked system.
            A = np.vstack([H * root[:, None], np.diag(np.sqrt(c / tau))])
            R = np.linalg.qr(np.column_stack([A, np.append(y * root, 0 * c)]), mode="r")
            squares, projected, R = b + R[-1, -1] ** 2, R[:-1, -1], R[:-1, :-1]
            whitened = linalg.solve_triangular(R, L.T, trans="T")
            log_evidence = np.log(c[c > 0] / tau).sum() / 2 - np.log(np.abs(R.diagonal())).sum()
            log_evidence += constant - self.df / 2 * np.log(squares / 2)
            scale = np.sqrt(squares / self.df * (new_noise + (whitened**2).sum(axis=0)))
            fits.append((log_evidence, squares, projected @ whitened, scale))
        self.log_evidences, self.squares, self.location, self.scale = map(
            np.array, zip(*fits, strict=True)
        )
        joint = (
            self.log_evidences + prior.logpdf(self.tau) + np.log(self.tau * (half * shares).ravel())
        )
        self.log_evidence = special.logsumexp(joint)
        self.weight = np.exp(joint - self.log_evidence)

    def mean(self):
        return self.weight @ self.location

    def std(self):
        within = self.scale**2 * self.df / (self.df - 2)
        return np.sqrt(self.weight @ (within + (self.location - self.mean()) ** 2))

    def cdf(self, x):
        return self.weight @ stats.t.cdf(x, self.df, self.location, self.scale)

    def logpdf(self, x):
        return np.log(self.weight @ stats.t.pdf(x, self.df, self.location, self.scale))

    def phi(self):
        """φ's distribution at each τ."""
        return stats.gamma(self.df / 2, scale=2 / self.squares)

    def phi_ppf(self, q):
        def excess(log_phi):
            return self.weight @ self.phi().cdf(np.exp(log_phi)) - q

        return np.exp(optimize.brentq(excess, -60, 60, xtol=1e-12))

    def tau_cdf_at_edges(self):
        return np.append(0, self.weight.reshape(-1, 10).sum(axis=1).cumsum())
