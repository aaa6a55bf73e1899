import pytest

from support.feeding import COUNT, Feed
from support.flows import RATE
from support.servers import serving


@pytest.fixture(scope="module")
def server(bundle, tmp_path_factory):
    with serving(bundle.parent, tmp_path_factory.mktemp("record")) as server:
        yield server


@pytest.fixture(scope="module")
def samples(model, unseen):
    return model.read_channels(unseen[:COUNT])


@pytest.fixture(scope="module")
def lines(model, samples):
    rows = [",".join(map(repr, [n / RATE, *row])) + "\n" for n, row in enumerate(samples.tolist())]
    return [",".join(["time", *(channel.name for channel in model.channels)]) + "\n", *rows]


@pytest.fixture
def feed(server, tmp_path):
    return Feed(server, tmp_path)
