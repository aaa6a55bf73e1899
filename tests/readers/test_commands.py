"""inspect, convert and reconstruct, as a user calls them."""

import numpy as np
import pytest
import xarray as xr
from PIL import Image

from flumecast.analysis.netcdf import field_writer
from flumecast.model import Calibration
from flumecast_offline.readers import open_recordings
from support.commands import run
from support.flows import GRID, RATE


def stacked(dataset):
    return np.stack([dataset.u, dataset.v], 1)


@pytest.fixture
def frames(tmp_path, unseen):
    folder = tmp_path / "run1"
    folder.mkdir()
    x, y = (axis.ravel() for axis in np.meshgrid(GRID.x, GRID.y))
    for number in (*range(10), *range(12, 40)):
        table = np.column_stack((x, y, *unseen[number].reshape(2, -1), np.ones_like(x)))
        header = "x [m],y [m],u [m/s],v [m/s],Vector type [-]"
        np.savetxt(folder / f"PIVlab_{number}.txt", table, delimiter=",", header=header, comments="")
    return folder


def test_convert_keeps_values_units_gaps_and_the_direction_of_y(frames, unseen, tmp_path):
    assert run("convert", frames, "-o", tmp_path / "a.nc") is None
    numbers = [*range(10), *range(12, 40)]
    with xr.open_dataset(tmp_path / "a.nc") as dataset:
        assert (dataset.u.dims, dataset.u.units, dataset.x.units) == (("time", "y", "x"), "m/s", "m")
        np.testing.assert_array_equal(stacked(dataset), unseen[numbers])
    before, after = open_recordings([frames, tmp_path / "a.nc"])
    assert (after.grid, after.time_unit, after.times.tolist()) == (before.grid, None, numbers)
    assert after.grid.y_down


def test_inspect_tells_what_a_folder_holds(frames, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("inspect", frames, "--rate", RATE) is None
    told = capsys.readouterr().out
    for fact in (
        "15 by 24",
        "u (m/s)",
        "100 Hz",
        "2 frames missing",
        "PIVlab_12.txt",
        "outliers",
        "time-resolved  yes",
    ):
        assert fact in told
    with Image.open(tmp_path / "run1.inspect.png") as picture:
        assert np.asarray(picture).std() > 20


def test_inspect_names_flags_in_its_notes(frames, tmp_path, capsys):
    assert run("inspect", frames, "-o", tmp_path / "a.png") is None
    assert "time is counted in frames. --rate gives one" in capsys.readouterr().out


def test_a_failed_write_leaves_the_old_file(tmp_path, unseen):
    path = tmp_path / "a.nc"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), field_writer(path, GRID, "s") as write:
        write(np.arange(2.0), unseen[:2])
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.nc", "old")]


def test_bad_requests_get_a_message(flow_file, tmp_path):
    assert "one of the inputs" in run("convert", flow_file, "-o", flow_file)
    assert "START:STOP" in run("convert", flow_file, "-o", tmp_path / "a.nc", "--frames", "5")
    assert "no file or folder" in run("inspect", tmp_path / "absent")


def test_reconstruct_gives_the_librarys_fields(bundle, model, unseen, tmp_path):
    samples = model.read_channels(unseen)
    t = 5 + np.arange(len(unseen)) / RATE
    samples[300:320, 1] = np.nan
    names = tuple(channel.name for channel in model.channels)
    header = ",".join(["time", *names[::-1]])
    log = tmp_path / "log.csv"
    np.savetxt(log, np.column_stack((t, samples[:, ::-1])), delimiter=",", header=header, comments="")
    assert run("reconstruct", bundle, log, "-o", tmp_path / "a.nc") is None
    estimates = model.estimate(samples, t)
    with xr.open_dataset(tmp_path / "a.nc") as dataset:
        np.testing.assert_allclose(stacked(dataset), model.decode(estimates), atol=1e-5)
        np.testing.assert_array_equal(dataset.time, t)
        assert dataset.status[310] == 1
        for name in ("status", "condition", "misfit", "uncertainty"):
            np.testing.assert_allclose(dataset[name], getattr(estimates, name), rtol=1e-3)

    calibration = Calibration(channels=names, probes=[{"channels": names[:1], "offset": [0.01], "gain": [1.02]}])
    (tmp_path / "c.json").write_text(calibration.model_dump_json())
    options = ["--calibration", tmp_path / "c.json", "--every", 7, "--uncertainty-maps"]
    assert run("reconstruct", bundle, log, "-o", tmp_path / "b.nc", *options) is None
    estimates = model.estimate(calibration.apply(samples), t)[::7]
    with xr.open_dataset(tmp_path / "b.nc") as dataset:
        np.testing.assert_allclose(stacked(dataset), model.decode(estimates), atol=1e-5)
        np.testing.assert_allclose(dataset.uncertainty_v, model.runtime.spread(estimates)[:, 1], rtol=1e-4)
