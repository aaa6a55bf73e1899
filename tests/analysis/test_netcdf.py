"""Every NetCDF file that flumecast writes says which way y points, in a way that no reader mistakes."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal

import flumecast
from flumecast.analysis.netcdf import field_writer
from flumecast.model.geometry.derived import vorticity
from flumecast_offline.readers import ReadOptions, open_recordings
from support.servers import serving
from support.sockets import opened

FRAMES = 20
RUN = "/v1/runs/run"
ROUTES = {
    "snapshot": f"{RUN}/snapshot?format=nc",
    "mean": "/v1/models/flow/mean?format=nc",
    "fluctuation": "/v1/models/flow/fluctuation?format=nc",
    "statistics": f"{RUN}/statistics?format=nc&layers=mean_u,mean_v",
}


def flumecast_command(*arguments):
    subprocess.run([sys.executable, "-m", "flumecast", *map(str, arguments)], check=True, capture_output=True)


@pytest.fixture(scope="module", params=[False, True], ids=["y up", "y down"])
def oriented(request, bundle, tmp_path_factory):
    folder = shutil.copytree(bundle, tmp_path_factory.mktemp("oriented") / "flow")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["grid"]["y_down"] = request.param
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return flumecast.load(folder)


@pytest.fixture(scope="module")
def samples(model, unseen):
    return model.read_channels(unseen[:FRAMES])


@pytest.fixture(scope="module")
def files(oriented, samples, tmp_path_factory):
    """A folder with one file from each route and each command."""
    folder = tmp_path_factory.mktemp("files")
    with serving(oriented.path, folder / "data") as server, opened(server, "run") as feeder:
        feeder.until_ack(feeder.feed(samples))
        for name, route in ROUTES.items():
            (folder / f"{name}.nc").write_bytes(server.http.get(route).raise_for_status().content)
        (folder / "served.json").write_bytes(server.http.get(f"{RUN}/snapshot?layers=vorticity").content)
    heading = ",".join(["time", *(channel.name for channel in oriented.channels)])
    log = np.column_stack([np.arange(FRAMES) / oriented.rate, samples])
    np.savetxt(folder / "log.csv", log, delimiter=",", header=heading, comments="")
    flumecast_command("export", "run", "--data", folder / "data", "-o", folder / "export.nc", "--uncertainty")
    flumecast_command("reconstruct", oriented.path, folder / "log.csv", "-o", folder / "reconstruct.nc")
    flumecast_command("convert", folder / "export.nc", "-o", folder / "convert.nc")
    return folder


each_file = pytest.mark.parametrize("name", [*ROUTES, "export", "reconstruct", "convert"])


@each_file
def test_our_reader_gets_the_grid_back(files, oriented, name):
    options = {"variables": ("mean_u", "mean_v")} if name == "statistics" else {}
    (recording,) = open_recordings([files / f"{name}.nc"], ReadOptions(**options))
    assert recording.grid == oriented.grid


@each_file
def test_y_is_not_declared_a_vertical_axis(files, oriented, name):
    """VTK's reader shifts a coordinate that has `positive`."""
    with netCDF4.Dataset(files / f"{name}.nc") as file:
        assert file["y"].__dict__ == file["x"].__dict__ == {"units": "m"}
        assert_array_equal(file["y"][:], oriented.y)


@pytest.mark.parametrize("name", ["snapshot", "export", "reconstruct", "convert"])
def test_vorticity_keeps_its_sign(files, name):
    (recording,) = open_recordings([files / f"{name}.nc"])
    last_field = recording.read(len(recording) - 1, len(recording))
    served = np.array(json.loads((files / "served.json").read_text())["field"], float)
    assert_allclose(vorticity(recording.grid, last_field), served, atol=1e-3)


def test_a_file_is_labelled_as_the_dataset_is(files, oriented, samples):
    table = xarray.Dataset({each.name: ("time", samples[:, i]) for i, each in enumerate(oriented.channels)})
    dataset = oriented.reconstruct(table)
    with xarray.open_dataset(files / "export.nc", decode_timedelta=False) as file:
        assert dataset.attrs.items() <= file.attrs.items()
        for name in dataset.variables.keys() - {"health", "channel"}:
            np.testing.assert_equal(file[name].attrs, dataset[name].attrs)


def test_files_are_written_from_threads_at_once(model, unseen, tmp_path):
    def write_file(number):
        with field_writer(tmp_path / f"{number}.nc", model.grid, "s") as write:
            for frame in range(50):
                write(np.array([frame]), unseen[frame : frame + 1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_file, range(8)))
    for number in range(8):
        with netCDF4.Dataset(tmp_path / f"{number}.nc") as file:
            assert_array_equal(file["v"][:], unseen[:50, 1])
