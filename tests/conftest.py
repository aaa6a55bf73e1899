import os
from pathlib import Path

import pytest

import flumecast
from flumecast_offline.recipe import Recipe
from flumecast_offline.training import train
from support.flows import as_recording, wake, write_netcdf


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip. {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of real files that are not ours to ship: `data/` and `formats/`."""
    if not os.environ.get("FLUMECAST_SHARED"):
        pytest.skip("FLUMECAST_SHARED does not name the folder of real PIV files")
    return Path(os.environ["FLUMECAST_SHARED"])


@pytest.fixture(scope="session")
def flow():
    return as_recording(wake(1500))


@pytest.fixture(scope="session")
def unseen():
    return wake(600, seed=7)


@pytest.fixture(scope="session")
def flow_file(flow, tmp_path_factory):
    return write_netcdf(tmp_path_factory.mktemp("data") / "flow.nc", flow.read(0, len(flow)))


@pytest.fixture(scope="session")
def bundle(flow, tmp_path_factory):
    return train([flow], Recipe(probes=4, effort=0), tmp_path_factory.mktemp("models") / "flow").path


@pytest.fixture(scope="session")
def model(bundle):
    return flumecast.load(bundle)
