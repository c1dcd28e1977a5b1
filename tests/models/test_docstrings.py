"""The examples in the docstrings of conjreg.models, which need PyMC even to be collected."""

import doctest

import pytest

pytest.importorskip("pymc", reason="needs the mcmc extra, and Python 3.12")
from conjreg import models

WITH_EXAMPLES = [name for name in models.__all__ if ">>>" in getattr(models, name).__doc__]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name):
    example = doctest.DocTestParser().get_doctest(getattr(models, name).__doc__, {}, name, None, 0)
    result = doctest.DocTestRunner(verbose=False).run(example)
    assert result.attempted
    assert not result.failed
