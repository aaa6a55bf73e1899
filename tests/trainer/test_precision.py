"""101325 ± 0.01 Pa does not fit in float32. It is refused, and the remedy that is named works."""

import re

import numpy as np
import pytest
import xarray as xr

from flumecast import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import read_samples
from flumecast.model import Channel
from flumecast_offline.logs import read_log
from flumecast_offline.training import train
from support.commands import run
from support.flows import RATE, X, Y, as_recording, relative_error, wake

AMBIENT = 101325
FIELDS = wake(500)
SWAY = 0.1 * (FIELDS - FIELDS.mean(0)).astype(float)  # about 0.01
TAPS = SWAY[:, 0, 7, [8, 12, 16, 20]]
NAMES = ["a", "b", "c", "d"]


def pressure_field(values):
    time = ("time", np.arange(len(values)) / RATE, {"units": "s"})
    return xr.Dataset({"p": (("time", "y", "x"), values, {"units": "Pa"})}, {"time": time, "y": Y, "x": X})


def write_log(path, values):
    rows = np.column_stack((np.arange(len(values)) / RATE, values))
    np.savetxt(path, rows, "%.6f", ",", header=",".join(["time", *NAMES]), comments="")
    return path


def test_a_field_is_refused_until_its_mean_is_taken_off(tmp_path, capsys):
    data = pressure_field(AMBIENT + SWAY[:, 0])
    with pytest.raises(FlumecastError, match=r"float32.*data\['p'\] -= 101325\."):
        train(data, probes=6, effort=0)
    data.to_netcdf(tmp_path / "p.nc")
    assert "float32" in run("convert", tmp_path / "p.nc", "-o", tmp_path / "copy.nc")
    assert not (tmp_path / "copy.nc").exists()
    assert run("inspect", tmp_path / "p.nc", "-o", tmp_path / "p.png") is None
    assert "Subtract 101325" in capsys.readouterr().out

    data["p"] -= AMBIENT
    assert train(data, probes=6, effort=0).manifest.provenance["error"][0] < 0.4


def test_a_field_that_float32_holds_is_taken():
    model = train(pressure_field(AMBIENT + 100 * SWAY[:, 0]), probes=6, effort=0)
    assert model.manifest.provenance["error"][0] < 0.4


def test_a_log_is_refused_until_it_has_an_offset(tmp_path):
    log = write_log(tmp_path / "taps.csv", AMBIENT + TAPS)
    options = {"probe_logs": [log], "clock_offset": 0, "effort": 0}
    with pytest.raises(FlumecastError, match="float32") as refusal:
        train(as_recording(FIELDS), **options)
    offsets = re.findall(r'"(\w=[-\d.]+)"', str(refusal.value))
    assert offsets == [f"{name}=-101325" for name in NAMES]
    model = train(as_recording(FIELDS), folder=tmp_path / "model", offset=offsets, **options)

    assert "--offset a=-101325,b=-101325" in run("reconstruct", model.path, log, "-o", tmp_path / "fields.nc")
    assert "--offset a=-101325,b=-101325" in run("check", model.path, log)
    assert run("reconstruct", model.path, log, "-o", tmp_path / "fields.nc", "--offset", ",".join(offsets)) is None
    written = xr.load_dataset(tmp_path / "fields.nc", decode_timedelta=False)
    assert relative_error(np.stack((written.u, written.v), 1), FIELDS) < 0.5


def test_gain_and_offset_come_before_the_cast(tmp_path):
    log = write_log(tmp_path / "taps.csv", AMBIENT + TAPS)
    with pytest.raises(FlumecastError, match="a=-202650"):
        read_log(log, LogOptions(gain=["2"], offset=["-50"]))
    assert read_log(log, LogOptions(gain=["2"], offset=["-202650"])).values == pytest.approx(2 * TAPS, abs=2e-6)


def test_inspect_shows_such_a_log_with_a_note(tmp_path, capsys):
    assert run("inspect", "--logs", write_log(tmp_path / "taps.csv", AMBIENT + TAPS)) is None
    assert "--offset a=-101325" in capsys.readouterr().out


def test_a_quiet_start_and_a_steady_channel_are_no_loss(tmp_path):
    values = AMBIENT + np.vstack([TAPS] * 100 + [1000 * TAPS])
    values[:, 3] = 0.3
    channels = [Channel.logged(name) for name in NAMES]
    _, samples, notes = read_samples(write_log(tmp_path / "taps.csv", values), channels, RATE, "s")
    np.testing.assert_allclose(samples, values, rtol=1e-7)
    assert not notes


@pytest.mark.parametrize("noise", [None, 0])
def test_a_constant_component_is_no_strange_flow(unseen, noise):
    planar = np.float32([1, 0])[:, None, None]
    notes = []
    model = train(as_recording(wake(1000) * planar + 0.3), probes=4, effort=0, noise=noise, say=notes.append)
    assert notes[1].startswith("v does not seem to change")
    samples = model.read_channels(unseen * planar + 0.3)
    assert (model.estimate(samples).status == 0).mean() > 0.95
    samples[:, 1::2] += 1e-6 * np.random.default_rng(0).standard_normal((len(samples), 4))  # a very quiet probe
    assert (model.estimate(samples).status == 0).mean() > 0.95
