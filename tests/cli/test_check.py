"""`flumecast check`: its three answers, and what it will and will not calibrate."""

import json

import numpy as np
import pytest

from flumecast.analysis.checking import Verdict, check_log, propose_corrections
from flumecast.cli.main import main
from flumecast.model import Calibration, Channel, Health, Model
from flumecast.model.bundle.folder import Bundle
from flumecast.model.instrument import Instrument, Law
from support.flows import RATE, X, Y, fit, probe, relative_error, wake

LATER = wake(3000, seed=11)
T = np.arange(3000) / RATE
KINGS_LAW = Law(a=1.5, b=0.8, n=0.45, power=2)


@pytest.fixture(scope="module")
def healthy(model):
    return probe(model, LATER)


@pytest.fixture(scope="module")
def instant(tmp_path_factory):
    """A model without history."""
    return fit(wake(1500), tmp_path_factory.mktemp("instant"), probes=4, method="recovery")


@pytest.fixture
def check(model, tmp_path, capsys):
    def run(samples, *options, t=T):
        header = ",".join(["time", *(channel.name for channel in model.channels)])
        rows = np.column_stack((t[: len(samples)], samples))
        np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header=header, comments="")
        with pytest.raises(SystemExit) as ended:
            main(["check", str(model.path), str(tmp_path / "log.csv"), *map(str, options)])
        return ended.value.code, capsys.readouterr().out

    return run


def changed(model, **manifest):
    return Model(Bundle(model.manifest.model_copy(update=manifest), model.runtime.bundle.files), model.runtime.engine)


def with_channel(model, column, **fields):
    channels = list(model.channels)
    channels[column] = channels[column].model_copy(update=fields)
    return changed(model, channels=tuple(channels))


def only(column):
    return np.arange(8) == column


def miscalibrated(healthy):
    samples = healthy.copy()
    angle = np.radians(25)
    samples[:, :2] = samples[:, :2] @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    samples[:, 2:4] *= 100
    samples[:, 5] += 0.3
    return samples


def misplaced(model):
    """The second probe, a cell and a half across the stream."""
    for column in (2, 3):
        model = with_channel(model, column, y=model.channels[column].y + 0.15)
    return probe(model, LATER)


def test_the_three_answers_and_their_exit_codes(check, healthy):
    code, printed = check(healthy[:1000])
    assert (code, "Ready" in printed) == (0, True)
    code, printed = check(healthy[:60])
    assert (code, "Too short to tell" in printed, "Record about" in printed) == (4, True, True)
    code, printed = check(miscalibrated(healthy))
    assert (code, "Not ready" in printed, "--calibrate" in printed) == (1, True, True)


@pytest.mark.parametrize("length", [1, 5, 50, 150])
def test_the_length_that_a_short_log_is_asked_for_is_enough(model, healthy, length):
    short = check_log(model, healthy[:length], T[:length])
    assert short.verdict is Verdict.TOO_SHORT
    needed = round(short.needed_duration * RATE)
    assert check_log(model, healthy[:needed], T[:needed]).verdict is Verdict.READY


@pytest.mark.parametrize("length", [150, 300, 600, 1500])
@pytest.mark.parametrize("gain", [0.7, 1.3])
def test_a_gain_error_is_never_ready(model, healthy, length, gain):
    for column in (1, 2, 7):
        findings = check_log(model, (healthy * np.where(only(column), gain, 1))[:length], T[:length])
        assert findings.verdict is not Verdict.READY
        if length == 1500:
            assert findings.faults[0].startswith(model.channels[column].name)


@pytest.mark.parametrize("factor", [100, 0.001])
@pytest.mark.parametrize("columns", [only(2), only(3), True])
def test_a_gross_fault_is_not_ready_however_short_the_log(model, healthy, columns, factor):
    assert check_log(model, healthy[:10] * np.where(columns, factor, 1)).verdict is Verdict.NOT_READY


def test_a_periodic_flow_whose_probes_predict_each_other_exactly_is_ready(tmp_path):
    phase = 2 * np.pi * 3.3 * T[:1400, None, None, None] - 3 * X
    wave = 0.2 * np.exp(-(Y[:, None] ** 2) / 0.2) * np.sin(phase + np.reshape([0, 1.5], (2, 1, 1)))
    fields = (np.reshape([1, 0], (2, 1, 1)) + wave + 0.05 * np.sin(2 * phase + 3 * Y[:, None])).astype(np.float32)
    periodic = fit(fields[:600], tmp_path, probes=3)
    assert check_log(periodic, probe(periodic, fields[777:])).verdict is Verdict.READY


def test_a_frozen_log_gets_no_correction(check, healthy, tmp_path):
    code, printed = check(np.tile(healthy[0], (400, 1)), "--calibrate", "-o", tmp_path / "c.json")
    assert (code, "no value fluctuates" in printed, "No offset, gain or rotation" in printed) == (1, True, True)


def test_a_missing_channel_is_a_fault(model, healthy):
    findings = check_log(model, np.where(only(2), np.nan, healthy))
    assert findings.channels[2].unused == {Health.MISSING: 1}
    assert findings.faults == [f"{model.channels[2].name} is set aside or missing in 100% of the samples"]


def test_a_drift_is_named(model, healthy):
    drift = np.outer(np.linspace(0, healthy[:, 3].std(), len(T)), only(3))
    (fault,) = check_log(model, healthy + drift).faults
    assert fault.startswith("p2_v drifts by +")


@pytest.mark.parametrize("speed", [0.9, 1.1, 2])
def test_another_speed_is_named_and_not_calibrated_away(model, healthy, speed):
    findings = check_log(model, speed * healthy, T / speed)
    assert findings.speed == pytest.approx(speed, rel=0.02)
    assert findings.faults == [f"the flow is about {findings.speed:.2f} times as fast as the training flow"]
    assert not propose_corrections(model, speed * healthy, T / speed).corrections


def test_a_common_gain_is_no_speed(model, healthy):
    findings = check_log(model, 1.3 * healthy)
    assert findings.speed is None
    assert "a gain common to all" in findings.faults[0]
    for correction in propose_corrections(model, 1.3 * healthy, T).calibration.probes:
        assert correction.gain[0] == pytest.approx(1 / 1.3, rel=0.03)


@pytest.mark.parametrize("factor", [1000, 60, 0.001])
@pytest.mark.parametrize("name", ["model", "instant"])
def test_times_in_another_unit_are_found(request, name, factor):
    model = request.getfixturevalue(name)
    (fault,) = check_log(model, probe(model, LATER[:500]), factor * T[:500]).faults
    assert "time unit" in fault
    assert f"{RATE / factor:.4g} samples per s where the model has 100" in fault


def test_the_time_unit_can_be_given(check, healthy):
    code, printed = check(healthy[:1000], t=1000 * T)
    assert (code, "--log-time-unit" in printed) == (1, True)
    assert check(healthy[:1000], "--log-time-unit", "ms", t=1000 * T)[0] == 0


def test_a_log_that_really_is_slow_or_fast_is_explained(model, healthy):
    fine = np.arange(0, 10, 0.001)
    fast = np.column_stack([np.interp(fine, T, values) for values in healthy.T])
    for samples, t in ((healthy[::5], T[::5]), (healthy[::40], T[::40]), (fast, fine), (fast[:30], fine[:30])):
        findings = check_log(model, samples, t)
        assert not findings.faults
        assert "where the model has 100" in findings.notes[0]


def test_calibration_finds_what_was_planted_and_nothing_else(model, healthy):
    proposal = propose_corrections(model, miscalibrated(healthy), T)
    turned, scaled, shifted, good = proposal.calibration.probes
    assert turned.rotation == pytest.approx(25, abs=2)
    assert scaled.gain == pytest.approx((0.01, 0.01), rel=0.12)
    assert shifted.offset == pytest.approx((0, 0.3), abs=0.02)
    assert (good.offset, good.gain, good.rotation) == ((0, 0), (1, 1), 0)
    assert not proposal.misplaced


def test_a_calibration_mends_the_log(check, model, healthy, tmp_path):
    assert check(miscalibrated(healthy), "--calibrate", "-o", tmp_path / "c.json")[0] == 0
    calibration = Calibration(**json.loads((tmp_path / "c.json").read_text()))
    assert relative_error(model.reconstruct(calibration.apply(miscalibrated(healthy))), LATER) < 0.2


def test_a_misplaced_probe_gets_no_gain(check, model, tmp_path):
    code, printed = check(misplaced(model), "--calibrate", "-o", tmp_path / "c.json")
    assert (code, "p2 seems misplaced" in printed, "flumecast commission" in printed) == (1, True, True)
    calibration = Calibration(**json.loads((tmp_path / "c.json").read_text()))
    assert not any(correction.changes for correction in calibration.probes)


def test_too_short_a_log_gets_no_calibration(check, healthy, tmp_path):
    assert check(healthy[:60], "--calibrate", "-o", tmp_path / "c.json")[0] == 4
    assert not (tmp_path / "c.json").exists()


def test_a_hot_film_is_judged_and_calibrated_in_volts(model):
    film = with_channel(model, 2, instrument=Instrument(law=KINGS_LAW))
    volts = film.read_channels(LATER)
    findings = check_log(film, volts)
    assert findings.verdict is Verdict.READY
    assert findings.channels[2].mean == pytest.approx(findings.channels[2].training_mean, rel=0.05)

    warmed = volts * np.where(only(2), 0.98, 1)
    assert check_log(film, warmed).verdict is Verdict.NOT_READY
    mended = propose_corrections(film, warmed, T).calibration.apply(warmed)
    np.testing.assert_allclose(KINGS_LAW.velocity(mended[:, 2]), KINGS_LAW.velocity(volts[:, 2]), atol=0.02)


@pytest.mark.parametrize("column", [0, 8])
def test_a_free_stream_channel_accounts_for_the_speed(model, column):
    channels = list(model.channels)
    channels.insert(column, Channel.free_stream("m/s"))
    rescaled = changed(model, channels=tuple(channels), freestream=2.0)
    samples = 1.5 * rescaled.read_channels(LATER)

    findings = check_log(rescaled, samples, T / 1.5)
    assert findings.verdict is Verdict.READY
    assert not propose_corrections(rescaled, samples, T / 1.5).corrections
    found = findings.channels
    assert [channel.name for channel in found] == [channel.name for channel in channels]
    speed = found.pop(column)
    assert (speed.mean, speed.training_mean, speed.training_rms) == (3, 2, 0)
    training = model.runtime.conditions[0].inputs
    np.testing.assert_allclose([channel.training_mean for channel in found], training.centre, rtol=1e-6)
    np.testing.assert_allclose([channel.training_rms for channel in found], training.deviation, rtol=1e-6)


def test_a_loose_rig_gets_no_gains(model):
    loose = model
    for column, channel in enumerate(model.channels):
        loose = with_channel(loose, column, y=channel.y - np.copysign(0.15, channel.y))
    proposal = propose_corrections(model, probe(loose, LATER) * np.where(only(0), 1.5, 1), T)
    assert not proposal.corrections
    assert "p1" in proposal.misplaced
