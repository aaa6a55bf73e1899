"""Phase and conditional averages against a direct computation on the decoded fields."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flumecast import FlumecastError, open_log
from flumecast.model.geometry.derived import layer
from support.flows import RATE, SOLID, X, Y, fit, probe, wake

T = np.arange(1500) / RATE
TURNS = 4.3 * T + 0.3 * np.sin(0.9 * T)  # a frequency that wanders


def shed(turns):
    wave = 0.2 * np.cos(2 * np.pi * turns[:, None, None] - 4 * X) * np.exp(-4 * Y[:, None] ** 2)
    return np.stack([0 * wave, wave], 1).astype(np.float32)


@pytest.fixture(scope="module")
def shedding(tmp_path_factory):
    """A model and its samples. A slow drift has more energy than the wave."""
    calm = wake(len(T), waves=3)
    fields = calm.mean(0) + 0.3 * (calm - calm.mean(0)) + shed(TURNS)
    fields[:, 0] += 0.2 * np.sin(3 * T, dtype=np.float32)[:, None, None]
    model = fit(fields, tmp_path_factory.mktemp("shedding"), probes=5, history=False, screen=False)
    return model, probe(model, fields)


def test_on_a_marker_it_is_the_mean_of_each_bins_fields(shedding):
    model, samples = shedding
    run = open_log(model, samples)
    starts = np.delete(np.interp(np.arange(2, 60), TURNS, T), 20)  # one was forgotten
    for start in starts:
        run.mark("top", start)
    found = run.phase_average("top", 8, layers=["v", "swirl"])
    phase = np.interp(T, starts, np.arange(len(starts)), left=np.nan, right=np.nan)
    bins = np.where(np.floor(phase) == 19, np.nan, np.round(8 * phase) % 8)
    fields = model.reconstruct(samples)
    expected = np.array([fields[bins == each].mean(0) for each in range(8)])
    assert_array_equal(found.frames_by_phase, [(bins == each).sum() for each in range(8)])
    assert_allclose(found.v, expected[:, 1], atol=1e-5)
    assert_allclose(found.swirl, layer(model.grid, expected, "swirl"), atol=2e-3)
    assert_array_equal(found.phase, np.arange(0, 360, 45))
    planted = shed(np.arange(8) / 8)[:, 1] * np.sinc(1 / 8) + model.mean()[1]
    assert (abs(found.v - planted) < found.v_ci).values[:, ~SOLID].mean() > 0.8
    assert np.nanmedian(found.v_ci) < 0.01


@pytest.mark.parametrize("on", ["modes", f"v@{np.pi / 2},0"])
def test_on_the_flow_itself_the_wave_comes_out_whole_and_runs_forwards(shedding, on):
    found = open_log(*shedding).phase_average(on)
    cycle = np.fft.fft(found.v.values[:, 7, 8:], axis=0)[1] / 6  # along the centre line
    assert_allclose(abs(cycle), 0.2, rtol=0.06)
    assert_allclose(np.angle(cycle[1:] / cycle[:-1]), -0.4, atol=0.05)
    assert found.frames > 0.95 * len(T)
    if on == "modes":
        assert found.phase_of == "modes 2 and 3"
    else:
        assert abs(np.angle(cycle * np.exp(4j * X[8:])).mean()) < 0.1, "the crest is at 0"


def test_a_conditional_average_is_that_of_the_frames_that_meet_it(shedding):
    model, samples = shedding
    run = open_log(model, samples)
    fields = model.reconstruct(samples)
    low, high = np.quantile(samples[:, 1], [0.6, 0.9])
    run.mark("early", 1, 2.005)
    cases = {
        (model.channels[1].name, low, high): (samples[:, 1] > low) & (samples[:, 1] < high),
        (f"v@{X[15]},{Y[7]}", None, -0.1): fields[:, 1, 7, 15] < -0.1,
        ("early", None, None): (T >= 1) & (T <= 2),
    }
    for arguments, rows in cases.items():
        found = run.conditional_average(*arguments, unresolved=False)
        assert found.frames == rows.sum()
        assert_allclose([found.mean_v, found.rms_u], [fields[rows, 1].mean(0), fields[rows, 0].std(0)], atol=1e-5)
    strong, weak = (run.conditional_average("modes", **bound) for bound in ({"above": 1}, {"below": 1}))
    assert strong.frames + weak.frames == len(T)
    assert strong.stress_vv.sum() > weak.stress_vv.sum()


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda run: run.phase_average("flap"), "nothing named 'flap'"),
        (lambda run: run.phase_average("once"), "only one"),
        (lambda run: run.phase_average(bins=1), "2 to 72"),
        (lambda run: run.phase_average(frequency=3), "goes with"),
        (lambda run: run.phase_average("p1_u", frequency=90), "it may be"),
        (lambda run: run.phase_average(layers="uncertainty"), "no uncertainty"),
        (lambda run: run.conditional_average("p1_u"), "which values"),
        (lambda run: run.conditional_average("once", above=1), "is a marker"),
        (lambda run: run.conditional_average("p1_u", above=99), "no other is such that p1_u is above 99"),
        (lambda run: run.during("never"), "the run has once"),
        (lambda run: run.between(50, 60).statistics(), "no frames in that interval"),
        (lambda run: run.mark("backwards", 2, 1), "backwards"),
    ],
)
def test_refusals(shedding, ask, cause):
    run = open_log(shedding[0], shedding[1][:200])
    run.mark("once", 1)
    with pytest.raises(FlumecastError, match=cause):
        ask(run)
