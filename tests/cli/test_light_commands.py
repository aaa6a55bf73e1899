"""The commands for the rig load neither the trainer nor any slow library, on real runs."""

import re
import subprocess
import sys

import numpy as np
import pytest

from support.flows import RATE, write_netcdf
from support.servers import serving

HEAVY = {"flumecast_offline", "scipy", "pandas", "xarray", "matplotlib", "onnx"}


@pytest.fixture(scope="module")
def server(bundle, tmp_path_factory):
    with serving(bundle.parent, tmp_path_factory.mktemp("record")) as server:
        yield server


@pytest.fixture
def feed(server, tmp_path):
    return ["feed", "--url", server.url, "--spool", tmp_path / "spool", "--run", tmp_path.name, "--speed", 0]


@pytest.fixture
def log(model, unseen, tmp_path):
    rows = np.column_stack((np.arange(len(unseen)) / RATE, model.read_channels(unseen)))
    header = ",".join(["time", *(channel.name for channel in model.channels)])
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header=header, comments="")
    return tmp_path / "log.csv"


def heavy_imports(*arguments, text=""):
    command = [sys.executable, "-X", "importtime", "-m", "flumecast", *map(str, arguments)]
    ended = subprocess.run(command, input=text, capture_output=True, text=True, timeout=90)
    assert ended.returncode == 0, ended.stdout + re.sub(r"import time:.*\n", "", ended.stderr)
    packages = set(re.findall(r"^import time:.*\| +(\w+)", ended.stderr, re.M))
    assert "flumecast" in packages
    return packages & HEAVY


def test_feeding_live_lines(feed, log):
    assert not heavy_imports(*feed, "-", text=log.read_text())


@pytest.mark.parametrize("skipped_lines", [0, 1])
def test_feeding_a_log_with_or_without_a_header(feed, log, skipped_lines):
    log.write_text("".join(log.read_text().splitlines(keepends=True)[skipped_lines:]))
    assert not heavy_imports(*feed, log)


def test_only_a_recording_loads_the_readers(feed, unseen, tmp_path):
    assert "flumecast_offline" in heavy_imports(*feed, write_netcdf(tmp_path / "a.nc", unseen[:5]))


def test_checking(bundle, log, tmp_path):
    output = tmp_path / "calibration.json"
    assert not heavy_imports("check", bundle, log, "--calibrate", "-o", output)


def test_reconstructing(bundle, log, tmp_path):
    output = tmp_path / "fields.nc"
    assert not heavy_imports("reconstruct", bundle, log, "-o", output)
