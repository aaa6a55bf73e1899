import json
import shutil

import numpy as np
import pytest

from flumecast.client import Feeder
from support import browser as browsers
from support.servers import serving
from support.viewing import MARKUP


@pytest.fixture(scope="module")
def browser():
    if not browsers.CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with browsers.chromium() as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """A test that expects console errors takes them out of `page.errors`."""
    with browsers.tab(browser) as page:
        yield page
        assert page.errors == []


@pytest.fixture(scope="session")
def models(bundle, tmp_path_factory):
    """The test model as "flow", and as "odd": y down, uneven in x, and with markup wherever a name can go."""
    folder = tmp_path_factory.mktemp("models")
    shutil.copytree(bundle, folder / "flow")
    file = shutil.copytree(bundle, folder / "odd") / "manifest.json"
    manifest = json.loads(file.read_text())
    x = np.array(manifest["grid"]["x"])
    share = (x - x[0]) / np.ptp(x)
    manifest["grid"] |= {"y_down": True, "x": list(x[0] + np.ptp(x) * (share + share**2) / 2), "length_unit": MARKUP}
    manifest["channels"][0] |= {"name": MARKUP, "probe": MARKUP}
    manifest |= {"conditions": [MARKUP], "scores": {}}
    file.write_text(json.dumps(manifest))
    return folder


@pytest.fixture(scope="session")
def readings(model, unseen):
    return model.read_channels(unseen)


@pytest.fixture(scope="module")
def server(models, readings, tmp_path_factory):
    """Has a finished run of each model, under the model's name."""
    with serving(models, tmp_path_factory.mktemp("data")) as server:
        for name in ("flow", "odd"):
            with Feeder(server.url, name, model=name) as feeder:
                feeder.send(readings)
        yield server
