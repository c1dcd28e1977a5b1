"""A stand-in for a sampler: chains with a chosen autocorrelation, right or with a planted bug.

Stationary AR(1) normal variables are pushed through the posterior's inverse CDFs, so that the
chains need no warm-up. It shares no code with conjreg.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import integrate, signal, special, stats
from sklearn.datasets import load_diabetes

import conjreg as cr

NOISE_DF, NOISE_SQUARES = 4, 1.0

GROSS_BUGS = (
    "prior not scaled by phi",
    "rate taken as scale",
    "tau taken as a precision",
    "normal for T",
    "no correlation",
    "beta independent of phi",
    "all sds 5% high",
    "all sds 5% low",
    "no Jacobian for tau",
)
SUBTLE_BUGS = (
    "a for a/2",
    "one more degree of freedom",
    "one sd 5% high",
    "one mean 0.1 sd high",
    "top 2.5% of tau missing",
)
TAU_BUGS = ("no Jacobian for tau", "top 2.5% of tau missing")


def standardised(X, y):
    return stats.zscore(X, ddof=1), stats.zscore(y, ddof=1)


def diabetes():
    return standardised(*load_diabetes(return_X_y=True, scaled=False))


def expression_like(rows, columns, seed=0):
    """Columns with five common factors and AR(0.7) neighbours; up to five have an effect."""
    rng = np.random.default_rng(seed)
    X = ar1(rng, 0.7, (rows, columns))
    X += 0.4 * rng.normal(size=(rows, 5)) @ rng.normal(size=(5, columns))
    return standardised(X, X[:, :: -(-columns // 5)].sum(axis=1) + rng.normal(size=rows))


def ar1(rng, correlation, shape):
    """Standard normal variables, autocorrelated along the second axis."""
    noise = rng.standard_normal(shape)
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


def stored(draws, form):
    """The draws as a file would hold them: `form` is a format such as "%.6g", or a type."""
    if isinstance(form, str):
        return {name: np.char.mod(form, values).astype(float) for name, values in draws.items()}
    return {name: values.astype(form) for name, values in draws.items()}


def without(draws, unwanted, length):
    """The first `length` draws of each chain that are not `unwanted`."""
    kept = np.argsort(unwanted, axis=1, kind="stable")[:, :length]
    return {name: values[np.arange(len(kept))[:, None], kept] for name, values in draws.items()}


def random_walk(rng, step, shape):
    """Standard normal variables by Metropolis's method, whose chains repeat their values."""
    chains = np.empty(shape)
    state = rng.standard_normal(shape[0])
    for i in range(shape[1]):
        proposal = state + step * rng.standard_normal(shape[0])
        accepted = rng.exponential(size=shape[0]) > (proposal**2 - state**2) / 2
        chains[:, i] = state = np.where(accepted, proposal, state)
    return chains


def inverse_cdf(grid, log_density, u):
    cdf = integrate.cumulative_trapezoid(np.exp(log_density - log_density.max()), initial=0)
    return np.interp(u, cdf / cdf[-1], grid)


@dataclass(frozen=True, eq=False)
class Sampler:
    """For standardised X and y, a flat intercept, and τ fixed or (if None) integrated out."""

    X: np.ndarray
    y: np.ndarray
    tau: float | None
    bug: str | None = None

    @cached_property
    def post(self):
        noise = {"noise_df": NOISE_DF, "noise_variance": NOISE_SQUARES / NOISE_DF}
        return cr.fit(self.X, self.y, cr.Shrinkage(self.tau, **noise))

    def draw(self, seed, correlation, chains=4, length=1000, metropolis_step=None):
        """With `metropolis_step`, τ moves by a random walk, whatever the `correlation`."""
        rng, (n, p), bug = np.random.default_rng(seed), self.X.shape, self.bug
        d, Vt, z = self._svd

        def latent(*shape):
            return ar1(rng, correlation, (chains, length, *shape)).reshape(chains * length, *shape)

        if metropolis_step is None:
            of_tau = latent()
        else:
            of_tau = random_walk(rng, metropolis_step, (chains, length)).ravel()
        tau, ratio, phi = self._hyperparameters(special.ndtr(of_tau), special.ndtr(latent()))
        variances = ratio[:, None] / (1 + ratio[:, None] * d**2)
        mean = np.column_stack([0 * phi, (variances * d * z) @ Vt])
        deviation = latent(p + 1)
        white, prior_sd = deviation[:, 1:], np.sqrt(ratio[:, None])
        if bug in ("no correlation", "one mean 0.1 sd high"):
            sd = np.sqrt(prior_sd**2 + (variances - prior_sd**2) @ Vt**2)
        if bug == "no correlation":
            white *= sd
        else:
            white[:] = prior_sd * white + ((np.sqrt(variances) - prior_sd) * (white @ Vt.T)) @ Vt
        deviation[:, 0] /= np.sqrt(n)

        precision = phi
        if bug == "normal for T":
            precision = (self._df - 2) / self._squares(ratio)
        elif bug == "beta independent of phi":
            precision = self._phi(ratio, special.ndtr(latent()))
        elif bug == "one mean 0.1 sd high":
            deviation[:, 3] += 0.1 * sd[:, 2]
        elif bug == "one sd 5% high":
            deviation[:, 3] *= 1.05
        deviation *= {"all sds 5% high": 1.05, "all sds 5% low": 0.95}.get(bug, 1)
        draws = {"beta": mean + deviation / np.sqrt(precision)[:, None], "phi": phi, "tau": tau}
        return {name: v.reshape(chains, length, *v.shape[1:]) for name, v in draws.items()}

    @cached_property
    def _svd(self):
        U, d, Vt = np.linalg.svd(self.X, full_matrices=False)
        return d, Vt, U.T @ self.y

    @property
    def _df(self):
        extra = {"a for a/2": NOISE_DF, "one more degree of freedom": 1}.get(self.bug, 0)
        return NOISE_DF + len(self.y) - 1 + extra

    def _squares(self, ratio):
        """b' when the prior variance of a coefficient is ratio / φ."""
        d, _, z = self._svd
        b = 4 / NOISE_SQUARES if self.bug == "rate taken as scale" else NOISE_SQUARES
        return b + self.y @ self.y - z @ z + (z**2 / (1 + ratio[..., None] * d**2)).sum(axis=-1)

    def _log_determinant(self, ratio):
        return np.log1p(ratio[..., None] * self._svd[0] ** 2).sum(axis=-1)

    def _phi(self, ratio, u):
        return 2 * special.gammaincinv(self._df / 2, u) / self._squares(ratio)

    def _log_prior(self, log_tau):
        jacobian = log_tau * (self.bug != "no Jacobian for tau")
        return jacobian - 2 * np.log1p(np.exp(log_tau) * self.X.shape[1])

    def _ratio(self, tau):
        return 1 / tau if self.bug == "tau taken as a precision" else tau

    def _hyperparameters(self, u_tau, u_phi):
        """τ, the prior variance in units of 1/φ, and φ."""
        if self.bug == "prior not scaled by phi":
            log_tau, log_phi, density = self._unscaled_density
            rows = np.rint(
                inverse_cdf(np.arange(len(log_tau)), special.logsumexp(density, 1), u_tau)
            )
            phi = np.empty(len(rows))
            for row in np.unique(rows).astype(int):
                phi[rows == row] = np.exp(inverse_cdf(log_phi, density[row], u_phi[rows == row]))
            tau = np.exp(log_tau[rows.astype(int)])
            return tau, tau * phi, phi
        if self.tau is None:
            top = 0.975 if self.bug == "top 2.5% of tau missing" else 1
            tau = np.exp(inverse_cdf(*self._tau_density, top * u_tau))
        else:
            tau = np.full(len(u_tau), self.tau)
        return tau, self._ratio(tau), self._phi(self._ratio(tau), u_phi)

    @cached_property
    def _tau_density(self):
        log_tau = np.linspace(-25, 15, 8001)
        ratio = self._ratio(np.exp(log_tau))
        evidence = -(self._log_determinant(ratio) + self._df * np.log(self._squares(ratio))) / 2
        return log_tau, evidence + self._log_prior(log_tau)

    @cached_property
    def _unscaled_density(self):
        """Without φ in β's prior, φ is not Gamma distributed, so it needs a grid too."""
        log_tau = np.linspace(-18, 4, 1101) if self.tau is None else np.log([self.tau] * 2)
        log_phi = np.linspace(-2, 5, 701)
        rows = []
        for t in log_tau:
            ratio = np.exp(t + log_phi)
            misfit = self._log_determinant(ratio) + np.exp(log_phi) * self._squares(ratio)
            rows.append((self._df * log_phi - misfit) / 2 + self._log_prior(t))
        return log_tau, log_phi, np.array(rows)
