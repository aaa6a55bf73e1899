import pytest

from support.flows import fit, probe, wake


@pytest.fixture(scope="session")
def blind(truth, tmp_path_factory):
    """Two probes without history see about half of the flow."""
    return fit(truth, tmp_path_factory.mktemp("blind"), probes=2, history=False, noise=0.003, freestream=1.0)


@pytest.fixture(scope="session")
def truth():
    """The training frames, since another stretch of this flow differs by a tenth. Four inputs cannot memorise them."""
    return wake(3000)


@pytest.fixture(scope="session")
def readings(blind, truth):
    samples = probe(blind, truth, seed=1)
    samples[:, -1] = 1
    samples.flags.writeable = False
    return samples
