import io
import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import simulate
from priors import PRIORS
from scipy import stats

import conjreg as cr

FIXTURES = Path(__file__).parents[1] / "fixtures"


def answers(post, X):
    return [
        post.log_evidence,
        post.log_evidence_at([0.01, 1e12]),
        0 if post.group_tau is None else post.group_tau,
        post.hyperparameters(),
        post.summary().to_numpy(),
        post.predict(X).summary().to_numpy(),
        post.sample(3, rng=0)["beta"],
    ]


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(post, X):
        post.save(tmp_path / "model")
        again = cr.load(str(tmp_path / "model"))
        assert (again.names, again.notes) == (post.names, post.notes)
        for before, after in zip(answers(post, X), answers(again, X), strict=True):
            assert_allclose(after, before, rtol=1e-8, atol=1e-12)
        assert [path.name for path in tmp_path.iterdir()] == ["model"]
        return again

    return reloaded


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("shape", [(30, 4), (12, 40)])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_model_reloads_to_the_same_answers(reloaded, route, prior, shape, intercept):
    X, y = simulate(*shape)
    weights = np.arange(len(y)) if intercept else None
    post = cr.fit(X, y, PRIORS[prior](shape[1] + intercept), intercept, weights)
    again = reloaded(post, X[:3] + 1)
    for name, value in vars(post.prior).items():
        if not hasattr(value, "dist"):  # a SciPy distribution is compared by its printed name
            assert_array_equal(getattr(again.prior, name), value)


def test_limits_survive(reloaded):
    X, y = simulate(10, 3)
    reloaded(cr.fit(X, y, cr.Reference()), X)
    reloaded(cr.fit(X, X @ [1, 2, 3]), X)
    reloaded(cr.fit(np.c_[X, np.ones(10)], y), np.c_[X, np.ones(10)])
    reloaded(cr.fit(X[:, :0], y), X[:, :0])


@pytest.mark.parametrize(
    "levels",
    [
        ["ä", "b"],
        [1, 2],
        [0.1, 0.2],
        [False, True],
        np.float32([0.1, 0.2]),
        pd.interval_range(0, 2),
    ],
    ids=str,
)
def test_factor_levels_survive(reloaded, levels):
    X, y = simulate(10, 3)
    frame = pd.DataFrame(X).assign(group=pd.Categorical.from_codes([1, 0] * 5, levels))
    reloaded(cr.fit(frame, pd.Series(y, name="größe"), cr.Shrinkage(keep="group")), frame)


def test_the_file_grows_only_as_the_job_needs(tmp_path):
    for shape, most_values in [((20, 5000), 30 * 5000), ((50_000, 5), 1000)]:
        cr.fit(*simulate(*shape)).save(tmp_path / "model")
        assert (tmp_path / "model").stat().st_size < 8 * most_values


@pytest.mark.parametrize("file", sorted(path.stem for path in FIXTURES.glob("*.conjreg")))
def test_files_of_every_version_open(file):
    """The files and their answers were written when each format was fixed. Never rewrite them."""
    post, (version, name) = cr.load(FIXTURES / f"{file}.conjreg"), file.split("_", 1)
    post = post["acid"] if name == "responses" else post
    expected = json.loads((FIXTURES / f"{version}_answers.json").read_text("utf-8"))[name]
    assert (post.names, post.response, post.rows) == (expected["names"], "acid", expected["rows"])
    assert_allclose(post.log_evidence, expected["log_evidence"], rtol=1e-9)
    assert_allclose(post.summary(), expected["summary"], rtol=1e-6)
    predicted = post.predict(pd.DataFrame(expected["new_rows"])).summary()
    assert_allclose(predicted.drop(columns="distance"), expected["predictions"], rtol=1e-6)

    new = pd.DataFrame(expected["new_rows"])[:1]
    assert post.update(new, [predicted["mean"].iloc[0] + 1], weights=1).rows == post.rows + 1


SAVED = (FIXTURES / "v1_factors.conjreg").read_bytes()


def edited(member, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(SAVED)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return buffer.getvalue()


def as_bytes(write, *values):
    write(buffer := io.BytesIO(), *values)
    return buffer.getvalue()


class Trap:
    def __reduce__(self):
        return warnings.warn, ("unpickled",)


BAD_FILES = [
    ("not a conjreg model", b""),
    ("not a conjreg model", b"y,x\n1,2\n"),
    ("not a conjreg model", as_bytes(np.savez, np.ones(3))),
    ("truncated or damaged", SAVED[: len(SAVED) // 2]),
    ("truncated or damaged", SAVED[:-1]),
    ("truncated or damaged", edited("Z.npy", lambda _: as_bytes(np.save, np.ones((3, 3))))),
    ("truncated or damaged", edited("y.npy", lambda _: as_bytes(np.save, np.array([Trap()])))),
    ("version 4.*Upgrade", edited("conjreg.json", lambda t: t.replace(b'ion": 1', b'ion": 4'))),
]


@pytest.mark.parametrize(("message", "content"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_a_bad_file_is_a_clear_error(tmp_path, message, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        cr.load(tmp_path / "model")


def test_a_changed_byte_never_changes_an_answer(tmp_path):
    expected, refused = cr.load(FIXTURES / "v1_factors.conjreg").coef.mean(), 0
    for place in (places := range(0, len(SAVED), 11)):
        (tmp_path / "model").write_bytes(
            SAVED[:place] + bytes([SAVED[place] ^ 4]) + SAVED[place + 1 :]
        )
        try:
            assert_array_equal(cr.load(tmp_path / "model").coef.mean(), expected)
        except ValueError:
            refused += 1
    assert refused > len(places) / 2


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    X, y = simulate(10, 3)
    (path := tmp_path / "model").write_bytes(SAVED)
    with pytest.raises(ValueError, match="holds no code"):
        cr.fit(X, y, cr.Shrinkage(stats.Uniform(a=0, b=1))).save(path)

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(ValueError, match="No space left"):
        cr.fit(X, y).save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [SAVED]


def test_version_3_keeps_what_it_records_of_the_rows():
    assert "'batch' (4 values, 1 to 4)" in cr.load(FIXTURES / "v3_coded.conjreg").notes[0]
    assert cr.load(FIXTURES / "v3_responses.conjreg")._observations.binary == [True, False]


def test_keys_that_a_later_release_adds_are_ignored(tmp_path):
    def with_more(text):
        description = json.loads(text) | {"later": 1}
        description["prior"]["later"] = description["observations"]["later"] = 1
        return json.dumps(description)

    (tmp_path / "model").write_bytes(edited("conjreg.json", with_more))
    assert repr(cr.load(tmp_path / "model")) == repr(cr.load(FIXTURES / "v1_factors.conjreg"))
