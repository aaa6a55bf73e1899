"""Outputs: each quantity against a known answer, and their estimates and bands on unseen frames."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from flumecast.errors import FlumecastError
from flumecast.model import Grid
from flumecast_offline import train
from flumecast_offline.quantities.gauges import gauge
from flumecast_offline.quantities.options import OutputDefinition
from support.flows import GRID, X, Y, as_recording, probe, relative_error, wake

SETTLED = slice(60, None)
STRETCHED = Grid(
    components=("u", "v"), x=tuple(np.linspace(0, 2, 41)), y=tuple(np.linspace(0, 1, 31) ** 2), units=("m/s",) * 2
).model_copy(update={"length_unit": "m"})


def read(fields, mean=None, grid=STRETCHED, **table):
    flat = np.reshape(fields, (1, -1)).astype(float)
    made = gauge(OutputDefinition(name="it", **table), grid, flat[0] if mean is None else np.ravel(mean))
    return made.read(flat)[0], made.output.unit


def test_each_quantity_has_its_known_value_on_a_stretched_grid():
    x, y = np.meshgrid(STRETCHED.x, STRETCHED.y)
    turning = np.stack((-3 * y, 3 * x))  # its vorticity is 6
    assert read(turning, quantity="mean") == (pytest.approx(-1.5), "m/s")
    assert read(turning, quantity="mean", component="v", region=(0.5, 1.5, 0, 1))[0] == pytest.approx(3)
    assert read(turning, quantity="flux", line=[(1.01, 0), (1.01, 1)]) == (pytest.approx(-1.5), "(m/s) (m)")
    assert read(turning, quantity="flux", line=[(2, 0.5), (1, 0.5), (0, 0.5)])[0] == pytest.approx(6)
    assert read(turning, quantity="circulation", region=(0.2, 1.2, 0.1, 0.6)) == (pytest.approx(3), "(m/s) (m)")
    assert read(turning, quantity="circulation", region=[(0, 0), (0, 1), (2, 0)])[0] == pytest.approx(6)
    assert read(turning + 0.2, turning, quantity="energy") == (pytest.approx(0.04), "(m/s)^2")
    reversing = np.stack((x - 0.525, 0 * x))
    assert read(reversing, quantity="reverse_area") == (pytest.approx(0.525), "m^2")
    assert read(-reversing, quantity="reverse_area")[0] == pytest.approx(0.525)
    assert read(turning, function=lambda field: field.v.sel(x=1).max())[0] == pytest.approx(3)


def test_circulation_counts_that_of_a_body_and_turns_as_the_picture_does():
    x, y = np.meshgrid(STRETCHED.x, STRETCHED.y)
    turning = np.where(np.hypot(x - 1, y - 0.5) < 0.2, np.nan, np.stack((-3 * y, 3 * x)))
    box = {"quantity": "circulation", "region": (0.5, 1.5, 0.1, 0.9)}
    assert read(turning, **box)[0] == pytest.approx(4.8)
    assert read(turning, grid=STRETCHED.model_copy(update={"y_down": True}), **box)[0] == pytest.approx(-4.8)


def test_outputs_are_accurate_and_their_bands_hold(controlled, trial):
    assert [(output.name, output.unit) for output in controlled.outputs] == [("lift", "N"), ("wake_v", "m/s")]
    estimates = controlled.estimate(trial.samples(controlled))[SETTLED]
    in_box = trial.fields[:, 1][:, abs(Y) < 0.31][:, :, (X > 0.99) & (X < 1.51)].mean((1, 2))
    for column, (name, truth) in enumerate({"lift": trial.lift[SETTLED], "wake_v": in_box[SETTLED]}.items()):
        error = relative_error(estimates.outputs[:, column], truth)
        assert error < 0.35
        assert 0.5 < error / controlled.manifest.output_scores["flow"][name].error < 2
        inside = np.abs(estimates.outputs[:, column] - truth) < 1.96 * estimates.output_uncertainty[:, column]
        assert 0.88 < inside.mean() < 0.998


def test_a_table_gives_outputs_by_name_with_or_without_fields(controlled, trial):
    samples = trial.samples(controlled)[:50]
    table = pd.DataFrame(samples, pd.Index(trial.t[:50], name="time"), [each.name for each in controlled.channels])
    alone = controlled.predict(table)
    np.testing.assert_allclose(alone.lift, controlled.predict(samples)[:, 0], rtol=1e-5)
    assert "u" not in alone
    assert alone.lift_uncertainty.units == "N"
    assert controlled.reconstruct(table).wake_v.equals(alone.wake_v)


def test_the_bare_graph_gives_the_same_outputs(controlled, trial):
    samples = trial.samples(controlled)
    manifest = json.loads((controlled.path / "manifest.json").read_text())
    rows = 100 - np.round(np.array(manifest["memory"]["lags"]) * manifest["rate"]).astype(int)
    session = onnxruntime.InferenceSession(controlled.path / "outputs.onnx")
    (bare,) = session.run(["outputs"], {"readings": samples[rows].reshape(1, -1)})
    np.testing.assert_allclose(bare[0], controlled.predict(samples)[100], atol=1e-5)


def test_a_nonlinear_output_is_unbiased_where_that_of_the_estimated_field_is_not(flow, unseen):
    model = train(flow, probes=1, outputs=[{"name": "energy", "quantity": "energy"}], effort=0.7, method="epod")
    energy = gauge(OutputDefinition(name="energy", quantity="energy"), GRID, model.mean().ravel()).read
    samples = probe(model, unseen)
    truth = energy(unseen.reshape(len(unseen), -1))
    direct = model.predict(samples)[:, 0]
    of_field = energy(model.reconstruct(samples).reshape(len(unseen), -1))
    assert of_field.mean() < 0.7 * truth.mean()
    assert direct.mean() == pytest.approx(truth.mean(), rel=0.1)
    assert relative_error(direct, truth) < 0.95
    assert direct.min() >= 0


def test_placement_can_aim_at_an_output(flow):
    outputs = [{"name": "corner", "quantity": "mean", "region": (2.1, 2.3, 0.4, 0.7)}]
    errors = [
        train(flow, channels=1, outputs=outputs, aim=aim, effort=0).manifest.output_scores["flow"]["corner"].error
        for aim in ((), "corner")
    ]
    assert errors[1] < 0.5 * errors[0]


def test_outputs_grow_with_the_speed_each_by_its_own_power(flow, unseen):
    tables = [{"name": "mean", "quantity": "mean"}, {"name": "energy", "quantity": "energy"}]
    model = train(flow, probes=3, outputs=tables, freestream=1.0, effort=0)
    samples = probe(model, unseen, noise=0)
    t = np.arange(len(samples)) / model.rate
    ratio = model.predict(1.5 * samples, t / 1.5)[SETTLED] / model.predict(samples, t)[SETTLED]
    np.testing.assert_allclose(np.median(ratio, 0), [1.5, 2.25], rtol=1e-3)


def test_a_function_in_a_recipe_runs_at_training_only(tmp_path):
    (tmp_path / "mine.py").write_text("def at_outlet(field):\n    return field.u.isel(x=-1).mean()\n")
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('probes = 4\neffort = 0\n[[outputs]]\nname = "out"\nfile = "mine.py"\nfunction = "at_outlet"\n')
    model = train(as_recording(wake(400)), recipe)
    (tmp_path / "mine.py").unlink()
    unseen = wake(200, seed=2)
    assert relative_error(model.predict(probe(model, unseen))[SETTLED, 0], unseen[SETTLED, 0, :, -1].mean(1)) < 0.6
    assert str(tmp_path) not in model.manifest.model_dump_json()
    assert "No true values of out are known" in repr(model.score(as_recording(unseen)))


def test_a_logged_output_may_have_gaps(fit, training, trial, tmp_path):
    gappy = training.log(tmp_path / "log.csv", **{"lift [N]": np.where(training.t % 5 < 3, training.lift, np.nan)})
    model = fit(probes=2, probe_logs=gappy, inputs="flap", predict="lift", holdout=0.2)
    assert relative_error(model.predict(trial.samples(model))[SETTLED, 0], trial.lift[SETTLED]) < 0.35
    assert np.isfinite(model.estimate(trial.samples(model)).output_uncertainty).all()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"name": "u", "quantity": "mean"}, "cannot be called 'u'"),
        ({"name": "a/b", "quantity": "mean"}, "cannot be called 'a/b'"),
        ({"name": "it", "quantity": "flux"}, "the flux it needs a line"),
        ({"name": "it", "quantity": "energy", "component": "u"}, "the energy it takes no component"),
        ({"name": "it", "quantity": "mean", "region": (5, 6, 5, 6)}, "it: Its region holds no point"),
        ({"name": "it", "quantity": "flux", "line": [(9, 0), (9, 1)]}, "it: x = 9 is outside the field"),
        ({"name": "it", "quantity": "mean", "component": "w"}, "no component 'w'"),
        ({"name": "it", "function": lambda field: field.u}, "must give one number"),
        ({"name": "it", "function": lambda field: 1}, "it is the same in all fitted frames"),
        ({"name": "it", "function": lambda field: np.nan}, "Only 0 of the fitted frames have a value of it"),
        ({"name": "it", "file": "none.py", "function": "f"}, "none.py gives no function f"),
    ],
)
def test_an_output_that_cannot_work_is_refused_with_the_cause(table, cause):
    with pytest.raises(FlumecastError, match=cause):
        train(as_recording(wake(30)), probes=1, outputs=[table], effort=0)


def test_a_model_without_outputs_says_how_to_get_them(model):
    with pytest.raises(FlumecastError, match="has no outputs"):
        model.predict(np.zeros((1, len(model.channels))))
