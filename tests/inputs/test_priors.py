"""The priors: the arguments that they refuse, and the names by which they go."""

import inspect
import pickle

import pytest

import conjreg as cr
from conjreg._inputs import DEFAULT_PRIOR, Codes


@pytest.mark.parametrize("shown", [Codes, DEFAULT_PRIOR], ids=["Codes", "default"])
def test_what_a_signature_shows_has_no_private_path(shown):
    assert "conjreg._" not in repr(shown)


@pytest.mark.parametrize("kind", [cr.Shrinkage, cr.Factors, cr.NormalGamma, cr.Reference])
def test_a_prior_goes_by_its_public_name(kind):
    assert "conjreg._" not in str(inspect.signature(kind))
    assert pickle.loads(pickle.dumps(kind)) is kind


@pytest.mark.parametrize(
    "make",
    [
        lambda: cr.NormalGamma({"a": 1.0}),
        lambda: cr.NormalGamma([1.0], {"a": 1.0}),
        lambda: cr.NormalGamma([1j]),
        lambda: cr.Shrinkage(noise_df=None),
        lambda: cr.Shrinkage(noise_df=1, noise_variance="1"),
        lambda: cr.Factors(per_factor=None),
    ],
)
def test_a_priors_argument_of_the_wrong_type(make):
    with pytest.raises(ValueError, match=r"must be|cannot be a dict"):
        make()
