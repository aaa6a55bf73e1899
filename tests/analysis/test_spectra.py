"""Spectra and series against scipy and the decoded fields, and against the truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import welch

from flumecast import FlumecastError, open_log
from flumecast.analysis.sequence.durations import durations
from flumecast.analysis.sequence.trace import Trace
from flumecast.analysis.spectra.welch import power_spectrum
from flumecast.model.geometry.derived import layer
from support.flows import RATE, X, Y

ROW, COLUMN = 9, 17
POINT = [(X[COLUMN], Y[ROW])]


def test_the_resolved_spectrum_is_welchs_of_the_decoded_field(blind, readings):
    found = open_log(blind, readings).spectrum(POINT, signals=blind.channels[0].name, resolution=RATE / 256)
    frequency, density = welch(blind.reconstruct(readings)[:, 1, ROW, COLUMN], RATE, nperseg=256)
    assert_allclose(found.frequency, frequency[1:])
    assert_allclose(found.v_resolved[:, 0], density[1:], rtol=2e-3)
    assert_allclose(found[blind.channels[0].name], welch(readings[:, 0], RATE, nperseg=256)[1][1:], rtol=2e-3)
    assert abs(found.v_peak[0] - frequency[density.argmax()]) < RATE / 512
    assert (found.frequency.units, found.v.units, found.v_peak.units) == ("Hz", "(m/s)^2/Hz", "Hz")
    assert found.ci_low < 1 < found.ci_high < 2


@pytest.mark.parametrize(("speed", "dead"), [(1, []), (1.3, []), (1, [0, 1])])
def test_the_whole_spectrum_has_the_truths_power_in_each_band(blind, truth, readings, speed, dead):
    samples = speed * readings
    samples[:, dead] = np.nan
    columns = [10, 14, 18, 22]
    run = open_log(blind, samples, np.arange(len(samples)) / RATE / speed)
    found = run.spectrum([(X[column], Y[7]) for column in columns], resolution=speed * RATE / 256)
    true = welch(speed * truth[:, 1, 7, columns], speed * RATE, nperseg=256, axis=0)[1][1:]
    for band in (slice(4, 12), slice(12, 20), slice(20, 32)):
        assert found.v[band].sum() / true[band].sum() == pytest.approx(1, abs=0.25)
    assert found.v_resolved[20:32].sum() / true[20:32].sum() < 0.6


def test_the_coherent_band_is_where_the_flow_has_waves(model, unseen):
    found = open_log(model, model.read_channels(unseen)).spectrum(POINT, layers="v,vorticity").isel(point=0)
    assert found.v_coherent_from < 3 < 8 < found.v_coherent_to < 25
    assert found.v_coherence[-1] < 0.3
    assert np.isnan(found.vorticity_coherence).all(), "training did not measure it"


@pytest.mark.parametrize("sampling", ["gaps", "random", "rounded"])
def test_a_tone_is_found_however_it_was_sampled(sampling):
    random = np.random.default_rng(0)
    t = {
        "gaps": np.delete(np.arange(9000) / 750, np.r_[700:1234, 5000:5002]),
        "random": random.exponential(1 / 750, 9000).cumsum(),
        "rounded": np.round(np.arange(9000) / 750, 3),
    }[sampling] + 1.7e9
    with Trace(1) as trace:
        trace.append(t, durations(t, 1), 5 + 2 * np.sin(2 * np.pi * 12.3 * (t - t[0]))[:, None])
        found = power_spectrum(trace)
    assert found.peaks()[0] == pytest.approx(12.3, abs=0.05)
    assert found.density.sum() * found.frequency[0] == pytest.approx(2, rel=0.02)


def test_a_series_has_every_layer_of_the_fields(blind, readings):
    samples = 1.1 * readings[:300]
    names = ["u", "speed", "vorticity", "swirl", "q"]
    found = open_log(blind, samples).series([*POINT, (X[6], Y[8])], layers=[*names, "uncertainty_v"], every=7)
    expected = {name: layer(blind.grid, blind.reconstruct(samples), name) for name in names}
    for name, values in (expected | {"uncertainty_v": blind.uncertainty(samples)[:, 1]}).items():
        assert_allclose(
            found[name], values[::7, [ROW, 8], [COLUMN, 6]], atol=1e-3, err_msg=name
        )  # one beside the solid
    assert (found.time.units, found.q.units, found.x.units) == ("s", "(1/s)^2", "m")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs a point"),
        ({"points": (1, 0)}, "list of places"),
        ({"points": [(9, 0)]}, "outside"),
        ({"signals": "drag"}, "no output or channel"),
        ({"points": POINT, "resolution": 0.1}, "no stretch of 1000"),
        ({"points": POINT, "resolution": -1}, "it may be"),
    ],
)
def test_refusals(blind, readings, options, cause):
    with pytest.raises(FlumecastError, match=cause):
        open_log(blind, readings[:300]).spectrum(**options)
