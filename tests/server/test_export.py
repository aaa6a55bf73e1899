"""`flumecast export`."""

import json

import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose

from flumecast.cli.export import command
from flumecast.errors import FlumecastError


def test_a_run_as_netcdf_while_the_server_runs(server, recorded, model, samples, fields, tmp_path):
    path = tmp_path / "run.nc"
    command("recorded", path, server.data, uncertainty=True)
    with xarray.open_dataset(path, decode_timedelta=False) as dataset:
        assert_allclose(np.stack([dataset.u, dataset.v], 1), fields, atol=1e-5)
        assert_allclose(dataset.uncertainty_v, model.uncertainty(samples)[:, 1], atol=1e-5)
        assert (dataset.run, dataset.model) == ("recorded", "flow")


def test_an_interval_as_a_paraview_series(server, recorded, model, tmp_path):
    command("recorded", tmp_path / "series", server.data, start=100 / model.rate, to=120, every=10)
    files = json.loads((tmp_path / "series" / "recorded.vtk.series").read_text())["files"]
    assert [file["time"] for file in files] == [seq / model.rate for seq in (100, 110, 120)]
    exported = (tmp_path / "series" / files[1]["name"]).read_bytes()
    served = server.http.get(f"{recorded}/snapshot?seq=110&format=vtk").content
    values = (np.frombuffer(content.partition(b"velocity float\n")[2], ">f4", 300) for content in (exported, served))
    assert_allclose(*values, atol=1e-5)


def edited(bundle, folder, edit):
    folder.mkdir()
    for file in bundle.glob("*.onnx"):
        (folder / file.name).write_bytes(file.read_bytes())
    manifest = json.loads((bundle / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def test_another_model_finds_its_probes_by_place(server, recorded, bundle, model, samples, tmp_path):
    other = edited(bundle, tmp_path / "other", lambda manifest: manifest["channels"].reverse())
    path = tmp_path / "run.nc"
    command("recorded", path, server.data, to=9, model=other)
    with xarray.open_dataset(path, decode_timedelta=False) as dataset:
        assert_allclose(dataset.u, model.reconstruct(samples[:10, ::-1])[:, 0], atol=1e-5)
    moved = edited(bundle, tmp_path / "moved", lambda manifest: manifest["channels"][0].update(x=model.x[0] - 1))
    with pytest.raises(FlumecastError, match=f"no probe where moved has its channel {model.channels[0].name}"):
        command("recorded", tmp_path / "moved.nc", server.data, model=moved)


@pytest.mark.parametrize(
    ("name", "output", "options", "cause"),
    [
        ("nope", "a.nc", {}, "no run 'nope'"),
        ("recorded", "a.nc", {"first": 500}, "seq 0 to 199"),
        ("recorded", "a.nc", {"first": 5, "to": 1}, "backwards"),
        ("recorded", "a.mat", {}, "FILE.nc"),
        ("recorded", ".", {}, "no earlier output"),
    ],
)
def test_a_refusal_leaves_nothing_behind(server, recorded, tmp_path, name, output, options, cause):
    (tmp_path / "mine").touch()
    with pytest.raises(FlumecastError, match=cause):
        command(name, tmp_path / output, server.data, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
