from pathlib import Path

import pytest

_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of outside data and answers, which are not ours to redistribute."""
    if not _DATA.is_dir():
        pytest.skip("needs the reference data in ../shared/data, beside the checkout")
    return _DATA
