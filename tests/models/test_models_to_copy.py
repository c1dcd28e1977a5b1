"""Each file to copy states the density of its builder, though in other coordinates."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from oracle import simulate

import conjreg as cr

pm = pytest.importorskip("pymc", reason="needs the mcmc extra, and Python 3.12")
import pytensor  # noqa: E402
from pymc.blocking import DictToArrayBijection  # noqa: E402
from pymc.model.transform.conditioning import remove_value_transforms  # noqa: E402
from pytensor.compile.mode import Mode  # noqa: E402

from conjreg import models  # noqa: E402
from conjreg.models import _builders  # noqa: E402

FOLDER = Path(__file__).parents[2] / "models"
UNCOMPILED = {"mode": Mode(linker="py", optimizer=None), "on_unused_input": "ignore"}
STEP = 1e-5
# These run every time, one for each way of building a model. The rest are in the long tier.
QUICK = ("hierarchical_tau", "horseshoe", "logit", "survival")

X, y = simulate(12, 3)
P = X.shape[1]
standard = (y - y.mean()) / y.std()
TIME, EVENT = np.exp(standard), np.arange(12) % 3 > 0
RESPONSES = {"logit": standard > 0, "probit": standard > 0, "custom": np.round(TIME)}


def both(name):
    plain = runpy.run_path(str(FOLDER / f"{name}_model.py"))["model"]
    if name == "survival":
        return plain(X, TIME, EVENT), models.survival(X, (TIME, EVENT))
    arguments = {
        "normal_gamma": {"prior": cr.Shrinkage(1.0)},
        "custom": {"family": lambda eta: pm.Poisson.dist(pm.math.exp(eta))},
    }
    response = RESPONSES.get(name, y)
    return plain(X, response), getattr(models, name)(X, response, **arguments.get(name, {}))


def translated(name, drawn):
    """Every variable that a file may have, from the builder's variables."""
    tau, local, nu = drawn["tau"], drawn.get("local", 1), drawn.get("nu", 2)
    sigma = drawn.get("phi", 3 / np.pi**2 if name == "logit" else 1) ** -0.5
    slopes = drawn["beta"][1:] * X.std(axis=0, ddof=1)
    return drawn | {
        "intercept": drawn["beta"][0] + X.mean(axis=0) @ drawn["beta"][1:],
        "beta": slopes,
        "z": drawn.get("white_shrunk", slopes / sigma / np.sqrt(tau)),
        "share": tau * P / (1 + tau * P),
        "root_tau": np.sqrt(tau),
        "log_sigma": np.log(sigma),
        "log_total_sd": np.log(sigma * np.sqrt(1 + tau * P)),
        "noise": sigma**2 / (sigma**2 + y.var(ddof=1)),
        "mixing": local**2,
        "nu_above_2": nu - 2,
    }


@pytest.fixture
def without_compiling():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


@pytest.mark.usefixtures("without_compiling")
@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=() if n in QUICK else pytest.mark.full) for n in _builders.__all__],
)
def test_the_densities_differ_by_the_jacobian_and_a_constant(name):
    plain, built = both(name)
    assert "CustomDist" not in plain.str_repr()
    assert plain["X"] in plain.data_vars
    assert "import conjreg" not in (text := (FOLDER / f"{name}_model.py").read_text("utf-8"))
    assert "from conjreg" not in text

    plain = remove_value_transforms(plain)
    plain_density = plain.compile_fn(plain.logp(), **UNCOMPILED)
    built_density = built.compile_fn(built.logp(), **UNCOMPILED)
    variables = built.replace_rvs_by_values(built.unobserved_RVs)
    evaluate = built.compile_fn(variables, inputs=built.value_vars, **UNCOMPILED)
    start = DictToArrayBijection.map(built.initial_point(0))

    def built_point(theta):
        return DictToArrayBijection.rmap(start._replace(data=theta))

    def plain_point(theta):
        names = [each.name for each in built.unobserved_RVs]
        values = translated(name, dict(zip(names, evaluate(built_point(theta)), strict=True)))
        return {each.name: values[each.name] for each in plain.free_RVs}

    def coordinates(theta):
        """The last share of a simplex follows from the others."""
        point = plain_point(theta)
        return np.hstack([v[:-1] if key == "split" else v for key, v in point.items()])

    differences = []
    for theta in start.data + np.random.default_rng(0).normal(0, 0.3, (3, len(start.data))):
        steps = STEP * np.eye(len(theta))
        jacobian = [(coordinates(theta + h) - coordinates(theta - h)) / (2 * STEP) for h in steps]
        of_plain = plain_density(plain_point(theta)) + np.linalg.slogdet(jacobian).logabsdet
        differences.append(built_density(built_point(theta)) - of_plain)
    assert np.ptp(differences) < 1e-5


@pytest.mark.full
def test_the_example_in_the_readme_predicts_as_fit_does(monkeypatch, capsys):
    monkeypatch.syspath_prepend(FOLDER)
    X, y = simulate(60, 3)
    X_new = np.round(X[:4]).astype(int)
    names = {"X": X, "y": y, "X_new": X_new}
    for block in re.findall(
        r"```python\n(.*?)```", (FOLDER / "README.md").read_text("utf-8"), re.S
    ):
        exec(block, names)
    assert "exact posterior: pass" in capsys.readouterr().out
    for name, noise in ("mu", False), ("y", True):
        drawn, exact = names["new"]["predictions"][name], cr.fit(X, y).predict(X_new, noise=noise)
        assert (abs(drawn.mean(("chain", "draw")) - exact.mean()) < 0.15 * exact.std()).all()
        np.testing.assert_allclose(drawn.std(("chain", "draw")), exact.std(), rtol=0.1)
