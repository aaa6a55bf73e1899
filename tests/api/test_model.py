"""What a notebook does with a model, besides reconstructing."""

import copy
import inspect
import pickle
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import flumecast
import flumecast.client
import flumecast_offline
from flumecast import FlumecastError, Model
from flumecast.model import Estimates, Stream
from support.flows import RATE, relative_error
from support.servers import eventually


def test_the_mean_is_the_callers_own(model, samples):
    before = model.runtime.decode_places(model.estimate(samples), np.array([[1.0, 0.0]]))
    mean = model.mean()
    kept = mean.copy()
    mean += 1
    model.x[:] = 0
    assert_array_equal(model.mean("flow"), kept)
    assert_array_equal(model.x, model.grid.x)
    assert_array_equal(model.runtime.decode_places(model.estimate(samples), np.array([[1.0, 0.0]])), before)
    for shared in (model.runtime.mean(), model.runtime.modes(), model.runtime.fluctuation()):
        assert not shared.flags.writeable
    with pytest.raises(FlumecastError, match="knows 'flow'"):
        model.mean(1)


def test_estimates_are_indexed_as_an_array_is(model, samples):
    estimates = model.estimate(samples)
    fields = model.decode(estimates)
    for index in (0, -1, np.int64(7), slice(3, 9), [2, 5], estimates.t > 1):
        assert model.decode(estimates[index]).shape == fields[index].shape
        assert_allclose(model.decode(estimates[index]), fields[index], atol=1e-6)


@pytest.mark.parametrize("clone", [lambda model: pickle.loads(pickle.dumps(model)), copy.deepcopy])
def test_a_model_pickles_and_outlives_its_folder(bundle, samples, tmp_path, clone):
    model = flumecast.load(shutil.copytree(bundle, tmp_path / "jet"))
    shutil.rmtree(tmp_path / "jet")
    twin = clone(model)
    assert (twin.name, twin.digest) == ("jet", model.digest)
    assert_array_equal(twin.reconstruct(samples), model.reconstruct(samples))
    assert_array_equal(clone(model.estimate(samples)).coefficients, model.estimate(samples).coefficients)


def test_saving_writes_the_same_files_and_replaces_only_a_model(model, bundle, tmp_path):
    for _ in range(2):
        model.save(str(tmp_path / "models" / "copy"))
    saved = {path.name: path.read_bytes() for path in (tmp_path / "models" / "copy").iterdir()}
    assert saved == {path.name: path.read_bytes() for path in bundle.iterdir()}
    with pytest.raises(FlumecastError, match="no earlier output"):
        model.save(tmp_path)


def test_the_score_is_the_error_of_the_reconstruction(model, dataset, unseen):
    scores = model.score(dataset, noise=0, clean="none")
    miss = model.reconstruct(model.read_channels(unseen)) - unseen
    assert scores.error == pytest.approx(np.sqrt(np.nansum(miss**2) / np.nansum((unseen - model.mean()) ** 2)), 1e-4)
    assert float(scores) == pytest.approx(relative_error(miss + unseen, unseen), 0.01)
    assert f"600 frames: error {scores.error:.3f}" in repr(scores)
    assert model.score(dataset).error > scores.error
    assert model.score(dataset, frames=slice(100)).frames == 100


def test_a_score_is_refused_with_the_arguments_name(model, dataset):
    with pytest.raises(FlumecastError, match=r"`noise=`: .* 0"):
        model.score(dataset, noise=-1)
    with pytest.raises(FlumecastError, match="`clock_offset=` goes with `probe_logs=`"):
        model.score(dataset, clock_offset=1)
    with pytest.raises(FlumecastError, match="Score each by itself"):
        model.score([dataset, dataset])
    with pytest.raises(FlumecastError, match=r"counts time in 'days'.*`rate=`"):
        model.score(dataset.assign_coords(time=("time", RATE * dataset.time.values, {"units": "days"})))


def test_the_table_of_probes(model):
    table = model.probe_table()
    assert list(table.index) == [channel.name for channel in model.channels]
    first = model.channels[0]
    assert table.loc["p1_u", ["x", "y", "unit", "role"]].tolist() == [first.x, first.y, "m/s", "probe"]


def test_plots_show_the_layer_and_the_probes(model, table):
    matplotlib.use("agg")
    fields = model.reconstruct(table)
    last = fields.isel(time=-1)
    expected = {
        model.plot(): np.hypot(*model.runtime.fluctuation()),
        model.plot(last, "speed"): np.hypot(last.u, last.v),
        model.plot(model.mean(), "v"): model.mean()[1],
    }
    for axes, values in expected.items():
        mesh, probes = axes.collections
        assert_allclose(mesh.get_array().filled(np.nan), values, rtol=1e-5)
        assert {*map(tuple, probes.get_offsets())} == {channel.place for channel in model.channels}
    pyplot.close("all")
    with pytest.raises(FlumecastError, match="holds 120 frames"):
        model.plot(fields)
    with pytest.raises(FlumecastError, match="no layer 'w'"):
        model.plot(last, "w")


def test_reprs_are_short_and_say_what_matters(model, samples):
    error = model.manifest.scores["flow"]["u"].error
    assert repr(model).startswith("<Model 'flow': u, v on 15 by 24 points")
    assert f"held-out error: u {error:.3f}" in repr(model)
    assert repr(model.estimate(samples)) == "<Estimates: 120 frames, t = 0 to 1.19; 120 ok>"
    assert repr(flumecast_offline.Recipe(probes=7, rig={"spacing": 2})) == "Recipe(probes=7, rig={'spacing': 2.0})"
    assert max(len(repr(shown)) for shown in (model, model.grid, model.stream(), model.estimate(samples)[0])) < 200


def test_every_public_name_is_explained(model):
    for package in (flumecast, flumecast.model, flumecast.client, flumecast_offline):
        assert [name for name in package.__all__ if not getattr(package, name).__doc__] == []
    for kind in (Model, Stream, Estimates):
        members = [member for name, member in vars(kind).items() if not name.startswith("_")]
        routines = [member for member in members if not inspect.ismemberdescriptor(member)]
        assert [routine for routine in routines if not routine.__doc__] == []
    assert [name for name in vars(model) if not name.startswith("_") and name not in Model.__doc__] == []


def test_the_exact_decoder_of_a_large_model_is_out_of_memory_and_still_saved(tmp_path):
    kinds = Path(__file__).parents[1] / "stored" / "format_1_kinds" / "bundles"
    folder = shutil.copytree(next(kinds.glob("*/fast_decoder.onnx")).parent, tmp_path / "large")
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    large = flumecast.load(folder)
    shutil.rmtree(folder)
    held = large.runtime.bundle.files
    eventually(lambda: held["global_basis.onnx"] is not held["global_basis.onnx"])  # read anew each time
    pickle.loads(pickle.dumps(large)).save(folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == files


def test_a_notebook_can_show_the_signature_of_each_method():
    methods = inspect.getmembers(flumecast.Model, inspect.isfunction)
    assert {next(iter(inspect.signature(method).parameters)) for _, method in methods} == {"self"}
