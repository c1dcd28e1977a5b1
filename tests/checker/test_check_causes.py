"""The checker names the true cause, and does not blame a right sampler."""

import json

import numpy as np
import pandas as pd
import pytest
from oracle import simulate
from scipy import stats
from simulated import stored, without

import conjreg as cr
from conjreg._checker.rounding import format_of
from conjreg._cli import main

STRICT = 1e-4
X, y = simulate(40, 3)
POST, FIXED = cr.fit(X, y), cr.fit(X, y, cr.Shrinkage(0.5))


def chains(post, length=1000):
    draws = post.sample(4 * length, 1)
    return {name: values.reshape(4, length, *values.shape[1:]) for name, values in draws.items()}


DRAWS = chains(POST)


def far_from_the_origin(origin):
    return cr.fit(X + np.array([origin, 0, 0]), y, cr.Reference())


@pytest.mark.parametrize(
    ("form", "origin", "words"),
    [
        ("%.6g", 1e6, "6 significant digits"),
        ("%.3f", 1e4, "3 decimal places"),
        (np.float32, 1e8, "float32"),
    ],
)
def test_rounding_excuses_its_own_failures_and_no_others(form, origin, words):
    post = far_from_the_origin(origin)
    draws = chains(post)
    assert cr.check(draws, post, STRICT)
    result = cr.check(stored(draws, form), post)
    assert (result.verdict, len(result.findings)) == ("inconclusive", 1)
    assert words in result.findings[0]
    assert not result.table["failed"].any()

    shifted = draws["beta"] + np.eye(4)[2] * post.coef.std() / 2
    uncorrelated = np.dstack([draws["beta"][:, ::-1, :1], draws["beta"][..., 1:]])
    for culprit, wrong in [
        ("phi", {"phi": 1.1 * draws["phi"]}),
        ("beta[x1]", {"beta": shifted}),
        ("unshrunk direction 1:", {"beta": uncorrelated}),
    ]:
        result = cr.check(stored(draws | wrong, form), post)
        assert result.verdict == "fail"
        assert any(finding.startswith(culprit) for finding in result.findings)


@pytest.mark.parametrize("form", ["%.6g", "%.4f", np.float32])
def test_harmless_rounding_goes_unmentioned(form):
    assert cr.check(stored(DRAWS, form), POST, STRICT)
    result = cr.check(stored(DRAWS | {"phi": 1.05 * DRAWS["phi"]}, form), POST)
    assert result.verdict == "fail"
    assert "round" not in repr(result)


def test_a_chain_that_only_seems_stuck_is_put_down_to_rounding():
    post = cr.fit(X, y + 1e7)
    draws = chains(post)
    result = cr.check(stored(draws, "%.6g"), post)
    assert (result.verdict, len(result.findings)) == ("inconclusive", 1)
    assert "rounded" in result.findings[0]
    assert cr.check(stored(draws | {"phi": 2 * draws["phi"]}, "%.6g"), post).verdict == "fail"


def test_a_tau_rounded_to_zero_is_not_impossible():
    post = cr.fit(X, np.random.default_rng(0).normal(size=40))
    draws = stored(chains(post), "%.3f")
    assert not draws["tau"].all()
    assert cr.check(draws, post).verdict != "fail"


def test_formats_are_recognised():
    values = DRAWS["beta"]
    assert format_of(values) is None
    assert format_of(np.ones(100)) is None
    assert str(format_of(values.astype(np.float16).astype(float))) == "float16"
    assert str(format_of(values.astype(np.float32).astype(str).astype(float))) == "float32"


@pytest.mark.parametrize("name", ["tau", "phi"])
@pytest.mark.parametrize(("side", "level"), [("lowest 1%", 0.01), ("highest 1%", 0.99)])
def test_a_missing_far_tail_fails(name, side, level):
    draws, edge = chains(POST, 1100), getattr(POST, name).ppf(level)
    beyond = draws[name] < edge if level < 0.5 else draws[name] > edge
    result = cr.check(without(draws, beyond, 1000), POST)
    assert f"0.00% of the draws lie in the exact {side}" in " ".join(result.findings)
    ess, z = result.table.loc[(name, side), ["ess", "z"]]
    assert stats.norm.cdf(z) == pytest.approx(0.99**ess, rel=1e-6, abs=0)


OTHER_TAU = {
    "tau is 0.001 in the draws, but the fit fixes it at 0.5": (
        chains(cr.fit(X, y, cr.Shrinkage(1e-3))),
        FIXED,
    ),
    "let the fit integrate tau out": (DRAWS, cr.fit(X, y, cr.Shrinkage(1e-3))),
    "but the fit has none": (
        chains(cr.fit(X, y, cr.Shrinkage(1e-3))),
        cr.fit(X, y, cr.Reference()),
    ),
    "the fit fixes it at 0.": (DRAWS, cr.fit(X, y, cr.Shrinkage(0))),
    "fit with Shrinkage(tau=0.5)": (chains(FIXED), POST),
    "times too low": (DRAWS | {"tau": DRAWS["tau"] / 1000}, POST),
}


@pytest.mark.parametrize("words", OTHER_TAU)
def test_another_tau_gets_one_finding(words):
    result = cr.check(*OTHER_TAU[words])
    assert not result
    [finding] = result.findings
    assert finding.startswith("tau")
    assert words in finding


def test_a_variable_that_is_only_named_tau_does_not_spoil_a_pass():
    draws = chains(FIXED)
    assert cr.check(draws | {"tau": draws["phi"]}, FIXED, STRICT)


def test_an_error_given_tau_is_called_so_and_drawn_so():
    post = cr.fit(*simulate(15, 40))
    draws = chains(post)
    draws["phi"] = draws["phi"][:, ::-1]  # its marginal is still right
    result = cr.check(draws, post)
    [finding] = [each for each in result.findings if each.startswith("phi:")]
    assert finding.endswith("too large, given tau.")
    above, below = next(pair for pair in result.plot().T if pair[0].get_title() == "phi")
    assert above.get_xlabel() == "normal score, given tau"
    band = below.collections[0].get_paths()[0].vertices[:, 1].max()
    assert abs(below.lines[0].get_ydata()).max() > 2 * band


def test_a_failed_correlation_is_drawn():
    draws = chains(FIXED)
    result = cr.check(draws | {"phi": draws["phi"][:, ::-1]}, FIXED)
    assert result.plot()[1, -1].get_title() == "fails: correlation"
    assert "given tau" not in repr(result)


def test_a_warm_up_left_in_is_named_unless_the_rest_is_wrong_too():
    beta = DRAWS["beta"] + 50 * 0.9 ** np.arange(1000)[:, None]
    result = cr.check(DRAWS | {"beta": beta}, POST)
    assert result.verdict == "inconclusive"
    assert "Leave out the warm-up" in result.findings[0]
    assert cr.check(DRAWS | {"beta": beta, "phi": 2 * DRAWS["phi"]}, POST).verdict == "fail"


@pytest.fixture
def dataset():
    xr = pytest.importorskip("xarray", reason="needs the mcmc extra, and Python 3.12")
    axes = ("chain", "draw", "coef")
    return xr.Dataset({k: (axes[: v.ndim], v) for k, v in DRAWS.items()}, {"coef": POST.names})


def test_dimensions_may_have_any_names_and_order(dataset):
    stacked = dataset.stack(sample=["chain", "draw"])
    for same in (
        stacked,
        stacked.reset_index("sample").isel(sample=slice(None, None, -1)),
        dataset.rename(draw="iteration").transpose("coef", "iteration", "chain"),
    ):
        pd.testing.assert_frame_equal(cr.check(same, POST).table, cr.check(DRAWS, POST).table)
    plain = stacked.drop_vars(["sample", "chain", "draw"])
    for one_chain in plain, plain.assign_coords(sample=range(4000)):
        assert "pass\n1 chain of 4,000" in repr(cr.check(one_chain, POST, STRICT))


@pytest.fixture
def command(tmp_path, capsys):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "data.csv", index=False)

    def run(name, *options):
        files = [str(tmp_path / "data.csv"), str(tmp_path / name)]
        main(["check", *files, "--y", "y", "--alpha", "1e-4", "--json", *options])
        out, err = capsys.readouterr()
        return json.loads(out) if out else err

    return run


def test_divergences_in_arviz_data_are_counted(dataset, command, tmp_path):
    import xarray as xr

    flags = xr.Dataset({"diverging": (("chain", "draw"), np.arange(4000).reshape(4, -1) < 7)})
    tree = xr.DataTree.from_dict({"posterior": dataset, "sample_stats": flags})
    tree.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    for findings in cr.check(tree, POST).findings, command("draws.nc")["findings"]:
        assert "7 divergences in 4,000 draws" in findings[-1]


@pytest.fixture
def cmdstan(command, tmp_path):
    def run(settings=(), first_rows=0, *options, **columns):
        draws = POST.sample(500, 0)
        table = pd.DataFrame(draws["beta"], columns=[f"beta.{j}" for j in range(1, 5)])
        table = table.assign(phi=draws["phi"], tau=draws["tau"]).assign(**columns)
        header, *rows = table.to_csv(index=False).splitlines()
        zeros = [",".join("0" * table.shape[1])] * first_rows
        lines = [*(f"#   {setting}" for setting in settings), header, *zeros, *rows]
        (tmp_path / "draws.csv").write_text("\n".join(lines))
        return command("draws.csv", *options)

    return run


def test_cmdstans_rows_that_are_not_draws_are_skipped(cmdstan):
    plain = cmdstan()
    assert plain["verdict"] == "pass"
    assert cmdstan(["method = variational"], 1) == plain
    assert cmdstan([], 1, log_g__=-1.5) == plain
    assert cmdstan(["method = laplace"], 0, log_g__=-1.5) == plain
    assert cmdstan(["num_warmup = 25", "save_warmup = true", "thin = 2"], 13) == plain
    assert cmdstan(["num_warmup = 25", "save_warmup = false (Default)"]) == plain
    assert "makes no draws" in cmdstan(["method = optimize"])


@pytest.mark.parametrize("word", ["-nan", "nan", "-nan(ind)", "inf", "+inf", "-inf"])
def test_cmdstans_words_for_what_is_not_a_number(cmdstan, word):
    result = cmdstan(phi=[word] + ["1.5"] * 499)
    assert result["verdict"] == "fail"
    assert "in 1 of 500 draws" in result["findings"][0]


def test_the_command_counts_divergences_and_names_its_own_options(cmdstan):
    assert "3 divergences" in cmdstan(divergent__=[1] * 3 + [0] * 497)["findings"][-1]
    assert "fit with --tau 0.5" in cmdstan(tau=0.5)["findings"][0]
    assert "fixes it at 0.001" in cmdstan([], 0, "--tau", "0.001")["findings"][0]
    with pytest.raises(ValueError, match=r"of its own, named 'intercept'\.$"):
        cr.check(DRAWS | {"beta": DRAWS["beta"][..., 1:]}, POST)


@pytest.mark.parametrize("scale", [1, 2, 5])
def test_exact_draws_with_one_decimal_place_are_inconclusive(scale):
    post = cr.fit(X, scale * y)
    result = cr.check(stored(chains(post), "%.1f"), post)
    assert result.verdict == "inconclusive"
    assert "1 decimal place" in result.findings[0]
