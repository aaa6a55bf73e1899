import re
import shutil
import uuid

import numpy as np
import pytest

from support.servers import RedisServer, serving
from support.sockets import opened


@pytest.fixture(scope="session")
def models(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    shutil.copytree(bundle, folder / "flow")
    return folder


@pytest.fixture(scope="session")
def server(models, tmp_path_factory):
    """Shared by the tests that leave it as they found it."""
    with serving(models, tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def run():
    return f"run-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def samples(model, unseen):
    return model.read_channels(unseen)[:200]


@pytest.fixture(scope="session")
def fields(model, samples):
    return model.reconstruct(samples)


@pytest.fixture(scope="session")
def many(model, unseen):
    return model.read_channels(unseen)[np.arange(60_000) % len(unseen)]


@pytest.fixture(scope="session")
def recorded(server, samples):
    """The path of a finished run of `samples`."""
    with opened(server, "recorded") as feeder:
        feeder.until_ack(feeder.feed(samples))
    return "/v1/runs/recorded"


@pytest.fixture
def redis():
    with RedisServer() as running:
        yield running


@pytest.fixture
def metric():
    return lambda server, name: float(re.search(rf"^flumecast_{name} (.+)", server.http.get("/metrics").text, re.M)[1])
