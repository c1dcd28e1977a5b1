import math

import pytest
from hypothesis import settings

from conjreg._base import tuning

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(params=["fast", "accurate"])
def route(request, monkeypatch):
    """Send small problems down the routes of large ones, or keep them off those routes."""
    threshold = 0 if request.param == "fast" else math.inf
    monkeypatch.setattr(tuning, "ALWAYS_QR", threshold)
    monkeypatch.setattr(tuning, "ALWAYS_SVD", threshold)
    monkeypatch.setattr(tuning, "WORTH_A_TABLE", threshold)
    monkeypatch.setattr(tuning, "WORTH_A_SMALL_RULE", threshold)
    monkeypatch.setattr(tuning, "BLOCK_LINES", 16)
    monkeypatch.setattr(tuning, "BLOCK_VALUES", 0)
    monkeypatch.setattr(tuning, "MARGINALS_AT_ONCE", 20)
    return request.param


@pytest.fixture
def uncopied(monkeypatch):
    """Treat small wide data as large: read in blocks, and never copied to float64."""
    monkeypatch.setattr(tuning, "ALWAYS_COPIED", 0)
    monkeypatch.setattr(tuning, "WORTH_NARROWING", 0)
    monkeypatch.setattr(tuning, "LARGE_RUN", 50)
    monkeypatch.setattr(tuning, "BLOCK_LINES", 16)
    monkeypatch.setattr(tuning, "BLOCK_VALUES", 0)
