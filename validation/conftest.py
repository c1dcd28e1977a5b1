"""The outside data. Where their folder exists, no test may skip for want of them."""

import re
from pathlib import Path

import pytest

_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_FOR_A_PACKAGE = re.compile(r"needs the \w+ extra|could not import")


@pytest.fixture(scope="session")
def data():
    """The folder of outside data and answers, which are not ours to redistribute."""
    if not _DATA.is_dir():
        pytest.skip("needs the reference data in ../shared/data, beside the checkout")
    return _DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    return _failed_if_it_lacks_data(report, uses_data="data" in getattr(item, "fixturenames", ()))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """A whole file can be skipped too."""
    report = yield
    return _failed_if_it_lacks_data(report, uses_data=False)


def _failed_if_it_lacks_data(report, uses_data):
    """A test that uses the data may skip for want of a package, and for no other reason."""
    if not report.skipped or hasattr(report, "wasxfail") or not _DATA.is_dir():
        return report
    reason = report.longrepr[-1]
    if "shared/data" in reason or (uses_data and not _FOR_A_PACKAGE.search(reason)):
        report.outcome = "failed"
        report.longrepr = f"../shared/data exists, so this may not skip. {reason}"
    return report
