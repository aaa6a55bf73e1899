"""Conditions that are numbers, on a made-up wake whose solid moves and whose waves quicken with the number."""

import numpy as np
import pandas as pd
import pytest

import flumecast
from flumecast.errors import FlumecastError
from flumecast.model import Health, Role, Status
from flumecast_offline import commission, train
from flumecast_offline.evaluation.evaluation import evaluate
from flumecast_offline.evaluation.options import EvaluationOptions
from flumecast_offline.fitting.parameter import unlike_neighbours
from flumecast_offline.interpolation.labels import label_like, parameter_of
from flumecast_offline.interpolation.registration import displacement
from flumecast_offline.report.evaluation.tables import score_table
from support.flows import RATE, X, Y, as_recording, probe, relative_error, wake

NOISE = 0.003
LABELS = ("angle=4deg", "angle=0deg", "angle=8deg")
SETTLED = slice(400, None)


def solid(angle):
    return (abs(X - 0.35) < 0.2) & (abs(Y[:, None] + 0.2 - 0.05 * angle) < 0.15)


def tilted(angle, frames=900, seed=9):
    fields = wake(frames, seed, shift=0.05 * angle - 0.2, waves=4, pace=0.6 + 0.03 * angle, solid=solid(angle))
    return fields * (1 + 0.02 * angle)


def trained(angles, frames=700, **options):
    recordings = [as_recording(tilted(angle, frames, seed=angle)) for angle in angles]
    return train(recordings, **{"effort": 0, "noise": NOISE, "clean": "none", "say": lambda _: None} | options)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "wing"
    outputs = [{"name": "outflow", "quantity": "mean", "region": (2, 2.3, 0, 0.7)}]
    trained((4, 0, 8), probes=4, conditions=LABELS, inputs="angle", outputs=outputs, folder=folder)
    return flumecast.load(folder)


def fed(model, fields, angle=np.nan):
    samples = probe(model, fields, NOISE)
    samples[:, -1] = angle
    return samples


@pytest.mark.parametrize(
    ("labels", "name", "unit", "values", "between"),
    [
        (["18", "22", "18", "26"], "parameter", "", (18, 22, 26, 20, 24), "24"),
        (["alpha=5°", "alpha=-2.5°"], "alpha", "°", (5, -2.5, 1.25), "alpha=1.25°"),
        (["0.1 m/s", "2e-1 m/s"], "parameter", "m/s", (0.1, 0.2, 0.15), "0.15 m/s"),
    ],
)
def test_labels_that_differ_only_in_a_number_give_a_parameter(labels, name, unit, values, between):
    parameter = parameter_of(labels)
    assert (parameter.name, parameter.unit, parameter.values) == (name, unit, values)
    assert label_like(labels[0], values[-1]) == between


@pytest.mark.parametrize(
    "labels", [["run1", "run2"], ["18", "18"], ["18", "18.0"], ["1deg", "2rad"], ["a=1", "b=2"], ["1", "2", "nan"], []]
)
def test_other_labels_are_names(labels):
    assert parameter_of(labels) is None


@pytest.mark.parametrize("shape", [(30, 40), (110, 120), (10, 12, 14)])
def test_registration_finds_a_planted_move(shape):
    cells = np.indices(shape) - np.reshape(shape, (-1, *[1] * len(shape))) // 2
    move = np.array([2.0, -1.0, 1.0][: len(shape)])
    width = min(shape) / 5
    first, second = (30 * np.exp(-np.square((cells.T - way * move / 2) / width).sum(-1)).T[None] for way in (-1, 1))
    assert displacement(first, second)[:, *np.array(shape) // 2] == pytest.approx(move, abs=0.1)


def test_neighbours_of_different_kinds_are_pointed_out():
    (note,) = unlike_neighbours(parameter_of(["22", "18", "26"]), [0.2, 0.02, 0.3])
    assert "between 18 and 22" in note


def test_the_recorded_conditions_keep_their_places_and_alone_have_scores(model):
    assert model.conditions == (*LABELS, "angle=2deg", "angle=6deg")
    assert tuple(model.manifest.scores) == LABELS
    assert [(output.name, output.unit) for output in model.outputs] == [("outflow", "m/s"), ("angle_estimate", "deg")]
    assert (model.channels[-1].name, model.channels[-1].role) == ("angle", Role.PARAMETER)


@pytest.mark.parametrize("angle", [2, 6])
def test_a_flow_in_between_gets_its_own_solid_and_about_its_own_error(model, angle):
    fields = tilted(angle)
    installed = [{"x": channel.x, "y": channel.y} for channel in model.channels[:-1:2]]
    own = trained([angle], installed=installed)
    own_error = relative_error(own.reconstruct(probe(own, fields, NOISE))[SETTLED], fields[SETTLED])
    neighbour = model.reconstruct(fed(model, fields, angle - 2))[SETTLED]

    frames = model.estimate(fed(model, fields, angle))[SETTLED]
    estimate = model.decode(frames)
    assert (np.isnan(estimate[0, 0]) == solid(angle)).all()
    assert relative_error(estimate, fields[SETTLED]) < own_error + 0.05
    assert relative_error(neighbour, fields[SETTLED]) > 0.5
    assert np.mean(frames.status == Status.OK) > 0.95
    misses = np.abs(estimate - fields[SETTLED]) / model.runtime.spread(frames)
    assert np.mean(misses[np.isfinite(misses)] < 1.96) > 0.9
    outflow = fields[SETTLED, 0][:, Y >= -1e-9][..., X >= 2 - 1e-9].mean()
    assert frames.outputs[:, 0].mean() == pytest.approx(outflow, abs=0.02)


@pytest.mark.parametrize("angle", [0, 2, 4, 6, 8])
def test_the_number_is_estimated_where_it_is_not_given(model, angle):
    frames = model.estimate(fed(model, tilted(angle)))[SETTLED]
    assert {model.conditions[index] for index in frames.condition} == {f"angle={angle}deg"}
    assert np.mean(np.abs(frames.outputs[:, -1] - angle) < 2 * frames.output_uncertainty[:, -1]) > 0.9
    assert frames.output_uncertainty[:, -1].mean() < 1
    assert (frames.health[:, -1] == Health.MISSING).all()


def test_the_number_is_less_sure_at_first_and_without_a_probe_and_unknown_without_any(model):
    samples = fed(model, tilted(6))
    usual = model.estimate(samples).output_uncertainty[:, -1]
    assert usual[5] > 2 * usual[-1]
    samples[:, :2] = np.nan
    frames = model.estimate(samples)[SETTLED]
    assert frames.outputs[:, -1] == pytest.approx(6, abs=1)
    nothing = model.estimate(np.full((3, len(model.channels)), np.nan))
    assert (nothing.status == Status.NO_DATA).all()
    assert (nothing.outputs[0, -1], nothing.output_uncertainty[0, -1]) == (4, 4)


def test_a_given_number_picks_the_nearest_condition_at_once_and_is_flagged_outside_the_range(model):
    angles = [0, 0.9, 1.1, 4, 6.9, 8.1, 8.3, -1, 1e30]
    stream = model.stream()
    frames = stream.push(fed(model, tilted(4, len(angles)), angles), np.arange(len(angles)) / RATE)
    assert [model.manifest.parameter.values[index] for index in frames.condition] == [0, 0, 2, 4, 6, 8, 8, 0, 8]
    assert (frames.status[-3:] == Status.OUT_OF_RANGE).all()
    stream = model.stream()
    stream.push(fed(model, tilted(8, 1), 9), [0])
    assert stream.events()[-1].cause == "angle is outside its training range, 0 to 8 deg"


def test_an_estimated_number_outside_the_range_is_flagged(model):
    stream = model.stream()
    frames = stream.push(fed(model, tilted(10)), np.arange(900) / RATE)[SETTLED]
    assert (frames.status == Status.OUT_OF_RANGE).all()
    assert frames.outputs[:, -1].min() > 9


def test_frames_are_the_same_however_the_samples_are_cut_and_forget_what_is_past_the_window(model):
    samples = fed(model, np.concatenate((tilted(2, 500), tilted(6, 1200))))
    samples[300:340, 1] = np.nan
    t = np.arange(len(samples)) / RATE
    whole = model.estimate(samples, t)
    stream = model.stream()
    pieces = [stream.push(samples[rows], t[rows]) for rows in np.array_split(np.arange(len(t)), 60)]
    assert (np.concatenate([piece.condition for piece in pieces]) == whole.condition).all()
    np.testing.assert_allclose(np.vstack([piece.outputs for piece in pieces]), whole.outputs, atol=1e-4)
    recent = t >= t[-1] - model.window
    assert not recent.all()
    np.testing.assert_allclose(model.estimate(samples[recent], t[recent]).outputs[-1], whole.outputs[-1], atol=1e-4)


def test_logged_instruments_are_interpolated_too(tmp_path):
    def logged(fields):
        return pd.DataFrame(fields[:, 0, 2:14:3, 15], columns=list("abcd"), index=np.arange(len(fields)) / RATE)

    logs = [tmp_path / "0.csv", tmp_path / "4.csv"]
    for angle, path in zip((0, 4), logs, strict=True):
        logged(tilted(angle, 700, seed=angle)).to_csv(path, index_label="time")
    fields = tilted(2)
    errors = []
    for interpolate in (False, True):
        model = trained((0, 4), conditions=[0, 4], probe_logs=logs, clock_offset=0, interpolate=interpolate)
        found = model.reconstruct(logged(fields)).isel(time=SETTLED)
        errors.append(relative_error(np.stack((found.u, found.v), 1), fields[SETTLED]))
        assert model.conditions == ("0", "4", "2")[: 2 + interpolate]
    assert errors[1] < errors[0] / 2
    assert float(found.parameter.mean()) == pytest.approx(2, abs=0.5)


def test_evaluation_tells_the_number(model):
    evaluation = evaluate(model, as_recording(tilted(6, 300)), EvaluationOptions(condition="angle=6deg"))
    assert [row[-1] for row in score_table(model, {"new": evaluation}).rows] == [None, None]
    assert (evaluation.playback.estimates.health[:, -1] == Health.OK).all()
    scores = model.score(as_recording(tilted(6)))
    assert any(note.startswith("The probes show angle = ") for note in scores.notes)
    assert list(scores.outputs) == ["outflow"]


def test_commissioning_keeps_the_interpolation():
    model = trained((0, 4), probes=4, conditions=[0, 4])
    gains = np.array([1.1, 1.1, 1, 1, 1, 1, 1, 1])
    mended = commission(model, gains * probe(model, tilted(4, 1500), NOISE)).model
    assert mended.digest != model.digest
    frames = mended.estimate(gains * probe(model, tilted(2), NOISE))[SETTLED]
    assert {mended.conditions[index] for index in frames.condition} == {"2"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"conditions": ["p1_u=0", "p1_u=4"], "inputs": "p1_u"}, "cannot be called 'p1_u'"),
        ({"conditions": ["a=0", "a=4"], "inputs": "a", "interpolate": False}, "only of a model that interpolates"),
    ],
)
def test_a_number_that_cannot_be_used_is_refused(options, message):
    with pytest.raises(FlumecastError, match=message):
        trained((0, 4), frames=60, probes=2, **options)
