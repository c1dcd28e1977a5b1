from importlib.util import find_spec

import matplotlib
import pytest

matplotlib.use("agg")


def pytest_collection_modifyitems(items):
    if find_spec("pymc") is None:
        for item in items:
            if item.path.name == "sampling.md":
                item.add_marker(pytest.mark.skip(reason="needs the mcmc extra, and Python 3.12"))
