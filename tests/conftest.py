import math

import pytest
from hypothesis import settings

from conjreg._inference import marginals as _marginals
from conjreg._inference import tau_rules as _learn
from conjreg._inputs.frames import encoding as _frames
from conjreg._linalg.sources import blocks as _blocks
from conjreg._reduction import compression as _rows
from conjreg._reduction import wide as _wide

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(params=["fast", "accurate"])
def route(request, monkeypatch):
    """Send small problems down the routes of large ones, or keep them off those routes."""
    threshold = 0 if request.param == "fast" else math.inf
    monkeypatch.setattr(_rows, "_ALWAYS_QR", threshold)
    monkeypatch.setattr(_learn, "_ALWAYS_SVD", threshold)
    monkeypatch.setattr(_marginals, "_SEVERAL", threshold)
    monkeypatch.setattr(_marginals, "_MANY", threshold)
    monkeypatch.setattr(_blocks, "_BLOCK_LINES", 16)
    monkeypatch.setattr(_blocks, "_BLOCK_VALUES", 0)
    monkeypatch.setattr(_marginals, "_BLOCK", 20)
    return request.param


@pytest.fixture
def uncopied(monkeypatch):
    """Treat small wide data as large: read in blocks, and never copied to float64."""
    monkeypatch.setattr(_wide, "_ALWAYS_COPIED", 0)
    monkeypatch.setattr(_wide, "_WORTH_NARROWING", 0)
    monkeypatch.setattr(_frames, "_LARGE", 50)
    monkeypatch.setattr(_blocks, "_BLOCK_LINES", 16)
    monkeypatch.setattr(_blocks, "_BLOCK_VALUES", 0)
