"""Draws as samplers deliver them: ArviZ's data, and CmdStan's files."""

import json

import numpy as np
import pandas as pd
import pytest
from checker.exact_draws import STRICT, chains
from oracle import simulate

import conjreg as cr
from conjreg._cli import main

X, y = simulate(40, 3)
POST = cr.fit(X, y)
DRAWS = chains(POST, seed=1)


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


def test_a_binary_file_is_told_which_formats_are_read(tmp_path):
    np.save(tmp_path / "draws.npy", np.ones(3))
    with pytest.raises(ValueError, match=r"draws\.npy: Draws must be CSV .* a dict of arrays"):
        cr.read_draws(tmp_path / "draws.npy")
