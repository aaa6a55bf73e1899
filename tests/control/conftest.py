import pytest

from flumecast_offline import train
from support.forced import forced

WAKE_BOX = (1.0, 1.5, -0.3, 0.3)


@pytest.fixture(scope="session")
def training():
    return forced(1500)


@pytest.fixture(scope="session")
def trial():
    return forced(500, seed=5)


@pytest.fixture(scope="session")
def log(training, tmp_path_factory):
    return training.log(tmp_path_factory.mktemp("logs") / "balance.csv")


@pytest.fixture(scope="session")
def fit(training, log):
    def trained(**options):
        return train(training.recording, say=lambda _: None, **{"probe_logs": log, "effort": 0} | options)

    return trained


@pytest.fixture(scope="session")
def controlled(fit, tmp_path_factory):
    """Two probes and the flap in; lift and the mean v of a box out."""
    outputs = [{"name": "wake_v", "quantity": "mean", "component": "v", "region": WAKE_BOX}]
    folder = tmp_path_factory.mktemp("models") / "flap"
    return fit(probes=2, inputs="flap", predict="lift", outputs=outputs, folder=folder)
